"""Audio and video files, decoded piece by piece to 16 kHz mono."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.errors import BadFile


def stream_audio(path: Path) -> Iterator[Floats]:
    with av.open(path) as container:
        resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
        for frame in chain(container.decode(audio=0), [None]):
            for piece in resampler.resample(frame):
                yield piece.to_ndarray()[0]


def read_audio(path: Path) -> Floats:
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path)])
