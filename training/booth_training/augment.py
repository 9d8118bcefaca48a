"""Changes to speech that leave its words alone."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from scipy.signal import fftconvolve

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE


def _rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-9


def change_speed(samples: Floats, random: Generator) -> Floats:
    """Pitch and formants move with it, which makes a new voice."""
    return np.asarray(soxr.resample(samples, SAMPLE_RATE * random.uniform(0.87, 1.15), SAMPLE_RATE))


def set_level(samples: Floats, decibels: float) -> Floats:
    return samples * np.float32(10 ** (decibels / 20) / _rms(samples))


def coloured_noise(length: int, random: Generator) -> Floats:
    spectrum = np.fft.rfft(random.standard_normal(length))
    slope = (1 + np.arange(len(spectrum)) * 200 / len(spectrum)) ** -random.uniform(0, 1.2)
    return np.fft.irfft(spectrum * slope, length).astype(np.float32)


def excerpt(recordings: Sequence[Floats], length: int, random: Generator) -> Floats:
    recording = recordings[int(random.integers(len(recordings)))]
    return recording.take(random.integers(len(recording)) + np.arange(length), mode="wrap")


def _reverberate(samples: Floats, random: Generator) -> Floats:
    length = int(random.uniform(0.15, 0.7) * SAMPLE_RATE)
    response = random.standard_normal(length) * np.logspace(0, -3, length)
    response *= random.uniform(0.2, 0.9) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(fftconvolve(samples, response)[: len(samples)], np.float32)


def _colour(samples: Floats, random: Generator) -> Floats:
    """Another microphone: a smooth random response, and at times a telephone's bandwidth."""
    spectrum = np.fft.rfft(samples)
    place = np.linspace(0, 1, len(spectrum))
    gain = 10 ** (np.interp(place**0.5, np.linspace(0, 1, 7), random.normal(0, 4, 7)) / 20)
    if random.random() < 0.2:
        gain *= 1 / (1 + (place / random.uniform(0.42, 0.8)) ** 40)
    return np.fft.irfft(spectrum * gain, len(samples)).astype(np.float32)


def degrade(samples: Floats, music: Sequence[Floats], random: Generator) -> Floats:
    """A random room, microphone and background."""
    if random.random() < 0.2:
        samples = _reverberate(samples, random)
    if random.random() < 0.5:
        samples = _colour(samples, random)
    if random.random() < 0.45:
        with_music = music and random.random() < 0.25
        noise = excerpt(music, len(samples), random) if with_music else coloured_noise(len(samples), random)
        samples = samples + set_level(noise, 20 * np.log10(_rms(samples)) - random.uniform(8, 35))
    return samples
