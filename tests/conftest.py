"""Fixtures import PyTorch, and what needs it, only when they are used: the quick tier goes without."""

import os
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

if os.environ.get("PYTEST_XDIST_WORKER"):  # before any library starts its threads, which would fight the other worker's
    share = max(1, (os.cpu_count() or 1) // int(os.environ["PYTEST_XDIST_WORKER_COUNT"]))
    os.environ.update(BOOTH_THREADS=str(share), OMP_NUM_THREADS=str(share))

from booth.audio.files import read_audio
from booth.interpreter import Interpreter
from booth.sample import SAMPLE
from booth_bench.servers import booth_server
from tests import scripted
from tests.programs import program, redis_server
from tests.relay import Relay

pytest_plugins = ["tests.tiers", "tests.workers"]

os.environ.pop("BOOTH_KEY", None)
os.environ["BOOTH_DEVICE"] = "cpu"  # for the commands that tests run; tests/gpu names its device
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
def toys(tmp_path_factory):
    """The toy families' recognizer and translators, as `Interpreter` takes them."""
    folder = tmp_path_factory.mktemp("toys")
    sys.path.append(str(folder))
    return scripted.install(folder)


@pytest.fixture(scope="session")
def toy_options(toys):
    """For `booth serve`, which then finds the toy families as it would an installed package's."""
    recognizer, translators = toys
    path = os.pathsep.join(map(str, [Path(recognizer).parent, Path(__file__).parents[1]]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", path, prepend=os.pathsep)
        yield "--recognizer", recognizer, *(option for each in translators for option in ("--translator", each))


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """The same for all of a run's workers."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own


@pytest.fixture(scope="session")
def default_models(run_folder):
    """For whatever loads them by itself. They are exported on first use."""
    with FileLock(run_folder / "default-models.lock"):  # or each worker would export them in turn
        Interpreter(device="cpu").prepare()


@pytest.fixture
def use_empty_home(tmp_path, monkeypatch):
    """Call it to make `tmp_path` Booth's home. A default model that it lacks then fails, rather than being exported."""

    def use():
        monkeypatch.setenv("BOOTH_HOME", str(tmp_path))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    return use


@pytest.fixture(scope="session")
def interpreter(default_models):
    return Interpreter(device="cpu")


@pytest.fixture(scope="session")
def running(default_models):
    with booth_server("--allow-origin", "https://talks.example", "--ignore-load", "--max-streams", "6") as started:
        yield started
        assert "Traceback" not in started.printed(), started.printed()


@pytest.fixture(scope="session")
def server(running):
    return running.url


@pytest.fixture(scope="module")
def steady_server(default_models):
    """Its text doesn't depend on how fast the audio comes."""
    with booth_server("--fixed-step", "--ignore-load", "--whisper", "none") as started:
        yield started.url


@pytest.fixture
def relay(server):
    with Relay(server) as opened:
        yield opened


@pytest.fixture(scope="session")
def tiny_options(tiny_bundles):
    """For `booth serve`."""
    return (
        "--recognizer",
        str(tiny_bundles["recognizer"]),
        "--translator",
        str(tiny_bundles["translator"]),
        "--whisper",
        "none",
    )


@pytest.fixture(scope="session")
def chromium():
    return program("chromium")


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture(scope="session")
def tiny_parakeet(tmp_path_factory):
    from booth_bench.random_models import save_random_parakeet

    return save_random_parakeet(tmp_path_factory.mktemp("tiny") / "parakeet", "tiny", talkative=False)


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    from booth_bench.random_models import save_random_t5

    return save_random_t5(tmp_path_factory.mktemp("tiny") / "t5", "tiny")


@pytest.fixture(scope="session")
def export_once(run_folder):
    """Exports in float32, for all of a run's workers."""
    from booth_export.bundles import export_bundle

    def export(name, model, adapter=None):
        with FileLock(run_folder / f"{name}.lock"):
            bundle = run_folder / name
            return bundle if bundle.exists() else export_bundle(str(model), "float32", adapter, bundle)

    return export


@pytest.fixture(scope="session")
def tiny_bundles(tiny_parakeet, tiny_t5, export_once):
    """By role."""
    from booth_bench.random_models import ADAPTER

    models = {"recognizer": (tiny_parakeet, tiny_parakeet / ADAPTER), "translator": (tiny_t5,)}
    return {role: export_once(role, *model) for role, model in models.items()}


@pytest.fixture(scope="session")
def exact_translator(export_once):
    """t5-small in float32. In int8, a pass over many tokens rounds otherwise than a step, which can turn a near tie."""
    return Interpreter(translator=export_once("exact", "google-t5/t5-small"), device="cpu").translator
