"""The training loop that every recipe shares: optimizer, schedule, validation, checkpoints and exact resume."""

import json
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from pydantic import BaseModel, ConfigDict, PositiveInt
from safetensors.torch import save_file
from torch import Tensor, nn

from booth.console import progress_bar
from booth.errors import BadFile

log = logging.getLogger(__name__)


class Schedule(BaseModel):
    """A round is the unit of resuming: one batch, or one group of streams with an update for each of its windows."""

    model_config = ConfigDict(extra="forbid")

    seed: int = 0
    rounds: PositiveInt
    warmup_rounds: PositiveInt = 1
    validate_every: PositiveInt = 25
    max_gradient_norm: float = 1.0

    def rate(self, done: int) -> float:
        return min(1, (done + 1) / self.warmup_rounds) * (1 + math.cos(math.pi * done / self.rounds)) / 2


class Task(Protocol):
    """What a recipe gives the trainer."""

    trained: nn.Module

    def parameter_groups(self) -> list[dict[str, Any]]: ...

    def losses(self, seed: int) -> Iterator[Tensor]:
        """One round, the same for the same seed. The trainer updates the weights after each loss."""

    def validate(self) -> float:
        """Lower is better."""


def train(task: Task, settings: Schedule, accelerator: Accelerator, folder: Path) -> Path:
    """Continues the run in `folder`, if there is one. Returns the weights that validated best."""
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint, best_weights = folder / "checkpoint.pt", folder / "best.safetensors"
    optimizer = torch.optim.Adam(task.parameter_groups(), betas=(0.9, 0.98))
    rates = [group["lr"] for group in optimizer.param_groups]
    done, best = 0, math.inf
    identity = settings.model_dump_json(exclude={"rounds"})  # a run may be made longer or shorter as it goes
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=accelerator.device, weights_only=True)
        if saved["settings"] != identity:
            raise BadFile(f"{folder} holds a run with other settings. Repeat those, or choose another --output.")
        task.trained.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
        done, best = saved["done"], saved["best"]
        log.info("Resuming after round %d", done)

    with progress_bar() as progress:
        bar = progress.add_task("Training", total=settings.rounds, completed=done)
        while done < settings.rounds:
            started, seed, losses = time.monotonic(), settings.seed * 1_000_003 + done, []
            set_seed(seed % 2**32)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * settings.rate(done)
            for loss in task.losses(seed):
                accelerator.backward(loss)
                accelerator.clip_grad_norm_(task.trained.parameters(), settings.max_gradient_norm)
                optimizer.step()
                optimizer.zero_grad()
                losses.append(loss.item())
            done += 1
            record = {"round": done, "loss": fmean(losses), "seconds": time.monotonic() - started}
            if done % settings.validate_every == 0 or done == settings.rounds:
                record["validation"] = task.validate()
                log.info("Round %d: loss %.4f, validation %.4f", done, record["loss"], record["validation"])
                if record["validation"] < best:
                    best = record["validation"]
                    save_file(task.trained.state_dict(), folder / "best.partial")
                    (folder / "best.partial").replace(best_weights)
            state = {"weights": task.trained.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "done": done, "best": best, "settings": identity}, folder / "checkpoint.partial")
            (folder / "checkpoint.partial").replace(checkpoint)
            with (folder / "log.jsonl").open("a") as lines:
                print(json.dumps(record), file=lines)
            progress.update(bar, completed=done, description=f"Training, loss {record['loss']:.3f}")
    return best_weights
