"""Run the API on a listening socket."""

import asyncio
import contextlib
import socket
from collections.abc import Generator
from pathlib import Path

import uvicorn

from bearingwatch.service.api.app import Application
from bearingwatch.service.api.context import Service
from bearingwatch.service.api.gate import Gate
from bearingwatch.service.api.monitoring import store_refusals
from bearingwatch.workers.settings import Settings
from bearingwatch.workers.store import frames, tokens
from bearingwatch.workers.store.errors import Unavailable
from bearingwatch.workers.store.plant import RETRY_SECONDS, open_plant

# Redis gets this long to answer before the probes start reporting its absence.
START_SECONDS = 3.0
# Longer than a sensor's usual pause, so that a connection is seldom closed as it is reused.
KEEP_ALIVE_SECONDS = 75
STOP_SECONDS = 5


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """The process's own handler sets `stop`."""
        yield


async def run(
    listener: socket.socket,
    redis_url: str,
    admin_token: str | None,
    tls: tuple[Path | None, Path | None],
    stop: asyncio.Event,
) -> None:
    settings, gate, connected = Settings.from_environment(), Gate(Application()), asyncio.Event()
    server = _Server(
        uvicorn.Config(
            gate,
            interface="asgi3",
            lifespan="off",
            ws="websockets-sansio",
            ws_max_size=frames.MAX_FRAME_BYTES + frames.MAX_HEADER_BYTES,
            ws_per_message_deflate=False,
            limit_concurrency=settings.max_connections,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=STOP_SECONDS,
            ssl_certfile=tls[0],
            ssl_keyfile=tls[1],
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=None,
            log_level="warning",
        )
    )
    attending = asyncio.create_task(_attend(gate, redis_url, settings, admin_token, connected))
    attending.add_done_callback(lambda _: connected.set())
    attending.add_done_callback(lambda _: stop.set())
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(connected.wait(), START_SECONDS)
    serving = asyncio.create_task(server.serve([listener]))
    serving.add_done_callback(lambda _: stop.set())
    await stop.wait()
    server.should_exit = True
    await serving
    attending.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await attending


async def _attend(
    gate: Gate,
    redis_url: str,
    settings: Settings,
    admin_token: str | None,
    connected: asyncio.Event,
) -> None:
    """Open the gate once Redis answers, then keep this process's counts in the store."""
    async with open_plant(redis_url, settings, wait=True) as plant:
        while admin_token:
            with contextlib.suppress(Unavailable):
                await tokens.set_first(plant, admin_token)
                break
            await asyncio.sleep(RETRY_SECONDS)
        gate.service = Service(plant)
        connected.set()
        while True:
            await asyncio.sleep(1)
            await store_refusals(gate.service)
