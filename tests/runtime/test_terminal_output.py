"""Control characters in files, in their names and from a server never reach the terminal."""

import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from booth.protocol import Language, Notice, Ready, Text, TimedWord
from booth_client.terminal import caption
from tests.helpers import booth

CONTROLS = "\x1b\x9b\x07\u202e"


def test_the_command_prints_no_controls(toy_options, tmp_path):
    (tmp_path / "notes.txt").write_text(f"a{CONTROLS}b pu{CONTROLS}mp\n", encoding="utf-8")
    (tmp_path / f"empty{CONTROLS}.txt").touch()
    files = "notes.txt", f"empty{CONTROLS}.txt", f"gone{CONTROLS}.txt"
    options = "--from", "en", "--to", "en", *toy_options
    done = booth("translate", "--text", *files, *options, cwd=tmp_path)
    assert done.stdout == "ab pump\n"
    assert done.stderr == "empty.txt has no words.\nbooth: gone.txt: No such file or directory\n"


@pytest.mark.parametrize("as_json", [False, True])
async def test_captions_show_no_controls_from_a_server(capsys, as_json):
    word = TimedWord(text=f" Hel{CONTROLS}lo", start=0, end=1)
    text = {"commit": word.text, "draft": CONTROLS, "words": [word]}

    async def interpret(audio):
        yield Language(language=f"x-{CONTROLS}", probability=1)
        yield Notice(code="odd", message=f"Mind{CONTROLS}\nthis")
        yield Text(language=f"en{CONTROLS}", segment=0, final=True, start=0, end=1, **text)

    @asynccontextmanager
    async def opening():
        yield SimpleNamespace(ready=Ready(stream_id="", source=f"en{CONTROLS}", targets=[]), interpret=interpret)

    assert await caption(opening(), None, as_json, paced=False) == {"en": " Hello"}
    printed = capsys.readouterr()
    assert printed.err.splitlines()[:2] == ["The language is x-", "Mind this"]
    if as_json:
        assert json.loads(printed.out.splitlines()[-1])["words"][0]["text"] == " Hello"
    else:
        assert printed.out == "en  Hello\n"
