"""A live stream's overlapping windows."""

from booth.arrays import Floats
from booth.audio.features import LiveFeatures
from booth.families.conformer.inputs import Window

RING_FRAMES = 96  # a live window, and as many frames before it as fit


class SlidingWindow:
    """Cuts a stream into overlapping windows: each holds the new frames and those that the last one kept."""

    def __init__(self) -> None:
        self.features = LiveFeatures()
        self.start = 0
        self.kept = 0

    def step(self, samples: Floats, new_frames: int, keep: int, slot: int) -> Window:
        self.features.extend(samples)
        frames = self.kept + new_frames
        leaving = max(0, frames - keep)
        window = Window(self.features.window(leaving), frames, slot, self.start, leaving)
        self.start = self.start + leaving
        self.kept = frames - leaving
        return window
