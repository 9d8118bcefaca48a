"""One stream's translation into one language: translate again as the source grows, and commit what is safe."""

import re
from collections import deque
from dataclasses import dataclass, field

from booth.protocol import Text
from booth.recognition.transcript import Segment
from booth.sentences import WORD_LIMIT, split_sentences, units
from booth.sequences import shared_start
from booth.translation.spoken import as_written
from booth.translation.translator import Sentence, Translator, Unfinished

_SHORT_WORD = re.compile(r" (?:[^\W\d]')?[^\W\d]{1,4}")


@dataclass(frozen=True)
class Caution:
    """A word is committed when the source's newest `words` take under `share` of its attention, or once it has stood
    while the source grew by `patience` words."""

    words: int
    share: float
    patience: int
    held: int = 2  # short words, such as articles, that wait for the word that they must agree with
    opening: int = 4  # source words before any commit, since fragments mislead the model


@dataclass
class _Progress:
    segment: Segment
    covered: float  # the source time up to which commits have gone out
    committed: list[int] = field(default_factory=list)
    draft: list[int] = field(default_factory=list)
    since: list[int] = field(default_factory=list)  # for each draft token, the source's length when it appeared
    heard: int = 0  # words of source at the last translation
    stalled: bool = False


def _source(segment: Segment) -> str:
    """The committed words, and as look-ahead the recognizer's draft, less a last word that may be half heard."""
    committed = " ".join(segment.words)
    if segment.closed and committed[-1].isalnum() and len(segment.words) < WORD_LIMIT:
        return committed + "."  # the recognizer leaves some out, and the translator then ends badly
    if segment.closed or segment.stalled:
        return committed
    ahead = segment.draft if segment.draft.endswith((".", "?", "!")) else segment.draft.rpartition(" ")[0]
    return split_sentences(committed + ahead)[0]


class Translation:
    def __init__(self, language: str, translator: Translator, caution: Caution | None) -> None:
        """Without `caution`, a sentence is translated once, when it is whole."""
        self.language, self.translator, self._caution = language, translator, caution
        self._open: deque[_Progress] = deque()
        self._asked: list[_Progress] = []
        self._started = False
        self._draft = ""

    @property
    def open_since(self) -> float | None:
        return self._open[0].segment.start if self._open else None

    def add(self, segment: Segment) -> None:
        self._open.append(_Progress(segment, segment.start))

    def sentences(self) -> list[Sentence]:
        """What needs translating now. Pass them to `finish` afterwards."""
        self._asked, sentences = [], []
        for progress in self._open:
            segment, caution, source = progress.segment, self._caution, _source(progress.segment)
            heard = len(units(source))
            if segment.closed or (caution and (heard > progress.heard or segment.stalled > progress.stalled)):
                progress.heard, progress.stalled = heard, segment.stalled
                self._asked.append(progress)
                source = as_written(source) if self.translator.is_t5 else source
                sentences.append(Sentence(source, self.language, progress.committed, progress.draft))
                if caution and not (segment.closed or segment.stalled):
                    sentences[-1].unfinished = Unfinished(caution.words, caution.share)
        return sentences

    def finish(self, sentences: list[Sentence]) -> list[Text]:
        events = []
        for progress, sentence in zip(self._asked, sentences, strict=True):
            segment = progress.segment
            count = None if segment.closed else self._settle(progress, sentence)
            commit = self.translator.render(sentence, 0, count)
            draft = "" if count is None else self.translator.render(sentence, count)
            if not self._started:
                commit, draft = commit.lstrip(), draft if commit else draft.lstrip()
                self._started = bool(commit)
            if segment.closed or commit or draft != self._draft:
                start, self._draft = progress.covered, draft
                progress.covered = segment.end if commit else start
                event = Text(
                    language=self.language,
                    segment=segment.index,
                    commit=commit,
                    draft=draft,
                    final=segment.closed,
                    start=start,
                    end=progress.covered,
                )
                events.append(event)
            if segment.closed:
                self._open.popleft()
        return events

    def _settle(self, progress: _Progress, sentence: Sentence) -> int:
        """Commits the whole words that are safe, and gives their number of tokens."""
        assert self._caution
        tokens, heard = sentence.tokens, progress.heard
        same = shared_start(tokens, progress.draft)
        since = progress.since[:same] + [heard] * (len(tokens) - same)
        safe = sum(heard - appeared >= self._caution.patience for appeared in since)
        if heard >= self._caution.opening or progress.stalled:
            safe = max(safe, sentence.grounded)
        starts = [
            0,
            *(index for index, token in enumerate(tokens[: safe + 1]) if index and self.translator.starts_word(token)),
        ]
        for _ in range(0 if progress.stalled else self._caution.held):
            if len(starts) > 1 and _SHORT_WORD.fullmatch(self.translator.render(sentence, *starts[-2:])):
                starts.pop()
        count = starts[-1]
        progress.committed = progress.committed + tokens[:count]
        progress.draft, progress.since = tokens[count:], since[count:]
        return count
