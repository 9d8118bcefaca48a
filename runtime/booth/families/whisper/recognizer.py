"""Whisper as a recognizer: from a stream's frames to timed words, in the right script."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from booth.arrays import Floats
from booth.audio.vad import Frame, joined
from booth.decoding.requests import Decoded, Request
from booth.families.whisper.inputs import FRAME_POSITIONS, MOST_FRAMES, levelled
from booth.families.whisper.model import Clip, ClipResult, Whisper
from booth.jobs import Plan, batched
from booth.languages import SIMPLIFIED, TRADITIONAL, base_language, in_script
from booth.recognition.growing import GrowingTranscriber
from booth.recognition.pace import GROWING_PACES
from booth.recognition.recognizer import LanguageIdentifier, LanguageOdds, LiveSettings, Reader, Recognizer, Transcriber
from booth.recognition.words import Word
from booth.text.sentences import UNSPACED, is_unspaced, spaced, starts_word

LIKELY = 0.3  # the geometric mean of a clip's token probabilities
DOUBT = 0.45  # how much more it must be, times the probability that the clip holds no speech
LANGUAGE_TRACE = 0.02
CHARACTER_TOKENS = 4
TOKEN_FRAMES = 2  # from where a token's attention peaks to its end
LOOP_WORDS = 8  # that share one frame

# Without an example, Whisper mixes the two scripts and leaves punctuation out.
EXAMPLES = {
    SIMPLIFIED: "以下是普通话的句子，请听。",
    TRADITIONAL: "以下是國語的句子，請聽。",
}
_FULL_WIDTH = {
    "zh": str.maketrans(",?!:;.﹐﹑﹒﹔﹕﹖﹗", "，？！：；。，、。；：？！"),
    "ja": str.maketrans(",?!.", "、？！。"),
}


def _peaks(attention: Floats) -> list[int]:
    """For [tokens, frames], the frames that never go back and take the most attention."""
    totals = np.log(attention + 1e-4)
    for index in range(1, len(totals)):
        totals[index] += np.maximum.accumulate(totals[index - 1])
    path = [totals.shape[1] - 1]
    for row in totals[::-1]:
        path.append(int(row[: path[-1] + 1].argmax()))
    return path[:0:-1]


class WhisperReader(Reader):
    """Reads a clip with the committed words forced, and times the others by the heads that follow the audio."""

    most_frames = MOST_FRAMES
    has_exact_times = False

    def __init__(self, model: Whisper, language: str, terms: Sequence[str] = ()) -> None:
        self._model = model
        self._language = language
        listed = ", ".join(reversed(terms)) + ". " if terms else ""  # a long prompt loses its start
        self._opening = model.opening(language, "transcribe", listed + EXAMPLES.get(language, ""))

    def read(self, frames: Sequence[Frame], said: Sequence[Word] = (), draft: Sequence[Word] = ()) -> Plan[list[Word]]:
        forced, drafted = ([token for word in words for token in word.tokens] for words in (said, draft))
        clip = self._model.clip(joined(frames), self._opening, forced, drafted)
        result = yield from batched(self._model.transcribe, clip)
        if not result.decoded.tokens or not (said or self._is_credible(result)):
            return []
        return self._words(result.decoded, frames, said)

    def _words(self, decoded: Decoded, frames: Sequence[Frame], said: Sequence[Word]) -> list[Word]:
        attentions, probabilities = zip(*decoded.evidence, strict=True)
        first = min(said[-1].start if said else 0, len(frames) - 1)
        attention = np.stack(attentions)[:, first * FRAME_POSITIONS : len(frames) * FRAME_POSITIONS]
        peaks = _peaks(attention.reshape(len(attention), -1, FRAME_POSITIONS).sum(axis=2))
        words: list[Word] = []
        start = 0
        for end in range(1, len(decoded.tokens) + 1):
            tokens = tuple(decoded.tokens[start:end])
            text = self._model.text_of(tokens)
            if text.endswith("\ufffd") and len(tokens) < CHARACTER_TOKENS:
                continue
            times = max(first + peaks[start] - 1, 0), min(first + peaks[end - 1] + TOKEN_FRAMES, len(frames))
            piece = Word(text.replace("\ufffd", ""), *times, min(probabilities[start:end]), tokens)
            self._add(words, piece, said[-1].text if said else "")
            start = end
            if len(words) >= LOOP_WORDS and words[-LOOP_WORDS].start == words[-1].start:
                return words[: 1 - LOOP_WORDS]  # it is writing on without listening
        script = in_script(self._language)
        return [replace(word, text=script(word.text)) for word in words] if said or _has_letters(words) else []

    def _is_credible(self, result: ClipResult) -> bool:
        """Whisper writes something for music too, but is unsure of it, and hears no trace of the language."""
        languages, no_speech = result.odds
        is_foreign = no_speech > 0.5 and languages.get(base_language(self._language), 1) < LANGUAGE_TRACE
        return not is_foreign and result.decoded.likelihood >= LIKELY + DOUBT * no_speech

    def _add(self, words: list[Word], piece: Word, said: str) -> None:
        before = words[-1].text if words else said
        text = piece.text
        if (marks := _FULL_WIDTH.get(base_language(self._language))) and (is_unspaced(before[-1:]) or not before):
            # A space between two characters stands for a comma.
            is_break = before[-1:].isalpha() and re.match(f" [{UNSPACED}]", text)
            if is_break and words:
                words[-1] = replace(words[-1], text=before + ",".translate(marks))
            text = text.lstrip() if text.strip()[:1].isalnum() else text.strip().translate(marks)
        if words and not starts_word(text, before):
            last = words[-1]
            end = piece.end if any(map(str.isalnum, text)) else last.end  # punctuation says nothing of the time
            probability = min(last.probability, piece.probability) if end != last.end else last.probability
            words[-1] = Word(last.text + text, last.start, end, probability, last.tokens + piece.tokens)
        else:
            words.append(replace(piece, text=text if before else spaced(text.lstrip())))


class WhisperRecognizer(Recognizer, LanguageIdentifier):
    """Live, it reads a growing window."""

    def __init__(self, model: Whisper) -> None:
        self._model = model

    def reader(self, language: str, terms: Sequence[str]) -> WhisperReader:
        return WhisperReader(self._model, language, terms)

    def transcriber(self, language: str, terms: Sequence[str], settings: LiveSettings) -> Transcriber:
        return GrowingTranscriber(self.reader(language, terms), settings.paced(GROWING_PACES[settings.latency]))

    def identify(self, frames: Sequence[Frame]) -> Plan[LanguageOdds | None]:
        result = yield from batched(self._model.transcribe, Clip(levelled(joined(frames)), Request([], limit=0)))
        return result.odds if result.is_speech else None


def _has_letters(words: list[Word]) -> bool:
    return any(letter.isalnum() for word in words for letter in word.text)
