"""Options that several commands take."""

from typing import Annotated

from typer import Option

Source = Annotated[str, Option("--from", help="The source language: en, EN, en-GB, eng or English.")]
Targets = Annotated[list[str], Option("--to", help="Target languages, separated by commas.", default_factory=list)]
RecognizerName = Annotated[str, Option("--recognizer", help="A hub name, or a checkpoint's or a bundle's folder.")]
TranslatorName = Annotated[str, Option("--translator", help="t5-base, t5-small, or as for --recognizer.")]
DeviceName = Annotated[str, Option("--device", envvar="BOOTH_DEVICE", help="auto, cpu, cuda, cuda:N or webgpu.")]
FixedStep = Annotated[bool, Option("--fixed-step", help="Never lengthen steps, so that text doesn't depend on load.")]


def split_targets(targets: list[str]) -> list[str]:
    return [name.strip() for names in targets for name in names.split(",") if name.strip()]
