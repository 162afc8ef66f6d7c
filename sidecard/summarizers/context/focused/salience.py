"""Predict how often a lead would contain each n-gram of a document.

In the model's language: a one-layer network on the usage features, plus a bias for each n-gram of its vocabulary.
In other languages: a log-linear model on the usage features alone.
"""

from collections.abc import Sequence

import numpy as np

from sidecard.errors import BadFormat
from sidecard.model_store import ModelArrays, ModelStore, unpack_words
from sidecard.summarizers.arrays import Float32Array, FloatArray
from sidecard.summarizers.context.base import DocumentSentence, SourceDocument
from sidecard.summarizers.context.focused.features import compute_features, stack_features
from sidecard.summarizers.context.focused.ngrams import DocumentNgrams, NgramVocabulary
from sidecard.summarizers.context.focused.sentence_prior import SentencePrior

FOCUSED_MODEL_NAME = "focused"


class SalienceModel:
    """In the stored keys, `word` is a unigram, `pair` a bigram, `own` a bias and `promise` the sentence prior."""

    def __init__(self, arrays: ModelArrays) -> None:
        self._arrays = arrays
        self._language = str(arrays["language"])
        self._prior = SentencePrior(
            NgramVocabulary(unpack_words(arrays["words"]), arrays["pair_codes"]), arrays["promise"]
        )

    def predict_log_counts(
        self, document: SourceDocument, sentences: Sequence[DocumentSentence], ngrams: DocumentNgrams
    ) -> FloatArray:
        """Return the logarithm of the expected count of each of `ngrams` in a lead of `document`."""
        arrays = self._arrays
        unigrams, bigrams = compute_features(document, sentences, ngrams)
        if document.language != self._language:
            return np.concatenate([arrays["plain_word"] @ unigrams, arrays["plain_pair"] @ bigrams], dtype=float)
        word_ids, bigram_ids = self._prior.vocabulary.get_ids(ngrams)
        priors = self._prior.compute_features(sentences, ngrams, word_ids)
        outputs = [
            self._run_network("word", stack_features(unigrams, priors[:, : len(word_ids)])),
            self._run_network("pair", stack_features(bigrams, priors[:, len(word_ids) :])),
        ]
        members = (
            arrays["own_first"][word_ids[ngrams.first_words]] + arrays["own_second"][word_ids[ngrams.second_words]]
        )
        biases = np.concatenate([arrays["own_word"][word_ids], arrays["own_pair"][bigram_ids] + members], dtype=float)
        return biases + np.concatenate(outputs, dtype=float)

    def _run_network(self, kind: str, inputs: Float32Array) -> Float32Array:
        """Return direct · x + output · max(hidden · x, 0) for x = `inputs`, with the weights of `kind`."""
        direct, hidden, output = (self._arrays[f"{layer}_{kind}"] for layer in ("direct", "hidden", "output"))
        activations = hidden @ inputs
        return np.asarray(direct @ inputs + output @ np.maximum(activations, 0, out=activations))


def load_salience_model(models: ModelStore) -> SalienceModel:
    """Return the active model in `models`. Raises `BadFormat` if there is none."""
    if (model := models.load(FOCUSED_MODEL_NAME, SalienceModel)) is None:
        raise BadFormat("The `focused` model is missing: reinstall Sidecard.", hint="Or run `sidecard train focused`.")
    return model
