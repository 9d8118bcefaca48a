"""Unfinished sentences, each with the start of its translation that is already safe to write.

Cross-attention says which source words a target word rests on, as in EDAtt (Papi et al. 2023). The adapter learns to
write those whose source has been heard, and then its end token.
"""

from collections.abc import Sequence
from random import Random

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from booth_training.batches import Example
from booth_training.models.seq2seq import Seq2Seq

HEARD_SHARE = 0.8  # of a token's attention, which must fall on the words heard so far
SHARPNESS = 3  # the mean of many heads is spread thinly over the whole sentence


def aligned_losses(model: Seq2Seq, batch: list[Example]) -> tuple[Tensor, Sequence[Tensor]]:
    """Each target token's loss, and each example's attention: [target tokens, source width]."""
    reads = [[model.shape.start_token, *each.target[:-1]] for each in batch]
    logits, attention = model.start([each.source for each in batch]).aligned_logits(reads)
    wanted = torch.tensor([token for each in batch for token in each.target], device=logits.device)
    return functional.cross_entropy(logits, wanted, reduction="none"), attention.split(list(map(len, reads)))


class Prefixes:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._word_starts = {token for piece, token in tokenizer.get_vocab().items() if piece.startswith("▁")}
        self._prompt_end = tokenizer.get_vocab()[":"]

    def cut(self, example: Example, attention: Tensor, random: Random) -> Example | None:
        """The source gets no end token, which is how the model tells that more will come. None for a single word."""
        source, target = example.source[:-1], example.target[:-1]
        prompt = source.index(self._prompt_end) + 1
        cuts = [index for index in range(prompt + 1, len(source)) if source[index] in self._word_starts]
        if not cuts:
            return None
        heard = random.choice(cuts)
        full_stop = len(source) - 1  # it draws attention that says nothing about the words
        on_words = attention[: len(target), prompt:full_stop] ** SHARPNESS
        is_safe = on_words[:, : heard - prompt].sum(1) >= HEARD_SHARE * on_words.sum(1)
        safe = int(is_safe.cumprod(0).sum())
        ends = [index for index, token in enumerate(target[: safe + 1]) if token in self._word_starts]
        return Example(source[:heard], target[: max(ends, default=0)] + example.target[-1:], words=0)
