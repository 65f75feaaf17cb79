"""MATLAB files of versions 4 to 7, with structs and cells."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from bearingwatch.models.recordings.limits import MAX_VARIABLES, MIB, check_count, check_size
from bearingwatch.models.recordings.table import Table, Vector
from bearingwatch.models.recordings.variables import table_of

_HEADER_BYTES = 128
_COMPRESSED = 15
# Deflate packs at best 1032 to 1.
_MAX_DEFLATE_RATIO = 1032


@contextmanager
def open_table(path: Path, max_bytes: int) -> Iterator[Table]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        check_size(size := path.stat().st_size, max_bytes)
        if matfile_version(file)[0] and size * _MAX_DEFLATE_RATIO > max_bytes:
            _check_unpacked_size(file, max_bytes)
        for _, shape, kind in whosmat(file):
            if kind in ("cell", "struct", "object"):
                check_count(int(np.prod(shape, dtype=float)), MAX_VARIABLES, "cells")
        saved = {name: value for name, value in loadmat(file).items() if name[:2] != "__"}
    yield table_of(dict(pair for name in saved for pair in _flattened(name, saved[name])))


def _check_unpacked_size(file: BinaryIO, max_bytes: int) -> None:
    """Count what the variables inflate to, keeping none of it: their headers could lie."""
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    size = 0
    while len(tag := file.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        end = file.tell() + length
        for part in _inflated_sizes(file, end) if kind == _COMPRESSED else [length]:
            size += part
            check_size(size, max_bytes)
        file.seek(end)


def _inflated_sizes(file: BinaryIO, end: int) -> Iterator[int]:
    inflater = zlib.decompressobj()
    while not inflater.eof and (
        packed := inflater.unconsumed_tail or file.read(min(MIB, end - file.tell()))
    ):
        yield len(inflater.decompress(packed, MIB))


def _flattened(name: str, value: object) -> Iterator[tuple[str, Vector]]:
    """The plain arrays in a variable, each named by its path."""
    if not isinstance(value, np.ndarray):
        return
    if not value.dtype.hasobject:
        yield name, value
        return
    check_count(value.size, MAX_VARIABLES, "cells")
    for place, item in enumerate(value.flat, 1):
        path = name if value.size == 1 else f"{name}({place})"
        if value.dtype.names:
            for field in value.dtype.names:
                yield from _flattened(f"{path}.{field}", item[field])
        else:
            yield from _flattened(path, item)
