"""The stages of `focused`: the subject's definition, the sentences relevant to the query, then lead-like content."""

from bisect import bisect_left
from itertools import accumulate, takewhile

from msgspec import Struct
from msgspec.structs import replace

from sidecard.cache import BoundedCache
from sidecard.concurrency import require_blocking
from sidecard.model_store import ModelStore
from sidecard.records import Article
from sidecard.summarizers.context.base import (
    MAX_CONTEXT_WORDS,
    ContextInput,
    DocumentSentence,
    SelectedSentences,
    SourceDocument,
    build_source_document,
    iter_sentences,
    match_heading,
    split_paragraphs,
)
from sidecard.summarizers.context.focused import cohesion
from sidecard.summarizers.context.focused.answers import is_question, rank_answers
from sidecard.summarizers.context.focused.relevance import QueryMatcher
from sidecard.summarizers.context.focused.salience import load_salience_model
from sidecard.summarizers.context.focused.selection import TYPICAL_SENTENCE_WORDS, SentenceSelector
from sidecard.text import words
from sidecard.text.analysis import count_words

# Each ratio is of the word budget.
SECONDARY_RATIO = 0.3
QUERY_RATIO = 0.3
MAX_QUERY_SENTENCES = 3
OPENING_WORDS, OPENING_RATIO = 60, 0.3
"""The greater of these limits the part of the first paragraph that precedes the query's sentences."""
SUFFICIENT_LEAD_RATIO = 0.35
"""A longer lead is the editors' own summary, which sentences from the body would not improve."""
SHORT_ARTICLE_RATIO = 1.25
"""An article up to this length is read from its start, and not sampled."""
MAX_ANSWER_CANDIDATES = 5
PASSAGE_WORDS = 90
MAX_SUBJECT_OFFSET = 12
"""A passage must name the subject within this many words."""
MAX_CACHED_CHARS = 5_000_000
MAX_NONBLOCKING_CHARS = 70_000
"""Splitting and rating more text takes over about 10 ms."""
MIN_PRECOMPUTED_CHARS = 12_000
"""For a shorter article, a summary would add more than a tenth to the time of indexing it."""
BODY_SAMPLE_CHARS = 1000
"""Enough text after the lead to hold its headings and a sentence."""

_generic_summaries = BoundedCache[list[str]](MAX_CACHED_CHARS, lambda summary: 500 + sum(map(len, summary)))
"""The summaries that no query term affects, which all such queries about a document share."""


class _SummaryJob(Struct, frozen=True):
    document: SourceDocument
    budget: int
    models: ModelStore
    is_secondary: bool = False
    """Select only from the lead and for the query, and nothing if there is no opening."""

    def is_lead_sufficient(self, lead_words: int) -> bool:
        return lead_words > (0 if self.is_secondary else self.budget * SUFFICIENT_LEAD_RATIO)


class _ParsedDocument(Struct, frozen=True):
    sentences: list[DocumentSentence]
    token_lists: list[list[str]]
    lead_words: int
    """Zero without headings."""
    skipped_count: int = 0
    """An estimate of the sentences that were not split because no query term is in them."""


def summarize_focused(request: ContextInput) -> SelectedSentences:
    """Summarize the first of `request.documents`, with part of the budget for the second, if any."""
    query, budget, models, (document, *others) = request.query, request.max_words, request.models, request.documents[:2]
    secondary_budget = int(budget * SECONDARY_RATIO)
    secondary = [_summarize_document(_SummaryJob(other, secondary_budget, models, True), query) for other in others]
    remaining = budget - sum(count_words(sentence) for summary in secondary for sentence in summary)
    primary = _summarize_document(_SummaryJob(document, remaining, models), query)
    if not primary and remaining < budget:
        return [_summarize_document(_SummaryJob(document, budget, models), query)]
    return [primary, *([sentence for sentence in summary if sentence not in primary] for summary in secondary)]


def precompute_summary(article: Article) -> tuple[str, ...]:
    """Return `Article.summary`: empty unless `article` is long, and its lead is sufficient, which needs no model."""
    if len(article.text) < MIN_PRECOMPUTED_CHARS:
        return ()
    document = build_source_document(article)
    job, lead_end = _SummaryJob(document, MAX_CONTEXT_WORDS, ModelStore()), max(document.text.find("\n=="), 0)
    if not job.is_lead_sufficient(document.text.count(" ", 0, lead_end)):
        return ()
    beginning = replace(document, text=document.text[: lead_end + BODY_SAMPLE_CHARS])
    parsed = _parse_document(job, split_paragraphs(beginning), can_skip_body=True)
    if not job.is_lead_sufficient(parsed.lead_words):
        return ()
    first, tokens = parsed.sentences[0], parsed.token_lists[0]
    has_opening = first.word_count <= job.budget and cohesion.is_usable(document, first, tokens, False)
    return tuple(_select_sentences(job, parsed)) if has_opening else ()


def _summarize_document(job: _SummaryJob, query: str) -> list[str]:
    document, model = job.document, load_salience_model(job.models)
    matcher, question = QueryMatcher(document, query), query if is_question(query, document.language) else None
    if question:
        return _select_sentences(job, _parse_document(job, matcher.paragraphs, can_skip_body=False), question, matcher)
    if candidates := list(matcher.iter_candidate_paragraphs()):
        return _select_sentences(job, _parse_for_query(job, matcher, candidates), None, matcher)
    if document.summary and job.budget == MAX_CONTEXT_WORDS:
        return list(document.summary)
    summary = _generic_summaries.get_or_compute(
        (hash(job), model),
        lambda _: True,
        lambda: _select_sentences(job, _parse_document(job, matcher.paragraphs, can_skip_body=True)),
    )
    return list(summary)


def _parse_document(job: _SummaryJob, paragraphs: list[str], can_skip_body: bool) -> _ParsedDocument:
    """Split `paragraphs`. With `can_skip_body`, stop at the first sentence after a sufficient lead."""
    sentences, token_lists, lead_words = [], [], 0
    is_long = len(job.document.text) > MAX_NONBLOCKING_CHARS and sum(map(len, paragraphs)) > MAX_NONBLOCKING_CHARS
    for sentence in iter_sentences(job.document, paragraphs):
        sentences.append(sentence)
        token_lists.append(tokens := words(sentence.text))
        if not sentence.section:
            lead_words += sentence.is_complete * len(tokens)
        elif can_skip_body and job.is_lead_sufficient(lead_words):
            break
        elif is_long:
            require_blocking()
    return _ParsedDocument(sentences, token_lists, lead_words if sentences and sentences[-1].section else 0)


def _parse_for_query(job: _SummaryJob, matcher: QueryMatcher, candidates: list[int]) -> _ParsedDocument:
    """After a sufficient lead, split only the sections of the paragraphs `candidates`, and those with a query term."""
    paragraphs = matcher.paragraphs
    beginning = _parse_document(job, paragraphs, can_skip_body=True)
    if not job.is_lead_sufficient(beginning.lead_words):
        return beginning
    is_heading = [match_heading(line) is not None for line in paragraphs]
    sections, last_parsed = list(accumulate(is_heading)), beginning.sentences[-1].paragraph
    candidate_sections, retained, skipped_count = {sections[index] for index in candidates}, [], 0
    for index, line in enumerate(paragraphs):
        if (
            index <= last_parsed
            or is_heading[index]
            or sections[index] in candidate_sections
            or matcher.has_term(index)
        ):
            retained.append(line)
        else:
            skipped_count += 1 + line.count(". ")
    return replace(_parse_document(job, retained, can_skip_body=False), skipped_count=skipped_count)


def _select_sentences(
    job: _SummaryJob, parsed: _ParsedDocument, question: str | None = None, matcher: QueryMatcher | None = None
) -> list[str]:
    """Return the summary of `job` that answers `question` or matches `matcher`; with neither, the generic one."""
    document, budget, is_secondary = job.document, job.budget, job.is_secondary
    sentences, token_lists, lead_words = parsed.sentences, parsed.token_lists, parsed.lead_words
    if not any(sentence.is_complete and tokens for sentence, tokens in zip(sentences, token_lists, strict=True)):
        return []
    # Words such as "old" in "how old" are not search terms.
    answers = rank_answers(document, question, sentences, token_lists)[:MAX_ANSWER_CANDIDATES] if question else []
    relevance = (
        matcher.compute_relevance(sentences, token_lists, parsed.skipped_count) if matcher and not answers else {}
    )
    has_headings, is_lead_sufficient = sentences[-1].section > 0, job.is_lead_sufficient(lead_words)
    if is_lead_sufficient:  # For speed, drop the sections from which nothing can be selected.
        sections = {0, *(sentences[index].section for index in (*answers, *relevance))}
        indices = [index for index, sentence in enumerate(sentences) if sentence.section in sections]
        sentences, token_lists = [sentences[i] for i in indices], [token_lists[i] for i in indices]
        answers = [bisect_left(indices, index) for index in answers]
        relevance = {bisect_left(indices, index): score for index, score in relevance.items()}
    selector = SentenceSelector(document, sentences, token_lists, job.models)
    # Without headings, the first paragraph counts as the lead, and only a short text continues with all of it.
    first_paragraph = sentences[0].paragraph
    lead = range(sum([not s.section if has_headings else s.paragraph == first_paragraph for s in sentences]))
    opening = _select_opening(selector, lead, budget, is_definition_only=bool(answers))
    if is_secondary and not opening:
        return []
    if answers:
        relevant = _select_answer(selector, answers, budget)
    else:
        relevant = _select_relevant(selector, relevance, min(budget, selector.word_count + int(budget * QUERY_RATIO)))
    if has_headings or len(sentences) <= 2 * budget // TYPICAL_SENTENCE_WORDS:
        selector.select_in_order(lead, budget)
    if not (is_secondary or (is_lead_sufficient and opening)):
        if lead_words and opening:
            _select_passages(selector, budget)
        else:
            selector.select_greedily(budget, dict.fromkeys(range(len(sentences)), 1))
    chains, selected = selector.chain_starts, sorted(selector.selected)
    ranks = {chains[index]: 1 for index in relevant} | {chains[index]: 0 for index in opening}
    if answers and relevant and chains[relevant[0]] not in (chains[index] for index in opening):
        # Sentences that continue the definition follow the answer.
        ranks |= {chains[index]: 2 for index in opening}
        order = sorted(selected, key=lambda index: 0 if index in opening else ranks.get(chains[index], 2))
    else:
        order = sorted(selected, key=lambda index: ranks.get(chains[index], 2))
    return list(dict.fromkeys([sentences[index].text for index in order]))


def _select_opening(selector: SentenceSelector, lead: range, budget: int, is_definition_only: bool) -> list[int]:
    """Select the first sentences of `lead`, or else the best sentence of the form "X is a …"."""
    if (first := next(filter(selector.is_usable, lead), None)) is None:
        definitions = cohesion.find_definitions(selector.document, selector.token_lists)
        return selector.select_greedily(budget, {i: 1 for i in definitions if not selector.is_anaphoric[i]}, 1)
    for index in range(first + 1):  # The first sentence has no antecedent, even if it opens with "It" or "This".
        selector.detach_sentence(index)
    sentences = selector.sentences
    paragraph = (i for i in lead if sentences[i].paragraph == sentences[first].paragraph and selector.is_usable(i))
    max_words = max(OPENING_WORDS, int(budget * OPENING_RATIO), sentences[first].word_count)
    return selector.select_in_order(
        [first] if is_definition_only else paragraph, min(budget, max_words), contiguous=True
    )


def _select_answer(selector: SentenceSelector, answers: list[int], budget: int) -> list[int]:
    """Select the first of the indices `answers` that fits in `budget`, and return it."""
    document, subject = selector.document, cohesion.get_subject_words(selector.document)
    for index in answers:
        if index in selector.selected:
            return [index]
        antecedent = selector.token_lists[selector.chain_starts[index]][:MAX_SUBJECT_OFFSET]
        refers_to_subject = not selector.sentences[index].section or not subject.isdisjoint(antecedent)
        tokens = selector.token_lists[index]
        if refers_to_subject if cohesion.starts_with_pronoun(document, tokens) else not subject.isdisjoint(tokens):
            selector.detach_sentence(index)  # The definition is sufficient context.
        if selector.select_in_order([index], budget):
            return [index]
    return []


def _select_relevant(selector: SentenceSelector, relevance: dict[int, float], budget: int) -> list[int]:
    """Select the best sentences of `relevance`, each with the context that it presupposes."""
    for index in relevance:
        if cohesion.has_presupposition(selector.document, selector.sentences[index], selector.token_lists[index]):
            selector.chain_to_previous(index)
    return selector.select_greedily(budget, relevance, MAX_QUERY_SENTENCES)


def _select_passages(selector: SentenceSelector, budget: int) -> None:
    """Fill `budget` after a short lead with the beginnings of paragraphs, which read better than isolated sentences."""
    document, sentences, token_lists = selector.document, selector.sentences, selector.token_lists
    if sum([sentence.word_count for sentence in sentences]) > budget * SHORT_ARTICLE_RATIO:
        subject, lead_word_count = cohesion.get_subject_words(document), selector.word_count
        starts = [
            index
            for index, sentence in enumerate(sentences)
            if not (selector.is_mid_paragraph[index] or selector.is_anaphoric[index])
            and not cohesion.has_presupposition(document, sentence, token_lists[index])
        ]
        with_subject = [i for i in starts if not subject or not subject.isdisjoint(token_lists[i][:MAX_SUBJECT_OFFSET])]
        for indices in (with_subject, starts):
            _extend_passages(selector, dict.fromkeys(indices, 1), budget)
            if selector.word_count > lead_word_count:
                return
    selector.select_in_order(range(len(sentences)), budget)


def _extend_passages(selector: SentenceSelector, weights: dict[int, float], budget: int) -> None:
    """Select passages of `PASSAGE_WORDS` that start at the indices in `weights`, within `budget`."""
    sentences, min_words = selector.sentences, min(PASSAGE_WORDS, budget) / 2
    while budget - selector.word_count >= min_words and (starts := selector.select_greedily(budget, weights, 1)):
        remaining = PASSAGE_WORDS - sentences[starts[0]].word_count
        paragraph = takewhile(selector.is_mid_paragraph.__getitem__, range(starts[0] + 1, len(sentences)))
        selector.select_in_order(paragraph, min(budget, selector.word_count + remaining), contiguous=True)
