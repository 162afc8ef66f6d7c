"""Sentence selection: in document order, or greedily by coverage gain per word."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, islice, pairwise

import numpy as np

from sidecard.model_store import ModelStore
from sidecard.summarizers.arrays import FloatArray, IntArray
from sidecard.summarizers.context.base import DocumentSentence, SourceDocument
from sidecard.summarizers.context.focused import cohesion
from sidecard.summarizers.context.focused.coverage import CoverageScorer
from sidecard.summarizers.context.focused.ngrams import DocumentNgrams
from sidecard.summarizers.context.focused.salience import SalienceModel, load_salience_model

# Tuned, by ROUGE and by reading, on long articles that are not in the benchmark.
OVERHEAD_WORDS = 3
"""Added to each sentence's length, as a penalty for discontinuity."""
MAX_REPEATED_RATIO = 0.6
"""A sentence is redundant when a greater ratio of its bigrams is already in the summary."""
ISOLATED_WEIGHT = 0.8
"""For a mid-paragraph sentence that neither names the subject nor is adjacent to a selected sentence."""
ADJACENT_WEIGHT = 1.08
"""For a sentence that is adjacent to a selected one in its paragraph."""
MAX_CHAIN_LENGTH = 3
TYPICAL_SENTENCE_WORDS = 25
MAX_LOOKAHEAD_RATIO = 1 / 3
"""Of the document. With a greater lookahead, no sentence of a short document would have any gain."""


class SentenceSelector:
    """The sentences selected so far from one document.

    An anaphoric sentence is selected with its chain: the sentences back to the nearest one that stands alone.
    Most summaries are a lead, so a sentence is checked when it is considered, and the model runs only for a choice.
    """

    def __init__(
        self,
        document: SourceDocument,
        sentences: Sequence[DocumentSentence],
        token_lists: Sequence[list[str]],
        models: ModelStore,
    ) -> None:
        self.document, self.sentences, self.token_lists, self._models = document, sentences, token_lists, models
        self.selected: set[int] = set()
        self.word_count = 0
        self.is_anaphoric = cohesion.mark_anaphoric(document, token_lists)
        self.is_anaphoric[0] &= sentences[0].section > 0
        self.chain_starts = list(accumulate([0 if flag else i for i, flag in enumerate(self.is_anaphoric)], max))
        self.is_mid_paragraph = [False, *[first.paragraph == second.paragraph for first, second in pairwise(sentences)]]
        self._summary_bigrams: set[tuple[str, str]] = set()
        self._usability: dict[int, bool] = {}

    @cached_property
    def _rater(self) -> _GainRater:
        return _GainRater(self, load_salience_model(self._models))

    def is_usable(self, index: int) -> bool:
        """Return whether a card can show the sentence at `index`, given its chain."""
        if (is_usable := self._usability.get(index)) is None:
            sentence = self.sentences[index]
            # The antecedent of a section's first sentence is not the last sentence of the previous section.
            is_orphan = self.is_anaphoric[index] and (
                not index or self.sentences[index - 1].section != sentence.section
            )
            is_paragraph = not any(self.is_mid_paragraph[index : index + 2])
            is_usable = self._usability[index] = not is_orphan and cohesion.is_usable(
                self.document, sentence, self.token_lists[index], is_paragraph
            )
        return is_usable

    def chain_to_previous(self, index: int) -> None:
        """Make the sentence at `index` depend on the previous one in its paragraph, if there is one."""
        if self.is_mid_paragraph[index] and self.chain_starts[index] == index:
            self._move_chain_start(index, self.chain_starts[index - 1])

    def detach_sentence(self, index: int) -> None:
        """Make the sentence at `index` independent of the previous ones."""
        self._move_chain_start(index, index)

    def select_in_order(self, indices: Iterable[int], budget: int, contiguous: bool = False) -> list[int]:
        """Select `indices` until one exceeds `budget` or, if `contiguous`, is ineligible. Return those selected."""
        selected = []
        for index in indices:
            if chain := self._get_eligible_chain(index, budget):
                self._select_chain(chain)
                selected.append(index)
            elif index not in self.selected and (
                contiguous or (self.sentences[index].word_count > budget - self.word_count and self.is_usable(index))
            ):
                break
        return selected

    def select_greedily(self, budget: int, weights: Mapping[int, float], max_count: int | None = None) -> list[int]:
        """Select up to `max_count` of the indices in `weights` by weighted gain per word, within `budget`."""

        def is_eligible(index: int) -> bool:
            return bool(self._get_eligible_chain(index, budget))

        selected: list[int] = []
        while len(selected) != max_count and (eligible := list(islice(filter(is_eligible, weights), 2))):
            if len(eligible) > 1:
                eligible = self._rater.rank_sentences(weights, 0 if max_count else budget - self.word_count)
            selected.append(next(filter(is_eligible, eligible)))
            self._select_chain(self._get_eligible_chain(selected[-1], budget))
        return selected

    def _move_chain_start(self, index: int, new_start: int) -> None:
        """Give `new_start` to the sentence at `index` and to the rest of its chain."""
        starts, old_start = self.chain_starts, self.chain_starts[index]
        while index < len(starts) and starts[index] == old_start:
            starts[index] = new_start
            index += 1

    def _select_chain(self, chain: list[int]) -> None:
        self.selected.update(chain)
        for index in chain:
            self.word_count += self.sentences[index].word_count
            self._summary_bigrams.update(pairwise(self.token_lists[index]))

    def _get_eligible_chain(self, index: int, budget: int) -> list[int]:
        """Return the unselected part of the chain of `index`, or [] if it cannot be selected within `budget` words."""
        sentences, selected, remaining = self.sentences, self.selected, budget - self.word_count
        if sentences[index].word_count > remaining or index in selected:
            return []
        chain = [member for member in range(self.chain_starts[index], index + 1) if member not in selected]
        for member in chain:
            remaining -= sentences[member].word_count
            if remaining < 0 or len(chain) > MAX_CHAIN_LENGTH or not self.is_usable(member):
                return []
            tokens = self.token_lists[member]
            repeat_count = sum(map(self._summary_bigrams.__contains__, pairwise(tokens)))
            if repeat_count > MAX_REPEATED_RATIO * max(len(tokens) - 1, 1):
                return []
        return chain


class _GainRater:
    """Rates the sentences of `selector` by the n-gram coverage that `model` expects each to add per word."""

    def __init__(self, selector: SentenceSelector, model: SalienceModel) -> None:
        self._selector, document, sentences = selector, selector.document, selector.sentences
        self._ngrams = ngrams = DocumentNgrams(selector.token_lists)
        self._scorer = CoverageScorer(ngrams, model.predict_log_counts(document, sentences, ngrams))
        self._lengths = np.array([sentence.word_count for sentence in sentences])
        self._is_mid_paragraph = np.array(selector.is_mid_paragraph)
        has_subject = ngrams.sum_over_words(ngrams.mark_words(cohesion.get_subject_words(document))) > 0
        self._is_isolated = self._is_mid_paragraph & ~has_subject

    def rank_sentences(self, weights: Mapping[int, float], lookahead_words: int) -> list[int]:
        """Return the indices in `weights`, best first, for a summary that `lookahead_words` more words will follow."""
        ngrams, chain_starts = self._ngrams, np.array(self._selector.chain_starts)
        is_selected, indices = np.zeros(len(chain_starts), bool), np.fromiter(weights, np.intp)
        is_selected[list(self._selector.selected)] = True
        starts = chain_starts[indices]

        def sum_over_chains(values: FloatArray | IntArray) -> FloatArray:
            totals = np.zeros(len(values) + 1)
            np.add.accumulate(np.where(is_selected, 0.0, values), out=totals[1:])
            return totals.take(indices + 1) - totals.take(starts)

        counts = np.bincount(ngrams.occurrence_ngrams[is_selected[ngrams.occurrence_sentences]], minlength=ngrams.size)
        gains = self._scorer.compute_gains(counts + self._estimate_future_counts(lookahead_words))
        gains[indices] *= list(weights.values())
        rates = sum_over_chains(gains) / np.maximum(sum_over_chains(self._lengths + OVERHEAD_WORDS), 1)
        follows_selected = self._is_mid_paragraph[starts] & is_selected[starts - 1]
        is_adjacent = follows_selected | (self._is_mid_paragraph & is_selected).take(indices + 1, mode="wrap")
        rates *= np.where(is_adjacent, ADJACENT_WEIGHT, np.where(self._is_isolated[starts], ISOLATED_WEIGHT, 1))
        return list(indices[np.argsort(-rates, kind="stable")].tolist())

    def _estimate_future_counts(self, word_count: int) -> IntArray | int:
        """Return the n-gram counts that any sentences of `word_count` words would add after the next one.

        Without this lookahead, the first sentences would be selected for their function words.
        """
        if word_count <= TYPICAL_SENTENCE_WORDS:
            return 0
        ratio = (word_count - TYPICAL_SENTENCE_WORDS) / int(self._lengths.sum())
        return (self._ngrams.counts * min(ratio, MAX_LOOKAHEAD_RATIO) + 0.5).astype(np.intp)
