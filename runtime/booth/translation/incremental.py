"""One stream's translation into one language: translate again as the source grows, and commit what is safe."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from booth.audio.history import AudioHistory
from booth.jobs import Plan, together
from booth.protocol import Text
from booth.text.sentences import WORD_LIMIT, has_full_stop, split_sentences, units, word_count
from booth.text.sequences import shared_start
from booth.text.tracks import LiveSegment, TextTrack
from booth.translation.degradation import Degradation
from booth.translation.policies import CommitPolicy
from booth.translation.terms import Masked, Terms
from booth.translation.translator import Hypothesis, TranslationRequest, Translator

_SHORT_WORD = re.compile(r" (?:[^\W\d]')?[^\W\d]{1,4}")


@dataclass
class _Progress:
    segment: LiveSegment
    written: LiveSegment  # its translation so far
    committed: list[int]
    draft: list[int] = field(default_factory=list)
    since: list[int] = field(default_factory=list)  # for each draft token, the source's length when it appeared
    seen: LiveSegment | None = None  # a copy of the segment, which may change while a remote translator works
    heard: int = 0  # words of source at the last translation
    stalled: bool = False


def _source(segment: LiveSegment, reads_ahead: bool) -> str:
    """The committed words, and those of the draft that can be relied on."""
    committed = segment.text
    if segment.closed and committed[-1:].isalnum() and len(segment.words) < WORD_LIMIT:
        return committed + "."  # the recognizer leaves some out, and the translator then ends badly
    if segment.closed or segment.stalled or not reads_ahead:
        return committed
    return " ".join(split_sentences(committed + segment.look_ahead)[: max(1, len(split_sentences(committed)))])


class Translation(TextTrack):
    """A target's track. Other translations may follow it, as it follows the transcript."""

    def __init__(
        self, source: str, target: str, translator: Translator, policy: CommitPolicy | None, terms: Terms
    ) -> None:
        """Without a `policy`, a sentence is translated once, when it is whole."""
        super().__init__(target)
        self.source = source
        self.translator = translator
        self.degradation = Degradation.NONE
        self._policy = policy
        self._terms = terms
        self._open: deque[_Progress] = deque()
        self._newest = -1
        self._draft = ""

    @property
    def open_since(self) -> float | None:
        return self._open[0].segment.start if self._open else None

    def is_due(self) -> bool:
        return any(progress.segment != progress.seen for progress in self._open)

    def follow(self, track: TextTrack) -> None:
        track.followers.append(self.add)
        self.add(track.recent)

    def add(self, segments: Iterable[LiveSegment]) -> None:
        """Takes up those that it has not yet translated, and goes on from where a restored one stopped."""
        for segment in segments:
            written = next((each for each in self.recent if each.index == segment.index), None)
            is_passed = written.closed if written else bool(self.recent) and segment.index < self.recent[-1].index
            if segment.index > self._newest and not is_passed:
                self._newest = segment.index
                written = written or self._begin(LiveSegment(segment.index, segment.start, segment.start))
                self._open.append(_Progress(segment, written, self.translator.spell("".join(written.words))))

    def step(self, history: AudioHistory) -> Plan[list[Text]]:
        """Translates each segment that has grown enough."""
        asked = []
        for progress in self._open:
            progress.seen = segment = replace(progress.segment, words=list(progress.segment.words))
            if masked := self._new_source(progress, segment):
                request = TranslationRequest(
                    masked.text,
                    self.source,
                    self.language,
                    progress.committed,
                    progress.draft,
                    policy=None if segment.closed or segment.stalled else self._policy,
                    speech=partial(history.clip, segment.start, segment.end if segment.closed else None),
                    terms=masked.codes.values(),
                    transcribed_until=segment.end,
                )
                asked.append((partial(self._write, progress, segment, masked), request))
        hypotheses = yield from together(self.translator.translate(request) for _, request in asked)
        events = (write(hypothesis) for (write, _), hypothesis in zip(asked, hypotheses, strict=True))
        return [event for event in events if event]

    def _new_source(self, progress: _Progress, segment: LiveSegment) -> Masked | None:
        if not (segment.closed or (self._policy and self.degradation < Degradation.WHOLE_SENTENCES)):
            return None
        source = _source(segment, reads_ahead=self.degradation < Degradation.NO_DRAFTS)
        masked = self._terms.mask(source, is_whole=segment.closed or segment.stalled)
        heard = word_count(source)
        has_grown = self._policy and self._policy.has_grown(progress.heard, heard)
        if not (segment.closed or (masked.text and (has_grown or segment.stalled > progress.stalled))):
            return None
        progress.heard = heard
        progress.stalled = segment.stalled
        return masked

    def _write(self, progress: _Progress, segment: LiveSegment, masked: Masked, hypothesis: Hypothesis) -> Text | None:
        written = progress.written
        count = None if segment.closed else self._settle(progress, hypothesis)
        commit = masked.restore(hypothesis.text(0, count), opening=not written.words)
        draft = "" if count is None else masked.restore(hypothesis.text(count), opening=not (written.words or commit))
        if segment.closed:
            commit += masked.missing(written.text + commit)
            self._open.popleft()

        start = written.end
        written.words = units("".join(written.words) + commit)  # and no look-ahead: its draft is too loose to translate
        written.end = segment.end if commit else start
        written.stalled = segment.stalled
        written.closed = segment.closed
        if not self.has_started:
            commit = commit.lstrip()
            draft = draft if commit else draft.lstrip()
            self.has_started = bool(commit)
        if not (segment.closed or commit or draft != self._draft):
            return None
        self._draft = draft
        return Text(
            language=self.language,
            segment=segment.index,
            commit=commit,
            draft=draft,
            final=segment.closed,
            start=start,
            end=written.end,
        )

    def _settle(self, progress: _Progress, hypothesis: Hypothesis) -> int:
        """Commits the whole words that are safe, and gives their number of tokens."""
        assert self._policy
        tokens = hypothesis.tokens
        same = shared_start(tokens, progress.draft)
        since = progress.since[:same] + [progress.heard] * (len(tokens) - same)
        safe = sum(progress.heard - appeared >= self._policy.patience for appeared in since)
        if progress.heard >= self._policy.opening or progress.stalled:
            safe = max(safe, hypothesis.safe)

        candidates = range(1, min(safe + 1, len(tokens)))
        starts = [0, *(index for index in candidates if self.translator.starts_word(tokens[index]))]
        # The full stop waits for the source's, which may yet be taken back.
        if hypothesis.has_stopped and safe == len(tokens) > 0 and not has_full_stop(hypothesis.text()):
            starts.append(safe)
        for _ in range(0 if progress.stalled else self._policy.held):
            if len(starts) > 1 and _SHORT_WORD.fullmatch(hypothesis.text(*starts[-2:])):
                starts.pop()

        count = starts[-1]
        progress.committed = progress.committed + tokens[:count]
        progress.draft = tokens[count:]
        progress.since = since[count:]
        return count
