"""The time expressions of a query, such as `dec 4`, `11/13`, `2016` and `last night`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from msgspec import Struct

DAY_S = 86_400
MAX_HOURS_BEHIND_UTC, MAX_HOURS_AHEAD_OF_UTC = 10, 5
"""An event is given the dates that it has between these time zones. Further east, its UTC date is among them."""
RECENT_S = 2 * DAY_S
"""How long ago an event of "today" or "yesterday" may have ended."""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept)"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_PATTERNS = tuple(
    re.compile(rf"(?i)(?<![\w#/]){pattern}(?![\w/])")
    for pattern in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/]{_DAY}",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)(?:/(?P<year>\d\d(?:\d\d)?))?",
        rf"(?P<first>\d\d?)[-.](?P<second>\d\d?)[-.]{_YEAR}",
        rf"{_MONTH}\.? {_DAY}(?:,? {_YEAR})?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH}(?:,? {_YEAR})?",
        _YEAR,
        rf"(?:(?:last|this) )?(?P<weekday>{'|'.join(_WEEKDAYS)})(?: night)?",
        r"(?P<recent>today|tonight|yesterday|last night|this (?:morning|afternoon|evening)|(?:right )?now)",
    )
)
_MAY_HAVE_TIME = re.compile(
    rf"(?i)\d|day|night|now|this |\b(?:{'|'.join(name[:3] for name in _MONTHS)})",
)


class DateConstraint(Struct, frozen=True):
    """What a query says about the date of its event. The default accepts any."""

    year: int | None = None
    month_days: tuple[tuple[int, int | None], ...] = ()
    """Alternatives of a month and an optional day: `4/12` has two."""
    weekday: int | None = None
    is_recent: bool = False

    def matches_event(self, start: float, end: float, now: float) -> bool:
        if self.is_recent and end < now - RECENT_S:
            return False
        groups = self.list_key_groups()
        return not groups or any(
            all(not keys.isdisjoint(group) for group in groups) for keys in map(_get_day_keys, _list_days(start, end))
        )

    def list_key_groups(self) -> list[list[str]]:
        """Return a group of alternative keys for each part of the constraint. A matching day has one of each."""
        groups = [
            [] if self.year is None else [f"year {self.year}"],
            [] if self.weekday is None else [f"weekday {self.weekday}"],
            [f"{month}/{day}" for month, day in self.month_days],
        ]
        return list(filter(None, groups))


ANY_DATE = DateConstraint()


def list_date_keys(start: float, end: float) -> set[str]:
    """Return the keys of all days of an event from `start` to `end`, as in `DateConstraint.list_key_groups`."""
    return set().union(*map(_get_day_keys, _list_days(start, end)))


def _list_days(start: float, end: float) -> list[date]:
    first = datetime.fromtimestamp(start - MAX_HOURS_BEHIND_UTC * 3600, UTC).date()
    last = datetime.fromtimestamp(max(start + MAX_HOURS_AHEAD_OF_UTC * 3600, end), UTC).date()
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


@lru_cache(maxsize=4096)
def _get_day_keys(day: date) -> frozenset[str]:
    return frozenset((f"year {day.year}", f"weekday {day.weekday()}", f"{day.month}/{day.day}", f"{day.month}/{None}"))


def extract_dates(query: str) -> tuple[str, DateConstraint]:
    """Return `query` without its time expressions, and the constraint that they express."""
    if not _MAY_HAVE_TIME.search(query):
        return query, ANY_DATE
    parts: dict[str, str] = {}
    for pattern in _PATTERNS:
        if (match := pattern.search(query)) and not parts.keys() & (found := _get_groups(match)).keys():
            parts |= found
            query = f"{query[: match.start()]} {query[match.end() :]}"
    year = int(parts["year"]) if "year" in parts else None
    if year is not None and year < 100:
        year += 2000
    weekday = _WEEKDAYS.index(parts["weekday"]) if "weekday" in parts else None
    return query, DateConstraint(year, _parse_month_days(parts), weekday, "recent" in parts)


def _get_groups(match: re.Match[str]) -> dict[str, str]:
    return {name: value.lower() for name, value in match.groupdict().items() if value}


def _parse_month_days(parts: dict[str, str]) -> tuple[tuple[int, int | None], ...]:
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        return (first, second), (second, first)
    if "month" not in parts:
        return ()
    month = parts["month"]
    with suppress(ValueError):
        month = str([name[:3] for name in _MONTHS].index(month[:3]) + 1)
    return ((int(month), int(parts["day"]) if "day" in parts else None),)
