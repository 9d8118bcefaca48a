"""Sentences as synthetic speech through the socket, a stream for each."""

import re
from collections.abc import Sequence

import numpy as np

from booth.audio.features import SAMPLE_RATE
from booth_bench.datasets import GAP_SECONDS, Recording
from booth_bench.drivers import BoothDriver
from booth_bench.live import Material, run_live
from booth_bench.quality import count_errors
from booth_bench.servers import Server
from booth_bench.synthesis import synthesize


def interpret_spoken(
    server: Server, streams: int, sentences: Sequence[str], source: str, targets: Sequence[str]
) -> list[dict[str, str]]:
    """Each sentence's committed text, by language. The source's is the transcript.

    The audio is not paced, so the server needs --fixed-step to give the text that a live speaker would get.
    """
    pause = 0, round(GAP_SECONDS * SAMPLE_RATE)
    recordings = [Recording(sentence, np.pad(synthesize(sentence, source), pause), []) for sentence in sentences]
    material = Material("Synthetic speech", recordings, source, targets)
    run = run_live(server, BoothDriver(server.url), material, streams, paced=False)
    return [{language: track.text for language, track in log.tracks.items()} for log in run.recordings]


def is_misheard(sentence: str, transcript: str, language: str) -> bool:
    """A word is wrong, by WER's normalizer. A recognizer may drop a repeated word, and that excuses no translation."""
    without_repeats = re.sub(r"(?i)\b(\w+)(,? \1\b)+", r"\1", sentence)
    return all(count_errors([said], transcript, language)[0].wrong for said in (sentence, without_repeats))
