"""NumPy's .npy: one array, mapped from disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bearingwatch.models.recordings.table import Table
from bearingwatch.models.recordings.variables import table_of


@contextmanager
def open_table(path: Path, max_bytes: int) -> Iterator[Table]:
    yield table_of({"": np.load(path, mmap_mode="r", allow_pickle=False)})
