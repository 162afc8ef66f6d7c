"""A change-point test for the sudden start of a topic. It needs minutes of posts, where a burst needs an hour."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from sidecard.events.detection.bursts import DAY
from sidecard.events.detection.corpus import Indices, PostCorpus

MIN_ONSET_RISE = 12
MIN_ANCHOR_EVIDENCE, MIN_TOPIC_EVIDENCE = 10, 16
"""The log-likelihood ratios that a name needs to be examined, and that the topic which grows from it needs."""


def find_onset_rows(corpus: PostCorpus, terms: Sequence[str], start: float, end: float, min_evidence: float) -> Indices:
    """Return the independent rows with `terms` from their onset, between the times `start` and `end`, to `end`.

    The onset is the most likely point after which their share of the stream is `MIN_ONSET_RISE` times that of the
    preceding day. The result is empty unless two Poisson rates fit better than one by `min_evidence`.
    """
    row_range = corpus.get_row_range(start - DAY, end)
    rows: Indices = np.unique(
        corpus.token_rows[np.concatenate([corpus.find_positions(term, row_range) for term in terms])]
    )
    rows = rows[corpus.is_independent[rows]]
    # The row at each point counts as an earlier one, since the point was chosen to include it.
    earlier_counts, earlier_totals = np.arange(1, len(rows) + 1), rows - row_range.start + 1
    later_counts, later_totals = len(rows) - earlier_counts, np.maximum(len(row_range) - earlier_totals, 1)
    earlier_shares, later_shares = earlier_counts / earlier_totals, later_counts / later_totals
    evidence = xlogy(earlier_counts, earlier_shares) + xlogy(later_counts, later_shares)
    evidence -= xlogy(len(rows), len(rows) / max(len(row_range), 1))
    evidence[(later_shares < MIN_ONSET_RISE * earlier_shares) | (corpus.times[rows] < start)] = 0
    return rows[int(evidence.argmax()) if evidence.max(initial=0) >= min_evidence else len(rows) :]
