"""Resolution of a query or an event id to an entry of the catalog."""

from collections.abc import Container, Iterator, Sequence
from datetime import date
from itertools import islice
from typing import Protocol

from msgspec import Struct

from sidecard.events.name_matching import NameMatch
from sidecard.events.query_dates import ANY_DATE, DAY_S
from sidecard.events.query_parser import EventQuery, parse_event_query
from sidecard.events.results import MAX_OTHERS, NoEventMatch, get_day_start, parse_event_id
from sidecard.mappings.events import CatalogEntry

TIMEZONE_TOLERANCE_S = 14 * 3600
"""A day in any time zone lies within this of that day in UTC."""
MAX_LISTED_EVENTS = 20
MIN_RIVAL_EVIDENCE_RATIO = 0.5
"""A simultaneous game with this much of the best match's evidence makes a query ambiguous."""
AFTERMATH_S, MIN_CITED_EVIDENCE_RATIO = 14 * DAY_S, 4

NO_EVENT_NAMED = "no event named"
_NON_INFORMATIONAL = NoEventMatch("the query wants something other than the game", final=True)


class EventSource(Protocol):
    """The events that are known at the time `now`."""

    now: float

    @property
    def team_keys(self) -> Container[str]: ...

    def find_matches(self, query: EventQuery, explicit: bool, day: date | None) -> list[NameMatch]:
        """Return the entries whose names fit `query`. Those that contradict its dates or `day` may be omitted."""

    def get_entry(self, event_id: str) -> CatalogEntry | None: ...

    def iter_entries(self) -> Iterator[CatalogEntry]:
        """Yield all entries, the latest first."""


class ResolvedEvent(Struct, frozen=True):
    entry: CatalogEntry
    others: tuple[CatalogEntry, ...] = ()
    """Other events that the query fits, the latest first."""


def resolve_query(
    source: EventSource, text: str, day: date | None = None, explicit: bool = False
) -> ResolvedEvent | NoEventMatch:
    """Return the event that `text` means on `day`. `explicit` says that a timeline was requested."""
    failures = []
    for query in parse_event_query(text, explicit):
        result = _resolve_reading(source, query, day, explicit)
        if isinstance(result, ResolvedEvent):
            return result
        failures.append(result)
    return next((failure for failure in failures if failure.reason != NO_EVENT_NAMED), NoEventMatch(NO_EVENT_NAMED))


def resolve_event_id(source: EventSource, event_id: str) -> ResolvedEvent | NoEventMatch:
    """Return the event that has or had `event_id`. An id that the catalog lacks is read as its names and its day."""
    entry = source.get_entry(event_id)
    if entry is None and (parsed := parse_event_id(event_id)):
        names, day = parsed
        query = parse_event_query(" vs ".join(names) if len(names) > 1 else f"#{names[0]}", explicit=True)[-1]
        matches = [match for match in source.find_matches(query, True, day) if not match.has_foreign_words]
        entries = sorted((match.names.entry for match in matches), key=lambda entry: entry.event.start)
        # Another release may have placed the start a little earlier or later, across midnight.
        entries = [entry for entry in entries if _compute_day_distance(entry, day) <= 3600]
        ordinal = int(event_id.rpartition(day.isoformat())[2].lstrip("-") or 1)
        with_id = [entry for entry in entries if event_id in (entry.event.id, *entry.former_ids)]
        entry = next(iter(with_id or entries[ordinal - 1 :]), None)
    return ResolvedEvent(entry) if entry else NoEventMatch("no event has that id", final=True)


def iter_matching_entries(source: EventSource, text: str) -> Iterator[CatalogEntry]:
    """Yield the events of any age that all the words of `text` fit, the latest first."""
    for query in parse_event_query(text, explicit=True):
        if query.content_words:
            matches = source.find_matches(query, True, None)
            found = [match.names.entry for match in matches if not match.has_foreign_words]
            entries = iter(sorted(found, key=lambda entry: (-entry.event.start, entry.event.id)))
        else:
            entries = source.iter_entries()
        entries = (entry for entry in entries if _fits_constraints(entry, query, None, source.now))
        if first := next(entries, None):
            yield first
            yield from entries
            return


def _resolve_reading(
    source: EventSource, query: EventQuery, day: date | None, explicit: bool
) -> ResolvedEvent | NoEventMatch:
    now, content_words = source.now, query.content_words
    matches = source.find_matches(query, explicit, day) if content_words or query.has_role("game_terms") else []
    names_team = any(word in source.team_keys for word in content_words)
    if query.has_role("non_informational") and not explicit:
        is_final = names_team or any(match.is_non_informational for match in matches)
        matches = [match for match in matches if not match.is_non_informational]
        if not matches:
            return _NON_INFORMATIONAL if is_final else NoEventMatch(NO_EVENT_NAMED)
    if not (matches or content_words):
        return _list_games(source, query, day)
    dated = [
        match
        for match in matches
        if query.dates.matches_event(match.names.entry.event.start, match.names.entry.event.end, now)
        and _compute_day_distance(match.names.entry, day) <= TIMEZONE_TOLERANCE_S
    ]
    if eligible := [match for match in dated if day or match.is_specific or _is_news(match.names.entry, now)]:
        return _select_match(eligible, matches, day, now)
    if dated:
        return NoEventMatch("one side or subject alone names only an event of the last day")
    requests_game = (len(content_words) > 1 or query.has_role("game_terms")) and not query.has_role("number")
    if matches or explicit or (requests_game and all(word in source.team_keys for word in content_words)):
        return NoEventMatch("no such event on that day" if day or query.dates != ANY_DATE else "no such event")
    return NoEventMatch(NO_EVENT_NAMED)


def _select_match(
    eligible: Sequence[NameMatch], matches: Sequence[NameMatch], day: date | None, now: float
) -> ResolvedEvent | NoEventMatch:
    """Return the nearest to `day` of `eligible`, or else the latest, unless a simultaneous game fits as well."""
    latest = min(eligible, key=lambda match: (_compute_day_distance(match.names.entry, day), -_get_start(match)))
    if day is None and not latest.names.sides:
        latest = max((match for match in eligible if _is_cited_by(match, latest)), key=_get_start, default=latest)
    period = latest.names.entry.event
    simultaneous = [
        match
        for match in eligible
        if match.names.entry.event.start <= period.end and period.start <= match.names.entry.event.end
    ]
    best = max(simultaneous, key=lambda match: (match.is_specific, match.evidence * match.names.entry.post_count))
    competitors = [
        match
        for match in simultaneous
        if match.names.sides
        and match.is_specific == best.is_specific
        and match.evidence >= MIN_RIVAL_EVIDENCE_RATIO * best.evidence
    ]
    if len(competitors) > 1 and best in competitors:
        entries = tuple(match.names.entry for match in sorted(competitors, key=_get_start, reverse=True))
        return NoEventMatch("the query fits several events", best.is_specific, entries[:MAX_LISTED_EVENTS])
    others = sorted((match for match in matches if match is not best), key=_get_start, reverse=True)
    return ResolvedEvent(best.names.entry, tuple(match.names.entry for match in others[:MAX_OTHERS]))


def _is_cited_by(earlier: NameMatch, later: NameMatch) -> bool:
    """Return whether the query names a recent event, and fits `later` only because its posts refer to that one."""
    is_recent = earlier.names.entry.event.end > _get_start(later) - AFTERMATH_S
    is_stronger = not later.is_specific or earlier.evidence > MIN_CITED_EVIDENCE_RATIO * later.evidence
    return is_recent and earlier.is_specific and is_stronger


def _list_games(source: EventSource, query: EventQuery, day: date | None) -> ResolvedEvent | NoEventMatch:
    """Answer a query that names no event, but may request a sport's games, as `nfl scores` does."""
    has_request = query.has_role("game_terms", "event_terms")
    if query.has_role("personal", "number") or not (query.sports or query.has_role("game_terms")):
        return NoEventMatch(NO_EVENT_NAMED)
    games = (entry for entry in source.iter_entries() if entry.event.sides or entry.event.sport)
    entries = tuple(
        islice((game for game in games if _fits_constraints(game, query, day, source.now)), MAX_LISTED_EVENTS)
    )
    is_specific = has_request and bool(query.sports)
    leagues = [word.text for word in query.words if "league" in word.roles]
    intended = entries if has_request else [entry for entry in entries if leagues and _is_news(entry, source.now)]
    if (
        query.sports
        and len(intended) == 1
        and all(league in (*intended[0].names, *intended[0].tags) for league in leagues)
    ):
        return ResolvedEvent(intended[0])
    if entries:
        reason = "the query fits several events" if entries[1:] else "the query names only a sport"
        return NoEventMatch(reason, is_specific, entries)
    return NoEventMatch("no such event" if is_specific else NO_EVENT_NAMED)


def _fits_constraints(entry: CatalogEntry, query: EventQuery, day: date | None, now: float) -> bool:
    event = entry.event
    return (
        (not query.sports or event.sport in query.sports)
        and query.dates.matches_event(event.start, event.end, now)
        and _compute_day_distance(entry, day) <= TIMEZONE_TOLERANCE_S
    )


def _get_start(match: NameMatch) -> float:
    return match.names.entry.event.start


def _is_news(entry: CatalogEntry, now: float) -> bool:
    return entry.event.live or entry.event.end >= now - DAY_S


def _compute_day_distance(entry: CatalogEntry, day: date | None) -> float:
    """Return how many seconds before or after `day` the event began."""
    if day is None:
        return 0
    return max(0, get_day_start(day) - entry.event.start, entry.event.start - get_day_start(day) - DAY_S + 1)
