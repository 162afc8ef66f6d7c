"""Incremental loading of an event's posts from a table."""

import math
from bisect import bisect_right
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from sidecard.engines.base import CountResult, RecordFilter, Table
from sidecard.engines.values import to_milliseconds
from sidecard.records import Post

MAX_POSTS = 40_000
"""A larger event is sampled down to about this many posts."""
RELOAD_WINDOW_S = 30
"""Posts are indexed slightly out of order, so the last seconds of a live event are loaded again."""
MIN_ORIGINALS = 1500
"""With fewer originals, reposts are loaded too: they substitute for originals that the index lacks."""
REPOST_WORD = "rt"
"""The index has no repost flag, so a scan for originals skips the posts with this word, which few originals have."""


class LoadedPosts(Struct, frozen=True):
    posts: list[Post]
    """Sorted by time, then id."""
    stable_filter: RecordFilter
    """Selects the posts that are not expected to change."""
    stable_count: CountResult
    """The count of `stable_filter` before the scan. While it is unchanged, those posts can be reused."""
    originals_only: bool


def load_posts(
    table: Table[Post],
    post_filter: RecordFilter,
    count: CountResult,
    live_at: float | None = None,
    cached: LoadedPosts | None = None,
    *,
    prefer_originals: bool = False,
    max_posts: int | None = None,
) -> LoadedPosts:
    """Return the posts that match `post_filter`, reusing those of `cached` that are unchanged in `table`.

    `count` is `table.count(post_filter)`, and `live_at` is the time of a live event's latest post. With
    `prefer_originals`, reposts are dropped if at least `MIN_ORIGINALS` posts remain. `max_posts` overrides
    `MAX_POSTS`.
    """

    def load_sample(match: RecordFilter, match_count: CountResult, originals_only: bool) -> LoadedPosts:
        scan_filter = _limit_sample(match, match_count.count, max_posts or MAX_POSTS)
        stable_filter = scan_filter
        if live_at is not None:
            stable_filter = replace(scan_filter, end=math.floor(live_at - RELOAD_WINDOW_S))
        stable_count = match_count if stable_filter == match else table.count(stable_filter)
        posts: list[Post] = []
        if cached and cached.originals_only == originals_only and (end := cached.stable_filter.end) is not None:
            is_prefix = end <= (scan_filter.end or 0) and replace(scan_filter, end=end) == cached.stable_filter
            if is_prefix and cached.stable_count == (
                stable_count if stable_filter == cached.stable_filter else table.count(cached.stable_filter)
            ):
                stop = bisect_right(cached.posts, to_milliseconds(end), key=lambda post: to_milliseconds(post.time))
                posts = cached.posts[:stop]
                scan_filter = replace(scan_filter, start=max(end + 0.001, scan_filter.start or end))
        new_posts = (post for post in table.scan(scan_filter) if not (originals_only and post.is_repost))
        posts += sorted(new_posts, key=attrgetter("time", "id"))
        return LoadedPosts(posts, stable_filter, stable_count, originals_only)

    if prefer_originals and count.count > MIN_ORIGINALS:
        originals_filter = replace(post_filter, excluded_words=(*post_filter.excluded_words, REPOST_WORD))
        originals_count = table.count(originals_filter)
        if originals_count.count >= MIN_ORIGINALS:
            originals = load_sample(originals_filter, originals_count, originals_only=True)
            if len(originals.posts) >= MIN_ORIGINALS:
                return originals
    return load_sample(post_filter, count, originals_only=False)


def _limit_sample(post_filter: RecordFilter, post_count: float, max_posts: int) -> RecordFilter:
    """Return `post_filter` with its sample ratio halved until `post_count` posts fit in `max_posts`.

    Powers of two keep the sample of a live event the same until the event has doubled.
    """
    if post_count <= max_posts:
        return post_filter
    halving_count = math.ceil(math.log2(post_count / max_posts))
    return replace(post_filter, sample_ratio=post_filter.sample_ratio / 2**halving_count)
