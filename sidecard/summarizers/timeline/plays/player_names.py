"""The players of a play: capitalized words that are frequent in its reports and rare in the preceding posts."""

from difflib import SequenceMatcher
from functools import lru_cache
from itertools import compress

import numpy as np

from sidecard.summarizers.arrays import FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.tokenizer import LOWER, NAME, OTHER, TAG
from sidecard.text import get_stop_words

_BACKGROUND_POST_COUNT = 400
_MIN_NAME_LENGTH, _MIN_FUZZY_LENGTH, _MIN_SIMILARITY = 3, 4, 0.82
_MAX_SPELLINGS, _MAX_NAMES = 16, 4
_MIN_AGREED_SHARE = 0.1
"""A player is returned if two reports name them, with this share of the weight of all reports."""
_VARIANT_FACTOR, _FIRST_NAME_FACTOR = 0.6, 0.3
"""The factors on the weight of a name that is misspelled or inside a handle, and of a first name."""


def score_player_names(features: PostFeatures, indexes: IntArray, previous_player: str) -> tuple[FloatArray, list[str]]:
    """Return how well each report at `indexes` names the players, from 0 to 1.4, and their names, the likeliest first.

    The names are in lower case. Reports that name `previous_player` count little towards them.
    """
    report_weights = np.maximum(features.report_probability[indexes], 0.05 * features.is_independent_report[indexes])
    vocabulary, rows, offsets = features.tokenizer.vocabulary, features.reports.row[indexes], features.token_offsets
    background_size = min(int(rows[0]), _BACKGROUND_POST_COUNT)
    start, middle, stop = offsets[rows[0] - background_size], offsets[rows[0]], offsets[rows[-1] + 1]
    window = features.tokens[start:stop]
    report_by_row = np.full(rows[-1] - rows[0] + 1, -1)
    report_by_row[rows - rows[0]] = np.arange(len(rows))
    owners, forms = report_by_row[window.row[middle - start :] - rows[0]], window.form[middle - start :]
    is_candidate = (owners >= 0) & ((forms == NAME) | (forms == OTHER) | (forms == TAG))
    owners, words = owners[is_candidate], window.word[middle - start :][is_candidate]
    columns = np.zeros(len(vocabulary), dtype=np.intp)
    columns[words] = 1
    word_ids = np.flatnonzero(columns)
    columns[word_ids] = np.arange(1, len(word_ids) + 1)
    inverse, window_columns = columns[words] - 1, columns[window.word]
    uses = np.flatnonzero(window_columns)
    is_name = window.form[uses] == NAME
    title_count, lower_count, first_name_count, background_count = (
        np.bincount(window_columns[uses[mask]], minlength=len(word_ids) + 1)[1:]
        for mask in (
            is_name,
            window.shape[uses] == LOWER,
            is_name & (window.form[uses + 1] == NAME) & (window.byte_after[uses] == ord(" ")),
            uses < middle - start,
        )
    )
    frequency = sum_by_group(inverse, report_weights[owners], len(word_ids))
    background_rate = background_count / max(background_size, 50)
    weights = frequency * title_count / (title_count + 2 * lower_count + 0.5) / (1 + 15 * background_rate)
    weights *= np.where(first_name_count > 0.6 * title_count, _FIRST_NAME_FACTOR, 1) * (title_count > lower_count)

    spellings = [vocabulary[word_id].decode() for word_id in word_ids.tolist()]
    if previous_player in spellings:
        is_stale = np.bincount(owners[inverse == spellings.index(previous_player)], minlength=len(report_weights)) > 0
        fresh_frequency = sum_by_group(inverse, (report_weights * ~is_stale)[owners], len(word_ids))
        weights *= (fresh_frequency + 0.1 * frequency) / np.maximum(1.1 * frequency, 1e-9)
    names = _merge_spellings(spellings, weights)
    if not names:
        return np.zeros(len(report_weights)), []
    name_scores = np.zeros((len(report_weights), len(names) + 1))  # The zero column is the default second-best name.
    for column, (name, weight) in enumerate(names.items()):
        prefix = name[:2]  # Every variant contains it.
        is_variant = np.array([prefix in spelling and is_spelling_variant(spelling, name) for spelling in spellings])
        credit = weight * np.where(title_count == np.where(is_variant, title_count, -1).max(), 1, _VARIANT_FACTOR)
        np.maximum.at(name_scores[:, column], owners[is_variant[inverse]], credit[inverse[is_variant[inverse]]])
    ranked = np.sort(name_scores / max(names.values()), axis=1)
    scores: FloatArray = ranked[:, -1] + 0.4 * ranked[:, -2]
    is_agreed = (name_scores[report_weights > 0] > 0).sum(axis=0)[:-1] >= 2
    is_agreed &= np.array(list(names.values())) >= _MIN_AGREED_SHARE * report_weights.sum()
    return scores, list(compress(names, is_agreed))


def _merge_spellings(spellings: list[str], weights: FloatArray) -> dict[str, float]:
    """Cluster `spellings` and return the top names, each with the summed `weights` of its variants."""
    names: dict[str, float] = {}
    ranked = sorted((-weight, word) for word, weight in zip(spellings, weights.tolist(), strict=True) if weight)
    for negated_weight, word in ranked[:_MAX_SPELLINGS]:
        if len(word) >= _MIN_NAME_LENGTH and word not in get_stop_words():
            name = next((name for name in names if is_spelling_variant(word, name)), word)
            names[name] = names.get(name, 0.0) - negated_weight
    return dict(sorted(names.items(), key=lambda item: -item[1])[:_MAX_NAMES])


@lru_cache(maxsize=1 << 14)
def is_spelling_variant(word: str, name: str) -> bool:
    """Return whether `word` contains `name`, as a handle does, or is a misspelling of it."""
    if len(name) < _MIN_FUZZY_LENGTH:
        return word == name
    is_comparable = word[:2] == name[:2] and abs(len(word) - len(name)) <= 2
    return name in word or (is_comparable and SequenceMatcher(None, word, name).ratio() >= _MIN_SIMILARITY)
