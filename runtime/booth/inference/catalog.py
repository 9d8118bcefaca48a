"""The default models, and finding or preparing a model's bundle."""

import logging
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from booth.errors import ModelUnavailable
from booth.inference.bundle import MANIFEST, Bundle, OldBundle, Precision, bundle_folder, installed_folders

DEFAULT_RECOGNIZER = "nvidia/parakeet-tdt-0.6b-v3"
DEFAULT_TRANSLATOR = "google-t5/t5-base"
DEFAULT_WHISPER = "openai/whisper-small"
CANARY = "nvidia/canary-1b-v2"
OPUS_MT = "Helsinki-NLP/opus-mt-"
DEFAULT_MAX_STREAMS = 9  # in process. A server admits streams by its load
T5_TARGETS = "de", "fr", "ro"
CANARY_LANGUAGES = "bg cs da de el es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"  # each with English
WHISPER_LANGUAGES = (  # known before it is downloaded
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fil fo fr gl gu ha haw he hi hr ht hu "
    "hy id is it ja jv ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro "
    "ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tr tt uk ur uz vi yi yo zh"
)

log = logging.getLogger(__name__)


def full_name(model: str) -> str:
    if Path(model).is_dir():
        return model
    publishers = {"t5-": "google-t5", "whisper-": "openai", "opus-mt-": "Helsinki-NLP"}
    publisher = next((name for prefix, name in publishers.items() if model.startswith(prefix)), None)
    return DEFAULT_RECOGNIZER if model == "parakeet" else f"{publisher}/{model}" if publisher else model


def find(model: str, precision: Precision) -> Bundle | None:
    """The bundle for a bundle's folder, a checkpoint's folder or a hub name, if it has been prepared."""
    model = full_name(model)
    if (Path(model) / MANIFEST).exists():
        return Bundle.open(Path(model))
    with suppress(OldBundle):
        folder = bundle_folder(model, precision)
        if folder.exists():
            return Bundle.open(folder)
    return None


def prepare(model: str, role: str, precision: Precision = "int8", may_export: bool = True) -> Bundle:
    model = full_name(model)
    bundle = find(model, precision)
    can_renew = bundle and model == DEFAULT_TRANSLATOR and _lacks_adapter(bundle) and find_spec("torch")
    if may_export and (can_renew or not bundle):
        log.info("Preparing %s in %s. This happens once, and takes a few minutes.", model, precision)
        # In a process of its own, so that this one never holds torch or the float32 weights.
        command = [sys.executable, "-m", "booth", "export", "--device", "cpu", "--precision", precision, "--", model]
        subprocess.run(command, stdout=subprocess.DEVNULL)
        bundle = find(model, precision)
    if not bundle:
        raise ModelUnavailable(f"{model} could not be prepared in {precision}")
    if bundle.manifest.role != role:
        raise ModelUnavailable(f"{model} is a {bundle.manifest.role}, not a {role}")
    if _lacks_adapter(bundle):
        log.warning(
            "%s lacks the speech adapter, and mistranslates more. `booth export t5-base` adds it.", bundle.folder
        )
    return bundle


def _lacks_adapter(bundle: Bundle) -> bool:
    return bundle.manifest.checkpoint == DEFAULT_TRANSLATOR and "adapter" not in bundle.manifest.settings


def installed_opus_models(precision: Precision) -> list[str]:
    prefix = OPUS_MT.replace("/", "--")
    suffix = f".{precision}"
    names = (folder.name for folder in installed_folders() if folder.suffix == suffix)
    return [OPUS_MT + name.removeprefix(prefix).removesuffix(suffix) for name in names if name.startswith(prefix)]
