"""Low-rank adapters on top of T5 and its speech adapter, from a user's own sentence pairs. Export merges them in."""

import random
import shutil
from pathlib import Path

import torch
from pydantic import Field, PositiveInt

from booth.errors import BadFile
from booth_training.batches import Example
from booth_training.models import low_rank, speech_adapter
from booth_training.models.checkpoints import TOKENIZER, Pretrained
from booth_training.models.t5 import t5_tokenizer
from booth_training.models.translators import FINE_TUNED
from booth_training.speech_adapter.prefixes import Prefixes, aligned_losses
from booth_training.tasks.supervised import PairSettings, Supervised, write_config
from booth_training.trainer import CHECKPOINT, Outcome

REHEARSED_SHARE = 0.3  # so that the speech adapter's stopping in an unfinished sentence is not unlearnt


class Settings(PairSettings):
    base: str
    rank: PositiveInt
    truncated_share: float = Field(default=0.0, ge=0, le=1)


class Training(Supervised):
    settings: Settings

    def __init__(self, settings: Settings, data: Path, folder: Path, device: torch.device) -> None:
        base, pairs = Pretrained.fetch(settings.base), settings.pairs
        if base.config.get("model_type") != "t5":
            raise BadFile(f"base is {settings.base}, which is no T5")
        adapter = _speech_adapter(base, folder)
        model, tokenizer = speech_adapter.adapted_t5(base, adapter), t5_tokenizer(base)
        if pairs.source != "en" or pairs.target not in model.prompts:
            raise BadFile(f"{settings.base} translates en into {', '.join(model.prompts)}, and nothing else")
        prompt = model.prompts[pairs.target]
        adapters = low_rank.attach(model, settings.rank)
        super().__init__(settings, model.to(device), tokenizer, pairs.prepare(data, folder), prompt)
        self.trained = adapters
        self._prefixes = Prefixes(tokenizer)
        self._truncated_share = max(settings.truncated_share, REHEARSED_SHARE if adapter else 0)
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
        chosen = [each for each in batch if random.random() < self._truncated_share]
        return super().teach(batch + self._starts(chosen) if chosen else batch)

    @torch.no_grad()
    def _starts(self, examples: list[Example]) -> list[Example]:
        _, attentions = aligned_losses(self.model, examples)
        torch.clear_autocast_cache()  # its copies of the weights were made without gradients
        cutter = random.Random(random.random())
        starts = (self._prefixes.cut(*aligned, cutter) for aligned in zip(examples, attentions, strict=True))
        return [start for start in starts if start]


def _speech_adapter(base: Pretrained, folder: Path) -> Path | None:
    """A run keeps its own copy from its start, since its weights fit no other."""
    if (shipped := speech_adapter.shipped_for(base)) and not (folder / CHECKPOINT).exists():
        shutil.copyfile(shipped, folder / speech_adapter.FILE_NAME)
    return speech_adapter.kept_in(folder)
