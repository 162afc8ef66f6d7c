"""Updating of the stored catalog and its default timelines."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from sidecard.engines.base import EMPTY_VERSION, RecordFilter, StoredTimeline
from sidecard.errors import EngineAway
from sidecard.indexer.catalog.coverage import (
    HOUR_S,
    TimeWindow,
    count_posts_by_hour,
    find_changed_hours,
    floor_to_hour,
    get_max_removed_ratio,
    group_hours,
    list_live_hours,
)
from sidecard.indexer.catalog.detection import WindowDetector
from sidecard.indexer.catalog.reconciliation import build_match, get_post_filter
from sidecard.indexer.catalog.store import CatalogState, CatalogStore, compute_digest, compute_revision
from sidecard.indexer.catalog.timeline_pool import TimelinePool
from sidecard.indexer.index import Index
from sidecard.indexer.rules.events import mark_entry
from sidecard.indexer.stale_timelines import remove_stale_timelines
from sidecard.indexer.tombstone_store import TombstoneStore
from sidecard.mappings.events import CatalogEntry
from sidecard.mappings.posts import ARCHIVED_POSTS
from sidecard.profiles.loader import SportProfile, load_profiles
from sidecard.summarizers.registry import TIMELINE_METHODS

COMMIT_INTERVAL_S = 3
"""Bounds the work that a killed run loses, and the time for which the catalog is locked."""
LOCK_TIMEOUT_S = 600
MIN_PARALLEL_POSTS = 100_000
"""The timelines of fewer new posts take less time than the start of a worker process."""
MAX_WORKERS = 2
"""Timelines take about as long as detection, so more workers would be idle."""

type ProgressCallback = Callable[[int], object]
"""Receives the number of windows that remain."""


class CatalogUpdater:
    """Brings the catalog of `index` up to its posts. What to do follows from the stored data alone."""

    def __init__(self, index: Index, profiles: Sequence[SportProfile] = ()) -> None:
        profiles = profiles or load_profiles(index.settings.profiles)
        self._index, self._store, self._profile_digest = index, CatalogStore(index), compute_digest(profiles)
        self._storage = index.post_engine.get_timeline_storage()
        self._archived_posts = index.post_engine.get_table(ARCHIVED_POSTS)
        self._detector = WindowDetector(index.posts, profiles, self._store.view)
        self._pool = TimelinePool(index, profiles)
        self._read_rules, self._timelines = self._pool.read_rules, self._pool.timelines
        self._entries: dict[str, CatalogEntry] = {}
        self._revisions: dict[str, str] = {}
        self._entries_version: str | None = None

    @property
    def event_count(self) -> int:
        return len(self._entries)

    def update_catalog(self, progress: ProgressCallback | None = None, worker_count: int = 0) -> None:
        """Detect the events of every hour whose post count has changed, the latest first.

        A large update spawns up to `worker_count` processes, which build the timelines.
        """
        self._index.post_engine.retry_operation(lambda: self._update_catalog(progress, min(worker_count, MAX_WORKERS)))

    def _update_catalog(self, progress: ProgressCallback | None, worker_count: int) -> None:
        now = time.time()
        with self._lock_catalog() as state:
            version, counts, windows = self._plan_update(state, now, max_removed_ratio=0)
        if worker_count and sum(counts.values()) - sum(state.hour_counts.values()) >= MIN_PARALLEL_POSTS:
            self._pool.start_workers(worker_count)
        is_done = False
        try:
            while not is_done:
                with self._lock_catalog() as state:
                    state = self._update_windows(state, windows, counts, now)
                    is_done = not windows
                    self._write_state(replace(state, posts_version=version) if is_done else state)
                if progress:
                    progress(len(windows))
        finally:
            self._pool.stop_workers()

    def update_latest(self) -> bool:
        """Run one step of a continuous update, of about `COMMIT_INTERVAL_S` at most. Return whether work remains."""
        with self._lock_catalog() as state:
            now = time.time()
            version, counts, windows = self._plan_update(state, now, get_max_removed_ratio(self._index))
            if windows or state.posts_version != version:
                state = self._update_windows(state, windows, counts, now)
                self._write_state(replace(state, posts_version=None if windows else version, followed_at=time.time()))
            return bool(windows)

    def stop_following(self) -> None:
        """Tell the servers that nothing updates the live entries any longer."""
        with self._lock_catalog() as state:
            self._write_state(replace(state, followed_at=0))

    def update_after_deletion(self) -> None:
        """Detect again the events of the catalogued hours that have lost posts."""
        if self._store.read_state().profile_digest == self._profile_digest:
            with self._lock_catalog() as state:
                now = time.time()
                _, counts, _ = self._plan_update(state, now, 0)
                hours = [hour for hour, count in state.hour_counts.items() if counts.get(hour, 0) < count]
                windows = group_hours(hours, counts)
                while windows:
                    self._write_state(state := self._update_windows(state, windows, counts, now))

    def repair_timelines(self) -> None:
        """Replace the stored timelines that are missing, quote a changed post, or come from another model."""
        self._index.post_engine.retry_operation(self._repair_timelines)

    def _repair_timelines(self) -> None:
        remove_stale_timelines(self._index)
        self._timelines.store.apply_rules()
        with self._lock_catalog() as state:
            outdated = [
                entry
                for entry in self._entries.values()
                if not (entry.is_archived or self._timelines.is_stored(build_match(entry)))
            ]
            self._write_changes([self._pool.attach_timeline(entry) for entry in outdated], [])
            self._timelines.delete_other_timelines({entry.event.id for entry in self._entries.values()})
            self._write_state(state)

    def apply_rules(self, restores_posts: bool) -> None:
        """Update the entries whose rules changed, and build the default timelines that a rule removed.

        `restores_posts` says that a rule on posts was removed, which outdates the timelines built without some.
        """
        with self._lock_catalog() as state:
            rules, changed = self._read_rules(), []
            for entry in self._entries.values():
                marked, stored = mark_entry(entry, rules), self._timelines.load_default_timeline(entry.event.id)
                is_outdated = stored is None or (restores_posts and stored.is_filtered)
                if stored and (entry.is_archived or not is_outdated):
                    changed += [(marked, stored)] if marked != entry else []
                elif not entry.is_archived and (marked != entry or not marked.is_hidden):
                    changed.append(self._pool.attach_timeline(entry))
            if changed:
                self._write_changes(changed, [])
                self._write_state(state)

    def archive_events(self, cutoff: float) -> None:
        """Let the finished events with posts before `cutoff` outlive them. Call it before removing those posts."""
        self.update_catalog()
        with self._lock_catalog() as state:
            entries = [entry for entry in self._entries.values() if entry.post_start < cutoff]
            timelines = {
                entry.key: self._timelines.get_timeline(build_match(entry), TIMELINE_METHODS[0], None, None)
                for entry in entries
                if not (entry.is_archived or entry.event.live)
            }
            self._timelines.store.flush()
            self._archived_posts.put(post for timeline in timelines.values() for post in timeline.quoted_posts)
            changed = [
                (replace(self._entries[key], is_archived=True), replace(timeline, is_archived=True))
                for key, timeline in timelines.items()
            ]
            self._write_changes(changed, [])
            self._write_state(state)

    def import_archive(self, source: CatalogUpdater) -> None:
        """Copy the archived events of `source`, another index's updater, that this index has no entry or posts for."""
        source._store.refresh_version()
        archived = [entry for entry in source._store.scan_entries().values() if entry.is_archived]
        with self._lock_catalog() as state:
            known_ids = {event_id for entry in self._entries.values() for event_id in entry.event_ids}
            changed = [
                (entry, timeline)
                for entry in archived
                if known_ids.isdisjoint(entry.event_ids)
                and not self._index.posts.count(get_post_filter(entry)).count
                and (timeline := source._timelines.load_archived_timeline(entry.event.id))
            ]
            quoted_posts = [post for _, timeline in changed for post in timeline.quoted_posts]
            (tombstones := TombstoneStore(self._index)).refresh()
            self._archived_posts.put(tombstones.load_tombstones(quoted_posts).filter_posts(quoted_posts))
            self._write_changes(changed, [])
            self._write_state(state)
        remove_stale_timelines(self._index, [post.id for post in quoted_posts])

    def remove_archived_events(self, cutoff: float) -> None:
        """Remove the archived events that have posts before `cutoff`, and their quotes."""
        if self._archived_posts.refresh_version() != EMPTY_VERSION:
            with self._lock_catalog() as state:
                self._write_changes([], [e for e in self._entries.values() if e.is_archived and e.post_start < cutoff])
                self._write_state(state)
                kept_start = min((e.post_start for e in self._entries.values() if e.is_archived), default=None)
                self._archived_posts.delete(RecordFilter(end=kept_start and kept_start - 0.001))

    def discard_coverage(self) -> None:
        """Make the next update detect all events again. The entries keep being served until it replaces them."""
        with self._lock_catalog() as state:
            self._write_state(replace(state, hour_counts={}, posts_version=None))

    def _plan_update(
        self, state: CatalogState, now: float, max_removed_ratio: float
    ) -> tuple[str | None, dict[int, int], list[TimeWindow]]:
        """Return the version of the posts, their count by hour, and the windows to detect."""
        posts = self._index.posts
        version: str | None = posts.refresh_version()
        counts = state.hour_counts
        if version != state.posts_version:
            counts = count_posts_by_hour(posts, RecordFilter(end=now))
            if any(posts.scan(RecordFilter(start=now), limit=1)):  # These posts become due with no new version.
                version = None
        hours = find_changed_hours(state.hour_counts, counts, max_removed_ratio)
        hours |= list_live_hours(self._entries.values())
        # An entry outside the recorded hours remains from an interrupted run, or from before `discard_coverage`.
        first_hours = (floor_to_hour(e.event.start) for e in self._entries.values() if not e.is_archived)
        hours |= {hour for hour in first_hours if state.hour_counts.keys().isdisjoint((hour, hour + HOUR_S))}
        return version, counts, group_hours(hours, counts)

    def _update_windows(
        self, state: CatalogState, windows: list[TimeWindow], counts: dict[int, int], now: float
    ) -> CatalogState:
        """Process and remove `windows` for `COMMIT_INTERVAL_S`. Return `state` with their hours recorded."""
        deadline, hour_counts = time.monotonic() + COMMIT_INTERVAL_S, dict(state.hour_counts)
        entries, tasks = dict(self._entries), {}
        while windows:
            window = windows.pop(0)
            result = self._detector.detect_window(window, now, list(entries.values()))
            previous = {old.key: entries.pop(old.key) for old in result.replaced}
            for entry in result.entries:
                old = previous.get(entry.key)
                if old and self._is_unchanged(old, entry):
                    entries[entry.key] = old
                else:
                    entries[entry.key] = entry
                    tasks[entry.key] = entry, self._pool.submit_entry(entry)
            for hour in range(int(window.start), int(window.end), HOUR_S):
                hour_counts[hour] = counts.get(hour, 0)
            if time.monotonic() >= deadline:
                break
        # Workers take tasks from the front, and this process from the back.
        results = (self._pool.wait_for_result(*task) for key, task in reversed(tasks.items()) if key in entries)
        self._write_changes(list(results), [old for key, old in self._entries.items() if key not in entries])
        hour_counts = {hour: count for hour, count in hour_counts.items() if count}
        return replace(state, hour_counts=hour_counts, posts_version=None)

    def _is_unchanged(self, old: CatalogEntry, new: CatalogEntry) -> bool:
        count = self._index.posts.count(get_post_filter(new))
        new = replace(new, post_count=count.count, checksum=count.checksum)
        return replace(new, detected_at=old.detected_at, score=old.score) == replace(
            old, correction=new.correction, is_hidden=new.is_hidden
        )

    def _write_changes(
        self, changed: Sequence[tuple[CatalogEntry, StoredTimeline]], removed: Sequence[CatalogEntry]
    ) -> None:
        self._timelines.store.write_timelines([timeline for _, timeline in changed])
        if removed:
            self._storage.delete_timelines([key for old in removed for key in self._timelines.list_keys(old.event.id)])
        self._store.write_entries([entry for entry, _ in changed], [old.key for old in removed])
        for old in removed:
            del self._entries[old.key], self._revisions[old.key]
        for entry, _ in changed:
            self._entries[entry.key], self._revisions[entry.key] = entry, compute_revision(entry)
        self._entries_version = self._store.refresh_version()

    def _write_state(self, state: CatalogState) -> None:
        state = replace(state, revisions=dict(self._revisions), profile_digest=self._profile_digest)
        stored = self._store.read_state()
        if state != stored and (state.hour_counts or state.revisions or stored.profile_digest):
            self._store.write_state(state)

    @contextmanager
    def _lock_catalog(self) -> Iterator[CatalogState]:
        """Exclude this machine's other updaters, load their changes, and yield the state."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._index.settings.local_directory / "locks" / "catalog", timeout=LOCK_TIMEOUT_S)
        try:
            with lock:
                state = self._store.read_state()
                if (version := self._store.refresh_version()) != self._entries_version:
                    self._entries, self._entries_version = self._store.scan_entries(), version
                    self._revisions = {key: compute_revision(entry) for key, entry in self._entries.items()}
                # An entry is missing if its table was dropped, or if a run was killed before it wrote the state.
                if state.profile_digest != self._profile_digest or state.revisions.keys() - self._entries.keys():
                    state = CatalogState()
                yield state
        except Timeout as error:
            raise EngineAway(f"Another process has locked the event catalog for {LOCK_TIMEOUT_S} s.") from error


def update_catalog(index: Index) -> None:
    """Bring the stored catalog of `index` up to its posts."""
    CatalogUpdater(index).update_catalog()
