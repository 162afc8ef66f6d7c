"""Share computed timelines between processes through the engine's timeline storage."""

import threading
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from sidecard.cards.edits import build_edits
from sidecard.concurrency import require_blocking
from sidecard.engines.base import StoredQuote, StoredTimeline
from sidecard.indexer.index import Index
from sidecard.indexer.post_lookup import find_posts_by_id
from sidecard.indexer.rules.store import RuleStore
from sidecard.indexer.stale_timelines import check_quotes
from sidecard.moderation.rules import RuleSet

LOCK_FILE_COUNT = 64
LOCK_TIMEOUT_S = 2.0


def has_current_quotes(index: Index, timeline: StoredTimeline) -> bool:
    """Return whether `index` still has each post that `timeline` quotes, unedited."""
    quoted_posts = set(timeline.quoted_posts)
    return quoted_posts <= set(index.posts.get([post.key for post in quoted_posts]))


def _moderate_timeline(timeline: StoredTimeline, rules: RuleSet) -> StoredTimeline | None:
    """Return `timeline` as it may be stored under `rules`. Only an archived one is kept despite blocked content."""
    event_ids = (timeline.card.id, *timeline.former_ids)
    timeline = replace(timeline, edits=build_edits(timeline.card, timeline.quoted_posts, event_ids, rules))
    is_blocked = timeline.edits.is_hidden or any(map(rules.blocks_post, timeline.quoted_posts))
    return timeline if timeline.is_archived or not is_blocked else None


class SharedTimelineStore:
    """Saves in a background thread, so that no request waits for a write."""

    def __init__(self, index: Index) -> None:
        self._index, self._storage = index, index.post_engine.get_timeline_storage()
        self._lock_directory = index.settings.local_directory / "locks"
        self._rule_store = RuleStore(index)
        self._writer = ThreadPoolExecutor(1, "sidecard-store")
        self._pending: dict[str, StoredTimeline] = {}
        self._lock = threading.Lock()

    def load_timeline(self, key: str, fingerprint: str | None = None) -> StoredTimeline | None:
        """Return the timeline stored under `key`, unless `fingerprint` is given and it has another."""
        stored = self._storage.load_timeline(key)
        return stored if stored and fingerprint in (None, stored.fingerprint) else None

    def load_or_build(self, key: str, fingerprint: str, build: Callable[[], StoredTimeline]) -> StoredTimeline:
        """Return the timeline stored under `key` with `fingerprint`, or `build` it while other local workers wait."""
        if stored := self.load_timeline(key, fingerprint):
            return stored
        require_blocking()
        with ExitStack() as locks:
            self._acquire_file_lock(key, locks)
            if stored := self.load_timeline(key, fingerprint):
                return stored
            self.save_timeline(timeline := build())
            self._writer.submit(locks.pop_all().close)
            return timeline

    def save_timeline(self, timeline: StoredTimeline) -> None:
        """Queue `timeline`; it replaces a queued earlier version of the same timeline."""
        key = timeline.key
        with self._lock:
            is_queued = key in self._pending
            self._pending[key] = timeline
        if not is_queued:
            self._writer.submit(self._write_pending, key)

    def write_timelines(self, timelines: Sequence[StoredTimeline]) -> None:
        """Store `timelines` durably before returning."""
        rules = self._rule_store.read_rules()
        moderated = filter(None, (_moderate_timeline(entry, rules) for entry in timelines))
        # The version of an external index can miss a change.
        version = self._index.posts.refresh_version() if timelines and self._index.owns_posts else ""
        self._storage.write_timelines(
            [
                replace(t, posts_version=version if version and has_current_quotes(self._index, t) else "")
                for t in moderated
            ]
        )
        self._delete_outdated(timelines, rules)

    def apply_rules(self, keys: Iterable[str] | None = None) -> None:
        """Rewrite or delete the stored timelines of `keys`, by default all, that differ from the current rules."""
        rules, changed, deleted_keys = self._rule_store.read_rules(), [], []
        for key in {quote.timeline_key for quote in self._storage.list_quotes()} if keys is None else keys:
            if stored := self._storage.load_timeline(key):
                if not stored.quoted_posts:  # Format 1 stored only the card.
                    posts = find_posts_by_id(self._index, [item.post.id for item in stored.card.items])
                    stored = replace(stored, quoted_posts=tuple(posts))
                if (moderated := _moderate_timeline(stored, rules)) is None:
                    deleted_keys.append(key)
                elif moderated != stored:
                    changed.append(moderated)
        if deleted_keys:
            self._storage.delete_timelines(deleted_keys)
        if changed:
            self.write_timelines(changed)

    def flush(self) -> None:
        self._writer.submit(lambda: None).result()

    def _write_pending(self, key: str) -> None:
        with self._lock:
            timeline = self._pending.pop(key)
        rules = self._rule_store.read_rules()
        if moderated := _moderate_timeline(timeline, rules):
            self._storage.save_timeline(moderated)
        self._delete_outdated([timeline], rules)
        if not self._index.owns_posts:  # Nothing announces a removal from an external index.
            event_id, *_, view_digest = key.split(" ")
            quotes = self._storage.list_quotes(key_prefix=f"{event_id} ")
            check_quotes(self._index, [quote for quote in quotes if quote.timeline_key.endswith(view_digest)])

    def _delete_outdated(self, timelines: Sequence[StoredTimeline], rules: RuleSet) -> None:
        """A concurrent deletion or change of `rules` has checked the storage before `timelines` were in it."""
        self._index.posts.refresh_version()
        archived = [timeline for timeline in timelines if timeline.is_archived]
        check_quotes(self._index, [StoredQuote(t.key, post.id, post.text) for t in archived for post in t.quoted_posts])
        if keys := [t.key for t in timelines if not (t.is_archived or has_current_quotes(self._index, t))]:
            self._storage.delete_timelines(keys)
        if timelines and self._rule_store.read_rules().version != rules.version:
            self.apply_rules([timeline.key for timeline in timelines])

    def _acquire_file_lock(self, key: str, locks: ExitStack) -> None:
        from filelock import FileLock

        path = self._lock_directory / str(zlib.crc32(key.encode()) % LOCK_FILE_COUNT)
        with suppress(OSError):  # A read-only directory or a timeout only duplicates the work.
            locks.enter_context(FileLock(path, thread_local=False).acquire(LOCK_TIMEOUT_S, poll_interval=0.01))
