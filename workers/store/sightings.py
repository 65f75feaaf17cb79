"""What the bearings of one machine tell each other, whichever partitions they lie in."""

import msgspec

from bearingwatch.models.health.records import Sighting
from bearingwatch.workers.store import keys
from bearingwatch.workers.store.keys import Partition
from bearingwatch.workers.store.link import Command
from bearingwatch.workers.store.plant import Plant

# How many captures one bearing's backfill may run ahead of its neighbour's: a month of hourly ones.
SIGHTINGS_KEPT = 720
# No machine has more bearings that hear each other. It bounds the cost of a name used too widely.
MAX_NEIGHBOURS = 64


def save(partition: Partition, bearing: str, sighting: Sighting) -> list[Command]:
    key = partition.sightings(bearing)
    return [
        ("ZADD", key, sighting.timestamp, msgspec.msgpack.encode(sighting)),
        ("ZREMRANGEBYRANK", key, 0, -SIGHTINGS_KEPT - 1),
    ]


async def latest(plant: Plant, machine: str, until: float) -> dict[str, Sighting | None]:
    """For each bearing of the machine, its last sighting up to the given time."""
    members = await plant.link.call("SMEMBERS", keys.machine(machine))
    ids = sorted(member.decode() for member in members)[:MAX_NEIGHBOURS]
    reads = [
        ("ZREVRANGEBYSCORE", plant.partition(id_).sightings(id_), until, "-inf", "LIMIT", 0, 1)
        for id_ in ids
    ]
    return {
        id_: msgspec.msgpack.decode(found[0], type=Sighting) if found else None
        for id_, found in zip(ids, await plant.link.run(reads), strict=True)
    }
