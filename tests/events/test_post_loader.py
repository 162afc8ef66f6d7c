import pytest
from msgspec.structs import replace

from sidecard.demo.game import simulate
from sidecard.engines.base import RecordFilter
from sidecard.events import post_loader
from sidecard.events.post_loader import load_posts
from sidecard.indexer.index import Index
from sidecard.records import Post
from sidecard.settings import Settings

GAME = simulate(size=3000)
ORIGINALS = {post for post in GAME.posts if not post.is_repost}


@pytest.fixture
def table(tmp_path):
    table = Index(Settings(str(tmp_path))).posts
    table.put(GAME.posts)
    return table


def load_originals(table, end=None, cached=None):
    return load_posts(
        table, RecordFilter(end=end), table.count(RecordFilter(end=end)), None, cached, prefer_originals=True
    )


def test_load_posts_reuses_cached_posts_until_one_changes(table):
    def load_until(end, cached=None):
        return load_posts(table, RecordFilter(end=end), table.count(RecordFilter(end=end)), end, cached)

    middle = GAME.start + 3000
    first = load_until(middle)
    assert load_until(middle + 600, first).posts == load_until(middle + 600).posts
    assert load_until(middle + 600, first).posts[0] is first.posts[0]
    table.delete(RecordFilter(field_values=(("key", (first.posts[5].key,)),)))
    assert first.posts[5] not in load_until(middle + 600, first).posts


def test_load_posts_omits_every_form_of_repost(table):
    manual_repost = Post("manual", GAME.start, "Wow RT @sim_a: touchdown Steelers")
    table.put([manual_repost, Post("unprefixed", GAME.start, "Touchdown Steelers", repost_of="1")])
    assert len(ORIGINALS) < len(GAME.posts)
    assert set(load_originals(table).posts) == ORIGINALS


@pytest.mark.parametrize("changes", [{"text": "RT @sim_a: touchdown"}, {"repost_of": "1"}])
def test_load_posts_keeps_reposts_below_min_originals(table, changes):
    table.put([replace(post, **changes) for post in GAME.posts[1000:]])
    assert len(load_originals(table).posts) == len(GAME.posts)


def test_load_posts_applies_max_posts_to_originals_only(table, monkeypatch):
    monkeypatch.setattr(post_loader, "MAX_POSTS", len(ORIGINALS))
    assert set(load_originals(table).posts) == ORIGINALS
    assert len(load_posts(table, RecordFilter(), table.count()).posts) < len(ORIGINALS)


def test_load_posts_does_not_reuse_originals_as_all_posts(table):
    post_filter = RecordFilter(end=GAME.end + 86400)
    originals = load_originals(table, post_filter.end)
    assert load_originals(table, post_filter.end, originals).posts[0] is originals.posts[0]
    assert set(load_posts(table, post_filter, table.count(post_filter), None, originals).posts) == set(GAME.posts)
