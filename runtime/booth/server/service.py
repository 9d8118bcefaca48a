"""The parts of a running server, from loading the models to the last flush."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable

from booth.errors import BoothError, Unavailable
from booth.interpreter import Interpreter
from booth.languages import AUTO, ENGLISH
from booth.protocol import KEEPALIVE_SECONDS
from booth.rooms.downloads import Downloads
from booth.rooms.floor import SpeakerFloor
from booth.rooms.log_file import LOG_NAME
from booth.rooms.registry import RoomRegistry
from booth.rooms.sqlite import SqliteStore
from booth.rooms.store import RoomStore
from booth.scheduling import metrics
from booth.scheduling.calibration import trial_cycle
from booth.scheduling.scheduler import Scheduler
from booth.server.access import Access
from booth.server.broadcast import frame
from booth.server.settings import Settings
from booth.sessions.registry import SessionRegistry

ROLES = ("recognizer", "translator")
DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


def _store(settings: Settings) -> RoomStore:
    if not settings.redis:
        return SqliteStore(settings.data_dir / LOG_NAME)
    from booth.rooms.redis import RedisStore

    return RedisStore(settings.redis)


class Service:
    """The parts that the routes share. The health routes answer at once, and what needs models waits for `loaded`."""

    def __init__(self, interpreter: Interpreter, settings: Settings, key: str) -> None:
        self.interpreter = interpreter
        self.settings = settings
        self.access = Access(settings, key)
        self.loaded = asyncio.Event()
        self.store = _store(settings)
        self.store_fault: str | None = None
        self.plain_port: int | None = None  # for listeners, beside a port with TLS
        self.scheduler = Scheduler(follows_load=not settings.ignore_load, fixed_step=interpreter.fixed_step)
        self.scheduler.start()
        self.sessions = SessionRegistry(interpreter, self.scheduler)
        self.rooms = RoomRegistry(self.store, interpreter.routes, frame)
        self.floor = SpeakerFloor(self.rooms, self.sessions)
        self.downloads = Downloads(self.store, interpreter, self.scheduler)

    @property
    def default_source(self) -> str:
        """For protocols that may name none."""
        routes = self.interpreter.routes
        fallback = ENGLISH if ENGLISH in routes.sources else routes.sources[0]
        return self.settings.default_source or (AUTO if routes.can_detect else fallback)

    async def start(self) -> None:
        await asyncio.wrap_future(self.scheduler.when_spare(self._load))
        metrics.LOAD.set_function(self.scheduler.load)
        metrics.DEGRADATION.set_function(lambda: self.scheduler.degradation)
        metrics.LISTENERS.set_function(lambda: self.rooms.listeners)
        metrics.STREAMS.labels("live").set_function(lambda: self.scheduler.count(is_live=True))
        metrics.STREAMS.labels("recording").set_function(lambda: self.scheduler.count(is_live=False))
        gc.freeze()  # or each full collection would go over all that was imported, while listeners wait
        periodic = self._check_store, self._take_up_models, self.rooms.keep_alive, self.floor.keep_alive
        self._periodic = [asyncio.create_task(self._repeat(work)) for work in periodic]
        self.loaded.set()

    async def stop(self) -> None:
        """Pending text is flushed to speakers, logs and listeners before anything closes."""
        for task in self._periodic:
            task.cancel()
        try:
            async with asyncio.timeout(DRAIN_SECONDS):
                await self.sessions.drain()
                await self.floor.close()
        except TimeoutError:
            log.warning("Some streams were not finished within %d s", DRAIN_SECONDS)
        await asyncio.sleep(0.1)  # for the last words to reach the fanouts
        self.rooms.close(Unavailable("The server is stopping"))

    def _load(self) -> None:
        self.interpreter.warm_up()
        for role in ROLES:
            model = self.interpreter.describe(role) | {"role": role}
            log.info("The %(role)s is %(checkpoint)s in %(precision)s, on %(device)s (%(provider)s)", model)
        if self.scheduler.follows_load:
            self.scheduler.gauge.calibrate(trial_cycle(self.interpreter))
            cost = sum(self.scheduler.gauge.costs.values())
            log.info("A live stream of these takes %.1f%% of this machine", 100 * cost)

    async def _take_up_models(self) -> None:
        if await asyncio.to_thread(self.interpreter.routes.refresh):
            log.info("A model has been added, and its routes are served")
            self.rooms.restate()
            self.downloads.forget_files()
            self.scheduler.awake.set()  # a room's stream may gain a language

    async def _check_store(self) -> None:
        try:
            await self.store.check()
            self.store_fault = None
        except Unavailable as error:
            self.store_fault = str(error)
            raise

    async def _repeat(self, work: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await work()
            except Exception as error:
                log.warning("%s", error, exc_info=not isinstance(error, BoothError))
            await asyncio.sleep(KEEPALIVE_SECONDS)
