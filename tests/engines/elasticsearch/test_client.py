"""Failover, timeouts and retries, against nodes that are down, hung, slow or return partial results."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sidecard.engines.base import RecordFilter
from sidecard.engines.elasticsearch import bulk
from sidecard.engines.elasticsearch.client import FAST_READ_TIMEOUT_S, READ_RETRY_DELAYS_S, WRITE_TIMEOUT_S
from sidecard.errors import BadInput, EngineAway
from sidecard.indexer.catalog.store import CatalogStore
from sidecard.indexer.catalog.updater import update_catalog
from sidecard.indexer.index import Index
from sidecard.records import Post
from sidecard.settings import Settings
from tests.engines.fault_proxy import run_fault_proxy
from tests.engines.samples import T0, build_stored_timeline, generate_posts
from tests.engines.servers import opensearch  # noqa: F401
from tests.polling import wait_until

POSTS = generate_posts(50)


@pytest.fixture
def proxy(opensearch):  # noqa: F811
    with run_fault_proxy(opensearch.url) as proxy:
        proxy.index = Index(opensearch.settings(index=proxy.url))
        proxy.settings = opensearch.settings
        proxy.index.posts.put(POSTS)
        yield proxy


def try_count(posts):
    with suppress(EngineAway):
        return posts.count()


def test_closed_port_fails_table_but_not_timeline_storage():
    with run_fault_proxy() as proxy:
        index = Index(Settings(proxy.url))
    for operation in (index.posts.refresh_version, index.posts.count, lambda: index.posts.put(POSTS)):
        with pytest.raises(EngineAway, match=f"The engine at {proxy.url} can't be reached"):
            operation()
    store = index.post_engine.get_timeline_storage()
    store.save_timeline(build_stored_timeline(1))
    assert store.load_timeline("game plays") is None


@pytest.mark.parametrize("response", [(200, b"<html>hello</html>"), (200, {"hello": 1}), (404, b"no"), (302, b"")])
def test_send_request_rejects_non_engine_response(response):
    with run_fault_proxy() as proxy:
        proxy.intercept = lambda *_: response
        with pytest.raises(EngineAway, match=r"does not answer as Elasticsearch|HTTP \d+\.$"):
            Index(Settings(proxy.url)).posts.count()


def test_read_fails_fast_on_hung_node_and_recovers(proxy):
    proxy.is_responsive.clear()
    with pytest.raises(EngineAway, match="does not answer"):
        proxy.index.posts.count()
    request_count = len(proxy.requests)
    with pytest.raises(EngineAway, match="does not answer"):
        proxy.index.posts.count()
    assert len(proxy.requests) == request_count
    proxy.is_responsive.set()
    assert wait_until(lambda: try_count(proxy.index.posts)).count == 50


def test_update_catalog_outlasts_failover_that_fails_a_read(proxy):
    failure_count = len(READ_RETRY_DELAYS_S) + 2
    failures = iter([(503, {"error": {"type": "no_shard_available_action_exception"}})] * failure_count)
    proxy.intercept = lambda method, path, body: next(failures, None) if "-posts/_search" in path else None
    update_catalog(proxy.index)
    assert next(failures, None) is None
    assert sum(CatalogStore(proxy.index).read_state().hour_counts.values()) == len(POSTS)


def test_read_times_out_once_when_all_nodes_hang():
    with run_fault_proxy() as first, run_fault_proxy() as second, run_fault_proxy() as third:
        proxies = (first, second, third)
        for proxy in proxies:
            proxy.is_responsive.clear()
            proxy.intercept = lambda *_: (503, {})
        with pytest.raises(EngineAway, match="does not answer"):
            Index(Settings(",".join(proxy.url for proxy in proxies))).posts.count()
    # One read and one round of parallel pings: the delay does not grow with the node count.
    assert sorted(method for proxy in proxies for method, *_ in proxy.requests) == ["GET", "HEAD", "HEAD", "HEAD"]


def test_read_waits_for_slow_search_if_ping_succeeds(proxy):
    proxy.intercept = lambda method, path, body: time.sleep(FAST_READ_TIMEOUT_S + 1) if "_search" in path else None
    assert proxy.index.posts.count().count == 50


def test_read_fails_over_from_closed_and_hung_nodes(proxy):
    with run_fault_proxy() as closed:
        pass
    with run_fault_proxy(proxy.upstream) as hung:
        hung.is_responsive.clear()
        readers = [Index(proxy.settings(index=f"{closed.url},{hung.url}, {proxy.url}")).posts for _ in range(12)]
        with ThreadPoolExecutor(12) as pool:
            assert list(pool.map(lambda posts: posts.count().count, readers)) == [50] * 12
        request_count = len(hung.requests)
        assert request_count > 0
        assert [posts.count().count for posts in readers for _ in range(3)] == [50] * 36
        assert len(hung.requests) == request_count


def test_read_retries_status_429(proxy):
    responses = [(429, {"error": {"type": "rejected_execution"}})]
    proxy.intercept = lambda *_: responses.pop() if responses else None
    assert proxy.index.posts.count().count == 50
    assert not responses


@pytest.mark.parametrize(
    "partial_fields",
    [
        {"timed_out": True},
        {"_shards": {"total": 2, "successful": 1, "failed": 1}},
        {"_shards": {"total": 2, "successful": 1, "failed": 0}},
        {"_clusters": {"total": 2, "successful": 1, "skipped": 1}},
    ],
)
def test_read_rejects_partial_response(proxy, partial_fields):
    posts = proxy.index.posts
    proxy.intercept = lambda *request: (200, proxy.forward(*request)[1] | partial_fields)
    for read in (
        posts.refresh_version,
        posts.count,
        lambda: list(posts.scan()),
        lambda: posts.get_histogram(RecordFilter(), 60),
    ):
        with pytest.raises(EngineAway, match="partial result"):
            read()


def test_get_fails_on_unavailable_shard(proxy):
    assert proxy.index.posts.get([POSTS[0].key]) == POSTS[:1]
    proxy.intercept = lambda *_: (200, {"docs": [{"error": {"type": "no_shard_available_action_exception"}}]})
    with pytest.raises(EngineAway, match="no_shard_available"):
        proxy.index.posts.get([":1"])


def test_put_retries_only_failed_items(proxy):
    sizes = []

    def intercept(method, path, body):
        if "_bulk" not in path:
            return None
        lines = body.splitlines(keepends=True)
        sizes.append(len(lines) // 2)
        if len(sizes) == 1:
            return 503, {"error": {"type": "cluster_block_exception"}}
        if len(sizes) > 2:
            return None
        proxy.forward(method, path, b"".join(lines[4:]))
        ids = [json.loads(line)["index"]["_id"] for line in lines[:4:2]]
        items = [{"index": {"_id": id, "status": 429, "error": {"type": "rejected_execution"}}} for id in ids]
        return 200, {"errors": True, "items": items}

    proxy.intercept = intercept
    proxy.index.posts.put(Post(f"new{number}", T0, "text") for number in range(10))
    assert sizes == [10, 10, 2]
    assert proxy.index.posts.count().count == 60


def test_put_reports_rejected_record_and_stores_others(proxy):
    with pytest.raises(BadInput, match=r"rejected 1 of 3 records and stored the rest: :far \(.*time"):
        proxy.index.posts.put([Post("a", T0, ""), Post("far", 1e30, ""), Post("b", T0, "")])
    assert proxy.index.posts.count().count == 52


def test_put_keeps_last_record_with_concurrent_batches(proxy, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_BYTES", 1)
    proxy.intercept = lambda method, path, body: time.sleep(0.3) if b"earlier" in (body or b"") else None
    proxy.index.posts.put([Post("x", T0, "earlier"), Post("x", T0, "later")])
    assert proxy.index.posts.get([":x"])[0].text == "later"


def test_put_fails_over_when_node_hangs_during_bulk_request(proxy):
    with run_fault_proxy(proxy.upstream) as other:
        hung_nodes = []

        def hang_first_writer(node):
            def intercept(method, path, body):
                if "_bulk" in path and not hung_nodes:
                    hung_nodes.append(node)
                    node.is_responsive.clear()
                    node.is_responsive.wait()
                    return 503, {}
                return None

            return intercept

        proxy.intercept, other.intercept = hang_first_writer(proxy), hang_first_writer(other)
        posts = Index(proxy.settings(index=f"{proxy.url},{other.url}")).posts
        with ThreadPoolExecutor(1) as executor:
            executor.submit(posts.put, [Post("new", T0, "text")]).result(WRITE_TIMEOUT_S / 4)
        assert len(hung_nodes) == 1
        assert posts.count().count == 51


def test_put_sends_slow_bulk_request_once_if_ping_succeeds(proxy):
    with run_fault_proxy(proxy.upstream) as other:
        proxy.requests.clear()
        for node in (proxy, other):
            node.intercept = lambda method, path, body: (
                (200, {}) if method == "HEAD" else time.sleep(1.5) if "_bulk" in path else None
            )
        Index(proxy.settings(index=f"{proxy.url},{other.url}")).posts.put([Post("new", T0, "text")])
        assert sum("_bulk" in path for _, path, *_ in proxy.requests + other.requests) == 1
