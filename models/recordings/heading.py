"""Where a text table's data begins, and what the lines above it say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings.dialect import (
    SPACES,
    VALUE_KINDS,
    Dialect,
    Kind,
    is_comment,
    kind_of,
    split,
)
from bearingwatch.models.recordings.facts import pairs_in, stated
from bearingwatch.models.recordings.names import plain, role_of_unit
from bearingwatch.models.recordings.table import Facts

_SIDE_NOTE_LINES = 20
_UNIT_ROW_NAMES = ("y_unit_label", "unit", "units", "vertical units")


@dataclass(frozen=True)
class Heading:
    """The number of lines above the data, a name and a unit for each column, and stated facts.

    `width` counts the names, which may go on past the usual row, as LabVIEW's "Comment" does.
    """

    lines: int
    width: int
    names: list[str]
    units: list[str]
    facts: Facts


def read_heading(lines: Sequence[str], dialect: Dialect) -> Heading:
    """The heading of a table, from its first lines."""
    count = _first_data_line(lines, dialect)
    above = [line for line in lines[:count] if any(split(line, dialect.separator))]
    rows = [split(line.lstrip("#%/ "), dialect.separator) for line in above]
    headings = [place for place, row in enumerate(rows) if _names_columns(row, dialect)]
    names: list[str] = []
    units: list[str] = []
    # Comments may stand between the names and the data, and may happen to be as wide.
    if headings := [place for place in headings if not is_comment(above[place])] or [
        place for place in headings if place >= len(rows) - 2
    ]:
        last = headings[-1]
        names = rows[last]
        if last + 1 < len(rows) and _is_units(rows[last + 1], sure=True):
            units = rows[last + 1]
        elif last - 1 in headings and _is_units(names, sure=False):
            names, units = rows[last - 1], names
    pairs = [pair for line in above for pair in pairs_in(_title_cells(line, dialect.separator))]
    # Oscilloscopes put a setting's name among the headings, and its value among the units.
    pairs += [pair for pair in zip(names, units, strict=False) if kind_of(pair[1]) is Kind.NUMBER]
    pairs += _side_notes(lines[count : count + _SIDE_NOTE_LINES], dialect)
    units = units or _labelled_units(rows, len(dialect.kinds))
    if is_labview(lines) and any("frequency" in map(plain, row[1:]) for row in rows[:-1]):
        raise InputError("file", "is a spectrum, not a waveform")
    return Heading(
        count, len(names), _named(names, dialect), _padded(units, dialect), stated(pairs)
    )


def is_labview(lines: Sequence[str]) -> bool:
    return lines[0].startswith("LabVIEW Measurement")


def _first_data_line(lines: Sequence[str], dialect: Dialect) -> int:
    # LabVIEW's heading has rows of numbers, and ends with the column names.
    ends = (place + 1 for place, line in enumerate(lines) if line.startswith("X_Value"))
    first = next(ends, 0) if is_labview(lines) else 0
    for place in range(first, len(lines)):
        cells = split(lines[place], dialect.separator)
        if not is_comment(lines[place]) and _is_data(cells, dialect):
            following = split("".join(lines[place + 1 : place + 2]), dialect.separator)
            return place + _numbers_columns(cells, following)
    raise InputError("file", "holds no rows of numbers")


def _is_data(cells: list[str], dialect: Dialect) -> bool:
    """Whether a row is data, even if damaged: a bad first row must not pass for a title."""
    expected = [place for place, kind in enumerate(dialect.kinds) if kind in VALUE_KINDS]
    found = [kind_of(cell) for cell in _padded(cells, dialect)]
    values = sum(found[place] is dialect.kinds[place] for place in expected)
    if found[0] is Kind.WORD or len(cells) <= expected[-1] / 2:
        return values == len(expected)
    missing = all(cells[: len(found)]) and set(found) == {Kind.EMPTY} and cells[0][0] != "-"
    return missing or 2 * values >= len(expected)


def _numbers_columns(cells: list[str], following: list[str]) -> bool:
    """Whether a row is 0, 1, 2, as pandas heads the columns of an array."""
    labels = cells if cells[0] else cells[1:]
    counts = any(labels == [str(n + first) for n in range(len(labels))] for first in (0, 1))
    fractions = any(not cell.lstrip("-").isdecimal() for cell in following)
    return counts and len(cells) > 1 and (fractions or not cells[0])


def _names_columns(row: list[str], dialect: Dialect) -> bool:
    filled = [cell for cell in row if cell]
    needed = sum(kind in VALUE_KINDS for kind in dialect.kinds)
    if not filled or not any(kind_of(cell) is Kind.WORD for cell in filled):
        return False
    settings = sum(bool(re.search(r"=|:\s", cell)) for cell in filled)
    is_title = 2 * settings > len(filled) or filled[0].endswith(":")
    is_rule = not any(re.search(r"\w", cell) for cell in filled)
    too_wide = dialect.separator == SPACES and len(row) > len(dialect.kinds)
    states_fact = len(filled) <= 3 and stated(pairs_in(filled)) != Facts()
    # Only an index column goes without a name.
    fits = len(filled) >= needed or (len(filled) == needed - 1 and (not row[0] or needed > 2))
    return fits and not (is_title or is_rule or too_wide or states_fact)


def _is_units(row: list[str], sure: bool) -> bool:
    filled = [cell for cell in row if kind_of(cell) is Kind.WORD]
    units = sum(role_of_unit(cell) is not None or cell[0] in "([" for cell in filled)
    return units > 0 and units >= len(filled) * (1 if sure else 0.5)


def _labelled_units(rows: list[list[str]], width: int) -> list[str]:
    """A row such as "Units, g, g". Its label stands above the time column, or before them all."""
    for row in rows:
        filled = [cell for cell in row if cell]
        if len(filled) > 2 and plain(row[0]) in _UNIT_ROW_NAMES:
            return filled[1:] if len(filled) > width else row
    return []


def _title_cells(line: str, separator: str) -> list[str]:
    text = line.lstrip("#%/ ")
    # In "rate: 25,6 kHz" the comma is not between cells.
    if separator == SPACES or re.match(r'[^"\t;,|]*[:=]\s*[^\s;,|]', text):
        return re.split(r"[\t;]", text.rstrip(",; \t"))
    return split(text, separator if separator in text else ",")


def _side_notes(lines: Sequence[str], dialect: Dialect) -> list[tuple[str, str]]:
    """Settings in spare columns beside the first rows, as Tektronix writes them."""
    rows = (zip(split(line, dialect.separator), dialect.kinds, strict=False) for line in lines)
    return [pair for row in rows for pair in pairs_in([c for c, kind in row if kind is Kind.EMPTY])]


def _padded(cells: list[str], dialect: Dialect) -> list[str]:
    return (cells + [""] * len(dialect.kinds))[: len(dialect.kinds)]


def _named(names: list[str], dialect: Dialect) -> list[str]:
    # R leaves out the cell above its row names.
    if len(names) == len(dialect.kinds) - 1 and dialect.kinds[-1] is not Kind.EMPTY:
        names = ["", *names]
    return [name or f"column {place}" for place, name in enumerate(_padded(names, dialect), 1)]
