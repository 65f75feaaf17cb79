"""Whether a frame sent now would be kept and judged, and if not, why."""

import msgspec

from bearingwatch.workers.store import leases, streams
from bearingwatch.workers.store.plant import Plant

STAGES = ("acquire", "infer", "learn")
# Frames are judged without a learner, so its absence is shown and stops nothing.
_NEEDED = ("acquire", "infer")


class Readiness(msgspec.Struct):
    ready: bool
    reasons: list[str]
    workers: dict[str, int]


async def check(plant: Plant) -> Readiness:
    workers = await leases.count_alive(plant, STAGES)
    reasons = [f"no {stage} worker is running" for stage in _NEEDED if not workers[stage]]
    for node in await plant.link.nodes():
        (text,) = await plant.link.run_on(node, [("INFO", "memory", "persistence")])
        reasons += _troubles(dict(line.partition(":")[::2] for line in text.decode().splitlines()))
    _, sizes = await streams.backlog(plant)
    if full := sum(size >= plant.settings.partition_backlog_bytes for size in sizes):
        reasons.append(f"the backlog is full in {full} of {len(sizes)} partitions")
    return Readiness(not reasons, reasons, workers)


def _troubles(info: dict[str, str]) -> list[str]:
    found = []
    limit = int(info["maxmemory"])
    if limit and int(info["used_memory"]) - int(info["mem_not_counted_for_evict"]) >= limit:
        found.append("Redis's memory is full")
    if limit and info["maxmemory_policy"].startswith("allkeys"):
        found.append("Redis may evict data: set its maxmemory-policy to noeviction")
    if info["aof_last_write_status"] != "ok":
        found.append("Redis cannot write to its disk")
    return found
