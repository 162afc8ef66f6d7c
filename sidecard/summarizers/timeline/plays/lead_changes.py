"""Items for the confirmed scores that tie the game or change the leader, when no play is known for them."""

from bisect import insort
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from sidecard.moderation.content_filter import is_displayable_post
from sidecard.records import Moment
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.score_parser import encode_score
from sidecard.summarizers.timeline.plays.score_tracking import ScoreChange
from sidecard.summarizers.timeline.quotes import find_supported_post

_MIN_ITEM_GAP_S = 150
"""Another item within this time already covers the change."""
_MAX_DELAY_S = 200
_IMPORTANCE = 0.6


def add_lead_changes(features: PostFeatures, changes: Sequence[ScoreChange], moments: list[Moment]) -> list[Moment]:
    """Return `moments` with a `tie` or `lead_change` item for each such element of `changes` that has no kind."""
    moments, leader = list(moments), None
    for change in changes:
        if change.score is None:
            continue
        previous_leader, leader = leader, int(np.sign(change.score[0] - change.score[1]))
        if change.kind is not None or previous_leader in (None, leader):
            continue
        if any(abs(moment.time - change.time) < _MIN_ITEM_GAP_S for moment in moments):
            continue
        mentions, delays = features.mentions, features.mention_times - change.time
        is_match = (mentions.score_key == encode_score(*change.score)) & (delays >= 0) & (delays <= _MAX_DELAY_S)
        mentions = mentions[is_match & features.is_independent_mention]
        reports = [features.posts[row] for row in mentions.row[np.argsort(-mentions.order_confidence, kind="stable")]]
        start, stop = features.rows.time.searchsorted([change.time - _MAX_DELAY_S, change.time + _MAX_DELAY_S])
        used_posts = {moment.post for moment in moments}
        candidates = [post for post in reports if post not in used_posts and is_displayable_post(post)]
        if post := find_supported_post(candidates, features.posts[start:stop]):
            kind, side = ("lead_change", int(leader < 0)) if leader else ("tie", None)
            headline = kind.replace("_", " ").capitalize()
            moment = Moment(change.time, post, kind, side, change.score, headline, "", _IMPORTANCE, (), len(reports))
            insort(moments, moment, key=attrgetter("time"))
    return moments
