"""The commands of `booth bench` that put a server under load. Each starts its own, on loopback, and ends by itself."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from booth.cli.options import DeviceName, RecognizerName, Source, Targets, split_targets
from booth.inference.catalog import DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR
from booth_bench.cli.options import RESULTS, Datasets, Output, TranslatorName

load = Typer()


@load.command()
def room(
    targets: Targets,
    dataset: Annotated[str | None, Argument(help="The talk: a manifest or a folder. By default, the sample.")] = None,
    source: Source = "en",
    listeners: Annotated[int, Option(min=1, max=9000)] = 1000,
    stalled: Annotated[int, Option(min=0, max=900, help="Further listeners, who stop reading.")] = 50,
    seconds: Annotated[float, Option(min=5, max=3600)] = 90,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    translator: TranslatorName = DEFAULT_TRANSLATOR,
    device: DeviceName = "auto",
    output: Output = RESULTS,
) -> None:
    """Time a room's fan-out during a live talk, in which all listeners reconnect at once. --to defaults to fr,de."""
    from booth_bench.commands import Bench
    from booth_bench.room import measure_room, usual_file_limit

    session = Bench(output, recognizer, translator, device=device)
    source, codes = session.interpreter.routes.choose(source, split_targets(targets) or ["fr", "de"])
    talk = session.room_talk(dataset, source, seconds)
    with ExitStack() as stack:
        with usual_file_limit():
            server = stack.enter_context(session.own_server())
        session.add([measure_room(server, talk, [source, *codes], listeners, stalled)])
    session.report()


@load.command()
def keyless(
    targets: Targets,
    dataset: Annotated[str | None, Argument(help="The talk: a manifest or a folder. By default, the sample.")] = None,
    source: Source = "en",
    sockets: Annotated[int, Option(min=1, max=4000, help="In each of the large sets.")] = 1000,
    seconds: Annotated[float, Option(min=2, max=600, help="Of the talk, which is given once for each load.")] = 8,
    only: Annotated[str, Option(help="Only the loads with this text in their name.")] = "",
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    translator: TranslatorName = DEFAULT_TRANSLATOR,
    device: DeviceName = "auto",
    output: Output = RESULTS,
) -> None:
    """Time a speaker's commits while clients without a key send their costliest requests. --to defaults to fr."""
    from booth.audio.features import SAMPLE_RATE
    from booth_bench.commands import Bench
    from booth_bench.datasets import Recording
    from booth_bench.keyless import measure_keyless

    session = Bench(output, recognizer, translator, device=device)
    source, codes = session.interpreter.routes.choose(source, split_targets(targets) or ["fr"])
    utterances = session.room_talk(dataset, source, seconds)  # whole ones, which may be far longer
    talk = Recording(utterances.name, utterances.samples[: round(seconds * SAMPLE_RATE)], [])
    session.add([measure_keyless(session.own_server, talk, [source, *codes], sockets, only)])
    session.report()


@load.command()
def overload(
    datasets: Datasets,
    source: Source,
    targets: Targets,
    streams: Annotated[int, Option(min=1, max=2048, help="Offered at once.")] = 60,
    seconds: Annotated[float, Option(min=1, max=3600)] = 60,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    translator: TranslatorName = DEFAULT_TRANSLATOR,
    device: DeviceName = "auto",
    output: Output = RESULTS,
) -> None:
    """Offer a server too many streams, again while the machine slows, then a few, and a few beside fast senders."""
    from booth_bench.commands import Bench

    session = Bench(output, recognizer, translator, device=device)
    materials = [session.material(dataset, source, split_targets(targets)) for dataset in datasets]
    session.overload(materials, streams, seconds)
    session.report()


@load.command()
def soak(
    dataset: Annotated[str, Argument(help="A manifest or a folder, which is played over and over.")],
    source: Source,
    targets: Targets,
    hours: Annotated[float, Option(min=0, max=100)] = 1,
    drops: Annotated[int, Option(min=0, max=100_000)] = 1000,
    tiny: Annotated[bool, Option("--tiny", help="Use tiny models with random weights, from en to fr.")] = False,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    translator: TranslatorName = DEFAULT_TRANSLATOR,
    device: DeviceName = "auto",
    output: Output = RESULTS,
) -> None:
    """Watch a server's memory and step time through one long stream, and through dropped connections."""
    from booth_bench.commands import Bench

    with TemporaryDirectory() as folder:
        if tiny:
            from booth_bench.random_models import export_tiny_models

            recognizer, translator = export_tiny_models(Path(folder))
        session = Bench(output, recognizer, translator, device=device)
        material = session.material(dataset, source, split_targets(targets), timed=False)
        session.soak(material, hours, drops)
    session.report()


@load.command()
def interfaces(
    dataset: Annotated[str, Argument(help="A manifest or a folder.")],
    source: Source,
    targets: Targets,
    output: Output = RESULTS,
) -> None:
    """Time every command and route with the default models, on a small input and on one ten times as large."""
    from booth_bench.commands import Bench

    session = Bench(output, DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR)
    material = session.material(dataset, source, split_targets(targets), timed=False)
    if not material.targets:
        raise BadParameter("--to is needed")
    session.interfaces(material)
    session.report()
