"""Ranking of a moment's posts: the best one states the shared fact, in the card's language, and adds nothing."""

import numpy as np
from msgspec import Struct

from sidecard.moderation.content_filter import is_displayable_post
from sidecard.records import Post, RejectedPost
from sidecard.summarizers.arrays import FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.timeline.moments.lexicon import ABUSE, SEED_WEIGHT
from sidecard.summarizers.timeline.moments.tokens import HASHTAG, MAX_TEXT_LENGTH, encode_stems
from sidecard.summarizers.timeline.moments.vocabulary import EventVocabulary
from sidecard.summarizers.timeline.plays.reporters import ReporterCounter
from sidecard.summarizers.timeline.quotes import ReportConsensus
from sidecard.text.languages import is_other_language
from sidecard.text.posts import format_quote
from sidecard.text.resources import load_data_table

_MAX_EXAMINED = 40
_MAX_REJECTED = 3
_MAX_REPORTER_POSTS, _MIN_SUPPORT_WEIGHT = 70, 0.5
"""A quote is checked against a sample of this many posts, of accounts with at least this weight as reporters."""
# Quality is in log odds. Its weights were set by reading the cards of `benchmarks.moments`.
_REPORT_WEIGHT, _MAX_REPORT_ODDS = 0.8, 1.5
_LENGTH_WEIGHT, _SENTENCE_WORDS = 0.8, 7
_MIN_REPORT_ODDS = -3.5
"""A post with lower log odds of being a report is a mere reaction."""
_STUFFED_HASHTAGS = 4
"""A post with this many hashtags is an advertisement, or reads like one."""
_CUT_PENALTY, _OMISSION_PENALTY, _UNCUT_PENALTY, _WORD_PENALTY = 2.0, 2.0, 10.0, 0.05
"""For an excerpt, for the share that it omits, for an unsupported post without one, and for each unsupported word."""
_MIN_SUPPORTED_WEIGHT = 3.0
"""In a short clause such as `Vantrell is still garbage`, the one unsupported word is the whole claim."""
_NEW_ACCOUNT_PENALTY, _MIN_REPORTER_WEIGHT = 1.0, 0.9
"""Where most accounts are established, a new one weighs less than this, and may have no unsupported clause."""
_LANGUAGE_PENALTY, _TRUNCATION_PENALTY, _REPLY_PENALTY = 30.0, 0.5, 0.3


class PostChoice(Struct, frozen=True):
    post: Post
    excerpt: str
    """The supported part of the quote of `post`, or "" for the whole quote."""
    rejected: tuple[RejectedPost, ...]
    consensus: ReportConsensus
    report_odds: float
    """The log odds that `post` is a report."""


class QuoteRanker:
    """Selects the posts of one stream to quote. `language` is the preferred one, if not that of most posts."""

    def __init__(self, analysis: StreamAnalysis, reporters: ReporterCounter, language: str | None) -> None:
        self._stream, self._main_language = analysis.stream, analysis.language
        self._language = language or analysis.language
        self._reporter_weights = reporters.weights
        stream, length, self._report_odds = analysis.stream, analysis.style["length"], analysis.report_odds
        self._vocabulary = EventVocabulary(analysis)
        self._may_be_cut = (stream.accounts < 0) | (reporters.weights >= _MIN_REPORTER_WEIGHT)
        # The lexicon omits rare words, even those that are seeds.
        is_seed = np.isin(stream.stems, encode_stems(load_data_table("lexicon_seeds")["abuse"]))
        is_insult = (is_seed | (analysis.word_weights[:, ABUSE] >= SEED_WEIGHT))[stream.word_ids]
        self._is_quotable = (sum_by_group(stream.tokens.row, is_insult, len(length)) == 0) & (length > 0)
        hashtag_counts = sum_by_group(stream.tokens.row, stream.tokens.shape == HASHTAG, len(length))
        self._is_report = (self._report_odds >= _MIN_REPORT_ODDS) & (hashtag_counts < _STUFFED_HASHTAGS)
        self._qualities: FloatArray = _REPORT_WEIGHT * np.minimum(self._report_odds, _MAX_REPORT_ODDS)
        """How well each post reads as a quote, whatever it is about."""
        self._qualities += _LENGTH_WEIGHT * np.log(length.clip(1, _SENTENCE_WORDS))
        self._qualities -= _NEW_ACCOUNT_PENALTY * (1 - reporters.weights)

    def choose_post(
        self,
        rows: IntArray,
        relevance: FloatArray,
        context_rows: IntArray,
        term: str = "",
        allow_reaction: bool = False,
        reporter_count: float = 0,
    ) -> PostChoice | None:
        """Return the best displayable post in `rows`, or None. `context_rows` are the posts that can support it.

        An excerpt keeps the words of `term`. The support that a word needs grows with `reporter_count`.
        """
        is_eligible = self._is_quotable[rows] & (allow_reaction | self._is_report[rows])
        posts = self._stream.posts
        qualities = self._qualities[rows] + relevance
        order = np.argsort(-qualities, kind="stable")
        finalists: list[int] = order[is_eligible[order]][:_MAX_EXAMINED].tolist()
        if not finalists:
            return None
        reporter_rows = context_rows[self._reporter_weights[context_rows] >= _MIN_SUPPORT_WEIGHT]
        is_candidate = np.isin(reporter_rows, rows)
        sample = _sample_evenly(reporter_rows[is_candidate], _MAX_REPORTER_POSTS)
        sample += _sample_evenly(reporter_rows[~is_candidate], _MAX_REPORTER_POSTS - len(sample))
        vocabulary = set(self._vocabulary.list_stems(rows[finalists]))
        consensus = ReportConsensus([posts[row] for row in sorted(sample)], vocabulary, reporter_count)
        scored: list[tuple[int, str, dict[str, float]]] = []
        for index in finalists:
            row, quality = int(rows[index]), float(qualities[index])
            # Penalties only lower a quality, so no later post can win.
            if len(scored) > _MAX_REJECTED and any(sum(scores.values()) >= quality for *_, scores in scored):
                break
            if not self._is_displayable(row):
                continue
            clause_count, unsupported_weight = consensus.measure_unsupported(posts[row], _MIN_SUPPORTED_WEIGHT)
            excerpt = consensus.build_excerpt(posts[row], _MIN_SUPPORTED_WEIGHT, term) if clause_count else ""
            if allow_reaction or not clause_count or (excerpt and self._may_be_cut[row]):
                penalty = _compute_cut_penalty(posts[row], excerpt) if clause_count else 0.0
                penalty += _WORD_PENALTY * unsupported_weight
                is_foreign = self._is_foreign(posts[row].text)
                scored.append((row, excerpt, _score_finalist(posts[row], quality, is_foreign, penalty)))
        if not scored:
            return None
        (row, excerpt, best_scores), *others = sorted(scored, key=lambda entry: -sum(entry[2].values()))
        rejected = tuple(
            RejectedPost(posts[other], min(scores, key=lambda reason: scores[reason] - best_scores[reason]))
            for other, _, scores in others[:_MAX_REJECTED]
        )
        return PostChoice(posts[row], excerpt, rejected, consensus, float(self._report_odds[row]))

    def _is_displayable(self, row: int) -> bool:
        post = self._stream.posts[row]
        return len(post.text) <= MAX_TEXT_LENGTH and is_displayable_post(post)

    def _is_foreign(self, text: str) -> bool:
        """Return whether `text` is not in the preferred language. One that shows none is in that of most posts."""
        if (
            self._language != self._main_language
            and self._main_language
            and not is_other_language(text, self._main_language)
        ):
            return True
        return is_other_language(text, self._language)


def _sample_evenly(rows: IntArray, max_count: int) -> list[int]:
    sample: list[int] = rows[np.linspace(0, len(rows), min(len(rows), max_count), endpoint=False, dtype=int)].tolist()
    return sample


def _compute_cut_penalty(post: Post, excerpt: str) -> float:
    if not excerpt:
        return _UNCUT_PENALTY
    return _CUT_PENALTY + _OMISSION_PENALTY * (1 - len(excerpt) / len(format_quote(post.text)))


def _score_finalist(post: Post, quality: float, is_foreign: bool, unsupported_penalty: float) -> dict[str, float]:
    """Return the terms of the final score of `post`, each under the reason that it gives for losing."""
    is_truncated = "…" in post.text or "... http" in post.text
    return {
        "states the fact less fully": quality,
        "says something that other posts do not": -unsupported_penalty,
        "is in another language": -_LANGUAGE_PENALTY * is_foreign,
        "is cut short": -_TRUNCATION_PENALTY * is_truncated,
        "is a reply": -_REPLY_PENALTY * post.text.startswith(("@", ">")),
    }
