"""Fit the moments model to events whose posts are labelled by whether they report a listed moment."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from sidecard.errors import BadInput
from sidecard.summarizers.arrays import Float32Array, FloatArray
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.trees import TreeEnsemble, convert_lightgbm_trees, merge_ensembles

_DEPTH, _LEARNING_RATE = 4, 0.08
_MIN_WEIGHT = 0.5
"""Lighter posts are sampled to this weight, which shortens training."""
_INCREASING_SUFFIXES = ("_sum", "_max", "llr", "density", "_count", "_phrase", "_score")
_INCREASING_PREFIXES = ("volume_", "name_")


class PostExamples(Struct, frozen=True):
    """The labelled posts of one event."""

    feature_names: tuple[str, ...]
    features: Float32Array
    labels: FloatArray
    weights: FloatArray


def build_examples(analysis: StreamAnalysis, labels: FloatArray, seed: int = 0) -> PostExamples:
    """Return a sample of the posts of `analysis`, with their `labels`. Those of a crowded step weigh less."""
    steps = analysis.stream.steps[analysis.rows]
    weights = 1 / np.sqrt(np.bincount(steps)[steps])
    is_sampled = np.random.default_rng(seed).random(len(steps)) < weights / _MIN_WEIGHT
    names = tuple(analysis.features)
    features, labels = analysis.stack_features(names)[is_sampled], labels[analysis.rows][is_sampled]
    return PostExamples(names, features, labels, weights[is_sampled].clip(_MIN_WEIGHT))


def fit_trees(examples: Sequence[PostExamples], tree_count: int, base: TreeEnsemble | None = None) -> TreeEnsemble:
    """Return `tree_count` trees fitted to `examples`. With `base`, they correct its trees and include them."""
    try:
        import lightgbm
    except ImportError as error:
        raise BadInput("Training the moments model needs LightGBM: pip install lightgbm.") from error

    rows, labels, weights = (
        np.concatenate([getattr(part, name) for part in examples]) for name in ("features", "labels", "weights")
    )
    if not labels.any():
        raise BadInput("No burst of posts matches a listed moment.", hint="Check the times and words in the lists.")
    parameters = {
        "objective": "cross_entropy",
        "extra_trees": True,  # Random thresholds reduce overfitting on a few hundred moments.
        "monotone_constraints": [
            int(name.endswith(_INCREASING_SUFFIXES) or name.startswith(_INCREASING_PREFIXES))
            for name in examples[0].feature_names
        ],
        "max_depth": _DEPTH,
        "num_leaves": 2**_DEPTH,
        "learning_rate": _LEARNING_RATE,
        "feature_fraction": 0.35,
        "min_data_in_leaf": 100,
        "lambda_l2": 20,
        "max_bin": 31,
        "use_missing": False,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    offsets = -np.log(1 / base.predict_probabilities(rows) - 1) if base else None
    dataset = lightgbm.Dataset(rows, labels, weight=weights, init_score=offsets)
    dump = lightgbm.train(parameters, dataset, tree_count).dump_model()
    trees = convert_lightgbm_trees([tree["tree_structure"] for tree in dump["tree_info"]], _DEPTH)
    return merge_ensembles([base, trees], 1.0, 0.0) if base else trees
