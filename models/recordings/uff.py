"""Universal files with time waveforms (data sets 58 and 58b), through pyuff."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import pyuff

from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings.facts import rate_of_interval
from bearingwatch.models.recordings.limits import MAX_COLUMNS, check_count, check_size
from bearingwatch.models.recordings.names import SECONDS_PER_UNIT, bare_unit
from bearingwatch.models.recordings.table import (
    HEAD_ROWS,
    Column,
    Facts,
    Table,
    Vector,
    sliced_table,
)

# The format's own codes.
_FUNCTION_SET = 58
_GENERAL_FUNCTION, _TIME_RESPONSE = 0, 1
_TIME_AXIS = 17
_OTHER_QUANTITIES = {5: "temperature", 8: "displacement", 9: "force", 11: "velocity", 13: "force"}
# The library holds every value as a Python float on the way.
_MEMORY_PER_FILE_BYTE = 8


@contextmanager
def open_table(path: Path, max_bytes: int) -> Iterator[Table]:
    check_size(path.stat().st_size, max_bytes // _MEMORY_PER_FILE_BYTE)
    functions = _functions(path)
    if not functions:
        raise InputError("file", "is a universal file with no whole data set 58")
    waveforms = list(filter(_is_waveform, functions))
    if not waveforms:
        title = functions[0]["id1"]
        raise InputError("file", f"holds a spectrum or other result ({title!r}), not a waveform")
    vectors = dict(_channel(place, waveform) for place, waveform in enumerate(waveforms, 1))
    uneven = [waveform for waveform in waveforms if not waveform["abscissa_spacing"]]
    if uneven:
        times = uneven[0]["x"] * _seconds_per_unit(uneven[0])
        vectors[Column("time", times[:HEAD_ROWS], Facts(unit="s"), len(times))] = times
    yield sliced_table(vectors, Facts())


def _functions(path: Path) -> list[dict[str, Any]]:
    # The library passes over the last data set unless a line end follows it.
    with NamedTemporaryFile() as ended:
        ended.write(path.read_bytes() + b"\n")
        ended.flush()
        file = pyuff.UFF(ended.name)
        places = np.flatnonzero(file.get_set_types() == _FUNCTION_SET)
        check_count(len(places), MAX_COLUMNS, "functions")
        return [file.read_sets(int(place)) for place in places]


def _is_waveform(function: dict[str, Any]) -> bool:
    over_time = function["abscissa_spec_data_type"] == _TIME_AXIS
    kind = function["func_type"]
    is_response = kind == _TIME_RESPONSE or (kind == _GENERAL_FUNCTION and over_time)
    return bool(is_response and np.isrealobj(function["data"]))


def _seconds_per_unit(waveform: dict[str, Any]) -> float:
    return SECONDS_PER_UNIT.get(bare_unit(waveform["abscissa_axis_units_lab"]), 1.0)


def _channel(place: int, waveform: dict[str, Any]) -> tuple[Column, Vector]:
    labels = (waveform[key].strip() for key in ("rsp_ent_name", "ordinate_axis_lab", "id1"))
    name = next((label for label in labels if label not in ("", "NONE")), f"channel {place}")
    if quantity := _OTHER_QUANTITIES.get(waveform["ordinate_spec_data_type"]):
        name = f"{name} {quantity}"
    # Writers pad the last line with zeros.
    values = waveform["data"][: waveform["num_pts"]]
    if len(values) < waveform["num_pts"]:
        raise InputError("file", f"{name!r} has {len(values)} of its {waveform['num_pts']} samples")
    interval = waveform["abscissa_inc"] * _seconds_per_unit(waveform)
    rate = rate_of_interval(interval) if waveform["abscissa_spacing"] and interval > 0 else None
    facts = Facts(rate, waveform["ordinate_axis_units_lab"])
    return Column(name, values[:HEAD_ROWS], facts, len(values)), values
