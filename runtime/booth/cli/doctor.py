"""`booth doctor`."""

import platform
from collections import Counter
from importlib import metadata
from typing import TYPE_CHECKING

from typer import Exit

from booth.cli.options import DeviceName
from booth.errors import DeviceUnavailable, ModelUnavailable
from booth.inference.bundle import Bundle, bundles_folder, installed_folders

if TYPE_CHECKING:
    from booth.inference.devices import Device


def doctor(device: DeviceName = "auto") -> None:
    """Check the installation, the GPU, and every bundle."""
    print(f"Booth {metadata.version('booth')}, Python {platform.python_version()}, {platform.platform()}")
    import onnxruntime

    from booth.inference.gpus import expected_gpu, open_device

    print(f"ONNX Runtime {onnxruntime.__version__}, with {', '.join(onnxruntime.get_available_providers())}")
    failed = False
    opened = open_device("cpu")
    try:
        opened = open_device(expected_gpu() or "cpu" if device == "auto" else device)
        print(f"Models run on {opened}, in {opened.precision}")
    except DeviceUnavailable as error:
        print(f"The GPU can't be used. {error}")
        failed = True
    print(f"Bundles are in {bundles_folder()}")
    for folder in installed_folders():
        try:
            bundle = Bundle.open(folder)
            bundle.verify()
            print(f"  {folder.name} is whole")
            if opened.name != "cpu" and bundle.manifest.precision == opened.precision:
                _check_graphs(bundle, opened)
        except (ModelUnavailable, DeviceUnavailable) as error:
            print(f"  {error}")
            failed = True
    raise Exit(failed)


def _check_graphs(bundle: Bundle, device: Device) -> None:
    from booth.inference.graph import Graph
    from booth.inference.placement import PlacedBundle

    for path in sorted(bundle.folder.glob("*.onnx")):
        graph = PlacedBundle(bundle, device).graph(path.stem)
        assert isinstance(graph, Graph)
        left = ", ".join(f"{count} {operator}" for operator, count in Counter(graph.nodes_on_cpu()).most_common())
        print(f"    Its {path.stem} passes the self-test. Nodes on the CPU: {left or 'none'}")
