"""MATLAB 7.3 and other HDF5 files. Nothing outside the file is ever opened."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings.limits import MAX_VARIABLES, check_count, check_size
from bearingwatch.models.recordings.table import Table, Vector
from bearingwatch.models.recordings.variables import table_of

# Deflate, shuffle, checksum, szip, n-bit, scale-offset and LZF. Any other would load a plug-in.
_BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, 32000}


@contextmanager
def open_table(path: Path, max_bytes: int) -> Iterator[Table]:
    variables: dict[str, Vector] = {}
    with path.open("rb") as raw, h5py.File(raw, "r") as file:
        nodes = _nodes(file)
        datasets = {
            name: node
            for name, node in nodes.items()
            if isinstance(node, h5py.Dataset) and _is_plain(name, node)
        }
        check_size(sum(map(_unpacked_bytes, datasets.values())), max_bytes)
        for name, node in nodes.items():
            variables.update(_attributes(name, node))
        variables.update({name: _values(dataset) for name, dataset in datasets.items()})
    yield table_of(variables)


def _nodes(file: h5py.File) -> dict[str, h5py.HLObject]:
    """The groups and datasets that are stored in the file itself. No link is followed."""
    links: list[tuple[str, object]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    check_count(len(links), MAX_VARIABLES, "variables")
    nodes = {"": file}
    for name, link in links:
        if isinstance(link, h5py.ExternalLink):
            raise _outside(name)
        # MATLAB keeps the insides of its objects under names that start with "#".
        if isinstance(link, h5py.HardLink) and not name.startswith("#"):
            nodes[name.replace("/", ".")] = file[name]
    return nodes


def _is_plain(name: str, dataset: h5py.Dataset) -> bool:
    layout = dataset.id.get_create_plist()
    if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
        raise _outside(name)
    if {layout.get_filter(place)[0] for place in range(layout.get_nfilters())} - _BUILT_IN_FILTERS:
        raise InputError("file", f"{name!r} is packed by a plug-in: save it with gzip")
    is_text = h5py.check_string_dtype(dataset.dtype) and dataset.size == 1
    is_array = dataset.size and not dataset.dtype.hasobject
    return bool((is_text or is_array) and "MATLAB_empty" not in dataset.attrs)


def _outside(name: str) -> InputError:
    return InputError("file", f"{name!r} refers to another file, which is never opened")


def _unpacked_bytes(dataset: h5py.Dataset) -> int:
    return int(
        max(math.prod(dataset.shape), math.prod(dataset.chunks or ())) * dataset.dtype.itemsize
    )


def _attributes(name: str, node: h5py.HLObject) -> Iterator[tuple[str, Vector]]:
    for key in node.attrs:
        if node.attrs.get_id(key).shape in ((), (1,), (1, 1)) and not key.startswith("MATLAB_"):
            yield f"{name}.{key}".lstrip("."), _decoded(node.attrs[key])


def _values(dataset: h5py.Dataset) -> Vector:
    if dataset.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(dataset[()].astype("<u2").tobytes().decode("utf-16-le", "replace"))
    return _decoded(dataset[()])


def _decoded(value: object) -> Vector:
    array = np.asarray(value)
    if array.size == 1 and isinstance(text := array.item(), bytes):
        return np.array(text.decode(errors="replace"))
    return array
