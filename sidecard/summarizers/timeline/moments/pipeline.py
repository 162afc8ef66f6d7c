"""The default timeline method: a profile's plays, if there is one, and the general moments that they do not explain."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from sidecard.profiles.loader import SportProfile
from sidecard.records import Moment, Segment, Timeline
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.moments.analysis import analyze_event
from sidecard.summarizers.timeline.moments.candidates import CandidateBuilder, MomentCandidate
from sidecard.summarizers.timeline.moments.importance import promote_deciding_items
from sidecard.summarizers.timeline.moments.model import load_model
from sidecard.summarizers.timeline.moments.peaks import find_skipped_peaks
from sidecard.summarizers.timeline.moments.selection import MomentSelector, remove_repeats_of_plays
from sidecard.summarizers.timeline.moments.stream import MIN_STEP_S
from sidecard.summarizers.timeline.moments.weak_plays import assign_kind, find_weak_plays
from sidecard.summarizers.timeline.plays import decoder


@dataclass
class _PipelineCache:
    """The state of the plays' `decoder`, and the last general `candidates` with the `inputs` that determined them."""

    decoder: object = None
    inputs: tuple[object, ...] = ()
    candidates: list[MomentCandidate] = field(default_factory=list)


def build_timeline(job: TimelineInput) -> Timeline:
    """Return the moments of `job.event`, limited to the `job.max_items` most important."""
    if not job.posts:
        return Timeline(())
    cache = job.decoder_cache.decoder if job.decoder_cache else None
    if not isinstance(cache, _PipelineCache):
        cache = _PipelineCache()
    if job.decoder_cache:
        job.decoder_cache.decoder = cache
    profile = job.profile if job.profile and job.profile.kinds else None
    timeline = decoder.build_timeline(replace(job, max_items=None, decoder_cache=cache)) if profile else Timeline(())
    weak_plays = find_weak_plays(timeline.moments, profile, load_model(job.models)) if profile else []
    timeline = replace(timeline, moments=tuple(play for play in timeline.moments if play not in weak_plays))
    # A live game's card stays empty until its first play: a substitute would vanish then.
    needs_item = not timeline.moments and not (profile and job.event.live)
    has_moments = needs_item or not profile or profile.moment_threshold < 1
    candidates = _find_candidates(job, profile, timeline.moments, needs_item, cache) if has_moments else []
    if profile:
        candidates = [assign_kind(candidate, weak_plays, profile) for candidate in candidates]
        candidates = remove_repeats_of_plays(candidates, timeline.moments)
    timeline = promote_deciding_items(_merge_candidates(timeline, candidates), job.event)
    ranked = sorted(timeline.moments, key=lambda moment: -moment.importance)
    omitted = ranked[job.max_items :] if job.max_items else []
    shown = [moment for moment in timeline.moments if moment not in omitted]
    skipped_peaks = find_skipped_peaks(job.posts, job.event, shown, omitted, candidates)
    return replace(timeline, moments=tuple(shown), skipped_peaks=skipped_peaks)


def _find_candidates(
    job: TimelineInput, profile: SportProfile | None, plays: Sequence[Moment], needs_item: bool, cache: _PipelineCache
) -> list[MomentCandidate]:
    """Return the general candidates beside `plays`. With `needs_item`, one has an item if any post is displayable."""
    posts, event, model = job.posts, job.event, load_model(job.models)
    if event.live:  # Moments wait for whole steps anyway, so the polls within one share a result.
        posts = posts[: bisect_left(posts, posts[-1].time // MIN_STEP_S * MIN_STEP_S, key=attrgetter("time")) or None]
    inputs = (id(model), replace(event, end=0), job.language, profile, needs_item, plays, list(posts))
    if inputs != cache.inputs:
        analysis = analyze_event(replace(job, posts=posts, profile=profile), model.lexicon, model.scorer)
        builder = CandidateBuilder(analysis, model.predict_probabilities(analysis), job.language)
        candidates = MomentSelector(
            builder, event, plays, profile.moment_threshold if profile else 0
        ).select_candidates()
        if needs_item and not any(candidate.moment for candidate in candidates):
            candidates += filter(None, [builder.choose_opening(event.start, require_relays=False)])
        cache.inputs, cache.candidates = inputs, candidates
    return cache.candidates


def _merge_candidates(plays: Timeline, candidates: Sequence[MomentCandidate]) -> Timeline:
    """Return `plays` with the items of `candidates`, and with their segments instead of quiet ones."""
    accepted = [candidate for candidate in candidates if candidate.moment]
    moments = [*plays.moments, *(candidate.moment for candidate in accepted if candidate.moment)]
    selected = sorted(moments, key=attrgetter("time"))
    if not accepted:
        return replace(plays, moments=tuple(selected))
    active = [segment for segment in plays.segments if segment.state != "quiet"]
    active = sorted([*active, *(candidate.segment for candidate in accepted)], key=attrgetter("start"))
    segments: list[Segment] = []
    for segment in active:
        if segments:
            previous = replace(segments[-1], end=min(segments[-1].end, segment.start))
            segments[-1:] = [previous, Segment(previous.end, segment.start, "quiet")]
        segments.append(segment)
    return replace(plays, moments=tuple(selected), segments=tuple(part for part in segments if part.end > part.start))
