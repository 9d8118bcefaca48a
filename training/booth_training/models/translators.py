"""The translation networks by their settings, and from the folders that `booth train` writes."""

from typing import Annotated

from pydantic import Field, TypeAdapter
from safetensors.torch import load_model
from tokenizers import Tokenizer

from booth_training.models import low_rank, speech_adapter
from booth_training.models.checkpoints import TOKENIZER, WEIGHTS, Pretrained
from booth_training.models.context_code import ContextCode, ContextCodeSize
from booth_training.models.gru_attention import GruAttention, GruAttentionSize
from booth_training.models.seq2seq import Seq2Seq
from booth_training.models.t5 import T5
from booth_training.models.transformer import Transformer, TransformerSize
from booth_training.vocabulary import END, START

TRAINED = "booth_translator"  # the `model_type` in such a folder's config.json
FINE_TUNED = "booth_t5_adapters"

Size = Annotated[TransformerSize | GruAttentionSize | ContextCodeSize, Field(discriminator="kind")]


def new_translator(size: Size, vocabulary: int) -> Seq2Seq:
    if isinstance(size, TransformerSize):
        return Transformer(size, vocabulary, START, END)
    if isinstance(size, GruAttentionSize):
        return GruAttention(size, vocabulary, START, END)
    return ContextCode(size, vocabulary, START, END)


def load_trained(run: Pretrained) -> tuple[Seq2Seq, Tokenizer]:
    tokenizer = Tokenizer.from_file(str(run.folder / TOKENIZER))
    model = new_translator(TypeAdapter(Size).validate_python(run.config["model"]), tokenizer.get_vocab_size())
    load_model(model, run.folder / WEIGHTS)
    return model.eval(), tokenizer


def load_fine_tuned(run: Pretrained) -> tuple[T5, Pretrained]:
    """The base with the run's adapters merged into it, and the base's checkpoint."""
    base = Pretrained.fetch(run.config["base"], run.config["base_revision"])
    model = speech_adapter.adapted_t5(base, speech_adapter.kept_in(run.folder))
    load_model(low_rank.attach(model, run.config["rank"]), run.folder / WEIGHTS)
    low_rank.merge(model)
    return model.eval(), base
