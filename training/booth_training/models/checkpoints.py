"""Pretrained checkpoints, by hub name or from a folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from safetensors.torch import load_file
from torch import Tensor

from booth.errors import ModelUnavailable

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
PICKLED_WEIGHTS = "pytorch_model.bin"
SMALL_FILES = CONFIG, TOKENIZER, "generation_config.json", "tokenizer_config.json", "*vocab.json", "*.spm", "README.md"


class Weights:
    """The tensors under one prefix of a checkpoint."""

    def __init__(self, tensors: Mapping[str, Tensor], prefix: str = "") -> None:
        self._tensors, self._prefix = tensors, prefix

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[self._prefix + name].float()

    def get(self, name: str) -> Tensor | None:
        return self[name] if self._prefix + name in self._tensors else None

    def first_of(self, *names: str) -> Tensor:
        """For tied tensors, of which a checkpoint may keep any."""
        return self[next((name for name in names if self._prefix + name in self._tensors), names[0])]

    def under(self, name: str) -> Weights:
        return Weights(self._tensors, f"{self._prefix}{name}.")


@dataclass(frozen=True)
class Pretrained:
    name: str
    folder: Path
    revision: str | None

    @classmethod
    def fetch(cls, name: str, revision: str | None = None) -> Pretrained:
        if Path(name).is_dir():
            found = cls(name, Path(name), None)
        else:
            folder = _download(name, revision, [WEIGHTS, *SMALL_FILES])
            if not (folder / WEIGHTS).exists():
                _download(name, folder.name, [PICKLED_WEIGHTS])
            found = cls(name, folder, folder.name)
        found.file(CONFIG)
        return found

    def file(self, name: str) -> Path:
        if not (path := self.folder / name).exists():
            raise ModelUnavailable(f"{self.name} lacks {name}")
        return path

    def json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.file(name).read_bytes()))

    @property
    def config(self) -> dict[str, Any]:
        return self.json(CONFIG)

    def weights(self) -> Weights:
        if not (self.folder / WEIGHTS).exists() and (self.folder / PICKLED_WEIGHTS).exists():
            return Weights(torch.load(self.folder / PICKLED_WEIGHTS, "cpu", weights_only=True))
        return Weights(load_file(self.file(WEIGHTS)))


def _download(name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except (OSError, HFValidationError) as error:
        raise ModelUnavailable(f"{name} is no folder, and could not be downloaded: {error}") from error
