"""Build synthetic indexes of two sizes, one ten times the other, and time the same first requests on both.

python -m benchmarks.scale SHARED --work DIRECTORY [--pages N] [--posts N] [--events N]

SHARED holds `data/`. The sizes are those of the larger index. The indexes in DIRECTORY are kept for the next run.
"""

import argparse
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from statistics import median

from benchmarks import synthetic
from benchmarks.harness import measure_sidecard, read_worker_memory_mb, start_server
from benchmarks.speed.queries import RequestGroup, build_request_groups, time_first_requests
from benchmarks.speed.workload import (
    HttpClient,
    SpeedWorkload,
    format_usage,
    iter_json_lines,
    print_comparison,
    print_measurement,
)
from sidecard import Sidecard

SIZE_RATIO, MAX_LATENCY_RATIO = 10, 1.2
ROUND_COUNT = 2


class SyntheticIndex:
    """An index of these sizes under `workload.work`. Each step of its build runs once, and stores its measurement."""

    def __init__(self, workload: SpeedWorkload, page_count: int, event_count: int, posts_per_event: int) -> None:
        self._workload, self._page_count = workload, page_count
        self._event_count, self._posts_per_event = event_count, posts_per_event
        self._directory = workload.work / f"synthetic-{page_count}-{event_count}-{posts_per_event}"
        self._directory.mkdir(parents=True, exist_ok=True)
        self.path = self._directory / "index"

    def index_wiki(self) -> None:
        def write_dump(path: Path) -> None:
            rows = list(chain.from_iterable(map(iter_json_lines, self._workload.article_files)))
            synthetic.write_wiki(path, self._page_count, rows, self._workload.titles)

        self._run_step("index wikipedia", f"{self._page_count:,} pages", write_dump)

    def index_posts(self) -> None:
        def write_posts(path: Path) -> None:
            synthetic.write_posts(path, self._event_count, self._posts_per_event, self._workload.games)

        self._run_step("index posts --no-detect", f"{self._event_count * self._posts_per_event:,} posts", write_posts)

    def detect_events(self) -> None:
        self._run_step("detect", f"{self._event_count:,} events")
        print_measurement("… events found", f"{len(Sidecard(self.path).events()):,}")

    def _run_step(self, command: str, size: str, write_input: Callable[[Path], None] | None = None) -> None:
        result_file, input_file = self._directory / f"{command}.txt", self._directory / "input"
        if not result_file.exists():
            arguments = [*command.split(), "--index", self.path]
            if write_input:
                write_input(input_file)
                arguments.append(input_file)
            result_file.write_text(format_usage(measure_sidecard(*arguments)))
            input_file.unlink(missing_ok=True)
        print_measurement(f"`{command}`, {size}", result_file.read_text())


def compare_latency(indexes: list[Path], groups: dict[str, RequestGroup]) -> None:
    """Alternate between `indexes`, and compare the fastest of `ROUND_COUNT` rounds on each."""
    for name, group in groups.items():
        rounds = [[median(time_first_requests(str(index), group)[0]) for index in indexes] for _ in range(ROUND_COUNT)]
        large_s, small_s = map(min, zip(*rounds, strict=True))
        print_comparison(f"first request, {name}; a tenth of the data", large_s, small_s, MAX_LATENCY_RATIO)
    with start_server("--workers", 1, "--index", indexes[0]) as server:
        client = HttpClient(server.url)
        for query in chain.from_iterable(group.queries for group in groups.values()):
            client.fetch_card(query)
        print_measurement("a worker after all these requests", f"{read_worker_memory_mb(server.pid):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--pages", type=int, default=2_000_000)
    parser.add_argument("--posts", type=int, default=20_000_000)
    parser.add_argument("--events", type=int, default=4000)
    arguments = parser.parse_args()
    workload, event_count = SpeedWorkload(arguments.shared, arguments.work), arguments.events
    print("| work; peer | Sidecard | peer | ratio | target |\n|---|---|---|---|---|")
    indexes = [
        SyntheticIndex(workload, arguments.pages // divisor, event_count // divisor, arguments.posts // event_count)
        for divisor in (1, SIZE_RATIO)
    ]
    for index in indexes:
        index.index_wiki()
        index.index_posts()
        index.detect_events()
    groups = build_request_groups(workload)
    groups["a finished event"] = RequestGroup(
        groups["a finished event"].queries[: event_count // SIZE_RATIO], "timeline"
    )
    compare_latency([index.path for index in indexes], groups)


if __name__ == "__main__":
    main()
