"""The real scheduler on toy models, with a clock and background jobs that move only when a test says so."""

from concurrent.futures import Executor, Future

from booth.audio.features import SAMPLE_RATE
from booth.interpreter import Interpreter
from booth.pipeline.stream import Stream
from booth.scheduling.pacing import Priority
from booth.scheduling.scheduler import Scheduler
from tests.helpers import text_of

MOST_CYCLES = 10_000


class HeldExecutor(Executor):
    def __init__(self):
        self.waiting = []

    def submit(self, call, *arguments):
        future = Future()
        self.waiting.append(lambda: future.set_result(call(*arguments)))
        return future


class Rig:
    def __init__(self, toys, follows_load=True, **options):
        self.now = 0.0
        self.interpreter = Interpreter(*toys, device="cpu", whisper="none", **options)
        self.background = HeldExecutor()
        self.scheduler = Scheduler(follows_load, self.interpreter.fixed_step, lambda: self.now, self.background)

    def open(self, targets=(), source="en", priority=Priority.LIVE, **options):
        return Speaker(self, self.interpreter.open(source, targets, **options), priority, options.get("in_room", False))

    def run(self):
        """Until the scheduler would sleep."""
        for _ in range(MOST_CYCLES):
            if not self.scheduler.awake.is_set():
                return
            self.scheduler.cycle()
        raise AssertionError("The scheduler never sleeps")

    def settle(self):
        """With the background jobs too."""
        self.run()
        while self.background.waiting:
            self.background.waiting.pop(0)()
            self.run()


class Speaker:
    def __init__(self, rig, stream, priority, in_room):
        self.events = []
        self.handle = rig.scheduler.add(stream, self.events.extend, priority, in_room=in_room)
        self._rig = rig

    def send(self, command):
        self._rig.scheduler.submit(self.handle, command)

    def say(self, samples, piece=0.25):
        """In real time."""
        for first in range(0, len(samples), round(piece * SAMPLE_RATE)):
            self._rig.now += piece
            self.send(samples[first : first + round(piece * SAMPLE_RATE)])
            self._rig.run()

    def retarget(self, targets):
        self.send(lambda stream: stream.retarget(targets))

    def end(self):
        self.send(Stream.end)

    def text(self, language="en"):
        return text_of(self.events, language)

    def of_type(self, name):
        return [event for event in self.events if event.type == name]
