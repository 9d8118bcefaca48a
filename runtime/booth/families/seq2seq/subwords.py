"""A text translator's tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

LONGEST_PIECE = 24


@dataclass(frozen=True)
class Subwords:
    """A tokenizer, with a vocabulary for each side. Control pieces hold a space, which no piece of users' text does."""

    encode: Callable[[str], list[int]]  # a source, with its end token
    source: dict[str, int]
    target: dict[str, int]

    @classmethod
    def open(cls, folder: Path) -> Subwords:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        vocabulary = tokenizer.get_vocab()
        return cls(lambda text: list(tokenizer.encode(text).ids), vocabulary, vocabulary)

    @property
    def unknown(self) -> int:
        """In the target."""
        return self.target[" <unk>"]

    def prompt(self, text: str) -> list[int]:
        """T5's words, or one of Marian's tokens such as >>fra<<."""
        return [self.source[text]] if text in self.source else self.encode(text)[:-1]

    def spell(self, text: str) -> list[int]:
        """Target tokens for text that was already written, by the longest pieces."""
        rest = text.replace(" ", "▁")
        tokens = []
        while rest:
            length = next((n for n in range(min(len(rest), LONGEST_PIECE), 1, -1) if rest[:n] in self.target), 1)
            tokens.append(self.target.get(rest[:length], self.unknown))
            rest = rest[length:]
        return tokens
