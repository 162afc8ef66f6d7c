"""The terms that show that posts are about a game, and of which sport."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from msgspec import Struct

from sidecard.events.detection.corpus import Indices, Mask, PostCorpus
from sidecard.events.detection.lexicon import COMMON_WORD_FREQUENCY, load_word_frequencies
from sidecard.profiles.loader import CLOCK_KINDS, SportProfile
from sidecard.text import get_stop_words, words
from sidecard.text.resources import load_toml

MIN_SPORT_RATIO, MIN_SPORT_POSTS = 0.025, 4
"""A sport needs its terms in this ratio and this number of the posts."""
MIN_GAME_TALK_RATIO, MIN_SPORT_TALK_RATIO = 0.06, 0.015
"""Posts are about a game if the first ratio of them talk of one, or the second if they also show a sport."""
DOMINANT_SPORT_RATIO = 0.08
"""With a sport's terms in this ratio, they need no talk of a game, which the lists know in few languages."""


class SportTerms(Struct, frozen=True):
    connectors: tuple[str, ...]
    game_talk: tuple[str, ...]
    closing: tuple[str, ...]
    playing: tuple[str, ...]
    by_sport: dict[str, tuple[str, ...]]


@lru_cache(maxsize=4)
def load_sport_terms(profiles: tuple[SportProfile, ...]) -> SportTerms:
    """Return the packaged term lists, with the distinctive phrases of `profiles`."""
    lists = load_toml("sidecard.events.detection", "sport_terms.toml")

    def parse_list(text: str) -> tuple[str, ...]:
        return tuple(entry.replace("_", " ") for entry in text.split())

    by_sport = {sport: parse_list(text) for sport, text in lists["sports"].items()}
    for profile in profiles:
        packaged = by_sport.get(profile.sport, ())
        kinds = [kind for kind in profile.kinds if kind.name not in CLOCK_KINDS and (kind.key or not packaged)]
        phrases = {" ".join(words(phrase)) for kind in kinds for phrase in kind.phrases if "{" not in phrase}
        phrases = set(filter(_is_distinctive, phrases)).difference(parse_list(lists["idle"]))
        by_sport[profile.sport] = tuple(sorted(phrases.union(packaged)))
    term_lists = {name: parse_list(lists[name]) for name in ("connectors", "game_talk", "closing", "playing")}
    return SportTerms(by_sport=by_sport, **term_lists)


def _is_distinctive(phrase: str) -> bool:
    if " " in phrase:
        return get_stop_words().isdisjoint(phrase.split())
    return load_word_frequencies("en").get(phrase, 0) < COMMON_WORD_FREQUENCY / 3


class SportSignals:
    """Whether each row of `corpus` contains each kind of term."""

    def __init__(self, corpus: PostCorpus, profiles: Sequence[SportProfile]) -> None:
        self._corpus, self.terms = corpus, load_sport_terms(tuple(profiles))
        self._by_sport = {sport: self._match_rows(phrases) for sport, phrases in self.terms.by_sport.items()}
        self.is_play: Mask = np.logical_or.reduce([self._match_rows(self.terms.playing), *self._by_sport.values()])
        self.is_closing = self._match_rows(self.terms.closing)
        self._is_game_talk = self._match_rows(self.terms.game_talk)

    @cached_property
    def all_terms(self) -> frozenset[str]:
        """The terms of all lists, none of which is a side's name."""
        terms = self.terms
        return frozenset().union(
            terms.connectors, terms.game_talk, terms.closing, terms.playing, *terms.by_sport.values()
        )

    def is_about_game(self, rows: Indices, *, strict: bool = False) -> bool:
        """Return whether `rows` talk about a game, which may not have begun. `strict` ignores a sport's terms."""
        ratio = self._is_game_talk[rows].sum() / max(len(rows), 1)
        if strict or ratio >= MIN_GAME_TALK_RATIO:
            return bool(ratio >= MIN_GAME_TALK_RATIO)
        sport = self.detect_sport(rows)
        return sport is not None and bool(
            ratio >= MIN_SPORT_TALK_RATIO or self._by_sport[sport][rows].mean() >= DOMINANT_SPORT_RATIO
        )

    def count_votes(self, rows: Indices) -> dict[str, int]:
        """Return for each sport the number of `rows` that use its terms."""
        return {sport: int(is_match[rows].sum()) for sport, is_match in self._by_sport.items()}

    def detect_sport(self, rows: Indices, expected: str | None = None) -> str | None:
        """Return the sport of `rows`, or None if unsure. `expected`, the teams' league's, holds unless contradicted."""
        votes = self.count_votes(rows)
        best = max(votes, key=votes.__getitem__)
        if votes[best] < max(MIN_SPORT_POSTS, MIN_SPORT_RATIO * len(rows)):
            return expected

        def is_ruled_out(sport: str, ratio: float) -> bool:
            """Sports share terms, so two are compared on the posts that have the terms of only one."""
            is_best, is_other = self._by_sport[best][rows], self._by_sport[sport][rows]
            return bool((is_best & ~is_other).sum() > ratio * (is_other & ~is_best).sum() + MIN_SPORT_POSTS - 1)

        if expected in votes and not is_ruled_out(expected, 3):
            return expected
        return best if all(is_ruled_out(sport, 1.3) for sport in votes if sport != best) else None

    def _match_rows(self, phrases: Sequence[str]) -> Mask:
        return self._corpus.match_rows(phrases, range(len(self._corpus)))
