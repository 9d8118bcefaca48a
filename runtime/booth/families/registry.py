"""The model families, by the name in a bundle's manifest. Other packages add theirs as entry points."""

from importlib.metadata import entry_points

from booth.errors import ModelUnavailable
from booth.families import canary, whisper
from booth.families.family import Family
from booth.families.marian.translator import MarianTranslator
from booth.families.seq2seq.translator import Seq2SeqTranslator
from booth.families.t5.translator import T5Translator
from booth.families.transducer.recognizer import Parakeet, Transducer

FAMILIES: dict[str, Family] = {
    "parakeet": Family.of_recognizer(Parakeet),
    "stacked-frames": Family.of_recognizer(Transducer),
    "whisper": Family(whisper.load, identifies_languages=True),
    "canary": Family(canary.load, translates_speech=True),
    "t5": Family.of_translator(T5Translator),
    "marian": Family.of_translator(MarianTranslator),
    "transformer": Family.of_translator(Seq2SeqTranslator),
    "gru-attention": Family.of_translator(Seq2SeqTranslator),
    "context-code": Family.of_translator(Seq2SeqTranslator),
}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        if not (found := entry_points(group="booth.families", name=name)):
            raise ModelUnavailable(f"The model family {name!r} is not installed. Booth has: {', '.join(FAMILIES)}.")
        FAMILIES[name] = found[name].load()
    return FAMILIES[name]
