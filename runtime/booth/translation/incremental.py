"""One stream's translation into one language: translate again as the source grows, and commit what stays the same."""

from collections import deque
from dataclasses import dataclass, field

from booth.protocol import Text
from booth.recognition.transcript import Segment
from booth.sentences import WORD_LIMIT, split_sentences
from booth.sequences import shared_start
from booth.translation.spoken import as_written
from booth.translation.translator import Sentence, Translator


@dataclass
class _Progress:
    segment: Segment
    covered: float  # the source time up to which commits have gone out
    committed: list[int] = field(default_factory=list)
    draft: list[int] = field(default_factory=list)
    since: list[int] = field(default_factory=list)  # for each draft token, the source's length when it appeared
    source: str = ""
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
    def __init__(self, language: str, translator: Translator, patience: int | None) -> None:
        """A word is committed once it has stood while the source grew by `patience` words. Without that, a sentence
        is translated once, when it is whole."""
        self.language, self.translator, self._patience = language, translator, patience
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
        self._asked = [progress for progress in self._open if self._is_due(progress)]
        return [
            Sentence(as_written(_source(each.segment)), self.language, each.committed, each.draft)
            for each in self._asked
        ]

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
                times = {"start": start, "end": progress.covered}
                text = {"commit": commit, "draft": draft, "final": segment.closed}
                events.append(
                    Text.model_validate({"language": self.language, "segment": segment.index, **text, **times})
                )
            if segment.closed:
                self._open.popleft()
        return events

    def _is_due(self, progress: _Progress) -> bool:
        segment = progress.segment
        if segment.closed or not self._patience:
            return segment.closed
        return _source(segment).count(" ") > progress.source.count(" ") or segment.stalled > progress.stalled

    def _settle(self, progress: _Progress, sentence: Sentence) -> int:
        """Commits the whole words that are stable, and gives their number of tokens."""
        assert self._patience
        tokens, source = sentence.tokens, _source(progress.segment)
        length = len(source.split())
        same = shared_start(tokens, progress.draft)
        since = progress.since[:same] + [length] * (len(tokens) - same)
        count = 0
        for index, appeared in enumerate(since[:-1]):
            if length - appeared < self._patience and not progress.segment.stalled:
                break
            if self.translator.starts_word(tokens[index + 1]):
                count = index + 1
        progress.committed = progress.committed + tokens[:count]
        progress.draft, progress.since = tokens[count:], since[count:]
        progress.source, progress.stalled = source, progress.segment.stalled
        return count
