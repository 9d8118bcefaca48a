"""Characters that act on a terminal, a file's format or the text around them, and are never shown."""

import re

_BREAKS = re.compile("[\t\n\v\f\r\x1c-\x1f\x85\u2028\u2029]")
_CONTROLS = re.compile(
    "[\x00-\x1f\x7f-\x9f"  # C0 and C1, which start a terminal's escape sequences
    "\u202a-\u202e\u2066-\u206f"  # changes of direction or shaping that last until they are closed
    "\ufeff\ufff9-\ufffb]"  # a stray byte order mark, and annotations that hide text
)
_SURROGATES = re.compile("[\ud800-\udfff]")  # from JSON's escapes or an undecodable file name. UTF-8 can't hold them


def without_controls(text: str) -> str:
    """The text as one line that is safe to print and to save. A tab or a line break becomes a space.

    What scripts need stays: joiners and non-joiners, zero-width spaces, direction marks and variation selectors.
    """
    if text.isprintable():
        return text
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub("", _BREAKS.sub(" ", text)))
