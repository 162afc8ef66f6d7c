"""Whether the stream bears out a claim. A real play has reporters, and also other accounts that react to it."""

import numpy as np

from sidecard.summarizers.arrays import IntArray
from sidecard.summarizers.timeline.plays.post_features import PostFeatures

_WINDOW_S, _LEAD_S = 220, 20
"""Supporters post this long after a claim's start, or this long before it: cheers precede the first report."""
_GROWTH_START_S, _GROWTH_FACTOR = 90, 1.6
"""From this age to `_WINDOW_S`, the extra supporters grow by this factor, so a claim that dies down is withdrawn."""
_THIN_REQUIRED = 4.0
"""Where fewer reporters than this are required, the extra supporters fall quickly: small counts vary by chance."""
_MIN_REACTION_RATIO, _REACTION_TOLERANCE = 0.4, 1.0
"""This ratio of the extra supporters, less the tolerance, must be accounts that do not make the claim."""
_MIN_REPORTER_RATIO = 0.7
"""A reaction substitutes for reporters down to this ratio of those required."""
_BASELINE_POST_COUNT = 400
_MAX_BASELINE_RATE = 0.25
"""A word with more uses per post in the baseline, such as the game's tag, is not specific to a claim."""
_MIN_CLAIM_USES, _MIN_Z_SCORE = 2, 2.0


def is_borne_out(
    features: PostFeatures, claim_rows: IntArray, start: float, required: float, extra_ratio: float
) -> bool:
    """Return whether the claim that `claim_rows` make from `start` has enough supporters by the latest post.

    Supporters are its reporters and the accounts that react. It needs `required`, and `extra_ratio` of that again.
    """
    reporter_count = features.reporters.count_reporters(claim_rows)
    end = min(start + _WINDOW_S, float(features.rows.time[-1]))
    growth = 1 + (_GROWTH_FACTOR - 1) * max(end - start - _GROWTH_START_S, 0) / (_WINDOW_S - _GROWTH_START_S)
    extra = extra_ratio * required * growth * min(required / _THIN_REQUIRED, 1) ** 2
    # A score that accounts go on stating after the window is borne out as by a reaction.
    later_count = features.reporters.count_reporters(claim_rows[features.rows.time[claim_rows] > end + 1])
    min_reaction = _MIN_REACTION_RATIO * extra - _REACTION_TOLERANCE - later_count
    min_reaction = max(min_reaction, required + extra - reporter_count)
    return reporter_count >= _MIN_REPORTER_RATIO * required and (
        min_reaction <= 0 or _measure_reaction(features, claim_rows, start - _LEAD_S, end) >= min_reaction
    )


def _measure_reaction(features: PostFeatures, claim_rows: IntArray, start: float, end: float) -> float:
    """Return how many more accounts than usual, other than those of `claim_rows`, take up the claim's words.

    The words are those that the claim's posts share, and that other posts from `start` to `end` use significantly more
    than in the baseline before `start`: usually the players, the result of the play, and cheers.
    """
    rows, size = features.rows, len(features.tokenizer.vocabulary)
    first, stop = int(rows.time.searchsorted(start)), int(rows.time.searchsorted(end, "right"))
    baseline_count = max(min(first, _BASELINE_POST_COUNT), 1)
    bounds = np.array((first - baseline_count, first, stop), features.tokens.row.dtype)
    baseline_start, window_start, window_stop = features.tokens.row.searchsorted(bounds).tolist()
    baseline_rows, baseline_words, window_rows, window_words = (
        column[span]
        for span in (slice(baseline_start, window_start), slice(window_start, window_stop))
        for column in (features.tokens.row, features.tokens.word)
    )
    claim_rows = claim_rows[(claim_rows >= first) & (claim_rows < stop)]
    is_claim = np.zeros(stop - first, dtype=bool)
    is_claim[claim_rows - first] = True
    claimants = set(rows.author_hash[claim_rows].tolist())
    is_other = np.array([account not in claimants for account in rows.author_hash[first:stop].tolist()], dtype=bool)
    is_other &= ~features.is_duplicate[first:stop]
    other_count, is_other_token = int(is_other.sum()), is_other[window_rows - first]

    words = np.flatnonzero(np.bincount(window_words[is_claim[window_rows - first]]) >= _MIN_CLAIM_USES)
    rates = np.bincount(baseline_words, minlength=size)[words] / baseline_count
    observed, expected = np.bincount(window_words[is_other_token], minlength=size)[words], rates * other_count
    is_taken_up = np.zeros(size, dtype=bool)
    is_taken_up[words] = (rates < _MAX_BASELINE_RATE) & (observed > expected + _MIN_Z_SCORE * np.sqrt(expected))
    usual_ratio = len(set(baseline_rows[is_taken_up[baseline_words]].tolist())) / baseline_count
    reaction_rows = np.flatnonzero(np.bincount(window_rows[is_other_token & is_taken_up[window_words]] - first)) + first
    excess_ratio = 1 - usual_ratio * other_count / max(len(reaction_rows), 1)
    return features.reporters.count_reporters(reaction_rows) * max(excess_ratio, 0)
