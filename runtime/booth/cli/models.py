"""Commands that make and inspect models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from booth.cli.options import DeviceName
from booth.engine.bundle import Bundle, Precision, bundles_folder, installed_folders
from booth.engine.catalog import full_name
from booth.errors import ModelUnavailable


def export(
    model: Annotated[str, Argument(help="parakeet, t5-base, t5-small, a hub name, or a checkpoint's folder.")],
    precision: Annotated[Precision | None, Option(help="By default, the one that the device runs best.")] = None,
    adapter: Annotated[Path | None, Option(help="A streaming adapter from `booth train`.")] = None,
    output: Annotated[Path | None, Option(help="The bundle's folder, in place of one in Booth's cache.")] = None,
    device: DeviceName = "auto",
) -> None:
    """Turn a checkpoint into a bundle, and check it on the device against PyTorch."""
    from booth.engine.gpus import open_device
    from booth_export.bundles import export_bundle

    opened = open_device("cpu" if precision == "int8" and device == "auto" else device)
    print(export_bundle(full_name(model), precision or opened.precision, adapter, output, opened))


def train(
    recipe: Annotated[
        str, Argument(help="Such as fine-tune, xu-small or streaming-adapter. Any other name lists them.")
    ],
    data: Annotated[Path, Option(envvar="BOOTH_DATA", help="The folder that the recipe's paths are under.")] = Path(),
    output: Annotated[Path | None, Option(help="The run's folder: runs/RECIPE. A run found there is resumed.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings that replace the recipe's.")] = None,
    overrides: Annotated[list[str] | None, Option("--set", help="One such setting, as in model.width=128.")] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Train a recipe, and print the run's folder, which `booth export` and `booth serve` take."""
    from booth_training.recipes import recipe_values

    values, folder = recipe_values(recipe, config, overrides), output or Path("runs") / recipe
    from booth_training import run  # which takes seconds, so a misspelt recipe is refused first

    if run.train(run.Run(recipe=recipe, data=data.resolve(), values=values), folder, device):
        print(folder)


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
