"""The entries of the frames and windows streams, and the commands that move a frame along."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import msgspec

from bearingwatch.models.errors import InputError
from bearingwatch.models.sequencing import Place, Sequencer
from bearingwatch.workers.store import frames, keys
from bearingwatch.workers.store.bearings import Order
from bearingwatch.workers.store.door import WHOLE_PARTITION
from bearingwatch.workers.store.errors import Unavailable
from bearingwatch.workers.store.frames import Frame
from bearingwatch.workers.store.keys import Partition
from bearingwatch.workers.store.link import Command, Entry, as_dict, position, transaction
from bearingwatch.workers.store.live_models import LiveModel
from bearingwatch.workers.store.plant import Plant

DEAD_LETTERS_KEPT = 100

FrameData: TypeAlias = dict[Partition, dict[bytes, bytes]]
"""Samples by partition and entry id."""


class Cut(msgspec.Struct, frozen=True, array_like=True):
    """How to take a frame's windows. The samples themselves stay in the frames stream."""

    settings: bytes  # the Bearing as it stood
    model: LiveModel | None
    place: Place
    channels: int
    dtype: str
    sample_rate: float
    g_per_unit: float
    scale: float
    seq: int | None
    rpm: float | None
    window_length: int
    head: bytes  # the previous frame's remainder, with which the first window starts


class Parcel(msgspec.Struct, frozen=True, array_like=True):
    """An entry of the windows stream: what became of the frames stream's entry with this id."""

    bearing: str
    cost: int
    content: Cut | Order | Literal["resend", "dropped"]


@dataclass(frozen=True, slots=True)
class Posted:
    """An entry of the frames stream, not yet checked: a gateway may have written anything."""

    id: bytes
    bearing: str
    cost: int  # what a door added to the backlog for it; 0 if it came by no door
    order: Order | None
    fields: dict[str, bytes]

    @classmethod
    def of(cls, entry: Entry) -> "Posted":
        fields = as_dict(entry[1])
        cost, order = fields.pop("cost", b""), fields.get("order", b"").decode(errors="replace")
        return cls(
            entry[0],
            fields.pop("bearing", b"")[:100].decode(errors="replace"),
            int(cost) if cost.isdigit() and len(cost) < 10 else 0,
            next((known for known in get_args(Order) if known == order), None),
            fields,
        )

    def frame(self, plant: Plant, partition: Partition) -> Frame:
        if (home := plant.partition(keys.checked_name(self.bearing))) is not partition:
            raise InputError(
                "bearing", f"belongs in partition {home.number}, not {partition.number}"
            )
        if "data" not in self.fields:
            raise InputError("data", "is missing")
        text = {k: v.decode(errors="replace") for k, v in self.fields.items() if k != "data"}
        packet, repeated = text.pop("packet", ""), text.pop("repeated", "") == "1"
        frame = frames.from_binary(self.fields["data"], text)
        if packet.isdecimal() and len(packet) < 10:
            return msgspec.structs.replace(frame, packet=int(packet), repeated=repeated)
        return frame


class DeadLetter(msgspec.Struct):
    arrived_at: float
    bearing: str
    cause: str


_parcels = msgspec.msgpack.Decoder(Parcel)
_sequencers = msgspec.msgpack.Decoder(Sequencer)


def arrival_time(entry_id: bytes) -> float:
    return position(entry_id)[0] / 1000


def emit(partition: Partition, entry_id: bytes, parcel: Parcel) -> Command:
    return ("XADD", partition.windows, entry_id, "parcel", msgspec.msgpack.encode(parcel))


def parcel_of(entry: Entry) -> Parcel:
    return _parcels.decode(entry[1][1])


def sequencer_of(stored: bytes | None) -> Sequencer:
    return _sequencers.decode(stored) if stored else Sequencer()


def save_sequencer(partition: Partition, bearing: str, sequencer: Sequencer | None) -> Command:
    if sequencer is None:
        return ("HDEL", partition.sequences, bearing)
    return ("HSET", partition.sequences, bearing, msgspec.msgpack.encode(sequencer))


class FrameReader:
    """Fetches the samples that parcels refer to. When behind, it also reads ahead."""

    def __init__(self, plant: Plant, batch_entries: int) -> None:
        self._link, self._batch_entries = plant.link, batch_entries
        self._ahead: asyncio.Task[FrameData] | None = None

    async def read(self, runs: Mapping[Partition, Sequence[Entry]]) -> FrameData:
        ahead, self._ahead = self._ahead, None
        data = await ahead if ahead else {}
        missing: dict[Partition, Command] = {}
        for partition, run in runs.items():
            if ids := [id_ for id_, _ in run if id_ not in data.get(partition, ())]:
                missing[partition] = (ids[0], ids[-1])
        for partition, found in (await self._fetch(missing)).items():
            data.setdefault(partition, {}).update(found)
        if following := {
            partition: (b"(" + run[-1][0], "+", "COUNT", len(run))
            for partition, run in runs.items()
            if len(run) == self._batch_entries
        }:
            self._ahead = asyncio.create_task(self._try_to_fetch(following))
        return data

    async def _try_to_fetch(self, ranges: Mapping[Partition, Command]) -> FrameData:
        try:
            return await self._fetch(ranges)
        except Unavailable:
            return {}

    async def _fetch(self, ranges: Mapping[Partition, Command]) -> FrameData:
        replies = await self._link.run([("XRANGE", p.frames, *span) for p, span in ranges.items()])
        return {
            partition: {entry_id: as_dict(fields).get("data", b"") for entry_id, fields in entries}
            for partition, entries in zip(ranges, replies, strict=True)
        }


def discard(partition: Partition, last_id: bytes, costs: Mapping[str, int]) -> list[Command]:
    """Drop everything up to `last_id`, and take it off the backlog."""
    milliseconds, number = position(last_id)
    needed = f"{milliseconds}-{number + 1}"
    freed = {**costs, WHOLE_PARTITION: sum(costs.values())}
    return [
        ("XTRIM", partition.frames, "MINID", needed),
        ("XTRIM", partition.windows, "MINID", needed),
        *(("HINCRBY", partition.queued, name, -cost) for name, cost in freed.items() if cost),
    ]


async def clear_idle_backlogs(plant: Plant, partitions: Sequence[Partition]) -> None:
    """An empty stream has no backlog, whatever a door that died mid-write had counted."""
    counted = await plant.link.run([("EXISTS", partition.queued) for partition in partitions])
    await plant.link.run(
        [
            transaction([("DEL", partition.queued)], [(("XLEN", partition.frames), 0)])
            for partition, exists in zip(partitions, counted, strict=True)
            if exists
        ]
    )


async def backlog(plant: Plant) -> tuple[list[int], list[int]]:
    """The frames, and the bytes, that wait for a verdict in each partition."""
    frames_waiting = await plant.link.run([("XLEN", part.frames) for part in plant.partitions])
    sizes = await plant.link.run([("HGET", p.queued, WHOLE_PARTITION) for p in plant.partitions])
    return frames_waiting, [max(0, int(size or 0)) for size in sizes]


def dead_letter(partition: Partition, entry_id: bytes, bearing: str, cause: str) -> Command:
    letter = ("id", entry_id, "bearing", bearing, "cause", cause[:500])
    return ("XADD", partition.dead_letters, "MAXLEN", DEAD_LETTERS_KEPT, "*", *letter)


async def dead_letters(plant: Plant) -> list[DeadLetter]:
    """Newest first."""
    replies = await plant.link.run([("XRANGE", p.dead_letters, "-", "+") for p in plant.partitions])
    stored = (as_dict(fields) for entries in replies for _, fields in entries)
    letters = (
        DeadLetter(arrival_time(each["id"]), each["bearing"].decode(), each["cause"].decode())
        for each in stored
    )
    return sorted(letters, key=lambda letter: -letter.arrived_at)
