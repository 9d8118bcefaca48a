"""Builds a bundle out of sight, and moves it into place only when it is whole and checked."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from huggingface_hub import metadata_load

from booth.console import progress_bar
from booth.errors import BadFile, DeviceUnavailable, ModelUnavailable
from booth.inference.bundle import MANIFEST, Manifest, Precision, bundle_folder, file_hash
from booth.inference.devices import CPU, Device
from booth_export import recognizers, translators
from booth_export.canary import describe_canary
from booth_export.graphs import Description, GraphSpec, check_graph, write_graph
from booth_export.whisper import describe_whisper
from booth_training.models.checkpoints import WEIGHTS, Pretrained
from booth_training.models.stacked_frames import STACKED_FRAMES
from booth_training.models.translators import FINE_TUNED, TRAINED

ADAPTABLE = {"parakeet_tdt": recognizers.describe_parakeet, "t5": translators.describe_t5}
FAMILIES: dict[str, Callable[[Pretrained, Path], Description]] = {
    **ADAPTABLE,
    STACKED_FRAMES: recognizers.describe_trained,
    "whisper": describe_whisper,
    "canary": describe_canary,
    "marian": translators.describe_marian,
    FINE_TUNED: translators.describe_fine_tuned,
    TRAINED: translators.describe_trained,
}

log = logging.getLogger(__name__)


def describe(
    pretrained: Pretrained, folder: Path, precision: Precision, adapter: Path | None = None
) -> tuple[Manifest, list[GraphSpec]]:
    """Writes all of a bundle's files into `folder`, but for its graphs and its manifest."""
    name, kind = pretrained.name, pretrained.config.get("model_type")
    if kind not in FAMILIES:
        raise ModelUnavailable(
            f"{name} is a {kind} model. Booth exports Parakeet TDT, Whisper, Canary, T5, Marian and its own runs."
        )
    if not adapter:
        found = FAMILIES[kind](pretrained, folder)
    elif kind in ADAPTABLE:
        found = ADAPTABLE[kind](pretrained, folder, adapter / WEIGHTS if adapter.is_dir() else adapter)
    else:
        raise ModelUnavailable(f"--adapter is for Parakeet and T5, and {name} is a {kind} model")
    manifest = Manifest(
        family=found.family,
        role=found.role,
        precision=precision,
        checkpoint=name,
        revision=pretrained.revision,
        licence=_licence(pretrained),
        sources=found.sources,
        targets=found.targets,
        settings=found.settings,
    )
    return manifest, found.graphs


def export_bundle(
    model: str,
    precision: Precision = "int8",
    adapter: Path | None = None,
    output: Path | None = None,
    device: Device = CPU,
) -> Path:
    """The graphs are checked on `device`."""
    if precision == "int8" and device.name != CPU.name:
        raise DeviceUnavailable(f"int8 graphs are for the CPU. {device.name} runs float16 and float32.")
    folder = (output or bundle_folder(model, precision)).resolve()
    if output and folder.exists() and not _holds_only_a_bundle(folder):
        raise BadFile(f"{folder} holds other things than a bundle. Choose a new folder.")
    log.info("Fetching %s", model)
    pretrained = Pretrained.fetch(model)

    partial, replaced, lock = (folder.with_name(f".{folder.name}.{kind}") for kind in ("partial", "replaced", "lock"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock), progress_bar() as progress:
        for leftover in partial, replaced:
            shutil.rmtree(leftover, ignore_errors=True)
        partial.mkdir()
        try:
            bar = progress.add_task(f"Exporting {model}", total=None)
            manifest, graphs = describe(pretrained, partial, precision, adapter)
            for graph in graphs:
                expected = graph.results()
                write_graph(graph, partial, precision)
                check_graph(graph, expected, partial, precision, device)
                progress.update(bar, total=len(graphs), advance=1)
            manifest.files = {path.name: file_hash(path) for path in sorted(partial.iterdir())}
            (partial / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
            if folder.exists():
                folder.rename(replaced)
            partial.rename(folder)
        finally:
            for leftover in partial, replaced:
                shutil.rmtree(leftover, ignore_errors=True)
    return folder


def _licence(pretrained: Pretrained) -> str | None:
    card = pretrained.folder / "README.md"
    return (metadata_load(card) or {}).get("license") if card.exists() else None


def _holds_only_a_bundle(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    listed = (folder / MANIFEST).read_text(errors="replace") if (folder / MANIFEST).exists() else ""
    return all(
        f'"{path.name}"' in listed or ('"format_version"' in listed and path.name == MANIFEST)
        for path in folder.iterdir()
    )
