"""From a recipe's name and a user's settings to a finished run."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from booth.errors import BadFile, explain
from booth.text_files import read_text
from booth_training.recipes import streaming_adapter
from booth_training.trainer import train

RECIPES = {"streaming-adapter": streaming_adapter}


def _parse(text: str, origin: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadFile(f"{origin} is not TOML: {error}") from error


def run_recipe(name: str, data: Path, output: Path, config: Path | None, overrides: list[str], device: str) -> Path:
    if name not in RECIPES:
        raise BadFile(f"There is no recipe {name!r}. Available: {', '.join(RECIPES)}")
    if device == "cuda" and not torch.cuda.is_available():
        raise BadFile("--device cuda needs an NVIDIA GPU and a CUDA build of PyTorch")
    recipe = RECIPES[name]
    values = _parse(files("booth_training.recipes").joinpath(name.replace("-", "_") + ".toml").read_text(), name)
    if config:
        values |= _parse(read_text(config), config)
    for override in overrides:
        values |= _parse(override, f"--set {override}")
    try:
        settings = recipe.Settings.model_validate(values)
    except ValidationError as error:
        raise BadFile(f"Bad settings: {explain(error)}") from error
    accelerator = Accelerator(cpu=device == "cpu")
    set_seed(settings.seed)
    threadpool_limits(1, "blas")  # NumPy's idle threads would spin on the cores that PyTorch needs
    return train(recipe.Task(settings, data, accelerator.device), settings, accelerator, output)
