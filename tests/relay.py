"""A loopback relay in front of a test's server, which stands for a network that fails."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, server):
        self._port, self._ends, self._loop = urlsplit(server).port, [], asyncio.new_event_loop()
        self.is_up = True
        self.loses_data = False

    def __enter__(self):
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        async def close():
            self._server.close()
            self._abort(False)
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result(10)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self, half_open=False):
        """With `half_open`, the server doesn't learn of it."""
        self.is_up = False
        self._loop.call_soon_threadsafe(self._abort, half_open)

    def mend(self):
        self.is_up, self.loses_data = True, False

    def _abort(self, half_open):
        for client, server in self._ends:
            client.transport.abort()
            if not half_open:
                server.transport.abort()

    async def _serve(self, from_client, client):
        if not self.is_up:
            return client.transport.abort()
        from_server, server = await asyncio.open_connection("127.0.0.1", self._port)
        self._ends.append((client, server))
        return await asyncio.gather(self._copy(from_client, server), self._copy(from_server, client))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                if not (self.loses_data or writer.is_closing()):
                    writer.write(data)
        if self.is_up:
            writer.close()
