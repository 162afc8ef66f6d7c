"""An event's moments: one for each burst that probably adds a moment to the card."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from sidecard.records import Event, Moment
from sidecard.summarizers.timeline.moments.candidates import (
    REPEAT_REASON,
    CandidateBuilder,
    MomentCandidate,
    withdraw_corrected_claims,
)
from sidecard.summarizers.timeline.moments.redundancy import RedundancyModel
from sidecard.summarizers.timeline.moments.stream import WINDOW_STEPS
from sidecard.summarizers.timeline.moments.surprise import WINDOW_STOP
from sidecard.text import strip_accents, words
from sidecard.text.posts import format_quote

# Tuned on the events of `benchmarks.moments`.
_MIN_PROBABILITY, _RANK_FACTOR, _MAX_THRESHOLD = 0.06, 0.04, 0.2
"""An item needs `_MIN_PROBABILITY` of adding a moment, and this share more for each stronger item before it."""
_MIN_EXPLAINED_PROBABILITY = 0.05
"""A less probable burst is not even a rejected candidate."""
_BURSTS_PER_STEP = 8
_LOOKAHEAD_STEPS = 2
"""A burst competes with those that begin at most this many steps later, so a live moment is settled soon."""
_SETTLING_STEPS = _LOOKAHEAD_STEPS + WINDOW_STEPS + WINDOW_STOP - 1
_REACTION_ODDS, _REACTION_SLOPE = -1.0, 0.5
"""A quote with lower log odds of being a report discounts its moment, since a minor moment is not worth a cheer."""
_REACTION_REASON = "its posts react more than they report"
_PLAY_REASON = "it is the reaction to a play"
_MIN_MEMBER_PROBABILITY, _MIN_MEMBER_RATIO = 0.8, 0.7
_PLAY_LEAD_S, _PLAY_DELAY_S = 75, 120
"""A burst that begins within this interval around a play is the reaction to it."""
_NOVELTY_SLOPE, _CERTAIN_PROBABILITY = 0.75, 0.6
"""Outside a game, the share of an item's facts that must be new grows by this slope as its probability falls."""
_NUMBER_WEIGHT = 3.0
"""A new number, such as a toll, outweighs the words that repeat around it."""


def remove_repeats_of_plays(candidates: Sequence[MomentCandidate], plays: Sequence[Moment]) -> list[MomentCandidate]:
    """Return `candidates` without the items that are about one of `plays`, or about a candidate that has a kind."""
    shown, results = list(plays), list(candidates)
    for index, candidate in sorted(enumerate(candidates), key=lambda entry: not _has_kind(entry[1])):
        if candidate.moment and any(_is_about_play(candidate.moment, play) for play in shown):
            results[index] = replace(candidate, moment=None, reason=_PLAY_REASON)
        elif candidate.moment and _has_kind(candidate):
            shown.append(candidate.moment)
    return results


def _has_kind(candidate: MomentCandidate) -> bool:
    return candidate.moment is not None and candidate.moment.kind != "moment"


def _is_about_play(moment: Moment, play: Moment) -> bool:
    names_player = bool(play.terms) and play.terms[0].lower() in words(strip_accents(moment.post.text))
    return is_reaction_to(play, moment.time) or (names_player and 0 <= moment.time - play.time <= 2 * _PLAY_DELAY_S)


def is_reaction_to(play: Moment, onset: float) -> bool:
    return -_PLAY_LEAD_S <= onset - play.time <= _PLAY_DELAY_S


class MomentSelector:
    """Selects the items of `event` beside its `plays`. None has less than `min_probability`."""

    def __init__(
        self, builder: CandidateBuilder, event: Event, plays: Sequence[Moment], min_probability: float
    ) -> None:
        self._builder, self._event, self._plays = builder, event, plays
        self._min_probability = max(_MIN_PROBABILITY, min_probability)
        steps, probabilities = builder.analysis.bursts.step, builder.probabilities
        indexes = np.flatnonzero(probabilities >= _MIN_EXPLAINED_PROBABILITY)
        indexes = indexes[np.lexsort((-probabilities[indexes], steps[indexes]))]
        is_leading = np.arange(len(indexes)) - steps[indexes].searchsorted(steps[indexes]) < _BURSTS_PER_STEP
        self._indexes = indexes[is_leading]
        """The most probable bursts of each step. A `position` is an index into these."""
        self._steps, self._probabilities = steps[self._indexes], probabilities[self._indexes]
        self._onsets = builder.analysis.onsets[self._indexes]
        self._format_quote = cache(format_quote)
        self._compare_burst = cache(RedundancyModel(builder.analysis, self._indexes).compare_burst)

    def select_candidates(self) -> list[MomentCandidate]:
        """Decide on each step in time order, so that no later post removes an item from a live card."""
        steps, analysis = self._steps, self._builder.analysis
        opening = None if analysis.is_game else self._builder.choose_opening(self._event.start, require_relays=True)
        candidates = [opening] if opening else []
        accepted, accepted_gains = candidates.copy(), list[float]()
        gains = self._probabilities
        """Each burst's probability of belonging to a moment that no accepted item has."""
        stop_step = len(analysis.stream.step_ends) - _SETTLING_STEPS if self._event.live else np.inf
        for step in np.unique(steps[steps < stop_step]).tolist():
            first, step_stop, stop = steps.searchsorted([step, step + 1, step + _LOOKAHEAD_STEPS + 1]).tolist()
            rival_gains = gains
            for position in (first + np.argsort(-gains[first:stop], kind="stable")).tolist():
                gain = float(rival_gains[position])
                rank = sum(other > gain for other in accepted_gains)
                reason = self._find_rejection(position, gain, rank, accepted)
                if not reason:
                    rival_gains = rival_gains * (1 - self._compare_burst(position))
                if position < step_stop and not reason:
                    accepted.append(self._builder.build_candidate(self._list_members(position)))
                    accepted_gains.append(gain)
                    gains = gains * (1 - self._compare_burst(position))
                    candidates.append(accepted[-1])
                elif position == first:
                    candidates.append(self._builder.reject_burst(int(self._indexes[position]), reason))
        return withdraw_corrected_claims(candidates)

    def _find_rejection(self, position: int, gain: float, rank: int, accepted: Sequence[MomentCandidate]) -> str:
        """Return why the burst at `position` has no item, or "". `rank` items before it have more than its `gain`."""
        threshold = max(self._min_probability, min(self._min_probability * (1 + _RANK_FACTOR * rank), _MAX_THRESHOLD))
        if self._probabilities[position] < threshold:
            return _REACTION_REASON
        if any(is_reaction_to(play, self._onsets[position]) for play in self._plays):
            return _PLAY_REASON
        if gain < threshold:
            return REPEAT_REASON
        candidate = self._builder.build_candidate(self._list_members(position))
        if gain * math.exp(_REACTION_SLOPE * min(candidate.report_odds - _REACTION_ODDS, 0)) < threshold:
            return _REACTION_REASON
        return REPEAT_REASON if self._is_repeat(candidate, accepted) else candidate.reason

    def _list_members(self, position: int) -> list[int]:
        """Return the burst at `position`, and the nearby ones of its moment that are almost as probable."""
        is_member = self._compare_burst(position) >= _MIN_MEMBER_PROBABILITY
        is_member &= np.abs(self._steps - self._steps[position]) <= _LOOKAHEAD_STEPS
        is_member &= self._probabilities >= _MIN_MEMBER_RATIO * self._probabilities[position]
        is_member[position] = True
        indexes: list[int] = self._indexes[is_member].tolist()
        return indexes

    def _is_repeat(self, candidate: MomentCandidate, accepted: Sequence[MomentCandidate]) -> bool:
        """Return whether `candidate` has an item whose text, or most of whose facts, the card already has."""
        if not candidate.moment:
            return False
        shown = [*self._plays, *filter(None, (item.moment for item in accepted))]
        if self._format_quote(candidate.moment.post.text) in {self._format_quote(moment.post.text) for moment in shown}:
            return True
        facts = {stem: share**2 * (_NUMBER_WEIGHT if stem.isdigit() else 1) for stem, share in candidate.facts.items()}
        new_weight = sum(weight for stem, weight in facts.items() if not any(stem in item.facts for item in accepted))
        min_share = _NOVELTY_SLOPE * (_CERTAIN_PROBABILITY - candidate.probability)
        return not self._builder.analysis.is_game and new_weight < min_share * sum(facts.values())
