"""Audio and video files, decoded piece by piece to 16 kHz mono."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.audio.pcm import Downmixer, is_sound
from booth.audio.truncation import declared_seconds, is_cut_short
from booth.errors import BadFile
from booth.manifests import Utterance

TOLERATED_PACKETS = 2  # a trailing tag reads as a bad packet or two


class Upload(NamedTuple):
    name: str
    file: IO[bytes]

    def __str__(self) -> str:
        return self.name


@contextmanager
def _open(path: Path | Upload) -> Iterator[tuple[IO[bytes], InputContainer]]:
    if isinstance(path, Path) and not path.is_file():
        raise BadFile(f"{path}: {'this is not a file' if path.exists() else 'no such file'}")
    with path.open("rb") if isinstance(path, Path) else nullcontext(path.file) as file:
        if not file.seek(0, os.SEEK_END):
            raise BadFile(f"{path} is empty")
        file.seek(0)
        # An absolute path can't be taken for a URL. A playlist can't reach the network, nor an uploaded one a file.
        source, protocols = (str(path.absolute()), "file") if isinstance(path, Path) else (file, "none")
        try:
            container = av.open(source, "r", options={"protocol_whitelist": protocols}, metadata_errors="replace")
        except av.FFmpegError as error:
            raise BadFile(f"{path} is not audio or video, or is cut short: {error.strerror}") from error
        with container:
            if not container.streams.audio:
                raise BadFile(f"{path} has no audio track")
            yield file, container


def audio_seconds(path: Path | Upload) -> float | None:
    with _open(path) as (_, container):
        return declared_seconds(container)


def _frames(path: Path | Upload) -> Iterator[av.AudioFrame]:
    """Damage is reported after all the audio that can be read."""
    with _open(path) as (file, container):
        reached, bad_packets = 0.0, 0
        try:
            for packet in container.demux(container.streams.audio[0]):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    frames, bad_packets = [], bad_packets + 1
                for frame in frames:
                    reached = max(reached, frame.time or 0) + frame.samples / frame.sample_rate
                    yield frame
        except av.FFmpegError as error:
            raise BadFile(f"{path} is damaged or cut short at {reached:.1f} s: {error.strerror}") from error
        if is_cut_short(file, container, reached):
            raise BadFile(f"{path} is cut short: its audio breaks off at {reached:.1f} s")
        if bad_packets > TOLERATED_PACKETS:
            raise BadFile(f"{path} is damaged: {bad_packets} packets of its audio could not be decoded")


def stream_audio(path: Path | Upload) -> Iterator[Floats]:
    # Joined recordings change their rate or channels midway.
    for (rate, *_), frames in groupby(
        _frames(path), lambda frame: (frame.sample_rate, frame.layout.name, frame.format.name)
    ):
        to_float, downmixer = av.AudioResampler("fltp"), Downmixer(rate)
        for frame in frames:
            for converted in to_float.resample(frame):
                samples = np.asarray(converted.to_ndarray(), np.float32)
                if not is_sound(samples):
                    raise BadFile(f"{path} holds NaN or infinite samples")
                yield downmixer(samples.T)
        yield downmixer.finish()


def read_audio(path: Path) -> Floats:
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path)])


def read_utterances(rows: Sequence[Utterance]) -> list[Floats]:
    """Each file is decoded once."""
    recordings = {path: read_audio(path) for path in dict.fromkeys(row.audio for row in rows)}
    return [row.cut(recordings[row.audio], SAMPLE_RATE) for row in rows]
