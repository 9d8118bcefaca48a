import asyncio
from typing import Annotated

from typer import Option

from booth.cli.options import DeviceName, FixedStep, RecognizerName, TranslatorNames, WhisperName
from booth.engine.catalog import DEFAULT_MAX_STREAMS, DEFAULT_RECOGNIZER


def serve(
    translators: TranslatorNames,
    host: Annotated[str, Option(help="Anyone who can reach this address can use the server.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    allow_origin: Annotated[list[str] | None, Option(help="A site whose pages may connect. Repeat for more.")] = None,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    whisper: WhisperName = None,
    max_streams: Annotated[int, Option(min=1, help="Further streams are refused.")] = DEFAULT_MAX_STREAMS,
    fixed_step: FixedStep = False,
    device: DeviceName = "auto",
) -> None:
    """Serve live interpretation. Missing models are prepared first."""
    from booth.interpreter import Interpreter
    from booth.server.app import Service, listen

    interpreter = Interpreter(recognizer, translators, max_streams, fixed_step, device, whisper)
    with listen(host, port) as listener:
        interpreter.prepare()  # any export runs now, where Ctrl-C can stop it
        asyncio.run(Service(interpreter, allow_origin or ()).serve(listener))
