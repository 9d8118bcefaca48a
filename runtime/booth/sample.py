"""A short recording to try Booth with. It is synthetic: our own text in Piper's public-domain LJSpeech voice."""

from pathlib import Path

SAMPLE = Path(__file__).with_name("sample.opus")
SAMPLE_TEXT = (
    "Good morning, and welcome to the conference. "
    "This talk is being translated while I speak. "
    "You can follow it in your own language, and ask questions at the end."
)
