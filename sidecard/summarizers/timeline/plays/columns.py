"""Column-oriented tables whose entries refer to the rows of `PostFeatures.posts`, and operations on their columns."""

from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray


class ColumnTable(Struct, frozen=True):
    """A table stored as one array per field, all of equal length."""

    row: IntArray
    """The post row of each entry, in ascending order."""

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, selector: slice | IntArray | BoolArray) -> Self:
        return type(self)(*(column[selector] for column in astuple(self)))

    def __add__(self, other: Self) -> Self:
        if not len(self):
            return other
        return type(self)(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def slice_rows(self, start: int, stop: int) -> Self:
        """Return the entries with `start` <= `row` < `stop`."""
        # Bounds of another dtype would make NumPy convert the whole column.
        return self[slice(*self.row.searchsorted(np.array((start, stop), self.row.dtype)))]


def expand_ranges(starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """Return every index in the ranges [`starts`, `stops`), and the index of the range that contains each."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return np.arange(len(owners)) + (starts - lengths.cumsum() + lengths)[owners], owners


def compute_repeat_delays(keys: IntArray, times: FloatArray) -> FloatArray:
    """Return the difference in `times` to the previous entry with equal `keys`, or infinity if there is none."""
    order = keys.argsort(kind="stable")
    delays = np.full(len(keys), np.inf)
    delays[order[1:]] = np.where(keys[order[1:]] == keys[order[:-1]], np.diff(times[order]), np.inf)
    return delays


def sigmoid(log_odds: FloatArray) -> FloatArray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
