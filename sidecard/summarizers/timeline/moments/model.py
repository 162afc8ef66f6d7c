"""The trained parts of the moments model."""

import numpy as np
from msgspec import Struct

from sidecard.errors import BadFormat
from sidecard.model_store import ModelArrays, ModelStore, pack_words, unpack_words
from sidecard.summarizers.arrays import FloatArray
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.timeline.moments.lexicon import WordLexicon
from sidecard.summarizers.timeline.moments.style import ReportScorer
from sidecard.summarizers.trees import TreeEnsemble

MODEL_NAME = "moments"


class MomentModel(Struct, frozen=True):
    lexicon: WordLexicon
    scorer: ReportScorer
    feature_names: tuple[str, ...]
    trees: TreeEnsemble

    def predict_probabilities(self, analysis: StreamAnalysis) -> FloatArray:
        """Return, for each post in `analysis`, the probability that it reports a moment."""
        if unknown := set(self.feature_names) - analysis.features.keys():
            raise BadFormat(f"The model {MODEL_NAME} has the unknown feature {min(unknown)!r}: train it again.")
        probabilities = np.zeros(len(analysis.stream.posts))
        probabilities[analysis.rows] = self.trees.predict_probabilities(analysis.stack_features(self.feature_names))
        return probabilities


def load_model(models: ModelStore) -> MomentModel:
    model = models.load(MODEL_NAME, _decode_model)
    if model is None:
        raise BadFormat(f"The packaged model {MODEL_NAME}.npz is missing: reinstall Sidecard.")
    return model


def encode_model(model: MomentModel) -> ModelArrays:
    return {
        "stems": model.lexicon.stems,
        "word_weights": model.lexicon.weights.astype(np.float16),
        "report_stems": model.scorer.words.stems,
        "report_word_weights": model.scorer.words.weights.astype(np.float16),
        "report_style_weights": model.scorer.style_weights,
        "feature_names": pack_words(model.feature_names),
        **{name: getattr(model.trees, name) for name in TreeEnsemble.__struct_fields__},
    }


def _decode_model(arrays: ModelArrays) -> MomentModel:
    report_words = WordLexicon(arrays["report_stems"], arrays["report_word_weights"].astype(float))
    return MomentModel(
        WordLexicon(arrays["stems"], arrays["word_weights"].astype(float)),
        ReportScorer(arrays["report_style_weights"], report_words),
        tuple(unpack_words(arrays["feature_names"])),
        TreeEnsemble(*(arrays[name] for name in TreeEnsemble.__struct_fields__)),
    )
