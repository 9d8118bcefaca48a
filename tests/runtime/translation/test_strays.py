import pytest

from booth.translation.guards import is_hesitation
from booth.translation.strays import Strays


def faults(transcript, translation, target, source="en", is_whole=True):
    words = translation.split()
    return " ".join(words[index] for index in sorted(Strays(transcript, source, target).faults(words, is_whole)))


@pytest.mark.parametrize(
    ("transcript", "translation", "target", "expected"),
    [
        ("They took prints from wood blocks.", "Ils ont pris des tirages from wood blocks.", "fr", "from wood blocks."),
        ("Printing differs in most ways.", "Printing differs in most ways.", "es", "Printing differs in most ways."),
        ("Thank you.", "Thank you.", "ru", "Thank you."),
        ("So you've done some.", "So you've done something.", "de", "So you've done something."),
        ("It never works.", "It never works.", "it", "It never works."),
        ("Arts plus crafts.", "Les arts and métiers.", "fr", "and"),
        ("Printing is an art.", "Η εκτύπωση est un art.", "fr", "Η εκτύπωση"),
        ("We are concerned.", "Estamos preocupuσci.", "es", "preocupuσci."),
        ("Arts and crafts.", "Τέχνες και remeselων.", "el", "remeselων."),
        ("It has 540 layers.", "Es hat 514 Schichten.", "de", "514"),
        ("It costs 20 pounds.", "Cuesta veinte euros.", "es", "euros."),
        ("We had 90 people.", "Éramos treinta y cinco personas.", "es", "treinta y cinco"),
    ],
)
def test_other_languages_and_unsaid_quantities_are_found(transcript, translation, target, expected):
    assert faults(transcript, translation, target) == expected


@pytest.mark.parametrize(
    ("transcript", "translation", "target"),
    [
        ("I read The Lord of the Rings.", "Ho letto The Lord of the Rings.", "it"),
        ("We use deep learning in Berlin.", "Usiamo il deep learning in Germania.", "it"),
        ("The water is warm in Amsterdam.", "Het water is warm in Amsterdam.", "nl"),
        ("We train GPT models at Google.", "Мы обучаем GPT-модели в Google.", "ru"),
        ("Matteo Negri, Marco Turchi.", "Matteo Negri, Marco Turchi.", "es"),
        ("Okay.", "Okay.", "de"),
        ("About fourteen hundred books.", "Environ 1400 livres.", "fr"),
    ],
)
def test_names_titles_and_borrowed_terms_are_not(transcript, translation, target):
    assert faults(transcript, translation, target) == ""


def test_a_copy_into_english_is_found():
    mixed = "He told us il ne sait pas encore."
    assert faults("Il a dit: il ne sait pas encore.", mixed, "en", source="fr") == "il ne sait pas encore."
    assert faults("Он не знает.", "He doesn't знает.", "en", source="ru") == "знает."


def test_an_unfinished_translation_waits_with_what_may_become_a_copy():
    assert faults("They cut wood blocks by hand", "Ils coupaient wood blocks", "fr", is_whole=False) == "wood blocks"
    assert faults("They met Ada at noon", "Ils ont vu Ada à midi", "fr", is_whole=False) == ""


def test_a_phrase_comes_again_only_where_the_speaker_repeated_one():
    looping = ["Welche", "Theorie?", "Modelle,", "Theorie?", "Modelle"]
    assert Strays("Which theory of models?", "en", "de").loops(looping) == {3, 4}
    assert Strays("Thank you, thank you.", "en", "de").loops(["Vielen", "Dank,", "vielen", "Dank."]) == set()
    assert Strays("We get up.", "en", "fr").loops(["Nous", "nous", "levons."]) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mm.", True),
        ("Mm-hmm.", True),
        ("Euh, hm.", True),
        ("Ähm", True),
        ("Hm, no.", False),
        ("Um.", False),
        ("Am", False),
    ],
)
def test_hesitations(text, expected):
    """In Portuguese, "um" is one."""
    assert is_hesitation(text) == expected
