"""Limits on connections, so that peers that are silent, slow or many keep nobody else out.

uvicorn alone waits for ever for a request, takes headers of any size, and lets idle connections
use up its limit.
"""

import asyncio
from itertools import chain
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol
from uvicorn.server import ServerState

from bearingwatch.service.api.replies import Problem
from bearingwatch.workers.settings import Settings

# What common proxies allow for a request's line and headers together.
MAX_HEAD_BYTES = 64 * 1024
# Slower than a 9600 baud modem.
MIN_BYTES_PER_SECOND = 512
MAX_PIPELINED_REQUESTS = 1024
# Up to this share of the limit, strangers are taken for callers that have only just connected.
STRANGERS_SHARE = 0.25


class Connections:
    """All the connections of one API process."""

    def __init__(self, settings: Settings) -> None:
        self.limit, self.stall_seconds = settings.max_connections, settings.stall_seconds
        self.strangers: dict[Connection, None] = {}
        """Those that have shown no valid token, oldest first."""

    def make_room(self, everyone: set[Any]) -> bool:
        """Close a connection that is between two requests, or the oldest stranger."""
        strangers = (each for each in self.strangers if not each.has_token())
        idle = (each for each in everyone if isinstance(each, Connection) and each.is_idle())
        crowded = len(self.strangers) > STRANGERS_SHARE * self.limit
        if chosen := next(chain(strangers, idle) if crowded else chain(idle, strangers), None):
            chosen.drop()
        return chosen is not None

    async def sweep(self, state: ServerState) -> None:
        """Drop those that stall. It counts its own ticks, so a pause here blames no peer."""
        unread: dict[asyncio.Transport, tuple[int, int]] = {}
        while True:
            await asyncio.sleep(1)
            earlier, unread = unread, {}
            for connection in list(state.connections):
                if isinstance(connection, Connection):
                    connection.tick()
                if size := (transport := connection.transport).get_write_buffer_size():
                    before, seconds = earlier.get(transport, (0, 0))
                    unread[transport] = size, seconds + 1 if size == before else 0
                    if seconds >= self.stall_seconds:
                        transport.abort()


class Connection(HttpToolsProtocol):
    def __init__(self, all_: Connections, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._all = all_
        self._seconds_left: float | None = all_.stall_seconds  # None while nothing is awaited
        self._head_bytes: int | None = 0  # None while a body arrives
        self._heads = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        has_room = len(self.connections) < self._all.limit or self._all.make_room(self.connections)
        super().connection_made(transport)
        if has_room:
            self._all.strangers[self] = None
        else:
            self._refuse(503, f"the limit of {self._all.limit} connections is reached")

    def connection_lost(self, exc: Exception | None) -> None:
        self._all.strangers.pop(self, None)
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._all.strangers.pop(self, None)
        super().handle_websocket_upgrade()

    def data_received(self, data: bytes) -> None:
        heads, in_head = self._heads, self._head_bytes is not None
        if self._seconds_left is None:
            self._seconds_left = self._all.stall_seconds
        self._seconds_left += len(data) / MIN_BYTES_PER_SECOND
        super().data_received(data)
        if in_head and heads == self._heads and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(431, f"the headers are over the size limit of {MAX_HEAD_BYTES}")
        elif len(self.pipeline) > MAX_PIPELINED_REQUESTS:
            self.drop()

    def on_headers_complete(self) -> None:
        self._heads, self._head_bytes = self._heads + 1, None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._seconds_left, self._head_bytes = None, 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.has_token():
            self._all.strangers.pop(self, None)
        super().on_response_complete()

    def has_token(self) -> bool:
        return self.cycle is not None and "token" in self.cycle.scope

    def is_idle(self) -> bool:
        answered = self.cycle is not None and self.cycle.response_complete
        return answered and not self.transport.get_write_buffer_size()

    def tick(self) -> None:
        """A second has passed."""
        if self._seconds_left is not None and not self.flow.read_paused:
            self._seconds_left = min(self._seconds_left, self._all.stall_seconds) - 1
            if self._seconds_left < 0:
                self._refuse(408, "the request came too slowly")

    def drop(self) -> None:
        self._all.strangers.pop(self, None)
        self.connections.discard(self)
        self.transport.abort()

    def _refuse(self, status: int, detail: str) -> None:
        if self.cycle and self.cycle.response_started and self._head_bytes is None:
            return self.drop()  # This request has had its answer.
        body = msgspec.json.encode(Problem(status, detail))
        headers = b"content-type: application/json\r\ncontent-length: %d\r\n" % len(body)
        retry = b"retry-after: 1\r\n" * (status == 503)
        head = STATUS_LINE[status] + headers + retry + b"connection: close\r\n\r\n"
        self.transport.write(head + body)
        return self.drop()
