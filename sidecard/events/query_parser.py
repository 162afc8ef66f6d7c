"""Parsing of a query into the words that identify an event, and what the other words request."""

import re
from functools import cache

from msgspec import Struct

from sidecard.events.query_dates import ANY_DATE, DateConstraint, extract_dates
from sidecard.text import get_stop_words, strip_accents, words
from sidecard.text.posts import find_hashtags
from sidecard.text.resources import load_toml

MAX_WORDS = 16
"""A longer query is a post, not a request for an event."""
MAX_PHRASE_WORDS = 3

_POSSESSIVE = re.compile(r"['’]s\b")


class EventQueryWord(Struct, frozen=True):
    text: str
    """In lower case, without accents."""
    original: str
    """In lower case, with its accents."""
    roles: frozenset[str] = frozenset()
    """The lists of `query_words.toml` that contain the word, and "stop" or "number". Empty for a content word."""
    is_hashtag: bool = False
    is_upper_case: bool = False


class EventQuery(Struct, frozen=True):
    words: tuple[EventQueryWord, ...] = ()
    dates: DateConstraint = ANY_DATE
    sports: frozenset[str] = frozenset()
    """The sports that fit every sport word of the query. Empty if it has none."""

    def has_role(self, *roles: str) -> bool:
        return any(not word.roles.isdisjoint(roles) for word in self.words)

    @property
    def content_words(self) -> list[str]:
        return [word.text for word in self.words if not word.roles]


def split_name(text: str) -> list[str]:
    """Return the words of `text` in the form in which queries and event names are compared."""
    return _split_words(text) if text.isascii() else list(map(strip_accents, _split_words(text)))


def _split_words(text: str) -> list[str]:
    return words(_POSSESSIVE.sub("", text))


def parse_event_query(query: str, explicit: bool = False) -> list[EventQuery]:
    """Return the readings of `query`: with its time expressions as dates, then as names (`super saturday`).

    A query of more than `MAX_WORDS` has none, unless `explicit` says that a timeline was requested.
    """
    if len(query.split()) > MAX_WORDS and not explicit:
        return []
    remainder, dates = extract_dates(query)
    readings = [_parse_words(remainder, dates)]
    has_day = any(day for _, day in dates.month_days)  # Read as names, `11/13` would pass for a score.
    return readings if dates == ANY_DATE or has_day else [*readings, _parse_words(query, ANY_DATE)]


@cache
def _load_roles() -> dict[str, frozenset[str]]:
    """Return the roles of each listed word and phrase. A sport word has "sport" and "sport:NAME"."""
    lists = dict(load_toml("sidecard.events", "query_words.toml"))
    sports = lists.pop("sports")
    lists |= {f"sport:{sport}": terms for sport, terms in sports.items()}
    lists |= {"sport": " ".join(sports.values()), "stop": " ".join(get_stop_words())}
    roles: dict[str, frozenset[str]] = {}
    for role, terms in lists.items():
        for term in terms.split():
            phrase = term.replace("_", " ")
            roles[phrase] = roles.get(phrase, frozenset()) | {role}
    return roles


def _parse_words(text: str, dates: DateConstraint) -> EventQuery:
    originals, phrase_roles = _split_words(text)[: 4 * MAX_WORDS], _load_roles()
    tokens = list(map(strip_accents, originals))
    hashtag_words = {word for tag in find_hashtags(text) for word in split_name(tag)}
    roles = [frozenset({"number"} if token.isdecimal() else ()) for token in tokens]
    for start in range(len(tokens)):
        for stop in range(start + 1, min(start + MAX_PHRASE_WORDS, len(tokens)) + 1):
            if added := phrase_roles.get(" ".join(tokens[start:stop])):
                roles[start:stop] = [existing | added for existing in roles[start:stop]]
    sport_sets = [{role[6:] for role in each if role.startswith("sport:")} for each in roles if "sport" in each]
    return EventQuery(
        tuple(
            EventQueryWord(token, original, each, token in hashtag_words, token.upper() in text)
            for token, original, each in zip(tokens, originals, roles, strict=True)
        ),
        dates,
        frozenset(set.intersection(*sport_sets) if sport_sets else ()),
    )
