"""An event's vocabulary: neutral words that several accounts have used, which a quote may contain without support."""

import numpy as np

from sidecard.moderation.independence import ANONYMOUS_WEIGHT
from sidecard.summarizers.arrays import IntArray
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.timeline.moments.lexicon import ABUSE, OPINION
from sidecard.summarizers.timeline.moments.tokens import decode_stem
from sidecard.summarizers.timeline.plays.columns import expand_ranges
from sidecard.summarizers.timeline.quotes import extract_stems

_MIN_ACCOUNTS = 3
_MAX_WORD_WEIGHT = 0.6
"""A word with a higher weight for opinion or abuse in the lexicon is not neutral."""


class EventVocabulary:
    def __init__(self, analysis: StreamAnalysis) -> None:
        self._stream = stream = analysis.stream
        post_count = len(stream.posts)
        is_neutral = analysis.word_weights[:, [OPINION, ABUSE]].max(axis=1) < _MAX_WORD_WEIGHT
        uses = np.flatnonzero(is_neutral[stream.word_ids] & ~stream.is_copy[stream.tokens.row])
        word_ids, rows = stream.word_ids[uses], stream.tokens.row[uses]
        accounts = np.where(stream.accounts[rows] >= 0, stream.accounts[rows], rows)
        firsts = np.unique(word_ids * post_count + accounts, return_index=True)[1]
        word_ids, rows = np.divmod(np.sort(word_ids[firsts] * post_count + rows[firsts]), post_count)
        totals = np.append(0, np.where(stream.accounts[rows] >= 0, 1, ANONYMOUS_WEIGHT).cumsum())
        is_reached = totals[1:] - totals[word_ids.searchsorted(word_ids)] >= _MIN_ACCOUNTS
        self._first_rows = np.full(len(stream.stems), post_count)
        """For each stem, the row from which it belongs to the vocabulary."""
        np.minimum.at(self._first_rows, word_ids[is_reached], rows[is_reached])

    def list_stems(self, rows: IntArray) -> list[str]:
        """Return the words of the posts at `rows` that belonged to the vocabulary before them, as `extract_stems`."""
        stream = self._stream
        word_ids = stream.word_ids[expand_ranges(*stream.tokens.row.searchsorted([rows, rows + 1]))[0]]
        stems = stream.stems[word_ids[self._first_rows[word_ids] < rows.min()]]
        return extract_stems(" ".join(map(decode_stem, stems.tolist())))
