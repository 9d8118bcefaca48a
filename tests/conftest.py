import os
from pathlib import Path

import pytest
from hypothesis import settings

from booth.audio.files import read_audio
from booth.interpreter import Interpreter
from booth.sample import SAMPLE
from booth_bench.servers import booth_server
from tests.tiny import save_tiny_parakeet

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("BOOTH_DATA"):
        pytest.skip("BOOTH_DATA doesn't name the folder of real speech")
    return Path(os.environ["BOOTH_DATA"])


@pytest.fixture(scope="session")
def sample():
    return read_audio(SAMPLE)


@pytest.fixture(scope="session")
def interpreter():
    """The default models, which are exported on first use."""
    return Interpreter()


@pytest.fixture(scope="session")
def server(interpreter):
    interpreter.routes()
    with booth_server("--allow-origin", "https://talks.example", "--max-streams", "6") as running:
        yield running.url


@pytest.fixture(scope="session")
def tiny_parakeet(tmp_path_factory):
    return save_tiny_parakeet(tmp_path_factory.mktemp("tiny") / "parakeet")
