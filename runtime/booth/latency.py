"""What each `latency` setting means to the two commit policies. docs/performance.md has their measured effect."""

from dataclasses import dataclass

from booth.protocol import Latency
from booth.recognition.commit import CommitRule
from booth.recognition.live import Pace
from booth.translation.incremental import AgreementRule


@dataclass(frozen=True)
class Policy:
    pace: Pace
    agreement: AgreementRule


POLICIES: dict[Latency, Policy] = {
    "low": Policy(Pace(2, CommitRule(sure=2, agreed=4)), AgreementRule(sure=1, unsure=2)),
    "balanced": Policy(Pace(3, CommitRule(sure=4, agreed=8)), AgreementRule(sure=2, unsure=3)),
    "quality": Policy(Pace(6, CommitRule(sure=8, agreed=12)), AgreementRule(sure=4, unsure=6)),
}
