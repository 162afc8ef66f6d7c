"""Parsing of the dates and times in input files."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any, Literal
from zoneinfo import ZoneInfo

from dateutil import parser

from sidecard.errors import SidecardError

MIN_TIMESTAMP, MAX_TIMESTAMP = 1e8, 4.1e9
"""1973 and 2099 as Unix time."""
MAX_UTC_OFFSET_S = 15 * 3600
MAX_CACHE_SIZE = 20_000
MAX_TEXT_LENGTH = 100

# Unambiguous abbreviations only. BST, CST and IST each denote several zones and need an explicit default zone.
_UTC_OFFSET_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AEST": 10, "AEDT": 11},
}
_UTC_OFFSET = re.compile(r"(?:UTC|GMT)?([+-]?)(\d{1,2}?):?([0-5]\d)?")
_FRACTIONAL_HOURS = re.compile(r"[+-]?\d\d?\.(?:0|5|75)", re.ASCII)
_ISO_8601 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?", re.ASCII)
_UNIX_TIME = re.compile(r"(?!(?:19|20)\d{6}(?:\d{4}|\d{6})?$)-?\d+([.,]\d+)?([eE]\+?\d+)?", re.ASCII)
_NUMERIC_DATE = re.compile(
    r"(?:(?<![\d:/.-])(\d\d?)[/.-] ?(\d\d?)[/.-] ?|^(\d\d?) (\d\d?) )(\d{4}|\d\d?)(?![\d:])", re.ASCII
)
# dateutil reads GMT-5 by the POSIX convention (east of Greenwich), and rejects the other alternatives.
_UNSUPPORTED_SYNTAX = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) (?:\(.*\)|[A-Z]{3,4})$| [·-] |\[\w+/\w+\]$")
_DEFAULT_DATE, _ALTERNATE_DATE = datetime.min, datetime.min.replace(month=3, day=3, hour=3)  # noqa: DTZ901

NO_ZONE_WARNING = "{count} timestamps have no time zone and were read as UTC. Use --timezone to set another."
NO_TIME_WARNING = "{count} timestamps have no time of day and were read as midnight."
_DST_WARNING = "{count} timestamps fall in a daylight saving transition and were read with the earlier offset."

type DateOrder = Literal["day", "month", "year"]
"""The component that a numeric date starts with."""
type ParsedTimestamp = tuple[float, float, str]
"""The Unix time; the wall-clock time read as UTC, which is independent of the default zone; and a warning or ""."""


class InvalidRowError(SidecardError):
    """One row is unusable. The message is a clause that follows the line number."""


class AmbiguousDateError(Exception):
    """A numeric date differs between `orders`, none of which the file has ruled out."""

    def __init__(self, orders: Collection[DateOrder]) -> None:
        self.clause = f"may have {' or '.join(f'the {order}' for order in orders)} first"
        self.hint = f"Add {' or '.join(f'--{order}-first' for order in orders)}."


@lru_cache(100)
def find_time_zone(name: str) -> tzinfo | None:
    """Return the zone for `name` (an IANA name, an abbreviation or a UTC offset), or None if it is unknown."""
    try:
        if name.upper() in _UTC_OFFSET_HOURS:
            return timezone(timedelta(hours=_UTC_OFFSET_HOURS[name.upper()]))
        if offset := _UTC_OFFSET.fullmatch(name):
            sign = -1 if offset[1] == "-" else 1
            return timezone(sign * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
        if hours := _FRACTIONAL_HOURS.fullmatch(name):
            return timezone(timedelta(hours=float(hours[0])))
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        return None


def find_date_readings(text: str) -> dict[DateOrder, str] | None:
    """Return `text` with its numeric date as ISO 8601, by each order in which it is valid; None if it has none."""
    match = _NUMERIC_DATE.search(text)
    if not match:
        return None
    first, second, third = filter(None, match.groups())
    components: dict[DateOrder, tuple[str, str, str]] = {
        "day": (third, second, first),
        "month": (third, first, second),
        "year": (first, second, third),
    }
    readings = {}
    for order, (year, month, day) in components.items():
        century = 0 if len(year) == 4 else 1900 if int(year) >= 73 else 2000
        if len(year) > 1 and len(day) < 4:
            with suppress(ValueError):
                iso_date = datetime(century + int(year), int(month), int(day), tzinfo=UTC).date()
                readings[order] = f"{text[: match.start()]}{iso_date}{text[match.end() :]}"
    return readings


class TimestampParser:
    """Parses the timestamps of one file. Naive ones are in `zone_name`. If `date_order` is None, it is inferred."""

    def __init__(self, zone_name: str | None = None, date_order: DateOrder | None = None) -> None:
        self._orders: set[DateOrder] = {date_order} if date_order else {"day", "month", "year"}
        """The orders in which every date so far is valid."""
        self.zone_name, self._zone = zone_name, find_time_zone(zone_name) if zone_name else None
        self._zone_parsers: dict[str | None, TimestampParser] = {}
        self.cache: dict[Any, ParsedTimestamp] = {}
        """Results by input value: in a high-volume stream, many posts have the same timestamp."""

    def parse_in_zone(self, value: Any, zone: Any, approximate_time: float | None = None) -> ParsedTimestamp:
        """Parse `value` from a row whose zone column holds `zone`. An unknown name defers to the default zone."""
        if zone is None or not (zone_name := str(zone).strip()):
            return self.cache.get(value) or self.parse(value, approximate_time)
        known_name = zone_name if find_time_zone(zone_name) else self.zone_name
        if not (parser := self._zone_parsers.get(known_name)):
            parser = self._zone_parsers[known_name] = TimestampParser(known_name)
            parser._orders = self._orders
        parsed = parser.cache.get(value) or parser.parse(value, approximate_time)
        if parsed[2] == NO_ZONE_WARNING:
            raise InvalidRowError(
                f"the time zone {zone_name[:40]!r} is unknown or ambiguous", hint="Name it with --timezone."
            )
        return parsed

    def parse(self, value: Any, approximate_time: float | None = None) -> ParsedTimestamp:
        """Parse `value`. `approximate_time`, such as the time in a tweet id, resolves an ambiguous date order."""
        if type(value) is float and MIN_TIMESTAMP <= value < MAX_TIMESTAMP:
            return value, value, ""
        text = str(value).strip()
        if _ISO_8601.fullmatch(text):  # The most common format; 50 times faster than dateutil.
            try:
                parsed = self._apply_zone(datetime.fromisoformat(text))
            except ValueError, OverflowError:
                raise InvalidRowError(f"{text!r} is not a valid timestamp") from None
        elif value is None or not text:
            raise InvalidRowError("the timestamp is missing")
        elif len(text) > MAX_TEXT_LENGTH:
            raise InvalidRowError(f"{text[:40]!r}… is not a valid timestamp")
        elif _UNIX_TIME.fullmatch(text):
            parsed = _parse_unix_time(text)
        else:
            parsed = self._parse_inferring_order(text, approximate_time)
        if not MIN_TIMESTAMP <= parsed[0] < MAX_TIMESTAMP:
            raise InvalidRowError(f"the timestamp {text!r} is not between 1973 and 2099")
        if len(self.cache) >= MAX_CACHE_SIZE:
            self.cache.clear()
        self.cache[value] = parsed
        return parsed

    def _parse_inferring_order(self, text: str, approximate_time: float | None) -> ParsedTimestamp:
        readings = find_date_readings(text)
        if readings is None:
            return self._parse_date(text)
        if not readings:
            raise InvalidRowError(f"{text!r} is not a valid timestamp")
        candidates = {order: self._parse_date(readings[order]) for order in readings if order in self._orders}
        if not candidates:
            raise InvalidRowError(f"{text!r} has the {next(iter(readings))} first, unlike the other dates")
        if approximate_time and len(candidates) > 1:
            candidates = {
                order: parsed
                for order, parsed in candidates.items()
                if abs(parsed[0] - approximate_time) <= MAX_UTC_OFFSET_S
            } or candidates
        self._orders.intersection_update(candidates)
        if len(set(candidates.values())) > 1:
            raise AmbiguousDateError(candidates)
        return next(iter(candidates.values()))

    def _parse_date(self, text: str) -> ParsedTimestamp:
        normalized = _UNSUPPORTED_SYNTAX.sub(" ", text)
        unknown_zones: list[str] = []

        def resolve_zone(name: str | None, offset_s: int | None) -> tzinfo | None:
            if offset_s is not None:
                return timezone(timedelta(seconds=offset_s))
            if name and name not in _UTC_OFFSET_HOURS:
                unknown_zones.append(name)
                return None
            return find_time_zone(name) if name else None

        try:
            date = alternate = parser.parse(normalized, default=_DEFAULT_DATE, tzinfos=resolve_zone)
            if date.day == 1 or date.month == 1 or date.hour == 0:  # A second default reveals missing components.
                alternate = parser.parse(normalized, default=_ALTERNATE_DATE, tzinfos=resolve_zone)
            if date.year == _DEFAULT_DATE.year or date.date() != alternate.date():
                raise InvalidRowError(f"{text!r} lacks the day, the month or the year")
            if unknown_zones and date.replace(tzinfo=self._zone).tzname() != unknown_zones[0]:
                raise InvalidRowError(
                    f"the time zone {unknown_zones[0]} in {text!r} is unknown or ambiguous",
                    hint="Name it with --timezone.",
                )
            timestamp, wall_time, warning = self._apply_zone(date)
        except ValueError, ArithmeticError:
            raise InvalidRowError(f"{text!r} is not a valid timestamp") from None
        return timestamp, wall_time, warning if date.hour == alternate.hour else NO_TIME_WARNING

    def _apply_zone(self, date: datetime) -> ParsedTimestamp:
        if date.tzinfo:
            timestamp = date.timestamp()
            return timestamp, timestamp, ""
        wall_time = date.replace(tzinfo=UTC).timestamp()
        if not self._zone:
            return wall_time, wall_time, NO_ZONE_WARNING
        local = date.replace(tzinfo=self._zone)
        is_in_transition = local.utcoffset() != local.replace(fold=1).utcoffset()
        return local.timestamp(), wall_time, _DST_WARNING if is_in_transition else ""


def _parse_unix_time(text: str) -> ParsedTimestamp:
    """Parse `text` as seconds, milliseconds, microseconds or nanoseconds since 1970."""
    mantissa, _, exponent = text.upper().partition("E")
    if exponent and len(mantissa) < 11:
        raise InvalidRowError(
            f"a spreadsheet rounded the timestamp to {text}", hint="Select another column with --column time=HEADER."
        )
    for units_per_second in (1, 1e3, 1e6, 1e9):
        if MIN_TIMESTAMP <= (timestamp := float(text.replace(",", ".")) / units_per_second) < MAX_TIMESTAMP:
            return timestamp, timestamp, ""
    raise InvalidRowError(f"{text} is not a Unix timestamp; in a spreadsheet, format the column as a date")
