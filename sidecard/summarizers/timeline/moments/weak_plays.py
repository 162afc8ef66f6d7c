"""A play whose quote is a mere reaction is only evidence for a general moment."""

from collections.abc import Sequence

from msgspec.structs import replace

from sidecard.profiles.loader import SportProfile
from sidecard.records import Moment
from sidecard.summarizers.timeline.moments.candidates import MomentCandidate
from sidecard.summarizers.timeline.moments.model import MomentModel
from sidecard.summarizers.timeline.moments.phrases import find_phrase_posts
from sidecard.summarizers.timeline.moments.selection import is_reaction_to
from sidecard.summarizers.timeline.moments.style import compute_style
from sidecard.summarizers.timeline.moments.tokens import tokenize_texts
from sidecard.summarizers.timeline.quotes import has_denial

_MIN_REPORT_ODDS, _MIN_SCORED_REPORT_ODDS = -1.0, -2.5
_WEAK_PLAY_PROBABILITY = 0.5
"""A profile whose `moment_threshold` is at least this trusts its plays more than any general moment."""


def find_weak_plays(plays: Sequence[Moment], profile: SportProfile, model: MomentModel) -> list[Moment]:
    if not plays or profile.moment_threshold >= _WEAK_PLAY_PROBABILITY:
        return []
    tokens = tokenize_texts([play.post.text for play in plays])
    report_odds = model.scorer.score_posts(tokens, compute_style(tokens, model.lexicon.get_weights(tokens.stem)))
    return [
        play
        for play, odds in zip(plays, report_odds, strict=True)
        if odds < (_MIN_SCORED_REPORT_ODDS if play.score else _MIN_REPORT_ODDS)
    ]


def assign_kind(candidate: MomentCandidate, weak_plays: Sequence[Moment], profile: SportProfile) -> MomentCandidate:
    """Return `candidate` with the kind of a simultaneous one of `weak_plays`, if its quote asserts that kind."""
    if (moment := candidate.moment) and not has_denial(moment.post.text):
        for play in (play for play in weak_plays if is_reaction_to(play, moment.time)):
            phrases = [
                text for kind in profile.kinds if play.kind in (kind.name, kind.shown_as) for text in kind.phrases
            ]
            if find_phrase_posts(tokenize_texts([moment.quote or moment.post.text]), phrases)[0]:
                return replace(candidate, moment=replace(moment, kind=play.kind, side=play.side, score=play.score))
    return candidate
