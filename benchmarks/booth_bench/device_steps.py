"""Model steps on a device at growing batch sizes, with fixed lengths in and out."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch

from booth.audio.features import FRAME_SECONDS, MEL_BINS, MELS_PER_FRAME
from booth.decoding.requests import Request
from booth.families.conformer.inputs import Window
from booth.families.seq2seq.translator import Seq2SeqTranslator
from booth.families.transducer.model import WindowRequest
from booth.families.transducer.recognizer import Transducer
from booth.families.transducer.windows import RING_FRAMES
from booth.interpreter import Interpreter

BATCHES = (1, 4, 16, 64, 256, 512)
NEW_FRAMES = KEPT_FRAMES = 12  # a step under load
STEP_SECONDS = NEW_FRAMES * FRAME_SECONDS
SENTENCE_WORDS, SOURCE_TOKENS, TARGET_TOKENS = 20, 30, 40
FORCED_TOKENS, LIVE_TOKENS = 20, 8  # a live translation's update: what it has, and what it adds
REPEATS = 3

Work = Callable[[int], object]  # takes the size of the batch


def _sources(batch: int) -> list[list[int]]:
    sources: list[list[int]] = np.random.default_rng(0).integers(100, 400, (batch, SOURCE_TOKENS)).tolist()
    return sources


def _decode(interpreter: Interpreter, requests: list[Request]) -> None:
    assert isinstance(interpreter.translator, Seq2SeqTranslator)
    interpreter.translator.decoder.decode(requests)


def stream_step(interpreter: Interpreter, batch: int) -> None:
    """All that the models do for so many streams in `STEP_SECONDS`: recognize a window, and update a translation."""
    recognizer, frames = interpreter.recognizer, NEW_FRAMES + KEPT_FRAMES
    assert isinstance(recognizer, Transducer)
    features = np.random.default_rng(0).standard_normal(((frames + 1) * MELS_PER_FRAME, MEL_BINS), np.float32)
    checkpoint = recognizer.model.first_checkpoint._replace(frame=RING_FRAMES)
    windows = [Window(features, frames, slot, RING_FRAMES, NEW_FRAMES) for slot in range(batch)]
    recognizer.model.recognize([WindowRequest(window, checkpoint, live=True) for window in windows])
    limit = FORCED_TOKENS + LIVE_TOKENS
    _decode(interpreter, [Request(source, limit, source[:FORCED_TOKENS]) for source in _sources(batch)])


def translate(interpreter: Interpreter, batch: int) -> None:
    _decode(interpreter, [Request(source, TARGET_TOKENS) for source in _sources(batch)])


def generate(model: Any, batch: int) -> None:
    lengths = {"min_new_tokens": TARGET_TOKENS, "max_new_tokens": TARGET_TOKENS}
    model.generate(torch.tensor(_sources(batch), device=model.device), num_beams=1, do_sample=False, **lengths).cpu()


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_batches(work: Work, most_seconds: float, most_batch: int) -> Iterator[tuple[int, float]]:
    """The median of a few calls after a warm-up, until one batch takes `most_seconds`."""
    for batch in BATCHES:
        if batch <= most_batch:
            work(batch)
            yield batch, (seconds := median(_seconds(partial(work, batch)) for _ in range(REPEATS)))
            if seconds > most_seconds:
                return
