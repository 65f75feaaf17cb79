"""A client for a running service: sends NumPy arrays, retries safely, and reads health."""

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, BinaryIO, Literal, Self
from urllib.parse import quote

import httpx
import msgspec
import numpy as np
from numpy.typing import ArrayLike

from bearingwatch.models.errors import InputError
from bearingwatch.service.errors import ClientError

# Long enough to ride out a restart of the service.
RETRY_SECONDS = 60.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.05, 5.0
# The service answers a waiting frame within half of this.
TIMEOUT_SECONDS = 60.0
JOB_POLL_SECONDS = 0.2
# Nothing was taken, so any request can go again.
_REFUSED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_BUSY = 429
# The request may or may not have been carried out.
_IN_DOUBT = (502, 503, 504)
_BINARY = {"Content-Type": "application/octet-stream"}


class Health(msgspec.Struct, frozen=True):
    """A bearing's health. `timestamp` is that of its newest frame, in epoch seconds."""

    bearing: str
    status: str
    assessment: str
    fault: str | None
    confidence: float | None
    source: str | None
    model_version: int | None
    health_index: float | None
    indicators: list[dict[str, Any]]
    evidence: list[dict[str, Any]]
    reasons: list[str]
    advice: str
    timestamp: float | None
    frames: int
    windows: int
    gaps: int
    resends: int
    late_frames: int


class Job(msgspec.Struct, frozen=True):
    """A retraining that has ended: `state` is promoted, rejected, unchanged or failed."""

    id: str
    model: str
    state: str
    version: int | None = None
    report: dict[str, Any] | None = None
    reason: str | None = None
    rejected: list[dict[str, Any]] = []


class Client:
    """One connection to a service. Use it in a `with` block, or `close` it.

    Whatever is safe to repeat is retried for `retry_seconds`, once the service has been reached
    at all. A refusal raises `ClientError` with the service's own message, `status` and `field`.
    """

    def __init__(self, url: str, token: str, retry_seconds: float = RETRY_SECONDS) -> None:
        token = token.strip()
        if not (token and token.isprintable()):
            raise InputError("token", "must be one line of text")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError("url", str(error)) from None
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("url", "must look like http://127.0.0.1:8000")
        self._shown_url = address.copy_with(userinfo=b"")
        self._http = httpx.Client(
            base_url=self._shown_url,
            headers={b"Authorization": f"Bearer {token}".encode()},
            timeout=TIMEOUT_SECONDS,
            # A proxy named in the environment must not see a local service's token.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )
        self._retry_seconds, self._reached = retry_seconds, False
        # Each client counts from below every earlier one, which the service takes for a restart:
        # its frames are then neither resends of theirs, nor a gap after them.
        first_seq = 2**52 - time.time_ns() // 1000
        self._seqs: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(first_seq))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def configure(self, bearing: str, **settings: object) -> dict[str, Any]:
        """Create a bearing, or change the given settings of `PUT /bearings/{id}`."""
        body = msgspec.to_builtins(settings, enc_hook=float)
        return dict(self.request("PUT", f"/bearings/{_segment(bearing)}", json=body))

    def settings(self, bearing: str) -> dict[str, Any]:
        return dict(self.request("GET", f"/bearings/{_segment(bearing)}"))

    def send(
        self,
        bearing: str,
        samples: ArrayLike,
        *,
        sample_rate: float | None = None,
        unit: str | None = None,
        scale: float | None = None,
        rpm: float | None = None,
        timestamp: float | datetime | None = None,
        seq: int | None = None,
        wait: bool = False,
    ) -> Health | None:
        """Send one frame, [channel, sample] or [sample], and return once it is durable.

        int16 goes as it is, and anything else as float32. A frame with neither `timestamp` nor
        `seq` is numbered here, so that a retry counts once. With `wait` the answer is the health
        after this frame, or None if the workers are too far behind.
        """
        data, layout = _interleaved(samples)
        if timestamp is None and seq is None:
            seq = next(self._seqs[bearing])
        if isinstance(timestamp, datetime):
            timestamp = timestamp.timestamp()
        options = {"sample_rate": sample_rate, "unit": unit, "scale": scale, "rpm": rpm}
        marks = {"timestamp": timestamp, "seq": seq, "wait": wait or None}
        path = f"/bearings/{_segment(bearing)}/samples"
        answer = self.request(
            "POST", path, params=layout | options | marks, content=data, repeatable=True
        )
        return msgspec.convert(answer, Health) if "status" in answer else None

    def health(self, bearing: str) -> Health:
        return msgspec.convert(self.request("GET", f"/health/{_segment(bearing)}"), Health)

    def fleet(self) -> list[Health]:
        """The health of every bearing, worst first."""
        found: list[Health] = []
        while True:
            page = self.request("GET", "/health", params={"offset": len(found), "limit": 1000})
            found += msgspec.convert(page["bearings"], list[Health])
            if len(found) >= page["total"] or not page["bearings"]:
                return found

    def teach(
        self,
        model: str,
        label: str,
        samples: ArrayLike,
        *,
        sample_rate: float,
        unit: str,
        scale: float | None = None,
        source: str | None = None,
    ) -> dict[str, Any]:
        """Give a model one labelled frame, for its next `retrain`. Sent twice, it counts once."""
        data, layout = _interleaved(samples)
        options = {"label": label, "sample_rate": sample_rate, "unit": unit, "scale": scale}
        path = f"/models/{_segment(model)}/examples"
        params = layout | options | {"source": source}
        return dict(self.request("POST", path, params=params, content=data, repeatable=True))

    def retrain(
        self,
        model: str | None = None,
        mode: Literal["incremental", "full"] | None = None,
        recipe: str | None = None,
    ) -> list[Job]:
        """Retrain one model, or all that have examples waiting, and wait for the outcome."""
        body = _given({"model": model, "mode": mode, "recipe": recipe})
        return [self._ended(job) for job in self.request("POST", "/retrain", json=body)["jobs"]]

    def request(
        self,
        method: str,
        path: str,
        *,
        json: object = None,
        params: Mapping[str, Any] | None = None,
        content: bytes | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Call any route, and return its JSON. A POST is `repeatable` if twice counts as once."""
        request = self._http.build_request(
            method,
            path,
            json=json,
            params=_given(params or {}),
            content=content,
            headers=None if content is None else _BINARY,
        )
        response = self._exchange(request, repeatable or method != "POST")
        if not response.is_success:
            raise _refusal(response)
        try:
            return msgspec.json.decode(response.content) if response.content else None
        except msgspec.DecodeError:
            message = f"{self._shown_url} does not answer as bearingwatch does"
            raise ClientError(message, response.status_code, None) from None

    def download(self, path: str, output: BinaryIO) -> None:
        """GET a file of any size, without retries."""
        try:
            with self._http.stream("GET", path) as response:
                if not response.is_success:
                    response.read()
                    raise _refusal(response)
                output.writelines(response.iter_bytes())
        except httpx.RequestError as error:
            raise self._unreachable(error) from error

    def upload(self, path: str, source: BinaryIO) -> None:
        """POST a file of any size, without retries, and wait however long the answer takes."""
        patient = httpx.Timeout(TIMEOUT_SECONDS, read=None)
        try:
            response = self._http.post(path, content=source, timeout=patient)
        except httpx.RequestError as error:
            raise self._unreachable(error) from error
        if not response.is_success:
            raise _refusal(response)

    def _exchange(self, request: httpx.Request, repeatable: bool) -> httpx.Response:
        deadline, pause = time.monotonic() + self._retry_seconds, FIRST_PAUSE_SECONDS
        while True:
            # Spread out, so that a plant's senders do not all come back at once.
            delay = pause * random.uniform(0.5, 1)
            try:
                response = self._http.send(request)
            except httpx.RequestError as error:
                refused = isinstance(error, _REFUSED)
                worth_it = self._reached if refused else repeatable
                if not worth_it or time.monotonic() + delay > deadline:
                    raise self._unreachable(error) from error
            else:
                self._reached, status = True, response.status_code
                delay = max(delay, _retry_after(response))
                worth_it = status == _BUSY or (repeatable and status in _IN_DOUBT)
                if not worth_it or time.monotonic() + delay > deadline:
                    return response
            time.sleep(delay)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def _unreachable(self, error: httpx.RequestError) -> ClientError:
        cause = str(error) or type(error).__name__
        message = f"no answer from {self._shown_url} ({cause}): is `bearingwatch serve` running?"
        return ClientError(message, None, None)

    def _ended(self, job: dict[str, Any]) -> Job:
        while job["state"] in ("queued", "running"):
            time.sleep(JOB_POLL_SECONDS)
            job = self.request("GET", f"/retrain/{_segment(job['id'])}")
        return msgspec.convert(job, Job)


def _segment(name: str) -> str:
    """A name as one part of a path, which it cannot leave."""
    if not name or "/" in name:
        raise InputError("id", f"{name[:80]!r} must not be empty or hold a slash")
    return quote(name, safe="").replace(".", "%2E")


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _interleaved(samples: ArrayLike) -> tuple[bytes, dict[str, Any]]:
    try:
        array = np.atleast_2d(samples)
    except ValueError:
        raise InputError("samples", "must have channels of equal length") from None
    if array.dtype.kind not in "fiu":
        raise InputError("samples", f"must be real numbers, not {array.dtype}")
    if array.ndim != 2 or len(array) > max(array.shape[1], 3):
        raise InputError("samples", f"has shape {array.shape}, but must be [channel, sample]")
    wire = np.dtype("<i2" if array.dtype.name == "int16" else "<f4")
    return array.T.astype(wire, order="C").tobytes(), {"channels": len(array), "dtype": wire.name}


def _retry_after(response: httpx.Response) -> float:
    seconds: str = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0


def _refusal(response: httpx.Response) -> ClientError:
    try:
        problem = msgspec.json.decode(response.content)
        return ClientError(str(problem["detail"]), response.status_code, problem.get("field"))
    except (msgspec.DecodeError, KeyError, TypeError):
        message = f"the server answered {response.status_code} {response.reason_phrase}"
        return ClientError(message, response.status_code, None)
