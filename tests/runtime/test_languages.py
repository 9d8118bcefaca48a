import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from booth.errors import UnsupportedLanguage
from booth.inference.catalog import WHISPER_LANGUAGES
from booth.languages import choose_language, is_language, language_code, language_name


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("zh", ["zh", "zh-CN", "zh_Hans", "Chinese", "cmn", "zho"]),
        ("fr", ["FR", "fr-CA", "fra", "fre", "French", "french", "français", " fr "]),
        ("de", ["de_DE", "ger", "German", "Deutsch"]),
        ("en", ["en-US", "eng", "English"]),
        ("zh-Hant", ["zh-TW", "zh_Hant", "zh-HK", "Traditional Chinese"]),
        ("el", ["Greek"]),
    ],
)
def test_every_spelling_gives_one_code(code, spellings):
    assert {language_code(spelling) for spelling in spellings} == {code}


@pytest.mark.parametrize("spelling", ["xx", "Klingon", "", "auto", "fr;de", "\0"])
def test_an_unknown_language_lists_what_is_available(spelling):
    with pytest.raises(UnsupportedLanguage, match="Available: de, fr"):
        choose_language(spelling, ["fr", "de"], "No")


def test_each_of_whisper_s_codes_stands_for_itself():
    assert list(map(language_code, WHISPER_LANGUAGES.split())) == WHISPER_LANGUAGES.split()
    assert list(map(language_code, ["tl", "Filipino", "nb-NO", "jw"])) == ["fil", "fil", "no", "jv"]


SUBTAGS = "x i u t und mul zxx root * qaa art sgn private enochian default en zh yue Hant US 419 1996 é ٣ \0 \ud800"
TAGS = st.builds(str.join, st.sampled_from("-_"), st.lists(st.sampled_from(["", *SUBTAGS.split()]), max_size=4))


@settings(max_examples=400)
@given(TAGS | st.text())
@example("x-private")
@example("i-enochian")
@example("en-" + "abcde-" * 10_000)
def test_any_spelling_is_a_language_or_a_clear_refusal(spelling):
    code = language_code(spelling)
    assert isinstance(language_name(code), str)
    if code in ("en", "zh"):
        assert is_language(choose_language(spelling, ["en", "zh"], "No"))
        return
    with pytest.raises(UnsupportedLanguage, match="Available: en, zh") as refusal:
        choose_language(spelling, ["en", "zh"], "No")
    assert str(refusal.value).isprintable()
    assert len(str(refusal.value)) < 1000


@pytest.mark.parametrize("tag", ["x-private", "X_fr", "i-enochian", "und", "und-US", "qaa"])
def test_a_valid_tag_may_name_no_language(tag):
    assert not is_language(tag)
