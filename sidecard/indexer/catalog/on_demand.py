"""Detection at query time, in the windows that the stored catalog does not cover."""

import statistics
import time
from collections.abc import Sequence
from weakref import ReferenceType, ref

from msgspec import Struct

from sidecard.cache import BoundedCache
from sidecard.concurrency import ParallelExecutor, require_blocking
from sidecard.engines.base import RecordFilter, Table
from sidecard.events.event_names import LeagueTeams
from sidecard.events.name_index import MIN_CORRECTED_CHARS, EventNameIndex
from sidecard.events.name_matching import MAX_NAME_WORDS, split_tag
from sidecard.events.query_parser import EventQuery
from sidecard.indexer.catalog.coverage import DAY_S, HOUR_S, TimeWindow, count_posts_by_hour
from sidecard.indexer.catalog.detection import LOOKAHEAD_S, WindowDetector, WindowResult
from sidecard.profiles.loader import SportProfile
from sidecard.records import Post

MAX_CACHED_NAMES = 500_000
MAX_QUERY_WORDS = 6
MAX_WINDOWS = 4
"""The number of windows in which one query may run the detector."""
MIN_PEAK_POSTS = 3
MIN_PEAK_RATIO = 0.1
"""Relative to the highest peak of the query's words."""
MIN_BURST_RATIO = 2
"""Relative to the median hour, if the words occur in more than two days' worth of hours."""
LIVE_TTL_S = 10
MAX_CHEAP_DETECTION_S, LIVE_PAUSE_RATIO = 0.05, 4
"""After a slower detection in a live window, new posts are ignored for this multiple of its duration."""


class DetectedWindow(Struct, frozen=True):
    result: WindowResult
    names: EventNameIndex
    stored: ReferenceType[EventNameIndex]
    """The stored entries with which `result` was reconciled."""
    created_at: float
    duration_s: float

    def count_names(self) -> int:
        return 50 + sum(50 + len(entry.names) for entry in self.result.entries)


class OnDemandDetector:
    """Caches what the detector finds in each window of `posts`, for all queries."""

    def __init__(self, posts: Table[Post], profiles: Sequence[SportProfile], leagues: LeagueTeams, view: str) -> None:
        self._posts, self._leagues, self._detector = posts, leagues, WindowDetector(posts, profiles, view)
        self._windows = BoundedCache[DetectedWindow](MAX_CACHED_NAMES, DetectedWindow.count_names)
        self._executor = ParallelExecutor()

    def get_window(self, window: TimeWindow, now: float, is_clock_time: bool, stored: EventNameIndex) -> DetectedWindow:
        """Return the events of `window` at the time `now`, which is the actual time if `is_clock_time`."""
        require_blocking()

        def is_valid(cached: DetectedWindow) -> bool:
            post_filter, age_s = cached.result.post_filter, time.monotonic() - cached.created_at
            if cached.stored() is not stored and age_s > LIVE_TTL_S:
                return False
            if is_clock_time and window.end + LOOKAHEAD_S > now:
                if cached.duration_s > MAX_CHEAP_DETECTION_S and age_s < LIVE_PAUSE_RATIO * cached.duration_s:
                    return True
                post_filter = RecordFilter(start=post_filter.start, end=now)
            is_open = is_clock_time and (post_filter.end or 0) >= now - age_s - cached.duration_s - 1
            return not (is_open and age_s > LIVE_TTL_S) and self._posts.count(post_filter) == cached.result.count

        def detect_window() -> DetectedWindow:
            started_at = time.monotonic()
            result = self._detector.detect_window(window, now, stored.entries)
            names = EventNameIndex(result.entries, self._leagues)
            return DetectedWindow(result, names, ref(stored), time.monotonic(), time.monotonic() - started_at)

        if not is_clock_time:  # What was found with no bound at `now` is the same at any later time.
            cached = self._windows.get((window, "complete"))
            if cached and (cached.result.post_filter.end or now) < now and is_valid(cached):
                return cached
        found = self._windows.get_or_compute((window, None if is_clock_time else now), is_valid, detect_window)
        if not is_clock_time and (found.result.post_filter.end or now) < now:
            self._windows.put((window, "complete"), found)
        return found

    def select_windows(self, query: EventQuery, windows: Sequence[TimeWindow], now: float) -> list[TimeWindow]:
        """Return those of `windows`, which has the latest first, in which all content words of `query` peak."""
        groups = self._build_word_groups(query)
        if not windows or not 0 < len(groups) <= MAX_QUERY_WORDS:
            return []
        filters = [RecordFilter((group,), start=windows[-1].start - HOUR_S, end=now) for group in groups]
        histograms = self._executor.map(lambda match: count_posts_by_hour(self._posts, match), filters)
        histograms = [counts if max(counts.values(), default=0) >= MIN_PEAK_POSTS else {} for counts in histograms]
        unknown = [group[0] for group, histogram in zip(groups, histograms, strict=True) if not histogram]
        if len(unknown) > 1 or len(unknown) == len(groups) or any(len(w) < MIN_CORRECTED_CHARS for w in unknown):
            return []  # One unknown word may be a typo.
        known = sorted(filter(None, histograms), key=len)
        counts = {hour: min(histogram.get(hour, 0) for histogram in known) for hour in known[0]}
        usual = statistics.median(counts.values()) if len(counts) > 2 * DAY_S // HOUR_S else 0
        peaks = {
            window: max(counts.get(hour, 0) for hour in range(int(window.start), int(window.end), HOUR_S))
            for window in windows
        }
        highest = max(windows, key=peaks.__getitem__)
        threshold = max(MIN_PEAK_POSTS, MIN_BURST_RATIO * usual, MIN_PEAK_RATIO * peaks[highest])
        is_current = peaks[windows[0]] >= MIN_PEAK_POSTS and windows[0].end >= now  # Its peak may be yet to come.
        selected = [window for window in windows if peaks[window] >= threshold or (is_current and window == windows[0])]
        return list(dict.fromkeys([*selected[: MAX_WINDOWS - 1], highest])) if selected else []

    def _build_word_groups(self, query: EventQuery) -> list[tuple[str, ...]]:
        """Return each content word of `query` with the tags and the teams' names that posts may use in its place."""
        groups = [dict.fromkeys((word.original, word.text)) for word in query.words]
        for start in range(len(groups)):
            for stop in range(start + 1, min(start + MAX_NAME_WORDS, len(groups)) + 1):
                key = "".join(word.text for word in query.words[start:stop])
                halves = split_tag(key, self._leagues.list_post_names) if stop == start + 1 else None
                names = [name for part in halves or (key,) for name in self._leagues.list_post_names(part)]
                for group in groups[start:stop]:
                    group.update(dict.fromkeys((key, *names)))
        return [tuple(group) for group, word in zip(groups, query.words, strict=True) if not word.roles]
