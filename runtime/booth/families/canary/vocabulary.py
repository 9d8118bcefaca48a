"""Canary's tokens, and its prompt."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

SPACE = "▁"
# As in NeMo, which trained it. `transformers` leaves out the space.
PROMPT = (
    SPACE,
    "<|startofcontext|>",
    "<|startoftranscript|>",
    "<|emo:undefined|>",
    "<|{source}|>",
    "<|{target}|>",
    "<|pnc|>",
    "<|noitn|>",
    "<|notimestamp|>",
    "<|nodiarize|>",
)


class Vocabulary:
    """Between text and tokens. Control tokens have no text, and no text has control tokens."""

    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._subwords = tokenizer.model  # alone, since the whole tokenizer puts a space after each number
        self._tokens: dict[str, int] = tokenizer.get_vocab()
        self._pieces = {
            token: "" if piece.startswith("<") else piece.replace(SPACE, " ") for piece, token in self._tokens.items()
        }

    def prompt(self, source: str, target: str) -> list[int]:
        """With the same language twice, it asks for a transcript."""
        return [self._tokens[piece.format(source=source, target=target)] for piece in PROMPT]

    def tokens_of(self, text: str) -> list[int]:
        tokens = (piece.id for word in text.split() for piece in self._subwords.tokenize(SPACE + word))
        return [token for token in tokens if self._pieces[token]]

    def text_of(self, tokens: Sequence[int]) -> str:
        """With a space before each word."""
        return "".join(self._pieces[token] for token in tokens)
