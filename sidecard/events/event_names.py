"""The names by which a query can refer to one catalog entry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from string import digits

from msgspec import Struct

from sidecard.events.query_parser import split_name
from sidecard.mappings.events import CatalogEntry
from sidecard.profiles.loader import ProfileTeam, SportProfile
from sidecard.records import Side
from sidecard.text import get_stop_words, words

PROMINENT_NAME_COUNT, MIN_PROMINENT_SHARE = 10, 0.08
"""A name is prominent if the detector ranks it among these first, or if this share of the posts use it."""
MAIN_TAG_COUNT = 3
STEM_CHARS = 6
MAX_CODE_CHARS = 3


def build_key(text: str) -> str:
    """Return the words of `text` without separators, so that `super bowl` equals `#SuperBowl`."""
    return "".join(split_name(text))


def truncate_word(word: str) -> str:
    """Return a stem of `word` that needs no language: `russian` and `russia` have the same."""
    return f"{word.removesuffix('s')[:STEM_CHARS]}*"


class SideName(Struct, frozen=True, gc=False):
    side: int | None
    """An index into `Event.sides`, or None if both sides have the name."""
    is_sufficient: bool
    """False for a place, a code or part of a name, which identify a side only beside its opponent."""


class LeagueTeams:
    """The teams that `profiles` list."""

    def __init__(self, profiles: Sequence[SportProfile]) -> None:
        teams = [(profile.sport, team) for profile in profiles for team in profile.teams]
        self._by_name = {
            (sport, build_key(name)): team for sport, team in teams for name in (*team.nicknames, team.name)
        }
        self.name_keys = frozenset(key for _, key in self._by_name)
        self.place_keys = frozenset(build_key(place) for _, team in teams for place in team.places) - self.name_keys
        self._post_names: defaultdict[str, list[str]] = defaultdict(list)
        for _, team in teams:
            for alias in (team.name, *team.nicknames, *team.places, *team.codes):
                self._post_names[build_key(alias)].append(" ".join(words(team.name)))

    def list_post_names(self, key: str) -> list[str]:
        """Return the search phrases of the teams that have `key` as a name, a place or a code."""
        return self._post_names.get(key, [])

    def find_team(self, sport: str | None, name: str) -> ProfileTeam | None:
        return self._by_name.get((sport or "", build_key(name)))


class EventNames:
    """The names of `entry`, each as `build_key` returns it. A single word is also present as its stem."""

    def __init__(self, entry: CatalogEntry, leagues: LeagueTeams) -> None:
        self.entry = entry
        event = entry.event
        self.sides = _merge_side_names([_list_side_names(side, event.sport, leagues) for side in event.sides])
        self.tags = frozenset(_iter_tag_keys(entry.tags))
        self.main_tags = frozenset(_iter_tag_keys(entry.tags[:MAIN_TAG_COUNT]))
        title_words = [word for word in split_name(event.title) if not word.isdecimal()]
        self.title_keys = frozenset(_iter_tag_keys(["".join(title_words), event.title]))
        self.title_stems = frozenset(truncate_word(word) for word in title_words if word not in get_stop_words())
        self.title_noun_stems = self.title_stems & {truncate_word(w) for w in event.title.split() if w.islower()}
        """The common nouns of the title, which say what kind of event it is."""
        self._title_phrases = [] if event.sides else list(_iter_subphrases(split_name(event.title)))
        ranked = enumerate(entry.names.items())
        prominent = [
            name for rank, (name, share) in ranked if rank < PROMINENT_NAME_COUNT or share >= MIN_PROMINENT_SHARE
        ]
        self.prominent_keys = frozenset(key for name in (*prominent, *self._title_phrases) for key in _list_keys(name))

    @cached_property
    def shares(self) -> dict[str, float]:
        """The share of the event's posts that use each name. It is built on first use, as most entries never match."""
        shares = dict.fromkeys((*self.tags, *self.prominent_keys), 0.0)
        for name, share in self.entry.names.items():
            shares |= {key: max(share, shares.get(key, 0)) for key in _list_keys(name)}
        return shares

    @cached_property
    def _joined_names(self) -> str:
        return build_key(" 0 ".join((*self.entry.names, *self.tags, *self._title_phrases)))

    def has_name(self, key: str) -> bool:
        """Return whether `key` is in `shares`. A search in all names together mostly spares building that."""
        return key.removesuffix("*") in self._joined_names and key in self.shares

    def list_index_keys(self) -> set[str]:
        """Return keys of which a matching query has at least one."""
        return {*self.sides, *self.tags, *(() if self.sides else self.prominent_keys)}


def _list_keys(name: str) -> list[str]:
    """Return the key of `name`, with and without a final number, and its words with their stems."""
    tokens = split_name(name)
    key = "".join(tokens)
    return [key, key.rstrip(digits), *tokens, *map(truncate_word, tokens)]


def _iter_tag_keys(tags: Iterable[str]) -> Iterator[str]:
    """Yield each of `tags` with and without a final number, which is usually the year."""
    for key in map(build_key, tags):
        yield from filter(None, (key, key.rstrip(digits)))


def _iter_subphrases(tokens: Sequence[str]) -> Iterator[str]:
    for start in range(len(tokens)):
        for stop in range(start + 1, len(tokens) + 1):
            yield " ".join(tokens[start:stop])


def _list_side_names(side: Side, sport: str | None, leagues: LeagueTeams) -> dict[str, bool]:
    """Return whether each name of `side` is sufficient by itself."""
    team = leagues.find_team(sport, side.name) or ProfileTeam(side.name)
    names = [side.name, team.name, *team.nicknames, *side.aliases]
    partial_keys = {build_key(part) for name in names for part in _iter_subphrases(split_name(name))}
    listed_keys = set(map(build_key, (*team.places, *team.codes)))
    alias_keys = {key for key in map(build_key, side.aliases) if len(key) > MAX_CODE_CHARS}
    sufficient_keys = alias_keys - listed_keys - leagues.place_keys
    sufficient_keys |= set(map(build_key, (side.name, team.name, *team.nicknames)))
    return {key: key in sufficient_keys for key in partial_keys | listed_keys}


def _merge_side_names(sides: Sequence[Mapping[str, bool]]) -> dict[str, SideName]:
    merged: dict[str, SideName] = {}
    for index, names in enumerate(sides):
        for key, is_sufficient in names.items():
            other = merged.get(key)
            if other is None or (is_sufficient and not other.is_sufficient):
                merged[key] = SideName(index, is_sufficient)
            elif is_sufficient == other.is_sufficient:
                merged[key] = SideName(None, False)
    return merged
