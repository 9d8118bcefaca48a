"""A recognizer's bundle: the windowed encoder, and one greedy step of the transducer."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_model
from tokenizers import Tokenizer
from torch import Tensor

from booth.arrays import Feeds
from booth.audio.features import FRAME_SAMPLES, utterance_features
from booth.audio.files import read_audio
from booth.errors import ModelUnavailable
from booth.families.conformer.inputs import Window, encoder_feeds
from booth.families.transducer.scripts import BANNED_SCRIPTS
from booth.families.transducer.windows import RING_FRAMES, SlidingWindow
from booth.inference.bundle import file_hash
from booth.inference.catalog import DEFAULT_RECOGNIZER
from booth.inference.graph import UPDATED
from booth.inference.packing import MASKED
from booth.sample import SAMPLE
from booth.text.scripts import is_in
from booth_export.graphs import Description, GraphSpec
from booth_training.models.checkpoints import TOKENIZER, WEIGHTS, Pretrained
from booth_training.models.layers import put
from booth_training.models.parakeet import SHIPPED_ADAPTER, Parakeet
from booth_training.models.recognizers import EncoderInputs, RecognizerModel
from booth_training.models.stacked_frames import StackedFrames, StackedFramesSize

PARAKEET_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
# Chosen on the tuning sets. At full strength, the change of the outputs drops words from voices that it never heard.
ADAPTER_STRENGTH = 0.25
VARYING = {"features": [0, 1], "spread": [0, 2], "distances": [0, 2, 3], "mask": [0, 3], "adapted": []}


def _encoder_examples(model: RecognizerModel) -> list[Feeds]:
    """A step of two live streams with a past, and a whole utterance."""
    samples = read_audio(SAMPLE)
    sliders, caches = [SlidingWindow(), SlidingWindow()], model.empty_caches(3, RING_FRAMES)

    def step(first: int, counts: list[int]) -> list[Window]:
        return [
            slider.step(samples[first * FRAME_SAMPLES : (first + count) * FRAME_SAMPLES], count, 16, slot)
            for slot, (slider, count) in enumerate(zip(sliders, counts, strict=True))
        ]

    def example(windows: list[Window], past: list[Tensor], ring: int, adapted: float) -> Feeds:
        feeds = encoder_feeds(windows, model.shape, ring, adapted)
        rows = len(feeds["frames"])
        feeds |= {"rows": np.arange(rows)[:, None], "encoded": np.zeros((rows + 1, model.transducer.width), np.float32)}
        return feeds | {name: cache.numpy() for name, cache in zip(model.shape.caches(ring), past, strict=True)}

    _, caches = model.encode(step(0, [30, 30]), caches, ADAPTER_STRENGTH, RING_FRAMES)
    whole = Window.whole(utterance_features(samples), slot=0)
    return [
        example(step(30, [5, 9]), caches, RING_FRAMES, ADAPTER_STRENGTH),
        example([whole], model.empty_caches(1, whole.frames), whole.frames, 0),
    ]


def _transducer_example(model: RecognizerModel) -> Feeds:
    """The steps at which the sample's tokens are found, as one batch."""
    encoded, _ = model.encode_whole(utterance_features(read_audio(SAMPLE)))
    (tokens,) = model.decode([encoded])
    previous = torch.tensor([model.transducer.blank] * 2 + [token.id for token in tokens])
    states = [torch.zeros(1, *model.transducer.state_shape)] * 2
    for token in previous[1:-1]:
        states.append(model.transducer.score(encoded[:1], token[None], states[-1])[-1])
    count = len(previous)
    return {
        "encoded": encoded.numpy(),
        "states": np.concatenate(states * 2)[: 2 * count],
        "row": np.array([0, *(token.frame for token in tokens), len(encoded) - 1]),
        "token": previous.numpy(),
        "state": np.arange(count),
        "next_state": count + np.arange(count)[:, None],
        "script": np.arange(count) % len(BANNED_SCRIPTS),
        "favoured": np.stack([np.roll(previous.numpy(), -1), previous.numpy()], axis=1) % model.transducer.blank,
    }


@torch.no_grad()
def _describe(model: RecognizerModel, family: str, sources: list[str], **settings: Any) -> Description:
    caches, step = list(model.shape.caches(RING_FRAMES)), model.transducer

    def encode(inputs: dict[str, Tensor]) -> list[Tensor]:
        named = EncoderInputs(*(inputs[name] for name in EncoderInputs._fields))
        encoded, updated = model.encoder(named, [inputs[name] for name in caches])
        return [put(inputs["encoded"], inputs["rows"], encoded), *updated]

    encoder = GraphSpec(
        "encoder",
        model.encoder,
        encode,
        [UPDATED + name for name in ("encoded", *caches)],
        ["encoded", *caches],
        lambda name: [0, 2] if name.startswith(("keys", "values")) else VARYING.get(name, [0]),
        _encoder_examples(model),
    )
    transducer = GraphSpec(
        "transducer",
        step,
        lambda inputs: step(**inputs),
        ["best", "duration", "probability", "odds", UPDATED + "states"],
        ["encoded", "states"],
        lambda name: [0, 1] if name == "favoured" else [0],
        [_transducer_example(model)],
    )
    settings |= {"encoder": asdict(model.shape), "blank": step.blank, "joint_width": step.width}
    return Description("recognizer", family, sources, [], settings | {"state": step.state_shape}, [encoder, transducer])


def describe_parakeet(pretrained: Pretrained, folder: Path, adapter: Path | None = None) -> Description:
    if adapter is None and pretrained.name != DEFAULT_RECOGNIZER:
        raise ModelUnavailable(f"{pretrained.name} needs an --adapter of its own, from `booth train streaming-adapter`")
    adapter = adapter or SHIPPED_ADAPTER
    model = Parakeet(pretrained)
    model.load_adapter(adapter)
    tokenizer = Tokenizer.from_file(str(shutil.copyfile(pretrained.file(TOKENIZER), folder / TOKENIZER)))
    pieces = [tokenizer.id_to_token(token) or "" for token in range(model.transducer.blank)]
    for bans, scripts in zip(model.transducer.bans, BANNED_SCRIPTS.values(), strict=True):
        bans[[token for token, piece in enumerate(pieces) if is_in(piece, scripts)]] = MASKED
    sources = PARAKEET_LANGUAGES.split()
    return _describe(model, "parakeet", sources, adapter=file_hash(adapter), adapter_strength=ADAPTER_STRENGTH)


def describe_trained(run: Pretrained, folder: Path) -> Description:
    vocabulary = Tokenizer.from_file(str(shutil.copyfile(run.folder / TOKENIZER, folder / TOKENIZER))).get_vocab_size()
    model = StackedFrames(StackedFramesSize(**run.config["model"]), vocabulary)
    load_model(model, run.folder / WEIGHTS)
    return _describe(model.eval(), "stacked-frames", [run.config["language"]], adapter_strength=0)
