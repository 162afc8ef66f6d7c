"""Score sentences against the query terms that are not part of the document's title."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from sidecard.summarizers.context.base import DocumentSentence, SourceDocument, iter_sentences, split_paragraphs
from sidecard.text import stem_words, strip_accents, terms, words

MAX_SHORT_QUERY_TERMS = 3
"""Every term of a short query is intended, whereas a post shares a term or two with any long article by chance."""
MIN_LONG_QUERY_MATCHES = 3
"""Matching terms plus matching bigrams."""
MAX_SENTENCE_RATIO = 0.1
"""A term in a greater ratio of a long article's sentences is an alias of its subject."""
MIN_RELATIVE_SCORE = 0.6

_POST_MARKUP = re.compile(r"https?:\S*|www\.\S+|(?<!\w)@\w+|\bRT\b")
_FOLDED_BYTES = bytes(
    code if code > 127 else ord(chr(code).lower()) if chr(code).isalnum() else 0 for code in range(256)
)
"""Maps ASCII letters to lower case, and the ASCII characters that separate words to zero."""


class QueryMatcher:
    """Matches the terms of `query` that are not in the title of `document` against its sentences."""

    def __init__(self, document: SourceDocument, query: str) -> None:
        self._document, language = document, document.language
        self._term_sequence = [term for term in terms(_POST_MARKUP.sub(" ", query), language) if len(term) > 1]
        self._terms = set(self._term_sequence) - set(terms(document.title, language))
        self._is_short = len(self._terms) <= MAX_SHORT_QUERY_TERMS
        self._word_terms: dict[str, str] = {}
        self._paragraph_terms = defaultdict[int, set[str]](set)
        if self._terms:
            candidates = list(_iter_candidate_words(self.paragraphs, self._terms))
            stems = map(strip_accents, stem_words([word for word, _ in candidates], language))
            for (word, indexes), term in zip(candidates, stems, strict=True):
                if term in self._terms:
                    self._word_terms[word] = term
                    for index in indexes:
                        self._paragraph_terms[index].add(term)
        self._words = frozenset(self._word_terms)

    @cached_property
    def paragraphs(self) -> list[str]:
        return split_paragraphs(self._document)

    def iter_candidate_paragraphs(self) -> Iterator[int]:
        """Yield the index of each paragraph that may have a relevant sentence. Only those that match are split."""
        for index, matched in self._paragraph_terms.items():
            if self._is_match(matched, paragraph := self.paragraphs[index]):
                texts = (sentence.text for sentence in iter_sentences(self._document, [paragraph]))
                if any(self._is_match(self._find_terms(words(text)), text) for text in texts):
                    yield index

    def has_term(self, paragraph_index: int) -> bool:
        return paragraph_index in self._paragraph_terms

    def compute_relevance(
        self, sentences: Sequence[DocumentSentence], token_lists: Sequence[list[str]], skipped_count: int
    ) -> dict[int, float]:
        """Return the relevance of `sentences` by index, for those that are near the best.

        The document has `skipped_count` further sentences, none with a query term.
        """
        matches, sentence_count = list(map(self._find_terms, token_lists)), len(sentences) + skipped_count
        frequencies = Counter(chain.from_iterable(matches))
        max_count = math.inf if self._is_short else max(3, MAX_SENTENCE_RATIO * sentence_count)
        rare = {term for term, count in frequencies.items() if count <= max_count}
        scores = {
            # Σ IDF = Σ log(sentences / sentences with the term)
            index: sum(math.log(sentence_count / frequencies[term]) for term in matched)
            for index, found in enumerate(matches)
            if (matched := found & rare) and self._is_match(matched, sentences[index].text)
        }
        min_score = MIN_RELATIVE_SCORE * max(scores.values(), default=0)
        return {index: score**2 for index, score in scores.items() if score and score >= min_score}

    def _find_terms(self, tokens: list[str]) -> set[str]:
        return {self._word_terms[word] for word in self._words.intersection(tokens)}

    def _is_match(self, matched: set[str], text: str) -> bool:
        """Return whether the query terms `matched`, which occur in `text`, are enough."""
        if self._is_short:
            return 2 * len(matched) >= len(self._terms) > 0
        if not 1 < len(matched) < MIN_LONG_QUERY_MATCHES:
            return len(matched) >= MIN_LONG_QUERY_MATCHES
        bigrams = {bigram for bigram in pairwise(self._term_sequence) if matched.issuperset(bigram)}
        found = bigrams and bigrams.intersection(pairwise(map(self._word_terms.get, words(text))))
        return len(matched) + len(found) >= MIN_LONG_QUERY_MATCHES


def _iter_candidate_words(paragraphs: Sequence[str], query_terms: set[str]) -> Iterator[tuple[str, list[int]]]:
    """Yield (word, paragraph indexes) for a superset of the words in `paragraphs` whose stem is in `query_terms`.

    These start with a term's first three letters (two of a short term, whose third the stemmer may have changed), or
    are next to a non-ASCII character. Finding them in an array of bytes is ten times as fast as tokenizing the text.
    """
    encoded = [paragraph.encode(errors="replace") for paragraph in paragraphs]
    text = bytearray(b"\0").join([b"", *encoded, b"\0\0"]).translate(_FOLDED_BYTES)
    data = np.frombuffer(text, np.uint8)
    if not (is_ascii := text.isascii()):  # Most such characters are dashes and quotes, in U+2000 to U+203F.
        offsets = (data == 0xE2).nonzero()[0]
        data[offsets[data.take(offsets + 1) == 0x80, None] + (0, 1, 2)] = 0
    in_word = data != 0
    starts = (in_word[1:] > in_word[:-1]).nonzero()[0] + 1
    # For each pair of initials, a bit set of the third letters. A letter is reduced to five bits.
    third_letters = np.zeros(1 << 10, np.uint32)
    for term in map(str.encode, query_terms):
        third_letters[(term[0] & 31) << 5 | term[1] & 31] |= 1 << (term[2] & 31) if len(term) > 3 else 0xFFFFFFFF
    letters = data & 31
    initials = letters.take(starts).astype(np.intp) << 5 | letters[1:].take(starts)
    is_candidate = third_letters.take(initials) >> letters[2:].take(starts) & 1
    if not is_ascii:
        is_candidate[starts.searchsorted((data > 0xBF).nonzero()[0], "right") - 1] = 1
    starts = starts[is_candidate != 0]
    indexes = np.cumsum([len(paragraph) + 1 for paragraph in encoded]).searchsorted(starts)
    runs = defaultdict[bytes, list[int]](list)
    folded = bytes(text)
    for index, start in zip(indexes.tolist(), starts.tolist(), strict=True):
        runs[folded[start : folded.find(0, start)]].append(index)
    for run, run_indexes in runs.items():
        for word in (run.decode(),) if run.isascii() else words(run.decode()):
            yield word, run_indexes
