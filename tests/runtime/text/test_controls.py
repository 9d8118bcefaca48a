import unicodedata

import pytest

from booth.text.controls import without_controls


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("\x1b[2Jpump\x00\x07", "[2Jpump"),
        ("\x9b31mred", "31mred"),
        ("abc\u202edef\u2066", "abcdef"),
        ("one\ntwo\tthree\u2028four", "one two three four"),
        ("caf\udce9.txt", "caf\ufffd.txt"),
    ],
)
def test_controls_are_removed(text, clean):
    assert without_controls(text) == clean


@pytest.mark.parametrize(
    "text",
    [
        "می\u200cخواهم",
        "क्\u200dष",
        "👩\u200d🔬 ❤\ufe0f",
        "ภาษา\u200bไทย",
        "שלום!\u200f",
        "«\u202foui\u00a0»",
        "ᠮᠣ\u180eᠠ",
    ],
)
def test_what_scripts_need_stays(text):
    assert without_controls(text) == text


def test_no_control_in_unicode_is_left():
    clean = without_controls("".join(map(chr, range(0x10000))))
    assert not {unicodedata.category(letter) for letter in clean} & {"Cc", "Cs", "Zl", "Zp"}
    lasting = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    assert not {unicodedata.bidirectional(letter) for letter in clean} & lasting
