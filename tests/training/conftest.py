from functools import cache
from itertools import combinations

import pytest

from booth_training.recipes import recipe_values
from booth_training.run import Run, train

ENGLISH = "zero one two three four five six seven eight nine"
FRENCH = "zéro un deux trois quatre cinq six sept huit neuf"
CHINESE = "零一二三四五六七八九"


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """Rising strings of digits, which even an encoder that sees no order can translate."""
    folder = tmp_path_factory.mktemp("digits")
    strings = [chosen for count in range(2, 6) for chosen in combinations(range(10), count)]
    languages = [(" ", ENGLISH.split()), (" ", FRENCH.split()), ("", CHINESE)]
    rows = ["\t".join(gap.join(names[digit] for digit in string) for gap, names in languages) for string in strings]
    (folder / "digits.tsv").write_text("\n".join(["en\tfr\tzh", *rows]), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def tiny_settings():
    return (
        "pairs.table=digits.tsv pairs.held_out=30 batch_tokens=200 round_batches=25 warmup_rounds=1 mixed_precision=no"
    )


@pytest.fixture(scope="session")
def trained(digits, tiny_settings, tmp_path_factory):
    @cache
    def run(recipe, settings, data=None):
        values = recipe_values(recipe, overrides=f"{'' if data else tiny_settings} {settings}".split())
        train(
            Run(recipe=recipe, data=data or digits, values=values),
            folder := tmp_path_factory.mktemp("runs") / recipe,
            "cpu",
        )
        return folder

    return run


@pytest.fixture(scope="session")
def xu(trained):
    return trained("xu-small", "model.width=32 model.heads=2 vocabulary=200 rounds=12 rate=1e-2")


@pytest.fixture(scope="session")
def li_tuo(trained):
    return trained(
        "li-tuo-small", "model.width=32 model.feed_forward=64 model.dropout=0 vocabulary=100 rounds=14 rate=1e-2"
    )
