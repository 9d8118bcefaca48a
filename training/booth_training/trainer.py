"""The training loop that every recipe shares: optimizer, schedule, validation, checkpoints and exact resume."""

import json
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from safetensors.torch import save_model
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from booth.console import progress_bar
from booth.errors import BoothError
from booth_training.models.checkpoints import WEIGHTS

CHECKPOINT = "checkpoint.pt"
LOG = "log.jsonl"

log = logging.getLogger(__name__)


class Schedule(BaseModel):
    """A round is some updates, and the unit of logging and resuming."""

    model_config = ConfigDict(extra="forbid")

    seed: NonNegativeInt = 0
    rounds: PositiveInt
    warmup_rounds: PositiveInt = 1
    validate_every: PositiveInt = 25
    optimizer: Literal["adam", "sgd"] = "adam"
    weight_decay: NonNegativeFloat = 0.0
    max_gradient_norm: PositiveFloat = 1.0
    mixed_precision: Literal["auto", "bf16", "no"] = "auto"

    def rate_factor(self, done: float) -> float:
        return min(1, done / self.warmup_rounds) * (1 + math.cos(math.pi * done / self.rounds)) / 2


class Turn(NamedTuple):
    """One process's part in one round."""

    round: int
    rank: int = 0
    processes: int = 1


class Outcome(NamedTuple):
    loss: Tensor
    words: int = 0
    figures: dict[str, float] | None = None


Update = Callable[[], Outcome]


class Task:
    trained: nn.Module

    @property
    def kept(self) -> nn.Module:
        """What the run's weights file holds."""
        return self.trained

    def parameter_groups(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def updates(self, turn: Turn) -> Sequence[Update]:
        """The same for the same turn, and as many in each process. The weights change after each."""
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        """The weights for which the first figure is lowest are kept."""
        raise NotImplementedError


class _Runner(nn.Module):
    """Puts an update inside a module's call, which is where accelerate adds mixed precision and shared gradients."""

    def __init__(self, trained: nn.Module) -> None:
        super().__init__()
        self.trained = trained

    def forward(self, update: Update) -> Outcome:
        return update()


class Trainer:
    def __init__(self, task: Task, settings: Schedule, accelerator: Accelerator) -> None:
        self._task, self._settings, self._accelerator = task, settings, accelerator
        groups, decay = task.parameter_groups(), settings.weight_decay
        self._optimizer: torch.optim.Optimizer = (
            torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)
            if settings.optimizer == "adam"
            else torch.optim.SGD(groups, weight_decay=decay)
        )
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._runner = accelerator.prepare(_Runner(task.trained))

    def run(self, folder: Path) -> None:
        """Continues the run in `folder`, if there is one."""
        done, best = self._resume(folder)
        settings, is_main = self._settings, self._accelerator.is_main_process
        curves = SummaryWriter(str(folder / "tensorboard"), purge_step=done + 1) if is_main else None
        with progress_bar(shown=is_main) as progress:
            bar = progress.add_task("Training", total=settings.rounds, completed=done)
            while done < settings.rounds:
                record = self.train_round(done)
                done += 1
                if curves:
                    if done % settings.validate_every == 0 or done == settings.rounds:
                        best = self._validate(done, record, best, folder)
                    self._save(done, best, folder)
                    with (folder / LOG).open("a") as lines:
                        print(json.dumps({"round": done, **record}), file=lines)
                    for name, value in record.items():
                        curves.add_scalar(name, value, done)
                progress.update(bar, completed=done, description=f"Training, loss {record['loss']:.3f}")
        if curves:
            curves.close()

    def train_round(self, done: int) -> dict[str, float]:
        accelerator, settings, started = self._accelerator, self._settings, time.monotonic()
        turn = Turn(done, accelerator.process_index, accelerator.num_processes)
        set_seed(hash((settings.seed, *turn)) % 2**32)
        self._task.trained.train()
        updates, words, figures = self._task.updates(turn), 0, defaultdict(list)
        for index, update in enumerate(updates):
            for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * settings.rate_factor(done + (index + 0.5) / len(updates))
            outcome = self._runner(update)
            accelerator.backward(outcome.loss)
            if not torch.nn.utils.clip_grad_norm_(
                self._task.trained.parameters(), settings.max_gradient_norm
            ).isfinite():
                raise BoothError(f"Training diverged in round {done + 1}. Start again with a lower rate.")
            self._optimizer.step()
            self._optimizer.zero_grad()
            words += outcome.words
            for name, value in ({"loss": outcome.loss.item()} | (outcome.figures or {})).items():
                figures[name].append(value)
        record = {name: fmean(values) for name, values in figures.items()}
        seconds = time.monotonic() - started
        return record | {"seconds": seconds} | ({"words_per_second": words * turn.processes / seconds} if words else {})

    def _validate(self, done: int, record: dict[str, float], best: float, folder: Path) -> float:
        self._task.trained.eval()
        with torch.no_grad(), self._accelerator.autocast():
            figures = self._task.validate()
        record |= {f"validation_{name}": value for name, value in figures.items()}
        log.info("Round %d: %s", done, ", ".join(f"{name} {value:.4g}" for name, value in record.items()))
        if (first := next(iter(figures.values()))) >= best:
            return best
        save_model(self._task.kept, str(partial := folder / "weights.partial"))
        partial.replace(folder / WEIGHTS)
        return first

    def _save(self, done: int, best: float, folder: Path) -> None:
        state = {"weights": self._task.trained.state_dict(), "optimizer": self._optimizer.state_dict()}
        torch.save({**state, "done": done, "best": best}, partial := folder / "checkpoint.partial")
        partial.replace(folder / CHECKPOINT)

    def _resume(self, folder: Path) -> tuple[int, float]:
        if not (folder / CHECKPOINT).exists():
            return 0, math.inf
        saved = torch.load(folder / CHECKPOINT, map_location=self._accelerator.device, weights_only=True)
        self._task.trained.load_state_dict(saved["weights"])
        self._optimizer.load_state_dict(saved["optimizer"])
        log.info("Resuming after round %d", saved["done"])
        return saved["done"], saved["best"]
