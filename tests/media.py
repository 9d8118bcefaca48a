"""Media files with several tracks, several channels or odd timestamps."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.stream import Disposition

from tests.helpers import RATE

FRAME = 1024


@dataclass
class Track:
    samples: np.ndarray  # [samples], or [samples, channels]
    language: str | None = None
    disposition: Disposition | None = None
    clock: Callable[[float], float] = float  # the timestamp of each time in the samples


def write_tracks(path, *tracks, codec="pcm_s16le", video_seconds=0, rate=RATE):
    with av.open(str(path), "w") as file:
        picture = file.add_stream("mpeg4", rate=1, width=32, height=32) if video_seconds else None
        streams = [_add_stream(file, track, codec, rate) for track in tracks]
        packets = [packet for pair in zip(streams, tracks, strict=True) for packet in _packets(*pair, rate)]
        for second in range(video_seconds):
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")
            black.pts = second
            packets += picture.encode(black)
        file.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
    return path


def _add_stream(file, track, codec, rate):
    channels = track.samples.shape[1] if track.samples.ndim == 2 else 1
    options = {"aac_coder": "twoloop"} if codec == "aac" else {}  # the default one never ends on a pure tone
    stream = file.add_stream(codec, rate=rate, options=options, layout={1: "mono", 2: "stereo", 8: "7.1"}[channels])
    if track.language:
        stream.metadata["language"] = track.language
    if track.disposition:
        stream.disposition = track.disposition.value
    return stream


def _packets(stream, track, rate):
    packets = []
    for first in range(0, len(track.samples), FRAME):
        piece = np.ascontiguousarray(track.samples[first : first + FRAME], np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(piece, format="flt", layout=stream.cctx.layout.name)
        frame.sample_rate = rate
        frame.time_base = Fraction(1, rate)
        frame.pts = first
        packets += stream.encode(frame)
    packets += stream.encode(None)
    for packet in packets:
        packet.pts = packet.dts = round(track.clock(float(packet.pts * packet.time_base)) / packet.time_base)
    return packets


def late(seconds):
    return lambda time: time + seconds


def jumping(at, seconds):
    return lambda time: time + seconds * (time >= at)


def inverted(samples):
    """Stereo whose second channel is wired the wrong way round."""
    return np.stack([samples, -samples], axis=1)
