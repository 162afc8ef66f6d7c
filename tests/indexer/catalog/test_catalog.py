"""The stored catalog, and detection on demand where it is missing."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from sidecard import Sidecard
from sidecard.cli.dispatch import commands
from sidecard.demo.game import DEFAULT_START as START
from sidecard.demo.game import simulate
from sidecard.engines.base import RecordFilter
from sidecard.events import detector
from sidecard.indexer import timelines
from sidecard.indexer.catalog import follower, updater
from sidecard.indexer.catalog.coverage import TimeWindow
from sidecard.indexer.catalog.reconciliation import reconcile_entries
from sidecard.indexer.catalog.store import CatalogStore
from sidecard.indexer.catalog.timeline_pool import TimelinePool
from sidecard.indexer.catalog.updater import CatalogUpdater, update_catalog
from sidecard.indexer.deletion import delete_posts_before
from sidecard.indexer.index import Index
from sidecard.records import Event
from sidecard.settings import Settings
from tests.engines.servers import create_empty_index, opensearch  # noqa: F401
from tests.polling import wait_until

HOUR, DAY = 3600, 86400
GAME, REMATCH = simulate(size=2500), simulate(start=START + 21 * DAY, seed=1, size=2000)
IDS = ["jets-steelers-2025-12-07", "jets-steelers-2025-11-16"]
QUERY = "jets steelers"


def create_index(directory, posts):
    index = Index(Settings(str(directory)))
    index.posts.put(posts)
    return index


def list_stored_ids(index):
    store = CatalogStore(Index(index.settings))
    return sorted((entry.event.id for entry in store.scan_entries().values()), reverse=True)


def run_command(index, *arguments):
    return CliRunner().invoke(commands, [*arguments, "--index", index.settings.index], catch_exceptions=False).output


def to_datetime(timestamp):
    return datetime.fromtimestamp(timestamp, UTC)


@pytest.fixture(scope="module")
def uncatalogued(tmp_path_factory):
    return create_index(tmp_path_factory.mktemp("uncatalogued"), [*GAME.posts, *REMATCH.posts])


@pytest.fixture(scope="module")
def catalogued(tmp_path_factory):
    index = create_index(tmp_path_factory.mktemp("catalogued"), [*GAME.posts, *REMATCH.posts])
    update_catalog(index)
    return index


@pytest.fixture
def index(catalogued, tmp_path):
    """A copy of `catalogued` that a test may change."""
    return Index(Settings(str(shutil.copytree(catalogued.settings.index, tmp_path / "copy"))))


@pytest.fixture
def forbid_computation(monkeypatch):
    def forbid():
        monkeypatch.setattr(detector, "detect_events", None)
        monkeypatch.setattr(timelines, "build_timeline_card", None)

    return forbid


def test_first_request_reads_stored_card_without_counting_posts(catalogued, monkeypatch, forbid_computation):
    forbid_computation()
    sidecard = Sidecard(catalogued.settings)
    for call in ("count", "get_histogram", "search"):
        monkeypatch.setattr(sidecard.index.posts, call, None)
    card = sidecard.search("steelers score")
    assert ([card.id, card.others[0].id], len(card.items) > 5) == (IDS, True)
    assert [event.id for event in sidecard.events()] == IDS


def test_index_without_catalog_gives_same_events_and_cards(catalogued, uncatalogued):
    stored, on_demand = Sidecard(catalogued.settings), Sidecard(uncatalogued.settings)
    for query in (QUERY, "pitvsnyj", "stelers jets", "pittsburgh new york"):
        assert on_demand.search(query) == stored.search(query) is not None
    assert on_demand.search(event=IDS[1]) == stored.search(event=IDS[1]) is not None
    assert on_demand.events() == stored.events()
    assert list_stored_ids(uncatalogued) == []


def test_unrelated_query_runs_no_detection(uncatalogued, forbid_computation):
    forbid_computation()
    assert Sidecard(uncatalogued.settings, cards="timeline").search("reset password") is None


@pytest.mark.parametrize("minutes", [-15, 70, 150])
def test_at_gives_card_of_index_without_later_posts(catalogued, tmp_path, minutes):
    at = START + 60 * minutes
    truncated = create_index(tmp_path, [post for post in GAME.posts if post.time <= at])
    expected = Sidecard(truncated.settings).search(QUERY, at=to_datetime(at))
    assert (expected is not None and expected.live) == (minutes > 0)
    sidecard = Sidecard(catalogued.settings)
    with ThreadPoolExecutor(3) as pool:
        cards = pool.map(lambda query: sidecard.search(query, at=to_datetime(at)), (QUERY, "steelers", "#NYJvsPIT"))
    assert list(cards) == [expected] * 3
    assert sidecard.search(event=IDS[1], at=to_datetime(at)) == expected


def test_update_catalog_in_steps_equals_one_update(catalogued, tmp_path):
    posts = sorted([*GAME.posts, *REMATCH.posts], key=lambda post: post.time)
    index = create_index(tmp_path, [])
    for part in (posts[1200:2000], posts[:1200], posts[2000:], posts):
        index.posts.put(part)
        update_catalog(index)
    assert list_stored_ids(index) == IDS
    assert Sidecard(index.settings).events() == Sidecard(catalogued.settings).events()


@pytest.mark.parametrize("failing_call", ["write_entries", "write_state"])
def test_update_catalog_completes_interrupted_run(uncatalogued, tmp_path, monkeypatch, failing_call):
    index = Index(Settings(str(shutil.copytree(uncatalogued.settings.index, tmp_path / "copy"))))
    with monkeypatch.context() as patch:
        patch.setattr(CatalogStore, failing_call, None)
        with pytest.raises(TypeError):
            update_catalog(index)
    assert run_command(index, "detect") == "Events in the catalog: 2.\n"
    assert list_stored_ids(index) == IDS


def test_dropped_catalog_is_served_and_rebuilt(index, tmp_path):
    shutil.rmtree(tmp_path / "copy" / "events")
    assert Sidecard(index.settings).search(QUERY).id == IDS[0]
    update_catalog(Index(index.settings))
    assert list_stored_ids(index) == IDS


def test_same_day_meetings_get_distinct_ids(tmp_path):
    games = [simulate(start=START + hours * HOUR, seed=hours + 20, size=2000) for hours in (-17, 2)]
    index = create_index(tmp_path, [])
    for game in games:
        index.posts.put(game.posts)
        update_catalog(index)
    for event_id, game in zip([IDS[1], f"{IDS[1]}-2"], games, strict=True):
        assert abs(Sidecard(index.settings).search(event=event_id).start.timestamp() - game.start) < 900


def test_delete_replaces_only_timeline_that_quotes_post(index, forbid_computation):
    storage = index.post_engine.get_timeline_storage()
    deleted = Sidecard(index.settings).search(QUERY).items[2].post.id
    other_quotes = storage.list_quotes(key_prefix=IDS[1])
    run_command(index, "delete", "--id", deleted)
    assert storage.list_quotes(key_prefix=IDS[1]) == other_quotes != []
    forbid_computation()
    assert deleted not in [item.post.id for item in Sidecard(index.settings).search(QUERY).items]


def test_delete_before_removes_event_from_catalog(index):
    run_command(index, "delete", "--before", "2025-12-01")
    assert list_stored_ids(index) == [event.id for event in Sidecard(index.settings).events()] == IDS[:1]


def test_archived_timeline_outlives_posts_and_loses_deleted_quote(index):
    sidecard, cutoff = Sidecard(index.settings), START + 7 * DAY
    card = sidecard.search(event=IDS[1])
    CatalogUpdater(index).archive_events(cutoff)
    delete_posts_before(index, cutoff)
    run_command(index, "detect")
    sidecard.refresh()
    assert index.posts.count(RecordFilter(end=cutoff)).count == 0
    assert sidecard.search(event=IDS[1]) == card
    assert len(sidecard.search(event=IDS[1], n=3).items) == 3
    run_command(index, "delete", "--id", card.items[0].post.id)
    sidecard.refresh()
    assert sidecard.search(event=IDS[1]).items == card.items[1:]
    assert index.post_engine.get_timeline_storage().list_quotes([card.items[0].post.id]) == []
    run_command(index, "delete", "--before", "2025-12-01")
    assert list_stored_ids(index) == IDS[:1]
    assert index.post_engine.get_timeline_storage().list_quotes(key_prefix=IDS[1]) == []


def test_follower_stores_live_event_and_server_adds_newer_posts(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "MIN_PAUSE_S", 0.05)
    game = simulate(start=time.time() // 1 - HOUR, size=2500)
    posts = [post for post in game.posts if post.time < time.time()]
    index, sidecard = create_index(tmp_path, []), Sidecard(tmp_path)
    with follower.run_catalog_follower(index, threading.Event()):
        index.posts.put(posts[:-5])
        wait_until(lambda: list_stored_ids(index))
    CatalogUpdater(index).update_latest()
    index.posts.put(posts[-5:])
    monkeypatch.setattr(detector, "detect_events", None)
    card = sidecard.search(QUERY)
    assert (card.live, card.end.timestamp() >= posts[-5].time // 1) == (True, True)


def test_reconcile_entries_keeps_former_id_and_final_status(catalogued):
    stored = min(CatalogStore(catalogued).scan_entries().values(), key=lambda entry: entry.event.start)
    event = replace(stored.event, id="gang-2025-11-16", live=True)
    detected, window = replace(stored, event=event), TimeWindow(START, START + HOUR)
    [entry], replaced = reconcile_entries([detected], [stored], window, catalogued.posts)
    assert (entry.event.id, entry.former_ids, entry.event.live, replaced) == (event.id, (IDS[1],), False, [stored])
    incomplete = replace(stored, post_count=stored.post_count // 2)
    assert reconcile_entries([detected], [incomplete], window, catalogued.posts)[0][0].event.live


@pytest.mark.parametrize(
    ("duration_s", "is_live", "expected"),
    [(1000, True, ("fire", "Fire")), (1100, True, ("fire", "Refinery fire")), (1000, False, ("oil", "Refinery fire"))],
)
def test_reconcile_entries_keeps_id_and_title_of_live_news(catalogued, duration_s, is_live, expected):
    game = next(iter(CatalogStore(catalogued).scan_entries().values()))
    stored = replace(game, event=Event("fire", "Fire", START, START + 600, True))
    detected = replace(game, event=Event("oil", "Refinery fire", START, START + duration_s, is_live))
    window = TimeWindow(game.post_start, game.post_end)
    [entry], _ = reconcile_entries([detected], [stored], window, catalogued.posts)
    assert (entry.event.id, entry.event.title) == expected


def test_update_catalog_stores_same_entries_with_worker(uncatalogued, catalogued, tmp_path, monkeypatch):
    monkeypatch.setattr(updater, "MIN_PARALLEL_POSTS", 1)
    monkeypatch.setattr(TimelinePool, "wait_for_result", lambda self, entry, future: future.result())
    monkeypatch.setattr(TimelinePool, "attach_timeline", None)  # Only the worker's copy can be called.
    index = Index(Settings(str(shutil.copytree(uncatalogued.settings.index, tmp_path / "copy"))))
    CatalogUpdater(index).update_catalog(worker_count=1)
    actual, expected = (
        {key: replace(entry, detected_at=0) for key, entry in CatalogStore(each).scan_entries().items()}
        for each in (index, catalogued)
    )
    assert actual == expected
    assert Sidecard(index.settings.index).search(QUERY) == Sidecard(catalogued.settings.index).search(QUERY)


def test_update_catalog_commits_each_window_when_slow(uncatalogued, tmp_path, monkeypatch):
    monkeypatch.setattr(updater, "COMMIT_INTERVAL_S", 0)
    index = Index(Settings(str(shutil.copytree(uncatalogued.settings.index, tmp_path / "copy"))))
    progress = []
    CatalogUpdater(index).update_catalog(lambda remaining: progress.append((remaining, list_stored_ids(index))))
    assert progress == [(1, IDS[:1]), (0, IDS)]


@pytest.mark.parametrize("engine", ["lucene", "elasticsearch", "opensearch"])
def test_catalog_is_stored_on_each_engine(catalogued, engine, tmp_path, forbid_computation):
    with create_empty_index(engine, tmp_path) as settings:
        Index(settings).posts.put(REMATCH.posts)
        update_catalog(Index(settings))
        forbid_computation()
        assert Sidecard(settings).search(event=IDS[0]) == Sidecard(catalogued.settings).search(event=IDS[0])


def test_external_index_has_catalog_per_filter(opensearch, catalogued, forbid_computation):  # noqa: F811
    name, lines = f"{opensearch.prefix}-tweets", []
    for post in REMATCH.posts:
        created_at = to_datetime(post.time).isoformat(timespec="milliseconds")
        lines += [{"index": {"_id": post.id}}, {"text": post.text, "created_at": created_at, "shown": False}]
    opensearch.call("POST", f"/{name}/_bulk?refresh=true", lines)
    settings = opensearch.settings(posts_index=name)
    card = Sidecard(settings).search(QUERY)
    assert (card.id, card.score) == (IDS[0], Sidecard(catalogued.settings).search(QUERY).score)
    update_catalog(Index(settings))
    forbid_computation()
    assert Sidecard(settings).search(QUERY) == card
    assert Sidecard(settings, filter="shown:true").events() == []


def test_index_posts_stores_catalog_unless_no_detect(tmp_path):
    rows = ({"id": post.id, "created_at": to_datetime(post.time), "text": post.text} for post in REMATCH.posts)
    (path := tmp_path / "posts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
    index = Index(Settings(str(tmp_path / "index")))
    run_command(index, "index", "posts", str(path), "--no-detect")
    assert list_stored_ids(index) == []
    run_command(index, "index", "posts", str(path))
    assert list_stored_ids(index) == IDS[:1]
    assert IDS[0] in run_command(index, "events", "steelers", "--from", "2025-12-07")
