"""`booth stream`."""

import asyncio
import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from booth.cli.options import NO_WORDS, Channel, GlossaryFile, Source, Targets, Track, split_targets
from booth.languages import language_code
from booth.protocol import DEFAULT_URL, Latency
from booth.sample import SAMPLE
from booth.text.files import read_text

log = logging.getLogger(__name__)


def stream(
    source: Source,
    targets: Targets,
    file: Annotated[Path | None, Argument(help="An audio or video file, played in real time.")] = None,
    mic: Annotated[bool, Option("--mic", help="Listen to the microphone until Ctrl-C.")] = False,
    sample: Annotated[bool, Option("--sample", help="Play the synthetic English sample.")] = False,
    url: str = DEFAULT_URL,
    latency: Latency = "balanced",
    glossary: GlossaryFile = None,
    track: Track = None,
    channel: Channel = None,
    room: Annotated[str | None, Option(help="Speak in the room with this id.")] = None,
    key: Annotated[str | None, Option(envvar="BOOTH_KEY", help="The server's key, or the room's.")] = None,
    fast: Annotated[bool, Option("--fast", help="Send the file as fast as the server takes it.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print each event as a line of JSON.")] = False,
    reference: Annotated[
        list[str] | None, Option(help="A transcript to score against, or a translation as fr=FILE. Repeat for more.")
    ] = None,
) -> None:
    """Show live captions from a running server."""
    from booth.glossary import read_glossary
    from booth_client import connect
    from booth_client.sources import ENCODING, file_audio, microphone_audio
    from booth_client.terminal import caption

    if (file is not None) + mic + sample != 1:
        raise BadParameter("give one of FILE, --mic and --sample")
    if mic and track:
        raise BadParameter("--track is for a file. The microphone takes --channel")
    if mic:
        audio = microphone_audio(channel=channel)
    else:
        audio = file_audio(file or SAMPLE, paced=not fast, track=track, channel=channel, language=source)
    references = _read_references(reference or [], source, split_targets(targets))
    if references:  # loaded now, so that a missing extra shows before the talk and not after it
        from booth_bench.quality import whole_text_score
    terms = read_glossary(glossary, source) if glossary else None
    opening = connect(
        url,
        source=source,
        targets=split_targets(targets),
        encoding=ENCODING,
        latency=latency,
        glossary=terms,
        room=room,
        key=key,
    )
    texts = asyncio.run(caption(opening, audio, as_json, paced=not fast))
    if file and not any(texts.values()):
        log.warning(NO_WORDS, file)
    for language, text in references.items():
        print(
            whole_text_score(text, texts.get(language, ""), language, language == language_code(source)),
            file=sys.stderr,
        )


def _read_references(options: list[str], source: str, targets: list[str]) -> dict[str, str]:
    references = {}
    for option in options:
        language, _, file = (
            (source, "", option) if "=" not in option or Path(option).exists() else option.partition("=")
        )
        if language_code(language) not in map(language_code, [source, *targets]):
            raise BadParameter(f"--reference {option!r} is in a language that is neither --from nor --to")
        references[language_code(language)] = " ".join(read_text(Path(file)).split())
    return references
