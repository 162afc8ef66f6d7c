"""How much more often than before each term is used around each post that uses it."""

import numpy as np
from scipy import sparse

from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.moments.bursts import UseCounter, compute_poisson_llr, estimate_rate
from sidecard.summarizers.timeline.moments.lexicon import FREQUENCY
from sidecard.summarizers.timeline.moments.stream import PostStream
from sidecard.summarizers.timeline.moments.tokens import HASHTAG, LOWER, NUMBER, TITLE

WINDOW_START, WINDOW_STOP = -1, 3
"""A post's window, in steps from its own."""

_BACKGROUND_STOP, _RECENT_START, _LONG_START = -4, -24, -12
"""In steps from a post's own. The background ends before the window, so that a burst does not explain itself."""
_COMMON_FREQUENCY, _COMMON_FACTOR, _HASHTAG_DISCOUNT = 3.0, 0.4, 0.7


class TermSurprise:
    """Arrays with one element for each cell: a term, and a step in which a post uses it.

    `word_weights` and `is_function_word` have a row for each of `stream.stems`.
    """

    def __init__(
        self, stream: PostStream, counter: UseCounter, word_weights: FloatArray, is_function_word: BoolArray
    ) -> None:
        self._stream, self._counter = stream, counter
        is_new_cell = np.diff(counter.all_keys, prepend=-1) != 0
        self._use_cells = is_new_cell.cumsum() - 1
        self.term, step = np.divmod(counter.all_keys[is_new_cell], counter.step_count)
        offsets = (_RECENT_START, _LONG_START, _BACKGROUND_STOP, WINDOW_START, 0, WINDOW_STOP)
        recent, long, background, self._start, own, self._stop = (
            counter.find_use(self.term, step + offset) for offset in offsets
        )
        first = counter.find_use(self.term, 0)
        steps = np.arange(counter.step_count)

        def count_posts(start_offset: int, stop_offset: int) -> FloatArray:
            return counter.count_posts(steps + start_offset, steps + stop_offset)[step]

        self.count: IntArray = self._stop - self._start
        """The independent uses in the window."""
        self.share = self.count / count_posts(WINDOW_START, WINDOW_STOP).clip(1)
        all_starts, all_stops = (
            counter.all_keys.searchsorted(self.term * counter.step_count + (step + offset).clip(0, counter.step_count))
            for offset in (WINDOW_START, WINDOW_STOP)
        )
        self.copy_ratio = (all_stops - all_starts) / self.count.clip(1)
        """All uses in the window, including reposts, for each independent one."""
        self.lateness = (own - background) / (self._stop - background + 1)
        """The share of the latest uses that preceded the step."""
        self.rate = estimate_rate(background - first, count_posts(-counter.step_count, _BACKGROUND_STOP))
        recent_rate = (background - recent) / (count_posts(_RECENT_START, _BACKGROUND_STOP) + 10)
        self.recent_rate: FloatArray = np.maximum(self.rate / 2, recent_rate)

        words = stream.term_words[self.term]
        self.is_word: BoolArray = words[:, 0] == words[:, 1]
        self.frequency = word_weights[:, FREQUENCY][words].min(axis=1)
        tokens = stream.uses.token[counter.indexes]
        shapes = stream.tokens.shape[tokens]
        # Only a capital inside a sentence marks a name.
        title_counts = self._sum_uses((shapes == TITLE) & stream.tokens.follows_space[tokens], first)
        self.name_share = title_counts / (title_counts + self._sum_uses(shapes == LOWER, first) + 1)
        self.number_share = self._sum_uses(shapes >= NUMBER, self._start) / self.count.clip(1)
        self.hashtag_share = self._sum_uses(shapes == HASHTAG, self._start) / self.count.clip(1)

        factor = np.where(self.frequency > _COMMON_FREQUENCY, _COMMON_FACTOR, 1) * ~is_function_word[words].all(axis=1)

        def compute_llr(start: IntArray, start_offset: int, rate: FloatArray) -> FloatArray:
            """A post is no evidence for its own terms, so one use is left out."""
            post_counts = counter.count_base_posts(steps + start_offset, steps + WINDOW_STOP)[step]
            llr: FloatArray = factor * compute_poisson_llr(np.maximum(self._stop - start - 1, 0), rate * post_counts)
            return llr

        self.llr = compute_llr(self._start, WINDOW_START, self.rate)
        """The log-likelihood ratio (LLR) of the window's uses against `rate`."""
        self.recent_llr = compute_llr(self._start, WINDOW_START, self.recent_rate)
        long_rate = estimate_rate(long - first, count_posts(-counter.step_count, _LONG_START))
        self.long_llr = compute_llr(long, _LONG_START, long_rate)
        self.strength: FloatArray = np.minimum(self.llr, 2 * self.recent_llr)
        self.strength *= 1 - _HASHTAG_DISCOUNT * self.hashtag_share
        self.lead_cells = np.zeros(len(stream.posts), dtype=np.intp)
        """The cell of each post's strongest term; arbitrary for a post without one."""
        is_lead = self.strength[self._use_cells] == self.maximize_by_post(self.strength)[stream.uses.row]
        self.lead_cells[stream.uses.row[is_lead]] = self._use_cells[is_lead]

    def sum_by_post(self, values: FloatArray) -> FloatArray:
        """Return, for each post, the sum of the `values` of its words' cells."""
        return sum_by_group(self._stream.uses.row, (values * self.is_word)[self._use_cells], len(self._stream.posts))

    def maximize_by_post(self, values: FloatArray) -> FloatArray:
        """Return, for each post, the largest of the `values` of its terms' cells, or 0."""
        return maximize_by_group(self._stream.uses.row, values[self._use_cells], len(self._stream.posts))

    def average_posts(self, values: FloatArray | BoolArray) -> FloatArray:
        """Return, for each cell, the mean of the `values` of the posts that use its term in its window."""
        totals = self._sum_uses(values[self._stream.uses.row[self._counter.indexes]], self._start)
        means: FloatArray = totals / self.count.clip(1)
        return means

    def build_word_matrix(self) -> sparse.csr_array:
        """Return the square root of `strength` as [post, index in the stream's stems]."""
        stream, values = self._stream, (np.sqrt(self.strength) * self.is_word)[self._use_cells]
        coordinates = (stream.uses.row[values > 0], stream.term_words[stream.uses.term[values > 0], 0])
        return sparse.csr_array((values[values > 0], coordinates), shape=(len(stream.posts), len(stream.stems)))

    def _sum_uses(self, values: FloatArray | BoolArray, starts: IntArray) -> FloatArray:
        """Return the sum of `values`, one for each independent use, from `starts` to the end of each window."""
        totals: FloatArray = np.append(0.0, values.cumsum())
        return totals[self._stop] - totals[starts]


def maximize_by_group(groups: IntArray, values: FloatArray, group_count: int) -> FloatArray:
    maxima = np.zeros(group_count)
    np.maximum.at(maxima, groups, values)
    return maxima
