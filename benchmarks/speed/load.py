"""Mixed requests from several clients, while another process indexes posts."""

import json
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from statistics import quantiles

from benchmarks.harness import SIDECARD_COMMAND, read_worker_memory_mb, run_sidecard, start_server
from benchmarks.speed.workload import HttpClient, SpeedWorkload, print_comparison, print_measurement
from sidecard import Sidecard
from sidecard.demo.game import simulate
from sidecard.plugin.request import parse_request
from sidecard.records import Post

CLIENTS = 4
REQUEST_INTERVAL_S = 0.01
ELAPSED_RATIO = 0.75
LIVE, FINISHED, OTHER = "the fed game", "a finished game", "an uncached tweet or ordinary query"


class LoadRun:
    """Sends the three kinds of request equally often, and checks each card.

    A wrong card differs from the one that an idle index gave; for the fed game, it shows a post of another.
    """

    def __init__(self, workload: SpeedWorkload, live_post_ids: set[str]) -> None:
        reference, self._live_post_ids = Sidecard(workload.get_index("embedded")), live_post_ids
        self._cases = {
            kind: [(query, json.loads(reference.get_response(parse_request(query)).card_json)) for query in queries]
            for kind, queries in {
                LIVE: [{"q": "jets steelers"}],
                FINISHED: [game.query for game in workload.games],
                OTHER: [{"q": text} for text in workload.tweets + workload.read_texts("unwanted")],
            }.items()
        }
        self.times, self.counts = defaultdict[str, list[float]](list), Counter[str]()

    def send_requests(self, url: str, deadline: float, seed: int) -> None:
        generator, client = random.Random(seed), HttpClient(url)
        while time.monotonic() < deadline:
            kind = generator.choice(list(self._cases))
            query, expected = generator.choice(self._cases[kind])
            if kind == OTHER:  # `n` does not change a context card, but makes the request miss the response cache.
                query = query | {"n": str(generator.randrange(150, 200))}
            started_at = time.perf_counter()
            try:
                body = client.fetch_card(query)
            except OSError, RuntimeError:
                self.counts["errors"] += 1
                client = HttpClient(url)
                continue
            self.times[kind].append(time.perf_counter() - started_at)
            card = json.loads(body)["card"]
            if kind == LIVE:
                shown = {item["post"]["id"] for item in (card or {}).get("items", ())}
                self.counts.update(live=bool(shown), wrong=not shown <= self._live_post_ids)
            else:
                self.counts["wrong"] += card != expected
            time.sleep(REQUEST_INTERVAL_S)


def measure_load(workload: SpeedWorkload) -> None:
    """Run two feeds of one game: its next minutes after most of it, in real time, and all of it, accelerated."""
    posts, duration_s = simulate(size=40_000).posts, workload.minutes * 60
    run, earlier_count = LoadRun(workload, {post.id for post in posts}), int(len(posts) * ELAPSED_RATIO)
    next_posts = [post for post in posts[earlier_count:] if post.time < posts[earlier_count].time + duration_s]
    for label, earlier, fed in (("a live feed", posts[:earlier_count], next_posts), ("a whole game", [], posts)):
        run.times.clear()
        run.counts.clear()
        memory = _run_with_feed(workload, run, earlier, fed)
        times = list(chain.from_iterable(run.times.values()))
        print_measurement(
            f"{duration_s:g} s of load with {label}, {len(times):,} requests, {run.counts['live']:,} cards of the game",
            f"{run.counts['errors']} errors, {run.counts['wrong']} wrong cards",
        )
        for kind, values in {"all": times, **dict(sorted(run.times.items()))}.items():
            cuts = quantiles(values, n=100)
            print_comparison(f"… {kind}, p99; p50", cuts[98], cuts[49], 5 if values is times else None)
        print_measurement("… a worker's MB after each tenth", " ".join(f"{size_mb:.0f}" for size_mb in memory))


def _run_with_feed(workload: SpeedWorkload, run: LoadRun, earlier: Sequence[Post], fed: Sequence[Post]) -> list[float]:
    """Index `earlier` as if they ended now, then replay `fed` during `run`. Return the worker's memory over time."""
    duration_s, memory = workload.minutes * 60, []
    with tempfile.TemporaryDirectory() as scratch:
        index, archive = Path(scratch) / "index", Path(scratch) / "game.jsonl"
        shutil.copytree(workload.get_index("embedded"), index)
        if earlier:
            _write_posts(archive, earlier, int(time.time() - earlier[-1].time))
            run_sidecard("index", "posts", archive, "--index", index)
        _write_posts(archive, fed, 0)
        speed = (fed[-1].time - fed[0].time) / duration_s
        replay = [*SIDECARD_COMMAND, "replay", archive, "--speed", str(speed), "--index", index]
        with (
            start_server("--workers", 1, "--index", index) as server,
            subprocess.Popen(replay, stdout=subprocess.DEVNULL) as feed,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            HttpClient(server.url).send_request("/health")
            deadline = time.monotonic() + duration_s
            clients = pool.map(lambda seed: run.send_requests(server.url, deadline, seed), range(CLIENTS))
            for _ in range(10):
                time.sleep(duration_s / 10)
                memory.append(read_worker_memory_mb(server.pid))
            list(clients)
            feed.terminate()
    return memory


def _write_posts(path: Path, posts: Sequence[Post], offset_s: int) -> None:
    path.write_text("\n".join(json.dumps({"id": p.id, "time": p.time + offset_s, "text": p.text}) for p in posts))
