"""Buffered frames, packed to 16 bits a sample over each channel's own range."""

import numpy as np

from bearingwatch.models.arrays import Floats

_STEPS = 65_535


def pack(samples: Floats) -> bytes:
    """Each channel's lowest value and step, then the samples as counts of steps."""
    ranges = np.empty((2, len(samples), 1), "<f4")
    low, step = ranges
    low[:] = samples.min(axis=1, keepdims=True)
    step[:] = (samples.max(axis=1, keepdims=True) - low) / _STEPS
    counts = (samples - low) / np.maximum(step, np.finfo(np.float32).tiny)
    return ranges.tobytes() + counts.astype("<u2").tobytes()


def join(pieces: list[bytes], channels: int) -> Floats:
    """The packed frames, end to end, [channel, sample]."""
    frames = []
    for piece in pieces:
        low, step = np.frombuffer(piece, "<f4", 2 * channels).reshape(2, channels, 1)
        counts = np.frombuffer(piece, "<u2", offset=8 * channels).reshape(channels, -1)
        frames.append(low + step * counts)
    return np.concatenate(frames, axis=1)
