import numpy as np
import pytest
import torch
from transformers import ParakeetForTDT

from booth.families.conformer.inputs import Window
from booth.families.transducer.windows import RING_FRAMES
from booth_training.models.checkpoints import Pretrained
from booth_training.models.parakeet import Parakeet


@pytest.fixture(scope="module")
def model(tiny_parakeet):
    return Parakeet(Pretrained.fetch(str(tiny_parakeet)))


def features(mels, seed=0):
    return np.random.default_rng(seed).standard_normal((mels, 128), np.float32)


@pytest.mark.parametrize("mels", [8, 61, 200])
def test_a_whole_utterance_matches_transformers(model, tiny_parakeet, mels):
    theirs = ParakeetForTDT.from_pretrained(tiny_parakeet).get_audio_features(torch.tensor(features(mels))[None])
    torch.testing.assert_close(model.encode_whole(features(mels))[0], theirs.pooler_output[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("start", "frames"), [(1, 30), (3, 5), (20, 12), (39, 1)])
def test_a_window_on_the_cached_past_equals_the_same_frames_of_the_whole(model, start, frames):
    whole = features(8 * (start + frames))
    first = Window(whole, start + frames, slot=1, leaving=start)
    expected, caches = model.encode([first], model.empty_caches(2, RING_FRAMES), adapted=1)
    other = Window(features(8 * 17, seed=1), 17, slot=0)
    encoded, _ = model.encode([other, Window(whole[8 * (start - 1) :], frames, slot=1, start=start)], caches, 1)
    torch.testing.assert_close(encoded[17:], expected[start:], atol=1e-4, rtol=1e-4)


def test_a_slot_keeps_nothing_of_its_last_stream(model):
    window = Window(features(80), 10, slot=0)
    dirty = [torch.randn_like(cache) for cache in model.empty_caches(1, RING_FRAMES)]
    clean = model.empty_caches(1, RING_FRAMES)
    assert torch.equal(model.encode([window], dirty, 1)[0], model.encode([window], clean, 1)[0])


def test_the_ring_forgets_where_it_wrapped(model):
    """The same frames at the same distances give the same result, wherever they lie in the ring."""

    def last_window(skipped):
        caches, stream = model.empty_caches(1, RING_FRAMES), features(8 * 401)
        for start in range(skipped, 384, 16):
            window = Window(stream[8 * start : 8 * (start + 17)], 16, 0, start - skipped, leaving=16)
            encoded, caches = model.encode([window], caches, adapted=1)
        return encoded

    torch.testing.assert_close(last_window(0), last_window(32), atol=1e-4, rtol=1e-4)
