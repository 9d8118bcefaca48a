"""Runs in the peers' environment, which has no Booth. A job takes JSON on standard input and prints JSON.

A timed job gives, for each setting that it tries, the seconds taken and the texts. Loading and a warm-up don't count.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

CORES = os.cpu_count() or 1
RATE = 16_000

Timings = dict[str, tuple[float, list[str]]]


def timed(work: Callable[[Any], list[str]], inputs: Any, warm_up: Any) -> tuple[float, list[str]]:
    work(warm_up)
    started = time.perf_counter()
    texts = work(inputs)
    return time.perf_counter() - started, texts


def snapshot(model: str) -> str:
    from huggingface_hub import snapshot_download

    return str(snapshot_download(model, allow_patterns=["*.json", "model.safetensors"]))


def ctranslate2_text(folder: str, prompt: str, lines: list[str], bulk: bool) -> Timings:
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(f"{folder}/tokenizer.json")

    def translate(translator: Any, batch: int, texts: list[str]) -> list[str]:
        sources = [encoding.tokens for encoding in tokenizer.encode_batch([prompt + text for text in texts])]
        groups = [sources] if bulk else [[source] for source in sources]
        results = [
            each for group in groups for each in translator.translate_batch(group, beam_size=1, max_batch_size=batch)
        ]
        return [tokenizer.decode([tokenizer.token_to_id(token) for token in each.hypotheses[0]]) for each in results]

    timings = {}
    for workers, batch in [(1, 64), (CORES, 32), (CORES, 64)] if bulk else [(1, 1)]:
        translator = ctranslate2.Translator(folder, "cpu", inter_threads=workers, intra_threads=CORES // workers)
        name = f"{workers} x {CORES // workers} threads, batch {batch}"
        timings[name] = timed(partial(translate, translator, batch), lines, lines[:2])
    return timings


def faster_whisper_file(folder: str, language: str, samples: str) -> Timings:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    pipeline = BatchedInferencePipeline(WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=CORES))

    def transcribe(audio: Any) -> list[str]:
        segments, _ = pipeline.transcribe(audio, language=language, beam_size=1, batch_size=8)
        return ["".join(segment.text for segment in segments)]

    audio = np.load(samples)
    return {"greedy, batched": timed(transcribe, audio, audio[: 3 * RATE])}


def transformers_file(model: str, samples: str, spans: list[tuple[float, float]]) -> Timings:
    """It has no way to cut a long file, so it is given the reference utterances."""
    import torch
    from transformers import AutoProcessor, ParakeetForTDT

    processor: Any = AutoProcessor.from_pretrained(model)  # type: ignore[no-untyped-call]
    audio = np.load(samples)
    clips = [audio[round(start * RATE) : round(end * RATE)] for start, end in spans]

    def transcribe(network: Any, clips: list[Any]) -> list[str]:
        texts: dict[int, str] = {}
        order = np.argsort([len(clip) for clip in clips]).tolist()
        for first in range(0, len(order), 4):
            batch = order[first : first + 4]
            inputs = processor([clips[index] for index in batch], sampling_rate=RATE).to(dtype=network.dtype)
            tokens = network.generate(**inputs, return_dict_in_generate=True).sequences
            texts.update(zip(batch, processor.batch_decode(tokens, skip_special_tokens=True), strict=True))
        return [" ".join(texts[index] for index in sorted(texts))]

    # bfloat16 is the faster where the processor has it, and far slower elsewhere, so a short trial chooses.
    networks = [ParakeetForTDT.from_pretrained(model, dtype=dtype) for dtype in (torch.float32, torch.bfloat16)]
    best = min(networks, key=lambda network: timed(partial(transcribe, network), clips[:2], clips[:1])[0])
    return {str(best.dtype).removeprefix("torch."): timed(partial(transcribe, best), clips, clips[:1])}


def transformers_whisper(model: str, language: str, clips: str) -> Timings:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor: Any = WhisperProcessor.from_pretrained(model)
    network: Any = WhisperForConditionalGeneration.from_pretrained(model, dtype=torch.float32)

    def transcribe(audio: list[Any]) -> list[str]:
        texts = []
        for first in range(0, len(audio), 6):
            features = processor(audio[first : first + 6], sampling_rate=RATE, return_tensors="pt").input_features
            tokens = network.generate(features, language=language, task="transcribe", num_beams=1)
            texts += processor.batch_decode(tokens, skip_special_tokens=True)
        return texts

    audio = list(np.load(clips).values())
    return {"float32, greedy": timed(transcribe, audio, audio[:1])}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.load(sys.stdin))))
