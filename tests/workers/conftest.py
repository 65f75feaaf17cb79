"""The two stages run in the test's own process, on a real Redis."""

import asyncio

import pytest

from bearingwatch.service.private_redis import private_redis
from bearingwatch.workers.acquire import Acquisition
from bearingwatch.workers.infer import Inference
from bearingwatch.workers.store.plant import open_plant
from benchmarks.running import process


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with private_redis(tmp_path_factory.mktemp("redis")) as (part, url), process(part.command):
        yield url


@pytest.fixture(scope="session")
def with_plant(redis_url):
    """Runs `await scenario(plant)` on an empty store, and returns its result."""

    async def main(scenario, settings):
        async with open_plant(redis_url, wait=True) as plant:
            await plant.link.call("FLUSHALL")
        async with open_plant(redis_url, settings) as plant:
            return await scenario(plant)

    return lambda scenario, settings=None: asyncio.run(main(scenario, settings))


async def drain(plant, *stages):
    """Run each stage until nothing waits for it."""
    stop = asyncio.Event()
    stop.set()
    for stage in stages or (Acquisition, Inference):
        await stage(plant).run(stop)
