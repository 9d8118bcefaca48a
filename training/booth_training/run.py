"""From a recipe's settings to a finished run's folder."""

import re
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from accelerate.utils import set_seed
from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_limits

from booth.errors import BadFile, DeviceUnavailable, explain
from booth.text.files import read_text
from booth_training.recipes import Values
from booth_training.tasks import adversarial, fine_tuning, recognition, speech_adapter, streaming_adapter, translation
from booth_training.trainer import CHECKPOINT, Schedule, Task, Trainer

RUN = "run.json"
TASKS: dict[str, Any] = {
    "streaming-adapter": streaming_adapter,
    "speech-adapter": speech_adapter,
    "recognition": recognition,
    "translation": translation,
    "adversarial": adversarial,
    "fine-tuning": fine_tuning,
}


class Run(BaseModel):
    """All that a run was started with."""

    recipe: str
    data: Path
    values: Values

    @classmethod
    def read(cls, folder: Path) -> Run:
        try:
            return cls.model_validate_json(read_text(folder / RUN))
        except ValidationError as error:
            raise BadFile(f"{folder / RUN} is not a training run's: {explain(error)}") from error

    @property
    def settings(self) -> Schedule:
        if (task := self.values.get("task")) not in TASKS:
            raise BadFile(f"There is no task {task!r}. Available: {', '.join(TASKS)}")
        try:
            settings: Schedule = TASKS[task].Settings(**{name: v for name, v in self.values.items() if name != "task"})
        except ValidationError as error:
            raise BadFile(f"Bad settings: {explain(error)}") from error
        return settings

    def trainer(self, folder: Path, accelerator: Accelerator) -> Trainer:
        """The first process to get here prepares the data in `folder`, and the others read what it wrote."""
        settings = self.settings
        with accelerator.main_process_first():
            set_seed(settings.seed)
            task: Task = TASKS[self.values["task"]].Training(settings, self.data, folder, accelerator.device)
        return Trainer(task, settings, accelerator)


def open_accelerator(device: str, mixed_precision: str) -> Accelerator:
    if not (match := re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", device)):
        raise DeviceUnavailable(f"Training runs on auto, cpu, cuda or cuda:N, and not on {device!r}")
    if device.startswith("cuda") and int(match[1] or 0) >= torch.cuda.device_count():
        raise DeviceUnavailable(f"--device {device} needs that NVIDIA card, and a CUDA build of PyTorch")
    on_cpu = device == "cpu" or not torch.cuda.is_available()
    if mixed_precision == "auto":  # without its own instructions, bfloat16 is far slower than float32
        is_fast = torch.cpu._is_avx512_bf16_supported() if on_cpu else torch.cuda.is_bf16_supported(False)
        mixed_precision = "bf16" if is_fast else "no"
    AcceleratorState._reset_state()  # it would hold a program's second run to the precision of its first
    handler = DistributedDataParallelKwargs(find_unused_parameters=True)  # adversaries take turns
    accelerator = Accelerator(cpu=on_cpu, mixed_precision=mixed_precision, kwargs_handlers=[handler])
    if match[1]:
        torch.cuda.set_device(int(match[1]))
    threadpool_limits(1, "blas")  # NumPy's idle threads would spin on the cores that PyTorch needs
    return accelerator


def _claim(folder: Path, run: Run) -> None:
    """A run may be made longer or shorter as it goes, and nothing else may change."""
    if (folder / CHECKPOINT).exists() and (folder / RUN).exists():
        if Run.read(folder).settings.model_dump(exclude={"rounds"}) != run.settings.model_dump(exclude={"rounds"}):
            raise BadFile(f"{folder} holds a run with other settings. Repeat those, or choose another --output.")
    elif not (folder / RUN).exists() and folder.exists() and any(folder.iterdir()):
        raise BadFile(f"{folder} holds other things than a run. Choose a new folder.")
    else:
        (folder / "tokenizer.json").unlink(missing_ok=True)  # of a start that got no further
    folder.mkdir(parents=True, exist_ok=True)
    (folder / RUN).write_text(run.model_dump_json(indent=2), encoding="utf-8")


def train(run: Run, folder: Path, device: str = "auto") -> bool:
    """True in the one process that should report the result."""
    accelerator = open_accelerator(device, run.settings.mixed_precision)
    if accelerator.is_main_process:
        _claim(folder, run)
    run.trainer(folder, accelerator).run(folder)
    accelerator.wait_for_everyone()
    accelerator.end_training()
    return bool(accelerator.is_main_process)
