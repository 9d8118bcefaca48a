"""What every recognizer network shares: an encoder over windows with caches, and a transducer's greedy step."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from booth.arrays import Feeds, Floats, Outputs
from booth.families.conformer.inputs import EncoderShape, Window, encoder_feeds
from booth.families.transducer.scripts import BANNED_SCRIPTS
from booth.families.transducer.search import Checkpoint, Search, Token, decode_greedily, state_rows
from booth_training.models.layers import as_tensors, put, take

UNUSED = torch.empty(0)


class EncoderInputs(NamedTuple):
    """Built by `booth.families.conformer.inputs`. The last five are for an encoder with caches and an adapter."""

    features: Tensor  # [windows, mels, mel bins]
    frames: Tensor  # [rows]: the frames of `features` that are neither overlap nor padding
    spread: Tensor
    collect: Tensor
    reach: Tensor  # [distances]: the rows of the position table in use
    distances: Tensor  # [windows, 1, width, ring]: from each query to each key, as an index into `reach`
    mask: Tensor  # [windows, 1, 1, ring + primer slots]
    conv_line: Tensor
    conv_rows: Tensor
    conv_kept: Tensor = UNUSED
    slots: Tensor = UNUSED  # [windows]
    slot_writes: Tensor = UNUSED  # [windows, 1]
    writes: Tensor = UNUSED  # [rows, heads, 3]
    adapted: Tensor = UNUSED  # [1]: the adapter's strength


def in_line(rows: Tensor, zero_row: Tensor, inputs: EncoderInputs, cache: Tensor) -> tuple[Tensor, Tensor]:
    """The windows end to end, each between its cached frames and zeros, and the cache for the next windows."""
    cached = take(cache, inputs.slots).reshape(-1, zero_row.shape[1])
    line = take(torch.cat([rows, cached, zero_row]), inputs.conv_line)
    return line, put(cache, inputs.slot_writes, take(line, inputs.conv_kept))


class Step(nn.Module):
    bans: Tensor  # [scripts, tokens]: added to the logits, to hold a search to its language's script
    state_shape: tuple[int, int]

    def __init__(self, blank: int, width: int, tokens: int) -> None:
        """`width` is an encoded frame's."""
        super().__init__()
        self.blank, self.width = blank, width
        self.register_buffer("bans", torch.zeros(len(BANNED_SCRIPTS), tokens), persistent=False)

    def score(self, frame: Tensor, token: Tensor, state: Tensor) -> list[Tensor]:
        """The next token's logits, its duration, and the state after `token`."""
        raise NotImplementedError

    def emitted(self, best: Tensor, token: Tensor) -> Tensor:
        return best

    def forward(
        self,
        encoded: Tensor,
        states: Tensor,
        row: Tensor,
        token: Tensor,
        state: Tensor,
        next_state: Tensor,
        script: Tensor,
        favoured: Tensor,
    ) -> list[Tensor]:
        """As `booth.families.transducer.search.decode_greedily` calls it."""
        logits, duration, after = self.score(take(encoded, row), token, take(states, state))
        bans, probabilities = take(self.bans, script), logits.softmax(1)
        best = self.emitted((logits + bans).argmax(1), token)
        probability, odds = (probabilities + bans).amax(1).float(), probabilities.gather(1, favoured).float()
        return [best, duration, probability, odds, put(states, next_state, after)]


class RecognizerModel(nn.Module):
    """`encoder` takes `EncoderInputs` and the caches, and gives [rows, width] and the updated caches."""

    shape: EncoderShape
    encoder: nn.Module
    transducer: Step

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def empty_caches(self, slots: int, ring: int) -> list[Tensor]:
        return [torch.zeros(slots, *shape, device=self.device) for shape in self.shape.caches(ring).values()]

    def encode(
        self, windows: Sequence[Window], caches: list[Tensor], adapted: float, ring: int | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        feeds = encoder_feeds(windows, self.shape, ring or caches[0].shape[2], adapted)
        encoded, updated = self.encoder(EncoderInputs(**as_tensors(feeds, self.device)), caches)
        return encoded, updated

    def encode_whole(self, features: Floats) -> tuple[Tensor, list[Tensor]]:
        window = Window.whole(features, slot=0)
        return self.encode([window], self.empty_caches(1, window.frames), 0, window.frames)

    @torch.no_grad()
    def decode(self, utterances: Sequence[Tensor]) -> list[list[Token]]:
        encoded, blank = torch.cat(list(utterances)), self.transducer.blank
        states = encoded.new_zeros(state_rows(len(utterances)), *self.transducer.state_shape)

        def step(feeds: Feeds) -> Outputs:
            *results, _ = self.transducer(encoded, states, **as_tensors(feeds, self.device))
            return [result.cpu().numpy() for result in results]

        firsts = list(accumulate(map(len, utterances), initial=0))
        searches = [
            Search(range(len(rows)), firsts[i], i, 0, Checkpoint(0, blank)) for i, rows in enumerate(utterances)
        ]
        return decode_greedily(step, searches, blank)
