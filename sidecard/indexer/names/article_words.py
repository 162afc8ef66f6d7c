"""An article's words as arrays of index terms and checksums, from a single tokenization."""

import sys
import threading
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sidecard.mappings.names import normalize_name
from sidecard.records import Article
from sidecard.text import words
from sidecard.text.analysis import convert_to_term
from sidecard.text.word_arrays import WordSpans, count_values, find_words, get_character_table

CACHE_SLOT_BITS = 19
_CACHE_ROW = np.dtype([("hash", np.uint64), ("term_checksum", np.uint32), ("name_checksum", np.uint32)])
_thread_state = threading.local()


class ArticleWords:
    """The words of the title and the text of `article`. Names are counted in the first `excerpt_chars` of the text."""

    def __init__(self, article: Article, excerpt_chars: int) -> None:
        self._spans = find_words(f"{article.title}\n{article.text}", get_character_table(folds_case=True))
        self._text_start = len(article.title) + 1
        rows, self._term_indices, terms = _get_word_cache(article.language).convert_words(self._spans)
        self.terms = " ".join(terms)
        self.term_checksums: NDArray[np.uint32] = rows["term_checksum"][self._term_indices]
        """The CRC-32 of each of the space-separated `terms`."""
        self._first, stop = self._spans.starts.searchsorted((self._text_start, self._text_start + excerpt_chars))
        self._name_checksums = rows["name_checksum"][self._first : stop]
        self._packed_checksums = self._name_checksums.tobytes()

    def count_terms_before(self, offset: int) -> int:
        """Return the number of terms that begin before `offset` in the text, including those of the title."""
        return int(self._term_indices.searchsorted(self._spans.starts.searchsorted(self._text_start + offset)))

    def count_name(self, normalized_name: str) -> int:
        """Return the number of whole-word occurrences of `normalized_name` in the excerpt."""
        checksums = [zlib.crc32(word).to_bytes(4, sys.byteorder) for word in normalized_name.encode().split()]
        return self._packed_checksums.count(b"".join(checksums)) if checksums else 0

    def iter_frequent_words(self, min_count: int) -> Iterator[str]:
        """Yield the normalized words that the excerpt has `min_count` times, the most frequent first."""
        indices, counts = count_values(self._name_checksums)
        return map(normalize_name, self._spans.iter_words(indices[counts >= min_count] + self._first))


class _WordCache:
    """A direct-mapped cache of each word's index term in `language`, and of the checksums in `_CACHE_ROW`."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._rows = np.zeros(1 << CACHE_SLOT_BITS, _CACHE_ROW)
        self._terms = np.zeros(1 << CACHE_SLOT_BITS, object)

    def convert_words(self, spans: WordSpans) -> tuple[np.ndarray, NDArray[np.intp], list[str]]:
        """Return the row of each word of `spans`, the indices of those that are no stop words, and their terms."""
        slots = (spans.hashes >> (64 - CACHE_SLOT_BITS)).view(np.int64)
        rows = self._rows.take(slots)
        missing = (rows["hash"] != spans.hashes).nonzero()[0]
        written = list(spans.iter_words(missing))
        converted = {word: self._convert_word(word) for word in set(written)}
        new_terms = np.array([converted[word][0] for word in written], object)
        rows[missing] = [converted[word][1] for word in written]
        rows["hash"] = spans.hashes
        has_term = rows["term_checksum"] != 0  # The checksum of the empty string is 0.
        term_indices = has_term.nonzero()[0]
        terms = self._terms.take(slots.take(term_indices))
        terms[term_indices.searchsorted(missing[has_term[missing]])] = new_terms[has_term[missing]]
        self._rows[slots[missing]], self._terms[slots[missing]] = rows[missing], new_terms
        return rows, term_indices, terms.tolist()

    def _convert_word(self, written: str) -> tuple[str, tuple[int, int, int]]:
        if written.isascii():
            word = name = written.lower()
        else:
            word, name = "".join(words(written)), normalize_name(written)
        term = convert_to_term(word, self.language)
        return term, (0, zlib.crc32(term.encode()), zlib.crc32(name.encode()))


def _get_word_cache(language: str) -> _WordCache:
    """Return this thread's cache. It holds one language, as a wiki does."""
    word_cache: _WordCache | None = getattr(_thread_state, "cache", None)
    if word_cache is None or word_cache.language != language:
        word_cache = _thread_state.cache = _WordCache(language)
    return word_cache
