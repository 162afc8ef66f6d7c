"""The consensus against which the posts of a play are checked before one is quoted."""

import math
import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, islice, takewhile

import numpy as np

from sidecard.summarizers.arrays import IntArray
from sidecard.summarizers.timeline.plays.player_names import is_spelling_variant
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.word_history import WordHistory, WordStanding, get_stem
from sidecard.summarizers.timeline.quotes import LONG_WORD, ClauseSupport, extract_stems, has_denial, measure_clauses
from sidecard.text import get_stop_words
from sidecard.text.posts import format_quote

_MAX_REPORTER_POSTS, _MIN_REPORTER_WEIGHT = 48, 0.5
_MIN_FAMILIAR_AGE_S = 120
"""Only the posts from this long before a play make a word familiar."""
_NEUTRAL_WORD = re.compile(r"[a-z]|[a-z]?\d{1,3}[a-z]{0,4}")
_LAST_WORD = re.compile(r"\b([^\W\d_]{4,}+)\W*+$")
_MIN_TAIL_WORDS = 2
_MAX_STOP_WORD_LENGTH = 4
_MIN_ORIGINAL_WORD_COUNT = 6
_MIN_SUPPORTED_WEIGHT = 2.0
"""A clause with less supported weight than this may have no unsupported long word."""
_MAX_TEXT_LENGTH = 600


class PlayConsensus:
    """The words that independent posts about one play use. Accounts and near-copies count once.

    A word that is new to the game needs as many reporters as a play, and a familiar word half as many. A spelling of
    one of `players` needs none, nor does a familiar name, a number, a team, a term of the sport or report vocabulary.
    """

    def __init__(
        self, history: WordHistory, kind: int, rows: list[int], start: float, required: float, players: list[str]
    ) -> None:
        """`rows` are the reports of `kind` from the time `start`, when a play needs `required` reporters."""
        features = self._features = history.features
        self._history, self._kind, self._rows, self._players = history, kind, rows, players
        history.advance_to(int(features.rows.time.searchsorted(start - _MIN_FAMILIAR_AGE_S)))
        self._min_support = max(math.ceil(required), 1)
        self._min_familiar_support = 0 if self._min_support == 1 else self._min_support // 2 + 1
        self._reporters: dict[tuple[bool, int], set[str]] = {}
        """The stems of each account's and each group of near-copies' first post."""
        reporter_stems, get_word = [], features.tokenizer.vocabulary.__getitem__
        reporter_rows = _select_reporter_rows(features, rows, start)
        for row, (account, group) in zip(reporter_rows, self._list_keys(reporter_rows), strict=True):
            if (stems := self._reporters.get(account) or self._reporters.get(group)) is None:
                reporter_stems.append(stems := set(map(get_stem, map(get_word, features.list_words(row)))))
            self._reporters.setdefault(account, stems)
            self._reporters.setdefault(group, stems)
        self._counts = Counter(chain.from_iterable(reporter_stems))

    def measure_unsupported(self, row: int) -> tuple[int, float]:
        """Return the unsupported clause count and word weight of the part of the post at `row` that a card quotes."""
        quote, has_support, clauses = self._measure_quote(row)
        clause_count = sum(not clause.is_supported for clause in clauses)
        # Appended words come last, and one of them may have support by chance.
        last_words = (word for word in _LAST_WORD.findall(quote) if word.islower())
        clause_count += not all(has_support(stem) for word in last_words for stem in extract_stems(word))
        return clause_count, sum(clause.unsupported_weight for clause in clauses)

    def build_excerpt(self, row: int) -> str:
        """Return the clause of the post at `row` that names the play, with the supported clauses next to it.

        Return "" if that is the whole quote. Unsupported words at the end are omitted too.
        """
        quote, has_support, clauses = self._measure_quote(row)
        if not clauses:
            return ""
        phrases = [set(extract_stems(phrase)) for phrase in self._features.model.kinds[self._kind].phrases]

        def names_play(start: int, stop: int) -> bool:
            return any(map(set(extract_stems(quote[start:stop])).issuperset, phrases))

        longest = max(clauses, key=lambda c: len(quote[c.start : c.stop].split()) - 2 * c.unsupported_weight)
        first = last = clauses.index(next((c for c in clauses if names_play(c.start, c.stop)), longest))
        while first and clauses[first - 1].is_supported:
            first -= 1
        while last + 1 < len(clauses) and clauses[last + 1].is_supported:
            last += 1
        start, stop = clauses[first].start if first else 0, clauses[last].stop
        words = list(LONG_WORD.finditer(quote, clauses[last].start, stop))
        tail = list(takewhile(lambda word: not all(map(has_support, extract_stems(word[0]))), reversed(words)))
        if _MIN_TAIL_WORDS <= len(tail) < len(words) and not has_denial(quote[clauses[last].start : stop]):
            stop = cut if names_play(start, cut := words[-len(tail) - 1].end()) else stop
        if not extract_stems(quote[stop:]):  # Only punctuation remains.
            stop = len(quote)
        excerpt = "…" * (start > 0) + quote[start:stop].strip() + "…" * (stop < len(quote))
        return "" if excerpt == quote else excerpt

    def is_extension(self, row: int) -> bool:
        """Return whether the post at `row` is another report with words added. A copy adds no evidence."""
        own, *others = self._features.prose.list_texts([row, *self._rows])
        min_size = _MIN_ORIGINAL_WORD_COUNT * self._features.prose.word.itemsize
        return any(min_size <= len(other) < len(own) and other in own for other in others)

    def _measure_quote(self, row: int) -> tuple[str, Callable[[str], bool], list[ClauseSupport]]:
        """Return the quote of the post at `row`, the test of its stems' support, and the support of its clauses."""
        quote = format_quote(self._features.posts[row].text)[:_MAX_TEXT_LENGTH]
        has_support = self._build_support_test(row)
        return quote, has_support, measure_clauses(quote, has_support, _MIN_SUPPORTED_WEIGHT)

    def _build_support_test(self, row: int) -> Callable[[str], bool]:
        features, history = self._features, self._history
        own = {id(stems): stems for key in self._list_keys([row])[0] if (stems := self._reporters.get(key))}.values()
        word_ids = {get_stem(features.tokenizer.vocabulary[word_id]): word_id for word_id in features.list_words(row)}

        def has_support(stem: str) -> bool:
            support = self._counts[stem] - sum(stem in stems for stems in own)
            if support >= self._min_support or stem in history.team_stems:
                return True
            if (word_id := word_ids.get(stem)) is None:
                return False
            word, standing = features.tokenizer.vocabulary[word_id].decode(), history.get_standing(word_id, self._kind)
            if standing is WordStanding.FAMILIAR and support >= self._min_familiar_support:
                return True
            return (
                standing is WordStanding.EXEMPT
                or _is_neutral_word(word)
                or features.tokenizer.is_team_tag(word_id)
                or any(is_spelling_variant(word, player) for player in self._players)
            )

        return has_support

    def _list_keys(self, rows: list[int]) -> list[tuple[tuple[bool, int], tuple[bool, int]]]:
        accounts, groups = self._features.rows.author_hash[rows].tolist(), self._features.originals[rows].tolist()
        return [((True, account), (False, group)) for account, group in zip(accounts, groups, strict=True)]


def _is_neutral_word(word: str) -> bool:
    """Return whether `word` is an initial, a short number with or without a unit, or a short stop word."""
    return _NEUTRAL_WORD.fullmatch(word) is not None or (
        len(word) <= _MAX_STOP_WORD_LENGTH and word in get_stop_words()
    )


def _select_reporter_rows(features: PostFeatures, report_rows: list[int], start: float) -> list[int]:
    """Return `report_rows` and then the other posts since `start`, without those of low weight."""
    rows: IntArray = np.append(report_rows, np.arange(features.rows.time.searchsorted(start), report_rows[-1]))
    rows = rows[features.reporters.weights[rows] >= _MIN_REPORTER_WEIGHT]
    return list(islice(dict.fromkeys(rows.tolist()), _MAX_REPORTER_POSTS))
