"""Translations drawn from a network while it trains. Serving has its own decoder, in the runtime."""

from collections.abc import Sequence

import numpy as np
import torch

from booth_training.models.seq2seq import Decoding


@torch.no_grad()
def continued(decoding: Decoding, prefixes: Sequence[list[int]], limit: int, greedy: bool = False) -> list[list[int]]:
    """Each prefix carried on to its end token, or to `limit` tokens."""
    shape = decoding.model.shape
    results = [list(prefix) for prefix in prefixes]
    going, caches = list(range(len(results))), decoding.caches(limit + 1)
    reads, starts = [[shape.start_token, *prefix] for prefix in results], [0] * len(results)
    while going:
        logits = decoding.logits(reads, caches, starts)[np.cumsum([len(read) for read in reads]) - 1].float()
        chosen = logits.argmax(1) if greedy else torch.multinomial(logits.softmax(1), 1)[:, 0]
        for index, token in zip(going, chosen.tolist(), strict=True):
            results[index].append(token)
        kept = [
            i for i, index in enumerate(going) if results[index][-1] != shape.end_token and len(results[index]) < limit
        ]
        if len(kept) < len(going):
            places = torch.tensor(kept, dtype=torch.long, device=logits.device)
            going, decoding, caches = (
                [going[i] for i in kept],
                decoding.select(places),
                [cache[places] for cache in caches],
            )
        reads, starts = [results[index][-1:] for index in going], [len(results[index]) for index in going]
    return results
