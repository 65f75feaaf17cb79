"""What a bearing costs in processor time, disk traffic and memory."""

import argparse
import time
from contextlib import contextmanager

import msgspec
import numpy as np
import redis
import uvloop

from bearingwatch.models.health.history import TIERS
from benchmarks.running import eventually, serving
from benchmarks.speed import fleet, load, streaming

G_PER_COUNT = 1e-3
SETTINGS = {
    "sample_rate": fleet.RATE,
    "unit": "counts",
    "scale": G_PER_COUNT,
    "rpm": fleet.RPM,
    "bearing_type": "6205",
    "model": "model0",
    "stale_after_seconds": 10**7,
}
# Bursts a second. Any faster, and the cost of refusing a full backlog would be counted too.
BURST_PACE = 150
HOUR, DAY = 3600, 86_400


def send(served, requests, connections=load.CONNECTIONS, per_second=None):
    uvloop.run(load.over_http(served.url, [requests] * connections, float("inf"), per_second))
    eventually(lambda: not served.metrics()["backlog_frames"], 600)


def create(served, count):
    bodies = (SETTINGS | {"machine": f"m{n // 4}"} for n in range(count))
    puts = (
        load.request("PUT", f"/bearings/b{n}", msgspec.json.encode(body))
        for n, body in enumerate(bodies)
    )
    send(served, puts)


def bursts(count, timestamps):
    """One second of two int16 channels from each bearing, at each time."""
    source = fleet.machine()
    signals = (source.capture(1) / G_PER_COUNT for _ in range(16))
    loop = [np.rint(signal).T.astype("<i2").tobytes() for signal in signals]
    for turn, timestamp in enumerate(timestamps):
        for n in range(count):
            target = f"/bearings/b{n}/samples?channels=2&dtype=int16&timestamp={timestamp}"
            yield load.request("POST", target, loop[(n + turn) % len(loop)], load.BINARY)


def stored_bytes(served):
    with redis.from_url(served.redis_url) as store:
        return store.info("memory")["used_memory"]


@contextmanager
def costs(served, name):
    """Print what each frame sent in the block cost. Redis's share includes its log's rewrites."""

    def used():
        written = served.part("redis").io_counters().write_bytes
        return served.metrics()["frames_total"], written, streaming.processor_seconds(served)

    frames, written, seconds = used()
    yield
    now_frames, now_written, now_seconds = used()
    frames = now_frames - frames
    parts = {p: round(1e3 * (now_seconds[p] - seconds[p]) / frames, 2) for p in streaming.PARTS}
    print(
        f"{name}: {sum(parts.values()):.2f} ms {parts} and "
        f"{(now_written - written) / frames / 1e3:.0f} kB written for each of {frames:,.0f} frames",
        flush=True,
    )


@contextmanager
def taught():
    with serving() as served:
        fleet.teach(served, "model0")
        yield served


def streams(count):
    with taught() as served:
        empty, plant = stored_bytes(served), fleet.Fleet(served, count)
        plant.warm_up()
        with costs(served, "stream, float32 frames of 8 windows"):
            uvloop.run(load.over_http(served.url, plant.requests(8, load.BINARY), 40))
            plant.drain()
        print(f"  {(stored_bytes(served) - empty) / count / 1e3:.0f} kB stored a bearing")


def burst_fleet(count):
    """Each burst finds its bearing out of the worker's memory, as one an hour would."""
    with taught() as served:
        empty = stored_bytes(served)
        create(served, count)
        send(served, bursts(count, [time.time() - HOUR]))
        print(f"{(stored_bytes(served) - empty) / count / 1e3:.0f} kB stored after one burst")
        with costs(served, f"int16 burst of 1 s, {count:,} bearings"):
            send(served, bursts(min(count, 10_000), [time.time()]), per_second=BURST_PACE)
        for path in ("/health", "/metrics"):
            print(f"  GET {path}: {served.http.get(path).elapsed.total_seconds():.2f} s")
        print(f"  MB: {streaming.memory_megabytes(served)}")


def full_retention(count=4):
    """Daily bursts fill every tier of history, and a month of hourly ones the waveform budget."""
    days, now = max(tier.kept for tier in TIERS), time.time()
    daily = now - DAY * np.arange(days + 30, 30, -1)
    hourly = now - HOUR * np.arange(30 * 24, 0, -1)
    with taught() as served:
        create(served, count)
        send(served, bursts(count, [*daily, *hourly]), connections=1)
        with redis.from_url(served.redis_url) as store:
            sizes = {
                kind: sum(store.memory_usage(key, 0) for key in store.keys(f"bw:*:{kind}:*"))
                for kind in ("state", "history", "sightings", "waveform")
            }
    kilobytes = {kind: round(size / count / 1e3) for kind, size in sizes.items()}
    print(f"full retention: {sum(kilobytes.values())} kB a bearing {kilobytes}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bearings", type=int, default=10_000, help="of those that send bursts")
    bearings = parser.parse_args().bearings
    streams(1000)
    burst_fleet(bearings)
    full_retention()
