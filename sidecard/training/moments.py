"""Train the moments model on events with lists of their moments."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from sidecard.cards.formatting import strip_controls
from sidecard.evaluation.ground_truth import normalize_plays, validate_play_times
from sidecard.evaluation.metrics import MAX_DELAY_S, is_report
from sidecard.model_store import ModelStore, save_model
from sidecard.records import Play
from sidecard.summarizers.arrays import FloatArray
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.moments.analysis import analyze_event
from sidecard.summarizers.timeline.moments.lexicon import fit_lexicon
from sidecard.summarizers.timeline.moments.model import MODEL_NAME, encode_model, load_model
from sidecard.summarizers.timeline.moments.stream import build_stream
from sidecard.summarizers.timeline.moments.training import build_examples, fit_trees

TREE_COUNT, CORRECTION_TREE_COUNT = 200, 50
"""The trees of a new model, and those that are added to the packaged model."""

_MINOR_LABEL = 0.45


def label_posts(event: TimelineInput, raw_plays: Sequence[Play], tolerance_s: float | None) -> tuple[FloatArray, int]:
    """Return each post's label, and how many of `raw_plays` some post reports. A key play's report has the label 1."""
    validate_play_times(event, raw_plays)
    posts, margin_s = event.posts, (tolerance_s or MAX_DELAY_S) + 1
    labels, reported_count = np.zeros(len(posts)), 0
    for play in normalize_plays(raw_plays, event.profile):
        first, stop = (bisect_left(posts, play.time + delay, key=attrgetter("time")) for delay in (-margin_s, margin_s))
        rows = [row for row in range(first, stop) if is_report(posts[row], play, event.profile, tolerance_s)]
        labels[rows] = np.maximum(labels[rows], 1.0 if play.key else _MINOR_LABEL)
        reported_count += bool(rows)
    return labels, reported_count


def train_moments(
    events: Iterable[tuple[TimelineInput, Sequence[Play]]],
    directory: Path,
    tolerance_s: float | None,
    from_scratch: bool,
    log: Callable[[str], None],
) -> Path:
    """Write a model of `events` to `directory`. Unless `from_scratch`, it corrects the packaged model."""
    labelled = []
    for event, plays in events:
        labels, reported_count = label_posts(event, plays, tolerance_s)
        labelled.append((event, labels))
        log(f"{strip_controls(event.event.title)}: posts report {reported_count} of {len(plays)} listed moments.")
    model = load_model(ModelStore())
    if from_scratch:  # Lists of moments do not say which posts are reactions, so the packaged scorer remains.
        model = replace(model, lexicon=fit_lexicon([build_stream(job.posts, job.event.start) for job, _ in labelled]))
    examples = [build_examples(analyze_event(job, model.lexicon, model.scorer), labels) for job, labels in labelled]
    trees = fit_trees(examples, TREE_COUNT) if from_scratch else fit_trees(examples, CORRECTION_TREE_COUNT, model.trees)
    return save_model(directory, MODEL_NAME, encode_model(replace(model, trees=trees)))
