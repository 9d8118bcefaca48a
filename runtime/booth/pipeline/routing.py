"""The stage that makes the others."""

from collections.abc import Sequence
from functools import partial

from booth.jobs import Plan, in_background
from booth.languages import AUTO
from booth.pipeline.builder import StreamBuilder, Translations
from booth.pipeline.detection import Detection
from booth.pipeline.stages import Recognition, Stage, Target
from booth.pipeline.stream import Stream
from booth.protocol import Event
from booth.text.tracks import TextTrack


class Routing(Stage):
    """Keeps a stream's stages in line with its source and its targets, whenever either changes, or the routes do."""

    name = "audio"
    depth = 0

    def __init__(self, stream: Stream, builder: StreamBuilder) -> None:
        self._stream = stream
        self._builder = builder
        self._source: str | None = None
        self._wanted: tuple[str, ...] = ()
        self._revision = builder.routes.revision
        self._detection: Detection | None = None
        self._targets: dict[str, Target] = {}  # dropped ones too, so that one which returns repeats nothing

    def is_due(self) -> bool:
        current = self._stream.transcript.language, self._stream.targets, self._builder.routes.revision
        return (self._source, self._wanted, self._revision) != current

    def plan(self) -> Plan[Sequence[Event]]:
        stream = self._stream
        source = stream.transcript.language
        is_new_source = source != self._source
        self._source = source
        self._wanted = stream.targets
        self._revision = self._builder.routes.revision
        recognizer = self._builder.routes.recognizer_of(source).name
        if source == AUTO:
            if is_new_source:
                identifier = yield from in_background(self._builder.identifier)
                self._detection = Detection(identifier, stream.transcript, recognizer)
                stream.stages.append(self._detection)
            return []

        built = yield from in_background(partial(self._builder.translations, source, self._wanted))
        if is_new_source:
            transcriber = yield from in_background(partial(self._builder.transcriber, source))
            stream.stages.append(Recognition(transcriber, stream.transcript, recognizer))
            if self._detection:
                transcriber.add(self._detection.held)
                stream.stages.remove(self._detection)
                self._detection = None
        self._connect(built)
        return built.notices

    def _connect(self, built: Translations) -> None:
        stream = self._stream
        stream.transcript.followers.clear()
        for target in self._targets.values():
            target.translation.followers.clear()
            target.is_wanted = False

        tracks: dict[str, tuple[TextTrack, int]] = {stream.transcript.language: (stream.transcript, Recognition.depth)}
        for hop, new in built.translations.items():
            if new.language not in self._targets:
                new.restore(stream.past.events, has_started=stream.past.segment > 0)
                self._targets[new.language] = Target(new, stream.history, hop.model.name if hop.model else None)
            target = self._targets[new.language]
            followed, depth = tracks[new.source]
            target.translation.follow(followed)
            target.depth = depth + 1
            target.is_wanted = True
            target.is_shown = new.language in built.shown
            tracks[new.language] = target.translation, target.depth
            if target not in stream.stages:
                stream.stages.append(target)
