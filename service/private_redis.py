"""The durable Redis server that `serve` runs when it is given no URL."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bearingwatch.service import data_folder
from bearingwatch.service.errors import SetupError
from bearingwatch.service.supervisor import Part

# The Redis of a killed `serve` may still be finishing a rewrite of its log.
PREDECESSOR_SECONDS = 30.0

_DURABLE = {
    "port": "0",
    "unixsocketperm": "700",
    "appendonly": "yes",
    "appendfsync": "always",
    "aof-use-rdb-preamble": "no",  # Otherwise the data does not move between Redis and Valkey.
    # Frames pass through the log at tens of megabytes a second; it replays in seconds at this size.
    "auto-aof-rewrite-min-size": "1gb",
    "maxmemory-policy": "noeviction",
    "save": "",
    "loglevel": "warning",
}


def find_server() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    raise SetupError(
        "neither redis-server nor valkey-server is on PATH: install one (7.0 or later, such as "
        "`apt install redis-server`), or give --redis-url"
    )


@contextmanager
def private_redis(folder: Path) -> Iterator[tuple[Part, str]]:
    """The process to supervise, and the URL at which it will answer."""
    program, home = find_server(), folder.resolve() / "redis"
    # A socket's path must be short, and the data folder's may not be.
    with (
        data_folder.locked(home, PREDECESSOR_SECONDS) as lock,
        tempfile.TemporaryDirectory(prefix="bearingwatch-", dir="/tmp") as private,
    ):
        # Half the machine: the rest is for the workers and for the copy that a rewrite makes.
        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        options = _DURABLE | {
            "dir": str(home),
            "logfile": str(home / "redis.log"),
            "unixsocket": f"{private}/redis.sock",
            "maxmemory": os.environ.get("BEARINGWATCH_REDIS_MAXMEMORY") or str(half),
        }
        command = [
            program,
            *(word for name, value in options.items() for word in (f"--{name}", value)),
        ]
        yield (
            Part("redis", command, descriptors=(lock,), log=home / "redis.log"),
            f"unix://{private}/redis.sock",
        )
