"""Audio and video files, decoded piece by piece to 16 kHz mono."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from booth.arrays import Floats
from booth.audio.downmix import Downmixer
from booth.audio.features import SAMPLE_RATE
from booth.audio.pcm import is_sound
from booth.audio.timeline import Timeline, clock_origin
from booth.audio.tracks import describe_tracks, ranked_tracks
from booth.audio.truncation import declared_seconds, is_cut_short
from booth.errors import BadFile

TOLERATED_PACKETS = 2  # a trailing tag reads as a bad packet or two
LOWEST_RATE = 4000  # below this there is no speech, and a small file would resample to a huge one
HIGHEST_RATE = 3_072_000  # FFmpeg's for DSD512. The resampler's cost grows with the rate, however short the file
MOST_CHANNELS = 64  # that FFmpeg converts
MOST_PIXELS = 3840 * 2160  # FFmpeg decodes a picture of each video track on opening, and goes on without a larger one
SILENT_PEAK = 10 ** (-80 / 20)  # above dither, and far below the quietest speech
PIECE_SECONDS = 1
PIECE_VALUES = 1 << 20  # over all channels
PROBED_TRACKS = 16
PROBED_SECONDS = 600
SEVERAL_TRACKS = "%s has the audio tracks %s. Using track %d%s. Choose with --track."

log = logging.getLogger(__name__)


class Upload(NamedTuple):
    """A file that a client sent."""

    name: str
    file: IO[bytes]

    def __str__(self) -> str:
        return self.name


class _Opened(NamedTuple):
    path: Path | Upload
    file: IO[bytes]
    container: InputContainer


class AudioFile:
    """One audio track of a file. Iterating, once, gives its sound as pieces of 16 kHz mono, with silence for gaps.

    `track` and `channel` count from 1. Without `track`, it takes the best one that has sound: that in `language`, or
    the file's default. Without `channel`, all are mixed. A file that can't be opened, or lacks them, fails at once.
    """

    def __init__(
        self,
        path: str | Path | Upload,
        *,
        track: int | None = None,
        channel: int | None = None,
        language: str | None = None,
    ) -> None:
        self.path = path if isinstance(path, Upload) else Path(path)
        self._channel = channel
        with ExitStack() as closer:
            opened = closer.enter_context(_open(self.path))
            self.track = _choose_track(opened, track, language)
            stream = opened.container.streams.audio[self.track - 1]
            if not (codec := stream.cctx):
                raise BadFile(f"{path}: FFmpeg can't decode audio track {self.track}")
            if codec.rate and codec.layout.nb_channels:  # they are unknown yet where a broadcast's audio starts late
                _check_format(self.path, codec.rate, codec.layout.nb_channels)
                self._check_channel(codec.layout.nb_channels)
            self.seconds = declared_seconds(opened.container, stream)
            self.timeline = Timeline(clock_origin(opened.container))
            # It stays open, since opening a short file takes longer than decoding it.
            self._sound = self._read(opened, closer.pop_all())

    def __iter__(self) -> Iterator[Floats]:
        return self._sound

    def _read(self, opened: _Opened, closer: ExitStack) -> Iterator[Floats]:
        with closer:
            for frames, rate, channels in _runs(opened, self.track):
                yield from self._downmixed(frames, rate, channels)

    def _downmixed(self, frames: Iterator[av.AudioFrame], rate: int, channels: int) -> Iterator[Floats]:
        self._check_channel(channels)
        downmixer = Downmixer(rate, channels, self._channel)
        for samples, silence in _pieces(frames, channels, self.timeline):
            if not is_sound(samples):
                raise BadFile(f"{self.path} holds NaN or infinite samples")
            yield downmixer(samples)
            if silence:
                yield downmixer.finish()
                yield np.zeros(round(silence * SAMPLE_RATE), np.float32)
                downmixer = Downmixer(rate, channels, self._channel)
        yield downmixer.finish()

    def _check_channel(self, channels: int) -> None:
        if self._channel is not None and not 1 <= self._channel <= channels:
            has = "only one" if channels == 1 else f"channels 1 to {channels}"
            raise BadFile(f"{self.path} has no channel {self._channel}. Its audio track {self.track} has {has}.")


@contextmanager
def _open(path: Path | Upload) -> Iterator[_Opened]:
    if isinstance(path, Path) and not path.is_file():
        raise BadFile(f"{path}: {'this is not a file' if path.exists() else 'no such file'}")
    with path.open("rb") if isinstance(path, Path) else nullcontext(path.file) as file:
        if not file.seek(0, os.SEEK_END):
            raise BadFile(f"{path} is empty")
        file.seek(0)
        # An absolute path can't be taken for a URL. A playlist can't reach the network, nor an uploaded one a file.
        source, protocols = (str(path.absolute()), "file") if isinstance(path, Path) else (file, "none")
        options = {"protocol_whitelist": protocols, "max_pixels": str(MOST_PIXELS)}
        try:
            container = av.open(source, "r", options=options)
        except av.FFmpegError as error:
            raise BadFile(f"{path} is not audio or video, or is cut short: {error.strerror}") from error
        with container:
            if not container.streams.audio:
                raise BadFile(f"{path} has no audio track")
            yield _Opened(path, file, container)


def _choose_track(opened: _Opened, track: int | None, language: str | None) -> int:
    path, file, container = opened
    ranked = ranked_tracks(container, language)
    if track is not None and track not in ranked:
        raise BadFile(f"{path} has no audio track {track}. It has {describe_tracks(container)}.")
    if track or len(ranked) == 1:
        return track or 1
    # Cameras and recorders write a track for each input, used or not.
    position = file.tell()  # an upload has one file object, which the probes move
    track = next((each for each in ranked[:PROBED_TRACKS] if _has_sound(path, each)), ranked[0])
    file.seek(position)
    if not isinstance(path, Upload):  # whose sender doesn't see the log
        reason = "" if track == ranked[0] else f", since no sound came from track {ranked[0]}"
        log.warning(SEVERAL_TRACKS, path, describe_tracks(container), track, reason)
    return track


def _check_format(path: Path | Upload, rate: int, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise BadFile(f"{path} has a sample rate of {rate} Hz, and needs one from {LOWEST_RATE} to {HIGHEST_RATE}")
    if channels > MOST_CHANNELS:
        raise BadFile(f"{path} has {channels} channels, and may have {MOST_CHANNELS}")


def _runs(opened: _Opened, track: int) -> Iterator[tuple[Iterator[av.AudioFrame], int, int]]:
    """Frames of one format, with their rate and channels. Joined recordings change those midway."""
    for (rate, layout, _), frames in groupby(_frames(opened, track), _frame_format):
        _check_format(opened.path, rate, layout.nb_channels)
        yield frames, rate, layout.nb_channels


def _frames(opened: _Opened, track: int) -> Iterator[av.AudioFrame]:
    """Damage is reported after all the audio that can be read."""
    path, file, container = opened
    stream = container.streams.audio[track - 1]
    reached = 0.0
    last_packets = {}  # of the other streams
    bad_packets = 0
    try:
        for packet in container.demux():
            if packet.stream is not stream:
                if packet.size:
                    last_packets[packet.stream_index] = packet
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                bad_packets += 1
                continue
            for frame in frames:
                reached = max(reached, frame.time or 0) + frame.samples / frame.sample_rate
                yield frame
    except av.FFmpegError as error:
        raise BadFile(f"{path} is damaged or cut short at {reached:.1f} s: {error.strerror}") from error
    others_reached = max(map(_packet_end, last_packets.values()), default=0)
    if is_cut_short(file, container, stream, reached, others_reached):
        raise BadFile(f"{path} is cut short: its audio breaks off at {reached:.1f} s")
    if bad_packets > TOLERATED_PACKETS:
        raise BadFile(f"{path} is damaged: {bad_packets} packets of its audio could not be decoded")


def _packet_end(packet: av.Packet[Any]) -> float:
    return float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * (packet.time_base or 0))


def _frame_format(frame: av.AudioFrame) -> tuple[int, av.AudioLayout, str]:
    return frame.sample_rate, frame.layout, frame.format.name


def _pieces(frames: Iterator[av.AudioFrame], channels: int, timeline: Timeline) -> Iterator[tuple[Floats, float]]:
    """Frames of one format as pieces of [samples, channels], each with the seconds of silence that follow it.

    Frames are gathered first, since converting and mixing each by itself costs more than decoding it.
    """
    gathered = av.AudioFifo()
    to_float = av.AudioResampler("flt")

    def take() -> Floats:
        joined = gathered.read()
        parts = [np.asarray(each.to_ndarray()[0], np.float32) for each in to_float.resample(joined)] if joined else []
        return np.concatenate([np.zeros(0, np.float32), *parts]).reshape(-1, channels)

    try:
        for frame in frames:
            rate = frame.sample_rate
            silence = timeline.silence_before(frame.time, frame.samples / rate)
            if silence or gathered.samples >= min(PIECE_SECONDS * rate, PIECE_VALUES // channels):
                yield take(), silence
            frame.pts = None  # the FIFO refuses gaps
            gathered.write(frame)
    except BadFile:
        yield take(), 0.0
        raise
    yield take(), 0.0


def _has_sound(path: Path | Upload, track: int) -> bool:
    """Whether the track's first minutes can be decoded, and are more than digital silence."""
    seconds = 0.0
    with suppress(BadFile), _open(path) as opened:
        for frames, rate, channels in _runs(opened, track):
            for samples, _ in _pieces(frames, channels, Timeline()):
                if np.abs(samples).max(initial=0) > SILENT_PEAK:
                    return True
                seconds += len(samples) / rate
                if seconds > PROBED_SECONDS:
                    return False
    return False


def stream_audio(path: str | Path, *, track: int | None = None, channel: int | None = None) -> Iterator[Floats]:
    yield from AudioFile(path, track=track, channel=channel)


def read_audio(path: str | Path, *, track: int | None = None, channel: int | None = None) -> Floats:
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path, track=track, channel=channel)])
