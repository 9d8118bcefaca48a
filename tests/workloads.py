"""The same seeded work for any device. As a program it takes a device and two bundles, and prints the tokens."""

import json
import random
import sys
from pathlib import Path

from booth.audio.features import FRAME_SAMPLES, utterance_features
from booth.audio.files import read_audio
from booth.decoding.requests import Request
from booth.families.conformer.inputs import Window
from booth.families.t5.translator import T5Translator
from booth.families.transducer.model import TransducerModel, WindowRequest
from booth.families.transducer.windows import SlidingWindow
from booth.inference.bundle import Bundle
from booth.inference.gpus import open_device
from booth.inference.placement import PlacedBundle
from booth.sample import SAMPLE


def requests(count, seed=0):
    choose = random.Random(seed)

    def tokens(least, most):
        return [choose.randrange(3, 400) for _ in range(choose.randint(least, most))]

    return [
        Request(tokens(1, choose.choice([20, 70])), choose.randint(8, 24), tokens(0, 5), tokens(0, 5))
        for _ in range(count)
    ]


def decoded(translator, work):
    return [each.tokens for each in translator.decoder.decode(work)]


def recognized(placed, samples, slots=3, recognize=TransducerModel.recognize):
    """Three live streams in steps of their own lengths, and whole utterances. Twice, so that slots are used again."""
    recognizer, found = TransducerModel(placed, slots), []
    for shift in range(2):
        sliders, checkpoints = [SlidingWindow() for _ in range(3)], [recognizer.first_checkpoint] * 3
        for step in range(4):
            jobs = []
            for index, frames in enumerate((3, 7, 12)):
                audio = samples[step * frames * FRAME_SAMPLES : (step + 1) * frames * FRAME_SAMPLES]
                jobs.append(
                    WindowRequest(
                        sliders[index].step(audio, frames, 8, (index + shift) % 3), checkpoints[index], live=True
                    )
                )
            whole = Window.whole(utterance_features(samples[: (9 + step) * FRAME_SAMPLES]), slot=0)
            jobs.append(WindowRequest(whole, recognizer.first_checkpoint, live=False))
            results = recognize(recognizer, jobs)
            checkpoints = [result.checkpoint for result in results]
            found += [[[token.id, token.frame] for token in result.tokens] for result in results]
    assert sum(map(len, found)) > 50
    return found


if __name__ == "__main__":
    recognizer, translator = (
        PlacedBundle(Bundle.open(Path(folder)), open_device(sys.argv[1])) for folder in sys.argv[2:]
    )
    tokens = [recognized(recognizer, read_audio(SAMPLE)), decoded(T5Translator(translator), requests(5))]
    print(
        json.dumps({"tensors": recognizer.graph("encoder").zeros("encoded", [1, 16]).device_name(), "tokens": tokens})
    )
