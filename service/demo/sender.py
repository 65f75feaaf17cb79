"""Plays the story to a service: first the past, as fast as it is taken, and then the present."""

import contextlib
import shlex
import time
from http import HTTPStatus
from urllib.parse import quote

import numpy as np

from bearingwatch.service.client import Client
from bearingwatch.service.demo import story
from bearingwatch.service.demo.story import PLANT, TAUGHT, Place
from bearingwatch.service.errors import ClientError

# A little more often than a day's baseline needs.
PAST_INTERVAL_SECONDS = 2700.0
LIVE_INTERVAL_SECONDS = 3.0
# The site model is taught this much of the past as normal: half a day holds every load.
LESSON_SECONDS = 12 * story.HOUR


class _Sensor:
    def __init__(self, client: Client, place: Place, started_at: float) -> None:
        self._client, self._place, self._started_at = client, place, started_at
        self._machine = place.simulator()

    def catch_up(self) -> None:
        """Create the bearing and send its past, or after a restart what is missing of it."""
        try:
            newest = self._client.health(self._place.id).timestamp
        except ClientError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            self._client.configure(self._place.id, **self._place.settings())
            newest = None
        for at in np.arange(-story.PAST_SECONDS, 0, PAST_INTERVAL_SECONDS).tolist():
            if self._started_at + at > (newest or 0):
                self._report(at)
        self.report_now(wait=True)

    def report_now(self, wait: bool = False) -> None:
        self._report(time.time() - self._started_at - story.CAPTURE_SECONDS, wait)

    def _report(self, at: float, wait: bool = False) -> None:
        samples, rpm = self._place.event(self._machine, at)
        timestamp = self._started_at + at
        # A visitor may delete a bearing or change its settings, and the rest must run on.
        with contextlib.suppress(ClientError):
            self._client.send(self._place.id, samples, rpm=rpm, timestamp=timestamp, wait=wait)


def run(url: str, token: str, started_at: float) -> None:
    with Client(url, token) as client:
        _wait_until_ready(client)
        # A fragment is never sent to a server, so the link leaves no trace in one.
        print(f"Sign in: {url}/#token={quote(token)}")
        print(f"export BEARINGWATCH_TOKEN={shlex.quote(token)}\n\n{story.PROGRAMME}", flush=True)
        sensors = [_Sensor(client, place, started_at) for place in PLANT]
        for sensor in sensors:
            sensor.catch_up()
        if client.health(TAUGHT.id).model_version is None:
            _teach_normal(client, started_at - story.PAST_SECONDS)
        while True:
            time.sleep(LIVE_INTERVAL_SECONDS - time.time() % LIVE_INTERVAL_SECONDS)
            for sensor in sensors:
                sensor.report_now()


def _wait_until_ready(client: Client) -> None:
    while True:
        with contextlib.suppress(ClientError):
            client.request("GET", "/readyz")
            return
        time.sleep(0.1)


def _teach_normal(client: Client, start: float) -> None:
    lesson = {"label": "normal", "start": start, "end": start + LESSON_SECONDS}
    client.request("POST", f"/bearings/{TAUGHT.id}/labels", json=lesson)
    client.request("POST", "/retrain", json={"model": TAUGHT.id})
