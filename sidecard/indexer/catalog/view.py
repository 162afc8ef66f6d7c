"""The events of an index at one time: the stored entries that hold then, and the detector's for the rest."""

import time
from collections.abc import Container, Iterator, Sequence
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from sidecard.concurrency import require_blocking
from sidecard.engines.base import Table
from sidecard.events.name_index import EventNameIndex, get_sort_key
from sidecard.events.name_matching import NameMatch
from sidecard.events.query_parser import EventQuery
from sidecard.events.results import TAIL_S, EventMatch, get_day_start
from sidecard.indexer.catalog.coverage import DAY_S, HOUR_S, TimeWindow, floor_to_hour
from sidecard.indexer.catalog.on_demand import MAX_WINDOWS, DetectedWindow, OnDemandDetector
from sidecard.indexer.catalog.reconciliation import build_match, is_same_event
from sidecard.mappings.events import CatalogEntry
from sidecard.records import Post


class CatalogSnapshot(Struct, frozen=True):
    number: int
    names: EventNameIndex
    """The stored entries."""
    uncovered_windows: list[TimeWindow]
    """The latest first."""


class CatalogView:
    """An `EventSource` for one request. With `at`, it knows nothing of later posts."""

    def __init__(
        self, snapshot: CatalogSnapshot, detector: OnDemandDetector, posts: Table[Post], at: float | None
    ) -> None:
        self.now = time.time() if at is None else at
        self._shared_time = self.now if at is None else at // 60 * 60
        self._stored, self._detector, self._posts, self._is_clock_time = snapshot.names, detector, posts, at is None
        self._uncovered_windows = self._windows = [w for w in snapshot.uncovered_windows if w.start <= self.now]
        if at is not None:
            hour = floor_to_hour(at)
            start = min([hour - HOUR_S, *(window.start for window in self._windows if window.end > hour - HOUR_S)])
            self._windows = [TimeWindow(start, hour + HOUR_S), *(w for w in self._windows if w.end <= start)]

    @property
    def team_keys(self) -> Container[str]:
        return self._stored.team_keys

    def find_matches(self, query: EventQuery, explicit: bool, day: date | None) -> list[NameMatch]:
        stored = self._stored.find_matches(query, explicit, None if explicit else self.now, day)
        if not self._windows or (query.has_role("personal") and not explicit):
            return [match for match in stored if self._is_settled(match.names.entry)]
        entries = sorted((match.names.entry for match in stored), key=get_sort_key)
        outdated = [entry for entry in entries if entry.post_start <= self.now and not self._is_current(entry)]
        # Without a word to count, the stored entries tell which windows to detect.
        selected = [window for window in self._windows if any(map(window.overlaps_entry, outdated))][:MAX_WINDOWS]
        has_news = any(self._is_current(entry) and entry.event.end > self.now - 3 * HOUR_S for entry in entries)
        windows = [] if has_news and not self._uncovered_windows else self._windows
        windows = [window for window in windows if _fits_dates(window, query, day, self.now)]
        if set(windows) - set(selected):
            selected += [w for w in self._detector.select_windows(query, windows, self.now) if w not in selected]
        # Requests with `at` share the detection of its whole minute, unless that has no event for the query yet.
        for now in dict.fromkeys((self._shared_time, self.now)):
            detected = [self._detect_window(window, now) for window in selected]
            replaced_keys = {entry.key for window in detected for entry in window.result.replaced}
            matches = [m for m in stored if self._is_settled(m.names.entry) and m.names.entry.key not in replaced_keys]
            for window in detected:
                known = [match.names.entry for match in matches]
                new_matches = window.names.find_matches(query, explicit)
                matches += [match for match in new_matches if not _has_version(match.names.entry, known)]
            if any(match.names.entry.post_end > self.now - HOUR_S for match in matches):
                break
        return matches

    def get_entry(self, event_id: str) -> CatalogEntry | None:
        entry = self._stored.get_entry(event_id)
        if entry is None or self._is_current(entry):
            return entry
        window = next(filter(lambda window: window.overlaps_entry(entry), self._windows), None)
        if window is None:
            return None
        versions = (self._detect_window(window, now).names.get_entry(event_id) for now in (self._shared_time, self.now))
        return next(filter(None, versions), None)

    def iter_entries(self) -> Iterator[CatalogEntry]:
        """Yield all entries, the latest first. A window is detected only when the iteration reaches it."""
        if not self._windows:
            yield from self._stored.entries
            return
        pending = list(filter(self._is_settled, self._stored.entries))
        yielded: list[CatalogEntry] = []
        for window in self._windows:
            later = [entry for entry in pending if entry.post_start >= window.end]
            yield from later
            result = self._detect_window(window, self.now).result
            removed_keys = {entry.key for entry in (*later, *result.replaced)}
            pending = [entry for entry in pending if entry.key not in removed_keys]
            yielded += later
            pending += [entry for entry in result.entries if not _has_version(entry, yielded + pending)]
            pending.sort(key=get_sort_key)
        yield from pending

    def build_match(self, entry: CatalogEntry, others: Sequence[CatalogEntry] = ()) -> EventMatch:
        """Return the event of `entry` and the filter of its posts. A live event includes the posts until now."""
        match = replace(build_match(entry), others=tuple(other.event for other in others))
        if not entry.event.live:
            end = min(self.now, entry.event.end + TAIL_S)
            is_cut_short = entry.detected_at <= entry.post_end < end and not entry.is_archived
            return replace(match, match=replace(match.match, end=end), count=None) if is_cut_short else match
        require_blocking()  # A time range takes longer as the index grows.
        post_filter = replace(match.match, end=self.now)
        recent = self._posts.scan(replace(post_filter, start=entry.event.end), "newest", limit=1)
        end = max((post.time for post in recent), default=entry.event.end)
        return replace(match, event=replace(entry.event, end=end), match=post_filter, count=None)

    def _detect_window(self, window: TimeWindow, now: float) -> DetectedWindow:
        return self._detector.get_window(window, now, self._is_clock_time, self._stored)

    def _is_settled(self, entry: CatalogEntry) -> bool:
        """Return whether `entry` rests on no post after `now`."""
        return self._is_clock_time or (not entry.event.live and entry.post_end <= self.now)

    def _is_current(self, entry: CatalogEntry) -> bool:
        """Return whether the detector would give `entry` at `now`, from the posts that the index has."""
        is_covered = entry.is_archived or not any(window.overlaps_entry(entry) for window in self._uncovered_windows)
        return is_covered and self._is_settled(entry)


def _has_version(entry: CatalogEntry, entries: Sequence[CatalogEntry]) -> bool:
    return any(other.event.id == entry.event.id or is_same_event(entry, other) for other in entries)


def _fits_dates(window: TimeWindow, query: EventQuery, day: date | None, now: float) -> bool:
    is_near_day = day is None or window.start - 2 * DAY_S < get_day_start(day) < window.end + DAY_S
    return is_near_day and query.dates.matches_event(window.start, window.end, now)
