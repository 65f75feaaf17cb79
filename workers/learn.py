import asyncio

from bearingwatch.workers.stage import membership
from bearingwatch.workers.store.plant import Plant


async def run(plant: Plant, stop: asyncio.Event) -> None:
    async with membership(plant, "learn"):
        await stop.wait()
