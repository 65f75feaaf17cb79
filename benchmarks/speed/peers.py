"""Measure LitServe and BentoML, each in the configurations that might suit it best."""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import uvloop

from benchmarks.running import eventually, free_port
from benchmarks.speed import fleet, load

MODULE = "benchmarks.speed.peer_servers"
STYLES = {"litserve": ("plain", "raw"), "bentoml": ("plain", "batched", "raw")}
WARM_UP_SECONDS = 2


@contextmanager
def peer(name, style, workers, model_file):
    port = str(free_port())
    command = [sys.executable, "-m", MODULE, port]
    if name == "bentoml":
        command = [
            sys.executable,
            "-m",
            "bentoml",
            "serve",
            f"{MODULE}:Bento",
            "--host",
            "127.0.0.1",
            "--port",
            port,
        ]
    variables = {
        "PEER": name,
        "PEER_STYLE": style,
        "PEER_WORKERS": str(workers),
        "SITE_MODEL": str(model_file),
        "BENTOML_DO_NOT_TRACK": "true",
        "BENTOML_HOME": str(model_file.parent / "bentoml"),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, env=os.environ | variables, cwd=root, start_new_session=True, **quiet
    ) as started:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            started.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                started.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(started.pid, signal.SIGKILL)


def _answers(url, body, content_type):
    with suppress(httpx.TransportError):
        response = httpx.post(url, content=body, headers={"Content-Type": content_type})
        return response.is_success and "normal" in response.text
    return False


def windows_per_second(url, path, bodies, windows, content_type, seconds):
    eventually(lambda: _answers(url + path, bodies[0], content_type))
    requests = itertools.cycle([load.request("POST", path, body, content_type) for body in bodies])
    uvloop.run(load.over_http(url, [requests] * load.CONNECTIONS, WARM_UP_SECONDS))
    start = time.perf_counter()
    done = uvloop.run(load.over_http(url, [requests] * load.CONNECTIONS, seconds))
    return windows * len(done) / (time.perf_counter() - start)


def measure(model_file, seconds):
    """Windows a second by (peer, style, workers, work)."""
    rates, texts, binaries = {}, fleet.bodies(1, load.JSON), fleet.bodies(8, load.BINARY)
    batched = [body.replace(b"[[", b"[[[").replace(b"]]", b"]]]") for body in texts]
    for name, styles in STYLES.items():
        for style, workers in itertools.product(styles, (1, 2)):
            path = f"/{style}/predict" if name == "bentoml" else "/predict"
            works = {"json": (batched if style == "batched" else texts, 1, load.JSON)}
            if style == "raw":
                works["binary"] = (binaries, 8, load.BINARY)
            with peer(name, style, workers, model_file) as url:
                for work, arguments in works.items():
                    rate = rates[name, style, workers, work] = windows_per_second(
                        url, path, *arguments, seconds
                    )
                    print(
                        f"  {name}, {style}, {workers} workers, {work}: {rate:,.0f} windows/s",
                        flush=True,
                    )
    return rates
