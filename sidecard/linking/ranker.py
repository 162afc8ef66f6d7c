"""The linker's model: rankers of candidate articles, and a NIL classifier for posts without a subject."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from numpy.typing import NDArray

from sidecard.errors import BadFormat
from sidecard.linking.features import FeatureColumns
from sidecard.model_store import ModelArrays, ModelStore
from sidecard.summarizers.trees import TreeEnsemble

MODEL_NAME = "linker"
TAIL_PENALTY_WEIGHT = 1.0
"""By Zipf's law an article's odds are proportional to 1 / rank. The training data has no long tail to learn it from."""
MIN_SUBJECT_PROBABILITY = 0.3
_RANKER_KEY, _NIL_CLASSIFIER_KEY, _SEARCH_RANKER_KEY, _THRESHOLD_KEY = "ranker", "gate", "search", "floor"
"""Key prefixes in model files."""


class ScoreThresholds(Struct, frozen=True):
    """The minimum scores for a card. The field names are part of the keys in model files."""

    post: float
    """For a post."""
    search: float
    """For a search with `type=context`, and for a clear name of a top article."""
    second: float
    """For a second article."""
    auto: float
    """For a short search with `type=auto`."""

    def get_card_threshold(self, is_search: bool, explicit: bool) -> float:
        if not is_search:
            return self.post
        return self.search if explicit else self.auto


class LinkerModel(Struct, frozen=True):
    feature_names: tuple[str, ...]
    ranker: TreeEnsemble
    """Predicts P(the article is correct) for a post."""
    nil_classifier: TreeEnsemble
    """Predicts P(the post has a subject)."""
    search_ranker: TreeEnsemble | None
    """Predicts P(the article is correct) for a search. Without it, `ranker` scores searches too."""
    thresholds: ScoreThresholds

    def score_candidates(
        self, columns: FeatureColumns, row_counts: Sequence[int], is_search: bool
    ) -> list[list[float]]:
        """Return the scores of the candidates of each text, which has `row_counts` of the rows of `columns`."""
        rows, bounds = self._stack_columns(columns), list(pairwise([0, *accumulate(row_counts)]))
        logit_offset = -TAIL_PENALTY_WEIGHT * columns["doubt"].astype(np.float32)
        probabilities, has_subject = self.score_rows(rows, bounds, is_search, logit_offset)
        scores = (probabilities * has_subject.repeat(row_counts)).tolist()
        return [scores[start:stop] for start, stop in bounds]

    def is_small_talk(self, columns: FeatureColumns) -> bool:
        """Return whether the text with the features in `columns` is a post without a subject, however short it is."""
        return bool(self._predict_subjects([self._stack_columns(columns)])[0] < MIN_SUBJECT_PROBABILITY)

    def score_rows(
        self,
        rows: NDArray[np.float32],
        bounds: Sequence[tuple[int, int]],
        is_search: bool,
        logit_offset: NDArray[np.float32] | float = 0.0,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return P(the article is correct) for `rows`, and P(it has a subject) for the text in each of `bounds`."""
        if is_search and self.search_ranker:
            return self.search_ranker.predict_probabilities(rows), np.ones(len(bounds))
        has_subject = self._predict_subjects([rows[start:stop] for start, stop in bounds])
        return self.ranker.predict_probabilities(rows, logit_offset), has_subject

    def to_arrays(self) -> ModelArrays:
        parts = {
            _RANKER_KEY: self.ranker,
            _NIL_CLASSIFIER_KEY: self.nil_classifier,
            _SEARCH_RANKER_KEY: self.search_ranker,
            _THRESHOLD_KEY: self.thresholds,
        }
        return {"features": np.array(self.feature_names)} | {
            f"{key}_{field}": np.asarray(value)
            for key, part in parts.items()
            if part
            for field, value in asdict(part).items()
        }

    def _predict_subjects(self, texts: Sequence[NDArray[np.float32]]) -> NDArray[np.float64]:
        return self.nil_classifier.predict_probabilities(np.array([pool_features(rows) for rows in texts]))

    def _stack_columns(self, columns: FeatureColumns) -> NDArray[np.float32]:
        try:
            return stack_features(columns, self.feature_names)
        except KeyError as error:
            raise BadFormat(f"The linker model needs the unknown feature {error}: delete or retrain it.") from error


def load_linker_model(models: ModelStore) -> LinkerModel:
    """Return the active model in `models`. Raises `BadFormat` if there is none."""
    model = models.load(MODEL_NAME, decode_linker_model)
    if model is None:
        raise BadFormat(
            f"The model file {MODEL_NAME}.npz is missing: reinstall Sidecard.", hint="Or run `sidecard train linker`."
        )
    return model


def decode_linker_model(arrays: ModelArrays) -> LinkerModel:
    """Return the model whose `to_arrays()` is `arrays`. The search ranker and its `auto` threshold are optional."""

    def decode_ensemble(key: str) -> TreeEnsemble:
        return TreeEnsemble(*(arrays[f"{key}_{field}"] for field in TreeEnsemble.__struct_fields__))

    post, search, second = (float(arrays[f"{_THRESHOLD_KEY}_{field}"]) for field in ("post", "search", "second"))
    return LinkerModel(
        tuple(arrays["features"].tolist()),
        decode_ensemble(_RANKER_KEY),
        decode_ensemble(_NIL_CLASSIFIER_KEY),
        decode_ensemble(_SEARCH_RANKER_KEY) if f"{_SEARCH_RANKER_KEY}_leaves" in arrays else None,
        ScoreThresholds(post, search, second, float(arrays.get(f"{_THRESHOLD_KEY}_auto", post))),
    )


def stack_features(columns: FeatureColumns, feature_names: tuple[str, ...]) -> NDArray[np.float32]:
    """Return `columns` as a matrix with a row for each candidate, in the column order of `feature_names`."""
    return np.concatenate([columns[name] for name in feature_names], dtype=np.float32).reshape(len(feature_names), -1).T


def pool_features(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the NIL classifier's input: the first of `rows`, the column maxima, and the mean of the first three."""
    return np.concatenate([rows[0], rows.max(axis=0), rows[:3].mean(axis=0)])
