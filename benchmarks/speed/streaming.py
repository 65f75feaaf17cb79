"""Throughput, latency and memory of the real service under a streaming fleet."""

import asyncio
import time
from dataclasses import dataclass

import numpy as np
import psutil
import uvloop

from benchmarks.speed import fleet as fleets
from benchmarks.speed import load

PARTS = ("api", "acquire", "infer", "learn", "redis")
# A probe sends a frame a second, as a stream does, so a slow answer does not hold up its next one.
PROBES = PROBES_PER_SECOND = 40


@dataclass
class Throughput:
    windows_per_second: float
    analyses_per_second: float
    drain_seconds: float
    microseconds: dict
    """Processor time for each window, by part."""


def processor_seconds(served):
    seconds = {part: sum(served.part(part).cpu_times()[:4]) for part in PARTS}
    beside = [child for child in psutil.Process().children() if "infer" in child.cmdline()]
    seconds["infer"] += sum(sum(worker.cpu_times()[:2]) for worker in beside)
    return seconds | {"load": time.process_time()}


def throughput(fleet, sending):
    """The clock runs until the last window has its verdict, so a backlog gains nothing."""
    before, used, start = fleet.drain(), processor_seconds(fleet.api), time.perf_counter()
    uvloop.run(sending)
    sent = time.perf_counter()
    for stream in fleet.streams[:64]:  # Some in every partition, behind all that waits there.
        fleet.api.call(
            "POST",
            f"/bearings/{stream.id}/samples?wait=true",
            json={"samples": [[0], [0]], "timestamp": 0},
        )
    end, now_used, after = time.perf_counter(), processor_seconds(fleet.api), fleet.api.metrics()
    assert after["backlog_frames"] == 0 == after["dead_letters_total"]
    windows, analyses = (after[name] - before[name] for name in ("windows_total", "analyses_total"))
    costs = {part: round(1e6 * (now_used[part] - used[part]) / windows) for part in used}
    return Throughput(windows / (end - start), analyses / (end - start), end - sent, costs)


def latency(fleet, frames_per_second, seconds, meanwhile=None):
    """Seconds from sending a frame to reading its health, for a sample of the frames."""
    loop = fleets.bodies(8, load.BINARY)
    probes = [
        iter(lambda s=s: s.request(loop, load.BINARY, "wait=true&"), None)
        for s in fleet.streams[:PROBES]
    ]
    others = fleet.requests(8, load.BINARY, skip=PROBES)

    async def both():
        work = [load.over_http(fleet.api.url, probes, seconds, PROBES_PER_SECOND)]
        if frames_per_second:
            work.append(
                load.over_http(
                    fleet.api.url, others, seconds, frames_per_second - PROBES_PER_SECOND
                )
            )
        if meanwhile:
            work.append(asyncio.to_thread(meanwhile, time.perf_counter() + seconds))
        return (await asyncio.gather(*work))[0]

    return np.percentile(uvloop.run(both()), [50, 99])


def memory_megabytes(served):
    """Proportional set sizes, so that shared libraries count once."""
    processes = {part: served.part(part) for part in PARTS} | {
        "serve": psutil.Process(served.process.pid)
    }
    return {
        name: round(process.memory_full_info().pss / 1e6) for name, process in processes.items()
    }
