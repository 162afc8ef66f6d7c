"""An in-memory inverted index from names to catalog entries."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain

from msgspec.structs import replace

from sidecard.events.event_names import EventNames, LeagueTeams, truncate_word
from sidecard.events.name_matching import MAX_NAME_WORDS, NameMatch, match_event, split_tag
from sidecard.events.query_dates import ANY_DATE, list_date_keys
from sidecard.events.query_parser import EventQuery, EventQueryWord
from sidecard.events.results import LEAD_S, MAX_OTHERS, get_day_start
from sidecard.linking.word_frequencies import load_word_frequencies
from sidecard.mappings.events import CatalogEntry

MAX_CANDIDATES = 20
DAY_MARGIN_S = 2 * 86_400
"""Measured from the start of a day, it covers that day in every time zone."""
MIN_CORRECTED_CHARS, MAX_CORRECTED_CHARS = 5, 20
MAX_CORRECTED_QUERY_WORDS = 4
MAX_TYPO_ZIPF = 2.3
"""A more frequent word is no typo: `beers` does not mean the Bears."""


class EventNameIndex:
    """An immutable index of `entries`. It reuses the analysis of the entries that are the same in `previous`."""

    def __init__(
        self, entries: Iterable[CatalogEntry], leagues: LeagueTeams, previous: EventNameIndex | None = None
    ) -> None:
        self.entries = sorted(entries, key=get_sort_key)
        """The latest first."""
        reusable = previous._analyses if previous else {}
        self._analyses: dict[str, tuple[EventNames, set[str], set[str]]] = {}
        postings, self._date_postings = defaultdict[str, list[int]](list), defaultdict[str, set[int]](set)
        for rank, entry in enumerate(self.entries):
            analysis = reusable.get(entry.event.id)
            if analysis is None or analysis[0].entry is not entry:
                names = EventNames(entry, leagues)
                analysis = names, names.list_index_keys(), list_date_keys(entry.event.start, entry.event.end)
            self._analyses[entry.event.id] = analysis
            for key in analysis[1]:
                postings[key].append(rank)
            for key in analysis[2]:
                self._date_postings[key].add(rank)
        self._postings, self._names_by_affix = dict(postings), defaultdict[str, list[str]](list)
        for key in filter(str.isalpha, postings):
            for affix in _list_affixes(key):
                self._names_by_affix[affix].append(key)
        self._names = [self._analyses[entry.event.id][0] for entry in self.entries]
        self._by_id = {name: entry for entry in self.entries for name in entry.former_ids}
        self._by_id |= {entry.event.id: entry for entry in self.entries}
        self.team_keys = leagues.name_keys | {
            key for names in self._names for key, name in names.sides.items() if name.is_sufficient
        }

    def get_entry(self, event_id: str) -> CatalogEntry | None:
        return self._by_id.get(event_id)

    def find_matches(
        self, query: EventQuery, explicit: bool, latest_at: float | None = None, day: date | None = None
    ) -> list[NameMatch]:
        """Return the entries that `query` refers to. If there are none, correct its typos and try again.

        With `latest_at`, only the latest by that time are examined, the latest of those on the dates of `query`, and
        those that start within `DAY_MARGIN_S` of `day`. So the work does not grow with the catalog.
        """
        for reading in self._iter_spellings(query):
            if not (word_counts := self._count_words(reading)):
                continue
            ranks, matches = sorted(word_counts), dict[int, NameMatch | None]()
            if latest_at is not None:
                ranks = ranks[bisect_left(ranks, self._find_rank(latest_at + LEAD_S)) :]
                ranks.sort(key=word_counts.__getitem__, reverse=True)
                matches = self._match_latest(reading, ranks, explicit)
                if reading.dates != ANY_DATE:
                    matches |= self._match_latest(reading, self._filter_by_dates(ranks, reading), explicit)
                ranks = list(filter(word_counts.__contains__, self._find_day_ranks(day))) if day else []
            for rank in ranks:
                matches[rank] = matches.get(rank) or match_event(reading, self._names[rank], self.team_keys, explicit)
            if found := [match for _, match in sorted(matches.items()) if match]:
                return found
        return []

    def _match_latest(self, query: EventQuery, ranks: list[int], explicit: bool) -> dict[int, NameMatch | None]:
        """Match the first `MAX_CANDIDATES` of `ranks`, except games that a card would neither show nor list."""
        matches, starts = {}, list[float]()
        for rank in ranks[:MAX_CANDIDATES]:
            event = self.entries[rank].event
            if not (event.sides and len(starts) > MAX_OTHERS and event.end < min(starts)):
                matches[rank] = match = match_event(query, self._names[rank], self.team_keys, explicit)
                starts += [event.start] if match else []
        return matches

    def _filter_by_dates(self, ranks: list[int], query: EventQuery) -> list[int]:
        """Return those of `ranks` that have each part of the dates of `query`."""
        for keys in query.dates.list_key_groups():
            postings = [self._date_postings.get(key, ()) for key in keys]
            ranks = [rank for rank in ranks if rank in postings[0] or rank in postings[-1]]
        return ranks

    def _find_day_ranks(self, day: date) -> range:
        start = get_day_start(day)
        return range(self._find_rank(start + DAY_MARGIN_S), self._find_rank(start - DAY_MARGIN_S))

    def _find_rank(self, time: float) -> int:
        """Return the index in `entries` of the latest one that starts at `time` or earlier."""
        return bisect_left(self.entries, -time, key=lambda entry: -entry.event.start)

    def _count_words(self, query: EventQuery) -> Counter[int]:
        """Return how many words of `query` are among the indexed names of each entry, by its index in `entries`.

        An entry that lacks a team of `query` cannot match, and is omitted.
        """
        texts = [word.text for word in query.words]
        ranks_by_word: list[set[int]] = [set() for _ in texts]
        for start, text in enumerate(texts):
            halves = None if text in self._postings else split_tag(text, self._postings.__contains__)
            for key in (truncate_word(text), *(halves or ())):
                ranks_by_word[start].update(self._postings.get(key, ()))
            for stop in range(start + 1, min(start + MAX_NAME_WORDS, len(texts)) + 1):
                if postings := self._postings.get("".join(texts[start:stop])):
                    for ranks in ranks_by_word[start:stop]:
                        ranks.update(postings)
        pairs = zip(query.words, ranks_by_word, strict=True)
        if required := [ranks for word, ranks in pairs if word.text in self.team_keys and not word.roles]:
            candidates = set.intersection(*required)
            ranks_by_word = [ranks & candidates for ranks in ranks_by_word]
        return Counter(chain.from_iterable(ranks_by_word))

    def _iter_spellings(self, query: EventQuery) -> Iterator[EventQuery]:
        yield query
        if len(query.content_words) <= MAX_CORRECTED_QUERY_WORDS:
            words = tuple(map(self._correct_word, query.words))
            if words != query.words:
                yield replace(query, words=words)

    def _correct_word(self, word: EventQueryWord) -> EventQueryWord:
        """Return `word` as the indexed name that is one edit from it, unless it is a name or a word of the language."""
        text = word.text
        if word.roles or word.is_hashtag or text in self._postings or text in self.team_keys or not text.isalpha():
            return word
        if not MIN_CORRECTED_CHARS <= len(text) <= MAX_CORRECTED_CHARS:
            return word
        if load_word_frequencies("en").get_zipf(text) > MAX_TYPO_ZIPF:
            return word
        from rapidfuzz.distance import OSA  # Deferred, because it would slow the start of every command.

        similar = {name for affix in _list_affixes(text) for name in self._names_by_affix.get(affix, ())}
        names = sorted(name for name in similar if OSA.distance(text, name, score_cutoff=1) == 1)
        return replace(word, text=max(names, key=lambda name: len(self._postings[name]), default=text))


def get_sort_key(entry: CatalogEntry) -> tuple[float, str]:
    return -entry.event.start, entry.event.id


def _list_affixes(word: str) -> tuple[str, str]:
    """Return the ends of `word`. In a word of `MIN_CORRECTED_CHARS`, one edit cannot change both."""
    return f"{word[:2]}-", f"-{word[-2:]}"
