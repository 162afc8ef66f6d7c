"""Training of the linker's model on texts that are labelled with their articles."""

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sidecard.errors import BadInput
from sidecard.indexer.index import Index
from sidecard.linking.features import DECREASING_FEATURES, INCREASING_FEATURES
from sidecard.linking.ranker import LinkerModel, ScoreThresholds, pool_features
from sidecard.summarizers.trees import TreeEnsemble, convert_lightgbm_trees, merge_ensembles
from sidecard.text.resources import load_word_list
from sidecard.training.labelled_texts import LabelledText, TrainingText
from sidecard.training.linker_examples import LinkerExample, build_examples, generate_post_variants, generate_queries

MIN_ROWS = 20
SEARCH_EXTRA_DEPTH = 2
DEFAULT_POST_THRESHOLD = 0.4
"""Used when fewer than `MIN_ROWS` rows have no subject, too few to calibrate a threshold."""
MERGE_WEIGHT, MERGE_BIAS = 2 / 3, -2 / 3
"""Rescale the sum of the pointwise and the listwise ensemble to approximate log odds."""


class LinkerTrainingOptions(Struct, frozen=True):
    """The fields are the options of the training command.

    The defaults were selected by cross-validation, grouped by article, on the benchmark's training rows.
    """

    trees: int = 400
    gate_trees: int = 200
    """Trees of the NIL classifier."""
    depth: int = 4
    learning_rate: float = 0.12
    feature_share: float = 0.3
    leaf_rows: int = 20
    l2: float = 10.0
    subject_rows: int = 5
    """Above this many rows for one article, their total weight grows as √n, so that no article dominates."""
    queries: int = 15_000
    """Generated from each index."""
    search_weight: float = 5.0
    small_talk: bool = True
    quiet: float = 0.93
    """The target specificity: the ratio of rows without a subject that get no card."""
    folds: int = 3
    post_floor: float | None = None
    """By default, the threshold that reaches `quiet` in cross-validation."""
    search_floor: float = 0.2
    auto_floor: float = 0.5
    second_floor: float = 0.6
    seed: int = 0


def train_linker(indexes: Sequence[Index], rows: Sequence[LabelledText], options: LinkerTrainingOptions) -> LinkerModel:
    """Return a model fitted to `rows` and to generated queries on each of `indexes`, which hold the gold articles."""
    labelled_rows = [TrainingText(row.text, row.gold, is_labelled=True) for row in rows]
    labelled = [list(build_examples(index, labelled_rows, options.seed)) for index in indexes]
    if (positive_count := sum(any(example.labels) for example in labelled[0])) < MIN_ROWS:
        raise BadInput(
            f"Training needs {MIN_ROWS} rows that name a gold article of the index, and found {positive_count}."
        )
    small_talk = [TrainingText(text, ()) for text in load_word_list("small_talk")] if options.small_talk else []
    queries = [
        query
        for seed, index in enumerate(indexes, options.seed)
        for query in generate_queries(index, labelled[0], options.queries, seed)
    ]
    post_examples, search_examples = list[LinkerExample](), list[LinkerExample]()
    for position, (index, examples) in enumerate(zip(indexes, labelled, strict=True)):
        seed = options.seed + position
        examples += build_examples(index, [*generate_post_variants(examples, seed), *small_talk], seed)
        post_examples += examples
        # Each index also gets queries about the others' articles, which it may lack.
        generated = build_examples(index, queries[position :: len(indexes)], seed)
        search_examples += [example for example in (*examples, *generated) if example.is_search]

    row_counts = Counter(row.group for row in rows)
    threshold = options.post_floor
    if threshold is None:
        nil_row_count = len(indexes) * sum(not row.gold for row in rows)
        threshold = _calibrate_threshold(post_examples, row_counts, nil_row_count, options)
    thresholds = ScoreThresholds(
        threshold, options.search_floor, max(options.second_floor, threshold), options.auto_floor
    )
    model = _fit_post_model(post_examples, row_counts, options, thresholds)
    return replace(model, search_ranker=_fit_search_ranker(search_examples, options)) if search_examples else model


def _fit_post_model(
    examples: Sequence[LinkerExample],
    row_counts: Counter[str],
    options: LinkerTrainingOptions,
    thresholds: ScoreThresholds,
) -> LinkerModel:
    """Fit the ranker and the NIL classifier to `examples`. `row_counts` has the number of rows in each group."""
    feature_names = examples[0].feature_names
    weights = [min(1, options.subject_rows / max(row_counts[example.row.group], 1)) ** 0.5 for example in examples]
    candidates, constraints = _stack_examples(examples, weights), _get_constraints(feature_names)
    # The pointwise objective detects that no candidate is correct; the listwise one orders candidates better.
    pointwise = _fit_ensemble("binary", candidates, constraints, options.trees, options)
    groups = {"group": [len(example.labels) for example in examples]}
    listwise = _fit_ensemble("lambdarank", candidates | groups, constraints, options.trees // 2 + 1, options)
    pooled = np.array([pool_features(example.features) for example in examples])
    texts = {"data": pooled, "label": np.array([bool(e.row.gold) for e in examples], float), "weight": weights}
    constraints = [-(name == "obscurity") for name in feature_names] * (pooled.shape[1] // len(feature_names))
    nil_classifier = _fit_ensemble("binary", texts, constraints, options.gate_trees, options)
    ranker = merge_ensembles([pointwise, listwise], MERGE_WEIGHT, MERGE_BIAS)
    return LinkerModel(feature_names, ranker, nil_classifier, None, thresholds)


def _fit_search_ranker(examples: Sequence[LinkerExample], options: LinkerTrainingOptions) -> TreeEnsemble:
    """Fit the ranker of searches to `examples`. They are many, so its trees are deeper by `SEARCH_EXTRA_DEPTH`."""
    weights = [options.search_weight if example.row.is_labelled else 1.0 for example in examples]
    candidates, constraints = _stack_examples(examples, weights), _get_constraints(examples[0].feature_names)
    options = replace(options, depth=options.depth + SEARCH_EXTRA_DEPTH)
    return _fit_ensemble("cross_entropy", candidates, constraints, options.trees, options)


def _stack_examples(examples: Sequence[LinkerExample], weights: Sequence[float]) -> dict[str, Any]:
    """Return the arguments of `lightgbm.Dataset` with a row for each candidate of `examples`."""
    return {
        "data": np.vstack([example.features for example in examples]),
        "label": np.concatenate([example.labels for example in examples]),
        "weight": np.repeat(weights, [len(example.labels) for example in examples]),
    }


def _get_constraints(feature_names: Sequence[str]) -> list[int]:
    return [(name in INCREASING_FEATURES) - (name in DECREASING_FEATURES) for name in feature_names]


def _calibrate_threshold(
    examples: Sequence[LinkerExample], row_counts: Counter[str], nil_row_count: int, options: LinkerTrainingOptions
) -> float:
    """Return the `options.quiet` quantile of the out-of-fold scores of the `nil_row_count` rows without a subject."""
    if nil_row_count < MIN_ROWS:
        return DEFAULT_POST_THRESHOLD
    assigned = [(zlib.crc32(f"{options.seed} {e.row.group.lower()}".encode()) % options.folds, e) for e in examples]
    scores = []
    for test_fold in range(options.folds):
        train = [example for fold, example in assigned if fold != test_fold]
        test = [e for fold, e in assigned if fold == test_fold and e.row.is_labelled and not e.row.gold]
        if train and test:
            model = _fit_post_model(train, row_counts, options, ScoreThresholds(0, 0, 0, 0))
            predictions = (model.score_rows(e.features, [(0, len(e.features))], is_search=False) for e in test)
            scores += [probabilities.max() * has_subject[0] for probabilities, has_subject in predictions]
    # A row without candidates scores 0.
    threshold = np.quantile(scores + [0.0] * (nil_row_count - len(scores)), options.quiet)
    return max(round(float(threshold), 3), options.search_floor)


def _fit_ensemble(
    objective: str, dataset: dict[str, Any], constraints: list[int], tree_count: int, options: LinkerTrainingOptions
) -> TreeEnsemble:
    """Fit `tree_count` trees with monotone `constraints`. `dataset` holds the arguments of `lightgbm.Dataset`."""
    try:
        import lightgbm
    except ImportError as error:
        raise BadInput("Training the linker needs LightGBM: pip install lightgbm.") from error

    parameters = {
        "objective": objective,
        "extra_trees": True,  # Random thresholds reduce overfitting on a few thousand rows.
        "monotone_constraints": constraints,
        "max_depth": options.depth,
        "num_leaves": 2**options.depth,
        "learning_rate": options.learning_rate,
        "feature_fraction": options.feature_share,
        "min_data_in_leaf": options.leaf_rows,
        "lambda_l2": options.l2,
        "max_bin": 31,
        "use_missing": False,
        "feature_pre_filter": False,
        "seed": options.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(**dataset), tree_count)
    return convert_lightgbm_trees([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]], options.depth)
