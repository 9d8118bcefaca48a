"""What a model family is."""

from collections.abc import Callable
from dataclasses import dataclass

from booth.inference.placement import PlacedBundle
from booth.recognition.recognizer import LanguageIdentifier, Recognizer
from booth.translation.translator import Translator


@dataclass(frozen=True)
class Roles:
    """What one loaded model can do. A recognizer whose manifest has targets translates speech into them."""

    recognizer: Recognizer | None = None
    translator: Translator | None = None
    identifier: LanguageIdentifier | None = None


@dataclass(frozen=True)
class Family:
    """How to load the bundles whose manifest names it."""

    load: Callable[[PlacedBundle, int], Roles]  # also takes the number of live streams to make room for at a time
    identifies_languages: bool = False
    translates_speech: bool = False  # its translator takes no text, and serves only the pairs that have English

    @classmethod
    def of_recognizer(cls, load: Callable[[PlacedBundle, int], Recognizer]) -> Family:
        return cls(lambda placed, slots: Roles(recognizer=load(placed, slots)))

    @classmethod
    def of_translator(cls, load: Callable[[PlacedBundle], Translator]) -> Family:
        return cls(lambda placed, _: Roles(translator=load(placed)))
