"""Commands that make and inspect models."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from booth.engine.bundle import Bundle, Precision, bundles_folder, installed_folders
from booth.engine.catalog import full_name
from booth.errors import ModelUnavailable


def export(
    model: Annotated[str, Argument(help="parakeet, t5-base, t5-small, a hub name, or a checkpoint's folder.")],
    precision: Precision = "int8",
    adapter: Annotated[Path | None, Option(help="A streaming adapter from `booth train`.")] = None,
    output: Annotated[Path | None, Option(help="The bundle's folder, in place of one in Booth's cache.")] = None,
) -> None:
    """Turn a checkpoint into a bundle, and check it against PyTorch."""
    from booth_export.bundles import export_bundle

    print(export_bundle(full_name(model), precision, adapter, output))


def train(
    recipe: Annotated[str, Argument(help="streaming-adapter")],
    data: Annotated[Path, Option(envvar="BOOTH_DATA", help="The folder that the recipe's paths are under.")],
    output: Annotated[Path | None, Option(help="The run's folder: runs/RECIPE. A run found there is resumed.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings that replace the recipe's.")] = None,
    overrides: Annotated[list[str] | None, Option("--set", help="One such setting, as in rounds=20.")] = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
) -> None:
    """Train a recipe, and print the path of its best weights."""
    from booth_training.run import run_recipe

    print(run_recipe(recipe, data, output or Path("runs") / recipe, config, overrides or [], device))


def models() -> None:
    """List the prepared bundles and their languages."""
    for folder in installed_folders():
        try:
            manifest = Bundle.open(folder).manifest
        except ModelUnavailable as error:
            print(error)
            continue
        route = " -> ".join(" ".join(codes) for codes in (manifest.sources, manifest.targets) if codes)
        print(f"{manifest.checkpoint} ({manifest.role}, {manifest.precision})\n  {route}\n  {folder}")
    if not installed_folders():
        print(f"No bundles in {bundles_folder()}. `booth serve` or `booth export` prepares them.")


def doctor() -> None:
    """Check the installation and every bundle's files."""
    print(f"Booth {metadata.version('booth')}, Python {platform.python_version()}, {platform.platform()}")
    import onnxruntime

    print(f"ONNX Runtime {onnxruntime.__version__}, with {', '.join(onnxruntime.get_available_providers())}")
    print(f"Bundles are in {bundles_folder()}")
    damaged = False
    for folder in installed_folders():
        try:
            Bundle.open(folder).verify()
            print(f"  {folder.name} is whole")
        except ModelUnavailable as error:
            print(f"  {error}")
            damaged = True
    raise Exit(damaged)
