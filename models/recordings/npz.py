"""NumPy's .npz: named arrays in a zip archive."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.lib import format as npy

from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings.limits import MAX_VARIABLES, check_count, check_size
from bearingwatch.models.recordings.table import Table
from bearingwatch.models.recordings.variables import table_of


@contextmanager
def open_table(path: Path, max_bytes: int) -> Iterator[Table]:
    variables, size = {}, 0
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise InputError("file", "is a zip archive with no NumPy arrays: unpack it first")
        check_count(len(members), MAX_VARIABLES, "variables")
        check_size(sum(member.file_size for member in members), max_bytes)
        for member in members:
            with archive.open(member) as file:
                first = npy.read_magic(file) == (1, 0)
                header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
                shape, _, dtype = header(file)
                # Python objects are pickled, so they stay unread.
                if not dtype.hasobject:
                    size += math.prod(shape) * dtype.itemsize
                    check_size(size, max_bytes)
                    file.seek(0)
                    name = member.filename.removesuffix(".npy")
                    variables[name] = npy.read_array(file, allow_pickle=False)
    if not variables:
        raise InputError("file", "holds only pickled objects, which are never loaded")
    yield table_of(variables)
