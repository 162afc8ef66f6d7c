"""A timeline card as a matplotlib chart."""

import textwrap
from datetime import timedelta
from typing import TYPE_CHECKING

from sidecard.cards.formatting import format_label, strip_controls
from sidecard.cards.schema import TimelineCard
from sidecard.errors import BadParameter
from sidecard.evaluation.comparison import check_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LABELS = 12
MAX_LABEL_CHARS = 26
MIN_LABEL_GAP = 0.02
"""As a fraction of the event's duration."""


def plot_timeline(card: TimelineCard, ax: Axes | None = None) -> Axes:
    """Draw the post volume, segments and items of `card` on `ax` or a new figure, and label the main items."""
    if not isinstance(card, TimelineCard):
        raise BadParameter("card", f"`card` must be a TimelineCard, not {type(card).__name__}.")
    check_matplotlib()
    from matplotlib import axes, colormaps, dates, pyplot

    if ax is None:
        ax = pyplot.figure(figsize=(11, 4.5), layout="constrained").add_subplot()
    elif not isinstance(ax, axes.Axes):
        raise BadParameter("ax", f"`ax` must be a matplotlib Axes, not {type(ax).__name__}.")
    counts, step = card.volume.counts, timedelta(seconds=card.volume.step_s)
    edges = dates.date2num([card.start + index * step for index in range(len(counts) + 1)])
    ax.stairs(counts, edges, fill=True, color="0.35", zorder=2)

    segments = getattr(card, "segments", ())
    for index, state in enumerate(dict.fromkeys(segment.state for segment in segments)):
        spans = [dates.date2num([segment.start, segment.end]) for segment in segments if segment.state == state]
        ax.broken_barh(
            [(start, end - start) for start, end in spans],
            (0, 1),
            transform=ax.get_xaxis_transform(),
            facecolor=colormaps["tab20"]((2 * index + index // 10) % 20),
            alpha=0.25,
            label=format_label(state),
        )
    if segments:
        for text in ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8).get_texts():
            text.set_parse_math(False)

    peak, labelled = max(*counts, 1), list[float]()
    items = sorted(card.items, key=lambda item: -item.importance)
    times = dates.date2num([item.time for item in items])
    ax.scatter(times, [1.05 * peak] * len(times), marker="v", color="black", s=18, zorder=3)
    for item, time in zip(items, times, strict=True):
        if len(labelled) < MAX_LABELS and all(
            abs(time - other) > MIN_LABEL_GAP * (edges[-1] - edges[0]) for other in labelled
        ):
            labelled.append(time)
            label = textwrap.shorten(strip_controls(item.headline or item.post.text), MAX_LABEL_CHARS, placeholder="…")
            ax.text(time, 1.1 * peak, label, rotation=90, ha="center", va="bottom", fontsize=8, parse_math=False)

    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    ax.set(ylim=(0, 2 * peak), xlabel="UTC", ylabel=f"posts per {card.volume.step_s} s")
    ax.margins(x=0.01)
    ax.set_title(strip_controls(card.title), parse_math=False)
    return ax
