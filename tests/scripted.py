"""Toy model families, which stand outside the package as any other developer's would.

Their speech is a tone for each word, and their translation writes each word backwards.
"""

import time
from itertools import groupby

import numpy as np

from booth.audio.features import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from booth.errors import ModelUnavailable
from booth.families.family import Family, Roles
from booth.inference.bundle import MANIFEST, Manifest
from booth.jobs import batched, in_background
from booth.recognition.growing import GrowingTranscriber
from booth.recognition.pace import GROWING_PACES
from booth.recognition.recognizer import LanguageIdentifier, LanguageOdds, Reader, Recognizer
from booth.recognition.words import Word
from booth.translation.policies import CommitPolicy
from booth.translation.translator import Hypothesis, Translator

OPENERS = ["Foxes", "Geese", "Moles"]
MIDDLES = ["often", "never", "chase", "greet", "small", "tired"]
CLOSERS = ["hares.", "toads.", "wrens."]
BREAKS_RECOGNIZER = "static"
BREAKS_TRANSLATOR = "jargon"
WORDS = [*OPENERS, *MIDDLES, *CLOSERS, BREAKS_RECOGNIZER, BREAKS_TRANSLATOR]
SLOW_MARK = "slow"  # while its bundle has a file of this name, the recognizer takes a second for each clip
LOWEST_HERTZ = 200
STEP_HERTZ = 25
TONE_FRAMES = 3


def sentences(random, count):
    return " ".join(
        " ".join([random.choice(OPENERS), *random.choices(MIDDLES, k=random.randint(1, 8)), random.choice(CLOSERS)])
        for _ in range(count)
    )


def spoken(text):
    """With a short gap after each word, and a pause after each sentence."""
    pieces = []
    for word in text.split():
        times = np.arange(TONE_FRAMES * FRAME_SAMPLES) / SAMPLE_RATE
        pieces.append(0.3 * np.sin(2 * np.pi * (LOWEST_HERTZ + STEP_HERTZ * WORDS.index(word)) * times))
        pieces.append(np.zeros((12 if word.endswith(".") else 1) * FRAME_SAMPLES))
    return np.concatenate(pieces).astype(np.float32)


def backwards(text):
    return " ".join(word.rstrip(".")[::-1] + "." * word.endswith(".") for word in text.split())


def _word_in(frame):
    spectrum = np.abs(np.fft.rfft(frame.samples))
    index = round((spectrum.argmax() / FRAME_SECONDS - LOWEST_HERTZ) / STEP_HERTZ)
    return WORDS[index] if spectrum.max() > 100 and index in range(len(WORDS)) else None


class ToyRecognizer(Recognizer, Reader, LanguageIdentifier):
    most_frames = 200
    has_exact_times = True

    def __init__(self, folder):
        self.batches = []  # their sizes
        self._slow_mark = folder / SLOW_MARK

    def reader(self, language, terms):
        return self

    def transcriber(self, language, terms, settings):
        return GrowingTranscriber(self, settings.paced(GROWING_PACES[settings.latency]))

    def read(self, frames, said=(), draft=()):
        words = yield from batched(self._recognize, frames)
        return [word for word in words if not said or word.start >= said[-1].end]

    def identify(self, frames):
        words = yield from batched(self._recognize, frames)
        return LanguageOdds({"en": 0.99, "fr": 0.01}, 0) if words else None

    def _recognize(self, clips):
        self.batches.append(len(clips))
        if self._slow_mark.exists():
            time.sleep(len(clips))
        return [list(self._words(frames)) for frames in clips]

    def _words(self, frames):
        start = 0
        for word, run in groupby(map(_word_in, frames)):
            end = start + len(list(run))
            if word == BREAKS_RECOGNIZER:
                raise ArithmeticError(word)
            if word:
                yield Word(" " + word, start, end)
            start = end


class ToyTranslator(Translator):
    """A token is a character."""

    def translate(self, request):
        text = (" " + (yield from self._ask(request.text)))[len(request.forced) :]
        return Hypothesis(self.spell(text), lambda start, end: text[start:end])

    def policy(self, latency):
        return CommitPolicy(patience=1, held=0)

    def starts_word(self, token):
        return token == ord(" ")

    def spell(self, text):
        return list(map(ord, " " + text.lstrip() if text else ""))

    def _ask(self, text):
        return batched(self._translate, text)

    def _translate(self, texts):
        if any(BREAKS_TRANSLATOR in text for text in texts):
            raise ArithmeticError(BREAKS_TRANSLATOR)
        return list(map(backwards, texts))


class RemoteTranslator(ToyTranslator):
    def _ask(self, text):
        return in_background(lambda: backwards(text))


def _load_recognizer(placed, slots):
    recognizer = ToyRecognizer(placed.bundle.folder)
    return Roles(recognizer=recognizer, identifier=recognizer)


def _fail_to_load(placed, slots):
    raise ModelUnavailable("Its weights are damaged")


RECOGNIZER = Family(_load_recognizer, identifies_languages=True)
TRANSLATOR = Family.of_translator(lambda placed: ToyTranslator())
REMOTE = Family.of_translator(lambda placed: RemoteTranslator())
DAMAGED = Family(_fail_to_load)

# By family: the role, the sources and the targets.
BUNDLES = {
    "RECOGNIZER": ("recognizer", ["en", "fr"], []),
    "TRANSLATOR": ("translator", ["en"], ["de", "fr", "it"]),
    "REMOTE": ("translator", ["en"], ["es"]),
    "DAMAGED": ("translator", ["en"], ["ro"]),
}


def install(folder):
    """Writes what installing a package would, and a bundle of each family. Gives the recognizer and the translators."""
    metadata = folder / "booth_toys-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: booth-toys\nVersion: 1\n")
    entries = [f"toy-{name} = {__name__}:{name}" for name in BUNDLES]
    (metadata / "entry_points.txt").write_text("\n".join(["[booth.families]", *entries]))
    for name, (role, sources, targets) in BUNDLES.items():
        manifest = Manifest(
            family=f"toy-{name}",
            role=role,
            precision="float32",
            checkpoint=name,
            revision=None,
            licence=None,
            sources=sources,
            targets=targets,
            settings={},
        )
        (folder / name).mkdir()
        (folder / name / MANIFEST).write_text(manifest.model_dump_json())
    recognizer, *translators = (str(folder / name) for name in BUNDLES)
    return recognizer, translators
