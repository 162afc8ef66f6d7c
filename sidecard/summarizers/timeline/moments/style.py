"""The style of each post, and from it the log odds that the post reports a fact instead of reacting to one."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from scipy import sparse

from sidecard.summarizers.arrays import FloatArray, sum_by_group
from sidecard.summarizers.timeline.moments.lexicon import ABUSE, NEWS, OPINION, WordLexicon
from sidecard.summarizers.timeline.moments.tokens import CAPITALS, HASHTAG, NUMBER, SCORE, TITLE, PostTokens

type FeatureColumns = dict[str, FloatArray]

_SENTENCE_WORDS = 20


class ReportScorer(Struct, frozen=True):
    """A logistic model of a post's style and words. A post without known words is scored by its style alone."""

    style_weights: FloatArray
    words: WordLexicon
    """With one weight for each word."""

    def score_posts(self, tokens: PostTokens, style: FeatureColumns) -> FloatArray:
        """Return the log odds that each post of `tokens`, which has `style`, is a report."""
        word_sums = sum_by_group(tokens.row, self.words.get_weights(tokens.stem)[:, 0], len(style["length"]))
        log_odds: FloatArray = _stack_style(style) @ self.style_weights + word_sums * _compute_word_scale(style)
        return log_odds


def compute_style(tokens: PostTokens, token_weights: FloatArray) -> FeatureColumns:
    """Return the style of each post. `token_weights` has the lexicon's row for each of `tokens`."""
    post_count = len(tokens.mark_counts)
    cell_counts = np.bincount(tokens.row * (SCORE + 1) + tokens.shape, minlength=post_count * (SCORE + 1))
    shapes = cell_counts.reshape(-1, SCORE + 1).astype(float)
    length = shapes.sum(axis=1) - shapes[:, HASHTAG]
    question, exclamation, colon, handle, link, emoji = np.minimum(tokens.mark_counts, 1).T.astype(float)
    style = {
        "length": length,
        "capitals": shapes[:, CAPITALS] / np.maximum(length, 1),
        "titles": shapes[:, TITLE] / (length + 2),
        "hashtags": np.log1p(shapes[:, HASHTAG]),
        "number": np.minimum(shapes[:, NUMBER] + shapes[:, SCORE], 1),
        "score": np.minimum(shapes[:, SCORE], 1),
        "question": question,
        "exclamation": exclamation,
        "colon": colon,
        "handle": handle,
        "link": link,
        "emoji": emoji,
    }
    for name, column in (("opinion", OPINION), ("abuse", ABUSE), ("news", NEWS)):
        style[name] = sum_by_group(tokens.row, token_weights[:, column], post_count) * _compute_word_scale(style)
    return style


def fit_report_scorer(tokens: PostTokens, labels: Sequence[float], lexicon: WordLexicon) -> ReportScorer:
    """Fit a scorer to the posts of `tokens`, with `labels` from 0 to 1. It knows only the words of `lexicon`."""
    from sidecard.summarizers.timeline.plays.regression import ExampleBatch, fit_weights

    style, count = compute_style(tokens, lexicon.get_weights(tokens.stem)), len(labels)
    is_known = np.isin(tokens.stem, lexicon.stems)
    stems, columns = np.unique(tokens.stem[is_known], return_inverse=True)
    rows = tokens.row[is_known]
    words = sparse.csr_array((_compute_word_scale(style)[rows], (rows, columns)), shape=(count, len(stems)))
    features, zeros = sparse.csr_array(sparse.hstack([words, sparse.csr_array(_stack_style(style))])), np.zeros(count)
    batch = ExampleBatch(features, zeros.astype(np.intp), zeros, np.array(labels), np.ones(count))
    [weights] = fit_weights([batch], np.zeros(1, np.intp), group_std=1.7, kind_std=0.0)
    return ReportScorer(weights[len(stems) :], WordLexicon(stems, weights[: len(stems), None]))


def _stack_style(style: FeatureColumns) -> FloatArray:
    length, others = style["length"], [values for name, values in style.items() if name != "length"]
    excess = np.maximum(length - _SENTENCE_WORDS, 0) / _SENTENCE_WORDS
    return np.column_stack([np.ones(len(length)), np.log1p(length), excess, *others])


def _compute_word_scale(style: FeatureColumns) -> FloatArray:
    scale: FloatArray = 1 / np.sqrt(style["length"] + 3)
    return scale
