"""The reply to `POST /v1/glossary`. Run as a program, this reads the file from standard input and writes the reply."""

import os
import sys

from pydantic_core import to_json

from booth.errors import BadFile
from booth.glossary import parse_glossary

REFUSED = 3  # the exit status where the output is a message
NICENESS = 5  # live speech comes first, and a busy machine still leaves this a quarter of a core


def glossary_reply(data: bytes, source: str, details: bool) -> bytes:
    parsed = parse_glossary(data, source)
    if details:
        return to_json({"table": parsed.table, "text": parsed.sheet.as_csv(), "notices": parsed.notices})
    return to_json(parsed.table)


def _main(source: str, details: str) -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    try:
        sys.stdout.buffer.write(glossary_reply(sys.stdin.buffer.read(), source, bool(details)))
    except BadFile as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(REFUSED)


if __name__ == "__main__":
    _main(*sys.argv[1:])
