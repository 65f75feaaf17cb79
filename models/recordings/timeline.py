"""Follows a file's time or counter column from block to block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bearingwatch.models.arrays import Floats, Ints
from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings import clock
from bearingwatch.models.recordings.columns import Clock
from bearingwatch.models.recordings.facts import EPOCH_SECONDS
from bearingwatch.models.recordings.table import Block, Vector

# Where a time of day starts again: "59:59.9", a twelve-hour clock, and midnight.
_WRAPS_SECONDS = (3600, 43_200, 86_400)
# Rounding cannot keep this many different stamps from giving a rate.
_ENOUGH_STAMPS = 200
# More than two measurements of one rate can differ by.
_MAX_RATE_CHANGE = 4 * clock.MAX_RATE_ERROR


@dataclass(frozen=True)
class Gap:
    """Samples are missing before `row` of a block, which lies `periods` after the first row."""

    row: int
    periods: float
    missing: int


class Timeline:
    """The rate, the start and the gaps that a clock shows, given the file's first block."""

    def __init__(self, source: Clock, first: Sequence[Vector], place_name: str) -> None:
        self._source, self._place_name = source, place_name
        self._previous: Floats = np.empty(0)
        self._carried = 0.0
        times = self._combined(first)
        self._origin = float(times[0])
        self._period = 1.0 if source.counts else clock.rough_period(times)
        gaps = clock.find_gaps(times, self._period) if self._period > 0 else np.empty(0, int)
        self._rate = None if source.counts else clock.measure_rate(times, gaps)
        if self._rate:
            self._period = 1 / self._rate
        self._carried = 0.0
        in_doubt = source.named and self._rate is None and not len(gaps)
        self._is_uneven = in_doubt and np.count_nonzero(np.diff(times)) > _ENOUGH_STAMPS
        self.sample_rate, self.start = self._in_seconds()
        self.time_of_day = self._origin if source.wraps else None

    def gaps(self, values: Sequence[Vector], block: Block) -> list[Gap]:
        """The gaps in the next block, including one between it and the block before."""
        times = np.concatenate([self._previous, self._combined(values)])
        before, self._previous = len(self._previous), times[-clock.CATCH_UP_ROWS :]
        if self._source.counts:
            rows: Ints = np.flatnonzero(np.diff(times) > 1) + 1
        else:
            self._check_forwards(times, block, before)
            if self._period <= 0:
                return []
            rows = clock.find_gaps(times, self._period)
            self._check_even(times, rows, block)
        return [
            Gap(
                int(row) - before,
                float(times[row] - self._origin) / self._period,
                max(1, round((times[row] - times[row - 1]) / self._period) - 1),
            )
            for row in rows[rows >= before]
        ]

    def _combined(self, values: Sequence[Vector]) -> Floats:
        """The clock's columns as one series that does not start again at midnight."""
        weighted = zip(values, self._source.weights, strict=True)
        times = np.full(len(values[0]), self._carried)
        for part, weight in weighted:
            times += np.multiply(part, weight, dtype=float)
        if self._source.wraps or self._source.counts:
            steps = np.diff(times, prepend=self._previous[-1] if len(self._previous) else times[0])
            added = np.cumsum(self._restarts(steps))
            times += added
            self._carried += float(added[-1])
        return np.asarray(times)

    def _restarts(self, steps: Floats) -> Floats:
        if self._source.counts:
            return np.where(steps < 0, 1 - steps, 0)
        wrapped = [(steps < -wrap / 2) & (steps >= -wrap) for wrap in _WRAPS_SECONDS]
        return np.select(wrapped, _WRAPS_SECONDS, 0.0)

    def _in_seconds(self) -> tuple[float | None, float | None]:
        """The sample rate and the start, as far as the clock's unit is known."""
        seconds, start = self._source.seconds_per_unit, None
        for unit in (seconds,) if seconds else (1.0, 1e-3, 1e-6, 1e-9):
            if EPOCH_SECONDS[0] < self._origin * unit < EPOCH_SECONDS[1] and self._source.named:
                seconds, start = unit, self._origin * unit
        if self._rate is None:
            return None, start
        if seconds:
            return float(f"{self._rate / seconds:.12g}"), start
        low, high = clock.PLAUSIBLE_RATES_HZ
        return (self._rate if low <= self._rate <= high else None), None

    def _check_forwards(self, times: Floats, block: Block, before: int) -> None:
        backwards = np.flatnonzero(np.diff(times) < -max(self._period, 0) / 2)
        if len(backwards):
            place = block.places[max(int(backwards[0]) + 1 - before, 0)]
            raise InputError(
                "file",
                f"time runs backwards at {self._place_name} {place}: "
                "sort the rows by time, and save each capture as a file of its own",
            )

    def _check_even(self, times: Floats, gaps: Ints, block: Block) -> None:
        def differs(rate: float | None) -> bool:
            return bool(rate and self._rate and abs(rate / self._rate - 1) > _MAX_RATE_CHANGE)

        # The ends alone clear almost every block, and cost nothing.
        by_ends = (len(times) - 1) / float(times[-1] - times[0] or np.inf)
        if self._is_uneven or (differs(by_ends) and differs(clock.measure_rate(times, gaps))):
            raise InputError(
                "file",
                f"is not evenly sampled from {self._place_name} {block.places[0]} on: save each "
                "rate as a file of its own, or remove the time column if its clock is at fault",
            )
