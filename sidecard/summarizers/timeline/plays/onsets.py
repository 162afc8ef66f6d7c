"""Candidate onsets of plays, and the classifier that gives each its log odds."""

import numpy as np
from msgspec import Struct

from sidecard.hmm.play_states import ONSET
from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray
from sidecard.summarizers.timeline.plays.corroboration import is_borne_out
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.weights import ONSET_FEATURES

SHORT_S, MEDIUM_S, LONG_S = 45, 110, 220
"""The lengths of the windows after an onset in which its reports are counted."""
_CANCELLATION_WINDOW_S, _MIN_CANCELLATION_RATIO = 300, 0.1
_MIN_REPORT_PROBABILITY = 0.08
_LOG_OFFSET = 0.15
UNCORROBORATED_LOG_ODDS = -2.6
"""The cap for a play with too few supporters, low enough that it counts only if other posts mention the score."""


class OnsetTable(Struct, frozen=True):
    """Candidate plays, sorted by time and then by kind."""

    time: FloatArray
    kind: IntArray
    report_count: FloatArray
    """The number of independent, unhedged reports with at least `_MIN_REPORT_PROBABILITY`."""
    is_corroborated: BoolArray
    """Whether `report_count` is at least 2, and the reporters and the reaction suffice for the stream's volume."""
    is_cancelled: BoolArray
    """Whether the cancelling kind has 2 reports, half of that weight, and `_MIN_CANCELLATION_RATIO` of the reports."""
    features: FloatArray
    log_odds: FloatArray

    def get_feature(self, name: str) -> FloatArray:
        return self.features[:, list(ONSET_FEATURES).index(name)]


def propose_onsets(features: PostFeatures, steps: IntArray, path: IntArray) -> IntArray:
    """Return the indexes of the reports that may start a play: in an `ONSET` state of `path`, or with a new score."""
    reports, probability, kind_count = features.reports, features.report_probability, path.shape[1]
    cell = steps[reports.row] * kind_count + reports.kind
    cell_maximum = np.zeros(path.size)
    np.maximum.at(cell_maximum, cell, probability)
    onsets = np.flatnonzero((path.ravel()[cell] == ONSET) & (probability >= cell_maximum[cell] / 2) & (probability > 0))
    onsets = onsets[np.unique(cell[onsets], return_index=True)[1]]

    # Two goals a minute apart form one burst, and only the score separates them.
    is_recent = features.score_ages <= MEDIUM_S
    recent_rows = features.mentions.row[is_recent]
    first_times = (features.mention_times - features.score_ages)[is_recent]
    is_candidate = features.model.is_scoring[reports.kind] & (probability >= _MIN_REPORT_PROBABILITY)
    candidates = np.flatnonzero(np.isin(reports.row, recent_rows) & is_candidate)
    score_times = first_times[recent_rows.searchsorted(reports.row[candidates])].round()
    candidates = candidates[np.unique(score_times * kind_count + reports.kind[candidates], return_index=True)[1]]
    keys = _build_sort_keys(features, reports.kind, features.report_times)
    onset_keys = np.sort(np.append(keys[onsets], -np.inf))
    delays = keys[candidates] - onset_keys[onset_keys.searchsorted(keys[candidates], "right") - 1]
    return np.union1d(onsets, candidates[delays > SHORT_S])


def classify_onsets(features: PostFeatures, report_indexes: IntArray, now: FloatArray | float) -> OnsetTable:
    """Compute the features and log odds of the onsets at `report_indexes`, from the posts up to `now`."""
    model, reports, times = features.model, features.reports, features.report_times
    probability, weights = features.report_probability, features.report_weights
    time, kind = times[report_indexes], reports.kind[report_indexes]
    keys = _build_sort_keys(features, reports.kind, times)
    order = keys.argsort(kind="stable")
    keys, kind_offset = keys[order], _build_sort_keys(features, kind, time) - time

    def find_windows(
        sorted_keys: FloatArray, start_s: float, end_s: float, offset: FloatArray | float = 0.0
    ) -> tuple[IntArray, IntArray]:
        starts, ends = time + start_s + offset - 1e-3, np.minimum(time + end_s, now) + offset + 1e-3
        return sorted_keys.searchsorted(starts), sorted_keys.searchsorted(ends)

    def sum_windows(values: FloatArray | BoolArray, windows: tuple[IntArray, IntArray]) -> FloatArray:
        cumulative: FloatArray = np.append(0.0, values.cumsum())
        return cumulative[windows[1]] - cumulative[windows[0]]

    def sum_same_kind(values: FloatArray | BoolArray, start_s: float, end_s: float) -> FloatArray:
        return sum_windows(values[order], find_windows(keys, start_s, end_s, kind_offset))

    def measure_competition(kind_mask: BoolArray) -> FloatArray:
        total = sum_windows(probability * kind_mask[reports.kind], find_windows(times, -MEDIUM_S, SHORT_S))
        return np.log1p(np.maximum(total - kind_mask[kind] * surrounding_sum, 0) / (1 + medium_sum / 4))

    def count_posts(start_s: float, end_s: float) -> FloatArray:
        return sum_windows(features.reporters.volume, find_windows(features.rows.time, start_s, end_s))

    age = np.clip(now - time, 0, LONG_S)
    medium_sum = sum_same_kind(probability, 0, MEDIUM_S)
    surrounding_sum = sum_same_kind(probability, -MEDIUM_S, SHORT_S)
    unless_count = sum_same_kind(reports.get_feature("unless") * weights, 0, LONG_S)
    expected_post_count = count_posts(-LONG_S, -10) * np.minimum(age + 1, SHORT_S) / LONG_S
    is_new_score = features.is_independent_mention & (features.score_ages <= SHORT_S)
    new_score_weights = is_new_score * features.reporters.weights[features.mentions.row]
    values = {
        "bias": np.ones(len(time)),
        "short_sum": np.log(_LOG_OFFSET + sum_same_kind(probability, 0, SHORT_S)),
        "medium_sum": np.log(_LOG_OFFSET + medium_sum),
        "long_sum": np.log(_LOG_OFFSET + sum_same_kind(probability, 0, LONG_S)),
        "fourth_power_sum": np.log(_LOG_OFFSET + sum_same_kind(probability**4, 0, MEDIUM_S)),
        "mean_probability": medium_sum / (1 + sum_same_kind(weights, 0, MEDIUM_S)),
        "post_count": np.log((2 + count_posts(0, MEDIUM_S)) / 30),
        "volume_ratio": np.log((2 + count_posts(0, SHORT_S)) / (2 + expected_post_count)),
        "preceding_sum": np.log1p(sum_same_kind(probability, -MEDIUM_S, -1) / _LOG_OFFSET / 3),
        "background_sum": np.log1p(sum_same_kind(probability, -3 * LONG_S, -MEDIUM_S)),
        "unless_ratio": np.log1p(unless_count / (1 + medium_sum)),
        "scoring_competition": measure_competition(model.is_scoring),
        "other_competition": measure_competition(model.is_key & ~model.is_scoring),
        "new_scores": np.log1p(sum_windows(new_score_weights, find_windows(features.mention_times, -20, MEDIUM_S))),
        "hint_ratio": sum_same_kind(probability * reports.get_feature("hint"), 0, MEDIUM_S) / (1 + medium_sum),
        "recency": np.exp(-age / 60) - np.exp(-LONG_S / 60),
    }
    matrix = np.column_stack([values[name] for name in ONSET_FEATURES])
    log_odds = (matrix * model.by_onset_feature[kind]).sum(axis=1).round(2)

    is_unhedged = reports.get_feature("hedge_before") == 0
    is_report = (probability >= _MIN_REPORT_PROBABILITY * weights) & (weights > 0) & is_unhedged
    report_count, required = sum_same_kind(is_report, 0, LONG_S), features.reporters.compute_required(time)
    is_corroborated = (report_count >= 2) & (log_odds > UNCORROBORATED_LOG_ODDS)
    extra_ratios = model.profile.extra_support * model.is_major[kind]
    for index in np.flatnonzero(is_corroborated).tolist():
        start = float(time[index])
        rows = features.find_reporter_rows(kind[index], start, start + LONG_S)
        is_corroborated[index] = is_borne_out(features, rows, start, required[index], extra_ratios[index])
    assertions = (weights * is_unhedged * (reports.get_feature("question") == 0))[order]
    canceller_offset = _build_sort_keys(features, model.cancelled_by[kind], time) - time
    windows = find_windows(keys, 0, _CANCELLATION_WINDOW_S, canceller_offset)
    min_weight = np.maximum(required / 2, _MIN_CANCELLATION_RATIO * report_count)
    is_cancelled = (sum_windows(assertions > 0, windows) >= 2) & (sum_windows(assertions, windows) >= min_weight)
    return OnsetTable(time, kind, report_count, is_corroborated, is_cancelled, matrix, log_odds)


def find_shootout_time(model: PlayModel, onsets: OnsetTable, game_start: float) -> float:
    """Return the time of the first of `onsets` that starts a shoot-out, or infinity."""
    earliest = np.array([game_start + (kind.shootout_after_s or np.inf) for kind in model.kinds])
    is_shootout = (onsets.time >= earliest[onsets.kind]) & (onsets.log_odds > 0) & onsets.is_corroborated
    return float(onsets.time[is_shootout].min(initial=np.inf))


def _build_sort_keys(features: PostFeatures, kinds: IntArray, times: FloatArray) -> FloatArray:
    """Return keys that sort by `kinds` and then by `times`, spaced so that no window spans two kinds."""
    offsets: FloatArray = kinds * (np.ptp(features.rows.time) + 10 * LONG_S)
    return times + offsets
