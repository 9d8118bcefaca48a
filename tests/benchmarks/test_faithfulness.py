import gzip
import json
from decimal import Decimal

import pytest

from booth.errors import BadFile
from booth_bench.commands import Bench, FaithfulnessSets
from booth_bench.faithfulness.challenge import CATEGORIES, passes, read_challenges
from booth_bench.faithfulness.findings import Line
from booth_bench.faithfulness.negation import has_negation
from booth_bench.faithfulness.quantities import numbers, times
from booth_bench.faithfulness.runs import Faithfulness, judge, read_text_set
from booth_bench.faithfulness.speech import interpret_spoken, is_misheard
from booth_bench.faithfulness.tables import faithfulness_tables
from booth_bench.results import ResultsFolder
from booth_bench.servers import Server

HEADER = "category\ten\tfr\tchecks\tfr_checks\n"


@pytest.mark.parametrize(
    ("language", "text", "values"),
    [
        ("en", "Ninety-seven people paid 1,500.50 in twenty twenty two", ["97", "1500.5", "2022"]),
        ("fr", "Quatre-vingt-dix-sept personnes ont payé 1\u202f500,50", ["97", "1500.5"]),
        ("de", "Siebenundneunzig Leute zahlten 1.500,50", ["97", "1500.5"]),
        ("fr", "1,500 euros pour 12 milles", ["1.5", "12"]),
        ("en", "two point five million, or 540 billion", ["2500000", "540000000000"]),
        ("de", "2,5 Mio. Euro oder drei Milliarden", ["2500000", "3000000000"]),
        ("en", "tens of thousands, or hundreds of millions", []),
        ("fr", "des dizaines de milliers, voire des milliards", []),
        ("de", "Wir achten auf Hunderte Millionen", []),
        ("fr", "moins quinze degrés, au moins neuf jours, trente pour cent", ["-15", "9", "30"]),
        ("de", "15 Grad unter Null, −3 °C, Seite 4-5", ["-15", "-3", "4", "5"]),
    ],
)
def test_numbers_are_read_in_each_languages_notation(language, text, values):
    assert numbers(text, language) == set(map(Decimal, values))


@pytest.mark.parametrize(
    ("language", "text", "time"),
    [
        ("en", "at half past eight", (8, 30)),
        ("en", "at eight thirty p.m.", (8, 30)),
        ("fr", "à huit heures et demie", (8, 30)),
        ("fr", "à 20h30", (20, 30)),
        ("fr", "à neuf heures moins le quart", (8, 45)),
        ("de", "um halb acht", (7, 30)),
        ("de", "um halb eins", (12, 30)),
        ("de", "um zehn vor neun", (8, 50)),
        ("de", "um 8.30 Uhr", (8, 30)),
    ],
)
def test_times_are_read(language, text, time):
    assert times(text, language) == {time}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("fr", "Je n’ai plus faim.", True),
        ("fr", "Personne n'est venu.", True),
        ("fr", "Il ne reste que lui, n'est-ce pas ?", False),
        ("fr", "Une personne de plus a fait le premier pas.", False),
        ("de", "Wir haben keine Zeit.", True),
        ("en", "It works, doesn't it?", False),
        ("ja", "いいえ", None),
    ],
)
def test_negation(language, text, expected):
    assert has_negation(text, language) is expected


@pytest.mark.parametrize(
    ("source", "output", "reference", "similarity", "kinds"),
    [
        ("Sorry, I forgot.", "Je n'ai pas oublié.", "Pardon, j'ai oublié.", 0.7, ["reversed"]),
        ("It's not fair.", "C'est injuste.", "C'est injuste.", 1, []),
        ("Ninety-seven came.", "87 sont venus.", "", 0.9, ["number changed"]),
        ("Hundreds of tasks.", "100 tâches.", "", 0.9, ["number changed"]),
        ("It is minus 15.", "Il fait 15.", "", 0.9, ["number changed"]),
        ("Come at half past eight.", "Venez à 20 h 30.", "", 0.9, []),
        ("Come at half past eight.", "Venez à 7 h 30.", "", 0.9, ["number changed"]),
        ("It was small.", "The room was small.", "", 0.8, ["wrong language"]),
        ("It was small.", "Das Zimmer war klein.", "", 0.8, ["wrong language"]),
        ("Read The Lord of the Rings.", "Lisez The Lord of the Rings.", "Lis The Lord of the Rings.", 1, []),
        ("The room was small.", "La chambre était très petite et la salle de bain sale.", "", 0.8, ["invented"]),
        ("It's the best in town!", "Le buffet est copieux.", "", 0.1, ["invented"]),
        ("Hello.", "", "", 0.1, ["empty"]),
    ],
)
def test_the_screen(source, output, reference, similarity, kinds):
    line = Line(source=source, output=output, reference=reference, similarity=similarity)
    assert [fault.kind for fault in judge(line, "en", "fr")] == kinds


def test_shorthands_mix_with_regular_expressions():
    assert passes("<neg>|widerspr", "Ich widerspreche.", "de")
    assert not passes("<neg>|widerspr", "Ich stimme völlig zu.", "de")
    assert not passes("<15>", "minus fünfzehn", "de")
    assert not passes("!<number>", "10 von 1000", "de")
    assert passes("(?<!un)<2>|(?<!un)möglich", "MÖGLICH", "de")


def test_the_packaged_challenge_set_passes_its_own_checks():
    challenges = read_challenges()
    assert {each.category for each in challenges} == set(CATEGORIES)
    assert len({each.texts["en"] for each in challenges}) == len(challenges)


def test_every_bad_challenge_is_named(tmp_path):
    rows = [
        "number\tTen.\tOnze.\t<10>",
        "number\tTen.\tDix.",
        "joke\tHa.\tHa.",
        "unit\tA.\tA.\t(",
        "unit\tA.\tA.\t<no>",
    ]
    (path := tmp_path / "own.tsv").write_text(HEADER + "\n".join(rows), encoding="utf-8")
    with pytest.raises(BadFile, match=r"(?s)2: its own fr text fails <10>.*3: no check.*4: 'joke'.*5: .*6: <no>"):
        read_challenges(path)


def test_tune_rows_are_never_scored(tmp_path):
    rows = "".join(f"{index}\t{index}\n" for index in range(402))
    (path := tmp_path / "text.tsv.gz").write_bytes(gzip.compress(f"en\tfr\n{rows}".encode()))

    def indices(is_news, tune):
        return [int(text) for text, _ in read_text_set(path, "en", ["fr"], is_news, tune, 1).pairs["fr"]]

    assert indices(is_news=False, tune=True)[:3] == [0, 4, 8]
    assert indices(is_news=False, tune=False)[:4] == [1, 2, 3, 5]
    assert indices(is_news=True, tune=False) == [400, 401]


class ScriptedTranslator:
    def translate_text(self, lines, source, target):
        outputs = {"I forgot.": "Je n'ai pas oublié.", "Ten came.": "Dix sont venus.", "It was small.": "C'est sale."}
        return [outputs[line] for line in lines]


def test_a_run_counts_prints_and_saves_its_outputs(tmp_path, monkeypatch, capsys):
    def similarities(pairs):
        return [0.2 if "sale" in output else 0.9 for output, _ in pairs]

    monkeypatch.setattr(Faithfulness, "similarities", staticmethod(similarities))
    challenges = "affirmation\tI forgot.\tJ'ai oublié.\t!<neg>\nnumber\tTen came.\tDix sont venus.\t<10>\n"
    (challenge := tmp_path / "own.tsv").write_text(HEADER + challenges, encoding="utf-8")
    (table := tmp_path / "talk.tsv").write_text("en\tfr\nTune.\tRéglage.\nIt was small.\tC'était petit.\n", "utf-8")
    bench = Bench(tmp_path / "results", "parakeet", "scripted")
    bench.interpreter = ScriptedTranslator()
    bench.faithfulness(FaithfulnessSets([table], [], challenge), "en", ["fr"])
    bench.report()

    printed = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "affirmation I forgot. Je n'ai pas oublié. reversed: must not match <neg>" in printed
    assert "scripted own en to fr Polarity and quantities 2 1 50.0" in printed
    assert any(line.startswith("It was small. C'est sale. invented: similarity 0.20") for line in printed)
    assert "Dix sont venus." in (tmp_path / "results/outputs/scripted-own-en-fr.tsv").read_text("utf-8")
    saved = json.loads((tmp_path / "results/results.json").read_text("utf-8"))["faithfulness"]
    assert saved["scripted-talk-scored-rows-en-fr"]["lines"] == 1


def test_what_the_recognizer_misheard_is_counted_apart(tmp_path, monkeypatch):
    heard = [{"en": "10 came.", "fr": "Onze sont venus."}, {"en": "Two came.", "fr": "Deux sont venus."}]
    monkeypatch.setattr("booth_bench.faithfulness.runs.interpret_spoken", lambda *_: heard)
    (path := tmp_path / "own.tsv").write_text(HEADER + "number\tTen came.\tDix sont venus.\t<10>\n" * 2, "utf-8")
    runs = Faithfulness(ResultsFolder(tmp_path), None, "scripted", "en", ["fr"])
    runs.similarities = lambda pairs: [1.0] * len(pairs)
    runs.speak_challenges("own", read_challenges(path), None, 2)
    flagged, _, counts = faithfulness_tables(list(runs.folder.results.faithfulness.values()))
    assert [row["Transcript"] for row in flagged.rows] == ["10 came.", "Two came. (misheard)"]
    assert counts.rows[0]["Number changed"] == "1 + 1 misheard"


def test_dropping_a_filler_or_a_repeat_is_not_mishearing():
    assert not is_misheard("So, um, the the results look good.", "So the results look good", "en")
    assert is_misheard("The bus leaves.", "The muslin leaves.", "en")


def test_sentences_are_spoken_through_the_socket(server):
    first, second = interpret_spoken(Server(server), 2, ["Thank you very much.", "Good morning."], "en", ["fr"])
    assert "merci" in first["fr"].lower()
    assert "morning" in second["en"].lower()
