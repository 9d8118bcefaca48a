import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from booth.cli.messages import show_error
from booth.cli.options import (
    NO_WORDS,
    Channel,
    DeviceName,
    GlossaryFile,
    RecognizerName,
    Source,
    Targets,
    Track,
    TranslatorNames,
    WhisperName,
    split_targets,
)
from booth.console import progress_bar
from booth.errors import BadFile
from booth.inference.catalog import DEFAULT_RECOGNIZER
from booth.languages import AUTO, language_code, language_name
from booth.protocol import Done, Event, GlossaryTable, Language, Text
from booth.text.controls import without_controls
from booth.text.files import read_lines, write_text
from booth.text.formats import WRITERS, Format
from booth.text.segments import Segment, gather

if TYPE_CHECKING:
    from booth.audio.files import AudioFile
    from booth.interpreter import Interpreter

CHUNK_LINES = 2048
LONGEST_LINE = 2_000_000  # characters: a long book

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
    track: Track = None,
    channel: Channel = None,
    device: DeviceName = "auto",
) -> None:
    """Translate files, without a server. Where --to is the source, or is left out, they are transcribed."""
    from booth.audio.files import AudioFile
    from booth.glossary import read_glossary
    from booth.interpreter import Interpreter

    languages = list(dict.fromkeys(map(language_code, split_targets(targets) or [source])))
    if text and not (targets and output_format == "txt"):
        raise BadParameter("--text needs --to, and writes txt only")
    if text and (track or channel):
        raise BadParameter("--track and --channel are for audio, and not for --text")
    if output_format in ("srt", "vtt") and len(files) * len(languages) > 1 and not output_dir:
        raise BadParameter("subtitles for several files or languages need --output-dir")
    outputs = _plan_outputs(files, glossary, languages, output_format, output_dir) if output_dir else {}

    terms = read_glossary(glossary, source) if glossary else {}
    interpreter = Interpreter(recognizer, translators, device=device, whisper=whisper)
    failed = False
    for file in files:
        try:
            if text:
                results = _translate_text(interpreter, file, source, languages, terms)
            else:
                audio = AudioFile(file, track=track, channel=channel, language=source)
                results = _translate_audio(interpreter, audio, source, languages, terms, output_format)
            for language, result in results:
                if output_dir:
                    write_text(outputs[file, language if language in languages else AUTO], result)
                else:
                    sys.stdout.write(result)
                    sys.stdout.flush()
        except BadFile as error:  # the other files are still worth doing
            show_error(error)
            failed = True
    raise Exit(failed)


def _identity(path: Path) -> tuple[int, int] | str:
    """The same for all of a file's names: its links, and its spellings where the disk ignores case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _plan_outputs(
    files: list[Path], glossary: Path | None, languages: list[str], suffix: str, folder: Path
) -> dict[tuple[Path, str], Path]:
    outputs = {(file, code): folder / f"{file.stem}.{code}.{suffix}" for file in files for code in languages}
    inputs = {_identity(path): path for path in (*files, glossary) if path}
    taken: dict[Path, Path] = {}
    for (file, _), output in outputs.items():
        if overwritten := inputs.get(_identity(output)):
            raise BadFile(f"{output} would overwrite the input {overwritten}. Choose another --output-dir.")
        if (other := taken.setdefault(output, file)) != file:
            raise BadFile(f"{file} and {other} both need {output}. Rename one, or translate them separately.")
    folder.mkdir(parents=True, exist_ok=True)
    return outputs


def _translate_text(
    interpreter: Interpreter, file: Path, source: str, targets: list[str], terms: GlossaryTable
) -> Iterator[tuple[str, str]]:
    lines = [without_controls(line) for line in read_lines(file, LONGEST_LINE)]
    if not any(line.strip() for line in lines):
        log.warning("%s has no words.", file)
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
    interpreter: Interpreter,
    audio: AudioFile,
    source: str,
    targets: list[str],
    terms: GlossaryTable,
    output_format: Format,
) -> Iterator[tuple[str, str]]:
    """A file that is cut short gives the text that it holds, and then its error."""
    segments: dict[str, list[Segment]] = {target: [] for target in targets}
    failure = None
    events = interpreter.interpret(audio, source, [code for code in targets if code != AUTO], terms)

    def shown(event: Event) -> Event:
        if isinstance(event, Text):
            progress.update(bar, completed=event.audio_time)
        elif isinstance(event, Language):
            log.info("%s is in %s", audio.path, language_name(event.language))
        elif isinstance(event, Done) and not event.stats.words:
            log.warning(NO_WORDS, audio.path)
        return event

    try:
        with progress_bar() as progress:
            bar = progress.add_task("Translating", total=audio.seconds)
            gather(map(shown, events), segments)
    except BadFile as error:
        failure = error
    if not failure or any(segments.values()):
        for language, own in segments.items():
            yield language, WRITERS[output_format](own, language)
    if failure:
        raise failure
