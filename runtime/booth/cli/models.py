"""`booth models`, which lists and prepares bundles."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Typer

from booth.cli.options import DeviceName, RecognizerName, TranslatorNames, WhisperName
from booth.errors import ModelUnavailable
from booth.inference.bundle import Bundle, bundles_folder, installed_folders
from booth.inference.catalog import DEFAULT_RECOGNIZER

if TYPE_CHECKING:
    from booth.pipeline.routes import Route

models = Typer()


@models.callback(invoke_without_command=True)
def list_models(
    context: Context,
    translators: TranslatorNames,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    whisper: WhisperName = None,
    device: DeviceName = "auto",
) -> None:
    """List the prepared bundles, and the routes that `booth serve` would offer with them."""
    if context.invoked_subcommand:
        return
    for folder in installed_folders():
        try:
            manifest = Bundle.open(folder).manifest
            print(f"{manifest.checkpoint} ({manifest.role}, {manifest.precision})\n  {folder}")
        except ModelUnavailable as error:
            print(error)
    from booth.pipeline.routes import Routes

    routes = Routes(recognizer, translators, whisper, device, slots=1)
    named = [routes.recognizer, *routes.named_translators]
    if missing := [model.name for model in named if not model.is_prepared]:
        print(f"{bundles_folder()} has no bundle of {' or '.join(missing)}. `booth serve` prepares the models.")
        return
    if routes.fallback and not routes.fallback.is_prepared:
        routes.fallback = None
    _print_routes(routes.describe())


def _print_routes(routes: list[Route]) -> None:
    """Sources that take the same way share a line."""
    grouped: dict[str, list[str]] = defaultdict(list)
    for route in routes:
        through = "".join(f" through {code}" for code in route["through"])
        way = ", then ".join([route["recognizer"], *route["translators"]])
        grouped[f"-> {route['target']}{through}: {way}" + " (measured)" * route["measured"]].append(route["source"])
    for way, sources in sorted(grouped.items()):
        print(f"\n{textwrap.fill(' '.join(sources), 100)}\n  {way}")


@models.command()
def add(
    pair: Annotated[
        str, Argument(help="Such as en-zh or fr-de. One language, or auto, prepares its recognizer alone.")
    ],
    device: DeviceName = "auto",
) -> None:
    """Prepare the default models for a pair of languages."""
    from booth.pipeline.pairs import add_pair

    _print_routes(add_pair(pair, device))
