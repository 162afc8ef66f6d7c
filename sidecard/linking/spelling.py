"""Spelling suggestions from a language's word frequencies, by edit distance and by consonant skeleton."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from sidecard.linking.word_frequencies import MIN_CONCATENATION_CHARS, WordFrequencies, load_word_frequencies

MAX_SUGGESTIONS = 3
MIN_SUGGESTION_ZIPF = 2.2
MIN_PART_ZIPF = 3.5
MAX_ZIPF_DECREASE = 0.3
"""How much rarer than the typed word a suggestion may be: "brittany" can be a misspelling of "britney"."""
EDIT_COST, SKELETON_EDIT_COST = 2.5, 1.0
"""The negative log10 probability of an edit, and of one that keeps the skeleton."""
_REDUNDANT_LETTER = re.compile(r"\B[aeiouyh]|c(?=k)|([^\W\d])(?=\1)")


def build_skeleton(text: str) -> str:
    """Return `text` without the letters that people most often get wrong: inner vowels, "h", doubles and "ck"."""
    return _REDUNDANT_LETTER.sub("", text)


class SpellingCorrector:
    def __init__(self, frequencies: WordFrequencies) -> None:
        self._frequencies = frequencies
        self._words_by_initial: dict[str, list[str]] = defaultdict(list)
        for word in frequencies.list_words(MIN_SUGGESTION_ZIPF):
            self._words_by_initial[word[0]].append(word)
        self._get_indexes = cache(self._build_indexes)

    def suggest_spellings(self, word: str, max_edits: int) -> list[str]:
        """Return the most probable words with the initial of `word`: within `max_edits`, or with its skeleton."""
        if word[0] not in self._words_by_initial:
            return []
        get_zipf, (by_length, by_skeleton) = self._frequencies.get_zipf, self._get_indexes(word[0])
        min_zipf = get_zipf(word) - MAX_ZIPF_DECREASE
        candidates: list[str] = []
        for length in range(len(word) - max_edits, len(word) + max_edits + 1):
            others = by_length.get(length, [])
            candidates += others[: bisect_right(others, -min_zipf, key=lambda other: -get_zipf(other))]
        found = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=max_edits, limit=None)
        costs = {match: EDIT_COST * edits for match, edits, _ in found}
        for match in by_skeleton.get(build_skeleton(word), ()):
            if get_zipf(match) >= min_zipf and (edits := OSA.distance(word, match)) <= (len(word) + 1) // 3:
                costs[match] = SKELETON_EDIT_COST * edits
        costs.pop(word, None)
        return sorted(costs, key=lambda match: costs[match] - get_zipf(match))[:MAX_SUGGESTIONS]

    def _build_indexes(self, initial: str) -> tuple[dict[int, list[str]], dict[str, list[str]]]:
        """Return the words that start with `initial`, by length and by skeleton, the most frequent first."""
        by_length, by_skeleton = defaultdict(list), defaultdict(list)
        words = self._words_by_initial[initial]
        for word, skeleton in zip(words, build_skeleton("\n".join(words)).split("\n"), strict=True):
            by_length[len(word)].append(word)
            by_skeleton[skeleton].append(word)
        return by_length, by_skeleton


@cache
def load_spelling_corrector(language: str) -> SpellingCorrector:
    return SpellingCorrector(load_word_frequencies(language))


def split_concatenation(word: str, language: str) -> list[str]:
    """Return the words of `word` if it is unknown, no misspelling and contains a frequent word; otherwise `[word]`."""
    frequencies = load_word_frequencies(language)
    if len(word) < MIN_CONCATENATION_CHARS or not word.isalpha() or frequencies.get_zipf(word.lower()):
        return [word]
    parts = frequencies.split_hashtag(word)
    if not any(len(part) > 3 and frequencies.get_zipf(part.lower()) >= MIN_PART_ZIPF for part in parts):
        return [word]
    is_misspelling = load_spelling_corrector(language).suggest_spellings(word.lower(), 1 + (len(word) > 8))
    return [word] if is_misspelling else parts
