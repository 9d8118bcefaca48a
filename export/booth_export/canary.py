"""Canary's bundle."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np

from booth.audio.features import SAMPLE_RATE, utterance_features
from booth.audio.files import read_audio
from booth.families.canary.vocabulary import Vocabulary
from booth.families.conformer.inputs import utterance_feeds
from booth.languages import ENGLISH
from booth.sample import SAMPLE
from booth_export.graphs import Description
from booth_export.recognizers import PARAKEET_LANGUAGES
from booth_export.seq2seq import RESULTS, VARYING, encoder_and_decoder
from booth_export.whisper import FIRST_SENTENCE_SAMPLES
from booth_training.models.canary import Canary, utterance_inputs
from booth_training.models.checkpoints import TOKENIZER, Pretrained

# The sample's first sentence, in each of the scripts, since smoothing is calibrated on these.
FIRST_SENTENCE = {
    "es": "Buenos días y bienvenidos a la conferencia.",
    "de": "Guten Morgen und willkommen zur Konferenz.",
    "ru": "Доброе утро и добро пожаловать на конференцию.",
    "el": "Καλημέρα και καλώς ήρθατε στο συνέδριο.",
}


def describe_canary(pretrained: Pretrained, folder: Path) -> Description:
    model = Canary(pretrained).eval()
    shutil.copyfile(pretrained.file(TOKENIZER), folder / TOKENIZER)
    vocabulary = Vocabulary(folder)

    samples = read_audio(SAMPLE)
    clips = samples[:FIRST_SENTENCE_SAMPLES], samples[:SAMPLE_RATE]
    source = utterance_feeds([utterance_features(clip) for clip in clips], model.encoder_shape)
    texts = [*FIRST_SENTENCE.items(), (ENGLISH, "Good morning.")]
    reads = [vocabulary.prompt(ENGLISH, language) + vocabulary.tokens_of(text) for language, text in texts]
    sources = np.array([0] * len(FIRST_SENTENCE) + [1])
    axes = VARYING | {"features": [0, 1], "distances": [0, 2, 3], "shared_spread": [0, 2]}
    graphs = encoder_and_decoder(model, utterance_inputs, source, reads, [*RESULTS, "probability"], sources, axes)

    others = [language for language in PARAKEET_LANGUAGES.split() if language != ENGLISH]  # Canary has the same
    settings = {"encoder": asdict(model.encoder_shape), "decoder": asdict(model.shape)}
    return Description("translator", "canary", [ENGLISH, *others], [*others, ENGLISH], settings, graphs)
