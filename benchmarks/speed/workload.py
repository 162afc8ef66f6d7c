"""The data, the indexes and the timers of a speed run."""

import gzip
import http.client
import json
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit

from benchmarks.harness import ProcessUsage, run_sidecard
from sidecard import Sidecard

PREFIX = "speed"
SAMPLE_SIZE = 400


@dataclass(frozen=True)
class BenchmarkGame:
    file: Path
    query: dict[str, str]


@dataclass
class SpeedWorkload:
    shared: Path
    work: Path
    cluster: str = ""
    engines: Sequence[str] = ("embedded",)
    minutes: float = 1.5
    baseline: Path | None = None
    copies: int = 1

    @cached_property
    def post_files(self) -> list[Path]:
        return sorted(self.shared.glob("data/events/*/posts.jsonl.gz"))

    @cached_property
    def article_files(self) -> list[Path]:
        return sorted(self.shared.glob("data/wikipedia/*.jsonl.gz"))

    @cached_property
    def games(self) -> list[BenchmarkGame]:
        """The NFL games, in order of their ids."""
        games = []
        for directory in sorted(self.shared.glob("data/events/nfl-*")):
            event = json.loads((directory / "event.json").read_text())
            query = {"q": " ".join(team["name"].lower() for team in event["teams"]), "date": event["start"][:10]}
            games.append(BenchmarkGame(directory / "posts.jsonl.gz", query))
        return games

    @cached_property
    def titles(self) -> list[str]:
        """`SAMPLE_SIZE` distinct articles that the labelled tweets are about."""
        rows = iter_json_lines(self.shared / "data/linking/tweets.jsonl")
        return random.Random(0).sample(sorted({title for row in rows for title in row["gold"]}), SAMPLE_SIZE)

    @cached_property
    def tweets(self) -> list[str]:
        return random.Random(0).sample(self.read_texts("tweets"), SAMPLE_SIZE)

    def read_texts(self, name: str) -> list[str]:
        return list(dict.fromkeys(row["text"] for row in iter_json_lines(self.shared / f"data/linking/{name}.jsonl")))

    def get_index(self, engine: str) -> str:
        """Return the location of an index of all posts and articles, which is made on first use."""
        location = {
            "embedded": f"{self.work}/embedded",
            "lucene": f"lucene:{self.work}/lucene",
            "cluster": self.cluster,
        }[engine]
        status = Sidecard(location, prefix=PREFIX).status()
        for command, files, post_count in (
            ("posts", self.post_files, status.posts),
            ("wikipedia", self.article_files, status.articles),
        ):
            if not post_count:
                run_sidecard("index", command, *files, *build_index_options(location))
        run_sidecard("detect", *build_index_options(location))  # Other profiles or models outdate a kept catalog.
        return location


def iter_json_lines(path: Path) -> Iterator[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        yield from map(json.loads, lines)


def build_index_options(location: str) -> tuple[str, ...]:
    return "--index", location, "--prefix", PREFIX


class HttpClient:
    """One kept-alive connection. Sidecard and the peer engine are both asked through it."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)

    def send_request(self, path: str, body: object = None) -> bytes:
        content = None if body is None else json.dumps(body).encode()
        self._connection.request("POST" if content else "GET", path, content, {"Content-Type": "application/json"})
        reply = self._connection.getresponse()
        content = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}: {content[:200]!r}")
        return content

    def fetch_card(self, query: dict[str, str]) -> bytes:
        return self.send_request(f"/search?{urlencode(query)}")


def time_call(job: Callable[..., object], *arguments: object, **named: object) -> float:
    started_at = time.perf_counter()
    job(*arguments, **named)
    return time.perf_counter() - started_at


def time_cpu(job: Callable[..., object], *arguments: object, **named: object) -> float:
    started_at = time.process_time()
    job(*arguments, **named)
    return time.process_time() - started_at


def time_median(job: Callable[[], object], times: int) -> float:
    return median(time_call(job) for _ in range(times))


def _format_duration(time_s: float) -> str:
    return f"{time_s:.2f} s" if time_s >= 1 else f"{time_s * 1000:.3g} ms"


def print_comparison(work: str, ours: float, peer: float, max_ratio: float | None = None) -> None:
    """Print a row. `max_ratio` is the target: the largest fraction of the peer's time that Sidecard may take."""
    outcome = "" if max_ratio is None else f"≤ {max_ratio:.3g}: {'met' if ours <= max_ratio * peer else 'MISSED'}"
    print(
        f"| {work} | {_format_duration(ours)} | {_format_duration(peer)} | {ours / peer:.3g} | {outcome} |", flush=True
    )


def format_usage(usage: ProcessUsage) -> str:
    return f"{usage.cpu_s:.0f} CPU s, {usage.memory_mb:.0f} MB, {usage.resident_mb:.0f} MB with mapped files"


def print_measurement(work: str, value: str | float) -> None:
    print(f"| {work} | {value if isinstance(value, str) else _format_duration(value)} | | | |", flush=True)
