"""Indexing of posts and articles."""

import json
import shutil
import tempfile
import time
from itertools import chain, islice
from pathlib import Path
from statistics import median

import tantivy

from benchmarks import synthetic, wikitext
from benchmarks.harness import measure_sidecard
from benchmarks.speed.workload import (
    SpeedWorkload,
    format_usage,
    iter_json_lines,
    print_comparison,
    print_measurement,
    time_cpu,
)
from sidecard import Sidecard

DATAFRAME_POSTS = 100_000
ADDED_ARTICLES = 100


def _index_with_tantivy(directory: str, files: list[Path]) -> None:
    fields = tantivy.SchemaBuilder().add_text_field("text", stored=True)
    for name in ("id", "created_at", "author"):
        fields.add_text_field(name, stored=True, tokenizer_name="raw")
    writer = tantivy.Index(fields.build(), directory).writer()
    for row in chain.from_iterable(map(iter_json_lines, files)):
        writer.add_document(
            tantivy.Document(id=row["id"], created_at=row["created_at"], author=row["author"] or "", text=row["text"])
        )
    writer.commit()
    writer.wait_merging_threads()


def measure_posts(workload: SpeedWorkload) -> None:
    """Sidecard's time is that of the whole process; the loop's has no start-up."""
    with tempfile.TemporaryDirectory() as directory:
        started_at = time.perf_counter()
        peer_cpu_s = time_cpu(_index_with_tantivy, directory, workload.post_files)
        peer_s = time.perf_counter() - started_at
    for options, max_ratio in (["--no-detect"], 1.5), ([], 3):
        with tempfile.TemporaryDirectory() as directory:
            usage = measure_sidecard("index", "posts", *workload.post_files, *options, "--index", directory)
        print_comparison(f"`{' '.join(['index posts', *options])}`; a bare loop", usage.wall_s, peer_s, max_ratio)
        print_comparison("… in CPU time", usage.cpu_s, peer_cpu_s)
        print_measurement("… resources", format_usage(usage))


def measure_dataframe(workload: SpeedWorkload) -> None:
    import pandas as pd

    rows = list(islice(chain.from_iterable(map(iter_json_lines, workload.post_files)), DATAFRAME_POSTS))
    frame = pd.DataFrame(rows).astype({"created_at": "datetime64[ns, UTC]"})
    with tempfile.TemporaryDirectory() as directory:
        (file := Path(directory) / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))

        def time_indexing(posts: object) -> float:
            return time_cpu(Sidecard(tempfile.mkdtemp(dir=directory)).index_posts, posts, detect=False)

        ours, peer = map(median, zip(*((time_indexing(frame), time_indexing(file)) for _ in range(3)), strict=True))
    print_comparison(f"`index_posts`, a DataFrame of {len(rows):,} posts, CPU; the same in a file", ours, peer, 1)


def measure_wikipedia(workload: SpeedWorkload) -> None:
    """Index the plain-text articles, then add whole articles with new titles to that index."""
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory) / "articles.jsonl"]
        synthetic.write_articles(files[0], workload.article_files, workload.copies)
        full = measure_sidecard("index", "wikipedia", *files, "--index", f"{directory}/index")
        print_measurement("`index wikipedia`, plain text", format_usage(full))
        if workload.copies == 1 and not (workload.work / "embedded").exists():
            shutil.copytree(f"{directory}/index", workload.work / "embedded")
        rows = islice(iter_json_lines(files[0]), 0, 20 * ADDED_ARTICLES, 20)
        renamed = (json.dumps({"title": f"New {row['title']}", "text": row["text"]}) for row in rows)
        (added := Path(directory) / "added.jsonl").write_text("\n".join(renamed))
        addition = measure_sidecard("index", "wikipedia", added, "--index", f"{directory}/index")
        print_comparison(f"adding {ADDED_ARTICLES} articles, CPU; the full build", addition.cpu_s, full.cpu_s, 0.02)
        if workload.baseline:
            options = ("--index", f"{directory}/baseline")
            baseline = measure_sidecard("index", "wikipedia", *files, *options, checkout=workload.baseline)
            print_comparison("`index wikipedia`, CPU; the baseline commit", full.cpu_s, baseline.cpu_s, 0.5)
            print_measurement("… the baseline commit", format_usage(baseline))


def measure_wikitext(workload: SpeedWorkload) -> None:
    for form, speeds in wikitext.measure_speed(wikitext.list_dump_paths(workload.shared / "data"), 20).items():
        label = f"a MB of `{form}` to clean text, CPU; wikiextractor"
        print_comparison(label, 1 / speeds["sidecard"], 1 / speeds["wikiextractor"])
