"""Speed and memory of reading and replaying a long CSV file, beside `pandas.read_csv`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bearingwatch.models.simulator import Machine
from benchmarks.running import COMMAND, environment, serving

RATE, TURNS = 25_600, 3
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1])"
READER = """
import sys
from bearingwatch.models.recordings.reader import Request, open_recording
with open_recording(sys.argv[1], Request()) as stream:
    for piece in stream.pieces():
        pass
"""


def write_csv(path, megabytes):
    """Time and two channels, to six decimals. Returns the number of rows."""
    second = Machine(seed=1, sample_rate=RATE).capture(1)
    tails = [f".{round(n * 1e6 / RATE):06},{x:.6f},{y:.6f}\n" for n, (x, y) in enumerate(second.T)]
    with path.open("w") as file:
        file.write("time (s),DE (g),FE (g)\n")
        seconds = 0
        while file.tell() < megabytes * 1e6:
            file.write(str(seconds) + str(seconds).join(tails))
            seconds += 1
    return seconds * RATE


def best(measuring):
    """Of several, since a first run also pays for the memory that the machine has yet to touch."""
    return min(measuring(turn) for turn in range(TURNS))


def measure(command, env=None):
    """Wall seconds, processor seconds and peak megabytes of a process, start-up included."""
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        rows = write_csv(path, megabytes)
        results = {
            "pandas.read_csv": best(lambda _: measure([sys.executable, "-c", PANDAS, path])),
            "reader alone": best(lambda _: measure([sys.executable, "-c", READER, path])),
        }
        with serving() as service:
            options = ["--rpm", "1800", "--bearing-type", "6205"]
            command = [*COMMAND, "replay", path, "--url", service.url, *options]
            results["replay, to the last verdict"] = best(
                lambda turn: measure([*command, "--bearing", f"long{turn}"], environment())
            )
            for turn in range(TURNS):
                assert service.health(f"long{turn}")["windows"] == rows // 2048
    print(f"{megabytes} MB, {rows:,} rows\n")
    print("| | Wall s | CPU s | Peak MB | Speed against pandas, wall | CPU |")
    print("|---|---|---|---|---|---|")
    for name, (wall, cpu, memory) in results.items():
        by_wall, by_cpu = np.divide(results["pandas.read_csv"][:2], (wall, cpu))
        print(f"| {name} | {wall:.1f} | {cpu:.1f} | {memory:.0f} | {by_wall:.2f} | {by_cpu:.2f} |")


if __name__ == "__main__":
    main()
