"""Each feature through its interface, at a usual size and at ten times that.

MQTT, backup and large CSV files have benchmarks of their own.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bearingwatch.models.simulator import Machine
from benchmarks.running import COMMAND, environment, serving
from benchmarks.speed.polling import populate

RATE, RPM = 25600, 1480
FACTS = ["--sample-rate", str(RATE), "--unit", "g"]
SHAFT = ["--rpm", str(RPM), "--bearing-type", "6205"]


def show(name, work, repeats=5):
    took = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        took.append(time.perf_counter() - start)
    print(f"  {name}: {1000 * statistics.median(took):,.0f} ms", flush=True)


def run(served, *words):
    variables = environment(url=served.url)
    subprocess.run([*COMMAND, *map(str, words)], env=variables, check=True, capture_output=True)


def reading(served, path):
    return lambda: served.http.get(path).raise_for_status()


def fleet_features(served, times, present):
    populate(served, range(present, size := 1000 * times))
    show(f"fleet list, {size:,} bearings", reading(served, "/health"))
    show(f"/metrics, {size:,} bearings", reading(served, "/metrics"))
    return size


def bearing_features(served, machine, times):
    id_, captures = f"old{times}", 300 * times
    served.put(id_, sample_rate=RATE, unit="g", rpm=RPM, bearing_type="6205")
    short, start = machine.capture(0.1), time.time() - 3600 * captures
    for hour in range(captures):
        served.send(id_, short, timestamp=start + 3600 * hour)
    served.send(id_, machine.capture(0.25 * times), wait=True)
    show(f"history, {captures:,} hourly captures", reading(served, f"/bearings/{id_}/history"))
    show(f"spectrum, {0.25 * times:g} s", reading(served, f"/bearings/{id_}/spectrum"))


def file_features(served, machine, times, folder):
    seconds, file = 10 * times, folder / f"record{times}.csv"
    np.savetxt(file, machine.capture(seconds, "outer_race").T, "%.6f", ",")
    size = f"{seconds} s ({file.stat().st_size / 1e6:.0f} MB of CSV)"
    upload = {"name": file.name, "sample_rate": RATE, "rpm": RPM, "bearing_type": "6205"}
    body = file.read_bytes()
    show(
        f"upload, {size}", lambda: served.call("POST", "/diagnose", params=upload, content=body), 3
    )
    show(f"diagnose, {size}", lambda: run(served, "diagnose", file, *FACTS, *SHAFT), 3)
    replay = ["replay", file, "--bearing", f"replayed{times}", *FACTS, *SHAFT]
    show(f"replay, {size}", lambda: run(served, *replay), 3)
    rows = ["file,label,sample_rate,unit"]
    for number in range(4 * times):
        label = ("normal", "inner_race")[number % 2]
        np.save(folder / f"{number}.npy", machine.capture(5, label))
        rows.append(f"{number}.npy,{label},{RATE},g")
    (manifest := folder / "manifest.csv").write_text("\n".join(rows))
    teach = ["teach", manifest, "--model", f"taught{times}", "--retrain"]
    show(f"teach and retrain, {4 * times} files of 5 s", lambda: run(served, *teach), 1)


def main():
    machine, present = Machine(23, sample_rate=RATE, rpm=RPM), 0
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10):
            start = time.perf_counter()
            with serving(Path(scratch) / "data") as served:
                print(f"  start-up, {present:,} bearings: {time.perf_counter() - start:.1f} s")
                show("--help", lambda: run(served, "--help"))
                present = fleet_features(served, times, present)
                bearing_features(served, machine, times)
                file_features(served, machine, times, Path(scratch))
        start = time.perf_counter()
        with serving(Path(scratch) / "data"):
            print(f"  start-up, {present:,} bearings: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
