"""Linking of every entity in each of many texts, with its span. No article text is loaded."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched

from sidecard.linking.exact_match import match_whole_query
from sidecard.linking.features import compute_features
from sidecard.linking.knowledge_base import KnowledgeBase
from sidecard.linking.mentions import ArticleMentions, find_mentions, load_entity_profiles, look_up_names
from sidecard.linking.query import ParsedQuery, align_clean_text, is_reposted_account, tokenize_text
from sidecard.linking.ranker import LinkerModel
from sidecard.linking.results import LinkedEntity
from sidecard.linking.row_features import QueryCandidates
from sidecard.mappings.names import NameTableMetadata

WINDOWS_PER_BATCH = 250
WINDOWS_PER_SCORING = 12
"""With more, the arrays of the trees no longer fit in the CPU's cache."""
MAX_WINDOW_ARTICLES = 20
MIN_WINDOW_ARTICLES = 5
MIN_MENTION_SCORE = 0.3
"""Articles after the first `MIN_WINDOW_ARTICLES` are scored only if their heuristic score reaches this."""
_WINDOW = re.compile(r"\S.{0,199}\Z|\S.{0,199}(?:[.!?](?=\s)|\n)|\S.{0,199}(?=\s)|\S{1,200}", re.DOTALL)
"""About a post's length, which the model was trained on: whole sentences if possible, otherwise whole words."""

type _WordSpan = tuple[str, int, int, float]
"""A title, the start and stop indexes of the words that mention it, and its score."""


def annotate_texts(
    knowledge_base: KnowledgeBase, model: LinkerModel, metadata: NameTableMetadata, texts: Sequence[str]
) -> list[list[LinkedEntity]]:
    """Return the entities of each of `texts` in order of position, each at the first window that links it."""
    entities: list[dict[str, LinkedEntity]] = [{} for _ in texts]
    for batch in batched(_iter_windows(texts), WINDOWS_PER_BATCH, strict=False):
        queries = [tokenize_text(window, metadata.language) for _, window, _ in batch]
        span_lists = _link_queries(knowledge_base, model, metadata, queries)
        for (text_index, _, ranges), query, spans in zip(batch, queries, span_lists, strict=True):
            for title, start, stop, score in spans:
                first, last = query.words[start], query.words[stop - 1]
                begin, end = ranges[first.offset][0], ranges[last.offset + len(last.original + last.symbols) - 1][1]
                entities[text_index].setdefault(title, LinkedEntity(title, begin, end, round(score, 3)))
    return [sorted(by_title.values(), key=lambda entity: entity.start) for by_title in entities]


def _iter_windows(texts: Sequence[str]) -> Iterator[tuple[int, str, list[tuple[int, int]]]]:
    """Yield the index of a text, a cleaned window of it, and the range in that text of each character of the window."""
    for text_index, text in enumerate(texts):
        cleaned, ranges = align_clean_text(text)
        for match in _WINDOW.finditer(cleaned):
            yield text_index, match[0], ranges[match.start() : match.end()]


def _link_queries(
    knowledge_base: KnowledgeBase, model: LinkerModel, metadata: NameTableMetadata, queries: Sequence[ParsedQuery]
) -> Iterator[list[_WordSpan]]:
    """Yield the linked spans of each of `queries`, with one request for all names and one for all profiles."""
    exact_matches, mention_lists = [], []
    for query, matches in zip(queries, look_up_names(knowledge_base.names, queries), strict=True):
        exact_matches.append(exact := match_whole_query(query, matches.entries))
        mentions = [] if exact else find_mentions(query, matches, metadata, MAX_WINDOW_ARTICLES)
        plausible_count = sum(group[0].score >= MIN_MENTION_SCORE for group in mentions)
        mention_lists.append(mentions[: max(plausible_count, MIN_WINDOW_ARTICLES)])
    loaded = load_entity_profiles(knowledge_base.profiles, mention_lists)
    items = {index: QueryCandidates(queries[index], *pair) for index, pair in enumerate(loaded) if pair[0]}
    scores: dict[int, list[float]] = {}
    for is_search in (False, True):
        selected = (index for index in items if queries[index].is_search == is_search)
        for indexes in batched(selected, WINDOWS_PER_SCORING, strict=False):
            batch = [items[index] for index in indexes]
            columns, row_counts = compute_features(batch, metadata), [len(item.mentions) for item in batch]
            scores |= zip(indexes, model.score_candidates(columns, row_counts, is_search), strict=True)
    for index, (query, exact) in enumerate(zip(queries, exact_matches, strict=True)):
        if index in scores:
            yield _select_spans(query, items[index].mentions, scores[index], model.thresholds.search)
        else:
            yield [(exact.title, 0, len(query.words), 1.0)] if exact else []


def _select_spans(
    query: ParsedQuery, mentions: Sequence[ArticleMentions], scores: list[float], threshold: float
) -> list[_WordSpan]:
    """Return the `mentions` that reach `threshold`, except those that overlap one with higher `scores`."""
    spans: list[_WordSpan] = []
    used_indexes: set[int] = set()
    for score, (mention, *_) in sorted(zip(scores, mentions, strict=True), key=lambda pair: -pair[0]):
        if score < threshold:
            break
        indexes = range(mention.start, mention.stop)
        if used_indexes.isdisjoint(indexes) and not is_reposted_account(query, query.words[mention.start]):
            used_indexes.update(indexes)
            spans.append((mention.candidate.title, mention.start, mention.stop, score))
    return spans
