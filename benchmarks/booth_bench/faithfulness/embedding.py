"""How alike two sentences are in meaning, in any of about 50 languages."""

from collections.abc import Sequence

import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_TOKENS = 128  # what it was trained on
BATCH = 32


class SentenceEmbedding:
    """Mean-pooled token states. Each distinct sentence is embedded once."""

    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self._model = AutoModel.from_pretrained(MODEL).eval()
        self._vectors: dict[str, torch.Tensor] = {}

    def similarities(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The cosine of each pair."""
        new = {text for pair in pairs for text in pair} - self._vectors.keys()
        texts = sorted(new, key=lambda text: (len(text), text))  # by length, so that batches need little padding
        for first in range(0, len(texts), BATCH):
            batch = texts[first : first + BATCH]
            self._vectors.update(zip(batch, self._embed(batch), strict=True))
        return [float(self._vectors[one] @ self._vectors[other]) for one, other in pairs]

    @torch.inference_mode()
    def _embed(self, texts: list[str]) -> torch.Tensor:
        tokens = self._tokenizer(texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        states = self._model(**tokens).last_hidden_state  # [sentence, token, width]
        total = (states * tokens["attention_mask"][..., None]).sum(dim=1)
        return torch.nn.functional.normalize(total, dim=-1)
