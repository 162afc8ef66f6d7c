"""The tables of posts and of their tombstones."""

import zlib
from operator import attrgetter

from sidecard.mappings.fields import CHECKSUM_FIELD, CHECKSUM_RANGE, IndexField, TableMapping
from sidecard.records import SERVICES, Deletion, Post
from sidecard.text.posts import HASHTAG


def compute_checksum(post: Post) -> int:
    return zlib.crc32(f"{post.text}{post.author}{post.id}".encode()) % CHECKSUM_RANGE


def _list_account_names(post: Post) -> list[str] | None:
    if not (post.author or post.author_id):
        return None
    return [name.lower() for name in (post.author, post.author_id) if name]


POSTS = TableMapping(
    "posts",
    Post,
    (
        IndexField("text", "words", attrgetter("text")),
        IndexField("time", "time", attrgetter("time")),
        IndexField(CHECKSUM_FIELD, "number", compute_checksum),
        IndexField("source", "keyword", attrgetter("source")),
        IndexField("local_id", "keyword", lambda post: None if post.source in SERVICES else post.id),
        IndexField("account", "keyword", _list_account_names),
        IndexField("repost_of", "keyword", attrgetter("repost_of")),
        IndexField("hashtags", "keyword", lambda post: HASHTAG.findall(post.text.lower()) or None, dashboard_only=True),
    ),
)

DELETIONS = TableMapping("deletions", Deletion)

WITHHELD_POSTS = TableMapping("withheld", Post, POSTS.fields)
"""The posts of accounts that are hidden until they return. No query reads this table."""

ARCHIVED_POSTS = TableMapping("archived", Post, POSTS.fields)
"""The posts that the timelines of archived events quote. Deletions find them here once the originals are gone."""
