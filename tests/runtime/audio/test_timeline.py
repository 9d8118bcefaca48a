import numpy as np
import pytest

from booth.audio.files import AudioFile, read_audio
from booth.audio.timeline import Timeline
from booth.errors import BadFile
from booth.protocol import Text, TimedWord
from tests.helpers import RATE, seconds
from tests.media import Track, jumping, late, write_tracks

CODECS = {"mp4": "aac", "mkv": "flac", "ts": "mp2", "mov": "pcm_s16le"}


def beeps(*times, length=6):
    samples = np.zeros(length * RATE, np.float32)
    for time in times:
        seconds(samples, time, time + 0.2)[:] = 0.5 * np.sin(np.arange(RATE // 5) / 3)
    return samples


def beep_times(audio):
    loud = np.flatnonzero(np.abs(np.concatenate(list(audio))) > 0.2)
    onsets = loud[np.diff(loud, prepend=-RATE) > RATE // 4]
    return [audio.timeline.clock_time(onset / RATE) for onset in onsets]


@pytest.mark.parametrize("kind", CODECS)
@pytest.mark.parametrize("delay", [5, 30])
def test_audio_that_starts_after_its_video_keeps_its_place(tmp_path, kind, delay):
    track = Track(beeps(1, 4), clock=late(delay))
    path = write_tracks(tmp_path / f"late.{kind}", track, codec=CODECS[kind], video_seconds=45)
    assert beep_times(AudioFile(path)) == pytest.approx([delay + 1, delay + 4], abs=0.1)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("jump", [0.5, 20, 36_000])
def test_what_follows_a_jump_keeps_its_place_at_little_cost(tmp_path, kind, jump):
    path = write_tracks(tmp_path / f"jump.{kind}", Track(beeps(1, 4), clock=jumping(3, jump)), codec=CODECS[kind])
    assert beep_times(AudioFile(path)) == pytest.approx([1, jump + 4], abs=0.1)
    assert len(read_audio(path)) < 30 * RATE


def test_a_gap_at_every_packet_costs_little(tmp_path):
    track = Track(beeps(1, length=20), clock=lambda time: time * 500)
    audio = AudioFile(write_tracks(tmp_path / "gaps.mkv", track))
    length = sum(map(len, audio)) / RATE
    assert length < 700
    assert audio.timeline.clock_time(length) == pytest.approx(10_000, rel=0.01)


@pytest.mark.parametrize(("kind", "start"), [("ts", 5000), ("mkv", 1_700_000_000)])
def test_a_recorded_broadcast_starts_at_zero(tmp_path, kind, start):
    path = write_tracks(tmp_path / f"live.{kind}", Track(beeps(1), clock=late(start)), codec=CODECS[kind])
    assert beep_times(AudioFile(path)) == pytest.approx([1], abs=0.1)


def test_joined_recordings_whose_clock_starts_again_run_on(tmp_path):
    path = write_tracks(tmp_path / "joined.ts", Track(beeps(1)), codec="mp2")
    path.write_bytes(path.read_bytes() * 2)
    assert beep_times(AudioFile(path)) == pytest.approx([1, 7], abs=0.15)


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_a_sound_card_that_drifts_is_followed(speed):
    timeline = Timeline()
    heard = sum(timeline.silence_before(second * speed, 1) + 1 for second in range(1000))
    assert timeline.clock_time(heard) == pytest.approx(1000 * speed, abs=0.15)


def test_one_damaged_timestamp_moves_nothing_after_it():
    timeline = Timeline()
    heard = sum(timeline.silence_before(timestamp, 1) + 1 for timestamp in (0, 1, 50_000, 3, 4))
    assert timeline.clock_time(heard) == 5


def test_no_word_starts_within_a_gap():
    timeline = Timeline()
    for timestamp in 5, 6, 20:
        timeline.silence_before(timestamp, 1)
    words = [TimedWord(text="a", start=start, end=start + 0.3) for start in (4.9, 6.0, 7.05, 19.9)]
    event = Text.model_construct(start=4.9, end=20.2, words=words)
    assert [word.start for word in timeline.retime(event).words] == [5, 6, 7.05, 20]


def test_a_late_track_that_is_cut_short_still_says_so(tmp_path):
    path = write_tracks(tmp_path / "late.mkv", Track(beeps(1), clock=late(5)), video_seconds=11)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(BadFile, match="cut short"):
        read_audio(path)
