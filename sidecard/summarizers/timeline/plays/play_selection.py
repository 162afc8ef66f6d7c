"""Selection of the candidate plays that appear on the card."""

from bisect import bisect_right

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sidecard.profiles.loader import CLOCK_KINDS, GAME_END, GAME_START, HALF_TIME, OVERTIME, PERIOD_END, PlayKind
from sidecard.records import Event
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.onsets import OnsetTable, find_shootout_time
from sidecard.summarizers.timeline.plays.score_search import Score
from sidecard.summarizers.timeline.plays.score_tracking import END_TOLERANCE_S, START_TOLERANCE_S, ScoreChange

_KEY_THRESHOLD, _MINOR_THRESHOLD, _CLOCK_THRESHOLD = -0.3, 1.5, -0.5
"""The minimum log odds of a key play, a minor play and a clock marker. Tuned on the training games."""
_SIDELESS_THRESHOLD, _MAX_UNLESS_RATIO = 0.6, 0.35
"""The minimum log odds and the maximum `unless_ratio` of a play with `needs_team` whose side is unknown."""
_LATEST_SCORE_BONUS = 0.04
_MIN_PLAY_GAP_S = 150
"""Onsets of one kind within this time are one play."""
_SAME_PLAY_S = 30
"""A turnover or the end of a period within this time before a score is part of the scoring play."""
_CLOCK_TOLERANCE_S = 600
"""The maximum error of an event's estimated start and end."""
_MIN_PERIOD_S, _MIN_HALF_DURATION_S, _MIN_REGULATION_S = 720, 1200, 6000


class DetectedPlay(Struct, frozen=True):
    time: float
    kind: int
    importance: float
    """From 0 to 1: scores, then the end, then other key plays, then minor ones."""
    side: int | None = None
    score: Score | None = None
    valid_scores: tuple[Score, ...] = ()
    """The scores that a report of the play can correctly mention; empty if unknown."""
    needs_side: bool = False
    """Whether the play is omitted unless its reports show which side made it."""


def select_plays(model: PlayModel, onsets: OnsetTable, changes: list[ScoreChange], event: Event) -> list[DetectedPlay]:
    """Return the scoring plays in `changes` and the other `onsets` that exceed their thresholds, in time order."""
    plays = [_build_scoring_play(model, change, change.kind) for change in changes if change.kind is not None]
    if plays:  # The latest score is the one that a compact card must show.
        plays[-1] = replace(plays[-1], importance=plays[-1].importance + _LATEST_SCORE_BONUS)
    score_times = [play.time for play in plays]
    shootout_time = find_shootout_time(model, onsets, event.start)
    is_likely = (onsets.log_odds > min(_KEY_THRESHOLD, _CLOCK_THRESHOLD)) & (onsets.report_count >= 2)
    is_end = np.array([kind.name == GAME_END for kind in model.kinds])[onsets.kind]
    # Only the event's detection decides the end: "final" may refer to another game, or be false.
    is_likely &= np.where(is_end, not event.live, onsets.is_corroborated)
    is_doubtful = (onsets.log_odds <= _SIDELESS_THRESHOLD) | (onsets.get_feature("unless_ratio") > _MAX_UNLESS_RATIO)
    columns = (-onsets.log_odds, onsets.time, onsets.kind, onsets.is_cancelled, is_doubtful)
    likely_onsets = sorted(zip(*(column[is_likely].tolist() for column in columns), strict=True))
    for cost, time, kind_id, is_cancelled, has_doubts in likely_onsets:
        kind, log_odds = model.kinds[kind_id], -cost
        if is_cancelled and log_odds > _MINOR_THRESHOLD:
            kind_id = int(model.cancelled_by[kind_id])
        elif kind.cancels or kind.converts or is_cancelled or (kind.points and event.sides):
            continue
        same_kind_times = [play.time for play in plays if play.kind == kind_id]
        if kind.name in (PERIOD_END, OVERTIME):
            is_selected = log_odds > 0 and all(abs(time - other) > _MIN_PERIOD_S for other in same_kind_times)
            is_selected &= time >= event.start + (_MIN_REGULATION_S if kind.name == OVERTIME else _MIN_PERIOD_S)
            is_selected &= event.live or time < event.end - _MIN_PLAY_GAP_S
        elif kind.name in CLOCK_KINDS:
            is_selected = not same_kind_times and _is_clock_time_plausible(kind.name, time, event)
            is_selected &= kind.name != GAME_START or log_odds > _MINOR_THRESHOLD  # Posts mention it long before.
        elif kind.shootout_after_s:
            is_selected = time == shootout_time
        else:
            is_key = kind.key and time > event.start - _MIN_PLAY_GAP_S
            is_selected = (
                time < shootout_time
                and log_odds > (_KEY_THRESHOLD if is_key else _MINOR_THRESHOLD)
                and event.start - START_TOLERANCE_S <= time <= event.end + END_TOLERANCE_S
                and all(abs(time - other) > _MIN_PLAY_GAP_S for other in same_kind_times)
                and not any(-_SAME_PLAY_S <= time - other < model.profile.restart_s for other in score_times)
            )
        if is_selected:
            if model.is_scoring.any():
                score = _get_score_at(changes, time + _get_delay_s(kind))
            else:
                score = _get_break_score(changes, time) if kind.name in CLOCK_KINDS else None
            base = 0.7 if kind.name == GAME_END else 0.6 if model.kinds[kind_id].key or kind.name == OVERTIME else 0.3
            importance = base + min(max(log_odds, 0), 9) / 100
            needs_side = kind.needs_team and has_doubts and bool(event.sides)
            plays.append(DetectedPlay(time, kind_id, importance, None, score, (score,) if score else (), needs_side))
    return sorted(plays, key=lambda play: (play.time + _get_delay_s(model.kinds[play.kind]), play.kind))


def _get_delay_s(kind: PlayKind) -> float:
    """Return the offset for ordering `kind`. The end of a period is often reported before the period's last play."""
    return _SAME_PLAY_S if kind.name in (HALF_TIME, OVERTIME, GAME_END) else 0


def _get_score_at(changes: list[ScoreChange], time: float) -> Score | None:
    """Return the score at `time`. It is unknown if the next of `changes` has no play, and so no reliable time."""
    index = bisect_right(changes, time, key=lambda change: change.time)
    if index < len(changes) and changes[index].kind is None:
        return None
    if index:
        return changes[index - 1].score
    return (0, 0) if changes and changes[0].score else None


def _get_break_score(changes: list[ScoreChange], time: float) -> Score | None:
    """Return the score that is new at a break in play at `time`. Without scoring kinds, an older one is out of date."""
    return next((c.score for c in reversed(changes) if -_MIN_PLAY_GAP_S <= c.time - time <= 2 * _SAME_PLAY_S), None)


def _build_scoring_play(model: PlayModel, change: ScoreChange, kind_id: int) -> DetectedPlay:
    kind, score = model.kinds[kind_id], change.score
    valid_scores: list[Score] = []
    if score:
        for extra in (0, *kind.extra_points):
            valid_scores += (score[0] - extra, score[1]), (score[0], score[1] - extra)
    # A play that ties the game or takes the lead outranks the others of its kind.
    margin = score[change.side] - score[1 - change.side] if score and change.side is not None else -1
    is_deciding = 0 <= margin <= kind.points + sum(kind.extra_points[:1]) - kind.conversion_points
    importance = 0.8 + 0.1 * kind.points / max(other.points for other in model.kinds) + 0.03 * is_deciding
    return DetectedPlay(change.time, kind_id, importance, change.side, score, tuple(valid_scores))


def _is_clock_time_plausible(kind_name: str, time: float, event: Event) -> bool:
    if kind_name == GAME_START:
        return abs(time - event.start) <= _CLOCK_TOLERANCE_S
    if kind_name == HALF_TIME:
        return time >= event.start + _MIN_HALF_DURATION_S and (event.live or time <= event.end - _MIN_HALF_DURATION_S)
    return time >= max(event.end - 2 * _CLOCK_TOLERANCE_S, event.start + 2 * _MIN_HALF_DURATION_S)
