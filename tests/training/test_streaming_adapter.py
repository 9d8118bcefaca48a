import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from booth.errors import BadFile
from booth.sample import SAMPLE
from booth_training.recipes.streaming_adapter import Task
from booth_training.run import run_recipe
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
    return run_recipe("streaming-adapter", config.parent, config.parent / name, config, list(overrides), "cpu")


def test_the_command_trains_an_adapter_that_comes_closer_to_its_teacher(config, tmp_path):
    done = booth(
        "train", "streaming-adapter", "--data", tmp_path, "--config", config, "--set", "rounds=12", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    best = tmp_path / done.stdout.strip()
    losses = [json.loads(line)["validation"] for line in best.with_name("log.jsonl").read_text().splitlines()]
    assert len(losses) == 12
    assert min(losses) < 0.95 * losses[0]
    assert load_file(best)["0.up"].abs().max() > 0


def test_an_interrupted_run_resumes_to_the_same_weights(config, monkeypatch):
    expected = load_file(run(config, "straight"))
    losses = Task.losses

    def interrupted(task, seed):
        for loss in losses(task, seed):
            yield loss
            if seed == 3:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Task, "losses", interrupted)
        run(config, "resumed")
    resumed = load_file(run(config, "resumed"))
    assert all(torch.equal(resumed[name], expected[name]) for name in expected)


def test_a_run_is_not_resumed_with_other_settings(config):
    run(config, "run", "rounds=1")
    with pytest.raises(BadFile, match="other settings"):
        run(config, "run", "streams=3")


@pytest.mark.parametrize(
    ("override", "cause"),
    [("round=3", "round: Extra"), ("rounds=many", "not TOML"), ('speech=[{path="*.wav"}]', "holds no audio")],
)
def test_bad_settings_are_named(config, override, cause):
    with pytest.raises(BadFile, match=cause):
        run(config, "run", override)
