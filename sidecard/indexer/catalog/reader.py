"""The catalog as a server holds it in memory."""

import threading
import time
from collections.abc import Sequence
from datetime import date

from sidecard.engines.base import MATCH_ALL
from sidecard.events.event_names import LeagueTeams
from sidecard.events.name_index import EventNameIndex
from sidecard.events.resolver import ResolvedEvent, resolve_event_id, resolve_query
from sidecard.events.results import EventMatch, NoEventMatch
from sidecard.indexer.catalog.coverage import (
    HOUR_S,
    count_posts_by_hour,
    find_changed_hours,
    get_max_removed_ratio,
    group_hours,
    list_live_hours,
)
from sidecard.indexer.catalog.on_demand import OnDemandDetector
from sidecard.indexer.catalog.store import CatalogState, CatalogStore, compute_digest
from sidecard.indexer.catalog.view import CatalogSnapshot, CatalogView
from sidecard.indexer.index import Index
from sidecard.indexer.rules.events import moderate_resolution
from sidecard.mappings.posts import ARCHIVED_POSTS
from sidecard.moderation.rules import NO_RULES, RuleSet
from sidecard.profiles.loader import SportProfile

FOLLOWER_TIMEOUT_S = 120
"""Until this long after its last update, a follower is trusted to take in the posts of the last hours."""
FOLLOWED_PERIOD_S = 2 * HOUR_S
MAX_CHEAP_COUNT_S, COUNT_PAUSE_RATIO = 0.05, 50
"""A slower count of the posts by hour is repeated only after this multiple of its duration."""


class EventCatalog:
    """Resolves queries against the stored catalog of `index`, and detects what it lacks. It is thread-safe."""

    def __init__(self, index: Index, profiles: Sequence[SportProfile]) -> None:
        self._posts, self._store = index.posts, CatalogStore(index)
        self._leagues, self._profile_digest = LeagueTeams(profiles), compute_digest(profiles)
        self._on_demand = OnDemandDetector(index.posts, profiles, self._leagues, self._store.view)
        self._max_removed_ratio = get_max_removed_ratio(index)
        self._archived_posts = index.post_engine.get_table(ARCHIVED_POSTS)
        self._has_archive = False
        self._lock = threading.Lock()
        self._snapshot: CatalogSnapshot | None = None
        self._state = CatalogState()
        self._names, self._revisions = EventNameIndex([], self._leagues), dict[str, str]()
        self._counts: dict[int, int] = {}
        self._counted_version: str | None = None
        self._next_count_at = 0.0
        self._snapshot_key: object = None

    def refresh_version(self) -> str:
        """Load what other processes have written, and return a token that changes with the posts or the events.

        Its first line is the version of the posts.
        """
        posts_version = self._posts.refresh_version()
        if self._lock.acquire(blocking=self._snapshot is None):  # A request does not wait for a slow reload.
            try:
                self._refresh_snapshot(posts_version)
            finally:
                self._lock.release()
        archive_version = self._archived_posts.refresh_version() if self._has_archive else ""
        return f"{posts_version}\n{archive_version} {self._snapshot.number if self._snapshot else 0}"

    def reload(self) -> None:
        """Like `refresh_version`, but wait for a reload in progress and recount the posts at any cost."""
        with self._lock:
            self._next_count_at = 0
            self._refresh_snapshot(self._posts.refresh_version())

    def get_view(self, at: float | None = None) -> CatalogView:
        """Return the events as they were known at the time `at`, or as they are now."""
        if self._snapshot is None:
            self.refresh_version()
        assert self._snapshot is not None
        return CatalogView(self._snapshot, self._on_demand, self._posts, at)

    def resolve_query(
        self,
        query: str,
        *,
        at: float | None = None,
        day: date | None = None,
        event_id: str | None = None,
        explicit: bool = False,
        rules: RuleSet = NO_RULES,
    ) -> EventMatch | NoEventMatch:
        """Return the event of `event_id`, or else of `query` and `day`. `explicit` says that a timeline is wanted."""
        view = self.get_view(at)
        result = resolve_query(view, query, day, explicit) if event_id is None else resolve_event_id(view, event_id)
        result = moderate_resolution(result, rules)
        return view.build_match(result.entry, result.others) if isinstance(result, ResolvedEvent) else result

    def _refresh_snapshot(self, posts_version: str) -> None:
        state = self._store.read_state()
        if state is not self._state:
            self._load_entries(state)
            self._state = state
        if state.profile_digest != self._profile_digest or state.revisions.keys() != self._revisions.keys():
            state = CatalogState()
        is_covered = state.posts_version == posts_version
        if is_covered:
            self._counts, self._counted_version = state.hour_counts, posts_version
        elif self._counted_version != posts_version and time.monotonic() >= self._next_count_at:
            started_at = time.monotonic()
            self._counts, self._counted_version = count_posts_by_hour(self._posts, MATCH_ALL), posts_version
            duration_s = time.monotonic() - started_at
            self._next_count_at = started_at + COUNT_PAUSE_RATIO * duration_s * (duration_s > MAX_CHEAP_COUNT_S)
        is_followed = time.time() - state.followed_at < FOLLOWER_TIMEOUT_S
        key = (self._state, self._counted_version, is_followed)
        if key != self._snapshot_key:
            # Counts that are older than the state may be lower than its own without any deletion.
            max_removed_ratio = self._max_removed_ratio if self._counted_version == posts_version else 1
            hours = set() if is_covered else find_changed_hours(state.hour_counts, self._counts, max_removed_ratio)
            if is_followed:
                hours = {hour for hour in hours if hour < state.followed_at - FOLLOWED_PERIOD_S}
            else:
                hours |= list_live_hours(self._names.entries)
            number = self._snapshot.number + 1 if self._snapshot else 1
            self._snapshot, self._snapshot_key = (
                CatalogSnapshot(number, self._names, group_hours(hours, self._counts)),
                key,
            )

    def _load_entries(self, state: CatalogState) -> None:
        if state.revisions != self._revisions:
            changed = {key: digest for key, digest in state.revisions.items() if self._revisions.get(key) != digest}
            fetched = self._store.fetch_entries(changed)
            retained = [e for e in self._names.entries if e.key in state.revisions and e.key not in changed]
            self._names = EventNameIndex(retained + fetched, self._leagues, self._names)
            self._revisions = {entry.key: state.revisions[entry.key] for entry in retained + fetched}
            self._has_archive = any(entry.is_archived for entry in self._names.entries)
