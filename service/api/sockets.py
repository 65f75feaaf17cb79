"""What both WebSockets share: the handshake, and closing for a reason."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect, status

from bearingwatch.service.api.context import service_of
from bearingwatch.workers.store.errors import BacklogFull, Unavailable
from bearingwatch.workers.store.tokens import TRUST_SECONDS

SUBPROTOCOL = "bearingwatch"
# A reader that takes nothing for this long is dropped, so that nothing piles up for it.
SEND_SECONDS = 10.0


class _Revoked(Exception):
    pass


async def accept(socket: WebSocket) -> None:
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)


async def check_token(socket: WebSocket) -> None:
    """Call before acting for the caller: the token may have been revoked since the handshake."""
    if await service_of(socket).tokens.check(socket.scope["secret"]) is None:
        raise _Revoked("the token was revoked")


async def send(socket: WebSocket, messages: list[bytes]) -> None:
    async with asyncio.timeout(SEND_SECONDS):
        for message in messages:
            await socket.send_text(message.decode())


async def converse(socket: WebSocket, *sides: Coroutine[Any, Any, None]) -> None:
    """Run the sides of a conversation until one ends, and tell the peer why it did."""
    tasks = [asyncio.create_task(side) for side in (*sides, _watch_token(socket))]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    except WebSocketDisconnect:
        pass
    except (_Revoked, Unavailable, BacklogFull, TimeoutError) as error:
        revoked = isinstance(error, _Revoked)
        code = status.WS_1008_POLICY_VIOLATION if revoked else status.WS_1013_TRY_AGAIN_LATER
        with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
            async with asyncio.timeout(1):
                await socket.close(code, ascii(str(error) or "the reader is too slow")[1:-1][:120])
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _watch_token(socket: WebSocket) -> None:
    while True:
        await asyncio.sleep(TRUST_SECONDS / 2)
        await check_token(socket)
