import tomllib
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from typer import BadParameter, Context, Option

from booth.cli.options import DeviceName, FixedStep, RecognizerName, TranslatorNames, WhisperName
from booth.console import show_json_logs
from booth.inference.catalog import DEFAULT_RECOGNIZER
from booth.server.settings import Settings, default_data_folder
from booth.text.files import read_text

ACCESS = "Access"
LIMITS = "Limits"


def _read_config(context: Context, path: Path | None) -> None:
    """Its settings become the options' defaults, so that flags and variables win over them."""
    if not path:
        return
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BadParameter(f"{path}: {error}") from error
    options = {each.opts[0][2:]: each for each in context.command.params if each.name != "config"}
    context.default_map = {}
    for name, value in table.items():
        if not (option := options.get(name.replace("_", "-"))) or isinstance(value, dict):
            raise BadParameter(f"{path} has {name!r}, which is not an option of `booth serve`")
        if isinstance(value, list) and not option.multiple:
            raise BadParameter(f"{path}: {name} takes one value")
        values = [str(each) for each in (value if isinstance(value, list) else [value])]
        context.default_map[str(option.name)] = values if option.multiple else values[0]


def serve(
    translator: TranslatorNames,
    config: Annotated[
        Path | None, Option(help="A TOML file of these options.", is_eager=True, callback=_read_config)
    ] = None,
    host: Annotated[str, Option(help="On any but a loopback address, speaking needs the key.")] = Settings.host,
    port: Annotated[int, Option(min=0, max=65534)] = Settings.port,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    whisper: WhisperName = None,
    device: DeviceName = "auto",
    fixed_step: FixedStep = False,
    default_source: Annotated[
        str | None, Option(help="For OpenAI's and simulstream's clients.", show_default="auto")
    ] = None,
    data_dir: Annotated[
        Path | None, Option(help="Holds the rooms, the generated key and the local certificate.")
    ] = None,
    redis: Annotated[str | None, Option(help="Keep the rooms at this Redis URL, for several servers.")] = None,
    log_format: Literal["text", "json"] = "text",
    key: Annotated[str | None, Option(help="Always needed once set. Prefer BOOTH_KEY.", rich_help_panel=ACCESS)] = None,
    public_url: Annotated[str | None, Option(help="Where people reach the server.", rich_help_panel=ACCESS)] = None,
    allow_origin: Annotated[
        list[str] | None, Option(help="A site whose pages may connect.", rich_help_panel=ACCESS)
    ] = None,
    allow_host: Annotated[list[str] | None, Option(help="Another name of this server.", rich_help_panel=ACCESS)] = None,
    tls_cert: Annotated[Path | None, Option(help="A certificate chain in PEM.", rich_help_panel=ACCESS)] = None,
    tls_key: Annotated[Path | None, Option(help="Its private key.", rich_help_panel=ACCESS)] = None,
    tls_local: Annotated[
        bool, Option("--tls-local", help="Make a certificate for the local network.", rich_help_panel=ACCESS)
    ] = False,
    plain_port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            help="Plain HTTP for listeners, beside TLS. --tls-local takes the next port.",
            rich_help_panel=ACCESS,
        ),
    ] = None,
    max_streams: Annotated[
        int | None, Option(min=1, help="A cap on streams, on top of admission by load.", rich_help_panel=LIMITS)
    ] = None,
    ignore_load: Annotated[
        bool, Option("--ignore-load", help="Admit streams even if they will fall behind.", rich_help_panel=LIMITS)
    ] = False,
    max_rooms: Annotated[int, Option(min=0, rich_help_panel=LIMITS)] = Settings.max_rooms,
    max_connections: Annotated[
        int, Option(min=1, help="Listeners may take nine tenths.", rich_help_panel=LIMITS)
    ] = Settings.max_connections,
    max_upload_mb: Annotated[int, Option(min=0, rich_help_panel=LIMITS)] = Settings.max_upload_mb,
    idle_seconds: Annotated[float, Option(min=1, rich_help_panel=LIMITS)] = Settings.idle_seconds,
    model_memory: Annotated[
        int, Option(min=1, help="For the loaded models' weights, in MB.", rich_help_panel=LIMITS)
    ] = 6000,
) -> None:
    """Serve live interpretation, rooms and the web pages. Missing models are prepared first."""
    if log_format == "json":
        show_json_logs()
    if public_url and (
        (url := urlsplit(public_url)).scheme not in ("http", "https") or not url.hostname or url.path.strip("/")
    ):
        raise BadParameter("--public-url is a scheme and a host, like https://booth.example")
    if (tls_local and (tls_cert or tls_key)) or (tls_key and not tls_cert):
        raise BadParameter("give --tls-cert with --tls-key, or --tls-local")
    from booth.interpreter import Interpreter
    from booth.server.running import run

    settings = Settings(
        host=host,
        port=port,
        public_url=public_url,
        allow_origin=allow_origin or [],
        allow_host=allow_host or [],
        key=(key or "").strip() or None,
        tls_cert=tls_cert,
        tls_key=tls_key,
        tls_local=tls_local,
        plain_port=plain_port,
        data_dir=(data_dir or default_data_folder()).expanduser(),
        redis=redis,
        default_source=default_source,
        ignore_load=ignore_load,
        max_rooms=max_rooms,
        max_connections=max_connections,
        max_upload_mb=max_upload_mb,
        idle_seconds=idle_seconds,
    )
    run(Interpreter(recognizer, translator, max_streams, fixed_step, device, whisper, model_memory), settings)
