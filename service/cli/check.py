"""A worker's health check, for a container or a service manager."""

import asyncio
from typing import Annotated, Literal

import typer

from bearingwatch.service.cli.options import RedisUrl


def check(
    stage: Annotated[Literal["acquire", "infer", "learn", "mqtt"], typer.Argument()],
    redis_url: RedisUrl,
) -> None:
    """Succeed if such a worker on this host has lately shown Redis that it lives."""
    from bearingwatch.workers.store import bridges, leases
    from bearingwatch.workers.store.plant import open_plant

    async def is_alive() -> bool:
        async with open_plant(redis_url) as plant:
            # A bridge that stands by is healthy too.
            return await leases.runs_here(plant, bridges.RUNNING if stage == "mqtt" else stage)

    if not asyncio.run(is_alive()):
        raise SystemExit(f"bearingwatch: no {stage} worker is alive on this host")
