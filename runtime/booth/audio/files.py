"""Audio and video files, decoded piece by piece to 16 kHz mono."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.audio.pcm import Downmixer, check_samples
from booth.errors import BadAudio, BadFile

SHORTFALL_SECONDS = 0.5  # headers count codec delays and padding


class CutShort(BadFile):
    """Raised after all the audio that the file does hold."""


def _open(path: Path) -> InputContainer:
    if not path.is_file():
        raise BadFile(f"{path}: {'this is not a file' if path.exists() else 'no such file'}")
    if not path.stat().st_size:
        raise BadFile(f"{path} is empty")
    try:
        # An absolute path can't be taken for a URL, and a playlist in the file can't reach the network.
        container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="replace")
    except av.FFmpegError as error:
        raise BadFile(f"{path} is not audio or video, or is cut short: {error.strerror}") from error
    if not container.streams.audio:
        container.close()
        raise BadFile(f"{path} has no audio track")
    return container


def _declared_seconds(container: InputContainer) -> float | None:
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration and len(container.streams) == 1 else None


def audio_seconds(path: Path) -> float | None:
    with _open(path) as container:
        return _declared_seconds(container)


def stream_audio(path: Path) -> Iterator[Floats]:
    with _open(path) as container:
        seconds, damaged = 0.0, False
        layout, downmixer = None, Downmixer(SAMPLE_RATE)
        try:
            for packet in container.demux(container.streams.audio[0]):
                damaged = packet.is_corrupt or (damaged and not packet.size)
                for frame in packet.decode():
                    # Joined recordings change their rate or channels midway.
                    if layout != (layout := (frame.sample_rate, frame.layout.name, frame.format.name)):
                        yield downmixer.finish()
                        to_float, downmixer = av.AudioResampler("fltp"), Downmixer(frame.sample_rate)
                    for converted in to_float.resample(frame):
                        samples = np.asarray(converted.to_ndarray(), np.float32)
                        check_samples(samples)
                        yield downmixer(samples.T)
                    seconds += frame.samples / frame.sample_rate
        except av.FFmpegError as error:
            raise CutShort(f"{path} is damaged or cut short at {seconds:.1f} s: {error.strerror}") from error
        except BadAudio as error:
            raise BadFile(f"{path} holds NaN or infinite samples at {seconds:.1f} s") from error
        yield downmixer.finish()
        declared = _declared_seconds(container) or 0
        if seconds < declared - SHORTFALL_SECONDS:
            raise CutShort(f"{path} is cut short: it holds {seconds:.1f} s of the {declared:.1f} s that it declares")


def read_audio(path: Path) -> Floats:
    return np.concatenate(list(stream_audio(path)))
