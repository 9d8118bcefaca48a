import numpy as np
import pytest
from scipy.signal import correlate

from booth.audio.files import read_audio
from booth.errors import BadFile
from tests.helpers import write_media

FORMATS = {
    "24-bit.wav": {"codec": "pcm_s24le", "rate": 48_000, "layout": "stereo"},  # FFmpeg writes these as extensible
    "plain.wav": {"codec": "pcm_s16le"},
    "talk.flac": {"codec": "flac", "rate": 44_100},
    "Réunion d'été.MP3": {"codec": "libmp3lame", "rate": 22_050},
    "talk.m4a": {"codec": "aac", "rate": 44_100},
    "10:30 talk.opus": {"codec": "libopus", "rate": 48_000},
    "video.mp4": {"codec": "aac", "rate": 48_000, "layout": "stereo", "video": True},
    "video.mkv": {"codec": "libopus", "rate": 48_000, "video": True},
}


@pytest.mark.parametrize("name", FORMATS)
def test_common_formats_give_the_same_sound(sample, tmp_path, name):
    heard = read_audio(write_media(tmp_path / name, sample, **FORMATS[name]))
    assert abs(len(heard) - len(sample)) < 1600
    assert correlate(heard, sample).max() > 0.9 * np.linalg.norm(heard) * np.linalg.norm(sample)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_cut_short_says_so(sample, tmp_path, name):
    path = write_media(tmp_path / name, sample, **FORMATS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(BadFile, match="cut short"):
        read_audio(path)


def test_files_without_audio_name_the_cause(sample, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.mp3").write_text("These are my notes.\n")
    write_media(tmp_path / "mute.mp4", None, None, video=True)
    write_media(tmp_path / "nan.wav", sample * np.nan, "pcm_f32le")
    causes = {
        "empty.wav": "is empty",
        "notes.mp3": "not audio or video",
        "mute.mp4": "no audio track",
        "nan.wav": "NaN",
        "missing.wav": "no such file",
        ".": "not a file",
    }
    for name, cause in causes.items():
        with pytest.raises(BadFile, match=cause):
            read_audio(tmp_path / name)


def test_a_wav_written_to_a_pipe_is_not_cut_short(sample, tmp_path):
    data = bytearray(write_media(tmp_path / "piped.wav", sample, "pcm_s16le").read_bytes())
    for size_at in 4, data.index(b"data") + 4:
        data[size_at : size_at + 4] = b"\xff" * 4
    (tmp_path / "piped.wav").write_bytes(data)
    assert len(read_audio(tmp_path / "piped.wav")) == len(sample)


def test_mp3_files_joined_end_to_end_are_read_whole(sample, tmp_path):
    parts = [
        write_media(tmp_path / f"{rate}.mp3", sample, "libmp3lame", rate).read_bytes() for rate in (44_100, 22_050)
    ]
    (tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    assert len(read_audio(tmp_path / "joined.mp3")) == pytest.approx(2 * len(sample), rel=0.03)


def test_a_duration_tag_that_is_no_time_is_ignored(sample, tmp_path):
    path = write_media(tmp_path / "talk.mkv", sample[:16_000], "flac")
    assert b"00:00:01.0" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"00:00:01.0", b"one second"))
    assert len(read_audio(path)) == 16_000


def test_a_video_whose_pictures_are_too_large_to_decode_gives_its_sound(sample, tmp_path, monkeypatch):
    monkeypatch.setattr("booth.audio.files.MOST_PIXELS", 16)
    for name in "video.mp4", "video.mkv", "video.ts":
        path = write_media(tmp_path / name, sample, "aac", video=True)
        assert len(read_audio(path)) == pytest.approx(len(sample), abs=3200)
