"""Sentences with numbers, signs, units and times, made by filling templates in all four languages at once."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from num2words import num2words

Phrase = dict[str, str]  # by language

TEXTS = Path(__file__).with_name("texts")
LANGUAGES = "en", "fr", "de", "ro"
LARGEST_IN_WORDS = {"fr": 100, "de": 12, "ro": 10}  # where the English is in words
THOUSANDS = {"en": ",", "fr": " ", "de": ".", "ro": "."}


def _rows(name: str) -> list[Phrase]:
    with (TEXTS / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _phrase(*texts: str) -> Phrase:
    return dict(zip(LANGUAGES, texts, strict=True))


def _joined(*phrases: Phrase) -> Phrase:
    return {language: " ".join(filter(None, (each[language] for each in phrases))) for language in LANGUAGES}


def _in_digits(value: int) -> Phrase:
    return {language: f"{value:,}".replace(",", separator) for language, separator in THOUSANDS.items()}


def _in_words(value: int) -> Phrase:
    phrase = _in_digits(value) | {"en": num2words(value).replace(",", "")}
    for language, largest in LARGEST_IN_WORDS.items():
        if value <= largest and (language, value) != ("ro", 2):  # the Romanian has a gender
            phrase[language] = num2words(value, lang=language)
    return phrase


class Slots:
    """Each public method fills the templates' slots of its name."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._measures = _rows("measures.tsv")

    def small(self) -> Phrase:
        return _in_words(self._random.randint(3, 9))

    def number(self) -> Phrase:
        return self._written(self._value())

    def count(self, value: int | None = None) -> Phrase:
        """Before a noun, where Romanian needs "de" from 20 on."""
        value = value or self._value()
        return _joined(self._written(value), _phrase("", "", "", "" if 0 < value % 100 < 20 else "de"))

    def decimal(self) -> Phrase:
        text = f"{self._random.uniform(0, self._random.choice([3, 10, 100])):.{self._random.choice([1, 1, 2])}f}"
        english = text if self._random.random() < 0.7 else num2words(text)
        return _phrase(english if float(text) % 1 else text, *[text.replace(".", ",")] * 3)

    def percent(self) -> Phrase:
        value = self._random.randint(2, 99)
        if self._random.random() < 0.4:
            return _joined(_in_words(value), _phrase("percent", "pour cent", "Prozent", "la sută"))
        english, french, german, romanian = (
            self.decimal() if self._random.random() < 0.4 else _in_digits(value)
        ).values()
        if not english[0].isdigit() or self._random.random() < 0.3:
            return _phrase(f"{english} percent", f"{french} pour cent", f"{german} Prozent", f"{romanian} la sută")
        return _phrase(f"{english}%", f"{french} %", f"{german} %", f"{romanian}%")

    def signed(self) -> Phrase:
        number = self.decimal() if self._random.random() < 0.2 else self._written(self._random.randint(2, 60))
        sign = self._random.choice(["minus", "minus", "minus", "negative", "plus", "-"])
        if sign == "-" and number["en"][0].isdigit():
            return {language: sign + text for language, text in number.items()}
        if sign == "plus":
            return _joined(_phrase(*[sign] * 4), number)
        return _joined(_phrase(sign.replace("-", "minus"), "moins", "minus", "minus"), number)

    def temperature(self) -> Phrase:
        number = self.signed() if self._random.random() < 0.3 else self.count(self._random.randint(2, 120))
        return _joined(number, self._listed("temperature"))

    def length(self) -> Phrase:
        return self._measured("length")

    def weight(self) -> Phrase:
        return self._measured("weight")

    def measure(self) -> Phrase:
        return self._measured("measure")

    def duration(self) -> Phrase:
        return self._listed("idiom") if self._random.random() < 0.6 else self._measured("duration")

    def large(self) -> Phrase:
        number = self.decimal() if self._random.random() < 0.3 else self.count(self._random.randint(2, 900))
        return _joined(number, self._listed("scale"), _phrase("", "de", "", "de"))

    def money(self) -> Phrase:
        return _joined(self.large() if self._random.random() < 0.6 else self.count(), self._listed("money"))

    def vague(self) -> Phrase:
        return self._listed("vague")

    def fraction(self) -> Phrase:
        return self._listed("fraction")

    def year(self) -> Phrase:
        year = self._random.randint(1850, 2040)
        return _phrase(num2words(year, to="year") if self._random.random() < 0.4 else str(year), *[str(year)] * 3)

    def date(self) -> Phrase:
        day = self._random.randint(2, 30)
        month = self._listed("month")
        ordinal = num2words(day, to=self._random.choice(["ordinal", "ordinal_num"]))
        english = self._random.choice([f"{month['en']} {ordinal}", f"the {ordinal} of {month['en']}"])
        return _phrase(english, f"{day} {month['fr']}", f"{day}. {month['de']}", f"{day} {month['ro']}")

    def time(self) -> Phrase:
        """Always in digits in the translation: German's "halb neun" is half past eight."""
        hour = self._random.randint(2, 12)
        named = self._written(hour)["en"]
        minutes = self._random.randrange(10, 60, 5)
        near = self._random.choice([5, 10, 20, 25])
        english, hour, minutes = self._random.choice(
            [
                *[(f"half past {named}", hour, 30)] * 3,
                (self._random.choice(["", "a "]) + f"quarter past {named}", hour, 15),
                *[(self._random.choice(["", "a "]) + f"quarter to {named}", hour - 1, 45)] * 2,
                (f"{self._written(near)['en']} past {named}", hour, near),
                (f"{num2words(near)} to {num2words(hour)}", hour - 1, 60 - near),
                (f"{num2words(hour)} {num2words(minutes)}", hour, minutes),
                (f"{hour}:{minutes}", hour, minutes),
                (f"{named} o'clock", hour, 0),
                (f"{named} {self._random.choice(['a.m.', 'am', 'AM'])}", hour % 12, 0),
                (f"{named} {self._random.choice(['p.m.', 'pm', 'PM'])}", hour % 12 + 12, 0),
                (f"{hour}:{minutes} p.m.", hour % 12 + 12, minutes),
            ]
        )
        if not minutes:
            return _phrase(english, f"{hour} heures", f"{hour} Uhr", f"ora {hour}")
        return _phrase(english, f"{hour} h {minutes:02}", f"{hour}:{minutes:02} Uhr", f"ora {hour}:{minutes:02}")

    def digits(self) -> Phrase:
        digits = [self._random.randrange(10)]
        for _ in range(self._random.randint(3, 7)):
            digits.append(digits[-1] if self._random.random() < 0.3 else self._random.randrange(10))
        written = " ".join(map(str, digits))
        return _phrase(" ".join(map(num2words, digits)), *[written] * 3)

    def _value(self) -> int:
        """Never one that ends in 1, which has a gender."""
        value = self._random.randint(2, self._random.choice([20, 99, 99, 99, 999]))
        value += value % 10 == 1
        return value * self._random.choice([1] * 7 + [100, 1000])

    def _written(self, value: int) -> Phrase:
        return _in_words(value) if self._random.random() < 0.55 else _in_digits(value)

    def _listed(self, kind: str) -> Phrase:
        return self._random.choice([row for row in self._measures if row["kind"] == kind])

    def _measured(self, kind: str) -> Phrase:
        return _joined(self.decimal() if self._random.random() < 0.15 else self.count(), self._listed(kind))


def quantity_sentences(count: int, random: Random) -> Iterator[Phrase]:
    """A slot's name may end in a digit, where a template has two of a kind."""
    templates = _rows("quantities.tsv")
    slots = Slots(random)
    for template in random.choices(templates, k=count):
        names = re.findall(r"{(\w+)}", template["en"])
        fillers = {name: getattr(slots, name.rstrip("2"))() for name in names}
        sentence = {}
        for language, text in template.items():
            filled = text.format(**{name: filler[language] for name, filler in fillers.items()}).replace("..", ".")
            sentence[language] = filled[0].upper() + filled[1:]
        yield sentence
