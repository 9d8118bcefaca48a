import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from booth.errors import BadFile
from booth.sample import SAMPLE
from booth_training.recipes import recipe_values
from booth_training.run import Run, train
from booth_training.tasks.streaming_adapter import Training
from tests.helpers import booth


@pytest.fixture
def config(tmp_path, tiny_parakeet):
    shutil.copy(SAMPLE, tmp_path / "talk.opus")
    (tmp_path / "small.toml").write_text(
        f"""
        model = "{tiny_parakeet}"
        rounds = 6
        validate_every = 1
        streams = 2
        stream_frames = 60
        speech = [{{ path = "*.opus" }}]
        validation = [{{ path = "*.opus" }}]
        music = []
        """
    )
    return tmp_path / "small.toml"


def run(config, name, *overrides):
    values = recipe_values("streaming-adapter", config, list(overrides))
    train(Run(recipe="streaming-adapter", data=config.parent, values=values), config.parent / name, "cpu")
    return config.parent / name / "model.safetensors"


def test_the_command_trains_an_adapter_that_comes_closer_to_its_teacher(config, tmp_path):
    done = booth(
        "train", "streaming-adapter", "--data", tmp_path, "--config", config, "--set", "rounds=12", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    best = tmp_path / done.stdout.strip() / "model.safetensors"
    losses = [json.loads(line)["validation_loss"] for line in best.with_name("log.jsonl").read_text().splitlines()]
    assert len(losses) == 12
    assert min(losses) < 0.95 * losses[0]
    assert load_file(best)["0.up"].abs().max() > 0


def test_an_interrupted_run_resumes_to_the_same_weights(config, monkeypatch):
    expected = load_file(run(config, "straight"))
    updates = Training.updates

    def interrupt():
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "updates", lambda task, turn: [*updates(task, turn), *[interrupt] * (turn.round == 3)])
        run(config, "resumed")
    resumed = load_file(run(config, "resumed"))
    assert all(torch.equal(resumed[name], expected[name]) for name in expected)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("round=3", "round: Extra"),
        ("rounds", "not TOML"),
        ("rounds=many", "valid integer"),
        ('speech=[{path="*.wav"}]', "holds no audio"),
    ],
)
def test_bad_settings_are_named(config, override, cause):
    with pytest.raises(BadFile, match=cause):
        run(config, "run", override)
