"""Load generators that cost little, because they share the processors with what they measure."""

import asyncio
import json
import time
from urllib.parse import urlsplit

import httptools
from websockets.asyncio.client import connect

from benchmarks.running import TOKEN, bearer

CONNECTIONS = 32
JSON, BINARY = "application/json", "application/octet-stream"


def request(method, target, body=b"", content_type=JSON):
    head = (
        f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode(), body


class Connection(asyncio.Protocol):
    @classmethod
    async def open(cls, url):
        place = urlsplit(url)
        return (
            await asyncio.get_running_loop().create_connection(cls, place.hostname, place.port)
        )[1]

    def connection_made(self, transport):
        self.transport, self.parser, self.answer = (
            transport,
            httptools.HttpResponseParser(self),
            None,
        )

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_message_complete(self):
        self.answer.set_result(self.parser.get_status_code())

    def connection_lost(self, error):
        if self.answer and not self.answer.done():
            self.answer.set_exception(ConnectionError("the server hung up"))

    async def ask(self, pieces):
        """Send until it is taken: a full backlog is waited out, and any other error is fatal."""
        while True:
            self.answer = asyncio.get_running_loop().create_future()
            self.transport.writelines(pieces)
            if (status := await self.answer) != 429:
                assert status < 300, f"{status} for {pieces[0][:80]}"
                return


async def over_http(url, sources, seconds, per_second=None):
    """One connection for each iterator of requests. Returns each request's seconds.

    With `per_second`, requests leave on a timetable and are timed from their place in it.
    """
    start, durations = time.perf_counter(), []

    async def drive(place, source):
        connection, turn = await Connection.open(url), place
        while (due := time.perf_counter()) < start + seconds and (pieces := next(source, None)):
            if per_second:
                scheduled, turn = start + turn / per_second, turn + len(sources)
                await asyncio.sleep(scheduled - due)
                due = time.perf_counter() if scheduled > due else scheduled
            await connection.ask(pieces)
            durations.append(time.perf_counter() - due)
        connection.transport.close()

    await asyncio.gather(*(drive(place, source) for place, source in enumerate(sources)))
    return durations


async def over_websockets(url, sources, seconds, in_flight=8):
    """One socket for each iterator of messages. Returns how many were acknowledged."""
    end = time.perf_counter() + seconds

    async def drive(source):
        address = url.replace("http", "ws") + "/ws/samples"
        async with connect(
            address, additional_headers=bearer(TOKEN), compression=None, proxy=None
        ) as socket:
            sent = answered = 0
            while (sending := time.perf_counter() < end) or answered < sent:
                if sending and sent - answered < in_flight:
                    await socket.send(next(source))
                    sent += 1
                else:
                    assert json.loads(await socket.recv())["status"] == 202
                    answered += 1
            return answered

    return sum(await asyncio.gather(*map(drive, sources)))
