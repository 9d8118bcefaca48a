"""Models by name, which of them stay in memory, and each stream's hold on them."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from itertools import count

from booth.errors import DeviceUnavailable, ModelUnavailable, Overloaded
from booth.families.family import Family, Roles
from booth.families.registry import family_named
from booth.inference.bundle import Bundle, Manifest
from booth.inference.catalog import find, full_name, prepare
from booth.inference.devices import CPU, Device
from booth.inference.gpus import open_device, warn_of_fallback
from booth.inference.placement import PlacedBundle


def required[Role](role: Role | None) -> Role:
    if role is None:
        raise ModelUnavailable("A model's family lacks the role that its manifest gives it")
    return role


class Model:
    """A model that is prepared and loaded when first needed. With `auto`, it falls back to the CPU."""

    def __init__(self, name: str, role: str, device: str, slots: int = 1) -> None:
        self.name = full_name(name)
        self.may_export = True
        self._role = role
        self._device = device
        self._slots = slots
        self._loaded: Roles | None = None
        self._loading = threading.Lock()

    @property
    def is_prepared(self) -> bool:
        return "placed" in vars(self) or find(self.name, open_device(self._device).precision) is not None

    @property
    def manifest(self) -> Manifest:
        return self.placed.bundle.manifest

    @property
    def family(self) -> Family:
        return family_named(self.manifest.family)

    @cached_property
    def placed(self) -> PlacedBundle:
        device = open_device(self._device)
        try:
            return PlacedBundle(prepare(self.name, self._role, device.precision, self.may_export), device)
        except ModelUnavailable as error:
            return self._on_cpu(device, error)

    @property
    def is_loaded(self) -> bool:
        return self._loaded is not None

    @property
    def loaded(self) -> Roles:
        with self._loading:
            if self._loaded is None:
                try:
                    self._loaded = self._load()
                except DeviceUnavailable as error:
                    self.placed = self._on_cpu(self.placed.device, error)
                    self._loaded = self._load()
            return self._loaded

    def unload(self) -> None:
        self._loaded = None

    def describe(self) -> dict[str, str]:
        return {
            "checkpoint": self.manifest.checkpoint,
            "precision": self.manifest.precision,
            "device": self.placed.device.name,
            "provider": self.placed.device.provider,
        }

    def _load(self) -> Roles:
        self.placed.bundle.verify()
        return self.family.load(self.placed, self._slots)

    def _on_cpu(self, failed: Device, error: Exception) -> PlacedBundle:
        if self._device != "auto" or failed == CPU:
            raise error
        warn_of_fallback(error)
        return PlacedBundle(prepare(self.name, self._role, CPU.precision, self.may_export))


class ModelPool:
    """The leases that are out. It keeps their models in memory, and as many others as the budget has room for."""

    def __init__(self, megabytes: float | None, max_streams: int | None) -> None:
        """The budget counts the models' weights."""
        self.leases: set[Lease] = set()
        self._budget = megabytes
        self._max_streams = max_streams
        self._resident: dict[Model, None] = {}  # the longest unused first
        self._lock = threading.Lock()

    def lease(self, is_live: bool = False) -> Lease:
        with self._lock:
            taken = {lease.slot for lease in self.leases} - {None}
            if is_live and len(taken) == self._max_streams:
                raise Overloaded(f"All {self._max_streams} streams that this server allows are in use")
            lease = Lease(self, next(slot for slot in count() if slot not in taken) if is_live else None)
            self.leases.add(lease)
            return lease

    def hold(self, lease: Lease, model: Model) -> Roles:
        """It blocks while the model loads."""
        bundle = model.placed.bundle  # which may be exported now, so not under the lock
        with closing(self.lease()) as loading:  # the stream's own lease may close meanwhile
            with self._lock:
                if model not in self._resident:
                    self._make_room(model.name, bundle)
                    self._resident[model] = None
                loading.models.add(model)
            roles = model.loaded
            with self._lock:
                lease.models.add(model)
        return roles

    def release(self, lease: Lease) -> None:
        with self._lock:
            self.leases.discard(lease)
            for model in lease.models & self._resident.keys():
                self._resident[model] = self._resident.pop(model)

    def _make_room(self, name: str, bundle: Bundle) -> None:
        if self._budget is None:
            return
        needed = bundle.megabytes
        sizes = {each: each.placed.bundle.megabytes for each in self._resident}
        unused = [each for each in sizes if not any(each in lease.models for lease in self.leases)]
        if (least := needed + sum(size for each, size in sizes.items() if each not in unused)) > self._budget:
            raise Overloaded(
                f"{name} and the models in use need {least:.0f} MB, and --model-memory is {self._budget:.0f}"
            )
        while needed + sum(sizes.values()) > self._budget:
            oldest = unused.pop(0)
            oldest.unload()
            del sizes[oldest], self._resident[oldest]


class Lease:
    """All that one stream holds: its models, and a slot if it is live. Closing it frees them, on any thread."""

    def __init__(self, pool: ModelPool, slot: int | None) -> None:
        self.slot = slot
        self.models: set[Model] = set()
        self._pool = pool

    def hold(self, model: Model) -> Roles:
        return self._pool.hold(self, model)

    def hold_all(self, models: Iterable[Model]) -> dict[Model, BaseException]:
        """Side by side, since loading keeps only one core busy. Gives the failures."""
        with ThreadPoolExecutor() as threads:
            loads = {model: threads.submit(self.hold, model) for model in models}
        return {model: error for model, load in loads.items() if (error := load.exception())}

    def close(self) -> None:
        self._pool.release(self)
