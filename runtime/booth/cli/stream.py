import asyncio
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from booth.cli.options import Source, Targets, split_targets
from booth.protocol import DEFAULT_URL, Latency
from booth.sample import SAMPLE


def stream(
    source: Source,
    targets: Targets,
    file: Annotated[Path | None, Argument(help="An audio or video file, played in real time.")] = None,
    mic: Annotated[bool, Option("--mic", help="Listen to the microphone until Ctrl-C.")] = False,
    sample: Annotated[bool, Option("--sample", help="Play the synthetic English sample.")] = False,
    url: str = DEFAULT_URL,
    latency: Latency = "balanced",
    fast: Annotated[bool, Option("--fast", help="Send the file as fast as the server takes it.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Show live captions from a running server."""
    from booth_client.sources import file_audio, microphone_audio
    from booth_client.terminal import caption

    if (file is not None) + mic + sample != 1:
        raise BadParameter("give one of FILE, --mic and --sample")
    audio = microphone_audio() if mic else file_audio(file or SAMPLE, paced=not fast)
    asyncio.run(caption(url, audio, source, split_targets(targets), latency, as_json))
