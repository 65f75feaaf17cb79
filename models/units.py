"""Units of acceleration, however they are spelt."""

import re
import unicodedata

from bearingwatch.models.errors import InputError

STANDARD_GRAVITY_M_S2 = 9.80665

_G_PER_UNIT = {"g": 1.0, "mg": 1e-3, "m/s2": 1 / STANDARD_GRAVITY_M_S2}
_SPELLINGS = {
    "g": ("g", "gs", "g's", "gn"),
    "mg": ("mg", "millig"),
    "m/s2": ("m/s2", "m/s/s", "ms-2", "m/sec2", "mps2"),
    "counts": ("counts", "count", "lsb"),
    "V": ("v", "volt", "volts"),
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}


def recognise_unit(text: str) -> str | None:
    """The usual spelling of a unit, or None if the text is not one.

    >>> recognise_unit("m/s²"), recognise_unit("G"), recognise_unit("rpm")
    ('m/s2', 'g', None)
    """
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    return _UNITS.get(re.sub(r"[\s^*·.]", "", plain))


def parse_unit(text: str) -> str:
    """The usual spelling of a unit that the user gave."""
    unit = recognise_unit(text)
    if unit is None:
        raise InputError("unit", f"{text[:40]!r} is not one of {', '.join(_SPELLINGS)}")
    return unit


def g_per_unit(unit: str, scale: float | None = None) -> float:
    """What one `unit` is in g. Counts and volts need `scale`; the other units ignore it."""
    unit = parse_unit(unit)
    if unit in _G_PER_UNIT:
        return _G_PER_UNIT[unit]
    if scale is None:
        raise InputError("scale", f"is needed with unit {unit!r}: give the g that one stands for")
    return scale
