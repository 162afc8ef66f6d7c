"""A profile's phrases as evidence for the general model."""

from collections.abc import Iterable

import numpy as np

from sidecard.summarizers.arrays import BoolArray
from sidecard.summarizers.timeline.moments.tokens import PostTokens, tokenize_texts


def find_phrase_posts(tokens: PostTokens, texts: Iterable[str]) -> BoolArray:
    """Return a mask of the posts of `tokens` that have one of the phrases in `texts`. Placeholders match nothing."""
    has_phrase = np.zeros(len(tokens.mark_counts), dtype=bool)
    phrases = tokenize_texts([text for text in texts if "{" not in text])
    stems, rows = tokens.stem, tokens.row
    candidates = np.flatnonzero(np.isin(stems, phrases.stem))
    for phrase in filter(len, np.split(phrases.stem, np.flatnonzero(np.diff(phrases.row)) + 1)):
        starts = candidates
        for offset, stem in enumerate(phrase):
            starts = starts[stems.take(starts + offset, mode="clip") == stem]
        has_phrase[rows[starts[rows.take(starts + len(phrase) - 1, mode="clip") == rows[starts]]]] = True
    return has_phrase
