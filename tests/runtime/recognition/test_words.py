import pytest

from booth.recognition.words import Word, reliable_start


@pytest.mark.parametrize(
    ("draft", "reliable"),
    [
        ({"we": 1, "went": 1, "ho": 1}, " we went"),
        ({"we": 1, "went": 1, "home.": 1}, " we went home."),
        ({"from": 1, "Toronto": 0.4, "and": 1, "we": 1}, " from"),
        ({"have": 1, "ten": 1, "hundred": 1, "of": 1}, " have"),
    ],
)
def test_a_translator_reads_no_draft_word_that_may_change(draft, reliable):
    words = [Word(" " + text, 0, 1, probability) for text, probability in draft.items()]
    assert reliable_start(words, least_probability=0.6) == reliable
