from itertools import cycle

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from booth.audio.pcm import PcmDecoder
from booth.errors import BadAudio
from tests.helpers import pcm16, seconds, write_media


def decode(data, encoding="pcm_s16le", rate=16_000, channels=1, sizes=(1 << 20,)):
    decoder, pieces, sizes = PcmDecoder(encoding, rate, channels), [], cycle(sizes)
    while data:
        size = next(sizes)
        pieces.append(decoder.decode(data[:size]))
        data = data[size:]
    return np.concatenate([*pieces, decoder.finish()])


@given(st.lists(st.integers(1, 999), min_size=1), st.sampled_from([8000, 16000, 44100]), st.integers(1, 3))
def test_frames_of_any_length_give_the_same_samples(sample, sizes, rate, channels):
    data = pcm16(sample[4000:7000])
    np.testing.assert_array_equal(
        decode(data, "pcm_s16le", rate, channels, sizes), decode(data, "pcm_s16le", rate, channels)
    )


def test_mulaw_is_what_ffmpeg_decodes():
    codec = av.CodecContext.create("pcm_mulaw", "r")
    codec.sample_rate, codec.layout = 16_000, "mono"
    (frame,) = codec.decode(av.Packet(bytes(range(256))))
    np.testing.assert_array_equal(decode(bytes(range(256)), "pcm_mulaw") * 32768, frame.to_ndarray()[0])


@pytest.mark.parametrize("gain", [1, 0.001])
@pytest.mark.parametrize("size", [1, 641, 100_000])
def test_floats_declared_as_integers_are_named(sample, gain, size):
    with pytest.raises(BadAudio, match="pcm_f32le"):
        decode(bytes(4000) + (sample[:8000] * gain).astype("<f4").tobytes(), sizes=[size])


@pytest.mark.parametrize("gain", [0.001, 1, 1000])
def test_integer_speech_is_never_taken_for_floats(sample, gain):
    for start in range(9):
        assert len(decode(pcm16(seconds(sample, start, start + 1) * gain))) == 16_000


def test_integers_declared_as_floats_are_named(sample):
    with pytest.raises(BadAudio, match="pcm_s16le"):
        decode(pcm16(sample), "pcm_f32le")


@pytest.mark.parametrize(
    ("name", "codec", "kind"),
    [("a.wav", "pcm_s16le", "WAV"), ("a.ogg", "libopus", "Ogg"), ("a.webm", "libopus", "WebM")],
)
@pytest.mark.parametrize("size", [1, 4096])
def test_a_container_declared_as_pcm_is_named(sample, tmp_path, name, codec, kind, size):
    with pytest.raises(BadAudio, match=kind):
        decode(write_media(tmp_path / name, sample[:8000], codec).read_bytes(), sizes=[size])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_samples_that_are_no_numbers_are_refused(value):
    with pytest.raises(BadAudio, match="NaN"):
        decode(np.array([0, 0.1, value], "<f4").tobytes(), "pcm_f32le")


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (-0.7, 0), (-1, 0.2), (1, 0), (0, 0)])
def test_live_stereo_keeps_its_speech_however_it_is_wired(sample, gain, offset):
    speech = seconds(sample, 0, 3)
    heard = decode(pcm16(np.stack([speech, gain * speech], axis=1) + offset), channels=2, sizes=[641])
    np.testing.assert_allclose(np.abs(heard), np.abs(speech) * (1 + abs(gain)) / 2, atol=1e-3)


def test_a_cable_that_is_changed_in_mid_stream_is_followed(sample):
    right = np.concatenate([seconds(sample, 0, 3), -seconds(sample, 3, 9)])
    heard = decode(pcm16(np.stack([seconds(sample, 0, 9), right], axis=1)), channels=2)
    np.testing.assert_allclose(np.abs(seconds(heard, 5)), np.abs(seconds(sample, 5, 9)), atol=1e-3)
