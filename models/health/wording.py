"""The sentences of `reasons` and `advice`."""

from bearingwatch.models.health import iso
from bearingwatch.models.health.change import WARNING
from bearingwatch.models.health.indicators import MIN_SAMPLES, Measurement, Reading
from bearingwatch.models.health.judges import Verdict
from bearingwatch.models.health.records import UNKNOWN, Alarm, Assessment, BaselineReport
from bearingwatch.models.health.state import Latest

SETTLING = "The machine has just started; it is judged once it has settled."
ONLY_UNCHANGED = (
    "With neither bearing geometry nor iso_group, ok means only unchanged since the baseline."
)
NOVEL = "The signal lies outside what the site model was taught."
WEAK_SIGNS = "The general model sees signs too weak or mixed to name."
USE_THE_STOP = "Use the stop to inspect this bearing: its alarm is still open."
UNCONFIRMED = "Watch the next captures: this has not yet lasted long enough to raise a warning."
SUBDUED = (
    "The level is under half its baseline. If the machine runs as usual, check the sensor's"
    " mounting; after a repair, reset the baseline."
)
RESET_NEEDED = (
    "Scale, channels or bandwidth changed under an open alarm. It stays open until the baseline"
    " is reset."
)

ADVICE: dict[Assessment, str] = {
    "learning": "Keep sending data from ordinary running.",
    "ok": "No action is needed.",
    "stopped": "No action is needed while the machine stands.",
    "sensor_fault": "Check the sensor, its mounting, its cable and its range.",
    "warning": "Something has changed: plan a look at this bearing.",
    "alarm": "Act now: inspect this bearing, and prepare to replace it.",
}


def stopped(rpm: float | None) -> str:
    if rpm is None:
        return "The signal is that of a stopped machine. If it runs, send rpm with each frame."
    return "The frame's rpm says that the machine is stopped."


def too_short(measurement: Measurement) -> str:
    return f"The capture is too short to judge: {measurement.samples} of {MIN_SAMPLES} samples."


def sensor_faults(readings: list[Reading]) -> list[str]:
    return [
        f"The sensor on channel {channel} shows {reading.sensor_fault}."
        for channel, reading in enumerate(readings)
        if reading.sensor_fault
    ]


def causes(latest: Latest, verdict: Verdict) -> list[str]:
    """What speaks against the bearing now."""
    found = []
    if verdict.against and verdict.fault == UNKNOWN:
        found.append(NOVEL)
    elif verdict.against:
        found.append(f"The {verdict.source} model names {verdict.fault}.")
    if latest.change.severity >= WARNING:
        found.append(latest.change.explain())
    group, velocity = latest.profile.iso_group, latest.velocity_mm_s
    if group and velocity is not None and latest.iso_severity >= WARNING:
        zone = iso.zone(velocity, group)
        found.append(f"Velocity is {velocity:.1f} mm/s, in ISO 20816-3 zone {zone}.")
    return found


def faint(verdict: Verdict) -> str:
    return f"The {verdict.fault} line is faint: sound bearings can show as much."


def still_open(alarm: Alarm) -> str:
    return f"The {alarm.level} stays open until the bearing has run calm. It began: {alarm.reason}"


def hearing(source: str, fault: str) -> str:
    return f"The {fault} line is stronger at {source}: this bearing is hearing its neighbour."


def learning(baseline: BaselineReport) -> str:
    done = f"{int(100 * baseline.progress)}% learnt"
    if baseline.state == "borrowed":
        return f"This speed's baseline is {done}; the nearest learnt speed stands in."
    return f"The baseline is {done}."
