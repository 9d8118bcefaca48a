"""A translator from scratch, or further from where another run ended."""

import shutil
from pathlib import Path
from typing import Self

import torch
from pydantic import Field, model_validator

from booth.errors import BadFile
from booth_training.models.checkpoints import TOKENIZER, Pretrained
from booth_training.models.translators import TRAINED, Size, load_trained, new_translator
from booth_training.tasks.supervised import PairSettings, Supervised, write_config
from booth_training.vocabulary import learn_vocabulary

EXAMPLES = 12  # pairs with which export checks the graphs


class Settings(PairSettings):
    model: Size
    vocabulary: int = Field(gt=16)
    start_from: str | None = None  # a run's folder, whose network and vocabulary replace those above

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.model.width % getattr(self.model, "heads", 1) or self.model.width % 2:
            raise ValueError("model.width must be even, and a multiple of model.heads")
        return self


class Training(Supervised):
    def __init__(self, settings: Settings, data: Path, folder: Path, device: torch.device) -> None:
        pairs, split = settings.pairs, settings.pairs.prepare(data, folder)
        if settings.start_from:
            run = _earlier_run(settings.start_from, pairs.source, pairs.target)
            (model, tokenizer), size = load_trained(run), run.config["model"]
            shutil.copyfile(run.folder / TOKENIZER, folder / TOKENIZER)
        else:
            tokenizer = learn_vocabulary((text for pair in split.train for text in pair), settings.vocabulary, folder)
            model, size = new_translator(settings.model, tokenizer.get_vocab_size()), settings.model.model_dump()
        super().__init__(settings, model.to(device), tokenizer, split)
        chosen = self.examples[:: max(1, len(self.examples) // EXAMPLES)][:EXAMPLES]
        examples = [(self.text(each.source), self.text(each.target)) for each in chosen]
        write_config(
            folder, model_type=TRAINED, model=size, source=pairs.source, target=pairs.target, examples=examples
        )


def _earlier_run(name: str, source: str, target: str) -> Pretrained:
    if not Path(name).is_dir():
        raise BadFile(f"start_from is {name}, and there is no such folder. Train that run first.")
    run = Pretrained.fetch(name)
    if [run.config.get(key) for key in ("model_type", "source", "target")] != [TRAINED, source, target]:
        raise BadFile(f"start_from is {name}, which is no run that translates {source} into {target}")
    return run
