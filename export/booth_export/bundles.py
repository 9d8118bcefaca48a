"""Builds a bundle out of sight, and moves it into place only when it is whole and checked."""

import logging
import shutil
from pathlib import Path

from filelock import FileLock

from booth.console import progress_bar
from booth.engine.bundle import MANIFEST, Precision, bundle_folder, file_hash
from booth.errors import BadFile, ModelUnavailable
from booth_export import parakeet, t5
from booth_export.graphs import check_graph, write_graph
from booth_training.models.checkpoints import Pretrained

FAMILIES = {"parakeet_tdt": parakeet.describe, "t5": t5.describe}

log = logging.getLogger(__name__)


def export_bundle(
    model: str, precision: Precision = "int8", adapter: Path | None = None, output: Path | None = None
) -> Path:
    folder = (output or bundle_folder(model, precision)).resolve()
    if output and folder.exists() and not _holds_only_a_bundle(folder):
        raise BadFile(f"{folder} holds other things than a bundle. Choose a new folder.")
    log.info("Fetching %s", model)
    pretrained = Pretrained.fetch(model)
    if (family := pretrained.config.get("model_type")) not in FAMILIES:
        raise ModelUnavailable(f"{model} is a {family} model. Booth exports: {', '.join(FAMILIES)}.")

    partial, replaced, lock = (folder.with_name(f".{folder.name}.{kind}") for kind in ("partial", "replaced", "lock"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock), progress_bar() as progress:
        for leftover in partial, replaced:
            shutil.rmtree(leftover, ignore_errors=True)
        partial.mkdir()
        try:
            bar = progress.add_task(f"Exporting {model}", total=None)
            manifest, graphs = FAMILIES[family](pretrained, partial, precision, adapter)
            for graph in graphs:
                for stage in write_graph, check_graph:
                    stage(graph, partial, precision)
                    progress.update(bar, total=2 * len(graphs), advance=1)
            manifest.files = {path.name: file_hash(path) for path in sorted(partial.iterdir())}
            (partial / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
            if folder.exists():
                folder.rename(replaced)
            partial.rename(folder)
        finally:
            for leftover in partial, replaced:
                shutil.rmtree(leftover, ignore_errors=True)
    return folder


def _holds_only_a_bundle(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    listed = (folder / MANIFEST).read_text(errors="replace") if (folder / MANIFEST).exists() else ""
    return all(
        f'"{path.name}"' in listed or ('"format_version"' in listed and path.name == MANIFEST)
        for path in folder.iterdir()
    )
