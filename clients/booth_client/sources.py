"""Audio to send, as 16 kHz mono float PCM. Floats keep the detail of very quiet recordings."""

import asyncio
import signal
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

import numpy as np

from booth.arrays import Floats
from booth.audio.downmix import Downmixer
from booth.audio.features import SAMPLE_RATE
from booth.audio.files import AudioFile
from booth.errors import BadAudio
from booth.protocol import Encoding

ENCODING: Encoding = "pcm_f32le"
PIECE_SAMPLES = SAMPLE_RATE * 40 // 1000
MICROPHONE_BACKLOG = 1500  # pieces: a minute


async def play(recording: Iterable[Floats], paced: bool = True) -> AsyncIterator[Floats]:
    """Each piece comes when its last sample would have been spoken."""
    loop = asyncio.get_running_loop()
    due, rest = loop.time(), np.zeros(0, np.float32)
    for samples in recording:
        rest = np.concatenate([rest, samples])
        while len(rest) >= PIECE_SAMPLES:
            due += PIECE_SAMPLES / SAMPLE_RATE
            await asyncio.sleep(due - loop.time() if paced else 0)
            yield rest[:PIECE_SAMPLES]
            rest = rest[PIECE_SAMPLES:]
    yield rest


def file_audio(
    path: str | Path,
    paced: bool = True,
    *,
    track: int | None = None,
    channel: int | None = None,
    language: str | None = None,
) -> AsyncIterator[bytes]:
    """A file's sound, chosen as `AudioFile` says. A bad file fails now, before anything connects."""
    audio = AudioFile(path, track=track, channel=channel, language=language)
    return (piece.tobytes() async for piece in play(audio, paced))


async def microphone_audio(*, channel: int | None = None) -> AsyncIterator[bytes]:
    """The default input at its own rate, until Ctrl-C. `channel`, counted from 1, picks one of its channels."""
    if channel is not None and channel < 1:
        raise BadAudio(f"The microphone has no channel {channel}: channels are counted from 1")
    try:
        import sounddevice
    except OSError as error:
        raise BadAudio("The microphone needs PortAudio. On Debian or Ubuntu: apt install libportaudio2") from error

    loop = asyncio.get_running_loop()
    pieces: asyncio.Queue[Floats | None] = asyncio.Queue()

    def record(samples: Floats, *_: object) -> None:
        loop.call_soon_threadsafe(pieces.put_nowait, samples.copy())

    try:
        device = sounddevice.query_devices(kind="input")
        rate = int(device["default_samplerate"])
        available = device.get("max_input_channels", 1)
        if channel and channel > available:
            raise BadAudio(f"The microphone has no channel {channel}. It has {available}.")
        # Asked for one channel, a sound server mixes the pair itself, and an inverted one cancels the other.
        channels = min(available, max(2, channel or 0))
        block = rate * PIECE_SAMPLES // SAMPLE_RATE
        microphone = sounddevice.InputStream(rate, block, channels=channels, callback=record)
    except sounddevice.PortAudioError as error:
        raise BadAudio(f"No microphone could be opened: {error}") from error
    downmixer = Downmixer(rate, channels, channel)
    interrupt = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(pieces.put_nowait, None))
    try:
        with microphone:
            while (samples := await pieces.get()) is not None:
                if pieces.qsize() > MICROPHONE_BACKLOG:
                    raise BadAudio("The server has fallen a minute behind the microphone")
                yield downmixer(samples).tobytes()
    finally:
        signal.signal(signal.SIGINT, interrupt)
