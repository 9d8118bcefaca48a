"""The real scheduler on a simulated machine, where each toy job takes a set time."""

from itertools import groupby
from random import Random

import pytest

from booth.audio.features import SAMPLE_RATE
from booth.jobs import batched
from booth.pipeline.stream import Past
from booth.protocol import Text, recent_commits
from booth.scheduling.calibration import trial_cycle
from booth.scheduling.overload import HOPELESS_DELAY
from booth.translation.degradation import Degradation
from tests.helpers import text_of
from tests.rig import Rig
from tests.scripted import backwards, sentences, spoken

RECOGNITION_SECONDS = 0.12
TRANSLATION_SECONDS = 0.03
SENTENCES = 16  # about 50 s


class Machine(Rig):
    def __init__(self, toys, monkeypatch, **options):
        super().__init__(toys, max_streams=None, **options)
        self.slowness = 1
        self.talks = []
        self.levels = []
        self._slow_down(monkeypatch, self.interpreter.recognizer, "_recognize", RECOGNITION_SECONDS)
        self._slow_down(monkeypatch, self.interpreter.translator, "_translate", TRANSLATION_SECONDS)

    def _slow_down(self, monkeypatch, model, name, seconds):
        run = getattr(model, name)

        def slowly(requests):
            self.now += len(requests) * seconds * self.slowness
            return run(requests)

        monkeypatch.setattr(model, name, slowly)

    def start(self, count, **options):
        self.talks += [Talk(self, len(self.talks) + index, **options) for index in range(count)]
        return self.talks[-count:]

    def go(self, seconds):
        end = self.now + seconds
        while self.now < end:
            for talk in self.talks:
                talk.send()
            self.scheduler.cycle()
            self.levels.append(self.scheduler.degradation)
            self.now += 0.01 if self.scheduler.awake.is_set() else 0.1


class Talk:
    """A speaker who sends in real time."""

    def __init__(self, machine, seed, in_room=False):
        self.script = sentences(Random(seed), SENTENCES)
        self.earlier = []
        self.speaker = machine.open(["fr"], in_room=in_room)
        self._machine = machine
        self._audio = spoken(self.script)
        self._began = machine.now
        self._sent = 0

    @property
    def is_shed(self):
        return [error.code for error in self.speaker.of_type("error")] == ["overloaded"]

    def send(self):
        until = min(round((self._machine.now - self._began) * SAMPLE_RATE), len(self._audio))
        if until > self._sent and not self.is_shed:
            self.speaker.send(self._audio[self._sent : until])
            self._sent = until

    def finish(self):
        """From its last `ack`, if it was shed."""
        if self.is_shed:
            self.earlier = self.speaker.events
            self._sent = max((ack.samples for ack in self.speaker.of_type("ack")), default=0)
            commits = recent_commits(self.speaker.of_type("text"))
            self.speaker = self._machine.open(["fr"], past=Past(commits, samples=self._sent))
        self.speaker.send(self._audio[self._sent :])
        self.speaker.end()
        self._machine.settle()
        return [text_of(self.earlier + self.speaker.events, language) for language in ("en", "fr")]


@pytest.fixture
def machine(toys, monkeypatch):
    return Machine(toys, monkeypatch)


@pytest.mark.parametrize("slowness", [0.5, 1])
def test_each_models_cost_is_measured_while_serving(machine, slowness):
    machine.slowness = slowness
    first, *_ = machine.start(4)
    machine.go(25)
    recognizer, translator = (machine.scheduler.gauge.costs[model] for model in first.speaker.handle.models)
    assert recognizer == pytest.approx(RECOGNITION_SECONDS * slowness, rel=0.25)
    assert translator == pytest.approx(TRANSLATION_SECONDS * slowness, rel=0.35)
    assert set(machine.levels) == {Degradation.NONE}


def test_the_trial_at_warm_up_measures_the_first_models_and_holds_nothing(toys):
    rig = Rig(toys, max_streams=2)
    rig.scheduler.gauge.calibrate(trial_cycle(rig.interpreter))
    assert not rig.interpreter.pool.leases
    assert list(rig.scheduler.gauge.costs) == rig.open(["fr"]).handle.models
    assert rig.scheduler.load() > 0


def test_an_idle_server_forgets_a_slowdown(machine):
    gauge = machine.scheduler.gauge
    gauge.calibrate(trial_cycle(machine.interpreter))
    calibrated = gauge.costs
    (talk,) = machine.start(1)
    machine.slowness = 20
    machine.go(15)
    assert machine.scheduler.load() > 0.5
    talk.finish()
    machine.scheduler.cycle()
    assert gauge.costs == calibrated
    assert machine.levels[-1] > machine.scheduler.degradation == Degradation.NONE


@pytest.mark.parametrize("slowness", [2, 3, 5])
def test_a_machine_that_slows_degrades_then_sheds_the_newest_and_nothing_is_lost(machine, slowness):
    talks = machine.start(6)
    machine.go(8)
    machine.slowness = slowness
    machine.go(15)
    levels = [level for level, _ in groupby(machine.levels)]
    rise = levels[: levels.index(Degradation.WHOLE_SENTENCES)]
    assert rise == sorted(rise)
    shed = [talk.is_shed for talk in talks]
    assert shed == sorted(shed)
    assert 6 // slowness <= shed.count(False) < 6
    for _ in range(15):
        machine.go(1)
        assert all(handle.delay < 2 for handle in machine.scheduler.live)

    machine.slowness = 0
    for talk in talks:
        assert talk.finish() == [talk.script, backwards(talk.script)]
        assert "degraded" in [event.code for event in talk.earlier + talk.speaker.events if event.type == "warning"]


def test_a_rooms_speaker_is_shed_last(machine):
    others = machine.start(4)
    rooms = machine.start(2, in_room=True)
    machine.slowness = 3
    machine.go(20)
    assert others[-1].is_shed
    assert not any(talk.is_shed for talk in rooms)
    machine.slowness = 10
    machine.go(20)
    assert [talk.is_shed for talk in others + rooms] == [True] * 4 + [False, True]


def test_a_rooms_speaker_is_admitted_where_only_other_streams_fill_the_machine(machine):
    first, *_ = machine.start(6)
    machine.go(10)
    models = first.speaker.handle.models * 2
    assert not machine.scheduler.admits(models, in_room=False)
    assert machine.scheduler.admits(models, in_room=True)


def test_one_stall_sheds_nothing_and_the_service_comes_back(machine):
    talks = machine.start(4)
    machine.go(8)
    machine.slowness = 25
    machine.go(1.2)
    machine.slowness = 1
    machine.go(20)
    assert max(machine.levels) > machine.levels[-1] == Degradation.NONE
    assert not any(talk.is_shed for talk in talks)


def test_audio_that_a_network_held_back_is_not_taken_for_overload(machine):
    (talk,) = machine.start(1)
    machine.now += 12
    machine.go(10)
    assert talk.speaker.handle.is_live
    assert set(machine.levels) == {Degradation.NONE}


def test_the_last_stream_is_kept_until_it_is_hopelessly_behind(machine):
    (talk,) = machine.start(1)
    machine.slowness = 12
    machine.go(15)
    assert not talk.is_shed
    machine.slowness = HOPELESS_DELAY / RECOGNITION_SECONDS
    machine.go(25)
    assert talk.is_shed


def test_nothing_is_degraded_or_shed_where_the_load_is_ignored(toys, monkeypatch):
    machine = Machine(toys, monkeypatch, follows_load=False)
    talks = machine.start(4)
    machine.slowness = 8
    machine.go(25)
    assert set(machine.levels) == {Degradation.NONE}
    assert not any(talk.is_shed for talk in talks)


def test_fixed_steps_are_shed_but_never_degraded(toys, monkeypatch):
    machine = Machine(toys, monkeypatch, fixed_step=True)
    first, *_, last = machine.start(6)
    machine.slowness = 3
    machine.go(25)
    assert last.is_shed
    quiet = Machine(toys, monkeypatch, fixed_step=True)
    (alone,) = quiet.start(1)
    quiet.go(25)
    drafts = [[(text.commit, text.draft) for text in talk.speaker.of_type("text")][:20] for talk in (first, alone)]
    assert drafts[0] == drafts[1]


@pytest.mark.parametrize("level", Degradation)
def test_what_each_level_gives_up(toys, level):
    interpreter = Rig(toys).interpreter
    stream = interpreter.open("en", ["fr"])
    stream.degrade(level)
    script = "Foxes " + "often chase small tired " * 4 + "hares."
    audio = spoken(script)
    for start in range(0, len(audio), SAMPLE_RATE // 4):
        stream.feed(audio[start : start + SAMPLE_RATE // 4])
        interpreter.advance(stream)
    events = [event for event in stream.take_events() if isinstance(event, Text)]
    assert text_of(events, "fr") == backwards(script)
    assert any(event.draft for event in events) == (level < Degradation.NO_DRAFTS)
    assert (sum(event.language == "fr" for event in events) == 1) == (level is Degradation.WHOLE_SENTENCES)


def test_a_translations_retries_do_not_hold_up_the_transcripts(machine, monkeypatch):
    translator = machine.interpreter.translator

    def ask_often(text):
        for _ in range(5):
            answer = yield from batched(translator._translate, text)
        return answer

    monkeypatch.setattr(translator, "_ask", ask_often)
    (talk,) = machine.start(1)
    machine.slowness = 5
    for _ in range(50):
        began = machine.now
        machine.go(0.001)
        assert machine.now - began < 1.2  # with all five it would be 1.35
    assert talk.finish() == [talk.script, backwards(talk.script)]
