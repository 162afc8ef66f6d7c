"""The default timelines of new catalog entries. Worker processes can build them while detection continues."""

from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache, partial

from msgspec.structs import replace

from sidecard.engines.base import StoredTimeline
from sidecard.indexer.catalog.reconciliation import build_match, get_post_filter
from sidecard.indexer.index import Index
from sidecard.indexer.processes import call_pool, create_process_pool
from sidecard.indexer.rules.events import mark_entry
from sidecard.indexer.rules.store import RuleStore
from sidecard.indexer.timelines import TimelineCache
from sidecard.mappings.events import CatalogEntry
from sidecard.model_store import ModelStore
from sidecard.profiles.loader import SportProfile
from sidecard.settings import Settings

type EntryWithTimeline = tuple[CatalogEntry, StoredTimeline]


class TimelinePool:
    """Builds timelines from the posts of `index`: in this process, or also in others after `start_workers`."""

    def __init__(self, index: Index, profiles: Sequence[SportProfile]) -> None:
        self._index, self._profiles = index, profiles
        self.read_rules = RuleStore(index).read_rules
        self.timelines = TimelineCache(index, ModelStore(index.settings.model_directory), profiles, self.read_rules)
        self._executor: ProcessPoolExecutor | None = None

    def attach_timeline(self, entry: CatalogEntry) -> EntryWithTimeline:
        """Build the default timeline of `entry`. Return it, and `entry` with the count and the score that it has."""
        count = self._index.posts.count(get_post_filter(entry))
        entry = replace(entry, post_count=count.count, checksum=count.checksum)
        timeline = self.timelines.build_default_timeline(build_match(entry))
        return mark_entry(replace(entry, score=timeline.card.score), self.read_rules()), timeline

    def submit_entry(self, entry: CatalogEntry) -> Future[EntryWithTimeline]:
        """Start `attach_timeline` for `entry`. Without workers, it is finished on return."""
        if self._executor:
            return call_pool(partial(self._executor.submit, _attach_timeline_in_worker, entry))
        future = Future[EntryWithTimeline]()
        future.set_result(self.attach_timeline(entry))
        return future

    def wait_for_result(self, entry: CatalogEntry, future: Future[EntryWithTimeline]) -> EntryWithTimeline:
        """Return the result of `future`, or compute it for `entry` in this process if no worker has begun."""
        return self.attach_timeline(entry) if future.cancel() else call_pool(future.result)

    def start_workers(self, worker_count: int) -> None:
        self._executor = create_process_pool(
            worker_count, partial(_set_arguments, self._index.settings, self._profiles)
        )
        self._executor.submit(_open_worker_pool)  # The first worker's imports overlap the first detection.

    def stop_workers(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
        self._executor = None


_worker_arguments: tuple[Settings, Sequence[SportProfile]]


def _set_arguments(settings: Settings, profiles: Sequence[SportProfile]) -> None:
    global _worker_arguments
    _worker_arguments = settings, profiles


@cache
def _get_worker_pool() -> TimelinePool:
    """Open the index in a task, whose error reaches the parent, unlike that of a pool's initializer."""
    settings, profiles = _worker_arguments
    return TimelinePool(Index(settings), profiles)


def _open_worker_pool() -> None:
    _get_worker_pool()


def _attach_timeline_in_worker(entry: CatalogEntry) -> EntryWithTimeline:
    return _get_worker_pool().attach_timeline(entry)
