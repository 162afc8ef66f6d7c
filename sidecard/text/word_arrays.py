"""Tokenization of long texts in NumPy. A word is a hash, and becomes a string only when a cache lacks it."""

import sys
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidecard.text.analysis import COMBINING_MARKS

_HASH_BASE = 0x9E3779B97F4A7C15
MIN_POWER_COUNT = 1 << 16


class WordSpans(NamedTuple):
    """The offsets in `text` of its words, and their 64-bit `hashes`."""

    text: str
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    hashes: NDArray[np.uint64]

    def iter_words(self, indices: NDArray[np.intp]) -> Iterator[str]:
        """Yield the words at `indices` as they are written."""
        spans = zip(self.starts[indices].tolist(), self.ends[indices].tolist(), strict=True)
        return (self.text[start:end] for start, end in spans)


@cache
def get_character_table(extra_characters: str = "", *, folds_case: bool = False) -> NDArray[np.uint32]:
    """Return a table that maps each code point to 0, unless it is a character of words or in `extra_characters`.

    With `folds_case`, an ASCII capital has the value of its lower case.
    """
    codes = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    is_retained = np.strings.isalnum(codes.view("U1"))
    is_retained[list(map(ord, COMBINING_MARKS + extra_characters))] = True
    codes[~is_retained] = 0
    if folds_case:
        codes[ord("A") : ord("Z") + 1] += ord("a") - ord("A")
    return codes


def encode_code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def find_words(text: str, character_table: NDArray[np.uint32]) -> WordSpans:
    """Return the runs of the characters of `text` that `character_table` does not map to 0."""
    codes = character_table.take(encode_code_points(f" {text} "), mode="wrap")
    is_word = codes != 0
    edges = (is_word[1:] != is_word[:-1]).nonzero()[0]
    starts, ends = edges[::2], edges[1::2]
    # A word's polynomial hash is the difference of two prefix sums, divided by the power at its start.
    powers, inverse_powers = _get_powers(max(MIN_POWER_COUNT, 1 << len(codes).bit_length()))
    sums = (powers[: len(codes)] * codes).cumsum().take(edges)
    return WordSpans(text, starts, ends, (sums[1::2] - sums[::2]) * inverse_powers.take(starts))


@cache
def _get_powers(count: int) -> NDArray[np.uint64]:
    """Return two rows of `count` powers modulo 2⁶⁴: of `_HASH_BASE`, and of its inverse."""
    bases = np.array([[_HASH_BASE], [pow(_HASH_BASE, -1, 1 << 64)]], np.uint64)
    return np.broadcast_to(bases, (2, count)).cumprod(axis=1, dtype=np.uint64)


def count_values(values: NDArray[np.uint32]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the first index and the count of each distinct one of `values`, by descending count, then by index."""
    keys = (values.astype(np.int64) << 31) + np.arange(len(values))
    keys.sort()
    is_bound, sorted_values = np.ones(len(keys) + 1, bool), keys >> 31
    is_bound[1:-1] = sorted_values[1:] != sorted_values[:-1]
    bounds = is_bound.nonzero()[0]
    ranked = ((bounds[:-1] - bounds[1:]) << 31) + (keys.take(bounds[:-1]) & 0x7FFFFFFF)
    ranked.sort()
    return ranked & 0x7FFFFFFF, -(ranked >> 31)
