"""The pipeline of `plays`, from posts to a timeline. An incremental update gives the same result as a full run."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sidecard.hmm.play_states import QUIET, STEP_S, build_viterbi, compute_log_emissions
from sidecard.records import Event, Post, Segment, Timeline
from sidecard.summarizers.arrays import IntArray, sum_by_group
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.plays.item_builder import ItemBuilder
from sidecard.summarizers.timeline.plays.lead_changes import add_lead_changes
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.onsets import classify_onsets, propose_onsets
from sidecard.summarizers.timeline.plays.play_selection import DetectedPlay, select_plays
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.score_search import ScoreBeamSearch
from sidecard.summarizers.timeline.plays.score_tracking import track_score
from sidecard.summarizers.timeline.plays.weights import MODEL_NAME, decode_weights

_MAX_GAP_STEPS = 30
"""Longer gaps between posts are shortened to this, so that the step count is bounded by the post count."""

_get_model = lru_cache(maxsize=16)(PlayModel)


def build_timeline(job: TimelineInput) -> Timeline:
    """Return the plays in `job.posts`, of the kinds that `job.profile` defines."""
    if job.profile is None or not job.profile.kinds:
        return Timeline(())
    model = _get_model(job.profile, (job.models.load(MODEL_NAME, decode_weights) or {}).get(job.profile.sport))
    decoder = job.decoder_cache.decoder if job.decoder_cache else None
    if not isinstance(decoder, GameDecoder) or decoder.model is not model or decoder.sides != job.event.sides:
        decoder = GameDecoder(model, job.event)
    if job.decoder_cache:
        job.decoder_cache.decoder = None  # An exception must not leave a partially updated decoder in the cache.
    timeline = decoder.build_timeline(job)
    if job.decoder_cache:
        job.decoder_cache.decoder = decoder
    return timeline


class GameDecoder:
    """The incremental state of one game."""

    def __init__(self, model: PlayModel, event: Event) -> None:
        self.model, self.sides = model, event.sides
        self.features = PostFeatures(model, event.sides)
        self._viterbi = build_viterbi(len(model.kinds))
        self._score_search = ScoreBeamSearch(model.profile)
        self._item_builder = ItemBuilder(self.features)

    def build_timeline(self, job: TimelineInput) -> Timeline:
        """Return the timeline of `job.posts`, limited to the `job.max_items` items of highest importance."""
        posts, event = job.posts, job.event
        if not posts:
            return Timeline(())
        steps, path = self.decode_states(posts)
        onsets = classify_onsets(self.features, propose_onsets(self.features, steps, path), posts[-1].time)
        changes, confirmed = (
            track_score(self.features, onsets, self._score_search, event) if event.sides else ([], None)
        )
        plays = select_plays(self.model, onsets, changes, event)
        now = posts[-1].time if event.live else np.inf
        items = self._item_builder.build_items(plays, now, job.language, job.lists_rejected)
        moments = add_lead_changes(self.features, changes, [moment for _, moment in items])
        selected = sorted(sorted(range(len(moments)), key=lambda index: -moments[index].importance)[: job.max_items])
        segments = self._build_segments([play for play, _ in items], steps, path)
        score, score_time = (confirmed.score, confirmed.time) if confirmed else (None, None)
        return Timeline(tuple(moments[index] for index in selected), segments, score, score_time=score_time)

    def decode_states(self, posts: Sequence[Post]) -> tuple[IntArray, IntArray]:
        """Update the features with `posts`. Return each row's time step, and the Viterbi path as [step, kind]."""
        features, kind_count = self.features, len(self.model.kinds)
        self._item_builder.invalidate_rows(features.update_posts(posts))
        ticks = (features.rows.time // STEP_S).astype(np.int64)
        steps = np.minimum(np.diff(ticks, prepend=ticks[:1]), _MAX_GAP_STEPS).cumsum()
        post_counts = np.bincount(steps, features.reporters.volume)
        cells = steps[features.reports.row] * kind_count + features.reports.kind
        report_counts = sum_by_group(cells, features.report_probability, len(post_counts) * kind_count)
        self._viterbi.update(compute_log_emissions(report_counts.reshape(-1, kind_count), post_counts))
        return steps, self._viterbi.get_path()

    def _build_segments(self, plays: list[DetectedPlay], steps: IntArray, path: IntArray) -> tuple[Segment, ...]:
        """Return contiguous segments. Each of `plays` ends when its chain in `path` is `QUIET` or the next starts."""
        times, segments = self.features.rows.time, []
        onsets = sorted((play.time, play.kind) for play in plays)
        previous_end, last_time = float(times[0]), float(times[-1])
        for index, (start, kind) in enumerate(onsets):
            step = int(steps[times.searchsorted(start)]) + 1
            quiet_step = step + int(np.append(path[step:, kind] == QUIET, True).argmax())
            quiet_time = float(times[min(int(steps.searchsorted(quiet_step)), len(times) - 1)])
            end = min(quiet_time, onsets[index + 1][0] if index + 1 < len(onsets) else last_time)
            segments += [Segment(previous_end, start, "quiet"), Segment(start, end, self.model.kinds[kind].name)]
            previous_end = end
        segments.append(Segment(previous_end, last_time, "quiet"))
        return tuple(segment for segment in segments if segment.end > segment.start)
