"""Find the later posts that widely deny a moment's claim."""

import numpy as np

from sidecard.summarizers.arrays import BoolArray, IntArray
from sidecard.summarizers.timeline.moments.stream import PostStream
from sidecard.summarizers.timeline.moments.tokens import encode_stems
from sidecard.text.resources import load_words

_SCOPE_OFFSETS = (-2, -1, 1, 2, 3)
"""The offsets from a denial word of the words that it denies."""
MAX_DELAY_S, _WINDOW_STEPS = 6 * 3600, 12
_MIN_DENIALS = 4
_MIN_DENIAL_SHARE, _MAX_CLAIM_SHARE = 0.5, 0.2
"""The share of a term's posts that deny it: at least in the correction's window, and at most among the reports."""


class DenialFinder:
    def __init__(self, stream: PostStream) -> None:
        self._stream, tokens = stream, stream.tokens
        is_denial = np.isin(stream.stems, encode_stems(load_words("denial_words")))[stream.word_ids]
        self._is_denied: BoolArray = np.zeros(len(is_denial), dtype=bool)
        denials = np.flatnonzero(is_denial)
        for offset in _SCOPE_OFFSETS:
            targets = np.clip(denials + offset, 0, len(is_denial) - 1)
            self._is_denied[targets[tokens.row[targets] == tokens.row[denials]]] = True

    def find_denials(self, term: int, report_rows: IntArray) -> IntArray:
        """Return the rows of the first window after `report_rows` in which most posts with `term` deny it."""
        stream = self._stream
        uses: IntArray = np.arange(*stream.uses.term.searchsorted([term, term + 1]))
        uses = uses[stream.uses.is_independent[uses]]
        rows: IntArray = stream.uses.row[uses]
        is_denied = self._is_denied[stream.uses.token[uses]]
        if is_denied[np.isin(rows, report_rows)].mean() > _MAX_CLAIM_SHARE:
            return rows[:0]
        is_later = (rows > report_rows[-1]) & (stream.times[rows] < stream.times[report_rows[-1]] + MAX_DELAY_S)
        rows, is_denied = rows[is_later], is_denied[is_later]
        starts, totals = np.flatnonzero(is_denied), np.append(0, is_denied.cumsum())
        stops = stream.steps[rows].searchsorted(stream.steps[rows[starts]] + _WINDOW_STEPS)
        min_counts = np.maximum(_MIN_DENIAL_SHARE * (stops - starts), max(_MIN_DENIALS, len(report_rows) / 3))
        for index in np.flatnonzero(totals[stops] - totals[starts] >= min_counts)[:1]:
            window = slice(starts[index], stops[index])
            denial_rows: IntArray = rows[window][is_denied[window]]
            return denial_rows
        return np.zeros(0, np.intp)
