"""Score tracking: builds the input of `ScoreBeamSearch`, and withholds the uncertain parts of its result."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sidecard.records import Event
from sidecard.summarizers.arrays import FloatArray
from sidecard.summarizers.timeline.plays.attribution import compute_side_log_odds
from sidecard.summarizers.timeline.plays.corroboration import is_borne_out
from sidecard.summarizers.timeline.plays.final_score import ConfirmedScore, is_score_final, vote_final_score
from sidecard.summarizers.timeline.plays.innings_totals import track_innings_totals
from sidecard.summarizers.timeline.plays.onsets import LONG_S, UNCORROBORATED_LOG_ODDS, OnsetTable, find_shootout_time
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.score_parser import ScoreMentions, encode_score
from sidecard.summarizers.timeline.plays.score_search import (
    ConversionReport,
    Score,
    ScoreBeamSearch,
    ScoreInterval,
    ScoreNode,
    ScoreTransition,
    ScoringCandidate,
)

type _Mention = tuple[int, int, float]
"""(first_points, second_points, order_confidence)"""

START_TOLERANCE_S, END_TOLERANCE_S = 900, 180
"""The maximum time by which a play may precede the event's estimated start or follow its estimated end."""
_MENTION_LEAD_S = 15
"""The maximum time by which a new score's mention precedes the play's first report."""
_INTERIM_S, _CONVERSION_S = 100, 150
_MAX_INTERVAL_S, _UNLISTED_INTERVAL_S = 300, 100
"""The longest interval, and that for a profile without scoring kinds, whose score changes more often."""
_REPEAT_WINDOW_S, _REPEAT_DISCOUNT = 300, 0.4
"""A mention's weight is divided by 1 + discount · (the number of mentions of its score in the preceding window)."""
_MIN_LOG_ODDS, _MAX_LOG_ODDS = -6.0, 5.0
_CANCELLED_LOG_ODDS, _CLEAR_LOG_ODDS = -2.0, 1.5
_MAJOR_SCORE_FACTOR, _MIN_SCORE_EXTRA_RATIO = 2.0, 1.8
"""The score after a major play needs this multiple of a play's reporters, and at least this `extra_support`."""
_MAX_CONVERSION_DELAY_S = 240
_MIN_MISSED_PLAY_PROBABILITY = 0.02
"""The minimum for a report that has a confirmed score, which is evidence enough that the play happened."""
_MAX_RECORD_WINS = 9
"""A tie of higher numbers is a score even without team names."""
_MAX_OUTDATED_S = 270
"""The maximum time for which a live card keeps a score that a later play has changed."""
_DENSE_MENTION_INTERVAL_S, _PRIOR_MENTION_COUNT, _MAX_SCARCITY_FACTOR = 60, 20, 2.0
"""Where scores are mentioned less often than once in this interval, each mention weighs more, up to this factor."""
_SETTLING_S = 180
"""For this long after a play, a live card needs two mentions of the new score: fans presume an extra point."""
_MIN_SIDE_MARGIN, _MIN_SCORE_MARGIN, _MIN_SURE_MARGIN = 2.0, 1.5, 2.5
"""In log odds, tuned on the training games."""


class ScoreChange(Struct, frozen=True):
    """A change of the score. Uncertain fields are None."""

    time: float
    kind: int | None
    side: int | None
    score: Score | None


def track_score(
    features: PostFeatures, onsets: OnsetTable, search: ScoreBeamSearch, event: Event
) -> tuple[list[ScoreChange], ConfirmedScore | None]:
    """Update `search` with `onsets`. Return the score changes, and the card's score or None if it is uncertain."""
    if features.model.profile.innings_totals:
        return [], track_innings_totals(features, event)
    earliest, shootout_time = event.start - START_TOLERANCE_S, find_shootout_time(features.model, onsets, event.start)
    candidates = [c for c in _list_candidates(features, onsets, event) if earliest <= c.time < shootout_time]
    times = features.mention_times
    is_counted = features.is_independent_mention & (times >= earliest) & (times < shootout_time)
    mentions, times = features.mentions[is_counted], times[is_counted]
    search.update_intervals(_build_intervals(features, mentions, times, candidates))
    transitions = search.backtrack_path()
    changes = _confirm_transitions(features, transitions, mentions, times, event.end if event.live else np.inf)
    timed_changes = [
        part
        for transition, change in zip(transitions, changes, strict=True)
        for part in _split_conversion(features, transition, change)
    ]
    timed_changes.sort(key=lambda change: change.time)
    if shootout_time < np.inf:  # Posts now mix two scores, and the draw alone would omit the winner.
        return [*timed_changes, ScoreChange(shootout_time, None, None, None)], None

    sure = (
        i for i, change in enumerate(changes) if change.score and transitions[i].presence_margin >= _MIN_SURE_MARGIN
    )
    pending_index = max(sure, default=-1) + 1
    score = transitions[pending_index - 1].node.score if pending_index else (0, 0)
    match_times = times[mentions.score_key == encode_score(*score)]
    confirmed = (
        ConfirmedScore(score, float(match_times[-1])) if len(match_times) > (0 if pending_index else 1) else None
    )
    if event.live:
        pending_times = [change.time for change in changes[pending_index:] if change.kind is not None]
        pending_time = min(pending_times, default=np.inf)
        # A mention well after one pending play shows that the score still stood then. After several, it is history.
        is_restated = confirmed and len(pending_times) == 1 and confirmed.time > pending_time + _CONVERSION_S
        if confirmed and (is_restated or not features.model.is_scoring.any()):
            pending_time = confirmed.time
        return timed_changes, confirmed if event.end - pending_time <= _MAX_OUTDATED_S else None
    if confirmed and pending_index == len(changes) and is_score_final(features, mentions, score, event):
        return timed_changes, confirmed
    likeliest_score = transitions[-1].node.score if transitions else score
    voted = vote_final_score(features, mentions, score, likeliest_score, event)
    if voted and voted.score == score:  # The pending plays did not count.
        timed_changes = [change for change in timed_changes if change not in changes[pending_index:]]
    elif voted and voted.score == likeliest_score and (play := transitions[-1].node.candidate):
        last = timed_changes[-1]
        timed_changes[-1] = replace(last, kind=play.kind if last == changes[-1] else last.kind, score=voted.score)
    elif voted:  # The last play had too few reports, but one of them may have the final score.
        previous_score = likeliest_score
        if voted.score == likeliest_score:
            previous_score = transitions[-1].previous_score
            timed_changes.remove(changes[-1])
        is_late = times >= max((change.time for change in timed_changes), default=earliest)
        node = ScoreNode(None, voted.time, voted.score)
        timed_changes.append(_find_missed_play(features, node, previous_score, mentions[is_late], voted.score))
    return timed_changes, voted


def _list_candidates(features: PostFeatures, onsets: OnsetTable, event: Event) -> list[ScoringCandidate]:
    """Return the scoring plays among `onsets`, each with the reports of its conversion."""
    kinds = features.model.kinds
    # The estimated end may be early, so a later play is a candidate too, but needs mentions of its score.
    is_supported = onsets.is_corroborated & (event.live | (onsets.time <= event.end + END_TOLERANCE_S))
    log_odds = np.minimum(onsets.log_odds, np.where(is_supported, _MAX_LOG_ODDS, UNCORROBORATED_LOG_ODDS))
    log_odds = np.where(onsets.is_cancelled, np.minimum(log_odds, _CANCELLED_LOG_ODDS), log_odds)
    is_conversion = np.array([bool(kind.converts) for kind in kinds])[onsets.kind] & (
        log_odds > UNCORROBORATED_LOG_ODDS
    )
    conversions = [
        ConversionReport(time, kind, kinds[kind].conversion_points, value)
        for time, kind, value in zip(
            *(c[is_conversion].tolist() for c in (onsets.time, onsets.kind, log_odds)), strict=True
        )
    ]

    def find_conversions(time: float, kind: int) -> tuple[ConversionReport, ...]:
        following = (c for c in conversions if 0 <= c.time - time <= _MAX_CONVERSION_DELAY_S)
        return tuple(c for c in following if kinds[c.kind].converts == kinds[kind].name)

    is_candidate = features.model.is_scoring[onsets.kind] & (log_odds > _MIN_LOG_ODDS)
    columns = (onsets.time, onsets.kind, log_odds, compute_side_log_odds(features, onsets).round(2))
    return [
        ScoringCandidate(time, kind, value, side_value, find_conversions(time, kind))
        for time, kind, value, side_value in zip(*(column[is_candidate].tolist() for column in columns), strict=True)
    ]


def _confirm_transitions(
    features: PostFeatures, transitions: list[ScoreTransition], mentions: ScoreMentions, times: FloatArray, now: float
) -> list[ScoreChange]:
    """Return a change for each of `transitions`, without the fields that `mentions` and the reports leave uncertain."""
    node_times = np.array([transition.node.time for transition in transitions])
    bounds = times.searchsorted([*node_times, np.inf]).tolist()
    required, entries = features.reporters.compute_required(node_times).tolist(), _list_mentions(mentions)
    changes, is_confirmed = [], False
    for transition, (start, stop), min_weight in reversed(
        list(zip(transitions, pairwise(bounds), required, strict=True))
    ):
        node, candidate, following = transition.node, transition.node.candidate, entries[start:stop]
        confidences = _get_order_confidences(following, node.score)
        is_clear = candidate and candidate.log_odds > 0 and not _is_conversion_disputed(features, transition, following)
        is_clear = is_clear and now - node.time > _SETTLING_S
        # A score without mentions is confirmed by a later confirmed score that follows from it play by play.
        is_confirmed = sum(confidences) > -0.5 and (
            is_confirmed
            or (
                len(confidences) >= (1 if is_clear else 2)
                and _is_score_borne_out(features, node, mentions[start:stop], min_weight)
            )
        )
        score = node.score if is_confirmed and transition.score_margin >= _MIN_SCORE_MARGIN else None
        side = node.side if transition.side_margin >= _MIN_SIDE_MARGIN else None
        if candidate:
            is_shown = is_confirmed or candidate.log_odds > UNCORROBORATED_LOG_ODDS
            changes.append(ScoreChange(candidate.time, candidate.kind if is_shown else None, side, score))
        else:
            changes.append(_find_missed_play(features, node, transition.previous_score, mentions[start:stop], score))
        is_confirmed = is_confirmed and candidate is not None
    if not any(change.score for change in changes):  # No score checks these plays, so only clear ones are shown.
        unclear_times = {
            play.time for t in transitions if (play := t.node.candidate) and play.log_odds < _CLEAR_LOG_ODDS
        }
        changes = [replace(change, kind=None) if change.time in unclear_times else change for change in changes]
    return changes[::-1]


def _is_score_borne_out(features: PostFeatures, node: ScoreNode, mentions: ScoreMentions, required: float) -> bool:
    """Return whether the accounts that report the play of `node`, or have its score in `mentions`, are believed."""
    rows = mentions.row[mentions.score_key == encode_score(*node.score)]
    if not features.model.is_scoring.any():  # The score changes too often for each change to draw a reaction.
        return features.reporters.count_reporters(rows) >= required
    start, is_major = float(features.rows.time[rows[0]]), True
    if play := node.candidate:
        rows = np.append(rows, features.find_reporter_rows(play.kind, play.time, play.time + LONG_S))
        start, is_major = play.time, features.model.is_major[play.kind]
    if not is_major:
        return is_borne_out(features, rows, start, required, 0)
    extra_ratio = max(features.model.profile.extra_support, _MIN_SCORE_EXTRA_RATIO)
    has_reporters = features.reporters.count_reporters(rows) >= _MAJOR_SCORE_FACTOR * required
    return has_reporters and is_borne_out(features, rows, start, required, extra_ratio)


def _split_conversion(features: PostFeatures, transition: ScoreTransition, change: ScoreChange) -> list[ScoreChange]:
    """Return `change`, divided in two if the opposing side scored on its conversion."""
    node, previous = transition.node, transition.previous_score
    if (
        node.candidate is None
        or node.side is None
        or not (conceded := (node.score[1 - node.side] - previous[1 - node.side]))
    ):
        return [change]
    conversion = next(c for c in node.candidate.conversions if c.points == -conceded)
    interim = (previous[0], node.score[1]) if node.side else (node.score[0], previous[1])
    side = None if change.side is None else 1 - change.side
    return [
        replace(change, score=change.score and interim),
        ScoreChange(conversion.time, conversion.kind if change.score else None, side, change.score),
    ]


def _find_missed_play(
    features: PostFeatures, node: ScoreNode, previous_score: Score, mentions: ScoreMentions, score: Score | None
) -> ScoreChange:
    """Explain a `node` without a candidate by the first probable report that also mentions `score`."""
    reports = features.reports
    gains = [new - old for new, old in zip(node.score, previous_score, strict=True)]
    if score and min(gains) == 0:
        rows = mentions.row[mentions.score_key == encode_score(*score)]
        matches = [k.points > 0 and max(gains) - k.points in (0, *k.extra_points) for k in features.model.kinds]
        is_match = (
            np.isin(reports.row, rows)
            & np.array(matches)[reports.kind]
            & (features.report_probability > _MIN_MISSED_PLAY_PROBABILITY)
        )
        is_match &= features.report_times < node.time + _MAX_INTERVAL_S + _CONVERSION_S
        for index in np.flatnonzero(is_match)[:1]:
            return ScoreChange(float(features.report_times[index]), int(reports.kind[index]), int(gains[1] > 0), score)
    first_row = mentions.row[mentions.score_key == encode_score(*node.score)][:1]
    return ScoreChange(float(features.rows.time[first_row].min(initial=node.time + _MAX_INTERVAL_S)), None, None, score)


def _is_conversion_disputed(features: PostFeatures, transition: ScoreTransition, mentions: list[_Mention]) -> bool:
    """Return whether `mentions` has another outcome of the conversion. A single post may presume the extra point."""
    node, (first, second) = transition.node, transition.previous_score
    if node.candidate is None or node.side is None:
        return False
    kind = features.model.kinds[node.candidate.kind]
    gains = (kind.points + extra for extra in kind.extra_points)
    outcomes = {(first, second + gain) if node.side else (first + gain, second) for gain in gains}
    return any(_get_order_confidences(mentions, outcome) for outcome in outcomes - {node.score})


def _list_mentions(mentions: ScoreMentions) -> list[_Mention]:
    columns = (mentions.first_points, mentions.second_points, mentions.order_confidence)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _get_order_confidences(mentions: list[_Mention], score: Score) -> list[float]:
    """Return the order confidence of each of `mentions` with the numbers of `score`, negated if they are swapped."""
    return [value if (a, b) == score else -value for a, b, value in mentions if score in ((a, b), (b, a))]


def _build_intervals(
    features: PostFeatures, mentions: ScoreMentions, times: FloatArray, candidates: list[ScoringCandidate]
) -> list[ScoreInterval]:
    """Split time at `candidates` and every `_MAX_INTERVAL_S`, and sum the weights of `mentions` in each interval."""
    # Mentions that name both sides are discounted separately, so that the many without sides do not suppress them.
    topics = 2 * mentions.score_key + (mentions.order_confidence == 1)
    order = topics.argsort(kind="stable")
    keys = (times + topics * (np.ptp(features.rows.time) + 2 * _REPEAT_WINDOW_S))[order]
    repeat_counts = np.empty(len(order))
    reporter_weights = features.reporters.weights[mentions.row]
    cumulative = np.append(0, reporter_weights[order].cumsum())
    repeat_counts[order] = (cumulative[:-1] - cumulative[keys.searchsorted(keys - _REPEAT_WINDOW_S - 1e-3)]).round(3)
    scarcity = (times - times[:1]) / (np.arange(len(times)) + _PRIOR_MENTION_COUNT) / _DENSE_MENTION_INTERVAL_S
    scarcity = np.clip(scarcity, 1, _MAX_SCARCITY_FACTOR)
    factors = reporter_weights * scarcity
    weights = (mentions.weight * factors / (1 + _REPEAT_DISCOUNT * repeat_counts)).tolist()
    entries = _list_mentions(mentions)

    def sum_support(start: int, stop: int) -> dict[Score, float]:
        support: dict[Score, float] = {}
        for (first, second, confidence), weight in zip(entries[start:stop], weights[start:stop], strict=True):
            support[first, second] = support.get((first, second), 0.0) + weight
            if first != second and confidence < 1:
                support[second, first] = support.get((second, first), 0.0) + weight * (1 - confidence)
        return support

    tick_s = _MAX_INTERVAL_S if features.model.is_scoring.any() else _UNLISTED_INTERVAL_S
    ticks = (np.unique(times // tick_s) * tick_s).tolist()
    onsets = [candidate.time - _MENTION_LEAD_S for candidate in candidates]
    starts: list[tuple[float, ScoringCandidate | None]] = [*zip(onsets, candidates, strict=True)]
    starts += [(tick, None) for tick in ticks if bisect_left(onsets, tick - _CONVERSION_S) == bisect_left(onsets, tick)]
    starts.sort(key=lambda start: start[0])
    bounds = times.searchsorted([*(time for time, _ in starts), np.inf]).tolist()
    early_stops = times.searchsorted([time + _INTERIM_S for time, _ in starts]).tolist()
    return [
        ScoreInterval(
            time,
            candidate,
            sum_support(start, stop),
            sum_support(start, early_stop) if candidate and features.model.kinds[candidate.kind].extra_points else {},
            dict(
                sorted(
                    [
                        ((a, b), confidence == 1 or a == b > _MAX_RECORD_WINS)
                        for a, b, confidence in entries[start:stop]
                        if confidence > 0.5 or a == b
                    ]
                )
            ),
            float(scarcity[start - 1]) if start else 1.0,
        )
        for (time, candidate), (start, stop), early_stop in zip(starts, pairwise(bounds), early_stops, strict=True)
    ]
