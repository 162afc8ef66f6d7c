"""From a moment's bursts to its item, or to the reason why it has none."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sidecard.moderation.content_filter import is_displayable_text
from sidecard.records import Moment, RejectedPost, Segment
from sidecard.summarizers.arrays import FloatArray, IntArray, sum_by_group
from sidecard.summarizers.timeline.headlines import build_headline
from sidecard.summarizers.timeline.moments.analysis import StreamAnalysis
from sidecard.summarizers.timeline.moments.corrections import MAX_DELAY_S, DenialFinder
from sidecard.summarizers.timeline.moments.evidence import EvidenceCounter, find_significant_bursts
from sidecard.summarizers.timeline.moments.lexicon import FREQUENCY
from sidecard.summarizers.timeline.moments.opening import iter_opening_windows
from sidecard.summarizers.timeline.moments.post_ranking import PostChoice, QuoteRanker
from sidecard.summarizers.timeline.moments.stream import WINDOW_STEPS
from sidecard.summarizers.timeline.moments.tokens import spell_stem
from sidecard.summarizers.timeline.quotes import extract_stems, has_denial
from sidecard.text.languages import list_function_words
from sidecard.text.posts import format_quote
from sidecard.text.resources import load_words

CORRECTION_KIND = "correction"
REPEAT_REASON = "it repeats an earlier item"

_DENIED_REASON = "later posts deny it"
_HIDDEN_TERM = "(blocked word)"
_OPENING_IMPORTANCE, _OPENING_WEIGHT, _MIN_OPENING_ODDS = 0.7, 2.0, 0.3
_CONTEXT_BURSTS, _MAX_TERMS = 3, 5


class MomentCandidate(Struct, frozen=True):
    """A candidate moment, with its item or the `reason` why it has none."""

    segment: Segment
    """From the onset to the end of its burst, named after the burst's term."""
    probability: float
    moment: Moment | None = None
    reason: str = ""
    facts: dict[str, float] = {}
    """The content words of the item's post, each with the share of the moment's other reporters that use it."""
    report_odds: float = 0.0
    """The log odds that the item's post is a report."""


def withdraw_corrected_claims(candidates: Sequence[MomentCandidate]) -> list[MomentCandidate]:
    """Return `candidates` without the items that assert the term of a later correction, whichever burst they began."""
    corrections = [c.moment for c in candidates if c.moment and c.moment.kind == CORRECTION_KIND]

    def is_corrected(claim: Moment) -> bool:
        text = claim.quote or claim.post.text
        terms = (correction.terms[0] for correction in corrections if 0 < correction.time - claim.time < MAX_DELAY_S)
        return any(set(extract_stems(term)) <= set(extract_stems(text)) for term in terms) and not has_denial(text)

    return [
        replace(c, moment=None, reason=_DENIED_REASON) if c.moment and is_corrected(c.moment) else c for c in candidates
    ]


class CandidateBuilder:
    """Builds the items of one stream. Quotes are in `language`, or in that of most posts, wherever possible."""

    def __init__(self, analysis: StreamAnalysis, post_probabilities: FloatArray, language: str | None) -> None:
        self.analysis, self._stream, self._bursts = analysis, analysis.stream, analysis.bursts
        self._evidence = EvidenceCounter(analysis.stream)
        self._ranker = QuoteRanker(analysis, self._evidence.reporters, language)
        self._is_correction = np.zeros(len(post_probabilities), dtype=bool)
        self._candidates: dict[tuple[int, ...], MomentCandidate] = {}
        """By the indexes of the moment's strongest bursts."""
        self._log_odds: FloatArray = np.log((post_probabilities + 1e-3) / (1 - post_probabilities))
        totals = sum_by_group(self._bursts.report_burst, post_probabilities[self._bursts.report_row], 0)
        means = totals / np.diff(self._bursts.report_offsets)
        self.probabilities: FloatArray = means * find_significant_bursts(analysis, means)
        """For each burst, the probability that its posts report a moment."""
        frequencies = analysis.word_weights[:, FREQUENCY][self._stream.term_words[self._bursts.term]].min(axis=1)
        self._strengths = self._bursts.llr * self.probabilities / (1 + frequencies)
        """How well each burst's term names its moment."""

    @cached_property
    def _denials(self) -> DenialFinder:
        return DenialFinder(self._stream)

    def reject_burst(self, index: int, reason: str) -> MomentCandidate:
        return MomentCandidate(self._build_segment(index), float(self.probabilities[index]), None, reason)

    def build_candidate(self, indexes: list[int]) -> MomentCandidate:
        """Return the item for one moment's bursts at `indexes`, if enough posts report it and one can be shown."""
        indexes = sorted(indexes, key=lambda index: -self._strengths[index])
        if (key := tuple(indexes[:_CONTEXT_BURSTS])) not in self._candidates:
            self._candidates[key] = self._build_new_candidate(indexes)
        return self._candidates[key]

    def _build_new_candidate(self, indexes: list[int]) -> MomentCandidate:
        importance = float(self.probabilities[indexes].max())
        lead, rows = indexes[0], self._bursts.get_report_rows(indexes[0])
        if self._is_correction[rows].mean() >= 0.5:
            return self.reject_burst(lead, REPEAT_REASON)
        strongest = indexes[:_CONTEXT_BURSTS]
        context_rows = np.unique(np.concatenate([self._bursts.get_report_rows(index) for index in strongest]))
        if not (report_count := self._evidence.count_reports(context_rows, self.analysis.is_game)):
            return self.reject_burst(lead, "too few independent accounts report it")
        segment, terms = self._build_segment(lead), self._spell_terms(indexes)
        if self.analysis.is_game:  # A game has one play at a time, which fans describe in different words.
            rows, context_rows = self._widen_rows(context_rows, int(self._bursts.step[lead]))
        choice = self._ranker.choose_post(
            rows, self._log_odds[rows], context_rows, terms[0], reporter_count=report_count
        )
        if not choice:
            return self.reject_burst(lead, "none of its posts is fit for a public page")
        moment = Moment(segment.start, choice.post, importance=importance, terms=terms, report_count=report_count)
        if not self.analysis.is_game and (correction := self._find_correction(strongest, moment)):
            choice, moment = correction
        return self._accept_choice(choice, segment, moment)

    def _widen_rows(self, report_rows: IntArray, step: int) -> tuple[IntArray, IntArray]:
        """Return the rows of the window at `step` that are in `report_rows` or as probable, and all of its rows."""
        window_rows = np.arange(*self._stream.steps.searchsorted([step, step + WINDOW_STEPS]))
        window_rows = window_rows[~self._stream.is_copy[window_rows]]
        rows = np.intersect1d(window_rows, self.analysis.rows)
        is_probable = self._log_odds[rows] >= np.median(self._log_odds[report_rows])
        return rows[is_probable | np.isin(rows, report_rows)], window_rows

    def choose_opening(self, start: float, require_relays: bool) -> MomentCandidate | None:
        """Return the item that says what the event is. Without `require_relays`, any displayable post may be it."""
        for rows, ratings in iter_opening_windows(self.analysis, start, require_relays):
            choice = self._ranker.choose_post(
                rows, _OPENING_WEIGHT * ratings, rows, "", not require_relays, len(rows) / 2
            )
            if choice and (choice.report_odds >= _MIN_OPENING_ODDS or not require_relays):
                segment = Segment(choice.post.time, float(self._stream.times[rows[-1]]), "opening")
                moment = Moment(segment.start, choice.post, importance=_OPENING_IMPORTANCE, report_count=len(rows))
                return self._accept_choice(choice, segment, moment)
        return None

    def _accept_choice(self, choice: PostChoice, segment: Segment, moment: Moment) -> MomentCandidate:
        """Return the candidate for `moment`, with the headline and the losing posts of `choice`."""
        headline = build_headline(choice.excerpt or choice.post.text, choice.consensus, moment.terms[:1])
        stems = set(extract_stems(format_quote(choice.post.text))) - list_function_words(self.analysis.language)
        facts = {stem: choice.consensus.measure_share([stem]) for stem in sorted(stems)}
        moment = replace(moment, headline=headline, quote=choice.excerpt, rejected=choice.rejected)
        return MomentCandidate(segment, moment.importance, moment, facts=facts, report_odds=choice.report_odds)

    def _find_correction(self, indexes: Sequence[int], claim: Moment) -> tuple[PostChoice, Moment] | None:
        """Return the item that replaces `claim` if later posts widely deny the term of a burst at `indexes`."""
        denial_words = " ".join(load_words("denial_words"))  # An excerpt without them would repeat the claim.
        for index in indexes:
            rows: IntArray = self._denials.find_denials(
                int(self._bursts.term[index]), self._bursts.get_report_rows(index)
            )
            if not len(rows) or not (report_count := self._evidence.count_reports(rows, needs_surge=False)):
                continue
            if choice := self._ranker.choose_post(
                rows, np.zeros(len(rows)), rows, denial_words, reporter_count=report_count
            ):
                self._is_correction[rows] = True
                rejected = (RejectedPost(claim.post, _DENIED_REASON), *choice.rejected)
                moment = Moment(float(self._stream.times[rows[0]]), choice.post, CORRECTION_KIND)
                return replace(choice, rejected=rejected), replace(
                    moment, importance=claim.importance, terms=self._spell_terms([index]), report_count=report_count
                )
        return None

    def _build_segment(self, index: int) -> Segment:
        onset = float(self._stream.times[self._bursts.get_report_rows(index)[0]])
        last_step = max(self._bursts.stop_step[index] - 1, self._bursts.step[index])
        end = min(self._stream.step_ends[last_step], self._stream.times[-1])
        return Segment(onset, max(float(end), onset), self._spell_terms([index])[0])

    def _spell_terms(self, indexes: Sequence[int]) -> tuple[str, ...]:
        """Return the terms of the bursts at `indexes` as their first reports spell them, without repeating a word."""
        stream, terms = self._stream, list[str]()
        seen_words: set[int] = set()
        for index in indexes:
            word_ids = stream.term_words[self._bursts.term[index]].tolist()
            if len(terms) < _MAX_TERMS and not seen_words.intersection(word_ids):
                seen_words.update(word_ids)
                text = stream.posts[self._bursts.get_report_rows(index)[0]].text
                term = " ".join(spell_stem(stem, text) for stem in dict.fromkeys(stream.stems[word_ids].tolist()))
                terms.append(term if is_displayable_text(term) else _HIDDEN_TERM)
        return tuple(terms)
