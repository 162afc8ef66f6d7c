"""Phrase frequencies by letter case. "best friend" is mostly lower case, so it is not the name of a song so titled."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sidecard.text import strip_accents
from sidecard.text.word_arrays import encode_code_points, find_words, get_character_table

MAX_PHRASE_WORDS = 3
"""A longer phrase is counted by its last words."""
MIN_BATCH_CHARS = 30_000
"""Shorter texts are joined, since each NumPy call has a fixed cost."""
_HASH_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F)
_LOWERCASE, _CAPITALIZED, _SENTENCE_INITIAL = range(3)
_LOWER_FLAG, _UPPER_FLAG, _TERMINATOR_FLAG = 1, 2, 4
_CASED_CODE_POINTS = 0x2000
"""The scripts above this code point have no letter case, or are rare."""


class PhraseCounts:
    """A sorted array of the hashes of all short phrases in `texts`. The two low bits of each encode its letter case.

    Rates are relative to `million_words`, by default the words and sentence terminators of `texts`.
    """

    def __init__(self, texts: Iterable[str], million_words: float = 0) -> None:
        buffer, token_count = bytearray(), 0  # Grows in place; concatenating arrays would double the peak memory.
        for batch in _join_texts(map(strip_accents, texts)):
            hashes, terminator_count = _hash_phrases(batch)
            buffer += hashes.data
            token_count += len(hashes) // MAX_PHRASE_WORDS + terminator_count
        self._hashes = np.frombuffer(buffer, np.uint64)
        self._hashes.sort()
        self.million_words = million_words or max(token_count, 1) / 1e6

    def compute_rates(self, phrases: Sequence[str]) -> list[list[float]]:
        """Return the lowercase and mid-sentence capitalized occurrences per million words of each of `phrases`."""
        spans = find_words(" ".join(phrases), get_character_table())
        bounds = spans.starts.searchsorted(np.cumsum([0, *(len(phrase) + 1 for phrase in phrases)]))
        word_hashes, hashes = np.append(spans.hashes, np.uint64(0)), np.zeros(len(phrases), np.uint64)
        for distance in range(MAX_PHRASE_WORDS, 0, -1):
            indices = bounds[1:] - distance
            hashes = hashes * _HASH_MULTIPLIER + word_hashes[np.where(indices >= bounds[:-1], indices, -1)]
        boundaries = np.searchsorted(self._hashes, (hashes << 2)[:, None] + np.arange(3, dtype=np.uint64))
        rates: list[list[float]] = (np.diff(boundaries) / self.million_words).round(2).tolist()
        return rates


def _join_texts(texts: Iterable[str]) -> Iterator[str]:
    """Yield batches of `texts`, each text after a sentence terminator."""
    batch = ""
    for text in texts:
        if len(batch := f"{batch}.{text}") >= MIN_BATCH_CHARS:
            yield batch
            batch = ""
    yield batch


@cache
def _get_flag_table() -> NDArray[np.uint8]:
    characters = np.arange(_CASED_CODE_POINTS + 1, dtype=np.uint32).view("U1")
    flags = np.zeros(len(characters), np.uint8)
    flags[np.strings.islower(characters)], flags[np.strings.isupper(characters)] = _LOWER_FLAG, _UPPER_FLAG
    flags[list(b".!?\n")] = _TERMINATOR_FLAG
    return flags


def _hash_phrases(text: str) -> tuple[NDArray[np.uint64], int]:
    """Hash the phrases that end at each word of `text`, with the case of that word, which rarely starts a sentence.

    Also return the number of sentence terminators. No phrase spans one.
    """
    text = f"{text} "
    spans = find_words(text.lower(), get_character_table())
    flags = _get_flag_table().take(encode_code_points(text), mode="clip")
    edges = np.zeros(2 * len(spans.starts) + 1, np.intp)
    edges[1::2], edges[2::2] = spans.starts, spans.ends
    span_flags = np.bitwise_or.reduceat(flags, edges)  # Gaps and words alternate.
    is_initial = span_flags[:-1:2] >= _TERMINATOR_FLAG
    cases = np.where(span_flags[1::2] == _LOWER_FLAG, _LOWERCASE, np.where(is_initial, _SENTENCE_INITIAL, _CAPITALIZED))
    hashes = np.tile(spans.hashes, (MAX_PHRASE_WORDS, 1))
    for shorter, longer in pairwise(hashes):
        longer[1:] += shorter[:-1] * _HASH_MULTIPLIER
        longer[is_initial] = 1
    return (hashes << 2 | cases.astype(np.uint64)).ravel(), int(np.count_nonzero(flags == _TERMINATOR_FLAG))
