"""Quoting by consensus: each clause of a quoted post must be supported by other, independent posts."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import batched
from typing import NamedTuple

from sidecard.moderation.independence import find_text_originals, get_account, split_prose
from sidecard.records import Post
from sidecard.text.analysis import strip_accents, words
from sidecard.text.posts import format_quote, strip_repost_prefix
from sidecard.text.resources import load_words

_ABBREVIATION_ENDS = ("[A-Z]", "[A-Z][b-df-hj-np-tv-xz]", "[A-Z][b-df-hj-np-tv-xz]{2}")
"""A period after an initial, or after a word without vowels such as `Dr` or `Cpl`, is inside a clause."""
_CLAUSE_BOUNDARY = re.compile(
    rf"https?://\S+|(?=[.!?;:,])(?<![.!?;:,]){''.join(rf'(?!(?<=\b{end})\. )' for end in _ABBREVIATION_ENDS)}"
    r"[.!?;:,]++(?:\s|$)|\s[-–—|/]+\s|[\n()\[\]“”\"…]|\.\.+|(?=#)"
)
_MAX_TEXT_LENGTH = 600
_STEM_LENGTH = 5
"""Words are compared by this prefix, which joins most inflections in any language."""
_MAX_FUNCTION_WORD_LENGTH = 3
_SHORT_WORD_WEIGHT = 0.3
_MAX_REPORTS = 80
"""The consensus is that of an even sample of at most this many reports."""
_MAX_UNSUPPORTED_SHARE, _MAX_UNSUPPORTED_WEIGHT = 0.45, 2.5
"""A clause is unsupported if its unsupported words exceed this share of its weight, or this weight."""
_SUPPORT_SCALE, _MAX_SUPPORT_SHARE = 0.7, 0.5
"""A word needs this multiple of the square root of the reporters, but at most this share of them."""
_MIN_SHARED_WEIGHT, _MAX_TAIL_WEIGHT = 2.0, 2.0
"""Familiar words may fill out a statement that the reporters share, but may not make or continue one of their own."""
_MIN_EXCERPT_WEIGHT, _MIN_PHRASE_WEIGHT = 2.0, 3.0
LONG_WORD = re.compile(r"\w{4,}")
_WHOLE_PHRASES = re.compile(r"(.*\w{4})\s(?:at|by|en|for|from|in|near|on|to|with)\s")
"""Group 1 ends before the last preposition, where a cut leaves a sentence."""
_DENIAL_WORDS = frozenset(load_words("denial_words"))


class ClauseSupport(NamedTuple):
    start: int
    stop: int
    unsupported_weight: float
    is_supported: bool


class ReportConsensus:
    """The words that independent posts about one moment use. Accounts and near-copies count once."""

    def __init__(self, reports: Sequence[Post], vocabulary: Collection[str] = (), reporter_count: float = 0) -> None:
        """The stems in `vocabulary` are familiar. Others need more support the larger `reporter_count` is."""
        reports = reports[:: math.ceil(len(reports) / _MAX_REPORTS) or 1]
        self._texts = [split_prose(_get_text(post)) for post in reports]
        self._groups = dict(zip(reports, find_text_originals(self._texts), strict=True))
        self._reporter_stems: list[set[str]] = []
        self._reporters: dict[str | int, int] = {}
        """The index in `_reporter_stems` of each account and of each group of near-copies."""
        for post in reports:
            keys = self._get_keys(post)
            index = next((self._reporters[key] for key in keys if key in self._reporters), len(self._reporter_stems))
            if index == len(self._reporter_stems):
                self._reporter_stems.append(set())
            if keys[-1] not in self._reporters:  # A near-copy adds no words, but an account's other post does.
                self._reporter_stems[index].update(extract_stems(_get_text(post)))
            for key in keys:
                self._reporters.setdefault(key, index)
        self._counts = Counter(stem for stems in self._reporter_stems for stem in stems)
        self._min_familiar_support = self.reporter_count // 50
        count = min(reporter_count, self.reporter_count)
        scaled_support = min(1 + int(_SUPPORT_SCALE * math.sqrt(count)), int(_MAX_SUPPORT_SHARE * count))
        self._min_support = max(self._min_familiar_support + 1, scaled_support)
        self._vocabulary = vocabulary

    @property
    def reporter_count(self) -> int:
        return len(self._reporter_stems)

    def measure_unsupported(self, post: Post, min_supported_weight: float = 0.0) -> tuple[int, float]:
        """Return the number of unsupported clauses in `post`, and the total weight of its unsupported words.

        A word weighs 1, or less if it is short. It is unsupported if too few reporters other than `post` use it.
        A clause with less than `min_supported_weight` of supported words may have no unsupported long word.
        With that argument, neither may a clause that ends in two of them, as text appended without punctuation does.
        """
        clauses = self._measure_clauses(_get_text(post), post, min_supported_weight)
        return sum(not clause.is_supported for clause in clauses), sum(clause.unsupported_weight for clause in clauses)

    def build_excerpt(self, post: Post, min_supported_weight: float, term: str) -> str:
        """Return the quote of `post`, cut before its first unsupported clause or phrase.

        Return "" if too little remains, or if the cut omits a word of `term` that the quote has.
        """
        quote, has_support = format_quote(post.text[:_MAX_TEXT_LENGTH]), self._build_support_test(post)
        clause = next((c for c in self._measure_clauses(quote, post, min_supported_weight) if not c.is_supported), None)
        if not clause:
            return quote
        tokens = LONG_WORD.finditer(quote, clause.start, clause.stop)
        cut = next((t.start() for t in tokens if not all(map(has_support, extract_stems(t[0])))), clause.start)
        # A hashtag starts a clause, but may be part of a sentence.
        boundaries = (match for match in _CLAUSE_BOUNDARY.finditer(quote, 0, cut) if match[0])
        boundary = max(boundaries, key=re.Match.end, default=None)
        start, stop = (boundary.end(), boundary.start()) if boundary else (0, 0)
        phrase = _WHOLE_PHRASES.match(quote, start, cut)
        if phrase and not has_denial(quote[start : clause.stop]) and _weigh_text(phrase[1]) >= _MIN_PHRASE_WEIGHT:
            stop = phrase.end(1)
        excerpt, term_stems = quote[:stop], set(extract_stems(term))
        kept_stems = term_stems.intersection(extract_stems(excerpt))
        omits_term = not kept_stems.issuperset(term_stems.intersection(extract_stems(quote)))
        is_label = quote.startswith(":", stop) and not kept_stems
        return "" if omits_term or is_label or _weigh_text(excerpt) < _MIN_EXCERPT_WEIGHT else f"{excerpt.strip()}…"

    def _measure_clauses(self, text: str, post: Post, min_supported_weight: float) -> list[ClauseSupport]:
        is_shared = self._build_support_test(post)
        has_support = self._build_support_test(post, self._vocabulary)
        clauses = measure_clauses(text, has_support, min_supported_weight)
        return [
            clause._replace(is_supported=False)
            if min_supported_weight and _departs_from_reports(text[clause.start : clause.stop], is_shared)
            else clause
            for clause in clauses
        ]

    def _build_support_test(self, post: Post, vocabulary: Collection[str] = ()) -> Callable[[str], bool]:
        """Return a function that tells whether enough reporters other than that of `post` use a stem."""
        own = [
            self._reporter_stems[i] for i in {self._reporters.get(key) for key in self._get_keys(post)} if i is not None
        ]

        def has_support(stem: str) -> bool:
            support = self._counts[stem] - sum(stem in stems for stems in own)
            return support >= (self._min_familiar_support if stem in vocabulary else self._min_support)

        return has_support

    def measure_share(self, stems: Sequence[str]) -> float:
        """Return the share of the other reporters that use the rarest of `stems`, which one reporter has used."""
        count = min((self._counts[stem] for stem in stems), default=0)
        return max(count - 1, 0) / max(self.reporter_count - 1, 1)

    def _get_keys(self, post: Post) -> list[str | int]:
        if post not in self._groups:
            self._groups[post] = find_text_originals([*self._texts, split_prose(_get_text(post))])[-1]
        account, group = get_account(post), self._groups[post]
        return [account, group] if account else [group]


def measure_clauses(text: str, has_support: Callable[[str], bool], min_supported_weight: float) -> list[ClauseSupport]:
    """Return the support of each clause that has a word in `text`. `has_support` tests a stem."""
    edges = [0, *(edge for match in _CLAUSE_BOUNDARY.finditer(text) for edge in match.span()), len(text)]
    clauses = []
    for start, stop in batched(edges, 2, strict=True):
        weight = unsupported_weight = tail_weight = 0.0
        for stem in extract_stems(text[start:stop]):
            word_weight = _weigh_stem(stem)
            weight += word_weight
            if not has_support(stem):
                unsupported_weight += word_weight
                tail_weight += word_weight
            elif word_weight == 1:
                tail_weight = 0.0
        limit = min(_MAX_UNSUPPORTED_SHARE * weight, _MAX_UNSUPPORTED_WEIGHT)
        if weight - unsupported_weight < min_supported_weight or (min_supported_weight and tail_weight >= 2):
            limit = min(limit, 3 * _SHORT_WORD_WEIGHT)
        is_supported = unsupported_weight <= max(limit, _SHORT_WORD_WEIGHT)
        if weight:
            clauses.append(ClauseSupport(start, stop, unsupported_weight, is_supported))
    return clauses


def find_supported_post(candidates: Sequence[Post], reports: Sequence[Post]) -> Post | None:
    """Return the first of `candidates` whose every clause `reports` support."""
    consensus = ReportConsensus(reports)
    return next((post for post in candidates if not consensus.measure_unsupported(post)[0]), None)


def has_denial(text: str) -> bool:
    return "n't" in text.lower().replace("’", "'") or not _DENIAL_WORDS.isdisjoint(words(strip_accents(text)))


def _departs_from_reports(clause: str, is_shared: Callable[[str], bool]) -> bool:
    """Return whether `clause` has too few shared words for its other long words, or ends in too many others."""
    stems = extract_stems(clause)
    shared_indexes = [index for index, stem in enumerate(stems) if _weigh_stem(stem) == 1 and is_shared(stem)]
    tail = stems[max(shared_indexes, default=-1) + 1 :]
    if sum(_weigh_stem(stem) for stem in tail if not is_shared(stem)) >= _MAX_TAIL_WEIGHT:
        return True
    has_other_word = any(_weigh_stem(stem) == 1 and not is_shared(stem) for stem in stems)
    return len(stems) > 1 and has_other_word and len(shared_indexes) < _MIN_SHARED_WEIGHT


def _weigh_stem(stem: str) -> float:
    return _SHORT_WORD_WEIGHT if len(stem) <= _MAX_FUNCTION_WORD_LENGTH else 1.0


def _weigh_text(text: str) -> float:
    return sum(map(_weigh_stem, extract_stems(text)))


def _get_text(post: Post) -> str:
    return strip_repost_prefix(post.text[:_MAX_TEXT_LENGTH])


def extract_stems(text: str) -> list[str]:
    """Return the words of `text` in the form in which they are compared."""
    return [word[:_STEM_LENGTH] for word in words(strip_accents(text))]
