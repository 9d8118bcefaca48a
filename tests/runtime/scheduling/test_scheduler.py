import queue
from random import Random

import numpy as np
import pytest

from booth.audio.features import SAMPLE_RATE
from booth.errors import ModelUnavailable, Overloaded
from booth.jobs import at_once, give_way
from booth.pipeline.stages import Stage
from booth.pipeline.stream import Past, Stream
from booth.protocol import Done, Notice, Text, recent_commits
from booth.scheduling.pacing import Priority
from tests.helpers import silence
from tests.rig import Rig
from tests.scripted import BREAKS_RECOGNIZER, BREAKS_TRANSLATOR, backwards, sentences, spoken

FIRST = "Foxes often chase hares."
SECOND = "Geese never greet small tired toads."
BOTH = f"{FIRST} {SECOND}"


@pytest.fixture
def rig(toys):
    return Rig(toys)


def test_a_language_whose_model_fails_leaves_a_rooms_speaker_and_other_languages_alone(rig):
    speaker = rig.open(["fr"], in_room=True)
    speaker.say(spoken(FIRST))
    speaker.retarget(["fr", "ro", "de"])
    rig.settle()
    speaker.say(spoken(SECOND))
    speaker.end()
    rig.settle()
    assert [speaker.text(code) for code in ("en", "fr", "de", "ro")] == [BOTH, backwards(BOTH), backwards(BOTH), ""]
    assert [(each.code, "ro" in each.message.split()) for each in speaker.of_type("warning")] == [
        ("model_unavailable", True)
    ]
    assert speaker.events[-1].type == "done"


def test_a_rooms_speaker_resumes_although_one_of_its_languages_has_no_model(rig):
    speaker = rig.open(["ro", "fr"], in_room=True, past=Past(segment=3))
    speaker.say(spoken(FIRST))
    assert speaker.text("fr").strip() == backwards(FIRST)
    assert len(speaker.of_type("warning")) == 1


def test_outside_a_room_a_model_that_fails_is_an_error_and_holds_nothing(rig):
    with pytest.raises(ModelUnavailable, match="damaged"):
        rig.open(["fr", "ro"])
    assert not rig.interpreter.pool.leases


def test_a_language_that_is_added_in_a_pause_catches_up_without_more_audio(rig):
    speaker = rig.open()
    speaker.say(spoken(FIRST))
    speaker.retarget(["fr"])
    rig.settle()
    assert speaker.text("fr") == backwards(FIRST)


def test_the_others_go_on_while_a_new_languages_model_loads(rig):
    speaker = rig.open(["fr"])
    speaker.retarget(["fr", "es"])
    speaker.say(spoken(FIRST))
    assert (speaker.text("fr"), speaker.text("es")) == (backwards(FIRST), "")


@pytest.mark.parametrize("word", [BREAKS_RECOGNIZER, BREAKS_TRANSLATOR])
def test_a_failed_batch_ends_only_the_stream_at_fault_and_is_logged(rig, word, caplog):
    healthy, faulty = rig.open(["fr"]), rig.open(["fr"])
    healthy.send(spoken(BOTH))
    faulty.send(spoken(BOTH.replace("often", word)))
    healthy.end()
    rig.settle()
    assert (healthy.text(), healthy.text("fr")) == (BOTH, backwards(BOTH))
    assert faulty.events[-1].code == "internal_error"
    assert "A batch failed" in caplog.text


def test_streams_share_batches_whether_they_are_live_or_whole(rig):
    for latency in "balanced", "quality", None:
        speaker = rig.open(latency=latency)
        speaker.send(spoken(FIRST))
        speaker.end()
    rig.settle()
    assert rig.interpreter.recognizer.batches[0] == 3


@pytest.mark.parametrize("piece", [0.02, 0.25, 1])
def test_a_real_time_sender_that_starts_ahead_is_soon_live(rig, piece):
    speaker = rig.open()
    speaker.send(silence(5))
    assert not speaker.handle.is_live
    speaker.say(silence(4), piece)
    assert speaker.handle.is_live
    speaker.say(silence(20), piece)
    assert speaker.handle.is_live


def test_a_recording_stays_one_however_slowly_it_is_served(rig):
    speaker = rig.open()
    for _ in range(20):
        while not speaker.handle.full:
            speaker.send(silence(0.25))
        rig.now += 30
        rig.run()
        speaker.send(silence(0.25))
        assert not speaker.handle.is_live


def test_an_upload_is_never_live(rig):
    speaker = rig.open(priority=Priority.UPLOAD)
    speaker.say(silence(10))
    assert rig.scheduler.live == []


def test_a_dropped_target_finishes_its_sentence_and_then_costs_nothing(rig):
    speaker = rig.open(["fr"])
    models = speaker.handle.models
    audio = spoken(SECOND)
    speaker.say(audio[: len(audio) * 2 // 3])
    for target in "de", "it":
        speaker.retarget([target])
        rig.settle()
    assert len(speaker.handle.models) > len(models)
    speaker.say(np.concatenate([audio[len(audio) * 2 // 3 :], spoken(FIRST)]))
    assert speaker.text("fr") == backwards(SECOND)
    assert speaker.handle.models == models


def test_a_target_that_returns_repeats_nothing(rig):
    speaker = rig.open(["fr"])
    for text, targets in (FIRST, []), (SECOND, ["fr"]):
        speaker.say(spoken(text))
        speaker.retarget(targets)
        rig.settle()
    assert speaker.text("fr") == backwards(BOTH)


def test_the_thread_outlives_failures_in_its_own_loop_in_commands_and_in_delivery(rig, monkeypatch, caplog):
    scheduler = rig.scheduler
    monkeypatch.setattr(scheduler.gauge, "observe", lambda *_, **__: 1 / 0)
    delivered = queue.Queue()
    deaf = scheduler.add(rig.interpreter.open("en"), lambda events: 1 / 0)
    mistaken = rig.open()
    healthy = scheduler.add(rig.interpreter.open("en"), delivered.put)
    mistaken.send(lambda stream: 1 / 0)
    for handle in deaf, healthy:
        scheduler.submit(handle, spoken(FIRST))
        scheduler.submit(handle, Stream.end)
    scheduler.start()
    try:
        while not any(isinstance(event, Done) for event in delivered.get(timeout=30)):
            pass
        assert scheduler.when_spare(lambda: "alive").result(timeout=30) == "alive"
    finally:
        scheduler.stop()
    assert "A cycle of the scheduler failed" in caplog.text
    assert mistaken.events[-1].code == "internal_error"
    assert not rig.interpreter.pool.leases


def test_a_remote_translator_holds_up_no_other_stage_and_is_waited_for_at_the_end(rig):
    speaker = rig.open(["es", "fr"])
    speaker.say(spoken(BOTH))
    speaker.end()
    rig.run()
    assert (speaker.text("fr"), speaker.text("es"), speaker.of_type("done")) == (backwards(BOTH), "", [])
    rig.settle()
    assert speaker.text("es") == backwards(BOTH)
    assert speaker.events[-1].type == "done"


def test_live_streams_go_on_while_a_chore_gives_way(rig):
    speaker = rig.open(["fr"])

    def chore():
        speaker.send(spoken(FIRST))
        for _ in range(5):
            give_way()
        return speaker.text("fr")

    done = rig.scheduler.when_spare(chore)
    rig.run()
    assert done.result() == backwards(FIRST)


def test_a_stage_of_a_new_kind_hears_the_audio_and_gives_its_own_events(rig):
    class Counter(Stage):
        name = "counter"
        depth = 5
        frames = 0

        def hear(self, items):
            self.frames += len(items)

        def is_due(self):
            return self.frames > 20

        def plan(self):
            self.frames = 0
            return at_once([Notice(code="heard", message="")])

    speaker = rig.open()
    speaker.send(lambda stream: stream.stages.append(Counter()))
    speaker.say(spoken(FIRST))
    speaker.end()
    rig.settle()
    assert [notice.code for notice in speaker.of_type("warning")] == ["heard"]
    assert "counter" in speaker.events[-1].stats.stage_seconds


def test_slots_run_out_and_come_back_lowest_first(toys):
    rig = Rig(toys, max_streams=3)
    speakers = [rig.open() for _ in range(3)]
    with pytest.raises(Overloaded):
        rig.open()
    rig.open(latency=None)
    rig.scheduler.remove(speakers[1].handle)
    rig.run()
    rig.open()
    assert {lease.slot for lease in rig.interpreter.pool.leases} == {0, 1, 2, None}


class Talk:
    """A seeded speaker, who may be at fault, and may lose the stream and resume."""

    def __init__(self, rig, random):
        self.script = sentences(random, random.randint(1, 3))
        self.is_faulty = random.random() < 0.3
        fault = f"Foxes {random.choice([BREAKS_RECOGNIZER, BREAKS_TRANSLATOR])} hares. "
        self.audio = spoken(fault * self.is_faulty + self.script)
        self.sent = 0
        self.has_ended = False
        self.earlier = []
        self._rig = rig
        self._random = random
        self.speaker = rig.open(["fr"], source=random.choice(["en", "en", "auto"]), in_room=True)

    @property
    def events(self):
        return self.earlier + self.speaker.events

    def text(self, language):
        return "".join(event.commit for event in self.events if isinstance(event, Text) and event.language == language)

    def send(self):
        if self.sent < len(self.audio):
            count = self._random.randint(1, SAMPLE_RATE)
            self.speaker.send(self.audio[self.sent : self.sent + count])
            self.sent += count
        elif not self.has_ended:
            self.has_ended = True
            self.speaker.end()

    def retarget(self):
        self.speaker.retarget(["fr", *self._random.sample(["de", "it", "es", "ro"], self._random.randint(0, 3))])

    def drop_and_resume(self):
        """Perhaps without the last events, which were on their way."""
        self._rig.scheduler.remove(self.speaker.handle)
        self.earlier += self.speaker.events[: len(self.speaker.events) - self._random.randint(0, 2)]
        self.sent = max((event.samples for event in self.earlier if event.type == "ack"), default=0)
        self.has_ended = False
        commits = recent_commits([event for event in self.earlier if isinstance(event, Text)])
        self.speaker = self._rig.open(["fr"], in_room=True, past=Past(commits, samples=self.sent))


def assert_nothing_waits(rig):
    if not rig.scheduler.awake.is_set():
        assert not any(handle.can_drain or handle.stream.is_due() for handle in rig.scheduler.handles)


@pytest.mark.parametrize("drops", [0, 0.3], ids=["steady", "with drops"])
@pytest.mark.parametrize("seed", range(40))
def test_any_order_of_audio_retargeting_failures_and_drops(toys, seed, drops):
    random = Random(seed)
    rig = Rig(toys, max_streams=None)
    talks = [Talk(rig, random) for _ in range(4)]

    def finish_a_background_job():
        if waiting := rig.background.waiting:
            waiting.pop(random.randrange(len(waiting)))()

    while not all(talk.has_ended for talk in talks):
        talk = random.choice(talks)
        actions = talk.send, talk.retarget, talk.drop_and_resume, finish_a_background_job, rig.run, rig.scheduler.cycle
        random.choices(actions, [6, 1, drops * (not talk.has_ended), 2, 1, 3])[0]()
        rig.now += random.random() / 10
        assert_nothing_waits(rig)
        slots = [lease.slot for lease in rig.interpreter.pool.leases]
        assert len(set(slots)) == len(slots)
    rig.settle()

    assert not rig.interpreter.pool.leases
    for talk in talks:
        assert talk.events[-1].type == ("error" if talk.is_faulty else "done")
        if not talk.is_faulty:
            assert (talk.text("en"), talk.text("fr")) == (talk.script, backwards(talk.script))
            assert all(talk.text(code).strip() in backwards(talk.script) for code in ("de", "es") if not drops)
