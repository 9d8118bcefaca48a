"""Other people's clients, with the default models."""

import base64
import json

import openai
import pytest
import soxr
import websockets
from simulstream.client import wav_reader_client

from booth.sample import SAMPLE
from booth_bench.synthesis import synthesize
from tests.helpers import FIRST_SECONDS, FIRST_SENTENCE, RATE, SAMPLE_WORDS, pcm16, seconds, words, write_media
from tests.programs import program


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server}/v1", api_key="unused", max_retries=0) as opened:
        yield opened


def test_openai_s_translation_socket(client, sample):
    audio, events = pcm16(soxr.resample(sample, RATE, 24_000)), []
    with client.realtime.translations.connect(model="any") as connection:
        connection.send({"type": "session.update", "session": {"audio": {"output": {"language": "xx"}}}})
        wanted = {"output": {"language": "de"}, "input": {"transcription": {"model": "any"}}}
        connection.send({"type": "session.update", "session": {"audio": wanted}})
        for first in range(0, len(audio), 9600):
            piece = base64.b64encode(audio[first : first + 9600]).decode()
            connection.send({"type": "session.input_audio_buffer.append", "audio": piece})
        connection.send({"type": "session.close"})
        events = list(connection)
    for event in events:
        type(event).model_validate(event.to_dict())
    assert [event.type for event in events[:3] + events[-1:]] == [
        "session.created",
        "error",
        "session.updated",
        "session.closed",
    ]
    heard, written = ("".join(event.delta for event in events if side in event.type) for side in ("input", "output"))
    assert words(heard) == SAMPLE_WORDS
    assert "Konferenz" in written


def test_openai_s_transcriptions_in_every_format(client, sample, tmp_path):
    path = write_media(tmp_path / "Talk é.M4A", seconds(sample, 0, FIRST_SECONDS), "aac", container="mp4")

    def transcribe(**options):
        return client.audio.transcriptions.create(file=path, model="whisper-1", language="en", **options)

    assert words(transcribe().text) == words(transcribe(response_format="text")) == FIRST_SENTENCE
    assert " --> 00:00:02," in transcribe(response_format="srt")
    assert transcribe(response_format="vtt").startswith("WEBVTT")
    verbose = transcribe(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    assert (verbose.language, len(verbose.words), len(verbose.segments)) == ("english", 7, 1)
    *deltas, done = transcribe(stream=True)
    assert words("".join(event.delta for event in deltas)) == words(done.text) == FIRST_SENTENCE
    assert "nvidia/parakeet-tdt-0.6b-v3" in [model.id for model in client.models.list()]


def test_openai_s_keywords_are_favoured(client, tmp_path):
    program("espeak-ng")
    path = write_media(tmp_path / "talk.wav", synthesize("A sheet of borophene is stronger than steel."), "pcm_s16le")
    options = {"file": path, "model": "any", "languages": ["en"]}
    assert "borophene" not in words(client.audio.transcriptions.create(**options).text)
    assert "borophene" in words(client.audio.transcriptions.create(**options, keywords=["borophene"]).text)


def test_openai_s_translations_find_the_language(client, data):
    assert "accident" in client.audio.translations.create(file=data / "fleurs-fr" / "fr_00.opus", model="any").text


def test_a_bad_upload_is_named(client, sample, tmp_path):
    private = write_media(tmp_path / "private.mp3", sample, "mp3")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\n{private}\n#EXT-X-ENDLIST\n".encode()
    cases = [
        (b"", "empty"),
        (b"text" * 99, "not audio"),
        (SAMPLE.read_bytes()[:9000], "cut short"),
        (playlist, "not audio"),
    ]
    for content, cause in cases:
        with pytest.raises(openai.BadRequestError, match=cause):
            client.audio.transcriptions.create(file=("talk.m3u8", content), model="any", language="en")
    with pytest.raises(openai.BadRequestError, match="Available"):
        client.audio.transcriptions.create(file=SAMPLE, model="any", language="xx")


async def test_simulstream_s_own_client(server, sample, tmp_path, caplog):
    path = write_media(tmp_path / "talk.wav", sample, "pcm_s16le")
    with caplog.at_level("DEBUG", wav_reader_client.LOGGER.name):
        await wav_reader_client.stream_wav_files(
            server.replace("http", "ws"), [str(path)], tgt_lang="fr", src_lang="en"
        )
    replies = [json.loads(record.message) for record in caplog.records if record.message.startswith("{")]
    assert "conférence" in "".join(reply.get("new", "") for reply in replies)
    assert replies[-1] == {"end_of_processing": True}


async def test_a_simulstream_socket_carries_one_stream_after_another(server, sample):
    async with websockets.connect(server.replace("http", "ws") + "/any") as socket:
        for target, expected in ("de", "Konferenz"), ("en", "conference"):
            await socket.send(json.dumps({"sample_rate": RATE, "source_lang": "en", "target_lang": target}))
            await socket.send(pcm16(seconds(sample, 0, FIRST_SECONDS)))
            await socket.send('{"end_of_stream": true}')
            text = ""
            while "new" in (reply := json.loads(await socket.recv())):
                text += reply["new"]
            assert expected in text
