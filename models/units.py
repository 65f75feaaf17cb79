"""Units of acceleration, however they are spelt."""

import re
import unicodedata

from bearingwatch.models.errors import InputError

STANDARD_GRAVITY_M_S2 = 9.80665

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_G_PER_UNIT = {
    "g": 1.0,
    "mg": 1e-3,
    "ug": 1e-6,
    **{f"{length}/s2": metres / STANDARD_GRAVITY_M_S2 for length, metres in _METRES.items()},
}
# Windows code pages store "²" as a byte that reads as the replacement character.
_PER_SECOND_SQUARED = ("/s2", "/s/s", "s-2", "s2", "/sec2", "ps2", "/s\N{REPLACEMENT CHARACTER}")
_SPELLINGS = {
    "g": ("g", "gs", "g's", "gn"),
    "mg": ("mg", "millig"),
    "ug": ("ug", "\N{GREEK SMALL LETTER MU}g"),
    **{f"{length}/s2": tuple(length + per for per in _PER_SECOND_SQUARED) for length in _METRES},
    "counts": ("counts", "count", "lsb"),
    "V": ("v", "volt", "volts"),
    "mV": ("mv", "millivolt", "millivolts"),
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}


def recognise_unit(text: str) -> str | None:
    """The usual spelling of a unit, or None if the text is not one.

    >>> recognise_unit("m/s²"), recognise_unit("G"), recognise_unit("rpm")
    ('m/s2', 'g', None)
    """
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    return _UNITS.get(re.sub(r"[\s^*·._]", "", plain))


def parse_unit(text: str) -> str:
    """The usual spelling of a unit that the user gave."""
    unit = recognise_unit(text)
    if unit is None:
        raise InputError("unit", f"{text[:40]!r} is not one of {', '.join(_SPELLINGS)}")
    return unit


def needs_scale(unit: str) -> bool:
    """Whether `unit` is a sensor's raw output, which only its sensitivity turns into g."""
    return parse_unit(unit) not in _G_PER_UNIT


def g_per_unit(unit: str, scale: float | None = None) -> float:
    """What one `unit` is in g. Counts and volts need `scale`; the other units ignore it."""
    unit = parse_unit(unit)
    if unit in _G_PER_UNIT:
        return _G_PER_UNIT[unit]
    if scale is None:
        raise InputError("scale", f"is needed with unit {unit!r}: give the g that one stands for")
    return scale
