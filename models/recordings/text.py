"""CSV, TSV, LabVIEW and other text tables, read in blocks."""

import io
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bearingwatch.models.arrays import Floats
from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings.cells import parse_cells, parse_clean
from bearingwatch.models.recordings.dialect import (
    VALUE_KINDS,
    Dialect,
    Kind,
    is_comment,
    kind_of,
    sniff,
    split,
)
from bearingwatch.models.recordings.facts import stated
from bearingwatch.models.recordings.heading import Heading, read_heading
from bearingwatch.models.recordings.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS
from bearingwatch.models.recordings.names import role_of_unit
from bearingwatch.models.recordings.table import HEAD_ROWS, Block, Column, Facts, Table

# Large enough that the cost of a block is its parsing, and small enough to stay in cache.
BLOCK_CHARACTERS = 2**22
# pandas parses outside the interpreter's lock, so this many blocks are parsed side by side.
PARSERS = 2
# Room for a long heading and a few thousand rows.
HEAD_CHARACTERS = 2**19
# Lines that decide the dialect, spread over the head.
SNIFFED_LINES = 100
_EMPTY_LINE = "the only column is empty here: delete the line if no sample is missing"


@contextmanager
def open_table(path: Path, max_bytes: int) -> Iterator[Table]:
    with (
        path.open("rb") as raw,
        io.TextIOWrapper(raw, "utf-8-sig", "replace") as file,
        ThreadPoolExecutor(PARSERS) as pool,
    ):
        lines = _whole_lines(file, HEAD_CHARACTERS).split("\n")
        dialect = _dialect(lines)
        heading = read_heading(lines, dialect)
        places = _columns(lines[heading.lines :], dialect, heading)
        size = path.stat().st_size

        def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
            file.seek(0)
            for _ in range(heading.lines):
                file.readline()
            chosen = [places[column] for column in wanted]
            rows = _Rows(dialect, heading, chosen, lines)
            ahead: deque[tuple[str, float, Future[list[Floats] | None]]] = deque()
            while (text := _whole_lines(file, BLOCK_CHARACTERS)) or ahead:
                if text:
                    parsing = pool.submit(parse_clean, text, dialect, chosen)
                    ahead.append((text, min(raw.tell() / size, 1.0), parsing))
                if not text or len(ahead) > PARSERS:
                    text, progress, parsing = ahead.popleft()
                    if block := rows.parse(text, parsing.result(), progress):
                        yield block

        yield Table(list(places), blocks, heading.facts.over(_constants(places)), "line")


def _whole_lines(file: io.TextIOWrapper, characters: int) -> str:
    text = file.read(characters)
    rest = file.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise _too_wide()
    text += rest
    # DOS ends a file with a mark, and some writers leave the last line open.
    return text if text.endswith("\n") or not text else text.rstrip("\x1a") + "\n"


def _too_wide() -> InputError:
    return InputError(
        "file",
        f"has a line of more than {MAX_COLUMNS} columns or {MAX_LINE_CHARACTERS:,} characters: "
        "save a row for each sample and a column for each channel",
    )


def _dialect(lines: list[str]) -> Dialect:
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise _too_wide()
    filled = [line for line in lines if line.strip(' \t,;|"') and not is_comment(line)]
    if not filled:
        raise InputError("file", "holds no rows of numbers")
    lower = filled[len(filled) // 4 :]
    sample = lower[:: math.ceil(len(lower) / SNIFFED_LINES)]
    dialect = sniff(sample, filled[0])
    if len(dialect.kinds) > MAX_COLUMNS:
        raise _too_wide()
    return dialect


def _columns(lines: list[str], dialect: Dialect, heading: Heading) -> dict[Column, int]:
    """The columns that hold values, each with its place in a row."""
    filled = (split(line, dialect.separator) for line in lines if not is_comment(line))
    rows = list(itertools.islice(filter(any, filled), HEAD_ROWS))
    columns = {}
    for place, kind in enumerate(dialect.kinds):
        if kind in VALUE_KINDS:
            cells = [row[place] for row in rows if place < len(row)]
            head = parse_cells(cells, kind, dialect.decimals[place])
            unit = heading.units[place] if role_of_unit(heading.units[place]) else None
            start = float(head[0]) if kind is Kind.DATE else None
            facts = Facts(unit=unit, start=start)
            head = head[np.isfinite(head)]
            columns[Column(heading.names[place], head, facts, None, kind is not Kind.NUMBER)] = (
                place
            )
    return columns


def _constants(columns: dict[Column, int]) -> Facts:
    """Facts that are repeated down a column, such as a sample rate."""
    constant = (column for column in columns if len(np.unique(column.head)) == 1)
    return stated((column.name, float(column.head[0])) for column in constant)


class _Rows:
    """Parses one stretch of lines after another, and knows the line of every row."""

    def __init__(
        self, dialect: Dialect, heading: Heading, places: list[int], head: list[str]
    ) -> None:
        self._dialect, self._heading, self._places = dialect, heading, places
        self._next_line = heading.lines + 1
        # An empty line in a lone column is an empty cell, unless all the lines are spaced out.
        data = head[heading.lines : -1]
        lone = sum(kind is not Kind.EMPTY for kind in dialect.kinds) == 1
        self._blank_is_cell = lone and any(line.strip() for line in data[1::2])
        self._ending: str | None = None

    def parse(self, text: str, clean: list[Floats] | None, progress: float) -> Block | None:
        """`clean` is what `parse_clean` made of the text."""
        first = self._next_line
        if self._ending is None and clean:
            self._next_line += len(clean[0])
            return Block(clean, range(first, self._next_line), progress)
        self._next_line += text.count("\n")
        may_skip = self._ending is None and not self._blank_is_cell
        if may_skip and (block := self._parse_filled(text, first, progress)):
            return block
        rows = dict(self._data_rows(text, first))
        if not rows:
            return None
        lines, values = np.array(list(rows)), []
        for place in self._places:
            cells = [row[place] if place < len(row) else "" for row in rows.values()]
            kind, decimal = self._dialect.kinds[place], self._dialect.decimals[place]
            values.append(parse_cells(cells, kind, decimal))
            for row in np.flatnonzero(np.isnan(values[-1])):
                if kind_of(cells[row]) is not Kind.EMPTY:
                    raise self._unreadable(lines[row], place, cells[row])
        return Block(values, lines, progress)

    def _parse_filled(self, text: str, first: int, progress: float) -> Block | None:
        """A block that is clean but for its empty rows and comments."""
        lines = text[:-1].split("\n")
        padding = f" {self._dialect.separator}"
        kept = [n for n, line in enumerate(lines) if line.strip(padding) and line[:2] != "# "]
        filled = "\n".join([lines[n] for n in kept]) + "\n"
        values = parse_clean(filled, self._dialect, self._places)
        return Block(values, np.array(kept) + first, progress) if values else None

    def _data_rows(self, text: str, first: int) -> Iterator[tuple[int, list[str]]]:
        """Rows with their lines. Words may end the data, as a total does, but not interrupt it."""
        kinds = self._dialect.kinds
        width = max(len(kinds), self._heading.width)
        for number, line in enumerate(text[:-1].split("\n"), first):
            cells = split(line, self._dialect.separator)
            if not any(cells):
                if self._blank_is_cell:
                    self._ending = self._ending or f"line {number}: {_EMPTY_LINE}"
            elif is_comment(line):
                continue
            elif kind_of(cells[0]) is Kind.WORD and self._is_footer(cells):
                self._ending = self._ending or f"line {number}: {line[:40]!r} interrupts the data"
            elif self._ending:
                raise InputError("file", self._ending)
            elif any(cells[width:]) or (self._dialect.is_spaced and len(cells) < len(kinds)):
                cause = f"has {len(cells)} cells where other lines have {len(kinds)}"
                raise InputError("file", f"line {number}: {cause}")
            else:
                yield number, cells

    def _is_footer(self, cells: list[str]) -> bool:
        if self._dialect.kinds[0] in VALUE_KINDS:
            return not cells[0].lstrip("+-")[:1].isdecimal()
        return not any(kind_of(cell) in VALUE_KINDS for cell in cells)

    def _unreadable(self, line: int, place: int, cell: str) -> InputError:
        kind = self._dialect.kinds[place]
        like = f", such as -1234{self._dialect.decimals[place]}5" if kind is Kind.NUMBER else ""
        name = self._heading.names[place]
        return InputError(
            "file", f"line {line}: {cell[:40]!r} in {name!r} is not a plain {kind.value}{like}"
        )
