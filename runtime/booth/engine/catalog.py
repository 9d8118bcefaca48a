"""The default models, and finding or preparing a model's bundle."""

import logging
import subprocess
import sys
from pathlib import Path

from booth.engine.bundle import MANIFEST, Bundle, Precision, bundle_folder
from booth.errors import ModelUnavailable

DEFAULT_RECOGNIZER = "nvidia/parakeet-tdt-0.6b-v3"
DEFAULT_TRANSLATOR = "google-t5/t5-base"
DEFAULT_MAX_STREAMS = 9  # what two cores carry within the latency bound
SHORT_NAMES = {"parakeet": DEFAULT_RECOGNIZER, "t5-base": DEFAULT_TRANSLATOR, "t5-small": "google-t5/t5-small"}

log = logging.getLogger(__name__)


def full_name(model: str) -> str:
    return SHORT_NAMES.get(model, model)


def prepare(model: str, role: str, precision: Precision = "int8") -> Bundle:
    """The bundle for a bundle's folder, a checkpoint's folder or a hub name, exported first if need be."""
    model = full_name(model)
    folder = Path(model) if (Path(model) / MANIFEST).exists() else bundle_folder(model, precision)
    if not folder.exists():
        log.info("Preparing %s in %s. This happens once, and takes a few minutes.", model, precision)
        # In a process of its own, so that this one never holds torch or the float32 weights.
        command = [sys.executable, "-m", "booth", "export", "--device", "cpu", "--precision", precision, "--", model]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
            raise ModelUnavailable(f"{model} could not be prepared in {precision}")
    bundle = Bundle.open(folder)
    if bundle.manifest.role != role:
        raise ModelUnavailable(f"{model} is a {bundle.manifest.role}, not a {role}")
    return bundle
