"""One step of many streams, with each model run on all their work at once."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from booth.engine.graph import graph_clock
from booth.recognition.recognizer import Recognizer
from booth.stream import Stream
from booth.translation.translator import Sentence, Translator


@contextmanager
def timed(stage: str, streams: Sequence[Stream]) -> Iterator[None]:
    started, in_graphs = time.perf_counter(), graph_clock.seconds
    yield
    for stream in streams:
        stream.stage_seconds[stage] += (time.perf_counter() - started) / len(streams)
        stream.graph_seconds += (graph_clock.seconds - in_graphs) / len(streams)


def advance(recognizer: Recognizer, streams: Sequence[Stream], on_transcript: Callable[[], None] | None = None) -> None:
    """Steps streams that are due. `on_transcript` lets their words go out before the translator runs."""
    with timed("encoder", streams):
        jobs = [stream.listener.jobs() for stream in streams]
        every_job = [job for own in jobs for job in own]
        encoded = recognizer.encode(every_job)
    with timed("transducer", streams):
        recognizer.decode(encoded)
        for stream, own in zip(streams, jobs, strict=True):
            stream.recognized(own)
    if on_transcript:
        on_transcript()

    asked = [[translation.sentences() for translation in stream.translations] for stream in streams]
    batches: dict[Translator, list[Sentence]] = {}
    for stream, by_language in zip(streams, asked, strict=True):
        for translation, sentences in zip(stream.translations, by_language, strict=True):
            batches.setdefault(translation.translator, []).extend(sentences)
    with timed("translator", [stream for stream, by_language in zip(streams, asked, strict=True) if any(by_language)]):
        for translator, sentences in batches.items():
            translator.translate(sentences)
    for stream, by_language in zip(streams, asked, strict=True):
        stream.translated(by_language)
