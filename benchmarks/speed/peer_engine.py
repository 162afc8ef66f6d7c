"""The peer of a request: a plain top-10 query on OpenSearch."""

from statistics import median

from opensearchpy import OpenSearch, helpers

from benchmarks.speed.workload import PREFIX, HttpClient, SpeedWorkload, iter_json_lines, time_call

INDEX = f"{PREFIX}-peer"
ROUND_COUNT = 300
"""Enough requests for the JVM's optimizing compiler to compile the whole path."""


def time_top_ten(workload: SpeedWorkload) -> float:
    """Return the time of a query for two words at its best: one segment, no hit count, and the fastest round."""
    _create_index(workload)
    client = HttpClient(workload.cluster)
    bodies = [{"query": {"match": {"text": game.query["q"]}}, "track_total_hits": False} for game in workload.games]
    return min(
        median(time_call(client.send_request, f"/{INDEX}/_search", body) for body in bodies) for _ in range(ROUND_COUNT)
    )


def _create_index(workload: SpeedWorkload) -> None:
    client = OpenSearch(workload.cluster, timeout=600)
    if not client.indices.exists(index=INDEX):
        mapping = {"dynamic": False, "properties": {"text": {"type": "text"}}}
        client.indices.create(index=INDEX, body={"mappings": mapping, "settings": {"number_of_replicas": 0}})
        rows = (row for file in workload.post_files for row in iter_json_lines(file))
        helpers.bulk(client, ({"_index": INDEX, "_source": row} for row in rows), chunk_size=5000)
        client.indices.forcemerge(index=INDEX, max_num_segments=1)
        client.indices.refresh(index=INDEX)
