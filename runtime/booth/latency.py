"""What each `latency` setting means to the two commit policies."""

from dataclasses import dataclass

from booth.protocol import Latency
from booth.recognition.commit import CommitRule
from booth.recognition.live import Pace


@dataclass(frozen=True)
class Policy:
    pace: Pace
    patience: int  # source words for which a translated word must stand


POLICIES: dict[Latency, Policy] = {
    "low": Policy(Pace(2, CommitRule(sure=3, agreed=5)), patience=1),
    "balanced": Policy(Pace(3, CommitRule(sure=7, agreed=10)), patience=3),
    "quality": Policy(Pace(6, CommitRule(sure=12, agreed=14, last=14)), patience=5),
}
