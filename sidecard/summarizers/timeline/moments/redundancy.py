"""The probability that two bursts, each of which belongs to a moment, belong to the same one."""

import numpy as np
from scipy import sparse

from sidecard.summarizers.arrays import FloatArray, IntArray
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.timeline.plays.columns import sigmoid

# A logistic regression on pairs of bursts from the events of `benchmarks.moments`.
_BIAS, _STEP_WEIGHT, _TIME_WEIGHT, _SIMILARITY_WEIGHT = 0.4, -1.25, -0.6, 5.2
_GAME_BIAS, _GAME_STEP_WEIGHT = 0.4, -0.5
"""In a game, one play has many descriptions, and the same player soon does the same thing again."""
_TIME_UNIT_S = 30


class RedundancyModel:
    """Compares the bursts of `analysis` at `indexes` by their distance, and by the rising words in their posts."""

    def __init__(self, analysis: StreamAnalysis, indexes: IntArray) -> None:
        bursts, self._is_game = analysis.bursts, analysis.is_game
        self._steps, self._times = bursts.step[indexes], analysis.onsets[indexes]
        shape = (len(bursts.term), len(analysis.stream.posts))
        reports = sparse.csr_array((np.ones(len(bursts.report_row)), bursts.report_row, bursts.report_offsets), shape)
        words = reports[indexes] @ analysis.surprise.build_word_matrix()
        self._words = sparse.csr_array(words.multiply(1 / np.sqrt(words.power(2).sum(axis=1) + 1e-9)[:, None]))

    def compare_burst(self, position: int) -> FloatArray:
        """Return, for each of `indexes`, the probability that it shares a moment with `indexes[position]`."""
        vector, entries = np.zeros(self._words.shape[1]), slice(*self._words.indptr[position : position + 2])
        vector[self._words.indices[entries]] = self._words.data[entries]
        step_distance = np.log1p(np.abs(self._steps - self._steps[position]))
        time_distance = np.log1p(np.abs(self._times - self._times[position]) / _TIME_UNIT_S)
        log_odds = _BIAS + _STEP_WEIGHT * step_distance + _TIME_WEIGHT * time_distance
        log_odds += _SIMILARITY_WEIGHT * np.sqrt(self._words @ vector)
        return sigmoid(log_odds + self._is_game * (_GAME_BIAS + _GAME_STEP_WEIGHT * step_distance))
