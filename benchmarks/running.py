"""The real service in processes of its own, for benchmarks and tests."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from websockets.sync.client import connect

COMMAND = [sys.executable, "-m", "bearingwatch.service.cli"]
TOKEN = "first-token-of-a-scratch-service"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.05)
    return result


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def binary(samples, **options):
    """The arguments of a request that carries [channel, sample] as a binary frame."""
    dtype = "int16" if samples.dtype == np.int16 else "float32"
    return {
        "content": samples.T.astype(dtype).tobytes(),
        "params": {"channels": len(samples), "dtype": dtype, **options},
        "headers": {"Content-Type": "application/octet-stream"},
    }


def message(bearing, samples, **options):
    """The same frame as a WebSocket message."""
    request = binary(samples, **options)
    return (
        json.dumps({"bearing": bearing, **request["params"]}).encode() + b"\n" + request["content"]
    )


class Api:
    """An admin's view of a service."""

    def __init__(self, url, token=TOKEN, **client_options):
        self.url, self.token = url, token
        self.http = httpx.Client(base_url=url, headers=bearer(token), timeout=120, **client_options)

    def call(self, method, path, **request):
        response = self.http.request(method, path, **request)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def put(self, bearing, **settings):
        return self.call("PUT", f"/bearings/{bearing}", json=settings)

    def send(self, bearing, samples, **options):
        """Post a frame, waiting out a full backlog."""
        while True:
            response = self.http.post(f"/bearings/{bearing}/samples", **binary(samples, **options))
            if response.status_code != 429:
                assert response.is_success, f"{response.status_code} {response.text}"
                return response.json()

    def health(self, bearing, frames=0):
        """Health, once this many frames are judged."""
        path = f"/health/{bearing}"
        return eventually(lambda: (found := self.get(path))["frames"] >= frames and found)

    def new_token(self, role, *bearings):
        return self.call("POST", "/tokens", json={"name": role, "role": role, "bearings": bearings})

    def socket(self, path, token=None):
        headers = bearer(token or self.token)
        url = self.url.replace("http", "ws", 1) + path
        return connect(url, additional_headers=headers, max_size=None, max_queue=None, proxy=None)

    def metrics(self):
        lines = self.http.get("/metrics").text.splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("bearingwatch_"): float(value) for name, value in pairs}

    def why_not_ready(self):
        return " ".join(self.http.get("/readyz").json()["reasons"])

    def is_ready(self):
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False


class Served(Api):
    """A service that `serve` supervises."""

    def __init__(self, url, process, folder, **client_options):
        super().__init__(url, **client_options)
        self.process, self.folder = process, folder

    def part(self, name):
        """The process of `api`, `acquire`, `infer`, `learn`, `mqtt` or `redis`, if it runs now."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if name in child.cmdline() or (name == "redis" and "-server" in child.name()):
                    return child
        return None

    @property
    def redis_url(self):
        return self.part("api").environ()["BEARINGWATCH_REDIS_URL"]

    @contextmanager
    def another(self, *words, **settings):
        """One more `api` or `worker STAGE` on the same Redis, which nothing restarts."""
        variables = environment(redis_url=self.redis_url, **settings)
        with process([*COMMAND, *words], env=variables) as started:
            yield started


def environment(**settings):
    """This process's environment, with only the given BEARINGWATCH_ variables."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith("BEARINGWATCH_")
    }
    given = {"admin_token": TOKEN} | settings
    return kept | {f"BEARINGWATCH_{k.upper()}": str(v) for k, v in given.items() if v is not None}


@contextmanager
def paused(*processes):
    for each in processes:
        each.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for each in processes:
            each.send_signal(signal.SIGCONT)


@contextmanager
def process(command, **options):
    """A process that is interrupted, and if need be killed, when the block ends."""
    with subprocess.Popen(command, **options) as started:
        try:
            yield started
        finally:
            started.send_signal(signal.SIGTERM)
            try:
                started.wait(60)
            finally:
                started.kill()


@contextmanager
def serving(folder=None, *, command=(*COMMAND, "serve"), output=None, **settings):
    """`bearingwatch serve`, ready. Keywords become BEARINGWATCH_ variables."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = Path(folder or scratch), settings.pop("port", None) or free_port()
        variables = environment(port=port, data_dir=folder, **settings)
        with process(command, env=variables, stdout=output, stderr=output, cwd=scratch) as started:
            served = Served(f"http://127.0.0.1:{port}", started, folder)
            with served.http:
                eventually(lambda: started.poll() is not None or served.is_ready(), 120)
                assert started.poll() is None, "the service did not start"
                yield served
