"""Ranking of a play's reports by how well they describe the play and name its players."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from sidecard.moderation.content_filter import is_displayable_post
from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.plays.player_names import score_player_names
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.quote_support import PlayConsensus
from sidecard.summarizers.timeline.plays.score_search import Score
from sidecard.summarizers.timeline.plays.tokenizer import CAPITALS, HANDLE, HASHTAG, NUMBER, TEAM
from sidecard.summarizers.timeline.plays.word_history import WordHistory
from sidecard.text.languages import identify_language, is_other_language

MAX_LEAD_S, MAX_DELAY_S = 15, 200
"""The window around a play's onset from which its post is selected. After the window, the item is stable."""
_MAX_CANDIDATES = 12
"""The post is selected from this many of highest quality that are not rejected for their content."""
# Quality is unitless. Its weights were set by inspecting the cards of the training games.
_DELAY_PER_POINT_S = 100
"""The delay that costs one point of quality, so that a live item is rarely replaced."""
_ACCEPTABLE_QUALITY, _HIGH_QUALITY, _QUALITY_TOLERANCE = 4.5, 7.0, 1.0
_NEW_ACCOUNT_PENALTY, _UNSUPPORTED_WORD_PENALTY = 2.0, 0.25
_NAME_TOLERANCE = 0.3
"""A post whose name score trails by more than this is not of the same quality, however early it is."""
_MIN_LOG_ODDS = -2.0
_MIN_CONSISTENT_COUNT = 3
"""With this many other reports to choose from, one that seems to be about another play is never quoted."""
_NOISE_PATTERN = re.compile(r"^(?:[:|-]|RT |Retweeted)|[…¡¿]|!!!!!|\.\.\. http")


class RankingQuery(Struct, frozen=True):
    """The inputs that determine a play's ranking while the rows up to `last_row` are unchanged."""

    kind: int
    onset: float
    last_row: int
    valid_scores: tuple[Score, ...]
    """A post that has only other scores is penalized."""
    scoring_side: int | None
    previous_player: str
    """The player of the preceding play, which the posts still report."""
    used_rows: frozenset[int]
    language: str | None
    """The requested language, whose posts come first."""
    main_language: str | None
    post_count: int
    """The number of posts to rank."""


class PostRanking(Struct, frozen=True):
    rows: list[int]
    is_sufficient: bool
    """Whether the quality of the first post is high enough for a live card to show it immediately."""
    reasons: list[str]
    """For each of `rows`, why it loses to an earlier one."""
    names: list[str]
    """The players that at least two reports name, in lower case."""
    report_count: int
    excerpt: str = ""
    """The supported part of the first post, if no post is supported as a whole."""


class _Candidate(NamedTuple):
    row: int
    quality: float
    name_score: float


class _Verdict(NamedTuple):
    """Sorts from the best post to the worst."""

    is_unsupported: bool
    is_foreign: bool
    cost: float
    unsupported_weight: float
    candidate: _Candidate


class PostRanker:
    """Ranks the reports of the plays in `features`, which must not be updated during its lifetime."""

    def __init__(self, features: PostFeatures) -> None:
        self._features = features

    @cached_property
    def _history(self) -> WordHistory:
        return WordHistory(self._features)

    def rank_posts(self, indexes: IntArray, query: RankingQuery, style: FloatArray, required: float) -> PostRanking:
        """Return the best displayable posts among the reports at `indexes`, which have the scores `style`.

        `required` is the number of reporters that the play needs.
        """
        features = self._features
        candidates, names = self._list_candidates(indexes, query, style)
        report_count = int(features.is_independent_report[indexes].sum())
        if not candidates:
            return PostRanking([], False, [], names, report_count)
        rows, start = features.reports.row[indexes].tolist(), query.onset - MAX_LEAD_S
        consensus = PlayConsensus(self._history, query.kind, rows, start, required, names)
        verdicts = list(islice(self._iter_verdicts(candidates, consensus, query), query.post_count))
        min_quality = _ACCEPTABLE_QUALITY if features.model.is_clock[query.kind] else _HIGH_QUALITY
        is_sufficient = any(best.candidate.quality > min_quality and not best.is_unsupported for best in verdicts[:1])
        reasons = [_explain_loss(verdict, verdicts[0]) for verdict in verdicts]
        rows = [verdict.candidate.row for verdict in verdicts]
        excerpt = consensus.build_excerpt(rows[0]) if verdicts and verdicts[0].is_unsupported else ""
        return PostRanking(rows, is_sufficient, reasons, names, report_count, excerpt)

    def _list_candidates(
        self, indexes: IntArray, query: RankingQuery, style: FloatArray
    ) -> tuple[list[_Candidate], list[str]]:
        """Return the eligible reports at `indexes` by descending quality, and the names of the players."""
        features, model, kind = self._features, self._features.model, query.kind
        reports = features.reports[indexes]
        get_feature, agreement = (
            reports.get_feature,
            _compute_score_agreement(features, reports.row, query.valid_scores),
        )
        quality = style - np.maximum(features.report_times[indexes] - query.onset, 0) / _DELAY_PER_POINT_S
        name_scores, names = np.zeros(len(indexes)), list[str]()
        if model.is_clock[kind]:
            quality += 2.0 * agreement + 1.5 * get_feature("at_start") - 1.5 * _has_key_phrase(features, reports.row)
        else:
            name_scores, names = score_player_names(features, indexes, query.previous_player)
            quality += 3.0 * name_scores + 0.7 * agreement + 0.3 * get_feature("at_start")
        is_eligible = get_feature("phrase") > 0
        if not model.is_key[kind]:  # A minor play is omitted unless it has an acceptable post.
            is_eligible &= (get_feature("unless") + get_feature("question") == 0) & (agreement >= 0)
            is_eligible &= quality > _ACCEPTABLE_QUALITY
        elif not (model.is_scoring[kind] and query.valid_scores):  # No score confirms the play, so the post must.
            is_eligible &= (reports.log_odds > _MIN_LOG_ODDS) & (
                get_feature("unless") + get_feature("hedge_before") == 0
            )
        is_consistent = ~_find_contradictions(features, indexes, query, agreement, name_scores)
        if (is_eligible & is_consistent).sum() >= _MIN_CONSISTENT_COUNT:
            is_eligible &= is_consistent
        columns = (column[is_eligible].tolist() for column in (reports.row, quality, name_scores))
        candidates = [
            candidate for candidate in map(_Candidate, *columns, strict=True) if candidate.row not in query.used_rows
        ]
        candidates.sort(key=lambda candidate: -candidate.quality)
        if query.language:  # The posts in a minority's language may all rank low.
            candidates.sort(key=lambda c: identify_language([features.posts[c.row].text]) != query.language)
        return candidates, names

    def _iter_verdicts(
        self, candidates: list[_Candidate], consensus: PlayConsensus, query: RankingQuery
    ) -> Iterator[_Verdict]:
        """Yield the displayable `candidates` from the best. A post that cannot win skips the costly checks."""
        posts, verdicts = self._features.posts, dict[_Candidate, _Verdict]()

        def get_verdict(candidate: _Candidate) -> _Verdict:
            if candidate not in verdicts:
                clause_count, weight = consensus.measure_unsupported(candidate.row)
                is_unsupported = clause_count > 0 or consensus.is_extension(candidate.row)
                text, cost = posts[candidate.row].text, _UNSUPPORTED_WORD_PENALTY * weight - candidate.quality
                if query.language:  # A post too short to identify is probably in the main language.
                    is_foreign = (identify_language([text]) or query.main_language) != query.language
                else:
                    is_foreign = is_other_language(text, query.main_language)
                verdicts[candidate] = _Verdict(is_unsupported, is_foreign, cost, weight, candidate)
            return verdicts[candidate]

        while shortlist := candidates[:_MAX_CANDIDATES]:
            leader = get_verdict(shortlist[0])
            for candidate in shortlist[1:]:
                if (False, False, -candidate.quality) < leader[:3]:
                    leader = min(leader, get_verdict(candidate))
            # Within the tolerance, prefer the earliest post, which a live card already shows.
            rivals = (c for c in sorted(shortlist) if -c.quality <= leader.cost + _QUALITY_TOLERANCE)
            winner = next(verdict for verdict in map(get_verdict, rivals) if _is_equivalent(verdict, leader))
            if winner is not leader and not is_displayable_post(posts[leader.candidate.row]):
                candidates.remove(leader.candidate)
                continue
            candidates.remove(winner.candidate)
            if is_displayable_post(posts[winner.candidate.row]):
                yield winner


def _is_equivalent(verdict: _Verdict, leader: _Verdict) -> bool:
    return (
        verdict[:2] == leader[:2]
        and verdict.cost <= leader.cost + _QUALITY_TOLERANCE
        and verdict.unsupported_weight <= leader.unsupported_weight
        and verdict.candidate.name_score >= leader.candidate.name_score - _NAME_TOLERANCE
    )


def _explain_loss(verdict: _Verdict, winner: _Verdict) -> str:
    if verdict.is_unsupported:
        return "other posts do not bear out all that it says"
    if verdict.is_foreign:
        return "it is in another language"
    is_later = verdict.candidate.row > winner.candidate.row and verdict.cost <= winner.cost + _QUALITY_TOLERANCE
    return "it is a later report of the same quality" if is_later else "it says less about the play"


def score_style(features: PostFeatures, indexes: IntArray) -> FloatArray:
    """Score the reports at `indexes` for news style: complete, impersonal sentences with team names and numbers."""
    reports, (tokens, owners) = features.reports[indexes], features.get_report_tokens(indexes)

    def count_tokens(mask: BoolArray) -> FloatArray:
        return sum_by_group(owners, mask, len(reports))

    word_count, is_team = count_tokens(tokens.shape < HASHTAG), tokens.form == TEAM
    style: FloatArray = (
        np.log(np.clip(word_count, 2, 14))
        - 1.0 * (word_count < 5)
        - np.maximum(word_count - 30, 0) / 10
        + 0.5 * (count_tokens(tokens.form == NUMBER) > 0)
        + 0.4 * (count_tokens(is_team) > 0)
        - 0.4 * np.maximum(count_tokens(tokens.value >= 0) - 7, 0)
        - 0.9 * np.minimum(count_tokens(features.model.is_personal[tokens.form]), 3)
        - 0.3 * np.maximum(count_tokens((tokens.shape >= HASHTAG) & ~is_team) - 2, 0)
        - 0.3 * count_tokens((tokens.shape == HANDLE) & ~is_team)
        - 1.0 * (count_tokens(tokens.shape == CAPITALS) > 0.6 * word_count)
        - 1.0 * sum(reports.get_feature(name) for name in ("question", "reply", "hedge_before", "unless"))
        - 0.7 * reports.get_feature("repost")
        + 0.6 * np.minimum(reports.log_odds, 2.0)
        - _NEW_ACCOUNT_PENALTY * (1 - features.reporters.weights[reports.row])
        - 1.0 * np.array([_NOISE_PATTERN.search(features.posts[row].text) is not None for row in reports.row.tolist()])
    )
    return style


def _compute_score_agreement(features: PostFeatures, rows: IntArray, valid_scores: tuple[Score, ...]) -> FloatArray:
    """Return, for each of `rows`, 1 if it mentions one of `valid_scores`, −3 if only other scores, else 0."""
    mentions = features.mentions.slice_rows(int(rows[0]), int(rows[-1]) + 1)
    accepted = {*valid_scores, *(score[::-1] for score in valid_scores)}
    columns = (mentions.row, mentions.first_points, mentions.second_points)
    by_row: dict[int, int] = {}
    for row, *score in zip(*(column.tolist() for column in columns), strict=True):
        by_row[row] = max(by_row.get(row, -3), 1 if tuple(score) in accepted else -3)
    return np.array([by_row.get(row, 0) if valid_scores else 0 for row in rows.tolist()], dtype=float)


def _find_contradictions(
    features: PostFeatures, indexes: IntArray, query: RankingQuery, agreement: FloatArray, name_scores: FloatArray
) -> BoolArray:
    """Return a mask of the reports that have another score, only the last play's player, or only the other side."""
    tokens, owners = features.get_report_tokens(indexes)

    def has_token(mask: BoolArray) -> BoolArray:
        return sum_by_group(owners, mask, len(indexes)) > 0

    is_doubtful = np.zeros(len(indexes), dtype=bool)
    if query.previous_player:
        word, vocabulary = query.previous_player.encode(), features.tokenizer.vocabulary
        is_previous = np.array([vocabulary[word_id] == word for word_id in tokens.word.tolist()], dtype=bool)
        is_doubtful |= has_token(is_previous) & (name_scores < name_scores.max() / 2)
    if query.scoring_side is not None:
        sign = 1 - 2 * query.scoring_side
        is_doubtful |= has_token(tokens.side == -sign) & ~has_token(tokens.side == sign)
    return np.where(agreement == 0, is_doubtful, agreement < 0)


def _has_key_phrase(features: PostFeatures, rows: IntArray) -> BoolArray:
    """Return a mask of the `rows` that contain a phrase of a key play."""
    reports = features.reports.slice_rows(int(rows[0]), int(rows[-1]) + 1)
    return np.isin(rows, reports.row[features.model.is_key[reports.kind] & (reports.get_feature("phrase") > 0)])
