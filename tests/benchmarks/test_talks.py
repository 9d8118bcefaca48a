import numpy as np

from booth.protocol import Text
from booth_bench.datasets import Recording, Reference, read_dataset
from booth_bench.drivers import Playback
from booth_bench.live import Material
from booth_bench.scoring import score
from booth_bench.talks import compare_with_files, pooled, split_by_set, translate_files
from booth_bench.word_logs import Update

TEXTS = {"en": "we train a small model today", "de": "wir trainieren heute ein kleines Modell"}


class PerfectInterpreter:
    def interpret(self, audio, source, targets):
        for language, text in TEXTS.items():
            yield Text.model_construct(language=language, segment=0, commit=text, start=0, end=2, words=[])


def material(name):
    reference = Reference(id=name, start=0, end=4, text=TEXTS["en"], translations=TEXTS, word_ends=[1.0] * 6)
    return Material(name, [Recording(name, np.zeros(64_000, np.float32), [reference])], "en", ["de"])


def test_live_and_file_are_compared_for_each_set_and_pooled():
    materials = [material("good"), material("bad")]
    file = translate_files(PerfectInterpreter(), pooled(materials))
    live_texts = TEXTS, {"en": "we train a", "de": "wir trainieren"}
    logs = [
        Playback(each.recordings[0], {code: [Update(1.5, 1.2, text, "")] for code, text in texts.items()}, {}).log()
        for each, texts in zip(materials, live_texts, strict=True)
    ]
    live = split_by_set(file.model_copy(update={"recordings": logs, "paced": True}), materials)
    good, bad, both = compare_with_files(live, list(map(score, live)), split_by_set(file, materials)).rows

    assert [row["Set"] for row in (good, bad, both)] == ["good", "bad", "good + bad"]
    assert [row["WER, live / file"].split()[0] for row in (good, bad, both)] == ["0.0", "50.0", "25.0"]
    assert both["BLEU de, live / file"] == both["Whole-text BLEU de, live / file"] == "60.7 / 100.0 (-39.3)"
    assert both["Mean lag, s"] == "0.50"


def test_several_prefixes_choose_the_scored_talks(data):
    names = {recording.name for recording in read_dataset(data / "talks", "en", only="acl,myf")}
    assert names == {"acl-117.opus", "myfXyntFYL.opus"}
