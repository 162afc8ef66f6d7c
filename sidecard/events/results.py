"""The results of event resolution, and event ids."""

import re
from datetime import UTC, date, datetime

from msgspec import Struct

from sidecard.engines.base import CountResult, RecordFilter
from sidecard.mappings.events import CatalogEntry
from sidecard.records import Event

LEAD_S = 900
"""A match begins at least this long before its event."""
TAIL_S = 1200
"""A match goes on this long after its event, for the posts that give the result."""
MAX_OTHERS = 4
"""The number of other matching events that a card lists."""

_ID = re.compile(r"([0-9a-z_.-]{1,400})-(\d{4}-\d\d-\d\d)(?:-\d)?")
_ESCAPE = re.compile(r"_([0-9a-f]{1,5})_")


class DetectedEvent(Struct, frozen=True):
    """An event that `detect_events` found."""

    event: Event
    post_filter: RecordFilter
    """Selects the event's posts, with `LEAD_S` and `TAIL_S` around it. A thread's has no `word_groups`."""
    names: dict[str, float]
    """The lower-case words and phrases that distinguish the event's posts, with the ratio of posts that use each."""
    tags: tuple[str, ...]
    """The hashtags in lower case, without `#`, the most frequent first."""
    post_count: int
    """The number of posts that `post_filter` selects. A repost counts if its original does."""


class EventMatch(Struct, frozen=True):
    event: Event
    match: RecordFilter
    """The event's posts, window included."""
    others: tuple[Event, ...] = ()
    """Other meetings of the same sides, or other days of the same tag."""
    count: CountResult | None = None
    """The count of `match` when the catalog stored the event, if that still holds."""
    is_archived: bool = False
    former_ids: tuple[str, ...] = ()


class NoEventMatch(Struct, frozen=True):
    reason: str
    final: bool = False
    """The query wants something else, so no context follows either."""
    candidates: tuple[CatalogEntry, ...] = ()
    """The events that the query fits, if it fits several."""


def get_utc_date(timestamp: float) -> date:
    return datetime.fromtimestamp(timestamp, UTC).date()


def get_day_start(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()


def build_event_id(names: tuple[str, ...], start: float, ordinal: int = 1) -> str:
    """Return `giants-steelers-2016-12-04`. A dot joins a name's words, and a day's second event ends in `-2`."""
    safe = (re.sub(r"[^0-9a-z.]", lambda odd: f"_{ord(odd[0]):x}_", name.replace(" ", ".")) for name in names)
    return "-".join([*safe, get_utc_date(start).isoformat(), *([str(ordinal)] if ordinal > 1 else [])])


def parse_event_id(event_id: str) -> tuple[tuple[str, ...], date] | None:
    """Return the names and the day that `make_id` was given."""
    parts = _ID.fullmatch(event_id)
    if not parts:
        return None
    try:
        day = date.fromisoformat(parts[2])
    except ValueError:
        return None
    return tuple(_ESCAPE.sub(lambda odd: chr(int(odd[1], 16)), parts[1]).replace(".", " ").split("-")), day


def build_event_filter(event: Event, words: tuple[str, ...], now: float) -> RecordFilter:
    """Return the event's posts: those with one of the words or, without words, all in its time."""
    end = now if event.live else min(now, event.end + TAIL_S)
    return RecordFilter((words,) if words else (), start=(event.start - LEAD_S) // 300 * 300, end=end)
