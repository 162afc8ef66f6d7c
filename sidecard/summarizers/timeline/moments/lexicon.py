"""Word weights that need no labels: how common a word is, and whether it occurs in opinions, abuse or news.

A word outside the lexicon has the weight 0, so the model works without it in any language.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from sidecard.moderation.content_filter import is_displayable_text
from sidecard.summarizers.arrays import BoolArray, FloatArray
from sidecard.summarizers.timeline.moments.stream import PostStream
from sidecard.summarizers.timeline.moments.tokens import LOWER, MARKS, StemArray, decode_stem, encode_stems
from sidecard.text.resources import load_data_table

FREQUENCY, OPINION, ABUSE, NEWS = range(4)
"""The columns of `WordLexicon.weights`."""

_MIN_EVENT_COUNT = 4
"""A stored word occurs in lower case in this many events, which keeps out names and hashtags."""
_PRIOR_COUNT = 8.0
SEED_WEIGHT = 1.5
_LENGTH_BINS = (4, 7, 10, 14, 19, 26, 40)


class WordLexicon(Struct, frozen=True):
    stems: StemArray
    """Sorted."""
    weights: FloatArray

    def get_weights(self, stems: StemArray) -> FloatArray:
        """Return the row of `weights` for each of `stems`, or zeros."""
        if not len(self.stems):
            return np.zeros((len(stems), self.weights.shape[1]))
        indexes = np.minimum(self.stems.searchsorted(stems), len(self.stems) - 1)
        weights: FloatArray = self.weights[indexes] * (self.stems[indexes] == stems)[:, None]
        return weights


def fit_lexicon(streams: Sequence[PostStream]) -> WordLexicon:
    """Weigh each word by log(observed / expected) of its posts that have an opinion word, profanity or a link."""
    lower_stems = []
    for stream in streams:
        lower_counts = np.bincount(stream.word_ids, stream.tokens.shape == LOWER, len(stream.stems))
        lower_stems.append(stream.stems[lower_counts >= 0.3 * np.bincount(stream.word_ids)])
    stems, event_counts = np.unique(np.concatenate(lower_stems), return_counts=True)
    stems = stems[event_counts >= _MIN_EVENT_COUNT]
    seeds = load_data_table("lexicon_seeds")
    is_opinion = np.isin(stems, encode_stems(seeds["opinion"]))
    is_abuse = np.array([not is_displayable_text(decode_stem(stem)) for stem in stems.tolist()], dtype=bool)
    is_abuse |= np.isin(stems, encode_stems(seeds["abuse"]))
    observed, expected = np.zeros((2, len(stems), 4))
    for stream in streams:
        _count_cooccurrences(stream, stems, (is_opinion, is_abuse), observed, expected)
    weights = np.log((observed + _PRIOR_COUNT) / (expected + _PRIOR_COUNT))
    weights[:, FREQUENCY] = np.log1p(1e4 * observed[:, FREQUENCY] / len(streams))
    weights[:, ABUSE] = np.minimum(weights[:, ABUSE], SEED_WEIGHT - 0.1)
    weights[is_opinion, OPINION] = weights[is_abuse, ABUSE] = SEED_WEIGHT
    return WordLexicon(stems, weights)


def _count_cooccurrences(
    stream: PostStream, stems: StemArray, seeds: Sequence[BoolArray], observed: FloatArray, expected: FloatArray
) -> None:
    """Add the counts of `stream` to `observed`, and to `expected` those of its other posts of similar length."""
    post_count = len(stream.posts)
    is_known = np.isin(stream.stems, stems)[stream.word_ids] & ~stream.is_copy[stream.tokens.row]
    rows, ids = stream.tokens.row[is_known], stems.searchsorted(stream.tokens.stem[is_known])
    bins = np.digitize(np.bincount(stream.tokens.row, minlength=post_count), _LENGTH_BINS)[rows]
    labels = [np.bincount(rows, is_seed[ids], post_count) > 0 for is_seed in seeds]
    labels.append(stream.tokens.mark_counts[:, MARKS.index("\x01")] > 0)
    observed[:, FREQUENCY] += np.bincount(ids, minlength=len(stems)) / int((~stream.is_copy).sum())
    for column, label in zip((OPINION, ABUSE, NEWS), labels, strict=True):
        rates = np.bincount(bins, label[rows]) / np.maximum(np.bincount(bins), 1)
        observed[:, column] += np.bincount(ids, label[rows], len(stems))
        expected[:, column] += np.bincount(ids, rates[bins], len(stems))
