"""Gradient-boosted trees stored as three arrays, so that inference needs only NumPy."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray


class TreeEnsemble(Struct, frozen=True, dict=True):
    """One row per tree. Trees are complete: the root is node 1, and node n has the children 2n and 2n + 1.

    The field names are part of the keys in model files.
    """

    features: NDArray[np.intp]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]

    @cached_property
    def _levels(self) -> list[tuple[NDArray[np.intp], NDArray[np.float32]]]:
        """The features and thresholds of each level."""
        spans = [slice(1 << level, 2 << level) for level in range(self.leaves.shape[1].bit_length() - 1)]
        return [(self.features[:, span].astype(np.intp).ravel(), self.thresholds[:, span].ravel()) for span in spans]

    def predict_probabilities(
        self, rows: NDArray[np.float32], logit_offset: NDArray[np.float32] | float = 0.0
    ) -> NDArray[np.float64]:
        """Return sigmoid(Σ leaves + `logit_offset`) for each of the feature `rows`."""
        columns, row_count = np.ascontiguousarray(rows.T), len(rows)
        (features, thresholds), *levels = self._levels
        # `nodes[tree, row]` is a position in its level, in which all trees' nodes follow one another.
        nodes = (columns.take(features, axis=0) > thresholds[:, None]) + np.arange(0, 2 * len(features), 2)[:, None]
        row_indexes = np.tile(np.arange(row_count), (len(nodes), 1))
        for features, thresholds in levels:
            offsets = (features * row_count).take(nodes)
            offsets += row_indexes
            is_right = columns.take(offsets) > thresholds.take(nodes)
            nodes += nodes
            nodes += is_right
        logits = np.ones(len(nodes)) @ self.leaves.take(nodes)
        probabilities: NDArray[np.float64] = 1 / (1 + np.exp(-logits - logit_offset))
        return probabilities


def convert_lightgbm_trees(trees: Sequence[dict[str, Any]], depth: int) -> TreeEnsemble:
    """Return LightGBM's nested `trees` as complete trees of `depth`. A shallower leaf fills its whole subtree."""
    shape = (len(trees), leaf_count := 1 << depth)
    ensemble = TreeEnsemble(np.zeros(shape, np.intp), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
    for tree_index, tree in enumerate(trees):
        stack = [(1, tree)]
        while stack:
            index, node = stack.pop()
            if index >= leaf_count:
                ensemble.leaves[tree_index, index - leaf_count] = node["leaf_value"]
                continue
            ensemble.features[tree_index, index] = node.get("split_feature", 0)
            ensemble.thresholds[tree_index, index] = node.get("threshold", 0)
            stack += [(2 * index, node.get("left_child", node)), (2 * index + 1, node.get("right_child", node))]
    return ensemble


def merge_ensembles(ensembles: Sequence[TreeEnsemble], weight: float, bias: float) -> TreeEnsemble:
    """Return an ensemble whose logit is `weight` · (the sum of the logits of `ensembles`) + `bias`."""
    leaves = np.vstack([ensemble.leaves for ensemble in ensembles]) * np.float32(weight)
    leaves[0] += bias
    features = np.vstack([ensemble.features for ensemble in ensembles])
    return TreeEnsemble(features, np.vstack([ensemble.thresholds for ensemble in ensembles]), leaves)
