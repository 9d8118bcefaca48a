"""Parakeet's bundle: the windowed encoder with its adapter, and one greedy step of the transducer."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from booth.arrays import Feeds
from booth.audio.features import FRAME_SAMPLES, utterance_features
from booth.audio.files import read_audio
from booth.engine.bundle import Manifest, Precision, file_hash
from booth.engine.catalog import DEFAULT_RECOGNIZER
from booth.engine.graph import UPDATED
from booth.errors import ModelUnavailable
from booth.recognition.windows import RING_FRAMES, SlidingWindow, Window, encoder_feeds
from booth.sample import SAMPLE
from booth_export.graphs import GraphSpec
from booth_training.models.checkpoints import Pretrained
from booth_training.models.conformer import EncoderInputs
from booth_training.models.parakeet import SHIPPED_ADAPTER, Parakeet

LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
# Chosen on the tuning sets. At full strength, the change of the outputs drops words from voices that it never heard.
ADAPTER_STRENGTH = 0.25
VARYING = {"features": [0, 1], "spread": [0, 2], "distances": [0, 2, 3], "mask": [0, 3], "adapted": []}


def _encoder_examples(model: Parakeet) -> list[Feeds]:
    """A step of two live streams with a past, and a whole utterance."""
    samples = read_audio(SAMPLE)
    sliders, caches = [SlidingWindow(), SlidingWindow()], model.empty_caches(3, RING_FRAMES)

    def step(first: int, counts: list[int]) -> list[Window]:
        return [
            slider.step(samples[first * FRAME_SAMPLES : (first + count) * FRAME_SAMPLES], count, 16, slot)
            for slot, (slider, count) in enumerate(zip(sliders, counts, strict=True))
        ]

    _, caches = model.encode(step(0, [30, 30]), caches, adapted=ADAPTER_STRENGTH)
    whole = Window.whole(utterance_features(samples), slot=0)
    cases = [(step(30, [5, 9]), caches, ADAPTER_STRENGTH), ([whole], model.empty_caches(1, whole.frames), 0)]
    return [
        encoder_feeds(windows, model.shape, past[0].shape[2], adapted)
        | {name: cache.numpy() for name, cache in zip(model.shape.caches(RING_FRAMES), past, strict=True)}
        for windows, past, adapted in cases
    ]


def _transducer_example(model: Parakeet) -> Feeds:
    """The steps at which the sample's tokens are found, as one batch."""
    encoded, _ = model.encode_whole(utterance_features(read_audio(SAMPLE)))
    (tokens,) = model.decode([encoded])
    previous = torch.tensor([model.transducer.blank] * 2 + [token.id for token in tokens])
    states = [torch.zeros(1, *model.transducer.state_shape)] * 2
    for token in previous[1:-1]:
        states.append(model.transducer.predict(token[None], states[-1])[1])
    frames = [0, *(token.frame for token in tokens), -1]
    return {"frame": encoded[frames].numpy(), "token": previous.numpy(), "state": np.concatenate(states)}


@torch.no_grad()
def describe(
    pretrained: Pretrained, folder: Path, precision: Precision, adapter: Path | None
) -> tuple[Manifest, list[GraphSpec]]:
    if adapter is None and pretrained.name != DEFAULT_RECOGNIZER:
        raise ModelUnavailable(f"{pretrained.name} needs an --adapter of its own, from `booth train streaming-adapter`")
    adapter = adapter or SHIPPED_ADAPTER
    model = Parakeet(pretrained)
    model.load_adapter(adapter)
    caches = list(model.shape.caches(RING_FRAMES))
    shutil.copyfile(pretrained.folder / "tokenizer.json", folder / "tokenizer.json")

    def encode(inputs: dict[str, Tensor]) -> list[Tensor]:
        named = EncoderInputs(*(inputs[name] for name in EncoderInputs._fields))
        encoded, updated = model.encoder(named, [inputs[name] for name in caches])
        return [encoded, *updated]

    manifest = Manifest(
        family="parakeet",
        role="recognizer",
        precision=precision,
        checkpoint=pretrained.name,
        revision=pretrained.revision,
        licence="CC-BY-4.0" if pretrained.name == DEFAULT_RECOGNIZER else None,
        sources=LANGUAGES.split(),
        settings={
            "encoder": asdict(model.shape),
            "blank": model.transducer.blank,
            "state": model.transducer.state_shape,
            "adapter": file_hash(adapter),
            "adapter_strength": ADAPTER_STRENGTH,
        },
    )
    encoder = GraphSpec(
        "encoder",
        model.encoder,
        encode,
        ["encoded", *(UPDATED + name for name in caches)],
        lambda name: [0, 2] if name.startswith(("keys", "values")) else VARYING.get(name, [0]),
        _encoder_examples(model),
    )
    transducer = GraphSpec(
        "transducer",
        model.transducer,
        lambda inputs: model.transducer(**inputs),
        ["best", "duration", "probability", "next_state"],
        lambda _: [0],
        [_transducer_example(model)],
    )
    return manifest, [encoder, transducer]
