"""Messages to durable frames. Each is acknowledged once it is stored, or refused for good."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from paho.mqtt.client import MQTTMessage

from bearingwatch.models.errors import InputError
from bearingwatch.workers.mqtt.broker import Topics
from bearingwatch.workers.mqtt.connection import Connection
from bearingwatch.workers.mqtt.floods import FloodMeter
from bearingwatch.workers.store import frames, keys, streams, totals
from bearingwatch.workers.store.bridges import Session
from bearingwatch.workers.store.door import (
    BACKLOG_POLL_SECONDS,
    MIN_FRAME_COST_BYTES,
    Arrival,
    Door,
    Refusal,
)
from bearingwatch.workers.store.errors import BacklogFull, Conflict, NotFound
from bearingwatch.workers.store.frames import Frame, TooLarge
from bearingwatch.workers.store.plant import Plant

# A broker with a queue answers acknowledgements with further messages well within this.
IDLE_SECONDS = 0.5
# A flood is written up this often, so that it does not push out every other dead letter.
FLOOD_LETTER_SECONDS = 60.0

_CAUSES: dict[type[Exception], str] = {
    TooLarge: "too_large",
    NotFound: "not_found",
    Conflict: "conflict",
    BacklogFull: "backlog_full",
}
_FLOOD = BacklogFull(
    "the sensor floods the broker, and its frames are dropped while its backlog is full. "
    "Send a large backfill by HTTP or WebSocket"
)


def read_frame(bearing: str, payload: bytes) -> Frame:
    """A JSON frame, or a line of JSON options followed by binary samples."""
    try:
        options, data = frames.split_message(payload)
    except InputError:
        options = None
    if options is not None and "samples" not in options:
        return frames.from_binary(data, _without_bearing(bearing, options))
    values, options = frames.split_json(payload)
    return frames.from_values(values, _without_bearing(bearing, options))


def _without_bearing(bearing: str, options: dict[str, Any]) -> dict[str, Any]:
    if options.pop("bearing", bearing) != bearing:
        raise InputError("bearing", "differs from the topic's")
    return options


class Intake:
    def __init__(self, plant: Plant, session: Session, topics: Topics) -> None:
        self._plant, self._session, self._topics = plant, session, topics
        self._door = Door(plant)
        self._meter = FloodMeter(plant.settings.bearing_backlog_bytes, session.idle_at)
        self._flood_letters: dict[str, float] = {}

    async def run(self, connection: Connection) -> None:
        while True:
            if messages := await connection.take(IDLE_SECONDS):
                refused = await self._store(messages)
                dropped, connection.dropped = connection.dropped, 0
                await self._record(refused, dropped)
                # Only now, and in the order of arrival, as MQTT demands.
                connection.acknowledge(messages)
            else:
                self._meter.note_idle(time.time() - IDLE_SECONDS)
                self._session.idle_at = self._meter.idle_at

    async def _store(self, messages: Sequence[MQTTMessage]) -> list[tuple[str, Refusal]]:
        """Make every good frame durable, however long that takes. Returns the refusals."""
        refused: list[tuple[str, Refusal]] = []
        waiting: list[Arrival] = []
        for message in messages:
            bearing = self._topics.bearing_of(message.topic)
            try:
                waiting.append((keys.checked_name(bearing), _frame_of(bearing, message)))
            except InputError as refusal:
                refused.append((bearing[:100], refusal))
        while waiting := await self._offer(waiting, refused):
            await asyncio.sleep(BACKLOG_POLL_SECONDS)
        return refused

    async def _offer(
        self, arrivals: list[Arrival], refused: list[tuple[str, Refusal]]
    ) -> list[Arrival]:
        """Returns the frames that must wait for room."""
        await self._session.confirm()
        outcomes, now, held = await self._door.accept(arrivals, 0), time.time(), []
        for (bearing, frame), outcome in zip(arrivals, outcomes, strict=True):
            if isinstance(outcome, bytes):
                self._meter.charge(bearing, max(len(frame.data), MIN_FRAME_COST_BYTES), now)
            elif not isinstance(outcome, BacklogFull):
                refused.append((bearing, outcome))
            elif self._meter.floods(bearing, now):
                refused.append((bearing, _FLOOD))
            else:
                held.append((bearing, frame))
        return held

    async def _record(self, refused: Sequence[tuple[str, Refusal]], dropped: int) -> None:
        counts = Counter(_CAUSES.get(type(refusal), "bad_input") for _, refusal in refused)
        await totals.add_refusals(self._plant, counts + Counter(backlog_full=dropped))
        now = time.time()
        arrival = b"%d-0" % (now * 1000)
        await self._plant.link.run(
            [
                streams.dead_letter(self._plant.partition(id_), arrival, id_, f"MQTT: {refusal}")
                for id_, refusal in refused
                if refusal is not _FLOOD or self._is_news(id_, now)
            ]
        )

    def _is_news(self, flooder: str, now: float) -> bool:
        if now - self._flood_letters.get(flooder, 0.0) < FLOOD_LETTER_SECONDS:
            return False
        self._flood_letters[flooder] = now
        return True


def _frame_of(bearing: str, message: MQTTMessage) -> Frame:
    if message.retain:  # From a broker that ignores our wish to be sent none.
        raise InputError("message", "is a retained copy, of unknown age")
    frame = read_frame(bearing, bytes(message.payload))
    if message.qos and frame.seq is None and frame.timestamp is None:
        return replace(frame, packet=message.mid, repeated=bool(message.dup))
    return frame
