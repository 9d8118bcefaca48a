"""Log-mel features as Parakeet was trained on them, for whole utterances and for live streams."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from booth.arrays import Floats

SAMPLE_RATE = 16_000
HOP = 160
FFT_SIZE = 512
MEL_BINS = 128
MELS_PER_FRAME = 8
FRAME_SAMPLES = HOP * MELS_PER_FRAME
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE

PREEMPHASIS = 0.97
LOG_GUARD = 2.0**-24
PEAK_POWER = 2.0  # the loudest spectrum of speech recorded at a usual level, summed over the mel bins
LEVEL_DECAY = 10 ** (-0.6 * HOP / SAMPLE_RATE)  # 6 dB a second
STATISTICS_MELS = 15 * SAMPLE_RATE // HOP


def mel_filters(bins: int, fft_size: int) -> Floats:
    """Slaney's area-normalized triangles, [FFT bins, mel bins]. His scale is linear up to 1 kHz (15 mels)."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, bins + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))
    frequencies = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    triangles = [np.interp(frequencies, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bins)]
    return np.stack(triangles, axis=1).astype(np.float32)


_FILTERS = mel_filters(MEL_BINS, FFT_SIZE)
_WINDOW = np.pad(np.hanning(400), (FFT_SIZE - 400) // 2).astype(np.float32)
_MARGIN = np.zeros(FFT_SIZE // 2 + 1, np.float32)


def _mel_power(samples: Floats, count: int) -> Floats:
    """The first `count` spectra of samples that start one margin before the first spectrum's centre."""
    emphasized = samples[1:] - np.float32(PREEMPHASIS) * samples[:-1]
    spectra = np.fft.rfft(sliding_window_view(emphasized, FFT_SIZE)[::HOP][:count] * _WINDOW)
    return np.asarray((spectra.real**2 + spectra.imag**2) @ _FILTERS, np.float32)


def mel_power(samples: Floats) -> Floats:
    """[spectra, mel bins] of a whole utterance."""
    return _mel_power(np.concatenate([_MARGIN, samples, _MARGIN]), len(samples) // HOP)


def log_mel(power: Floats, level: float = PEAK_POWER) -> Floats:
    """Brings `level` to the usual one first: otherwise the guard would drown quiet speech."""
    logs: Floats = np.log(power * np.float32(PEAK_POWER / max(level, 1e-12)) + np.float32(LOG_GUARD))
    return logs


def normalize(logs: Floats, reference: Floats) -> Floats:
    normalized: Floats = (logs - reference.mean(axis=0)) / (reference.std(axis=0, ddof=1) + np.float32(1e-5))
    return normalized


def utterance_features(samples: Floats) -> Floats:
    """Features of the whole frames in an utterance."""
    power = mel_power(samples)[: len(samples) // FRAME_SAMPLES * MELS_PER_FRAME]
    logs = log_mel(power, float(power.sum(axis=1).max()))
    return normalize(logs, logs)


class LiveFeatures:
    """Features of a sliding window, levelled by its recent peak and normalized over the last 15 s."""

    def __init__(self) -> None:
        self._samples = _MARGIN
        self._power = np.zeros((0, MEL_BINS), np.float32)  # the window
        self._past = np.zeros((0, MEL_BINS), np.float32)  # log-mels that have left it
        self._past_level = 0.0

    def extend(self, samples: Floats) -> None:
        """Adds whole frames. Their last spectrum reaches 2.5 ms past them, and sees silence there."""
        self._samples = np.concatenate([self._samples, samples])
        power = _mel_power(np.concatenate([self._samples, _MARGIN]), len(samples) // HOP)
        self._power = np.concatenate([self._power, power])
        self._samples = self._samples[-len(_MARGIN) :]

    def window(self, leaving: int) -> Floats:
        """The window after one frame of overlap for the subsampler. Then its first `leaving` frames leave."""
        loudness = self._power.sum(axis=1)
        logs = log_mel(self._power, max(self._past_level, float(loudness.max())))
        recent = np.concatenate([self._past, logs])[-STATISTICS_MELS:]
        features = normalize(recent[-len(logs) - MELS_PER_FRAME :], recent)
        if count := leaving * MELS_PER_FRAME:
            self._past = np.concatenate([self._past, logs[:count]])[-STATISTICS_MELS:]
            self._past_level = max(self._past_level * LEVEL_DECAY**count, float(loudness[:count].max()))
            self._power = self._power[count:]
        return np.pad(features, ((len(logs) + MELS_PER_FRAME - len(features), 0), (0, 0)))

    def forget_level(self) -> None:
        """After a pause, the next voice may be much quieter."""
        self._past_level = 0.0
