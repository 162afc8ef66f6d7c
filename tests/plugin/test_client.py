import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec.structs import replace

from sidecard import Sidecard
from sidecard.concurrency import WouldBlockError, call_nonblocking
from sidecard.demo.game import simulate
from sidecard.errors import BadParameter
from sidecard.events import post_loader
from sidecard.indexer import timelines
from sidecard.indexer.articles import index_wikipedia
from sidecard.indexer.deletion import apply_deletions
from sidecard.indexer.deletion_targets import resolve_post
from sidecard.indexer.index import Index
from sidecard.model_store import PACKAGED_DIRECTORY, save_model
from sidecard.plugin import version_poller
from sidecard.plugin.request import parse_request
from sidecard.records import Post
from sidecard.settings import Settings
from sidecard.summarizers.registry import MAX_TEXT_CHARS
from tests.polling import wait_until

GAME = simulate(size=4000)
QUERY = "jets steelers"
ARTICLES = """
{"title": "Harrow Bridge", "text": "The Harrow Bridge is a steel bridge in Tarnby. It opened in 1988."}
{"title": "Tarnby", "text": "Tarnby is a port town. The Harrow Bridge crosses its river."}
"""


def open_writer(directory):
    """Open a second handle on the index, which acts like another process."""
    return Index(Settings(str(directory)))


@pytest.fixture
def directory(tmp_path):
    open_writer(tmp_path).posts.put(GAME.posts)
    return tmp_path


@pytest.fixture(scope="module")
def sidecard(tmp_path_factory):
    directory = tmp_path_factory.mktemp("index")
    open_writer(directory).posts.put(GAME.posts)
    (directory / "articles.jsonl").write_text(ARTICLES)
    index_wikipedia(open_writer(directory), [str(directory / "articles.jsonl")])
    return Sidecard(directory)


@pytest.fixture
def built_cards(monkeypatch):
    """Every timeline card that is built, as opposed to read from a cache."""
    cards, build_card = [], timelines.build_timeline_card

    def record_card(*arguments):
        cards.append(build_card(*arguments))
        return cards[-1]

    monkeypatch.setattr(timelines, "build_timeline_card", record_card)
    return cards


def list_post_ids(card):
    return [item.post.id for item in card.items]


def test_search_returns_timeline_context_or_none(sidecard):
    assert set(sidecard.search(QUERY).teams) == {"Jets", "Steelers"}
    assert sidecard.search("Harrow Bridge").sentences[0] == "The Harrow Bridge is a steel bridge in Tarnby."
    assert sidecard.search("lol same") is None
    assert sidecard.search("jets steelers tickets") is None


def test_search_resolves_event_id(sidecard):
    card = sidecard.search(QUERY)
    assert sidecard.search(event=card.id) == card


@pytest.mark.parametrize("method", ["plays", "hmm", "timeint", "alltext", "recent"])
def test_search_respects_n_and_at_for_each_method(sidecard, method):
    at = datetime.fromtimestamp(GAME.start + 5400, UTC)
    card = sidecard.search(QUERY, method=method, n=3, at=at)
    assert (card.method, card.live) == (method, True)
    assert 0 < len(card.items) <= 3
    assert all(item.post.created_at <= at for item in card.items)


def test_cards_option_restricts_card_type(sidecard):
    assert Sidecard(sidecard.settings, cards="timeline").search("Harrow Bridge") is None
    assert Sidecard(sidecard.settings, cards="context").search(QUERY, type="timeline") is None


def test_search_rejects_unknown_parameter(sidecard):
    with pytest.raises(BadParameter, match="no parameter `metod`"):
        sidecard.search(QUERY, metod="hmm")


def test_get_answer_reports_empty_index_without_creating_it(tmp_path):
    answer = Sidecard(tmp_path / "none").get_answer(parse_request({"q": QUERY}))
    assert answer.card is None
    assert "index is empty" in answer.reason
    assert not (tmp_path / "none").exists()


def test_get_response_makes_no_engine_call_when_cached(directory, monkeypatch):
    sidecard = Sidecard(directory)
    request = parse_request({"q": QUERY})
    response = sidecard.get_response(request)
    for call in ("count", "scan", "get_histogram", "search", "get"):
        monkeypatch.setattr(sidecard.index.posts, call, None)
    assert sidecard.get_response(request) is response
    assert call_nonblocking(sidecard.get_response, request) is response


def test_get_response_blocks_only_to_poll_detect_or_build(sidecard, monkeypatch):
    monkeypatch.setattr(version_poller, "MAX_AGE_S", 60)
    server = Sidecard(sidecard.settings)
    with pytest.raises(WouldBlockError):
        call_nonblocking(server.get_response, parse_request({"q": "tarnby"}))
    server.search("harrow bridge", type="context")
    assert (
        call_nonblocking(server.get_response, parse_request({"q": "tarnby", "type": "context"})).card.title == "Tarnby"
    )
    server.search(QUERY)
    for params in ({"q": QUERY, "n": "3"}, {"q": "tarnby", "method": "artex", "type": "context"}):
        with pytest.raises(WouldBlockError):
            call_nonblocking(server.get_response, parse_request(params))


def test_get_response_without_blocking_is_outdated_only_within_max_stale_time(directory, monkeypatch):
    monkeypatch.setattr(version_poller, "MAX_AGE_S", 60)
    monkeypatch.setattr(version_poller, "MAX_STALE_S", 60)
    sidecard, request = Sidecard(directory), parse_request({"q": QUERY})
    first = sidecard.get_response(request)
    poller = sidecard._timeline_provider.poller
    version, post = poller.get_version(), first.card.items[0].post
    writer = open_writer(directory)
    apply_deletions(writer, resolve_post(writer, post.id).deletions)
    wait_until(lambda: poller.get_version() != version)
    with monkeypatch.context() as patch, pytest.raises(WouldBlockError):
        patch.setattr(version_poller, "MAX_STALE_S", 0)
        call_nonblocking(sidecard.get_response, request)
    assert call_nonblocking(sidecard.get_response, request) is first
    wait_until(lambda: call_nonblocking(sidecard.get_response, request) is not first)
    assert post not in [item.post for item in call_nonblocking(sidecard.get_response, request).card.items]


def test_concurrent_requests_build_timeline_once(directory, built_cards):
    servers = [Sidecard(directory), Sidecard(directory)]
    queries = [QUERY, "Steelers vs. Jets", "jets steelers score"]
    with ThreadPoolExecutor(100) as pool:
        cards = list(pool.map(lambda n: servers[n % 2].search(queries[n % 3]), range(100)))
    assert all(card == cards[0] for card in cards)
    assert len(built_cards) == 1


def test_unrelated_posts_keep_cached_timeline(directory, built_cards):
    sidecard = Sidecard(directory)
    card = sidecard.search(QUERY)
    open_writer(directory).posts.put([Post("other", GAME.end + 90_000, "rye bread again")])
    sidecard.refresh()
    assert sidecard.search(QUERY) == card
    assert len(built_cards) == 1


def test_deletion_by_other_process_invalidates_card_within_one_second(directory):
    sidecard = Sidecard(directory)
    deleted = list_post_ids(sidecard.search(QUERY))[2]
    subprocess.run([sys.executable, "-m", "sidecard", "delete", "--index", directory, "--id", deleted], check=True)
    time.sleep(1)
    assert deleted not in list_post_ids(sidecard.search(QUERY))


def test_edited_post_invalidates_quote(directory):
    sidecard = Sidecard(directory)
    quoted = sidecard.search(QUERY).items[2].post
    [post] = [post for post in GAME.posts if post.id == quoted.id]
    open_writer(directory).posts.put([replace(post, text=f"rye bread #{GAME.tag}")])
    sidecard.refresh()
    assert quoted not in [item.post for item in sidecard.search(QUERY).items]


def test_new_model_invalidates_card_within_one_second(directory, built_cards):
    sidecard = Sidecard(directory)
    sidecard.search(QUERY, method="hmm")
    with np.load(PACKAGED_DIRECTORY / "hmm.npz") as packaged:
        arrays = {name: packaged[name] for name in packaged.files if name != "format"}
    save_model(directory / "models", "hmm", arrays | {"note": np.array(1)})
    time.sleep(1)
    sidecard.search(QUERY, method="hmm")
    assert len(built_cards) == 2


def test_incremental_live_card_equals_cold_card(tmp_path):
    sidecard, index, indexed_count = Sidecard(tmp_path), open_writer(tmp_path), 0
    for minutes in (50, 52, 53, 90, 150):
        now = GAME.start + 60 * minutes
        arrived = [post for post in GAME.posts if post.time <= now]
        late = replace(arrived[len(arrived) // 2], id=f"late-{minutes}")
        index.posts.put(arrived[indexed_count:] + ([late] if minutes == 53 else []))
        indexed_count = len(arrived)
        sidecard.refresh()
        at = datetime.fromtimestamp(now, UTC)
        assert sidecard.search(QUERY, at=at) == Sidecard(tmp_path).search(QUERY, at=at) is not None


def test_large_event_is_sampled_and_keeps_volume(directory, monkeypatch):
    whole = Sidecard(directory).search(QUERY, n=50)
    monkeypatch.setattr(post_loader, "MAX_POSTS", 1200)
    monkeypatch.setattr(timelines, "MAX_POSTS", 1200)
    sampled = Sidecard(directory).search(QUERY, n=50)
    assert set(list_post_ids(sampled)) != set(list_post_ids(whole))
    assert sampled.volume == whole.volume


def test_plays_volume_includes_reposts(directory):
    sidecard = Sidecard(directory)
    assert sidecard.search(QUERY).volume == sidecard.search(QUERY, method="recent").volume


def test_post_deleted_during_build_is_not_stored(directory, monkeypatch):
    build_card, deleted = timelines.build_timeline_card, []

    def delete_then_build(event, timeline, *more):
        deleted.append(timeline.moments[0].post.id)
        apply_deletions(open_writer(directory), resolve_post(open_writer(directory), deleted[0]).deletions)
        return build_card(event, timeline, *more)

    monkeypatch.setattr(timelines, "build_timeline_card", delete_then_build)
    sidecard = Sidecard(directory)
    sidecard.search(QUERY)
    sidecard.flush()
    assert deleted[0].encode() not in (directory / "timelines.sqlite").read_bytes()


def test_search_truncates_article_over_text_limit(tmp_path):
    line = "The Harrow Bridge is a steel bridge in Tarnby." + " Barges pass under it daily." * 500
    text = "\n".join([line] * (MAX_TEXT_CHARS // len(line) + 1))
    (tmp_path / "long.jsonl").write_text(json.dumps({"title": "Harrow Bridge", "text": text}))
    index_wikipedia(open_writer(tmp_path), [tmp_path / "long.jsonl"])
    assert Sidecard(tmp_path).search("Harrow Bridge", method="lead").sentences[0] == line[:46]


def test_search_treats_first_paragraphs_as_lead_without_headings(tmp_path):
    paragraphs = [
        " ".join(f"Tarnby built mill{p}x{n} beside weir{p}x{n} in year{p}x{n}." for n in range(12)) for p in range(20)
    ]
    (tmp_path / "town.jsonl").write_text(json.dumps({"title": "Tarnby", "text": "\n".join(paragraphs)}))
    index_wikipedia(open_writer(tmp_path), [tmp_path / "town.jsonl"])
    card = Sidecard(tmp_path).search("Tarnby", type="context")
    assert " ".join(card.sentences) == " ".join(paragraphs[:3])
    assert card.breaks == (12, 24)


def test_options_override_settings(sidecard, tmp_path):
    assert Sidecard(sidecard.settings, articles=tmp_path).search("Harrow Bridge") is None


def test_search_gives_no_card_for_burst_without_displayable_posts(tmp_path):
    texts = (f"{n} what a shit night #HarrowBridge" for n in range(300))
    open_writer(tmp_path).posts.put(Post(str(n), GAME.start + n * 10, text) for n, text in enumerate(texts))
    assert Sidecard(tmp_path).search("#HarrowBridge") is None


def test_reason_comes_from_provider_that_recognizes_query(directory):
    def get_reason(query):
        return Sidecard(directory).get_answer(parse_request({"q": query})).reason

    assert "only an event of the last day" in get_reason("jets")
    assert get_reason("jets steelers 11/13") == "no such event on that day"
    assert "no articles" in get_reason("rye bread")


def test_disk_cache_serves_context_until_articles_change(tmp_path, monkeypatch):
    def index_articles(text):
        (tmp_path / "articles.jsonl").write_text(text)
        index_wikipedia(open_writer(tmp_path / "index"), [str(tmp_path / "articles.jsonl")])

    def search_card():
        return Sidecard(tmp_path / "index", keep_contexts=True).search("Harrow Bridge")

    index_articles(ARTICLES)
    first = search_card()
    with monkeypatch.context() as patch:
        patch.setattr("sidecard.linking.linker.EntityLinker.link_query", None)
        assert search_card() == first
    index_articles(ARTICLES.replace("a steel", "an iron"))
    assert search_card().sentences[0] == "The Harrow Bridge is an iron bridge in Tarnby."
