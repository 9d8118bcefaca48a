"""Booth in your own process: files, text and live streams. The server and the commands are built on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from booth.arrays import Floats
from booth.audio.features import FRAME_SECONDS, SAMPLE_RATE
from booth.audio.files import read_audio, stream_audio
from booth.engine.batching import advance
from booth.engine.bundle import Bundle
from booth.engine.catalog import DEFAULT_MAX_STREAMS, DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR
from booth.engine.loading import Model, Placed
from booth.errors import BadFile
from booth.languages import choose_language, language_code
from booth.latency import POLICIES
from booth.passages import Passage, gather
from booth.protocol import Event, Latency
from booth.recognition.drafted import DraftedListener
from booth.recognition.live import LiveListener
from booth.recognition.recognizer import Recognizer
from booth.recognition.whole import WholeListener
from booth.sample import SAMPLE
from booth.sentences import split_sentences
from booth.stream import Stream
from booth.translation.incremental import Caution, Translation
from booth.translation.translator import MAX_SOURCE_TOKENS, Sentence, Translator

FILE_BATCH_FRAMES = round(240 / FRAME_SECONDS)  # speech gathered before a step, so that its sentences fill a batch


class Interpreter:
    """Models load when first needed, and are exported first if they never were. Use it from one thread at a time.

    `recognizer` and `translator` are hub names, checkpoint folders or bundle folders. With `fixed_step`, steps never
    lengthen, which makes live text independent of timing and load. `device` is auto, cpu, cuda, cuda:N or webgpu.
    """

    def __init__(
        self,
        recognizer: str | Path = DEFAULT_RECOGNIZER,
        translator: str | Path = DEFAULT_TRANSLATOR,
        max_streams: int = DEFAULT_MAX_STREAMS,
        fixed_step: bool = False,
        device: str = "auto",
    ) -> None:
        self._recognizer = Model(str(recognizer), "recognizer", device, lambda placed: Recognizer(placed, max_streams))
        self._translator = Model(str(translator), "translator", device, Translator)
        self._max_streams, self._fixed_step = max_streams, fixed_step

    @classmethod
    def of(cls, recognizer: Placed, translator: Placed, max_streams: int = DEFAULT_MAX_STREAMS) -> "Interpreter":
        """For bundles that are already on their devices."""
        interpreter = cls(max_streams=max_streams, fixed_step=True, device="cpu")
        interpreter._recognizer.placed, interpreter._translator.placed = recognizer, translator
        return interpreter

    @property
    def recognizer_bundle(self) -> Bundle:
        return self._recognizer.placed.bundle

    @property
    def translator_bundle(self) -> Bundle:
        return self._translator.placed.bundle

    @property
    def recognizer(self) -> Recognizer:
        return self._recognizer.loaded

    @property
    def translator(self) -> Translator:
        return self._translator.loaded

    def describe(self, role: str) -> dict[str, str]:
        """The checkpoint, precision, device and provider of the "recognizer" or the "translator"."""
        return (self._recognizer if role == "recognizer" else self._translator).describe()

    def routes(self) -> dict[str, list[str]]:
        """The targets of each spoken language."""
        return {source: self._targets_of(source) for source in self.recognizer_bundle.manifest.sources}

    def warm_up(self) -> None:
        """Runs every graph once, so that the first stream doesn't pay for it. CUDA keeps what it records for one
        thread, so call this on the one that will advance the streams."""
        self.translator.decode.warm_up(self._max_streams)
        source, targets = max(self.routes().items(), key=lambda route: len(route[1]))
        stream = self.open(source, targets)
        stream.feed(read_audio(SAMPLE)[:SAMPLE_RATE])
        stream.end()
        self.advance(stream)

    def open(
        self, source: str, targets: Sequence[str] = (), latency: Latency = "balanced", client_rate: int = SAMPLE_RATE
    ) -> Stream:
        """A live stream. It holds one of `max_streams` slots until it is done or closed."""
        policy = POLICIES[latency]
        pace = replace(policy.pace, max_step=policy.pace.min_step) if self._fixed_step else policy.pace
        source = self._spoken(source)
        translations = self._translations(source, targets, policy.caution)
        # Outside English, Parakeet's windows make about twice the errors of whole utterances.
        in_windows = source == "en" or latency == "low" or self.recognizer_bundle.manifest.family != "parakeet"
        listener = (LiveListener if in_windows else DraftedListener)(self.recognizer, pace)
        return Stream(source, listener, translations, client_rate)

    def advance(self, *streams: Stream) -> None:
        """Does all the work that is due on these streams, in shared batches."""
        while due := [stream for stream in streams if stream.due()]:
            advance(self.recognizer, due)

    def interpret(self, audio: Iterable[Floats], source: str, targets: Sequence[str] = ()) -> Iterator[Event]:
        """The events for a recording, given as pieces of 16 kHz mono. It is decoded in whole sentences.

        If reading the audio fails, the events for what was read come before the error.
        """
        source = self._spoken(source)
        translations = self._translations(source, targets, None)
        return self._run(Stream(source, WholeListener(self.recognizer), translations, SAMPLE_RATE), audio)

    def translate_file(self, path: str | Path, source: str, targets: Sequence[str] = ()) -> dict[str, list[Passage]]:
        """The sentences of an audio or video file, by language code. The source's are the transcript."""
        passages: dict[str, list[Passage]] = {language_code(language): [] for language in (source, *targets)}
        return gather(self.interpret(stream_audio(Path(path)), source, targets), passages)

    def translate_text(self, lines: Sequence[str], source: str, target: str, first_line: int = 1) -> list[str]:
        """One translation for each line, which may hold several sentences. Errors count lines from `first_line`."""
        if language_code(source) == language_code(target):
            return list(lines)
        source = choose_language(source, self.translator_bundle.manifest.sources, "Booth can't translate from")
        target = self._target(source, target)
        by_line = [[Sentence(text, target) for text in split_sentences(line)] for line in lines]
        for number, sentences in enumerate(by_line, first_line):
            if any(self.translator.is_too_long(sentence) for sentence in sentences):
                raise BadFile(f"line {number}: a sentence has more than {MAX_SOURCE_TOKENS} tokens")
        self.translator.translate([sentence for sentences in by_line for sentence in sentences], in_bulk=True)
        return ["".join(map(self.translator.render, sentences)).lstrip() for sentences in by_line]

    def _run(self, stream: Stream, audio: Iterable[Floats]) -> Iterator[Event]:
        failure = None
        try:
            for samples in audio:
                stream.feed(samples)
                if stream.listener.backlog >= FILE_BATCH_FRAMES:
                    self.advance(stream)
                    yield from stream.take_events()
        except BadFile as error:
            failure = error
        stream.end()
        self.advance(stream)
        yield from stream.take_events()
        if failure:
            raise failure

    def _spoken(self, source: str) -> str:
        return choose_language(source, self.recognizer_bundle.manifest.sources, "Booth can't recognize")

    def _targets_of(self, source: str) -> list[str]:
        manifest = self.translator_bundle.manifest
        return manifest.targets if source in manifest.sources else []

    def _target(self, source: str, target: str) -> str:
        return choose_language(target, self._targets_of(source), f"Booth can't translate {source} into")

    def _translations(self, source: str, targets: Sequence[str], caution: Caution | None) -> list[Translation]:
        codes = [self._target(source, target) for target in targets if language_code(target) != source]
        return [Translation(code, self.translator, caution) for code in dict.fromkeys(codes)]
