"""The saved form of a model or a memory: safetensors, with a JSON header and a format version."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from bearingwatch.models.errors import InputError

FORMAT_VERSION = 1
_LENGTH_BYTES = 8

Header = TypeVar("Header")
Tensors = dict[str, NDArray[Any]]


class _Versioned(msgspec.Struct):
    format: int
    header: msgspec.Raw


def pack(kind: str, header: object, tensors: Tensors) -> bytes:
    versioned = _Versioned(FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(header)))
    contiguous = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    return save(contiguous, {kind: msgspec.json.encode(versioned).decode()})


def unpack(kind: str, data: bytes, header_type: type[Header]) -> tuple[Header, Tensors]:
    try:
        tensors = load(data)
        # The library reads metadata only from a file.
        end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
        text = msgspec.json.decode(data[_LENGTH_BYTES:end])["__metadata__"][kind]
        saved = msgspec.json.decode(text, type=_Versioned)
        if saved.format > FORMAT_VERSION:
            raise InputError(kind, f"has format {saved.format}: upgrade bearingwatch to read it")
        return msgspec.json.decode(saved.header, type=header_type), tensors
    except (SafetensorError, KeyError, msgspec.DecodeError) as error:
        raise InputError(kind, f"is damaged, or not a saved {kind} ({error})") from error
