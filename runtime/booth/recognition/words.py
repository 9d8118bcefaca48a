"""Words with their times, and what a recognizer hands on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from booth.audio.gate import Boundary, Frame
from booth.recognition.transducer import Token
from booth.sentences import PUNCTUATION


@dataclass(frozen=True)
class Word:
    """`text` has the space before it, if any. `start` and `end` count frames."""

    text: str
    start: int
    end: int
    probability: float = 1.0
    tokens: tuple[int, ...] = ()  # Whisper's

    @property
    def stem(self) -> str:
        """The text without its closing punctuation."""
        return self.text.rstrip(PUNCTUATION)

    @property
    def key(self) -> str:
        return self.stem.casefold()

    def in_source(self, frames: Sequence[Frame]) -> "Word":
        """From places among `frames` to the source audio's, which counts silence too."""
        return replace(self, start=frames[self.start].number, end=frames[min(self.end, len(frames)) - 1].number + 1)


@dataclass(frozen=True)
class Heard:
    words: list[Word]  # newly committed, in the source audio's frames
    draft: str = ""
    boundary: Boundary | None = None


@dataclass
class Vocabulary:
    pieces: list[str]  # with a leading space where they start a word; empty for control tokens
    closing: list[bool] = field(init=False)

    def __post_init__(self) -> None:
        self.closing = [not piece.strip(" " + PUNCTUATION) and piece != " " for piece in self.pieces]

    def words(self, tokens: Sequence[Token]) -> list[Word]:
        words: list[Word] = []
        for token in tokens:
            piece, end = self.pieces[token.id], token.frame + max(token.duration, 1)
            if self.closing[token.id]:  # it is emitted in the pause that follows, so it says nothing of the time
                if words:
                    words[-1] = replace(words[-1], text=words[-1].text + piece)
            elif piece.startswith(" ") or not words:
                words.append(Word(" " + piece.lstrip(), token.frame, end, token.probability))
            else:
                last = words[-1]
                words[-1] = Word(last.text + piece, last.start, end, min(last.probability, token.probability))
        return [word for word in words if word.stem.strip()]
