"""From a monitor's state to its report."""

from bearingwatch.models.health import baseline, indicators, iso, wording
from bearingwatch.models.health.baseline import Baselines
from bearingwatch.models.health.judges import Verdict, choose
from bearingwatch.models.health.records import UNKNOWN, BaselineReport, Report, Zone
from bearingwatch.models.health.state import Latest, State


def build(state: State, baselines: Baselines) -> Report:
    latest = state.latest
    if latest is None:
        return Report(open_alarms=state.alarms.open)
    verdict = choose(state.site, state.general, latest.abnormal) if latest.judged else Verdict()
    standard = baselines.standard(latest.setup, latest.rpm or latest.profile.rpm)
    progress = baseline.describe(standard, latest.profile.baseline_seconds)
    opinion, diagnosis = state.site.opinion, state.general.diagnosis
    return Report(
        assessment=latest.assessment,
        fault=verdict.fault,
        confidence=verdict.confidence,
        source=verdict.source,
        model_version=opinion.version if opinion else None,
        health_index=latest.index,
        trend=None if latest.index is None else state.trending.trend(),
        indicators=indicators.describe(latest.measurement),
        evidence=diagnosis.evidence if diagnosis and latest.judged else [],
        reasons=_reasons(state, latest, verdict, progress),
        advice=_advice(state, latest, verdict),
        iso_zone=_zone(latest),
        baseline=progress,
        hearing=state.general.source if latest.judged else None,
        open_alarms=state.alarms.open,
    )


def _zone(latest: Latest) -> Zone | None:
    group, velocity = latest.profile.iso_group, latest.velocity_mm_s
    if group is None or velocity is None or not latest.judged:
        return None
    zone = iso.zone(velocity, group)
    # Part of the band can prove a machine rough, but not smooth.
    return zone if zone in "CD" or not indicators.velocity_shortfall(latest.measurement) else None


def _reasons(state: State, latest: Latest, verdict: Verdict, progress: BaselineReport) -> list[str]:
    reasons = wording.causes(latest, verdict)
    if state.alarms.condition and not reasons:
        reasons.append(wording.still_open(state.alarms.condition))
    if latest.assessment != "stopped":
        reasons += wording.sensor_faults(latest.measurement.readings)
    if latest.note:
        reasons.append(latest.note)
    if state.origin and not (state.origin.reset or state.origin.setup.matches(latest.setup)):
        reasons.append(wording.RESET_NEEDED)
    if latest.assessment == "stopped":
        return reasons
    if latest.judged and state.general.source:
        reasons.append(wording.hearing(state.general.source, next(iter(state.general.lines))))
    if latest.subdued:
        reasons.append(wording.SUBDUED)
    if progress.state != "learnt":
        reasons.append(wording.learning(progress))
    if latest.profile.orders is None and latest.profile.iso_group is None:
        reasons.append(wording.ONLY_UNCHANGED)
    if latest.judged:
        reasons += _abstentions(state, verdict)
    if shortfall := indicators.velocity_shortfall(latest.measurement):
        reasons.append(shortfall)
    return reasons


def _abstentions(state: State, verdict: Verdict) -> list[str]:
    """Why a model has no say, or little."""
    opinion, diagnosis, reasons = state.site.opinion, state.general.diagnosis, []
    if verdict.faint:
        reasons.append(wording.faint(verdict))
    if opinion and opinion.reason:
        reasons.append(opinion.reason)
    if opinion and opinion.label == UNKNOWN and verdict.source != "site":
        reasons.append(wording.NOVEL)
    if diagnosis and verdict.fault in (None, UNKNOWN):
        reasons += [wording.WEAK_SIGNS] if diagnosis.fault == UNKNOWN else diagnosis.reasons
    return reasons


def _advice(state: State, latest: Latest, verdict: Verdict) -> str:
    held, named = state.alarms.condition, state.general.own_fault
    if latest.assessment == "stopped" and held:
        return wording.USE_THE_STOP
    if verdict.against and held is None and latest.assessment != "sensor_fault":
        return wording.UNCONFIRMED
    if latest.assessment == "warning" and named and verdict.source == "general":
        return named.advice
    return wording.ADVICE[latest.assessment]
