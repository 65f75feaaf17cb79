"""Plays the story to a service: first the past, as fast as it is taken, and then the present."""

import contextlib
import shlex
import time
from urllib.parse import quote

import numpy as np

from bearingwatch.service.client import Client
from bearingwatch.service.demo import story
from bearingwatch.service.demo.story import PLANT, SAMPLE_RATE, TAUGHT, Place
from bearingwatch.service.errors import ClientError

# A little more often than a day's baseline needs.
PAST_INTERVAL_SECONDS = 2700.0
LIVE_INTERVAL_SECONDS = 3.0
# The healthy captures that the site model is taught, spread over a day's loads.
LESSONS = 12
_NOT_FOUND = 404


class _Sensor:
    def __init__(self, client: Client, place: Place, started_at: float) -> None:
        self._client, self._place, self._started_at = client, place, started_at
        self._machine = place.simulator()

    def install(self) -> float:
        """Create the bearing, unless this is a restart. Returns the story time that it is at."""
        place = self._place
        try:
            return (self._client.health(place.id).timestamp or 0.0) - self._started_at
        except ClientError as error:
            if error.status != _NOT_FOUND:
                raise
        self._client.configure(
            place.id,
            sample_rate=SAMPLE_RATE,
            unit="g",
            name=place.name,
            machine=place.machine,
            rpm=place.rpm,
            bearing_type=place.bearing_type,
            iso_group="medium_rigid",
        )
        return -np.inf

    def report(self, at: float) -> None:
        samples, rpm = self._place.event(self._machine, at)
        # A visitor may delete a bearing or change its settings, and the rest must run on.
        with contextlib.suppress(ClientError):
            self._client.send(self._place.id, samples, rpm=rpm, timestamp=self._started_at + at)


def run(url: str, token: str, started_at: float) -> None:
    with Client(url, token) as client:
        _wait_until_ready(client)
        # A fragment is never sent to a server, so the link leaves no trace in one.
        print(f"Sign in: {url}/#token={quote(token)}")
        print(f"export BEARINGWATCH_TOKEN={shlex.quote(token)}\n\n{story.PROGRAMME}", flush=True)
        sensors = [_Sensor(client, place, started_at) for place in PLANT]
        reached = [sensor.install() for sensor in sensors]
        for at in np.arange(-story.PAST_SECONDS, 0, PAST_INTERVAL_SECONDS).tolist():
            for sensor, done in zip(sensors, reached, strict=True):
                if at > done:
                    sensor.report(at)
        _report_now(sensors, started_at)
        _teach_normal(client)
        while True:
            time.sleep(LIVE_INTERVAL_SECONDS - time.time() % LIVE_INTERVAL_SECONDS)
            _report_now(sensors, started_at)


def _report_now(sensors: list[_Sensor], started_at: float) -> None:
    at = time.time() - started_at - story.CAPTURE_SECONDS
    for sensor in sensors:
        sensor.report(at)


def _wait_until_ready(client: Client) -> None:
    while True:
        with contextlib.suppress(ClientError):
            client.request("GET", "/readyz")
            return
        time.sleep(0.1)


def _teach_normal(client: Client) -> None:
    if client.health(TAUGHT.id).model_version is not None:
        return
    machine = TAUGHT.simulator()
    for at in np.linspace(-24 * story.HOUR, 0, LESSONS, endpoint=False).tolist():
        samples, _ = TAUGHT.event(machine, at)
        client.teach(TAUGHT.id, "normal", samples, sample_rate=SAMPLE_RATE, unit="g")
    client.request("POST", "/retrain", json={"model": TAUGHT.id})
