"""Whether a frame sent now would be kept and judged, and if not, why."""

from pathlib import Path

import msgspec

from bearingwatch.workers.settings import Settings
from bearingwatch.workers.store import disk, leases, streams
from bearingwatch.workers.store.errors import Unavailable
from bearingwatch.workers.store.link import Command
from bearingwatch.workers.store.plant import Plant

# A bridge counts under "mqtt" only while it is connected to its broker.
STAGES = ("acquire", "infer", "learn", "mqtt")
# Frames are judged without a learner, so its absence is shown and stops nothing.
_NEEDED = ("acquire", "infer")
# Several times a hand-over between workers. One that hangs, and still beats, shows only by this.
STUCK_SECONDS = 30.0
# A frame passes through Redis's buffers before it is stored, so the last of the memory takes none.
FULL_SHARE = 0.98
_MEMORY_FULL = "Redis's memory is full"
_OLDEST_ID = """#!lua flags=no-writes
local oldest = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
return oldest and oldest[1]
"""


class Readiness(msgspec.Struct):
    ready: bool
    reasons: list[str]
    workers: dict[str, int]


async def check(plant: Plant) -> Readiness:
    workers = await leases.count_alive(plant, STAGES)
    reasons = [f"no {stage} worker is running" for stage in _NEEDED if not workers[stage]]
    reasons += await _troubles(plant)
    _, sizes = await streams.backlog(plant)
    if full := sum(size >= plant.settings.partition_backlog_bytes for size in sizes):
        reasons.append(f"the backlog is full in {full} of {len(sizes)} partitions")
    if (seconds := await _longest_wait(plant)) > STUCK_SECONDS:
        reasons.append(f"a frame has waited {seconds:.0f} s for its verdict")
    return Readiness(not reasons, reasons, workers)


def without_redis(error: Unavailable) -> Readiness:
    """A Redis that has died of a full disk cannot say so itself."""
    folder = Settings.from_environment().redis_dir
    reasons = [disk.FULL] if folder and disk.is_full(Path(folder)) else []
    return Readiness(False, [*reasons, str(error)], {})


async def require_room(plant: Plant) -> None:
    """Call before a transaction that stores much: Redis runs those even when it is full."""
    if shortages := [each for each in await _troubles(plant) if each in (disk.FULL, _MEMORY_FULL)]:
        raise Unavailable(shortages[0])


async def _longest_wait(plant: Plant) -> float:
    reads: list[Command] = [("EVAL", _OLDEST_ID, 1, part.frames) for part in plant.partitions]
    (now, _), *oldest = await plant.link.run([("TIME",), *reads])
    return max((int(now) - streams.arrival_time(id_) for id_ in oldest if id_), default=0.0)


async def _troubles(plant: Plant) -> list[str]:
    found: list[str] = []
    for node in await plant.link.nodes():
        (text,) = await plant.link.run_on(node, [("INFO", "memory", "persistence")])
        found += _troubles_in(dict(line.partition(":")[::2] for line in text.decode().splitlines()))
    return list(dict.fromkeys(found))


def _troubles_in(info: dict[str, str]) -> list[str]:
    found = []
    limit, used = int(info["maxmemory"]), int(info["used_memory"])
    if limit == disk.SHUT_MAXMEMORY:
        found.append(disk.FULL)
    elif limit and used - int(info["mem_not_counted_for_evict"]) >= FULL_SHARE * limit:
        found.append(_MEMORY_FULL)
    if limit and info["maxmemory_policy"].startswith("allkeys"):
        found.append("Redis may evict data: set its maxmemory-policy to noeviction")
    if info["aof_last_write_status"] != "ok":
        found.append("Redis cannot write to its disk")
    return found
