"""What each `latency` setting means to the two commit policies."""

from dataclasses import dataclass, replace

from booth.protocol import Latency
from booth.recognition.commit import CommitRule
from booth.recognition.live import Pace
from booth.translation.sentence import Caution

WHISPER_MAX_STEP = 64


@dataclass(frozen=True)
class Policy:
    pace: Pace
    caution: Caution
    whisper_step: int  # frames

    @property
    def whisper_pace(self) -> Pace:
        """Its steps cost more, and its word times are too loose for age alone to settle a word soon."""
        rule = replace(self.pace.rule, last=2 * self.whisper_step + self.pace.rule.last)
        return Pace(self.whisper_step, rule, max_step=WHISPER_MAX_STEP)

    @property
    def speech_caution(self) -> Caution:
        """Whisper's translations are committed where two in a row agree."""
        stride = 2 * self.caution.patience
        return replace(self.caution, patience=stride, stride=stride)


POLICIES: dict[Latency, Policy] = {
    "low": Policy(Pace(2, CommitRule(sure=3, agreed=5)), Caution(words=1, share=0.25, patience=2), 8),
    "balanced": Policy(Pace(3, CommitRule(sure=7, agreed=10)), Caution(words=2, share=0.3, patience=3), 14),
    "quality": Policy(Pace(6, CommitRule(sure=12, agreed=14, last=14)), Caution(words=4, share=0.3, patience=6), 24),
}
