"""The posts that can open a timeline: an event's first ones, rated by how much they share with each other."""

from collections.abc import Iterator

import numpy as np

from sidecard.summarizers.arrays import FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis

_WINDOW_POSTS, _MAX_WINDOW_COUNT = 20, 50
_MIN_RELAY_SHARE = 0.15


def iter_opening_windows(
    analysis: StreamAnalysis, start: float, require_relays: bool
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield windows of rows from `start` on, with a rating from −1 to 1 that favors central and early posts.

    With `require_relays`, yield only the first, if many of its posts are links or copies, as when news breaks.
    """
    stream = analysis.stream
    originals = np.flatnonzero(~stream.is_copy)
    originals = originals[min(int(stream.times[originals].searchsorted(start)), len(originals) - 1) :]
    for first in range(0, len(originals), _WINDOW_POSTS)[: 1 if require_relays else _MAX_WINDOW_COUNT]:
        rows = originals[first : first + _WINDOW_POSTS]
        span = slice(rows[0], rows[-1] + 1)
        if require_relays and np.maximum(analysis.style["link"][span], stream.is_copy[span]).mean() < _MIN_RELAY_SHARE:
            return
        tokens = slice(*stream.tokens.row.searchsorted([span.start, span.stop]))
        pairs = np.unique(stream.tokens.row[tokens] * len(stream.stems) + stream.word_ids[tokens])
        pair_rows, words = np.divmod(pairs, max(len(stream.stems), 1))
        is_counted = ~stream.is_copy[pair_rows] & ~analysis.is_function_word[words]
        shared_counts = np.log(np.maximum(sum_by_group(words, is_counted, 0)[words], 1))
        centrality = sum_by_group(pair_rows, shared_counts, span.stop)[rows]
        yield rows, centrality / (centrality.max() or 1) - np.arange(len(rows)) / len(rows)
