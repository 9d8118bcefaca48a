"""The first measurement of what the models cost on this machine."""

from collections import defaultdict
from contextlib import ExitStack, closing

import numpy as np

from booth.audio.features import SAMPLE_RATE
from booth.audio.files import read_audio
from booth.interpreter import Interpreter
from booth.pipeline.step import Step
from booth.sample import SAMPLE
from booth.scheduling.admission import LONGEST_CYCLE, Cycle

STREAMS = 4
CYCLES = 5
LONGER_SENTENCES = 1.7  # a talk's sentences cost a translator so many times what the sample's do


def trial_cycle(interpreter: Interpreter) -> Cycle:
    """Times a few streams of the sample, in steps as long as a full machine's. The models must be warm."""
    sample = read_audio(SAMPLE)
    count = min(STREAMS, interpreter.slots)
    piece = round(LONGEST_CYCLE * SAMPLE_RATE)
    translator = interpreter.routes.named_translators[0].name
    models: list[str] = []
    seconds: dict[str, float] = defaultdict(float)
    with ExitStack() as stack:
        streams = [stack.enter_context(closing(interpreter.open(*interpreter.first_route))) for _ in range(count)]
        for cycle in range(CYCLES):
            for index, stream in enumerate(streams):
                stream.feed(np.roll(sample, -index * len(sample) // (2 * count) - cycle * piece)[:piece])
                models += stream.models
            while due := [stream for stream in streams if stream.is_due()]:
                step = Step(due)
                step.run()
                for model, spent in step.model_seconds.items():
                    seconds[model] += spent * (LONGER_SENTENCES if model == translator else 1)
    return Cycle(models, seconds, LONGEST_CYCLE)
