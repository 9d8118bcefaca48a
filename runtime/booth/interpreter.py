"""Booth in your own process: files, text and live streams. The server and the commands are built on it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from booth.arrays import Floats
from booth.audio.features import FRAME_SECONDS, SAMPLE_RATE
from booth.audio.files import AudioFile, read_audio
from booth.audio.vad import FILE_SILENCE_FRAMES, SILENCE_FRAMES
from booth.errors import BadFile
from booth.glossary import Glossary
from booth.inference.catalog import DEFAULT_MAX_STREAMS, DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR
from booth.jobs import complete
from booth.languages import choose_language, language_code, with_scripts
from booth.pipeline.builder import StreamBuilder, term_pairs, translator_of
from booth.pipeline.pool import ModelPool, required
from booth.pipeline.routes import Routes
from booth.pipeline.routing import Routing
from booth.pipeline.step import Step
from booth.pipeline.stream import NO_PAST, Past, Stream
from booth.protocol import Event, GlossaryTable, Latency, Text
from booth.recognition.recognizer import Recognizer
from booth.sample import SAMPLE
from booth.text.segments import Segment, gather
from booth.translation.bulk import translate_lines
from booth.translation.terms import Terms
from booth.translation.translator import Translator

FILE_BATCH_FRAMES = round(240 / FRAME_SECONDS)  # speech gathered before a step, so that its sentences fill a batch
SLOTS_AT_A_TIME = 64  # without a cap on the streams

log = logging.getLogger(__name__)


class Interpreter:
    """The models, and the streams, files and text that they interpret. Advance streams from one thread.

    Models load when first needed, and are exported first if they never were. They are hub names, checkpoint
    folders or bundle folders. With `fixed_step`, steps never lengthen, which makes live text independent of timing
    and load. `device` is auto, cpu, cuda, cuda:N or webgpu. `model_memory` is in MB.
    """

    def __init__(
        self,
        recognizer: str | Path = DEFAULT_RECOGNIZER,
        translator: str | Path | Sequence[str | Path] = DEFAULT_TRANSLATOR,
        max_streams: int | None = DEFAULT_MAX_STREAMS,
        fixed_step: bool = False,
        device: str = "auto",
        whisper: str | Path | None = None,
        model_memory: float | None = None,
    ) -> None:
        translators = [str(translator)] if isinstance(translator, str | Path) else list(map(str, translator))
        self.slots = max_streams or SLOTS_AT_A_TIME
        self.fixed_step = fixed_step
        self.routes = Routes(str(recognizer), translators, str(whisper) if whisper else None, device, self.slots)
        self.pool = ModelPool(model_memory, max_streams)

    @property
    def recognizer(self) -> Recognizer:
        return required(self.routes.recognizer.loaded.recognizer)

    @property
    def translator(self) -> Translator:
        return required(self.routes.named_translators[0].loaded.translator)

    @property
    def first_route(self) -> tuple[str, list[str]]:
        """A source and its targets, which the recognizer and the first translator serve."""
        first = self.routes.named_translators[0].manifest
        sources = self.routes.recognizer.manifest.sources
        source = next((code for code in first.sources if code in sources), sources[0])
        return source, first.targets[:1] if source in first.sources else []

    def describe(self, role: str) -> dict[str, str]:
        """The checkpoint, precision, device and provider of the "recognizer" or the first "translator"."""
        return (self.routes.recognizer if role == "recognizer" else self.routes.named_translators[0]).describe()

    def prepare(self) -> None:
        """Exports every model that is missing. After this, nothing is downloaded."""
        if failure := self.routes.prepare():
            log.warning("%s, so the languages that need it are not served.", failure)

    def warm_up(self) -> None:
        """Runs the first models once, so that the first stream doesn't pay for it. CUDA keeps what it records for one
        thread, so call this on the one that will advance the streams."""
        stream = self.open(*self.first_route)
        with closing(self.pool.lease()) as lease:
            required(lease.hold(self.routes.named_translators[0]).translator).warm_up(self.slots)
        stream.feed(read_audio(SAMPLE)[:SAMPLE_RATE])
        stream.end()
        self.advance(stream)

    def open(
        self,
        source: str,
        targets: Sequence[str] = (),
        latency: Latency | None = "balanced",
        client_rate: int = SAMPLE_RATE,
        glossary: GlossaryTable | None = None,
        past: Past = NO_PAST,
        in_room: bool = False,
        stretch_frames: int | None = None,
    ) -> Stream:
        """A stream, which holds one of `max_streams` slots until it is done or closed. It blocks while models load.

        Without a `latency` it works in whole sentences, and takes no slot. In a room, a target that can't be reached
        is left out.
        """
        source, targets = (self.routes.spoken(source), targets) if in_room else self.routes.choose(source, targets)
        terms = Glossary(glossary)
        lease = self.pool.lease(is_live=bool(latency))
        with ExitStack() as undo:
            undo.callback(lease.close)
            builder = StreamBuilder(self.routes, lease, terms, latency, in_room, self.fixed_step, stretch_frames)
            stream = Stream(source, SILENCE_FRAMES if latency else FILE_SILENCE_FRAMES, client_rate, past, lease.close)
            stream.retarget(targets)
            routing = Routing(stream, builder)
            stream.stages.append(routing)
            stream.emit(complete(routing.plan()))
            undo.pop_all()
        return stream

    def advance(self, *streams: Stream) -> None:
        """Does all the work that is due on these streams, in shared batches."""
        while due := [stream for stream in streams if stream.is_due()]:
            Step(due).run()

    def interpret(
        self, audio: Iterable[Floats], source: str, targets: Sequence[str] = (), glossary: GlossaryTable | None = None
    ) -> Iterator[Event]:
        """The events for a recording, given as pieces of 16 kHz mono. It is decoded in whole sentences.

        If reading the audio fails, the events for what was read come before the error. An `AudioFile`'s events have
        its container's times.
        """
        return self._run(self.open(source, targets, latency=None, glossary=glossary), audio)

    def translate_file(
        self,
        path: str | Path,
        source: str,
        targets: Sequence[str] = (),
        glossary: GlossaryTable | None = None,
        *,
        track: int | None = None,
        channel: int | None = None,
    ) -> dict[str, list[Segment]]:
        """The sentences of an audio or video file, by language code. The source's are the transcript.

        `track` and `channel` count from 1, and are chosen as `AudioFile` says where they are left out.
        """
        audio = AudioFile(path, track=track, channel=channel, language=source)
        segments: dict[str, list[Segment]] = {language_code(language): [] for language in (source, *targets)}
        return gather(self.interpret(audio, source, targets, glossary), segments)

    def translate_text(
        self, lines: Sequence[str], source: str, target: str, first_line: int = 1, glossary: GlossaryTable | None = None
    ) -> list[str]:
        """One translation for each line, which may hold several sentences. Errors count lines from `first_line`."""
        if language_code(source) == language_code(target):
            return list(lines)
        readable = with_scripts([code for model in self.routes.translators for code in model.manifest.sources])
        source = choose_language(source, readable, "Booth can't translate text from")
        target = self.routes.target(source, target, spoken=False)
        hops = self.routes.route(source, target, spoken=False)
        for hop, pairs in term_pairs(Glossary(glossary), hops, [target]).items():
            with closing(self.pool.lease()) as lease:
                translator = translator_of(hop, lease)
                terms = Terms(pairs, translator.common_words)
                lines = translate_lines(translator, hop.source, hop.target, terms, lines, first_line)
        return list(lines)

    def _run(self, stream: Stream, audio: Iterable[Floats]) -> Iterator[Event]:
        def events() -> Iterator[Event]:
            for event in stream.take_events():
                if isinstance(audio, AudioFile) and isinstance(event, Text):
                    event = audio.timeline.retime(event)
                yield event

        failure = None
        with closing(stream):
            try:
                for samples in audio:
                    stream.feed(samples)
                    if stream.backlog >= FILE_BATCH_FRAMES:
                        self.advance(stream)
                        yield from events()
            except BadFile as error:
                failure = error
            stream.end()
            self.advance(stream)
            yield from events()
        if failure:
            raise failure
