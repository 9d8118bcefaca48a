"""What live streams give up on a machine that is short of time."""

from enum import IntEnum


class Degradation(IntEnum):
    """Each level also gives up what those before it do."""

    NONE = 0
    LONGER_STEPS = 1
    NO_DRAFTS = 2
    WHOLE_SENTENCES = 3
