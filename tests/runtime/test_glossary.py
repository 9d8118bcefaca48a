import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from booth.errors import BadFile, TooLarge
from booth.families.transducer.biasing import TermBias
from booth.glossary import Glossary, read_glossary
from booth.translation.terms import Terms
from booth_bench.synthesis import synthesize
from tests.helpers import SAMPLE_WORDS, booth, commits_by_word, live, text_of, words
from tests.programs import program

TABLE = {"fr": {"heat pump": "pompe, à chaleur"}, "*": {"Zoë": None}, "en": {"loess": None}}


@pytest.mark.parametrize(
    "content",
    [
        'en,fr,keep\nheat pump,"pompe, à chaleur",\nZoë,,yes\nloess\n',
        "\ufeffEnglish;French;Keep;\r\n\r\nheat  pump ;pompe, à chaleur;no;\r\nZoë;;X;\r\n;;;\r\nloess;;;",
        "fr\ten\tkeep\tNotes\npompe, à chaleur\theat pump\n\tZoe\u0308\t1\ta name\n\tloess",
    ],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "terms.csv").write_bytes(content.encode())
    assert read_glossary(tmp_path / "terms.csv", "en") == TABLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("heat pump,pompe", "first line"),
        ("en,Frnch\na,b", "'Frnch'"),
        ("en,fr\na,b,c", "line 2: a cell has no column"),
        ("en,fr\na,b\na,c", "line 3: 'a' already has"),
        ("en,fr\n,b", "line 2: no en term"),
        ('en,fr\n"a,b\nc,d', "quotation"),
        ("en,keep\na,perhaps", "not yes or no"),
    ],
)
def test_an_ambiguous_file_is_refused_by_its_line(tmp_path, content, cause):
    (tmp_path / "terms.csv").write_text(content)
    with pytest.raises(BadFile, match=cause):
        read_glossary(tmp_path / "terms.csv", "en")


def test_terms_match_whole_words_and_the_longest_wins():
    terms = Terms({"heat": "A", "heat pump": "B", "US": "C", "Bill": "D", "量子": "E"}, common={"bill"})
    masked = terms.mask("Heat-pump heater heat, pump us US bill Bill's X1 是量子的")
    assert masked.restore(masked.text, opening=True) == "B heater A, pump us C bill D's X1 是E的"


@given(st.lists(st.sampled_from(["a", "b", "c", "d"]), max_size=12))
def test_what_a_growing_source_has_given_never_changes(source):
    terms = Terms({"a b": "AB", "a b c": "ABC", "c": "C", "b d d": "BDD"})
    whole = terms.mask(" ".join(source)).text
    assert all(
        whole.startswith(terms.mask(" ".join(source[:count]), is_whole=False).text) for count in range(len(source))
    )


def test_a_table_loses_its_controls_and_keeps_its_joiners():
    glossary = Glossary({"fa": {"I\x00 go\x1b": "\u202eمی\u200cروم\n", "\x07": "nothing"}})
    assert (glossary.terms, glossary.pairs("fa")) == (["I go"], {"I go": "می\u200cروم"})


@pytest.mark.parametrize("term", [" é a", "é a ", "é  a", "e\u0301 a", "é\u00a0a", "é\u200b a"])
def test_each_kind_of_untidy_term_is_tidied(term):
    assert Glossary({"fr": {term: "b"}, "de": {"b": term}, "ro": {"": "b"}}).terms == ["é a", "b"]
    assert Glossary({"de": {"b": term}}).pairs("de") == {"b": "é a"}


def test_terms_are_counted_over_all_languages():
    table = {code: {f"{code} {number}": None for number in range(3000)} for code in ("fr", "de")}
    with pytest.raises(TooLarge, match="5000 terms"):
        Glossary(table)


@pytest.mark.parametrize("length", [60, 200])
def test_the_largest_table_is_indexed_without_a_copy_of_every_prefix(length):
    terms = [f"{number:04}".ljust(length, "漢") for number in range(5000)]
    tracemalloc.start()
    try:
        masking = Terms(dict.fromkeys(terms[:500], "found"))
        bias = TermBias(terms, [" ", " 0", "漢", " 9"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 5 << 20
    assert masking.mask(terms[7]).codes == {"X1": "found"}
    assert bias.candidates("").tolist() == ([1] if length == 60 else [])


def test_a_term_that_spans_two_updates_is_enforced(interpreter):
    source = "last year we finally bought a heat pump dryer for the whole family."
    terms = {"heat pump dryer": "séchoir thermodynamique"}
    text = "".join(commits_by_word(interpreter.translator, interpreter.translator.policy("low"), source, terms))
    assert "séchoir thermodynamique pour" in text
    assert "chaleur" not in text


def test_a_rare_name_is_recognized_and_other_speech_is_left_alone(interpreter, sample):
    program("espeak-ng")
    speech, glossary = (
        synthesize("A sheet of borophene is stronger than steel."),
        {"*": {"borophene": None, "Confluenza": None}},
    )
    assert "borophene" not in text_of(live(interpreter, speech))
    events = live(interpreter, speech, ["de"], glossary=glossary)
    assert all("borophene" in words(text_of(events, language)) for language in ("en", "de"))
    assert words(text_of(live(interpreter, sample, glossary=glossary))) == SAMPLE_WORDS


def test_the_command_takes_a_glossary_for_text(default_models, tmp_path):
    (tmp_path / "terms.tsv").write_text("en\tde\ncat\tStubentiger")
    (tmp_path / "text.txt").write_text("The cat sleeps.")
    done = booth(
        "translate", "--text", "text.txt", "--from", "en", "--to", "de", "--glossary", "terms.tsv", cwd=tmp_path
    )
    assert words(done.stdout)[1] == "stubentiger"
