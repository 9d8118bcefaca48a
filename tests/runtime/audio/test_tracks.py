import numpy as np
import pytest
from av.stream import Disposition

from booth.audio.files import AudioFile, Upload, read_audio
from booth.errors import BadFile
from booth.sample import SAMPLE
from booth_client.sources import file_audio
from tests.helpers import seconds
from tests.media import Track, inverted, write_tracks


@pytest.fixture(scope="module")
def voices(sample):
    return seconds(sample, 0, 2), seconds(sample, 4, 6)


def assert_same_sound(heard, expected):
    np.testing.assert_allclose(heard, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("language", "number"), [(None, 3), ("auto", 3), ("es", 3), ("en", 2), ("English", 2), ("fr-CA", 4), ("de", 3)]
)
def test_the_track_in_the_language_or_else_the_default_is_taken_with_a_notice(
    voices, tmp_path, caplog, language, number
):
    tracks = [
        Track(voices[0], "eng", Disposition.comment),
        Track(voices[0], "eng"),
        Track(voices[0], "ger", Disposition.default),
        Track(voices[0], "fre"),
    ]
    assert AudioFile(write_tracks(tmp_path / "film.mkv", *tracks), language=language).track == number
    assert f"2 (English), 3 (German, default), 4 (French). Using track {number}. Choose with --track" in caplog.text


def test_a_silent_first_track_is_passed_over(voices, tmp_path, caplog):
    path = write_tracks(tmp_path / "camera.mov", Track(voices[0] * 0), Track(voices[1]))
    assert_same_sound(read_audio(path), voices[1])
    assert "no sound came from track 1" in caplog.text


@pytest.mark.parametrize("kind", ["mov", "mkv"])
def test_an_upload_is_read_whole_after_its_tracks_were_probed(sample, tmp_path, kind):
    path = write_tracks(tmp_path / f"camera.{kind}", Track(sample * 0), Track(sample))
    with path.open("rb") as file:
        assert_same_sound(np.concatenate(list(AudioFile(Upload(path.name, file)))), sample)


def test_a_chosen_track_is_taken_without_a_notice(voices, tmp_path, caplog):
    path = write_tracks(tmp_path / "two.mkv", Track(voices[0], "eng"), Track(voices[1], "fre"))
    assert_same_sound(np.concatenate(list(AudioFile(path, track=2, language="en"))), voices[1])
    assert not caplog.text


@pytest.mark.parametrize("channel", [1, 2])
async def test_a_channel_is_heard_alone(voices, tmp_path, channel):
    path = write_tracks(tmp_path / "call.wav", Track(np.stack(voices, axis=1)))
    assert_same_sound(read_audio(str(path), channel=channel), voices[channel - 1])
    sent = b"".join([piece async for piece in file_audio(str(path), paced=False, channel=channel)])
    assert_same_sound(np.frombuffer(sent, "<f4"), voices[channel - 1])


def test_one_of_eight_channels_is_heard_alone(voices, tmp_path):
    samples = np.stack([voices[0]] * 7 + [voices[1]], axis=1)
    assert_same_sound(
        read_audio(write_tracks(tmp_path / "desk.flac", Track(samples), codec="flac"), channel=8), voices[1]
    )


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"track": 2}, "no audio track 2. It has 1"),
        ({"track": 0}, "no audio track 0"),
        ({"channel": 2}, "no channel 2. Its audio track 1 has only one"),
        ({"channel": 0}, "no channel 0"),
    ],
)
def test_a_missing_track_or_channel_fails_at_once(choice, cause):
    with pytest.raises(BadFile, match=cause):
        file_audio(SAMPLE, **choice)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.m4a", "aac")])
def test_an_inverted_channel_cancels_nothing(voices, tmp_path, name, codec):
    heard = read_audio(write_tracks(tmp_path / name, Track(inverted(voices[0])), codec=codec))
    assert np.linalg.norm(heard) == pytest.approx(np.linalg.norm(voices[0]), rel=0.1)


def test_a_rate_that_holds_no_speech_is_refused(voices, tmp_path):
    with pytest.raises(BadFile, match="sample rate of 1 Hz"):
        read_audio(write_tracks(tmp_path / "slow.wav", Track(voices[0]), rate=1))
