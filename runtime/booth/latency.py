"""What each `latency` setting means to the two commit policies."""

from dataclasses import dataclass

from booth.protocol import Latency
from booth.recognition.commit import CommitRule
from booth.recognition.live import Pace
from booth.translation.incremental import Caution


@dataclass(frozen=True)
class Policy:
    pace: Pace
    caution: Caution


POLICIES: dict[Latency, Policy] = {
    "low": Policy(Pace(2, CommitRule(sure=3, agreed=5)), Caution(words=1, share=0.25, patience=2)),
    "balanced": Policy(Pace(3, CommitRule(sure=7, agreed=10)), Caution(words=2, share=0.3, patience=3)),
    "quality": Policy(Pace(6, CommitRule(sure=12, agreed=14, last=14)), Caution(words=4, share=0.3, patience=6)),
}
