"""Training of a sport's weights on finished games, with self-training for games that have no play list."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sidecard.profiles.loader import SportProfile
from sidecard.summarizers.arrays import IntArray
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.plays.decoder import GameDecoder
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.post_features import PostFeatures
from sidecard.summarizers.timeline.plays.regression import ExampleBatch, fit_weights
from sidecard.summarizers.timeline.plays.tokenizer import LOWER, NAME, OTHER
from sidecard.summarizers.timeline.plays.training_examples import (
    PlayLabel,
    TrainingGame,
    build_onset_examples,
    build_report_examples,
    build_side_examples,
    find_common_pairs,
)
from sidecard.summarizers.timeline.plays.weights import PlayWeights
from sidecard.text import get_stop_words

_ONSET_DELAY_S = 30
"""The assumed delay from a play to its onset, for pseudo-labels."""
_FOLD_COUNT = 3
_MIN_LOWER_CASE_RATIO = 0.5
"""A word that is in lower case less often may be a person's name, and is excluded from the model."""
_REPORT_STD, _WORD_STD, _ONSET_STD, _CONTEXT_STD = 0.5, 0.3, 0.25, 0.25
"""The prior standard deviation of each type of weight. Cross-validated on the training games."""


class PlayTrainingOptions(Struct, frozen=True):
    min_games: int = 4
    """The minimum number of games in which a word or word pair must occur to get a weight."""
    prior_scale: float = 1.0
    """The factor on all prior standard deviations. 0 leaves the weights unchanged."""
    rounds: int = 2
    """The number of self-training rounds, if any game has no play list."""
    seed: int = 0


def train_weights(
    profile: SportProfile, games: Sequence[TrainingGame], options: PlayTrainingOptions, base: PlayWeights | None = None
) -> PlayWeights:
    """Return weights fitted to `games`, with priors centered on `base`, or on zero if it is None."""
    model = PlayModel(profile, base, _select_vocabulary(PlayModel(profile, base), games, options.min_games))
    game_features = [_extract_features(model, game) for game in games]

    def run_round(previous: PlayWeights | None) -> PlayWeights:
        teacher = PlayModel(profile, previous)
        labelled = [_add_pseudo_labels(teacher, game) if game.labels is None else game for game in games]
        return _fit_classifiers(model, game_features, labelled, options)

    weights = run_round(base)
    for _ in range(options.rounds - 1 if any(game.labels is None for game in games) else 0):
        weights = run_round(weights)
    return weights


def _extract_features(model: PlayModel, game: TrainingGame) -> PostFeatures:
    features = PostFeatures(model, game.event.sides)
    features.update_posts(game.posts)
    return features


def _select_vocabulary(model: PlayModel, games: Sequence[TrainingGame], min_games: int) -> list[str]:
    """Return the words in the reports of at least `min_games` of `games`, except teams, names, tags and numbers."""
    game_counts, word_counts, lower_counts = Counter[bytes](), Counter[bytes](), Counter[bytes]()
    for game in games:
        features = _extract_features(model, game)
        tokens, vocabulary = features.tokens, features.tokenizer.vocabulary
        is_candidate = np.isin(tokens.row, features.reports.row) & np.isin(tokens.form, (OTHER, NAME))
        game_counts.update(vocabulary[word] for word in np.unique(tokens.word[is_candidate]))
        word_counts.update(vocabulary[word] for word in tokens.word.tolist())
        lower_counts.update(vocabulary[word] for word in tokens.word[tokens.shape == LOWER].tolist())
    teams = {name.lower() for game in games for side in game.event.sides for name in (side.name, *side.aliases)}
    frequent = (word for word, count in game_counts.items() if count >= min_games and not word.isdigit())
    common = {word.decode() for word in frequent if lower_counts[word] >= _MIN_LOWER_CASE_RATIO * word_counts[word]}
    return sorted(common - (teams - get_stop_words()))


def _add_pseudo_labels(model: PlayModel, game: TrainingGame) -> TrainingGame:
    items = (
        GameDecoder(model, game.event)
        .build_timeline(TimelineInput(game.posts, game.event, lists_rejected=False))
        .moments
    )
    return replace(game, labels=[PlayLabel(item.time - _ONSET_DELAY_S, item.kind, item.side) for item in items])


def _fit_classifiers(
    model: PlayModel, game_features: list[PostFeatures], games: list[TrainingGame], options: PlayTrainingOptions
) -> PlayWeights:
    """Fit the report, onset and side classifiers to the labelled `games`, starting from the weights of `model`."""
    # Skip kinds that no play list contains, and cancellations, which play lists record incompletely.
    labelled_kinds = {label.kind for game in games for label in game.labels or ()}
    is_trained = np.array([kind.name in labelled_kinds and not kind.cancels for kind in model.kinds])
    groups, scale = model.is_clock.astype(np.intp), options.prior_scale
    pairs = np.union1d(find_common_pairs(game_features, options.min_games), model.pair_keys[:-1])
    initial, inputs = _export_weights(model, pairs), list(zip(game_features, games, strict=True))
    report_batches = [build_report_examples(features, game, pairs, is_trained) for features, game in inputs]
    widths = [initial.by_report_feature.shape[1], initial.by_word.shape[1], len(pairs)]
    report_std = scale * np.repeat([_REPORT_STD, _WORD_STD, _WORD_STD], widths)

    def fit_reports(game_indexes: IntArray) -> PlayWeights:
        if not len(game_indexes):
            return initial
        increments = fit_weights([report_batches[index] for index in game_indexes], groups, report_std, report_std)
        by_feature, by_word, by_pair = np.split(increments, np.cumsum(widths[:2]), axis=1)
        return replace(
            initial,
            by_report_feature=initial.by_report_feature + by_feature,
            by_word=initial.by_word + by_word,
            by_pair=initial.by_pair + by_pair,
        )

    # The onset classifier is trained on out-of-fold report probabilities, which match those of unseen games.
    random = np.random.default_rng(options.seed)
    folds = random.permutation(len(games)) % _FOLD_COUNT
    onset_batches: list[ExampleBatch] = []
    for fold in np.unique(folds):
        fold_model = PlayModel(model.profile, fit_reports(np.flatnonzero(folds != fold)))
        for index in np.flatnonzero(folds == fold):
            onset_batches += build_onset_examples(fold_model, games[index], is_trained, random)
    increments = fit_weights(onset_batches, groups, 2 * _ONSET_STD * scale, _ONSET_STD * scale)
    weights = replace(fit_reports(np.arange(len(games))), by_onset_feature=initial.by_onset_feature + increments)

    if side_batches := [batch for features, game in inputs for batch in build_side_examples(features, game)]:
        context_std = _CONTEXT_STD * scale
        increments = fit_weights(side_batches, model.is_scoring.astype(np.intp), context_std, context_std)
        weights = replace(weights, by_context=initial.by_context + increments.reshape(initial.by_context.shape))
    return weights


def _export_weights(model: PlayModel, pairs: IntArray) -> PlayWeights:
    """Return the trained part of the weights of `model`, indexed by its lexicon and by `pairs`."""
    untrained = PlayModel(model.profile, None, model.lexicon)
    by_pair = np.zeros((len(model.kinds), len(pairs)))
    by_pair[:, pairs.searchsorted(model.pair_keys[:-1])] = model.by_pair[:, :-1]
    return PlayWeights(
        kinds=np.array([kind.name for kind in model.kinds]),
        words=np.array(model.lexicon),
        pairs=np.column_stack(np.divmod(pairs, len(model.lexicon))).astype(np.int32),
        by_word=model.by_word,
        by_pair=by_pair,
        by_report_feature=model.by_report_feature - untrained.by_report_feature,
        by_onset_feature=model.by_onset_feature - untrained.by_onset_feature,
        by_context=model.by_context - untrained.by_context,
    )
