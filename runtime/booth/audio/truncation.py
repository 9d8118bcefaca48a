"""Whether a media file holds all that it declares. FFmpeg reads most cut files to their end without complaint."""

import os
import re
from typing import IO

import av
from av.container import InputContainer

SHORTFALL_SECONDS = 0.5  # headers count codec delays and padding
UNKNOWN_RIFF_SIZE = 0x7FFF_0000  # writers to a pipe put a number at least this large
PEEKED_BYTES = 1 << 17  # more than an Ogg page

_DURATION_TAG = re.compile(r"(\d{1,9}):(\d\d?):(\d\d?(?:\.\d*)?)")


def declared_seconds(container: InputContainer, stream: av.AudioStream) -> float | None:
    tagged = _DURATION_TAG.match(stream.metadata.get("DURATION", ""))
    if tagged and container.format.name.startswith("matroska"):
        hours, minutes, seconds = map(float, tagged.groups())
        return 3600 * hours + 60 * minutes + seconds
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base
    return None


def is_cut_short(
    file: IO[bytes], container: InputContainer, stream: av.AudioStream, reached: float, others_reached: float
) -> bool:
    """`reached` is the time at which the track's decoded audio ends, and `others_reached` is for the other streams."""
    size = file.seek(0, os.SEEK_END)
    kind = container.format.name
    file.seek(0)
    head = file.read(PEEKED_BYTES)
    file.seek(max(0, size - PEEKED_BYTES))
    tail = file.read()
    if head.startswith(b"RIFF") and size < int.from_bytes(head[4:8], "little") < UNKNOWN_RIFF_SIZE:
        return True
    if kind == "ogg":  # a page has 27 bytes of header, the last of which counts the segment lengths that follow
        page = tail[tail.rfind(b"OggS") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    if kind in ("aac", "mp3") and b"Xing" not in head and b"Info" not in head:
        return False  # its duration is FFmpeg's guess from the first frames' bit rate
    if not kind.startswith("mov"):  # elsewhere, a track that is shorter than the video may declare the whole's duration
        reached = max(reached, others_reached)
    return reached < (declared_seconds(container, stream) or 0) - SHORTFALL_SECONDS
