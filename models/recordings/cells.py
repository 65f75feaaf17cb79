"""Cells of text as numbers: clean blocks at full speed, and any others cell by cell."""

import io
import math
from collections.abc import Sequence

import numpy as np

from bearingwatch.models.arrays import Floats
from bearingwatch.models.recordings.dialect import TIME_OF_DAY, Dialect, Kind

# Below this, parsing cell by cell ends before pandas has been imported.
MIN_FAST_CHARACTERS = 2**18


def parse_clean(text: str, dialect: Dialect, places: Sequence[int]) -> list[Floats] | None:
    """Some columns of a block in which every line is a full row. None if it is any other block."""
    width = len(dialect.kinds)
    if len(text) < MIN_FAST_CHARACTERS or "\0" in text or "#" in text:
        return None
    data = text.encode()
    # Several times faster than `bytes.count`.
    codes = np.frombuffer(data, np.uint8)
    lines, separators = (np.count_nonzero(codes == ord(mark)) for mark in f"\n{dialect.separator}")
    if not dialect.is_spaced and separators != lines * (width - 1):
        return None
    marks = {dialect.decimals[place] for place in places if dialect.kinds[place] is Kind.NUMBER}
    if len(marks) != 1:
        return None
    import pandas as pd

    try:
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if dialect.is_spaced else dialect.separator,
            decimal=marks.pop(),
            header=None,
            # Where runs of spaces separate cells, only reading them all shows that none is missing.
            usecols=None if dialect.is_spaced else places,
            dtype={
                place: float if dialect.kinds[place] is Kind.NUMBER else str for place in places
            },
            skip_blank_lines=False,
            skipinitialspace=True,
            na_filter=False,
            low_memory=False,
        )
    except ValueError:
        return None
    if len(frame) != lines:
        return None
    if dialect.is_spaced and (frame.shape[1] != width or (frame[width - 1] == "").any()):
        return None
    columns = [
        frame[place].to_numpy()
        if dialect.kinds[place] is Kind.NUMBER
        else parse_cells(frame[place], dialect.kinds[place], dialect.decimals[place])
        for place in places
    ]
    return None if any(np.isnan(column).any() for column in columns) else columns


def parse_cells(cells: Sequence[str], kind: Kind, decimal: str) -> Floats:
    """Numbers, or times in seconds. A cell that is neither gives NaN."""
    if kind is Kind.NUMBER:
        return np.array([_number(cell, decimal) for cell in cells], dtype=float)
    import pandas as pd

    texts = pd.Series(cells, dtype=str)
    if "," in texts.str.cat():
        texts = texts.str.replace(",", ".")
    if kind is Kind.DATE:
        dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        return np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1), float)
    parts = texts.str.extract(TIME_OF_DAY).astype(float)
    return np.asarray(parts[0].fillna(0) * 3600 + parts[1] * 60 + parts[2], float)


def _number(cell: str, decimal: str) -> float:
    if "_" in cell or (decimal == "," and "." in cell):
        return math.nan
    try:
        return float(cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
