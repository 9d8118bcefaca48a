"""Synthetic speech, from eSpeak NG."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from booth.arrays import Floats
from booth.audio.files import read_audio
from booth.errors import BoothError


def synthesize(sentence: str, language: str = "en", words_per_minute: int = 150) -> Floats:
    if not shutil.which("espeak-ng"):
        raise BoothError("The synthetic speech needs eSpeak NG. On Debian or Ubuntu: apt install espeak-ng")
    with TemporaryDirectory() as folder:
        file = f"{folder}/speech.wav"
        options = ["-v", language.replace("en", "en-us"), "-s", str(words_per_minute), "-w", file]
        subprocess.run(["espeak-ng", *options, "--stdin"], input=sentence.encode(), check=True)
        return read_audio(Path(file))
