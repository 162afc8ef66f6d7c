"""Build an event's timeline from its posts, and cache it in memory and in the timeline store."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import msgspec

from sidecard.cache import BoundedCache
from sidecard.cards.builders import build_timeline_card
from sidecard.concurrency import ParallelExecutor, require_blocking
from sidecard.engines.base import CountResult, StoredTimeline, Table
from sidecard.errors import SidecardError
from sidecard.events.post_loader import MAX_POSTS, LoadedPosts, load_posts
from sidecard.events.results import EventMatch
from sidecard.indexer.catalog.store import compute_digest, compute_view_digest
from sidecard.indexer.index import Index
from sidecard.indexer.stale_timelines import remove_missing_quotes, remove_stale_timelines
from sidecard.indexer.timeline_store import SharedTimelineStore, has_current_quotes
from sidecard.model_store import ModelStore
from sidecard.moderation.rules import NO_RULES, PostBlocklist, RuleSet
from sidecard.profiles.loader import SportProfile
from sidecard.records import Post, Timeline
from sidecard.summarizers.registry import (
    TIMELINE_METHODS,
    TIMELINE_MODELS,
    TimelineInput,
    get_timeline_method,
    prefers_original_posts,
)
from sidecard.version import VERSION

MAX_CACHED_ITEMS = 30_000
"""Summed over the timelines in memory: about a thousand games."""
MAX_CACHED_POSTS = 3 * MAX_POSTS


@dataclass
class _DecoderSlot:
    decoder: object = None


@dataclass
class _IncrementalState:
    """An event's posts and decoder states, so that its next timeline processes only new posts."""

    model_version: str
    loaded: LoadedPosts | None = None
    blocklist: PostBlocklist = field(default_factory=PostBlocklist)
    decoder_slots: defaultdict[str, _DecoderSlot] = field(default_factory=lambda: defaultdict(_DecoderSlot))

    def count_posts(self) -> int:
        return 1 + (len(self.loaded.posts) if self.loaded else 0)


class TimelineJob(msgspec.Struct, frozen=True):
    """The inputs of one timeline, and the keys under which its state and result are cached."""

    match: EventMatch
    count: CountResult
    method: str
    max_items: int | None
    model_version: str
    state_key: Hashable
    store_key: str
    fingerprint: str
    language: str | None
    rules: RuleSet = NO_RULES


class TimelineBuilder:
    """Loads an event's posts from `posts` and runs a timeline method, incrementally where possible."""

    def __init__(self, posts: Table[Post], models: ModelStore, profiles: Sequence[SportProfile]) -> None:
        self._posts, self._models = posts, models
        self._profiles = {profile.sport: profile for profile in profiles if profile.kinds}
        self._states = BoundedCache(MAX_CACHED_POSTS, _IncrementalState.count_posts)
        self._executor = ParallelExecutor()

    def has_state(self, job: TimelineJob) -> bool:
        return self._states.get(job.state_key) is not None

    def build_timeline(self, job: TimelineJob, reuse_state: bool = True) -> StoredTimeline:
        return self.run_method(job, reuse_state)[0]

    def run_method(
        self, job: TimelineJob, reuse_state: bool = True, lists_rejected: bool = False
    ) -> tuple[StoredTimeline, Timeline]:
        """Return the timeline of `job` as it is stored, and as its method returned it."""
        require_blocking()
        event, post_filter = job.match.event, job.match.match
        # The catalog's count may be outdated.
        count = self._posts.count(post_filter) if job.match.count else job.count
        profile = self._profiles.get(event.sport or "")
        prefer_originals = bool(profile) and not event.live and prefers_original_posts(job.method)
        is_subset = prefer_originals or count.count > MAX_POSTS
        with self._states.lock_key(job.state_key):
            state = self._states.get(job.state_key)
            if not (reuse_state and state and state.model_version == job.model_version):
                state = _IncrementalState(job.model_version)
            live_at = event.end if event.live else None
            loaded, buckets = self._executor.run_pair(
                partial(
                    load_posts,
                    self._posts,
                    post_filter,
                    count,
                    live_at,
                    state.loaded,
                    prefer_originals=prefer_originals,
                ),
                lambda: self._posts.get_histogram(post_filter, 60) if is_subset else None,
            )
            state.loaded = loaded
            if state.blocklist.version != job.rules.post_version:  # A decoder keeps posts that it has seen.
                state.decoder_slots.clear()
            posts = state.blocklist.filter_posts(loaded.posts, job.rules)
            timeline = get_timeline_method(job.method)(
                TimelineInput(
                    posts,
                    event,
                    job.max_items,
                    profile,
                    self._models,
                    state.decoder_slots[job.method],
                    job.language,
                    lists_rejected,
                )
            )
            self._states.put(job.state_key, state)
        histogram = None if buckets is None else [(bucket.start, bucket.count) for bucket in buckets]
        card = build_timeline_card(event, timeline, loaded.posts, job.method, histogram)
        quoted_posts = tuple(moment.post for moment in timeline.moments)
        return StoredTimeline(
            job.store_key,
            job.fingerprint,
            card,
            timeline.segments,
            quoted_posts,
            former_ids=job.match.former_ids,
            is_filtered=len(posts) < len(loaded.posts),
        ), timeline


class TimelineCache:
    """Returns a timeline from memory, else from the store, else from the builder.

    An entry stays valid while the event's posts (as the catalog counted them), its quotes and the models are unchanged.
    """

    def __init__(
        self, index: Index, models: ModelStore, profiles: Sequence[SportProfile], get_rules: Callable[[], RuleSet]
    ) -> None:
        self._index, self._models, self._get_rules = index, models, get_rules
        self._builder = TimelineBuilder(index.posts, models, profiles)
        self._timelines = BoundedCache[StoredTimeline](MAX_CACHED_ITEMS, lambda entry: 10 + len(entry.card.items))
        self._view_digest = compute_view_digest(index.settings)
        self._profile_digest = compute_digest(VERSION, profiles)

    @cached_property
    def store(self) -> SharedTimelineStore:
        return SharedTimelineStore(self._index)

    def get_timeline(
        self,
        match: EventMatch,
        method: str,
        max_items: int | None,
        at: float | None,
        language: str | None = None,
        posts_version: str | None = None,
    ) -> StoredTimeline:
        """Return the timeline of `match` by `method`. `at` is the request's current time, if it overrides the clock.

        `posts_version` is the current version of the posts. A timeline that was stored at it needs no check of quotes.
        """
        is_historical = _is_historical(match, at)
        job = self._create_job(match, method, max_items, is_historical, language)
        cache_key = (job.store_key, max_items, language, at if is_historical else None)
        timeline = self._timelines.get_or_compute(
            cache_key,
            lambda entry: entry.fingerprint == job.fingerprint,
            lambda: self._load_or_build(job, is_historical),
        )
        if timeline.posts_version == posts_version or has_current_quotes(self._index, timeline):
            return timeline
        # The fingerprint misses a change since the catalog's count, and the recreation of an external index.
        timeline = self._builder.build_timeline(job, reuse_state=False)
        self._timelines.put(cache_key, timeline)
        with suppress(SidecardError):  # The login may be read-only.
            remove_stale_timelines(self._index)
        if not (is_historical or max_items or language):
            self.store.save_timeline(timeline)
        return timeline

    def explain_timeline(
        self, match: EventMatch, method: str, max_items: int | None, at: float | None, language: str | None = None
    ) -> Timeline:
        """Return the evidence behind `get_timeline`. It quotes further posts, so it is never cached or stored."""
        job = self._create_job(match, method, max_items, _is_historical(match, at), language)
        return self._builder.run_method(job, lists_rejected=True)[1]

    def load_archived_timeline(self, event_id: str) -> StoredTimeline | None:
        timeline = self.load_default_timeline(event_id)
        return timeline and remove_missing_quotes(self._index, timeline)

    def load_default_timeline(self, event_id: str) -> StoredTimeline | None:
        return self.store.load_timeline(self._build_key(event_id, TIMELINE_METHODS[0]))

    def build_default_timeline(self, match: EventMatch) -> StoredTimeline:
        """Return the timeline that a request for `match` with no options gets, without storing it."""
        return self._builder.build_timeline(self._create_job(match, TIMELINE_METHODS[0], None, False))

    def is_stored(self, match: EventMatch) -> bool:
        """Return whether the store has the current default timeline of `match`."""
        job = self._create_job(match, TIMELINE_METHODS[0], None, False)
        return self.store.load_timeline(job.store_key, job.fingerprint) is not None

    def delete_other_timelines(self, event_ids: Container[str]) -> None:
        """Delete the stored timelines of the events that are not in `event_ids`."""
        storage = self._index.post_engine.get_timeline_storage()
        keys = {quote.timeline_key for quote in storage.list_quotes() if quote.timeline_key.endswith(self._view_digest)}
        if keys := {key for key in keys if key.partition(" ")[0] not in event_ids}:
            storage.delete_timelines(keys)

    def list_keys(self, event_id: str) -> list[str]:
        """Return the keys under which the timelines of `event_id` may be stored."""
        return [self._build_key(event_id, method) for method in TIMELINE_METHODS]

    def _build_key(self, event_id: str, method: str) -> str:
        return f"{event_id} {method} {self._view_digest}"

    def _create_job(
        self, match: EventMatch, method: str, max_items: int | None, is_historical: bool, language: str | None = None
    ) -> TimelineJob:
        event, model_version = match.event, self._models.get_version(*TIMELINE_MODELS)
        if match.count is None:
            require_blocking()
        count = match.count or self._index.posts.count(match.match)
        rules = self._get_rules()
        return TimelineJob(
            match,
            count,
            method,
            max_items,
            model_version,
            language=language,
            state_key=(event.id, is_historical),
            store_key=self._build_key(event.id, method),
            fingerprint=compute_digest(self._profile_digest, model_version, event, match.match.word_groups, count)
            + rules.post_version,
            rules=rules,
        )

    def _load_or_build(self, job: TimelineJob, is_historical: bool) -> StoredTimeline:
        # The store holds one version of each event, the one for dashboards.
        if is_historical or job.max_items or job.language:
            return self._builder.build_timeline(job)
        if job.match.event.live and self._builder.has_state(job):
            self.store.save_timeline(timeline := self._builder.build_timeline(job))
            return timeline
        return self.store.load_or_build(job.store_key, job.fingerprint, lambda: self._builder.build_timeline(job))


def _is_historical(match: EventMatch, at: float | None) -> bool:
    return at is not None and match.count is None
