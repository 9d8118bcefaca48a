"""Which of a room's languages get text from its speaker, and why the others don't."""

from typing import NamedTuple

from booth.errors import ModelUnavailable
from booth.languages import AUTO, ENGLISH, language_name
from booth.pipeline.routes import Routes
from booth.rooms.room import Room

NO_ROUTE = "no_route"


class Missing(NamedTuple):
    """A language of a room that gets no text, with the warning for its listeners and the speaker."""

    language: str
    code: str
    message: str


class Coverage:
    """What the server's models can do for a room's latest speaker."""

    def __init__(self, routes: Routes) -> None:
        self._routes = routes

    def offered(self, room: Room) -> list[str]:
        """The languages that the room has, or could be given."""
        return sorted({*room.languages, *self._reachable(ENGLISH), *self._reachable(_source(room) or ENGLISH)})

    def routed(self, room: Room, languages: list[str]) -> list[str]:
        """Those that have a route from the speaker's language. While that is unknown, any may."""
        source = _source(room)
        reachable = self._reachable(source) if source else set(languages)
        return [code for code in languages if code in reachable]

    def missing(self, room: Room) -> list[Missing]:
        if not room.speaker:
            return []
        routed = self.routed(room, room.languages)
        missing = []
        for code in room.languages:
            if code not in routed:
                cause = f"this server can't translate {language_name(room.speaker.source)} into it"
                missing.append(Missing(code, NO_ROUTE, f"There is no text in {language_name(code)}: {cause}."))
            elif code in room.speaker.failed_languages:
                message = f"There is no text in {language_name(code)}: its model did not load."
                missing.append(Missing(code, ModelUnavailable.code, message))
        return missing

    def unloaded(self, room: Room) -> list[str]:
        """The room's languages whose route has a model that is not in memory."""
        source = _source(room)
        routes = {code: self._routes.route(source, code) for code in room.languages} if source else {}
        return [code for code, hops in routes.items() if any(hop.model and not hop.model.is_loaded for hop in hops)]

    def _reachable(self, source: str) -> set[str]:
        return {source, *self._routes.targets(source)}


def _source(room: Room) -> str | None:
    return room.speaker.source if room.speaker and room.speaker.source != AUTO else None
