"""Queries against hand-written catalog entries."""

import re
from datetime import date, timedelta

import pytest

from sidecard.demo.game import DEFAULT_START as START
from sidecard.events import name_index
from sidecard.events.event_names import LeagueTeams
from sidecard.events.name_index import EventNameIndex
from sidecard.events.name_matching import match_event
from sidecard.events.query_parser import parse_event_query
from sidecard.events.resolver import NO_EVENT_NAMED, ResolvedEvent, resolve_event_id, resolve_query
from sidecard.events.results import MAX_OTHERS, NoEventMatch, build_event_id, get_utc_date, parse_event_id
from sidecard.mappings.events import CatalogEntry
from sidecard.profiles.loader import load_profiles
from sidecard.records import Event, Side

HOUR, DAY = 3600, 86400
LATER = START + 60 * DAY
FIRST, REMATCH = "jets-steelers-2025-11-16", "jets-steelers-2025-12-07"
LEAGUES = LeagueTeams(load_profiles())


def build_entry(title, start, names, tags=(), sport=None, id_names=None):
    sides = tuple(Side(name, (name.lower(),)) for name in title.split(" vs ")) if " vs " in title else ()
    event_id = build_event_id(id_names or tuple(sorted(side.name.lower() for side in sides)), start)
    event = Event(event_id, title, start, start + 3 * HOUR, sides=sides, sport=sport)
    return CatalogEntry(event, {"start": start, "end": event.end}, names, tags, 1000, 0, event.end)


def build_game(title, start, tags=(), sport="american_football"):
    return build_entry(title, start, {"touchdown": 0.2, "okafor": 0.1} | dict.fromkeys(tags, 0.3), tags, sport)


DEBATE_NAMES = {"ames": 0.4, "brook": 0.3, "mayordebate": 0.9, "debate": 0.2, "tarnby": 0.1, "tdbx": 0.05}
DEBATE_NAMES |= {f"topic{n}": 0.02 for n in range(10)} | {"dana ames": 0.01, "schools": 0.01, "senators": 0.01}
ENTRIES = [
    build_game("Jets vs Steelers", START, ("nyjvspit", "harvestbowl")),
    build_game("Jets vs Steelers", START + 21 * DAY, ("nyjvspit", "gojets")),
    build_game("Bears vs Lions", START, ("chivsdet", "harvestbowl")),
    build_game("Badgers vs Sea Otters", START + 7 * DAY),
    build_game("Real Madrid vs Barcelona", START - DAY, ("elclásico",), "soccer"),
    build_game("Giants vs Cardinals", START - 2 * DAY, sport=None),
    build_entry("Ames–Brook debate", START - 5 * DAY, DEBATE_NAMES, ("mayordebate",), id_names=("ames",)),
    build_entry("Super Saturday", START - 8 * DAY, {"vote": 0.3}, id_names=("vote",)),
]


class FixedSource:
    def __init__(self, now, entries=ENTRIES):
        self.now, self._index = now, EventNameIndex([e for e in entries if e.event.start <= now], LEAGUES)
        self.team_keys, self.get_entry = self._index.team_keys, self._index.get_entry

    def find_matches(self, query, explicit, day):
        return self._index.find_matches(query, explicit)

    def iter_entries(self):
        return iter(self._index.entries)


def resolve_id(query, now=LATER, **options):
    """Return the id of the event that `query` gets, or the reason for none."""
    result = resolve_query(FixedSource(now), query, **options)
    return result.entry.event.id if isinstance(result, ResolvedEvent) else result.reason


@pytest.mark.parametrize(
    "query",
    [
        *("jets steelers", "Steelers vs. Jets", "jets steelers score", "#NYJvsPIT", "pitvsnyj", "NYJ v PIT"),
        *("pittsburgh new york", "New York Jets @ Pittsburgh Steelers", "who won the Jets-Steelers game?"),
        *("jets steelers nfl football", "jets steelers 17-24", "steelers score", "steelers last game"),
        *(
            "who won the jets game",
            "did the jets win",
            "jets steelers 2025",
            "jets steelers dec 7",
            "jets steelers 7th of December 2025",
        ),
        *("jets steelers 12/7", "jets steelers 7/12/25", "jets steelers box score", "stelers jets", "jets steleers"),
    ],
)
def test_resolve_query_returns_latest_meeting(query):
    result = resolve_query(FixedSource(LATER), query)
    assert (result.entry.event.id, [other.event.id for other in result.others]) == (REMATCH, [FIRST])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("jets steelers nov 16", FIRST),
        ("steelers 2025-11-16", FIRST),
        ("jets steelers november", FIRST),
        ("otters badgers", "badgers-sea.otters-2025-11-23"),
        ("barcelona madrid goals", "barcelona-real.madrid-2025-11-15"),
        ("el clasico", "barcelona-real.madrid-2025-11-15"),
        ("giants cardinals", "cardinals-giants-2025-11-14"),
        ("#MayorDebate", "ames-2025-11-11"),
        ("mayor debate 2025", "ames-2025-11-11"),
        ("ames brook debate", "ames-2025-11-11"),
        ("tarnby debates", "ames-2025-11-11"),
        ("super saturday", "vote-2025-11-08"),
    ],
)
def test_resolve_query_finds_event_at_any_later_time(query, expected):
    assert resolve_id(query) == expected


@pytest.mark.parametrize(
    "query",
    [
        *("good game", "touchdown", "okafor", "touchdown okafor", "jets okafor", "pittsburgh", "#blackout", ""),
        *("pittsburgh to new york", "jets steelers game 1", "jets 737", "jets soccer", "beers lions", "real estate"),
        *("my uncle flew the jets over the steelers stadium", "i am so jets", "jets steelers " * 500),
        *("ames", "dana ames", "schools", "tarnby game", "ames bakery", "tarnby senators", "new york giants cardinals"),
    ],
)
def test_resolve_query_allows_context_for_other_queries(query):
    for now in (START - 5 * DAY + 4 * HOUR, START + 4 * HOUR, LATER):
        assert resolve_query(FixedSource(now), query) == NoEventMatch(NO_EVENT_NAMED)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("jets bears", "no such event"),
        ("bulls pistons", "no such event"),
        ("jets steelers 11/13", "no such event on that day"),
        ("jets steelers 2019", "no such event on that day"),
        ("jets steelers today", "no such event on that day"),
        ("jets steelers friday", "no such event on that day"),
        ("steelers 2025", "one side or subject alone names only an event of the last day"),
        ("steelers", "one side or subject alone names only an event of the last day"),
        ("nba scores", "no such event"),
    ],
)
def test_resolve_query_gives_true_reason(query, expected):
    assert resolve_query(FixedSource(LATER), query) == NoEventMatch(expected)


@pytest.mark.parametrize("query", ["jets steelers tickets", "steelers jersey", "otters badgers odds", "bulls tickets"])
def test_resolve_query_rejects_non_informational_intent(query):
    expected = NoEventMatch("the query wants something other than the game", final=True)
    assert resolve_query(FixedSource(LATER), query) == expected


@pytest.mark.parametrize(
    ("query", "start"),
    [("steelers", START), ("jets football", START), ("#gojets", START + 21 * DAY), ("tdbx", START - 5 * DAY)],
)
def test_resolve_query_matches_one_name_until_day_after_event(query, start):
    assert resolve_query(FixedSource(start + 23 * HOUR), query).entry.event.start == start
    assert isinstance(resolve_query(FixedSource(start + 29 * HOUR), query), NoEventMatch)
    assert resolve_query(FixedSource(start + 29 * HOUR), query, explicit=True).entry.event.start == start


def test_resolve_query_prefers_named_event_to_later_one_that_mentions_it():
    flood = build_entry("Harbor flood", START, {"harbor": 0.5, "flood": 0.4}, id_names=("harbor",))
    fire = build_entry("Mill fire", START + 3 * DAY, {"mill": 0.5, "harbor": 0.1, "flood": 0.1}, id_names=("mill",))
    assert resolve_query(FixedSource(fire.event.end, [flood, fire]), "harbor flood").entry is flood


def test_resolve_query_reads_name_and_noun_of_title_as_description_even_if_they_form_a_tag():
    names = {"harbor": 0.5, "regatta": 0.4, "fire": 0.4, "harbor fire": 0.2}
    fire = build_entry("Harbor Regatta fire", START, names, id_names=("harbor",))
    assert resolve_query(FixedSource(START + 30 * DAY, [fire]), "harbor fire").entry is fire


def test_find_matches_examines_latest_candidates_with_most_words():
    others = [build_game("Jets vs Bears", START + days * DAY) for days in range(1, 60)]
    index, [query] = EventNameIndex([ENTRIES[0], *others], LEAGUES), parse_event_query("jets steelers")
    assert [match.names.entry for match in index.find_matches(query, False, LATER)] == [ENTRIES[0]]
    matches = index.find_matches(parse_event_query("jets score")[0], False, START + 40 * DAY)
    assert [match.names.entry for match in matches] == others[39::-1][: MAX_OTHERS + 1]


def test_resolve_query_reads_league_as_its_only_recent_game_if_posts_name_it():
    game = build_game("Jets vs Bears", START, ("nfl",))
    assert resolve_query(FixedSource(START + HOUR, [game]), "nfl").entry is game
    assert resolve_query(FixedSource(START - DAY + HOUR), "epl scores").candidates == (ENTRIES[4],)


def test_resolve_query_matches_day_within_14_hours():
    day = get_utc_date(START)  # The game begins at 18:00.
    assert resolve_id("jets steelers", day=day + timedelta(1)) == FIRST
    assert resolve_id("jets steelers tonight", START + 5 * HOUR) == FIRST
    for distant_day in (day - timedelta(1), date.min, date.max):
        assert resolve_id("jets steelers", day=distant_day) == "no such event on that day"


@pytest.mark.parametrize(("query", "count"), [("nfl scores", 4), ("nfl scores nov 16", 2), ("#HarvestBowl", 2)])
def test_resolve_query_lists_events_when_several_fit(query, count):
    result = resolve_query(FixedSource(LATER), query)
    assert (result.reason, result.final, len(result.candidates)) == ("the query fits several events", True, count)


def test_resolve_event_id_reads_unknown_id_as_names_and_day():
    source = FixedSource(LATER)
    assert resolve_event_id(source, FIRST).entry is ENTRIES[0]
    assert resolve_event_id(source, "mayordebate-2025-11-11").entry.event.id == "ames-2025-11-11"
    assert resolve_event_id(source, "badgers-otters-2025-11-23").entry is ENTRIES[3]


@pytest.mark.parametrize(
    "event_id", ["", "jets-steelers-2025-11-17", f"{FIRST}-2", "jets-2025-13-01", "--2025-11-16", "_d800_-2025-11-16"]
)
def test_resolve_event_id_rejects_unknown_id(event_id):
    assert resolve_event_id(FixedSource(LATER), event_id) == NoEventMatch("no event has that id", final=True)


def test_build_event_id_is_url_safe_and_reversible():
    names = ("бока", "são paulo")
    assert re.fullmatch(r"[\w.-]+", build_event_id(names, START), re.ASCII)
    assert parse_event_id(build_event_id(names, START, 2)) == (names, get_utc_date(START))


def test_find_matches_with_day_examines_that_day_and_a_bounded_number_of_other_entries():
    entries = [build_game("Jets vs Steelers", START - week * 7 * DAY) for week in range(100)]
    (query, *_), oldest = parse_event_query("jets steelers", False), entries[-1]
    matches = EventNameIndex(entries, LEAGUES).find_matches(query, False, LATER, get_utc_date(oldest.event.start))
    assert [match.names.entry for match in matches] == [*entries[: MAX_OTHERS + 1], oldest]


@pytest.mark.parametrize(
    "text", ["jets steelers 2024-06-02", "steelers jets june 2", "jets 2023", "jets 2/6", "steelers"]
)
def test_find_matches_with_dates_resolves_as_if_all_entries_were_examined(text, monkeypatch):
    titles = ["Jets vs Steelers", "Jets vs Bears", "Lions vs Steelers", "Bears vs Lions"]
    source = FixedSource(LATER, [build_game(titles[week % 4], START - week * 7 * DAY) for week in range(200)])
    expected, examined = resolve_query(source, text), []
    monkeypatch.setattr(name_index, "match_event", lambda *args: examined.append(args) or match_event(*args))
    source.find_matches = lambda query, explicit, day: source._index.find_matches(query, explicit, LATER, day)
    assert resolve_query(source, text) == expected
    assert 0 < len(examined) <= 2 * name_index.MAX_CANDIDATES
