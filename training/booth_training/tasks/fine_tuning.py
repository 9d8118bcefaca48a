"""Low-rank adapters for a pretrained T5, on a user's own sentence pairs. Export merges them into it."""

import random
import shutil
from pathlib import Path

import torch
from pydantic import Field, PositiveInt

from booth.errors import BadFile
from booth_training.batches import Example
from booth_training.models import low_rank
from booth_training.models.checkpoints import TOKENIZER, Pretrained
from booth_training.models.t5 import T5, t5_tokenizer
from booth_training.models.translators import FINE_TUNED
from booth_training.tasks.supervised import PairSettings, Supervised, write_config
from booth_training.trainer import Outcome


class Settings(PairSettings):
    base: str
    rank: PositiveInt
    truncated_share: float = Field(default=0.0, ge=0, le=1)


def truncated(example: Example, prompt: int, share: float) -> Example:
    """The first `share` of each side. As in a live stream, the source has no end token, and so the target gets none."""
    source = example.source[: prompt + max(1, round((len(example.source) - prompt - 1) * share))]
    return Example(
        source, example.target[: max(1, int((len(example.target) - 1) * share))], round(example.words * share)
    )


class Training(Supervised):
    settings: Settings

    def __init__(self, settings: Settings, data: Path, folder: Path, device: torch.device) -> None:
        base, pairs = Pretrained.fetch(settings.base), settings.pairs
        if base.config.get("model_type") != "t5":
            raise BadFile(f"base is {settings.base}, which is no T5")
        model, tokenizer = T5(base), t5_tokenizer(base)
        if pairs.source != "en" or pairs.target not in model.prompts:
            raise BadFile(f"{settings.base} translates en into {', '.join(model.prompts)}, and nothing else")
        prompt = model.prompts[pairs.target]
        adapters = low_rank.attach(model, settings.rank)
        super().__init__(settings, model.to(device), tokenizer, pairs.prepare(data, folder), prompt)
        self.trained, self._prompt = adapters, len(tokenizer.encode(prompt)) - 1
        shutil.copyfile(base.folder / TOKENIZER, folder / TOKENIZER)
        name = settings.base if base.revision else str(base.folder.resolve())
        write_config(
            folder,
            model_type=FINE_TUNED,
            base=name,
            base_revision=base.revision,
            rank=settings.rank,
            target=pairs.target,
        )

    def teach(self, batch: list[Example]) -> Outcome:
        share = self.settings.truncated_share
        return super().teach(
            [truncated(each, self._prompt, random.random()) if random.random() < share else each for each in batch]
        )
