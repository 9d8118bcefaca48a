"""The subword vocabulary of a model that is trained from scratch."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from booth_training.models.checkpoints import TOKENIZER

# Each holds a space, which no piece of users' text does.
CONTROL = " <end>", " <start>", " <unk>"
END, START, UNKNOWN = 0, 1, CONTROL[2]


def learn_vocabulary(texts: Iterable[str], size: int, folder: Path) -> Tokenizer:
    """Byte-pair encoding. A run keeps the one that it began with."""
    if not (path := folder / TOKENIZER).exists():
        tokenizer = Tokenizer(models.BPE(unk_token=UNKNOWN))
        pieces = pre_tokenizers.Split(Regex(r"▁?\w+'?|▁?[^\w▁]"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pieces])
        tokenizer.decoder = decoders.Metaspace()
        options: dict[str, Any] = {
            "vocab_size": size,
            "limit_alphabet": size * 2 // 3,
            "min_frequency": 2,
            "show_progress": False,
        }
        tokenizer.train_from_iterator(texts, trainers.BpeTrainer(special_tokens=list(CONTROL), **options))
        tokenizer.post_processor = processors.TemplateProcessing(["$A", "end"], None, [("end", END)])
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(json.loads(tokenizer.to_str()) | {"added_tokens": []}))
        partial.replace(path)
    loaded: Tokenizer = Tokenizer.from_file(str(path))
    return loaded
