"""Conversion of plays to timeline items: selects each play's post, and the side of a non-scoring play."""

import re

import numpy as np
from msgspec.structs import replace

from sidecard.records import Moment, RejectedPost
from sidecard.summarizers.arrays import FloatArray, IntArray
from sidecard.summarizers.timeline.plays.attribution import infer_side
from sidecard.summarizers.timeline.plays.play_selection import DetectedPlay
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.post_ranking import (
    MAX_DELAY_S,
    MAX_LEAD_S,
    PostRanker,
    PostRanking,
    RankingQuery,
    score_style,
)
from sidecard.text import strip_accents
from sidecard.text.languages import identify_language

_WORD = re.compile(r"(?<![#@\w])[^\W\d_]+")
_POST_TIMEOUT_S = 40
"""The maximum time that a live card waits for a high-quality post. The first reports are usually just cheers."""
_MAX_ECHO_S = 150
"""For this long after a play, reports of its kind still name its player."""
_MAX_OVERLAP_S = 70
"""The maximum time by which a play's post follows the next play's onset, so that posts stay in order."""
_EXPLAINED_POST_COUNT, _LANGUAGE_SAMPLE_SIZE = 12, 30


class ItemBuilder:
    """Caches each play's ranking and side, so that a live update recomputes only the latest plays."""

    def __init__(self, features: PostFeatures) -> None:
        self._features = features
        self._cache: dict[RankingQuery, tuple[PostRanking, int | None]] = {}

    def invalidate_rows(self, first_row: int) -> None:
        """Remove the cache entries that depend on `first_row` or a later row."""
        self._cache = {key: value for key, value in self._cache.items() if key.last_row < first_row}

    def build_items(
        self, plays: list[DetectedPlay], now: float, language: str | None, lists_rejected: bool
    ) -> list[tuple[DetectedPlay, Moment]]:
        """Return each of `plays` with its item, omitting those that have no displayable post at `now`."""
        features, used_rows, cache = self._features, list[int](), {}
        ranker, post_count = PostRanker(features), _EXPLAINED_POST_COUNT if lists_rejected else 1
        sample = features.posts[:: len(features.posts) // _LANGUAGE_SAMPLE_SIZE + 1]
        main_language = identify_language(post.text for post in sample)
        windows = [self._find_reports(play, plays[index + 1 : index + 5]) for index, play in enumerate(plays)]
        required = features.reporters.compute_required(np.array([play.time - MAX_LEAD_S for play in plays])).tolist()
        styles: dict[int, FloatArray] = {}
        items: list[tuple[DetectedPlay, Moment]] = []
        for index, (play, report_indexes) in enumerate(zip(plays, windows, strict=True)):
            if not len(report_indexes):
                continue
            kind, (first_row, last_row) = (
                features.model.kinds[play.kind],
                features.reports.row[report_indexes[[0, -1]]].tolist(),
            )
            recent = (m for p, m in items[-1:] if p.kind == play.kind and play.time - p.time < _MAX_ECHO_S)
            previous_player = next((name for moment in recent for name in moment.terms), "")
            taken = frozenset(row for row in used_rows if row >= first_row)
            query = RankingQuery(
                play.kind,
                play.time,
                last_row,
                play.valid_scores,
                play.side,
                previous_player,
                taken,
                language,
                main_language,
                post_count,
            )
            if query not in self._cache and not styles:  # One batch scores this play and the later ones.
                style = score_style(features, np.concatenate(windows[index:]))
                styles = dict(enumerate(np.split(style, np.cumsum([len(window) for window in windows[index:]])), index))
            cache[query] = ranking, side = self._cache.get(query) or (
                ranker.rank_posts(report_indexes, query, styles[index], required[index]),
                infer_side(features, report_indexes) if kind.key and not kind.points else None,
            )
            is_pending = now - play.time < _POST_TIMEOUT_S and not ranking.is_sufficient
            if ranking.rows and not is_pending and not (play.needs_side and side is None):
                used_rows.append(ranking.rows[0])
                time = max(play.time, items[-1][1].time) if items else play.time
                side = play.side if kind.points or kind.converts else side
                moment = Moment(time, features.posts[ranking.rows[0]], kind.shown_as or kind.name, side, play.score)
                items.append((play, self._describe_item(moment, play, ranking)))
        self._cache = cache
        return items

    def _find_reports(self, play: DetectedPlay, later_plays: list[DetectedPlay]) -> IntArray:
        """Return the indexes of the reports from which the post of `play` is selected."""
        end = min([play.time + MAX_DELAY_S, *(self._get_cutoff(play, later_play) for later_play in later_plays)])
        return self._features.find_reports(play.kind, play.time - MAX_LEAD_S, max(end, play.time))

    def _describe_item(self, moment: Moment, play: DetectedPlay, ranking: PostRanking) -> Moment:
        """Return `moment` with its headline, its importance and the evidence that `/model` shows."""
        posts = self._features.posts
        label = self._features.model.kinds[play.kind].name.replace("_", " ").capitalize()
        spellings = {strip_accents(word).lower(): word for word in _WORD.findall(moment.post.text) if word[0].isupper()}
        player = next((spellings[name] for name in ranking.names[:1] if name in spellings), None)
        ranked = zip(ranking.rows, ranking.reasons, strict=True)
        return replace(
            moment,
            headline=f"{label}: {player.capitalize() if player.isupper() else player}" if player else label,
            quote=ranking.excerpt,
            importance=round(play.importance, 3),
            terms=tuple(ranking.names),
            report_count=ranking.report_count,
            rejected=tuple(RejectedPost(posts[row], reason) for row, reason in ranked if posts[row] is not moment.post),
        )

    def _get_cutoff(self, play: DetectedPlay, later_play: DetectedPlay) -> float:
        """Return the latest time of a post for `play` that `later_play` allows."""
        is_key = self._features.model.is_key
        supersedes = later_play.kind == play.kind or (is_key[later_play.kind] and not is_key[play.kind])
        return later_play.time + (-1 if supersedes else _MAX_OVERLAP_S)
