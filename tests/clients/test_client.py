import json
import os
import pty
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from booth.errors import BadFile
from booth.protocol import Done
from booth.sample import SAMPLE, SAMPLE_TEXT
from booth_client import ServerError, connect
from booth_client.sources import ENCODING, file_audio, microphone_audio
from booth_client.transport import socket_url
from tests.helpers import (
    FIRST_SECONDS,
    FIRST_SENTENCE,
    SAMPLE_WORDS,
    booth,
    pcm16,
    seconds,
    text_of,
    words,
    write_media,
)
from tests.media import Track, inverted, write_tracks


async def test_the_python_client(server):
    async with connect(server, source="en", targets=["de"], encoding=ENCODING) as connection:
        events = [event async for event in connection.interpret(file_audio(SAMPLE, paced=False))]
    assert words(text_of(events)) == SAMPLE_WORDS
    assert "Konferenz" in text_of(events, "de")
    assert isinstance(events[-1], Done)


async def test_a_refusal_is_raised_with_its_code(server):
    with pytest.raises(ServerError) as raised:
        async with connect(server, source="en", targets=["xx"]):
            pass
    assert raised.value.code == "unsupported_language"


async def test_a_failing_source_still_gives_its_text(server, sample, tmp_path):
    path, events = write_media(tmp_path / "talk.wav", sample, "pcm_s16le"), []
    path.write_bytes(path.read_bytes()[:95_000])
    async with connect(server, source="en", encoding=ENCODING) as connection:
        with pytest.raises(BadFile, match="cut short"):
            async for event in connection.interpret(file_audio(path, paced=False)):
                events.append(event)
    assert words(text_of(events)) == FIRST_SENTENCE


async def test_the_microphone_is_heard_until_ctrl_c(server, sample, monkeypatch):
    """Test machines have no sound card, so this stands in for the device."""

    @contextmanager
    def input_stream(rate, block, channels, callback):
        def speak():
            samples = soxr.resample(seconds(sample, 0, FIRST_SECONDS), 16_000, rate)[:, None]
            for first in range(0, len(samples), block):
                callback(samples[first : first + block], block, None, None)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=speak).start()
        yield

    device = SimpleNamespace(query_devices=lambda kind: {"default_samplerate": 44_100.0}, InputStream=input_stream)
    monkeypatch.setitem(sys.modules, "sounddevice", device)
    async with connect(server, source="en", encoding=ENCODING) as connection:
        assert words(text_of([event async for event in connection.interpret(microphone_audio())])) == FIRST_SENTENCE


@pytest.mark.parametrize("url", ["box:8000", "http://box:8000/", "ws://box:8000/v1/stream"])
def test_an_address_may_be_typed_in_several_ways(url):
    assert socket_url(url) == "ws://box:8000/v1/stream"


def test_captions_in_a_terminal_show_drafts_and_play_in_real_time(server):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "booth", "stream", "--sample", "--from", "en", "--to", "fr,de", "--url", server]
    began, shown = time.monotonic(), b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0
    assert time.monotonic() - began > 10
    for expected in "conférence", "Konferenz", "\x1b[2;3m", "words/s", "s after they ended":
        assert expected in shown.decode()


def test_piped_output_is_sentences_or_json(server):
    arguments = "stream", SAMPLE, "--from", "en", "--to", "fr", "--url", server, "--fast"
    assert [line[:2] for line in booth(*arguments).stdout.splitlines()] == ["en", "fr"] * 3
    assert json.loads(booth(*arguments, "--json").stdout.splitlines()[-1])["type"] == "done"


def test_references_are_scored(server, tmp_path):
    (tmp_path / "en.txt").write_text(SAMPLE_TEXT.replace("morning", "evening"))
    (tmp_path / "fr.txt").write_text("Aucun rapport perceptible")
    references = "--reference", "en.txt", "--reference", "French=fr.txt"
    done = booth("stream", SAMPLE, "--from", "en", "--to", "fr", "--url", server, "--fast", *references, cwd=tmp_path)
    assert "en: WER 3.4%" in done.stderr
    assert "fr: BLEU 0." in done.stderr


def test_a_missing_server_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = booth("stream", SAMPLE, "--from", "en", "--url", f"127.0.0.1:{closed.getsockname()[1]}")
    assert done.returncode == 1
    assert "Is `booth serve` running?" in done.stderr


def test_the_command_plays_the_chosen_track_and_channel(server, sample, tmp_path):
    speech = seconds(sample, 0, FIRST_SECONDS)
    second = Track(np.stack([speech * 0, speech], axis=1))
    path = write_tracks(tmp_path / "talk.mkv", Track(speech[::-1]), second)
    arguments = "stream", path, "--from", "en", "--url", server, "--fast", "--track", 2, "--channel"
    assert words(booth(*arguments, 2).stdout) == ["en", *FIRST_SENTENCE]
    assert "No words were heard" in booth(*arguments, 1).stderr


async def test_inverted_stereo_on_the_socket_gives_its_words(server, sample):
    async def audio():
        yield pcm16(inverted(seconds(sample, 0, FIRST_SECONDS)))

    async with connect(server, source="en", channels=2) as connection:
        assert words(text_of([event async for event in connection.interpret(audio())])) == FIRST_SENTENCE
