"""ONNX Runtime sessions, and calls that update caches in place."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from threadpoolctl import threadpool_limits

from booth.arrays import Feeds, Floats

UPDATED = "updated_"  # an output with this prefix is the new value of the input that it names
PROBE = "saturation.onnx"  # in int8 bundles: a product with a square matrix that is 127 throughout
PROBE_SIZE = 32

Outputs = list[np.typing.NDArray[Any]]


@cache
def all_threads() -> int:
    threadpool_limits(1, "blas")  # NumPy's idle threads would spin on the cores that the graphs need
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("BOOTH_THREADS", cores))


def _session(path: Path, threads: int, exact_products: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # shapes rarely repeat, and it would keep a plan for each
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it spins against the next graph
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_products)))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _saturates(probe: Path) -> bool:
    """Without VNNI, x86 sums pairs of int8 products in 16 bits. The cure halves the speed, so we ask first."""
    (sums,) = _session(probe, 1).run(None, {"rows": np.full((PROBE_SIZE, PROBE_SIZE), 255, np.uint8)})
    return bool(np.any(sums != 255 * 127 * PROBE_SIZE))


class Graph:
    def __init__(self, path: Path, threads: int | None = None) -> None:
        probe = path.with_name(PROBE)
        self.session = _session(path, threads or all_threads(), probe.exists() and _saturates(probe))
        self.outputs = [output.name for output in self.session.get_outputs()]

    def __call__(self, feeds: Feeds) -> Outputs:
        return list(self.session.run(self.outputs, feeds))


class BoundGraph:
    """A graph whose large inputs stay bound between calls. It writes their updates into the same memory."""

    def __init__(self, graph: Graph, state: Mapping[str, Floats]) -> None:
        self.state = state
        self._session = graph.session
        self._binding = graph.session.io_binding()
        self._results = [name for name in graph.outputs if not name.startswith(UPDATED)]
        self._bind_results()  # first, so that they come first
        for name, array in state.items():
            value = onnxruntime.OrtValue.ortvalue_from_numpy(array)
            self._binding.bind_ortvalue_input(name, value)
            if UPDATED + name in graph.outputs:
                self._binding.bind_ortvalue_output(UPDATED + name, value)

    def _bind_results(self) -> None:
        for name in self._results:
            self._binding.bind_output(name)

    def __call__(self, feeds: Feeds) -> Outputs:
        for name, array in feeds.items():
            self._binding.bind_cpu_input(name, array)
        self._bind_results()  # anew, since their shapes change
        self._session.run_with_iobinding(self._binding)
        values = self._binding.get_outputs_as_ortvaluevector()
        return [values[index].numpy().copy() for index in range(len(self._results))]
