"""The time and memory of `backup` and `restore`: `python -m benchmarks.backup`."""

import io
import re
import subprocess
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from bearingwatch.models.simulator import Machine
from bearingwatch.workers.store.backup.archive import Reader, SavedBearing, Writer
from benchmarks.mqtt import cpu_seconds
from benchmarks.running import COMMAND, environment, serving

ID = "prototype"


def prototype(captures):
    """A backup of one bearing that has sent so many half-second captures, ten minutes apart."""
    machine, start = Machine(1), time.time() - 600 * captures
    with serving() as service:
        settings = {"rpm": 1800, "bearing_type": "6205", "stale_after_seconds": 86400}
        service.put(ID, sample_rate=12000, unit="g", **settings)
        for number in range(captures):
            service.send(ID, machine.capture(0.5), timestamp=start + 600 * number)
        return Reader(io.BytesIO(service.http.get("/backup").content))


def multiply(reader, bearings, file):
    one, writer = next(r for r in reader.records() if isinstance(r, SavedBearing)), Writer()
    with file.open("wb") as output:
        output.write(writer.title())
        for id_ in (f"b{number}" for number in range(bearings)):
            settings = one.fields["bearings"].replace(ID.encode(), id_.encode())
            fields = one.fields | {"bearings": settings}
            output.write(writer.record(replace(one, id=id_, fields=fields)))
        output.write(writer.record(replace(reader.contents, bearings=bearings)) + writer.end())


def round_trip(reader, bearings):
    """Restore so many copies of a `prototype`, and back them up again."""
    with tempfile.TemporaryDirectory() as folder, serving() as service:
        multiply(reader, bearings, file := Path(folder) / "plant.backup")
        found = {"bearings": bearings, "MB": file.stat().st_size // 10**6}
        parts = {name: service.part(name) for name in ("api", "redis")}
        for verb in ("restore", "backup"):
            started, used = time.perf_counter(), {n: cpu_seconds(p) for n, p in parts.items()}
            said = subprocess.check_output([*COMMAND, verb, file], env=environment(url=service.url))
            found[f"{verb}, s"] = round(time.perf_counter() - started, 1)
            for name, part in parts.items():
                found[f"{verb}, {name} CPU s"] = round(cpu_seconds(part) - used[name], 2)
            assert f" {bearings} bearings" in said.decode()
        status = Path(f"/proc/{parts['api'].pid}/status").read_text()
        return found | {"API peak memory, MB": int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1000}


if __name__ == "__main__":
    for captures, sizes in ((150, (25, 250)), (1, (1000, 10_000))):
        backup = prototype(captures)
        for size in sizes:
            print(round_trip(backup, size), flush=True)
