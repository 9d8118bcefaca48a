"""How well `auto` finds a clip's language, and how often Parakeet leaves a language that it was given."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
from wordfreq import zipf_frequency

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.families.transducer.repairs import Repair
from booth.families.transducer.scripts import BANNED_SCRIPTS, script_of
from booth.interpreter import Interpreter
from booth.protocol import Language
from booth.text.scripts import is_in
from booth_bench.in_process import interpret_live
from booth_bench.table_data import NONE, Table
from booth_training.manifests import read_manifest, read_utterances

MOST_CLIPS = 60  # of a set, evenly spread
RIVALS = "en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv"


def _detect(interpreter: Interpreter, clip: Floats) -> tuple[str | None, float]:
    """The language, and the seconds of audio that it took."""
    stream, fed = interpreter.open("auto"), 0
    for piece in np.split(clip, range(SAMPLE_RATE // 4, len(clip), SAMPLE_RATE // 4)):
        stream.feed(piece)
        if (fed := fed + len(piece)) == len(clip):
            stream.end()
        interpreter.advance(stream)
        if found := [event.language for event in stream.take_events() if isinstance(event, Language)]:
            stream.close()
            return found[0], fed / SAMPLE_RATE
    return None, fed / SAMPLE_RATE


def has_drifted(sentence: str, language: str) -> bool:
    """It has another script, or its words are ten times as common in another language."""

    def commonness(code: str) -> float:
        return fmean(zipf_frequency(word, code) for word in re.findall(r"\w+", sentence) or [""])

    banned = list(BANNED_SCRIPTS.values())[script_of(language)]
    return is_in(sentence, banned) or max(map(commonness, RIVALS)) > commonness(language) + 1


def _drift(interpreter: Interpreter, clips: Sequence[Floats], language: str) -> str:
    segments = [each for result in interpret_live(interpreter, clips, language) for each in result[language]]
    return f"{sum(has_drifted(segment.text, language) for segment in segments)} of {len(segments)}"


def measure_languages(interpreter: Interpreter, datasets: Sequence[Path]) -> Iterator[Table]:
    rows = []
    for path in datasets:
        utterances = read_manifest(path / "manifest.jsonl" if path.is_dir() else path)
        for language in sorted({each.language for each in utterances if each.language}):
            own = [each for each in utterances if each.language == language]
            clips = read_utterances(own[:: -(-len(own) // MOST_CLIPS)])
            found = [_detect(interpreter, clip) for clip in clips]
            row = {
                "Set": f"{path.name}, {language}",
                "Detected": f"{sum(code == language for code, _ in found)} of {len(clips)}",
            }
            row |= {"After, s": f"{fmean(seconds for _, seconds in found):.1f}", "Drift": NONE, "Drift, held": NONE}
            if language in interpreter.routes.recognizer.manifest.sources:
                with patch.object(interpreter.recognizer, "repairs", ~Repair.WRONG_SCRIPT):
                    row["Drift"] = _drift(interpreter, clips, language)
                row["Drift, held"] = _drift(interpreter, clips, language)
            rows.append(row)
    note = "Drift counts live sentences in another language, without and with the hold on the script."
    yield Table(title="Languages", note=note, rows=rows)
