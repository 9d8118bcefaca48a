"""Bundles: a folder of graphs and a tokenizer, with a manifest that says what they are."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from booth.errors import ModelUnavailable, explain

FORMAT_VERSION = 3
MANIFEST = "manifest.json"

Precision = Literal["int8", "float16", "float32"]
Role = Literal["recognizer", "translator"]


class OldBundle(ModelUnavailable):
    """The error for a bundle of an earlier format."""


class Manifest(BaseModel):
    """A bundle's description: its model, its languages, and the hashes of its files."""

    format_version: int = FORMAT_VERSION
    family: str
    role: Role
    precision: Precision
    checkpoint: str
    revision: str | None
    licence: str | None
    sources: list[str]
    targets: list[str] = []
    settings: dict[str, Any]  # what the family's runtime needs
    files: dict[str, str] = {}  # SHA-256 by name


def bundles_folder() -> Path:
    return Path(os.environ.get("BOOTH_HOME") or user_cache_path("booth")).expanduser() / "bundles"


def bundle_folder(model: str, precision: Precision = "int8") -> Path:
    """Where the bundle of a hub name or a checkpoint folder is kept."""
    if Path(model).is_dir():
        folder = Path(model).resolve()
        changed = [
            file.stat().st_mtime_ns for file in sorted([*folder.glob("*.safetensors"), *folder.glob("*.bin")])
        ]  # by more training
        model = f"{folder.name}-{hashlib.sha256(f'{folder} {changed}'.encode()).hexdigest()[:8]}"
    return bundles_folder() / f"{model.replace('/', '--')}.{precision}"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Bundle:
    """An exported model: a folder of ONNX graphs and their manifest."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Bundle:
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            if isinstance(fields, dict) and fields.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
                raise (OldBundle if fields["format_version"] in range(FORMAT_VERSION) else ModelUnavailable)(
                    f"{folder} has bundle format {fields['format_version']}, and this Booth reads {FORMAT_VERSION}. "
                    "Upgrade Booth for a newer bundle, and run `booth export` again for an older one."
                )
            return cls(folder, Manifest.model_validate(fields))
        except (OSError, ValueError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise _damaged(folder, f"its manifest is unreadable ({cause})") from error

    @property
    def megabytes(self) -> float:
        return sum(path.stat().st_size for path in self.folder.glob("*.weights")) / 1e6

    def verify(self) -> None:
        def check(name: str) -> None:
            if not (self.folder / name).is_file():
                raise _damaged(self.folder, f"{name} is missing")
            if file_hash(self.folder / name) != self.manifest.files[name]:
                raise _damaged(self.folder, f"{name} has changed since it was exported")

        with ThreadPoolExecutor() as pool:
            list(pool.map(check, self.manifest.files))


def installed_folders() -> list[Path]:
    return sorted(path for path in bundles_folder().glob("[!.]*") if path.is_dir())


def _damaged(folder: Path, cause: str) -> ModelUnavailable:
    return ModelUnavailable(f"The bundle {folder} is damaged: {cause}. Build it again with `booth export`.")
