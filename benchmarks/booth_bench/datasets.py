"""Recordings with their references, from a manifest or from a folder of audio with transcripts."""

import mimetypes
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.audio.files import read_audio
from booth.errors import BadFile
from booth.languages import language_code
from booth.text.files import read_text
from booth.text.sentences import units
from booth_training.manifests import Utterance, read_manifest

GAP_SECONDS = 0.4  # between utterances that are joined into a new recording


class Reference(BaseModel):
    """One utterance. Times are seconds from its recording's start."""

    id: str
    start: float
    end: float
    text: str
    translations: dict[str, str] = {}
    word_ends: list[float | None] | None = None  # for each word of `text`

    def moved(self, by: float) -> Reference:
        ends = self.word_ends and [None if end is None else end + by for end in self.word_ends]
        return self.model_copy(update={"start": self.start + by, "end": self.end + by, "word_ends": ends})


@dataclass
class Recording:
    name: str
    samples: Floats
    references: list[Reference]

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def cut(self, reference: Reference) -> Floats:
        return self.samples[round(reference.start * SAMPLE_RATE) : round(reference.end * SAMPLE_RATE)]


def _read_folder(folder: Path, targets: Sequence[str]) -> list[Utterance]:
    """NAME.txt is the transcript of NAME.wav, and NAME.fr.txt its French."""
    rows = []
    for audio in sorted(folder.iterdir()):
        transcript = audio.with_suffix(".txt")
        is_media = (mimetypes.guess_type(audio.name)[0] or "").startswith(("audio", "video"))
        if not audio.name.startswith(".") and audio != transcript and (is_media or transcript.exists()):
            files = {code: audio.with_suffix(f".{code}.txt") for code in targets}
            translations = {code: read_text(file) for code, file in files.items() if file.exists()}
            rows.append(Utterance(audio=audio, text=read_text(transcript), translations=translations))
    return rows


def read_dataset(path: Path, source: str, targets: Sequence[str] = (), only: str = "") -> list[Recording]:
    """A recording for each audio file whose name starts with `only`, from its first utterance to its last.

    Commas in `only` separate several such prefixes.
    """
    prefixes = tuple(prefix for prefix in only.split(",") if prefix) or ("",)
    if (path / "manifest.jsonl").exists():
        path /= "manifest.jsonl"
    by_file: dict[Path, list[Utterance]] = defaultdict(list)
    for row in _read_folder(path, targets) if path.is_dir() else read_manifest(path):
        if row.audio.name.startswith(prefixes) and language_code(row.language or source) == source:
            by_file[row.audio].append(row)
    if not by_file:
        raise BadFile(f"{path} has no {source} recordings" + (f" whose names start with {only!r}" if only else ""))
    return [_recording(audio, sorted(rows, key=lambda row: row.offset)) for audio, rows in by_file.items()]


def _recording(audio: Path, rows: list[Utterance]) -> Recording:
    samples, references = read_audio(audio), []
    for row in rows:
        name = f"{audio.name} at {row.offset:g} s"
        if row.text is None:
            raise BadFile(f"{name} has no text")
        if row.word_ends and len(row.word_ends) != len(units(row.text)):
            raise BadFile(f"{name} has {len(row.word_ends)} word_ends for {len(units(row.text))} words")
        if not (length := len(row.cut(samples, SAMPLE_RATE))):
            raise BadFile(f"{name} is past the end of the audio")
        reference = Reference(
            id=f"{audio.parent.name}/{name}",
            start=row.offset,
            end=row.offset + length / SAMPLE_RATE,
            text=" ".join(row.text.split()),
            translations={language_code(code): " ".join(text.split()) for code, text in row.translations.items()},
            word_ends=row.word_ends,
        )
        references.append(reference.moved(-rows[0].offset))
    first = round(rows[0].offset * SAMPLE_RATE)
    return Recording(audio.name, samples[first : first + round(references[-1].end * SAMPLE_RATE)], references)


def playlist(recordings: Sequence[Recording], position: float, seconds: float | None) -> Recording:
    """Whole utterances end to end for at least `seconds`, from `position` (0 to 1) in the set and round again.
    Without `seconds`, each comes once."""
    utterances = [(recording, reference) for recording in recordings for reference in recording.references]
    references: list[Reference] = []
    pieces, elapsed = [], 0.0
    for recording, reference in islice(cycle(utterances), int(position * len(utterances)), None):
        if elapsed >= seconds if seconds is not None else len(references) == len(utterances):
            break
        pieces.append(np.pad(recording.cut(reference), (0, round(GAP_SECONDS * SAMPLE_RATE))))
        references.append(reference.moved(elapsed - reference.start))
        elapsed += len(pieces[-1]) / SAMPLE_RATE
    return Recording(f"from {references[0].id}", np.concatenate(pieces), references)


def with_noise(recording: Recording, decibels: float) -> Recording:
    """Seeded pink noise, `decibels` below the recording's mean power."""
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(len(recording.samples)))
    frequencies = np.fft.rfftfreq(len(recording.samples), 1 / SAMPLE_RATE)
    noise = np.fft.irfft(spectrum / np.sqrt(np.maximum(frequencies, 50)), len(recording.samples))
    noise *= recording.samples.std() / noise.std() * 10 ** (-decibels / 20)
    return Recording(recording.name, recording.samples + noise.astype(np.float32), recording.references)
