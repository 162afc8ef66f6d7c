"""Extraction of the scores that posts mention."""

import numpy as np

from sidecard.summarizers.arrays import FloatArray, IntArray
from sidecard.summarizers.timeline.plays.columns import ColumnTable
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.tokenizer import END, NAME, TokenTable

_MAX_POINTS = 199
_LOOKBEHIND = 9
"""The number of tokens before a score that are searched for the team that leads or trails."""
_MAX_SUBJECT_DISTANCE = 3
_DASH, _SPACE = ord("-"), ord(" ")
_NUMBER_PUNCTUATION = frozenset(b":./%$")

# (weight, order_confidence) for each pattern; see `ScoreMentions`.
_BOTH_SIDES = (2.2, 1.0)
_LEADING_SIDE = (1.7, 0.6)
_ADJACENT_SIDE = (1.5, 0.35)
_NO_SIDE = (1.2, 0.0)
_DISCOUNT = 0.45
"""The factor on a mention's weight if its post has a hedge, and again if it has two scores."""


class ScoreMentions(ColumnTable, frozen=True):
    first_points: IntArray
    second_points: IntArray
    weight: FloatArray
    """The evidence for the score, in log odds."""
    order_confidence: FloatArray
    """From 0, if the two numbers are equally likely to be swapped, to 1, if both sides are named."""

    @property
    def score_key(self) -> IntArray:
        return encode_score(self.first_points, self.second_points)


def encode_score(first_points: IntArray | int, second_points: IntArray | int) -> IntArray:
    """Return an integer key that is symmetric in `first_points` and `second_points`."""
    key: IntArray = np.maximum(first_points, second_points) * _MAX_POINTS + first_points + second_points
    return key


def parse_scores(tokens: TokenTable, model: PlayModel) -> ScoreMentions:
    """Find `14-7`, `Jets 14, Steelers 7` and `Jets 14 - 7 Steelers` in `tokens`. Skip posts with 3 or more scores."""
    numbers = np.flatnonzero((tokens.value >= 0) & (tokens.value <= _MAX_POINTS))
    left, right = numbers[:-1], numbers[1:]
    is_pair = (right - left == 1) | ((right - left == 2) & (tokens.side[left + 1] != 0))
    is_pair &= ~np.isin(tokens.byte_after[left], list(_NUMBER_PUNCTUATION))  # Part of a date, a time or a decimal.
    left, right = left[is_pair], right[is_pair]
    windows = np.clip(left[:, None] + np.arange(-_LOOKBEHIND, 5), -1, len(tokens) - 1)
    columns = (c[windows] for c in (tokens.form, tokens.side, tokens.value, tokens.byte_before, tokens.byte_after))
    pairs = zip(*(c.tolist() for c in (tokens.row[left], right - left, *columns)), strict=True)
    parsed = np.array([(row, *score) for row, *window in pairs if (score := _parse_pair(model, *window))])

    row, first_points, second_points, weight, confidence = parsed.reshape(-1, 5).T
    row, first_points, second_points = (column.astype(np.intp) for column in (row, first_points, second_points))
    count_in_post = row.searchsorted(row, "right") - row.searchsorted(row)
    is_hedged = np.isin(row, tokens.row[model.is_hedge[tokens.form]]) & (confidence < 1)
    weight = weight * np.where(is_hedged, _DISCOUNT, 1) * np.where(count_in_post > 1, _DISCOUNT, 1)
    return ScoreMentions(row, first_points, second_points, weight, confidence)[count_in_post < 3]


def _parse_pair(
    model: PlayModel, gap: int, form: list[int], side: list[int], value: list[int], before: list[int], after: list[int]
) -> tuple[int, int, float, float] | None:
    """Return a `ScoreMentions` entry for the numbers at index `_LOOKBEHIND` and `gap` tokens later, or None."""
    left, right = _LOOKBEHIND, _LOOKBEHIND + gap
    one, other = value[left], value[right]
    extends_left = (before[left] in _NUMBER_PUNCTUATION or before[left] == _DASH) and value[left - 1] >= 0
    extends_right = (after[right] in _NUMBER_PUNCTUATION or after[right] == _DASH) and value[right + 1] >= 0
    if extends_left or (extends_right and before[right + 1] != _SPACE):
        return None  # Part of a date, a time or a decimal.
    if max(one, other) < model.profile.min_points or _has_non_score_word(model, form, after, left, right):
        return None

    def orient_score(sign: int, own: int, opposing: int, pattern: tuple[float, float]) -> tuple[int, int, float, float]:
        return (own, opposing, *pattern) if sign > 0 else (opposing, own, *pattern)

    if gap == 2:
        if side[left - 1] == -side[left + 1]:
            return orient_score(side[left - 1], one, other, _BOTH_SIDES)
        return orient_score(side[left + 1], one, other, _BOTH_SIDES) if side[right + 1] == -side[left + 1] else None
    has_dash = _DASH in (after[left], before[right])
    if side[left - 1] and side[left - 1] == -side[right + 1] and after[right] == _SPACE and before[right + 1] == _SPACE:
        return orient_score(side[left - 1], one, other, _BOTH_SIDES)
    if not (has_dash or after[left] == before[right] == _SPACE) or (before[left] == ord("(") and side[left - 1]):
        return None  # `Jets (7-3)` is a season record.
    high, low = max(one, other), min(one, other)
    for verb in range(left - 1, -1, -1):
        if form[verb] == END:
            break
        if polarity := (form[verb] in model.leading_words) - (form[verb] in model.trailing_words):
            preceding = range(verb - 1, max(verb - _MAX_SUBJECT_DISTANCE, 0) - 1, -1)
            if subject := next((side[index] for index in preceding if side[index] or form[index] == END), 0):
                return orient_score(polarity * subject, high, low, _LEADING_SIDE)
            break
    if form[left - 1] == form[right + 1] == NAME:
        return None  # The score of two other teams.
    if side[right + 1] and after[right] == _SPACE:
        return orient_score(side[right + 1], high, low, _ADJACENT_SIDE)
    return (high, low, *_NO_SIDE) if has_dash or side[left - 1] else None


def _has_non_score_word(model: PlayModel, form: list[int], after: list[int], left: int, right: int) -> bool:
    """Return whether a word such as `series` is within two tokens of `left` or `right`, with only spaces between."""
    for edge, step in ((left, -1), (right, 1)):
        for index in (edge + step, edge + 2 * step):
            if form[index] == END or after[min(index, index - step)] != _SPACE:
                break
            if form[index] in model.non_score_words:
                return True
    return False
