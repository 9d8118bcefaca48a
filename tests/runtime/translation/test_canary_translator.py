"""What is committed of a scripted Canary's output."""

from string import ascii_letters, digits

import numpy as np
import pytest
from tokenizers import Tokenizer, models

from booth.audio.features import FRAME_SECONDS
from booth.audio.history import AudioHistory
from booth.audio.vad import Frame
from booth.decoding.requests import Decoded, Evidence
from booth.families.canary.translator import CanaryTranslator
from booth.families.canary.vocabulary import PROMPT, SPACE, Vocabulary
from booth.jobs import complete
from booth.text.tracks import LiveSegment
from booth.translation.incremental import Translation
from booth.translation.terms import Terms

WORD_FRAMES = 5


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    """A token is a character. As in Canary's tokenizer, the digits are added tokens, like those of the prompt."""
    prompts = (piece.format(source="en", target="fr") for piece in PROMPT)
    pieces = dict.fromkeys(["<unk>", *prompts, SPACE, *ascii_letters, *digits, *".,"])
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, [], unk_token="<unk>"))
    tokenizer.add_tokens([piece for piece in pieces if piece.startswith("<") or piece.isdigit()])
    folder = tmp_path_factory.mktemp("canary")
    tokenizer.save(str(folder / "tokenizer.json"))
    return Vocabulary(folder)


class ScriptedCanary:
    """Its nth word rests on the speaker's nth."""

    def __init__(self, vocabulary):
        self.vocabulary = vocabulary
        self.text = ""
        self.probability = 1.0
        self.clips = []

    def decode(self, clips):
        self.clips += clips
        return list(map(self._decode, clips))

    def _decode(self, clip):
        words = map(self.vocabulary.tokens_of, self.text.split())
        placed = [(token, index * WORD_FRAMES) for index, word in enumerate(words) for token in word]
        decoded = Decoded(clip.request)
        for token, place in placed[len(clip.request.forced) :]:
            attention = np.arange(len(clip.frames)) == min(place, len(clip.frames) - 1)
            if not decoded.add(token, Evidence(attention, self.probability)):
                return decoded
        decoded.has_ended = True
        return decoded


class Speaker:
    """One sentence, translated into French as it grows."""

    def __init__(self, vocabulary):
        self.model = ScriptedCanary(vocabulary)
        self.history = AudioHistory()
        translator = CanaryTranslator(self.model)
        self._segment = LiveSegment(0, 0, 0)
        self._translation = Translation("en", "fr", translator, translator.policy("balanced"), Terms({}))
        self._translation.add([self._segment])

    def wait(self, frames):
        first = len(self.history)
        self.history += [Frame(first + index, np.zeros(1, np.float32), True) for index in range(frames)]

    def say(self, transcript, output=None, later_frames=0):
        """What is committed, once the model writes `output` for the sentence so far. A full stop ends it."""
        self.model.text = self.model.text if output is None else output
        self._segment.words += [" " + word for word in transcript.split()]
        self._segment.end = len(self._segment.words) * WORD_FRAMES * FRAME_SECONDS
        self._segment.closed = transcript.endswith(".")
        self.wait(len(transcript.split()) * WORD_FRAMES + later_frames)
        return "".join(event.commit for event in complete(self._translation.step(self.history)))


@pytest.fixture
def speaker(vocabulary):
    return Speaker(vocabulary)


@pytest.mark.parametrize(
    ("transcript", "output", "expected"),
    [
        ("It was printed in 1455, in Mainz.", "Il parut en 1455, dans Mayence.", "Il parut en 1455, dans Mayence."),
        ("It was printed in 1455 there.", "Il parut en 1544 ici.", "Il parut en … ici."),
        ("They cut it from wood blocks today.", "Ils taillent from wood blocks ce jour.", "Ils taillent … ce jour."),
        ("Thank you for coming.", "Thank you for coming.", "…"),
        ("Which theory of models.", "Quelle notion de type, de type.", "Quelle notion de type,"),
        ("Look at this stuff.", "Je suis " + "un peu " * 20, "…"),
        ("Nothing.", "Avez vous fait un tour.", "…"),
        ("Good morning.", "", "…"),
    ],
)
def test_a_whole_sentence_has_a_gap_for_what_the_speaker_did_not_say(speaker, transcript, output, expected):
    assert speaker.say(transcript, output) == expected


def test_a_guess_at_unclear_speech_is_a_gap(speaker):
    speaker.model.probability = 0.3
    assert speaker.say("Well I hope so.", "Je le sais.") == "…"


@pytest.mark.parametrize("transcript", ["Mm.", "Um, uh.", "Mm-hmm."])
def test_a_hesitation_never_reaches_the_model(speaker, transcript):
    assert speaker.say(transcript, "Non.") == ""
    assert not speaker.model.clips


def test_a_sentence_that_is_mostly_forgotten_is_not_translated_from_its_end(speaker):
    speaker.wait(20)
    speaker.history.forget_before(20 * FRAME_SECONDS)
    assert speaker.say("We sold the house.", "Maison.") == ""


def test_words_are_committed_once_enough_speech_follows_them(speaker):
    output = "Hier notre voisine vendait cette grande maison blanche."
    assert speaker.say("Yesterday our neighbour was selling", output) == "Hier notre voisine"
    assert speaker.say("that big") == " vendait cette"
    assert speaker.say("white house.") == " grande maison blanche."


def test_the_next_sentence_stays_out(speaker):
    committed = speaker.say("Yesterday our neighbour left", "Hier notre voisine partait, ensuite elle revint.", 30)
    assert committed == "Hier notre voisine partait,"


def test_an_unlikely_word_waits_until_two_passes_agree(speaker):
    speaker.model.probability = 0.5
    assert speaker.say("Yesterday our neighbour was selling", "Hier notre voisine vendait cette grande") == ""
    assert speaker.say("that big") == "Hier notre voisine vendait"


def test_an_unfinished_sentence_stops_before_a_copy_which_more_speech_may_mend(speaker):
    transcript = "They printed books from wood blocks during many long years"
    assert speaker.say(transcript, "Ils imprimaient livres from wood blocks pendant") == "Ils imprimaient"
    assert speaker.say("there.", "Ils imprimaient livres sur bois longtemps.") == " livres sur bois longtemps."
