"""Which of a file's audio tracks to hear. Tracks are counted from 1, among the audio ones alone."""

from av import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from booth.languages import base_language, is_language, language_code, language_name

ASIDES = Disposition.comment | Disposition.visual_impaired | Disposition.descriptions


def _language(track: AudioStream) -> str | None:
    tag = track.language or ""
    return base_language(language_code(tag)) if is_language(tag) else None


def ranked_tracks(container: InputContainer, language: str | None) -> list[int]:
    """Their numbers, best first: by the language that is expected, then by the file's default, then in order."""
    expected = base_language(language_code(language)) if language else None
    tracks = dict(enumerate(container.streams.audio, 1))

    def merit(number: int) -> tuple[bool, ...]:
        track = tracks[number]
        matches = expected is not None and _language(track) == expected
        return matches, not track.disposition & ASIDES, bool(track.disposition & Disposition.default)

    return sorted(tracks, key=merit, reverse=True)


def describe_tracks(container: InputContainer) -> str:
    """Such as "1 (French, default), 2 (English), 3"."""
    described = []
    for number, track in enumerate(container.streams.audio, 1):
        code = _language(track)
        traits = [language_name(code)] if code else []
        if track.disposition & Disposition.default:
            traits.append("default")
        described.append(f"{number} ({', '.join(traits)})" if traits else str(number))
    return ", ".join(described)
