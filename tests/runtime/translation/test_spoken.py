import pytest

from booth.translation.spoken import as_written


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("Two thousand three hundred people came in nineteen eighty four.", "2300 people came in 1984."),
        ("It cost three point five million, or a hundred and twenty each.", "It cost 3.5 million, or 120 each."),
        ("Count eleven twelve thirteen fourteen", "Count 11 12 13 14"),
        ("It grew by eight percent, or twenty per cent.", "It grew by 8%, or 20%."),
        ("The G P U is hot.", "The GPU is hot."),
    ],
)
def test_numbers_and_spelt_names_are_joined(spoken, written):
    assert as_written(spoken) == written


@pytest.mark.parametrize("text", ["No one came a second time.", "Am I A student?", "Plan B I said", "One of the two."])
def test_ordinary_words_stay(text):
    assert as_written(text) == text
