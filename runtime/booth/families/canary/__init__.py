"""NVIDIA's Canary, which translates English speech into 24 European languages, and theirs into English."""

from booth.families.canary.model import Canary
from booth.families.canary.translator import CanaryTranslator
from booth.families.family import Roles
from booth.inference.placement import PlacedBundle


def load(placed: PlacedBundle, slots: int) -> Roles:
    return Roles(translator=CanaryTranslator(Canary(placed)))
