"""Bearings' settings, and how a frame's own fields combine with them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec.structs import replace

from bearingwatch.models.errors import InputError
from bearingwatch.models.geometry import Orders
from bearingwatch.models.health.records import DEFAULT_BASELINE_SECONDS, IsoGroup, Profile
from bearingwatch.models.units import g_per_unit
from bearingwatch.workers.store import events, keys
from bearingwatch.workers.store.errors import Conflict, NotFound
from bearingwatch.workers.store.frames import Frame
from bearingwatch.workers.store.link import Command, transaction
from bearingwatch.workers.store.plant import Plant

# Several times what the hardest shock accelerometers measure: more is a wrong dtype or scale.
MAX_ACCELERATION_G = 1e6

Mode = Literal["burst", "continuous"]
Order = Literal["refresh", "reset", "delete"]
"""What an operator asks of the workers. It travels in the frames stream, to keep its place."""


class Geometry(msgspec.Struct, frozen=True):
    rolling_elements: int
    element_diameter: float
    pitch_diameter: float
    contact_angle_deg: float = 0.0


class Bearing(msgspec.Struct, frozen=True):
    id: str
    sample_rate: float
    unit: str
    model: str
    scale: float | None = None
    channels: int | None = None
    name: str | None = None
    machine: str | None = None
    rpm: float | None = None
    bearing_type: str | None = None
    geometry: Geometry | None = None
    orders: Orders | None = None
    mode: Mode = "burst"
    baseline_seconds: float = DEFAULT_BASELINE_SECONDS
    stale_after_seconds: float | None = None
    iso_group: IsoGroup | None = None

    def profile(self) -> Profile:
        return Profile(self.rpm, self.orders, self.iso_group, self.baseline_seconds, self.machine)


decode = msgspec.json.Decoder(Bearing).decode
decode_cached = lru_cache(maxsize=16384)(decode)


def complete(frame: Frame, bearing: Bearing) -> Frame:
    """The frame with its rate, unit and scale all stated, if it suits the bearing."""
    if bearing.channels not in (None, frame.channels):
        raise InputError(
            "samples",
            f"has {frame.channels} channels, but bearing {bearing.id!r} has {bearing.channels}. "
            "If the sensor was changed, set `channels` on the bearing",
        )
    unit = frame.unit or bearing.unit
    scale = frame.scale or (bearing.scale if unit == bearing.unit else None)
    check_peak(frame.peak * g_per_unit(unit, scale))
    rate = frame.sample_rate or bearing.sample_rate
    return replace(frame, sample_rate=rate, unit=unit, scale=scale)


def check_peak(peak_g: float) -> None:
    if peak_g > MAX_ACCELERATION_G:
        raise InputError("samples", f"a peak of {peak_g:.3g} g is absurd: check dtype and scale")


async def admit(plant: Plant, bearing_id: str, frame: Frame) -> Bearing:
    """Create the bearing that a frame describes, or fix its channel count at the first frame."""

    def with_channels(old: Bearing | None) -> Bearing:
        if old is None:
            if frame.sample_rate is None or frame.unit is None:
                raise NotFound(
                    f"bearing: {bearing_id!r} does not exist. Create it, or give `sample_rate` "
                    "and `unit` in the frame"
                )
            old = Bearing(bearing_id, frame.sample_rate, frame.unit, bearing_id, frame.scale)
        complete(frame, old)
        return replace(old, channels=frame.channels)

    return await change(plant, bearing_id, with_channels)


async def change(
    plant: Plant, bearing_id: str, edit: Callable[[Bearing | None], Bearing]
) -> Bearing:
    """Store `edit` of the present settings, starting again if someone else changed them."""
    partition = plant.partition(keys.checked_name(bearing_id))
    read = ("HGET", partition.bearings, bearing_id)
    while True:
        stored = await plant.link.call(*read)
        old = decode(stored) if stored else None
        if (new := edit(old)) == old:
            return new
        writes: list[Command] = [("HSET", partition.bearings, bearing_id, msgspec.json.encode(new))]
        writes.append(events.publish(partition, events.Event([bearing_id])))
        if old is None:
            await _check_room(plant)
        elif old.stale_after_seconds != new.stale_after_seconds:
            writes.append(_order(plant, bearing_id, "refresh"))
        # Joining comes first and leaving last, so that a crash never hides a member.
        await plant.link.run([("SADD", group, bearing_id) for group in groups(new)])
        if await plant.link.commit(writes, [(read, stored)]):
            left = groups(old) - groups(new) if old else ()
            await plant.link.run([("SREM", group, bearing_id) for group in left])
            return new


async def get(plant: Plant, bearing_id: str) -> Bearing:
    partition = plant.partition(keys.checked_name(bearing_id))
    stored = await plant.link.call("HGET", partition.bearings, bearing_id)
    if stored is None:
        raise missing(bearing_id)
    return decode_cached(stored)


def missing(bearing_id: str) -> NotFound:
    return NotFound(f"bearing: {bearing_id!r} does not exist")


async def get_all(plant: Plant) -> list[Bearing]:
    stored = await plant.read_all(lambda partition: partition.bearings)
    return [decode(stored[bearing_id]) for bearing_id in sorted(stored)]


async def using(plant: Plant, models: Sequence[str]) -> dict[str, list[str]]:
    """The ids of the bearings that use each model, in order."""
    namesakes = await plant.look_up(models, lambda partition: partition.bearings)
    others = await plant.link.run([("SMEMBERS", keys.model_users(model)) for model in models])
    users = {}
    for model, members in zip(models, others, strict=True):
        (namesake,) = namesakes[model]
        own = [model] if namesake and decode_cached(namesake).model == model else []
        users[model] = sorted([*own, *(member.decode() for member in members)])
    return users


async def delete(plant: Plant, bearing_id: str) -> bytes:
    """Forget the settings now. The workers drop the rest at the entry whose id is returned."""
    bearing, partition = await get(plant, bearing_id), plant.partition(bearing_id)
    hashes = (partition.bearings, partition.health, partition.summaries)
    removals: list[Command] = [("HDEL", key, bearing_id) for key in hashes]
    entry_id = await _place_order(plant, bearing_id, "delete", removals)
    await plant.link.run([("SREM", group, bearing_id) for group in groups(bearing)])
    return entry_id


async def reset_baseline(plant: Plant, bearing_id: str) -> bytes:
    await get(plant, bearing_id)
    return await _place_order(plant, bearing_id, "reset", [])


async def _place_order(plant: Plant, bearing_id: str, order: Order, writes: list[Command]) -> bytes:
    entry_id: bytes = await plant.link.call(
        *transaction([*writes, _order(plant, bearing_id, order)])
    )
    return entry_id


def groups(bearing: Bearing) -> set[str]:
    """The sets in which others find this bearing."""
    found = {keys.machine(bearing.machine)} if bearing.machine else set()
    return found if bearing.model == bearing.id else {*found, keys.model_users(bearing.model)}


def _order(plant: Plant, bearing_id: str, order: Order) -> Command:
    return ("XADD", plant.partition(bearing_id).frames, "*", "bearing", bearing_id, "order", order)


async def _check_room(plant: Plant) -> None:
    counts = await plant.link.run([("HLEN", part.bearings) for part in plant.partitions])
    if sum(counts) >= plant.settings.max_bearings:
        raise Conflict(
            f"bearing: the limit of {plant.settings.max_bearings} bearings is reached. "
            "Delete one, or raise BEARINGWATCH_MAX_BEARINGS"
        )
