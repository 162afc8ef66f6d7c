"""Candidate moments: the onsets on each term's Viterbi path, with the posts that use the term just after them."""

import numpy as np
from msgspec import Struct

from sidecard.hmm.term_states import ONSET, QUIET, decode_term_states
from sidecard.summarizers.arrays import FloatArray, IntArray
from sidecard.summarizers.timeline.moments.stream import MIN_TERM_COUNT, WINDOW_STEPS, PostStream
from sidecard.summarizers.timeline.plays.columns import expand_ranges

_RECENT_STEPS = 16
"""The span of a term's recent background."""

_PRIOR_USES, _PRIOR_POSTS = 0.5, 60.0
"""The prior on a term's rate."""
_VOLUME_STEPS = 60
"""The span of the usual post volume."""
_MIN_LLR, _MIN_SHARE = 4.5, 0.025
"""The least log-likelihood ratio (LLR) of a burst's uses against its term's earlier rate, and share of the posts."""
_MAX_CHAIN_COUNT = 3000


class TermBursts(Struct, frozen=True):
    """One entry for each onset of a term, in time order."""

    term: IntArray
    step: IntArray
    stop_step: IntArray
    """The step in which the term is quiet again."""
    llr: FloatArray
    report_offsets: IntArray
    """Burst i has the reports from `report_offsets[i]` to `report_offsets[i + 1]`."""
    report_burst: IntArray
    report_row: IntArray
    report_token: IntArray
    """The independent uses of each burst's term in its window: their burst, post and token."""

    def get_report_rows(self, index: int) -> IntArray:
        return self.report_row[self.report_offsets[index] : self.report_offsets[index + 1]]


class UseCounter:
    """Counts the independent uses of terms, and the posts, in ranges of steps."""

    def __init__(self, stream: PostStream) -> None:
        self._stream, self.step_count = stream, len(stream.step_ends)
        self.all_keys = stream.uses.term * self.step_count + stream.steps[stream.uses.row]
        self.indexes = np.flatnonzero(stream.uses.is_independent)
        self.keys = self.all_keys[self.indexes]
        post_counts, steps = stream.count_step_posts(), np.arange(self.step_count)
        self._post_totals: FloatArray = np.append(0, post_counts.cumsum())
        usual_counts = self.compute_post_rate(steps - _VOLUME_STEPS, steps) * (stream.step_ends - stream.step_starts)
        self.base_counts = np.maximum(np.minimum(post_counts, np.sqrt(usual_counts * post_counts)), 1)
        """Each step's posts, with a rise in volume halved on a log scale: the rise is evidence for the step's terms."""
        self._base_totals: FloatArray = np.append(0, self.base_counts.cumsum())

    def find_use(self, terms: IntArray, steps: IntArray | int) -> IntArray:
        """Return the index in `indexes` of each term's first use in or after its step."""
        indexes: IntArray = self.keys.searchsorted(terms * self.step_count + np.clip(steps, 0, self.step_count))
        return indexes

    def count_posts(self, starts: IntArray | int, stops: IntArray) -> FloatArray:
        return self._post_totals.take(stops, mode="clip") - self._post_totals.take(starts, mode="clip")

    def count_base_posts(self, starts: IntArray, stops: IntArray) -> FloatArray:
        return self._base_totals.take(stops, mode="clip") - self._base_totals.take(starts, mode="clip")

    def compute_post_rate(self, starts: IntArray, stops: IntArray) -> FloatArray:
        """Return the posts per second in each range of steps."""
        first, last = np.maximum(starts, 0), np.clip(stops - 1, 0, self.step_count - 1)
        duration_s = self._stream.step_ends[last] - self._stream.step_starts[first]
        rates: FloatArray = np.maximum(self.count_posts(first, last + 1), 1) / duration_s
        return rates


def compute_poisson_llr(observed: FloatArray | IntArray, expected: FloatArray) -> FloatArray:
    """Return x · log(x / μ) − (x − μ) where `observed` x exceeds `expected` μ, else 0."""
    ratio = np.maximum(observed / np.maximum(expected, 1e-9), 1)
    llr: FloatArray = expected * (ratio * np.log(ratio) - ratio + 1)
    return llr


def estimate_rate(use_counts: FloatArray | IntArray, post_counts: FloatArray) -> FloatArray:
    return (use_counts + _PRIOR_USES) / (post_counts + _PRIOR_POSTS)


def detect_bursts(stream: PostStream, counter: UseCounter, start: float) -> TermBursts:
    """Decode a chain for each term that may burst, and return the significant onsets from `start` on."""
    terms = _select_terms(counter)
    path = _decode_terms(counter, terms)
    steps, chains = np.nonzero(path == ONSET)
    llr = _compute_window_llr(counter, terms[chains], steps)
    retained = (llr > 0) & (stream.step_ends[steps] > start)
    steps, chains, llr = steps[retained], chains[retained], llr[retained]
    quiet_cells = np.flatnonzero(np.vstack([path == QUIET, np.ones(len(terms), dtype=bool)]).T)
    stop_steps = quiet_cells[quiet_cells.searchsorted(chains * (len(path) + 1) + steps)] % (len(path) + 1)
    starts, stops = counter.find_use(terms[chains], steps), counter.find_use(terms[chains], steps + WINDOW_STEPS)
    indexes, owners = expand_ranges(starts, stops)
    uses, offsets = counter.indexes[indexes], np.append(0, (stops - starts).cumsum())
    rows, tokens = stream.uses.row[uses], stream.uses.token[uses]
    return TermBursts(terms[chains], steps, stop_steps, llr, offsets, owners, rows, tokens)


def _select_terms(counter: UseCounter) -> IntArray:
    """Return the terms that have a significant window, at most the `_MAX_CHAIN_COUNT` strongest."""
    keys, lag = counter.keys, MIN_TERM_COUNT - 1
    is_dense = keys[lag:] - keys[:-lag] < WINDOW_STEPS
    terms, steps = np.divmod(keys[:-lag][is_dense & (np.diff(keys, prepend=-1) != 0)[:-lag]], counter.step_count)
    llr = _compute_window_llr(counter, terms, steps)
    passed = np.flatnonzero(llr)
    best_terms, ranks = np.unique(terms[passed[np.argsort(-llr[passed], kind="stable")]], return_index=True)
    return np.sort(best_terms[np.argsort(ranks)[:_MAX_CHAIN_COUNT]])


def _compute_window_llr(counter: UseCounter, terms: IntArray, steps: IntArray) -> FloatArray:
    """Return the LLR of each term in the window from its step, or 0 if the window is not significant."""
    firsts = counter.find_use(terms, steps)
    counts = counter.find_use(terms, steps + WINDOW_STEPS) - firsts
    rates = estimate_rate(firsts - counter.find_use(terms, 0), counter.count_posts(0, steps))
    llr = compute_poisson_llr(counts, rates * counter.count_base_posts(steps, steps + WINDOW_STEPS))
    min_counts = np.maximum(MIN_TERM_COUNT, _MIN_SHARE * counter.count_posts(steps, steps + WINDOW_STEPS))
    return np.where((llr >= _MIN_LLR) & (counts >= min_counts), llr, 0.0)


def _decode_terms(counter: UseCounter, terms: IntArray) -> IntArray:
    """Return the Viterbi path [step, term], against background rates from earlier steps only."""
    step_count = counter.step_count
    if not len(terms):
        return np.zeros((step_count, 0), dtype=np.intp)
    uses, chains = expand_ranges(counter.find_use(terms, 0), counter.find_use(terms, step_count))
    cells = counter.keys[uses] % step_count * len(terms) + chains
    counts = np.bincount(cells, minlength=step_count * len(terms)).reshape(step_count, len(terms)).astype(float)
    # The background omits the last steps, so that a burst does not explain itself.
    stops = np.maximum(np.arange(step_count) - WINDOW_STEPS // 2, 0)
    starts, totals = np.maximum(stops - _RECENT_STEPS, 0), counts.cumsum(axis=0) - counts
    overall_rates = estimate_rate(totals[stops], counter.count_posts(0, stops)[:, None])
    recent_rates = (totals[stops] - totals[starts]) / (counter.count_posts(starts, stops)[:, None] + _PRIOR_POSTS)
    expected_counts = np.maximum(overall_rates, recent_rates) * counter.base_counts[:, None]
    return decode_term_states(counts, expected_counts, counter.base_counts)
