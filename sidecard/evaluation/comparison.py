"""Compare timeline methods against lists of plays or moments, and report the results as tables, CSV or a plot."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from sidecard.cards.formatting import format_label, strip_controls
from sidecard.errors import BadInput
from sidecard.evaluation.ground_truth import normalize_plays, validate_play_times
from sidecard.evaluation.metrics import PlayMatchCounts, count_play_matches
from sidecard.records import Play
from sidecard.summarizers.registry import get_timeline_method
from sidecard.summarizers.timeline.base import TimelineInput

TIMELINE_SIZES = (10, 20, 30, 40, 50, 60, 70)
"""The values of `max_items` in the paper's curves."""
_MAX_PLOTTED_KINDS = 6

type ComparisonResults = dict[tuple[str, int], PlayMatchCounts]
"""Keyed by method and `max_items`."""


def compare_methods(
    games: Iterable[tuple[TimelineInput, Sequence[Play]]],
    methods: Sequence[str],
    sizes: Iterable[int],
    tolerance_s: float | None = None,
) -> ComparisonResults:
    """Run each of `methods` with each of `sizes` as `max_items`, and sum the match counts over `games`."""
    results: ComparisonResults = defaultdict(PlayMatchCounts)
    sizes = sorted(set(sizes))
    for game, raw_plays in games:
        validate_play_times(game, raw_plays)
        plays = normalize_plays(raw_plays, game.profile)
        for method in dict.fromkeys(methods):
            for size in sizes:
                moments = get_timeline_method(method)(replace(game, max_items=size)).moments
                results[method, size] += count_play_matches(
                    [moment.post for moment in moments], plays, game.profile, tolerance_s
                )
    return dict(results)


def format_tables(results: ComparisonResults, max_items: int) -> Iterator[str]:
    """Yield the lines of two tables of `results`: all metrics at `max_items`, and precision and recall at each size."""
    methods = list(dict.fromkeys(method for method, _ in results))
    metrics = {key: counts.compute_metrics() for key, counts in results.items()}
    key_plays = results[methods[0], max_items].key_plays
    totals = {"recall": key_plays.total()} | {f"recall {kind}": count for kind, count in key_plays.items()}
    rows = [
        [f"At most {max_items} posts an event", *methods],
        ["posts shown", *(str(results[method, max_items].item_count) for method in methods)],
    ]
    for name in metrics[methods[0], max_items]:
        label = strip_controls(name) + (f" (of {totals[name]})" if name in totals else "")
        rows.append([label, *(f"{metrics[method, max_items][name]:.2f}" for method in methods)])
    yield from _align_columns(rows)
    yield ""
    curves = (
        [f"{size} posts", *("{precision:.2f} / {recall:.2f}".format_map(metrics[method, size]) for method in methods)]
        for size in dict.fromkeys(size for _, size in results)
    )
    yield from _align_columns([["Precision / recall", *methods], *curves])


def _align_columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    label_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        yield "   ".join([label.ljust(label_width), *map(str.rjust, cells, widths, strict=True)])


def list_metric_rows(results: ComparisonResults) -> list[dict[str, Any]]:
    """Return one flat row per method and size in `results`."""
    return [
        {"method": method, "n": size, "shown": counts.item_count}
        | {name: round(value, 4) for name, value in counts.compute_metrics().items()}
        for (method, size), counts in results.items()
    ]


def write_csv(results: ComparisonResults, file: IO[str]) -> None:
    """Write `results` to `file`. No cell can be a formula: the only user text, a kind of play, follows `recall `."""
    rows = list_metric_rows(results)
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)


def validate_plot_path(path: Path) -> None:
    """Raise `BadInput` if `write_plot` cannot write `path`, so that a caller can fail before the comparison."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInput(f"The plot file {path} must end in .png, .svg or .pdf.")
    check_matplotlib()


def check_matplotlib() -> None:
    """Raise `BadInput` unless matplotlib, an optional dependency, is installed."""
    if not find_spec("matplotlib"):
        raise BadInput("Plotting requires matplotlib: run `pip install matplotlib`.")


def write_plot(results: ComparisonResults, max_items: int, path: Path) -> None:
    """Write the paper's two charts to `path`: precision against recall by size, and recall by kind at `max_items`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    curves, bars = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    methods = list(dict.fromkeys(method for method, _ in results))
    kinds = results[methods[0], max_items].key_plays.most_common(_MAX_PLOTTED_KINDS)
    for index, method in enumerate(methods):
        points = [results[method, size].compute_metrics() for size in TIMELINE_SIZES]
        recalls, precisions = [point["recall"] for point in points], [point["precision"] for point in points]
        curves.plot(recalls, precisions, marker="os^Dv"[index % 5], markersize=4, clip_on=False, label=method)
        offset = 0.8 * (index + 0.5) / len(methods) - 0.4
        heights = [results[method, max_items].reported_key_plays[kind] / count for kind, count in kinds]
        bars.bar([x + offset for x in range(len(kinds))], heights, 0.8 / len(methods))
    curves.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    curves.set_title(f"From {TIMELINE_SIZES[0]} to {TIMELINE_SIZES[-1]} posts an event, left to right")
    curves.legend(frameon=False, loc="upper left")
    bars.set(ylim=(0, 1.02), ylabel="recall", title=f"By kind of play, at most {max_items} posts an event")
    bars.set_xticks(range(len(kinds)), [f"{format_label(kind)}\n({count})" for kind, count in kinds], fontsize=9)
    for axes in (curves, bars):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
