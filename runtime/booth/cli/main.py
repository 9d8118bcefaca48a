"""The entry point, which gathers the commands and turns expected failures into one message."""

import sys
from importlib.metadata import entry_points

import typer

from booth.cli.doctor import doctor
from booth.cli.messages import show_error, show_logs
from booth.cli.models import models
from booth.cli.recover import recover
from booth.cli.serve import serve
from booth.cli.translate import translate
from booth.errors import BoothError

EXTRAS = {"onnxruntime": "cpu", "transformers": "bench-device", "redis": "cluster"}
EXTRAS |= dict.fromkeys(["accelerate", "librosa", "num2words", "scipy", "tensorboard"], "train")
EXTRAS |= dict.fromkeys(["torch", "onnx_ir", "onnxscript", "huggingface_hub", "safetensors", "wordfreq"], "export")
EXTRAS |= dict.fromkeys(["jiwer", "matplotlib", "omnisteval", "psutil", "sacrebleu", "whisper_normalizer"], "bench")

HELP_ORDER = ["serve", "stream", "translate", "export", "doctor", "recover", "train", "models", "bench"]


def _build_app() -> typer.Typer:
    """The runtime's commands, and those that other packages declare in the entry-point group `booth.commands`."""
    commands = {entry.name: entry.load() for entry in entry_points(group="booth.commands")}
    commands |= {"serve": serve, "translate": translate, "doctor": doctor, "models": models, "recover": recover}
    app = typer.Typer(
        help="A self-hosted simultaneous interpreter.", no_args_is_help=True, pretty_exceptions_enable=False
    )
    for name in sorted(commands, key=lambda name: HELP_ORDER.index(name) if name in HELP_ORDER else len(HELP_ORDER)):
        command = commands[name]
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            settings = {"auto_envvar_prefix": "BOOTH"} if command is serve else None
            app.command(name, context_settings=settings)(command)
    return app


app = _build_app()


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    show_logs()
    try:
        app(prog_name="booth")
    except (BoothError, OSError) as error:
        message = str(error)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        message = f'This needs {error.name}. In Booth\'s folder, run: pip install ".[{EXTRAS[error.name]}]"'
    else:
        return
    show_error(message)
    sys.exit(1)
