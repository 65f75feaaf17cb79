"""`GET /health/{id}` beside an empty FastAPI route."""

import itertools
import json
import sys
import time

import uvloop
from fastapi import FastAPI

from benchmarks.running import Api, eventually, free_port, process, serving
from benchmarks.speed import fleet, load

empty = FastAPI()


@empty.get("/readyz")
async def nothing():
    return {}


def requests_per_second(url, targets, seconds):
    requests = itertools.cycle([load.request("GET", target) for target in targets])
    uvloop.run(load.over_http(url, [requests] * load.CONNECTIONS, 1))
    start = time.perf_counter()
    done = uvloop.run(load.over_http(url, [requests] * load.CONNECTIONS, seconds))
    return len(done) / (time.perf_counter() - start)


def populate(api, numbers):
    """Bearings with speed, geometry and one judged capture each."""
    known = {"sample_rate": 12000, "unit": "g", "rpm": 1800, "bearing_type": "6205"}
    settings = json.dumps(known | {"stale_after_seconds": 86400}).encode()
    body = fleet.bodies(4, load.BINARY)[0]
    puts = (load.request("PUT", f"/bearings/b{number}", settings) for number in numbers)
    posts = (
        load.request("POST", f"/bearings/b{n}/samples?channels=2", body, load.BINARY)
        for n in numbers
    )
    for requests in (puts, posts):
        uvloop.run(load.over_http(api.url, [requests] * load.CONNECTIONS, 3600))
    eventually(lambda: api.metrics()["backlog_frames"] == 0, 600)


def measure(sizes, seconds):
    """Requests a second: of the empty route, then with each number of bearings."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:empty", "--port", str(port)]
    options = [
        "--log-level",
        "error",
        "--no-access-log",
        "--no-proxy-headers",
        "--no-server-header",
    ]
    with process(command + options), (bare := Api(f"http://127.0.0.1:{port}")).http:
        eventually(bare.is_ready)
        rates = [requests_per_second(bare.url, ["/readyz"], seconds)]
    with serving() as served:
        for present, size in itertools.pairwise([0, *sizes]):
            populate(served, range(present, size))
            rates.append(
                requests_per_second(served.url, [f"/health/b{n}" for n in range(size)], seconds)
            )
    return rates
