"""Pretrained checkpoints, by hub name or from a folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from safetensors.torch import load_file
from torch import Tensor

from booth.errors import ModelUnavailable

FILES = CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"


class Weights:
    """The tensors under one prefix of a checkpoint."""

    def __init__(self, tensors: Mapping[str, Tensor], prefix: str = "") -> None:
        self._tensors, self._prefix = tensors, prefix

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[self._prefix + name].float()

    def under(self, name: str) -> "Weights":
        return Weights(self._tensors, f"{self._prefix}{name}.")


@dataclass(frozen=True)
class Pretrained:
    name: str
    folder: Path
    revision: str | None

    @classmethod
    def fetch(cls, name: str, revision: str | None = None) -> "Pretrained":
        if Path(name).is_dir():
            found = cls(name, Path(name), None)
        else:
            try:
                folder = Path(snapshot_download(name, revision=revision, allow_patterns=list(FILES)))
            except (OSError, HFValidationError) as error:
                raise ModelUnavailable(f"{name} is no folder, and could not be downloaded: {error}") from error
            found = cls(name, folder, folder.name)
        if missing := [file for file in FILES if not (found.folder / file).exists()]:
            raise ModelUnavailable(f"{name} lacks {', '.join(missing)}")
        return found

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / CONFIG).read_bytes()))

    def weights(self) -> Weights:
        return Weights(load_file(self.folder / WEIGHTS))
