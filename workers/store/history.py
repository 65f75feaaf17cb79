"""Each bearing's history: a bounded sorted set for each tier."""

from bearingwatch.models.health import history
from bearingwatch.models.health.records import Point
from bearingwatch.workers.store.keys import Partition
from bearingwatch.workers.store.link import Command
from bearingwatch.workers.store.plant import Plant

_KEPT = {tier.name: tier.kept for tier in history.TIERS}


def save(partition: Partition, bearing: str, point: Point) -> list[Command]:
    key = partition.history(bearing, point.tier)
    return [
        ("ZADD", key, point.timestamp, point.data),
        ("ZREMRANGEBYRANK", key, 0, -_KEPT[point.tier] - 1),
    ]


async def read(
    plant: Plant, bearing: str, start: float | None, end: float | None
) -> list[history.Row]:
    partition = plant.partition(bearing)
    reads: list[Command] = [("ZRANGE", partition.history(bearing, tier), 0, -1) for tier in _KEPT]
    open_buckets, *tiers = await plant.link.run(
        [("HGET", partition.state(bearing), history.PART), *reads]
    )
    parts = {history.PART: open_buckets} if open_buckets else {}
    return history.rows(dict(zip(_KEPT, tiers, strict=True)), parts, start, end)
