"""First and repeated requests through HTTP, Python and the command line."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median, quantiles
from typing import NamedTuple

import msgspec

from benchmarks.harness import run_sidecard, start_server
from benchmarks.speed import peer_engine
from benchmarks.speed.workload import (
    PREFIX,
    HttpClient,
    SpeedWorkload,
    build_index_options,
    print_comparison,
    print_measurement,
    time_call,
    time_cpu,
    time_median,
)
from sidecard import Sidecard
from sidecard.settings import Settings

MAX_RATIOS = {"a finished event": 1, "a name": 1, "a tweet": 3, "no card": 0.5}
MAX_CACHED_RATIO = 0.25
ROUND_COUNT = 3
"""Each round starts a new server. The fastest is reported, as for the peer."""


class RequestGroup(NamedTuple):
    """Distinct `queries`, of which those that get `card_type` are timed. None stands for no card."""

    queries: Sequence[dict[str, str]]
    card_type: str | None


def build_request_groups(workload: SpeedWorkload) -> dict[str, RequestGroup]:
    ordinary = workload.read_texts("unwanted") + workload.read_texts("queries")
    return {
        "a finished event": RequestGroup([game.query for game in workload.games], "timeline"),
        "a name": RequestGroup([{"q": title.lower()} for title in workload.titles], "context"),
        "a tweet": RequestGroup([{"q": tweet} for tweet in workload.tweets], "context"),
        "no card": RequestGroup([{"q": text} for text in ordinary], None),
    }


def time_first_requests(location: str, group: RequestGroup) -> tuple[list[float], float]:
    """Return the time of each request of `group` on a new server, and the median time of repeating them."""
    with start_server("--workers", 1, *build_index_options(location)) as server:
        client = HttpClient(server.url)
        client.send_request("/health")  # Opens the connection.
        times = _time_queries(group, client.fetch_card, lambda query: json.loads(client.fetch_card(query))["card"])
        return times, median(time_call(client.fetch_card, query) for query in group.queries * 3)


def _time_queries(
    group: RequestGroup, send_query: Callable[[dict[str, str]], object], get_card: Callable[[dict[str, str]], dict]
) -> list[float]:
    times = [time_call(send_query, query) for query in group.queries]
    card_types = [(get_card(query) or {}).get("type") for query in group.queries]
    return [time_s for time_s, card_type in zip(times, card_types, strict=True) if card_type == group.card_type]


def measure_requests(workload: SpeedWorkload) -> None:
    locations = {engine: workload.get_index(engine) for engine in workload.engines}
    top_ten_s, groups = peer_engine.time_top_ten(workload), build_request_groups(workload)
    for engine, location in locations.items():
        for name, group in groups.items():
            rounds = [time_first_requests(location, group) for _ in range(ROUND_COUNT)]
            times, cached_s = min((times for times, _ in rounds), key=median), min(cached_s for _, cached_s in rounds)
            label = f"first request, {name}, HTTP, {engine}, median of {len(times)}; top-10 query"
            print_comparison(label, median(times), top_ten_s, MAX_RATIOS[name] if engine == "embedded" else None)
            print_comparison("… the 90th percentile", quantiles(times, n=10)[-1], top_ten_s)
            print_comparison("… the first of them", times[0], top_ten_s)
            print_comparison("… cached", cached_s, top_ten_s, MAX_CACHED_RATIO)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as executor:  # A new process has no cached summary.
        medians = executor.map(partial(_time_python_requests, workload.get_index("embedded")), groups.values())
        for name, time_s in zip(groups, medians, strict=True):
            print_measurement(f"first request, {name}, Python", time_s)


def _time_python_requests(location: str, group: RequestGroup) -> float:
    search = Sidecard(location).search
    return median(
        _time_queries(group, lambda query: search(**query), lambda query: msgspec.to_builtins(search(**query)))
    )


def measure_linking(workload: SpeedWorkload) -> None:
    sidecard, texts = Sidecard(workload.get_index("embedded")), workload.tweets
    for text in sorted(set(workload.read_texts("tweets")) - set(texts))[:50]:  # Loads the models for both.
        sidecard.link_entities([text])
        sidecard.search(text)
    ours = time_cpu(sidecard.link_entities, texts)
    peer = sum(time_cpu(sidecard.search, text) for text in texts)
    print_comparison("`link_entities`, CPU per tweet; `search` on each", ours / len(texts), peer / len(texts), 1 / 5)


def measure_command_line(workload: SpeedWorkload) -> None:
    game = workload.games[0]
    imports_s = time_median(lambda: subprocess.run([sys.executable, "-c", "import numpy, flask"], check=True), 7)
    for engine in workload.engines:
        options = build_index_options(location := workload.get_index(engine))
        shutil.rmtree(Settings(location, prefix=PREFIX).local_directory / "contexts", ignore_errors=True)
        for name, commands in {
            "a finished event": [(game.query["q"], "--date", game.query["date"]) for game in workload.games[:5]],
            "a name": [(title,) for title in workload.titles[:5]],
            "the same name again": [(title,) for title in workload.titles[:5]],
        }.items():
            ours = median(time_call(run_sidecard, "search", *command, *options) for command in commands)
            print_comparison(f"`sidecard search`, {name}, {engine}; importing NumPy and Flask", ours, imports_s)
    print_measurement("`sidecard timeline FILE`", time_median(lambda: run_sidecard("timeline", game.file), 3))
