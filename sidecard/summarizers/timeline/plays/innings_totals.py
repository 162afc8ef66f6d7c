"""The score of a sport in which the sides bat in turn, and posts give one side's total, as in `India 183/3`."""

import numpy as np

from sidecard.records import Event
from sidecard.summarizers.timeline.plays.final_score import ConfirmedScore, find_closing_mask
from sidecard.summarizers.timeline.plays.post_features import PostFeatures

_MAX_WICKETS = 10
_MAX_TEAM_DISTANCE = 3
"""The maximum distance in tokens from a team's name to its total."""
_MIN_POST_COUNT = 2


def track_innings_totals(features: PostFeatures, event: Event) -> ConfirmedScore | None:
    """Return each side's highest confirmed total, or None unless both sides have one.

    A final score also needs a confirmed total near the end, and no higher total mentioned for either side.
    """
    tokens, reporters = features.tokens, features.reporters
    indexes = np.flatnonzero((tokens.value[:-1] >= 0) & (tokens.value[1:] >= 0) & (tokens.value[1:] <= _MAX_WICKETS))
    indexes = indexes[np.isin(tokens.byte_after[indexes], list(b"/-")) & (tokens.value[indexes] > _MAX_WICKETS)]
    signs = np.zeros(len(indexes), dtype=np.int8)
    for distance in range(_MAX_TEAM_DISTANCE, 0, -1):
        neighbors = np.maximum(indexes - distance, 0)
        is_team = (tokens.side[neighbors] != 0) & (tokens.row[neighbors] == tokens.row[indexes])
        signs[is_team] = tokens.side[neighbors[is_team]]
    rows, runs = tokens.row[indexes], tokens.value[indexes]
    times = features.rows.time[rows]
    is_counted = (times >= event.start) & (features.originals[rows] == rows)
    required = reporters.compute_required(times) / 2  # Half of a score, so half of its reporters.

    def is_confirmed(sign: int, total: int) -> bool:
        matches = np.flatnonzero(is_counted & (signs == sign) & (runs == total))
        if len(np.unique(features.rows.author_hash[rows[matches]])) < _MIN_POST_COUNT:
            return False
        return bool(reporters.count_reporters(rows[matches]) >= required[matches[0]])

    totals, last_times = [], []
    for sign in (1, -1):
        mentioned = np.unique(runs[signs == sign])[::-1].tolist()
        total = next((total for total in mentioned if is_confirmed(sign, total)), None)
        if total is None:
            return None
        last_time = float(times[(signs == sign) & (runs == total)].max())
        if not event.live and ((signs == sign) & (runs > total) & (times >= last_time)).any():
            return None
        totals.append(total)
        last_times.append(last_time)
    # The side whose total was first mentioned later is chasing, and only its total can be out of date.
    chasing = int(np.argmax([times[(signs == s) & (runs == t)].min() for s, t in zip((1, -1), totals, strict=True)]))
    chasing_times = times[(signs == 1 - 2 * chasing) & (runs == totals[chasing])]
    if not event.live and not find_closing_mask(features, chasing_times, event).any():
        return None
    return ConfirmedScore((totals[0], totals[1]), last_times[chasing])
