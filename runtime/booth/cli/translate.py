import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from booth.cli.options import (
    DeviceName,
    GlossaryFile,
    RecognizerName,
    Source,
    Targets,
    TranslatorNames,
    WhisperName,
    split_targets,
)
from booth.console import progress_bar, show_error
from booth.engine.catalog import DEFAULT_RECOGNIZER
from booth.errors import BadFile
from booth.formats import WRITERS, Format
from booth.languages import AUTO, language_code, language_name
from booth.passages import Passage, gather
from booth.protocol import Event, GlossaryTable, Language, Text
from booth.text_files import read_lines

if TYPE_CHECKING:
    from booth.interpreter import Interpreter

CHUNK_LINES = 2048

log = logging.getLogger(__name__)


def translate(
    files: Annotated[list[Path], Argument(help="Audio or video files, or text files with --text.")],
    source: Source,
    targets: Targets,
    translators: TranslatorNames,
    text: Annotated[bool, Option("--text", help="The files are UTF-8 text. Each line gives one line.")] = False,
    output_format: Annotated[Format, Option("--format")] = "txt",
    output_dir: Annotated[Path | None, Option(help="Write NAME.LANGUAGE.FORMAT files here.")] = None,
    recognizer: RecognizerName = DEFAULT_RECOGNIZER,
    whisper: WhisperName = None,
    glossary: GlossaryFile = None,
    device: DeviceName = "auto",
) -> None:
    """Translate files, without a server. Where --to is the source, or is left out, they are transcribed."""
    from booth.glossary import read_glossary
    from booth.interpreter import Interpreter

    languages = list(dict.fromkeys(map(language_code, split_targets(targets) or [source])))
    if text and not (targets and output_format == "txt"):
        raise BadParameter("--text needs --to, and writes txt only")
    if output_format in ("srt", "vtt") and len(files) * len(languages) > 1 and not output_dir:
        raise BadParameter("subtitles for several files or languages need --output-dir")
    outputs = _plan_outputs(files, languages, output_format, output_dir) if output_dir else {}

    interpreter, failed = Interpreter(recognizer, translators, device=device, whisper=whisper), False
    terms = read_glossary(glossary, source) if glossary else {}
    for file in files:
        if text:
            results = _translate_text(interpreter, file, source, languages, terms)
        else:
            results = _translate_audio(interpreter, file, source, languages, terms, output_format)
        try:
            for language, result in results:
                if output_dir:
                    outputs[file, language if language in languages else AUTO].write_text(result, encoding="utf-8")
                else:
                    sys.stdout.write(result)
                    sys.stdout.flush()
        except BadFile as error:  # the other files are still worth doing
            show_error(error)
            failed = True
    raise Exit(failed)


def _plan_outputs(files: list[Path], languages: list[str], suffix: str, folder: Path) -> dict[tuple[Path, str], Path]:
    outputs = {(file, code): folder / f"{file.stem}.{code}.{suffix}" for file in files for code in languages}
    taken = {file.resolve(): file for file in files}
    for (file, _), output in outputs.items():
        if (other := taken.setdefault(output.resolve(), file)) != file:
            raise BadFile(f"{file} and {other} both need {output}. Rename one, or translate them separately.")
    folder.mkdir(parents=True, exist_ok=True)
    return outputs


def _translate_text(
    interpreter: "Interpreter", file: Path, source: str, targets: list[str], terms: GlossaryTable
) -> Iterator[tuple[str, str]]:
    lines = read_lines(file)
    for target in targets:
        interpreter.translate_text([], source, target)  # refuses a wrong language before any work, and loads the model
    for target in targets:
        translated: list[str] = []
        with progress_bar() as progress:
            bar = progress.add_task(f"Translating into {target}", total=len(lines))
            for first in range(0, len(lines), CHUNK_LINES):
                try:
                    translated += interpreter.translate_text(
                        lines[first : first + CHUNK_LINES], source, target, first + 1, terms
                    )
                except BadFile as error:
                    raise BadFile(f"{file}, {error}") from error
                progress.update(bar, completed=len(translated))
        yield target, "".join(line + "\n" for line in translated)


def _translate_audio(
    interpreter: "Interpreter", file: Path, source: str, targets: list[str], terms: GlossaryTable, output_format: Format
) -> Iterator[tuple[str, str]]:
    """A file that is cut short gives the text that it holds, and then its error."""
    from booth.audio.files import audio_seconds, stream_audio

    passages: dict[str, list[Passage]] = {target: [] for target in targets}
    seconds, failure = audio_seconds(file), None
    events = interpreter.interpret(stream_audio(file), source, [code for code in targets if code != AUTO], terms)

    def shown(event: Event) -> Event:
        if isinstance(event, Text):
            progress.update(bar, completed=event.audio_time)
        elif isinstance(event, Language):
            log.info("%s is in %s", file, language_name(event.language))
        return event

    try:
        with progress_bar() as progress:
            bar = progress.add_task("Translating", total=seconds)
            gather(map(shown, events), passages)
    except BadFile as error:
        failure = error
    if not failure or any(passages.values()):
        for language, own in passages.items():
            yield language, WRITERS[output_format](own, language)
    if failure:
        raise failure
