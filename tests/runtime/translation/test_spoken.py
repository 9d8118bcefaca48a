import pytest

from booth.translation.spoken import as_written, without_open_quantity


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("The G P U is hot.", "The GPU is hot."),
        ("Um, we tried, uh, both.", "We tried, both."),
        ("It works, um.", "It works."),
        ("Ten of five thousand and ninety words.", "Ten of 5090 words."),
        ("We start at half past eight.", "We start at 8:30."),
        ("From a quarter to one until ten past two.", "From 12:45 until 2:10."),
        ("It's twenty to nine, so come at nine oh five.", "It's 8:40, so come at 9:05."),
        ("At 12 a.m., at 7.15pm, or at eight thirty p.m.", "At 0:00, at 19:15, or at 20:30."),
        ("Uh.", ""),
        ("Uh, erm...", ""),
    ],
)
def test_spelt_names_are_joined_and_hesitations_left_out(spoken, written):
    assert as_written(spoken) == written


@pytest.mark.parametrize(
    "text",
    [
        "Am I A student?",
        "Plan B I said",
        "Uh-oh, the ER is full.",
        "It is 5 mm wide, like an umbrella.",
        "At five to ten metres, from five to ten.",
        "I am at 3.15, and two amps.",
    ],
)
def test_ordinary_words_stay(text):
    assert as_written(text) == text


@pytest.mark.parametrize(
    ("unfinished", "settled"),
    [
        ("There were two hundred ninety", "There were"),
        ("We meet at half past", "We meet at"),
        ("It is ten to", "It is"),
        ("Ten came to", "Ten came to"),
    ],
)
def test_a_number_waits_for_the_word_after_it(unfinished, settled):
    assert without_open_quantity(unfinished) == settled
