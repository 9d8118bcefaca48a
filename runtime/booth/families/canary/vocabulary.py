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
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True
        self._tokens: dict[str, int] = self._tokenizer.get_vocab()
        self._pieces = {token: piece.replace(SPACE, " ") for piece, token in self._tokens.items()}
        self._pieces |= dict.fromkeys(self._tokenizer.get_added_tokens_decoder(), "")

    def prompt(self, source: str, target: str) -> list[int]:
        """With the same language twice, it asks for a transcript."""
        return [self._tokens[piece.format(source=source, target=target)] for piece in PROMPT]

    def tokens_of(self, text: str) -> list[int]:
        return [token for token in self._tokenizer.encode(text, add_special_tokens=False).ids if self._pieces[token]]

    def text_of(self, tokens: Sequence[int]) -> str:
        """With a space before each word."""
        return "".join(self._pieces[token] for token in tokens)
