"""The evidence that a moment needs: more than chance, and more than a few accounts."""

import math
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from sidecard.moderation.independence import ANONYMOUS_WEIGHT, compute_required_reports, weigh_reports
from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.timeline.moments.lexicon import FREQUENCY
from sidecard.summarizers.timeline.moments.stream import PostStream
from sidecard.summarizers.timeline.plays.reporters import ReporterCounter
from sidecard.text.posts import strip_repost_prefix

_MIN_SHARED_LLR, _MIN_WEIGHTED_LLR = 6.0, 1.5
"""Among thousands of terms some burst by chance, so a burst and the others in its posts need this LLR in sum,
and this product of that sum and the burst's probability."""
_MIN_REPORTS, _REPORT_SCALE, _VOLUME_S = 3.0, 0.1, 3600
"""A moment needs `_REPORT_SCALE` · √(the posts of the last `_VOLUME_S`) independent reports, or `_MIN_REPORTS`."""
_MAX_THIN_VOLUME = 200
"""Above this many posts, the minimum is one account higher."""
_MAX_WEIGHED_REPORTS, _SAMPLE_FACTOR = 60, 4
"""At most this many reports are compared, or this multiple of the required weight. The others count as independent."""
_AUTHOR_SAMPLE_SIZE = 20
_SURGE_S, _BASELINE_S, _EXCESS_FACTOR = 70, 600, 3.0
"""A surge exceeds the baseline's accounts by this multiple of the reporters that a play needs."""


def find_significant_bursts(analysis: StreamAnalysis, probabilities: FloatArray) -> BoolArray:
    """Return a mask of the bursts that have a content word, and whose posts share too much for chance."""
    stream, bursts, llr = analysis.stream, analysis.bursts, analysis.bursts.llr
    words, sizes = stream.term_words[bursts.term], np.diff(bursts.report_offsets)
    is_content = ~analysis.is_function_word[words]
    post_llr = sum_by_group(bursts.report_row, (llr * is_content.all(axis=1))[bursts.report_burst], 0)
    shared_llr = sum_by_group(bursts.report_burst, post_llr[bursts.report_row], 0) / sizes
    # Without authors, a feed shows itself by the name with which all of its links begin.
    is_label = stream.tokens.row[np.maximum(bursts.report_token - 1, 0)] != bursts.report_row
    label_counts = sum_by_group(bursts.report_burst, is_label * analysis.style["link"][bursts.report_row], len(llr))
    is_feed = (label_counts == sizes) & (analysis.word_weights[:, FREQUENCY][words].min(axis=1) == 0)
    min_llr = np.maximum(_MIN_SHARED_LLR, _MIN_WEIGHTED_LLR / probabilities)
    is_significant: BoolArray = is_content.any(axis=1) & (np.maximum(shared_llr, llr) >= min_llr) & ~is_feed
    return is_significant


class EvidenceCounter:
    """Counts the independent reports of the moments of `stream`. New accounts count as they do for plays."""

    def __init__(self, stream: PostStream) -> None:
        self._stream, has_author = stream, stream.accounts >= 0
        accounts = np.where(has_author, stream.accounts, np.arange(len(has_author)))
        self.reporters = ReporterCounter(stream.times, accounts, has_author, stream.is_copy)

    def count_reports(self, rows: IntArray, needs_surge: bool) -> int:
        """Return the number of independent posts in `rows`, or 0 if they are too few for the stream's volume."""
        stream, row = self._stream, int(rows[0])
        if needs_surge and not self._has_surge(stream.times[row]):
            return 0
        volume = int((~stream.is_copy[stream.times.searchsorted(stream.times[row] - _VOLUME_S) : row]).sum())
        if (stream.accounts[max(row - _AUTHOR_SAMPLE_SIZE, 0) : row + 1] >= 0).any():
            required = compute_required_reports(volume, _MIN_REPORTS + (volume > _MAX_THIN_VOLUME), _REPORT_SCALE)
        else:  # A thin stream without authors would otherwise have no moment.
            required = compute_required_reports(
                volume * ANONYMOUS_WEIGHT, _MIN_REPORTS * ANONYMOUS_WEIGHT, _REPORT_SCALE / 2**0.5
            )
        return self._count_sufficient_reports(rows, required)

    def _has_surge(self, time: float) -> bool:
        """Return whether enough more accounts post around `time` than before it."""
        reporters, times = self.reporters, self._stream.times
        required = float(reporters.compute_required(np.array([time]))[0])
        edges = times.searchsorted(np.arange(time, max(time - _BASELINE_S, times[0]) - 1, -_SURGE_S))
        usual_counts = [reporters.count_reporters(np.arange(start, stop)) for stop, start in pairwise(edges)]
        count = max(
            reporters.count_reporters(np.arange(*times.searchsorted([start, start + _SURGE_S])))
            for start in (time - _SURGE_S / 2, time)
        )
        return count - float(np.median(usual_counts or [0])) >= _EXCESS_FACTOR * required

    def _count_sufficient_reports(self, rows: IntArray, min_weight: float) -> int:
        sample = rows[: min(math.ceil(_SAMPLE_FACTOR * min_weight), _MAX_WEIGHED_REPORTS)]
        # A repost is in `rows` only if it is the first post with its text, so it substitutes for the original.
        weights = np.array(
            weigh_reports(
                replace(post, text=strip_repost_prefix(post.text), repost_of=None) if post.is_repost else post
                for post in map(self._stream.posts.__getitem__, sample.tolist())
            )
        )
        established_count = int(self.reporters.is_established[rows].sum())
        weight = min(weights.sum(), self.reporters.compute_cap(rows[0], established_count))
        is_sufficient = weight >= min(min_weight, _MAX_WEIGHED_REPORTS * ANONYMOUS_WEIGHT / 2)
        return len(rows) - int((weights == 0).sum()) if is_sufficient else 0
