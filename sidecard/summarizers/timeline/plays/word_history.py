"""How a game's earlier posts used each word, which decides how much support the word needs in a quote."""

from enum import Enum, auto
from functools import lru_cache

import numpy as np

from sidecard.summarizers.arrays import BoolArray, IntArray
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.tokenizer import END, LOWER, TITLE
from sidecard.summarizers.timeline.quotes import extract_stems

_MIN_TERM_WEIGHT = 0.3
"""A word with a higher trained weight for a kind of play is one of the sport's terms."""
_MIN_FAMILIAR_COUNT = 2
"""Earlier reports make no word familiar, since one sender could repeat a clause after every play. Other posts do."""
_MIN_CONTEXT_COUNT = 2
"""A word is report vocabulary if likely reports use it in this many contexts, and in more than its rate predicts."""
_MIN_REPORT_PROBABILITY = 0.2
_LOWER_USE, _TITLE_USE, _OTHER_USE, _REPORT_USE, _LEFT_CONTEXT, _RIGHT_CONTEXT = _COLUMNS = range(6)


class WordStanding(Enum):
    NEW = auto()
    FAMILIAR = auto()
    EXEMPT = auto()
    """A term of the sport, a familiar name or report vocabulary."""


@lru_cache(maxsize=1 << 15)
def get_stem(word: bytes) -> str:
    """Return the form in which `word`, from a game's vocabulary, is compared with the words of a quote."""
    return "".join(extract_stems(word.decode())[:1])


class WordHistory:
    """Counts the uses of each word in the rows of `features` before a row, which usually only advances."""

    def __init__(self, features: PostFeatures) -> None:
        self.features = features
        self.team_stems = {get_stem(word.encode()) for word in features.tokenizer.alias_words}
        tokens, reports = features.tokens, features.reports
        is_report, is_likely = np.zeros((2, len(features.rows)), dtype=bool)
        is_report[reports.row] = True
        is_likely[reports.row[features.report_probability >= _MIN_REPORT_PROBABILITY]] = True
        columns = np.where(tokens.shape == LOWER, _LOWER_USE, np.where(tokens.shape == TITLE, _TITLE_USE, _OTHER_USE))
        self._cells = tokens.word * len(_COLUMNS) + np.where(is_report[tokens.row], _REPORT_USE, columns)
        self._likely_positions = positions = np.flatnonzero(is_likely[tokens.row] & (tokens.form != END))
        # A word's contexts are its distinct left or right neighbours, so a repeated slogan has one.
        size, words = len(features.tokenizer.vocabulary), tokens.word[positions].astype(np.int64)
        self._contexts = [
            (positions[is_first], words[is_first] * len(_COLUMNS) + column)
            for column, offset in ((_LEFT_CONTEXT, -1), (_RIGHT_CONTEXT, 1))
            for is_first in [_mark_first_occurrences(words * size + tokens.word[positions + offset])]
        ]
        self._counts = np.zeros((size, len(_COLUMNS)), dtype=np.int64)
        self._token_count, self._likely_ratio = 0, 0.0

    def advance_to(self, row: int) -> None:
        """Count the rows before `row`."""
        start, stop = self._token_count, self.features.token_offsets[row]
        sign, span, counts = 1 if start <= stop else -1, sorted((start, stop)), self._counts.ravel()
        np.add.at(counts, self._cells[slice(*span)], sign)
        for positions, cells in self._contexts:
            np.add.at(counts, cells[slice(*positions.searchsorted(span))], sign)
        self._token_count, self._likely_ratio = stop, int(self._likely_positions.searchsorted(stop)) / max(stop, 1)

    def get_standing(self, word_id: int, kind: int) -> WordStanding:
        """Return the standing of `word_id` in a report of `kind`."""
        model = self.features.model
        if word_id < len(model.lexicon) and (
            model.is_profile_word[word_id]
            or (model.by_word[kind, word_id] > _MIN_TERM_WEIGHT and not model.is_personal[word_id])
        ):
            return WordStanding.EXEMPT
        lower_count, title_count, other_count, report_count, *context_counts = self._counts[word_id].tolist()
        chatter_count = lower_count + title_count + other_count
        is_typical = max(context_counts) >= (chatter_count + report_count) * self._likely_ratio
        if title_count >= _MIN_FAMILIAR_COUNT + 3 * lower_count or (
            is_typical and min(context_counts) >= _MIN_CONTEXT_COUNT
        ):
            return WordStanding.EXEMPT
        return WordStanding.FAMILIAR if chatter_count >= _MIN_FAMILIAR_COUNT else WordStanding.NEW


def _mark_first_occurrences(keys: IntArray) -> BoolArray:
    index_bits = len(keys).bit_length()
    ordered = np.sort(keys << index_bits | np.arange(len(keys)))
    is_first = np.zeros(len(keys), dtype=bool)
    is_first[ordered[np.diff(ordered >> index_bits, prepend=-1) != 0] & ((1 << index_bits) - 1)] = True
    return is_first
