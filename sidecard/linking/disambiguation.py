"""The `linked` method: find mentions, score their candidate articles, and abstain below a threshold."""

from collections.abc import Sequence

from sidecard.linking import intent
from sidecard.linking.exact_match import match_question, match_whole_query
from sidecard.linking.features import compute_features
from sidecard.linking.knowledge_base import KnowledgeBase
from sidecard.linking.mentions import find_mentions, get_word_indexes, load_entity_profiles, look_up_names
from sidecard.linking.query import ParsedQuery, parse_query
from sidecard.linking.ranker import load_linker_model
from sidecard.linking.results import (
    MAX_CANDIDATES,
    NO_SUBJECT,
    NON_INFORMATIONAL,
    AlternativeMeaning,
    LinkResult,
    ScoredTitle,
)
from sidecard.linking.row_features import QueryCandidates
from sidecard.linking.title_alignment import align_title
from sidecard.mappings.names import (
    FULL_NAME_SOURCES,
    MAX_NAME_CHARS,
    AliasSource,
    EntityCandidate,
    NameEntry,
    NameTableMetadata,
    build_name_key,
    load_entity_kinds,
)
from sidecard.model_store import ModelStore

MAX_OTHER_MEANINGS = 5
MIN_MEANING_LINKS = 3
MIN_SMALL_TALK_WORDS = 3
MIN_SURNAME_USES = 10
"""A person is a meaning of a part of their name if their article uses it this often."""


def link_by_names(
    knowledge_base: KnowledgeBase, models: ModelStore, metadata: NameTableMetadata, text: str, explicit: bool
) -> LinkResult:
    """Return up to two articles that `text` names. Unless `explicit`, the text must also ask for information."""
    query = parse_query(text, metadata.language)
    if explicit and not query.words and (title := query.text.strip()):  # A title such as "!!!" has no name key.
        return _fetch_articles(knowledge_base, [title], ())
    # For a whole name, one lookup spares the spelling suggestions and the lookup of every span.
    if knowledge_base.is_local and query.is_search and 0 < len(query.key) <= MAX_NAME_CHARS:
        entries = {entry.key: entry for entry in knowledge_base.names.get([query.key])}
        if (exact := match_whole_query(query, entries)) and exact.sources & FULL_NAME_SOURCES:
            return _link_whole_query(knowledge_base, query, exact, entries[query.key], explicit)
    (matches,) = look_up_names(knowledge_base.names, [query])
    if exact := match_whole_query(query, matches.entries):
        return _link_whole_query(knowledge_base, query, exact, matches.entries[query.key], explicit)

    mentions = find_mentions(query, matches, metadata)
    if mentions and not explicit and intent.is_transactional(query, mentions):
        return LinkResult(reason=NON_INFORMATIONAL)
    if exact := match_question(query, matches.entries):
        return _fetch_exact_match(knowledge_base, exact, matches.entries.get(build_name_key(exact.normalized_name)))
    ((mentions, profiles),) = load_entity_profiles(knowledge_base.profiles, [mentions])
    if not mentions:
        return LinkResult(reason=NO_SUBJECT)
    if not explicit and not intent.can_be_informational(query, mentions, profiles):
        return LinkResult(reason=NON_INFORMATIONAL)

    model = load_linker_model(models)
    columns = compute_features([QueryCandidates(query, mentions, profiles)], metadata)
    (scores,) = model.score_candidates(columns, [len(mentions)], query.is_search)
    ranking = sorted(range(len(scores)), key=lambda index: -scores[index])
    candidates = tuple(ScoredTitle(profiles[index].key, round(scores[index], 3)) for index in ranking[:MAX_CANDIDATES])
    threshold, reason = model.thresholds.get_card_threshold(query.is_search, explicit), NO_SUBJECT
    accepted = [index for index in ranking if scores[index] >= threshold]
    if not accepted and (top_score := scores[ranking[0]]) >= model.thresholds.search:
        mention, next_score = mentions[ranking[0]][0], scores[ranking[1]] if len(ranking) > 1 else 0.0
        if intent.is_major_name(query, mention) or intent.is_dominant_meaning(query, mention, top_score, next_score):
            accepted = ranking[:1]
    # The search ranker assumes that there is a subject. Without `explicit`, the intent checks reject small talk.
    may_be_small_talk = explicit and query.is_search and len(query.words) >= MIN_SMALL_TALK_WORDS
    if accepted and may_be_small_talk and model.is_small_talk(columns):
        return LinkResult(candidates=candidates, reason=NO_SUBJECT)
    for best in accepted:
        secondary = [
            index
            for index in ranking
            if scores[index] >= model.thresholds.second
            and intent.can_be_second_subject(query, mentions[index], mentions[best])
            # In "la lakers", "la" abbreviates a part of the first title.
            and not get_word_indexes(mentions[index]) <= align_title(query, mentions[best][0]).word_indexes
        ]
        selected = [best, *secondary[:1]]
        if explicit or intent.is_informational(query, [mentions[index] for index in selected], profiles[best]):
            homonyms = mentions[best][0].entry.candidates if query.is_search else ()
            return _fetch_articles(knowledge_base, [profiles[index].key for index in selected], candidates, homonyms)
        reason = NON_INFORMATIONAL
    return LinkResult(candidates=candidates, reason=reason)


def _link_whole_query(
    knowledge_base: KnowledgeBase, query: ParsedQuery, match: EntityCandidate, entry: NameEntry, explicit: bool
) -> LinkResult:
    if not explicit and intent.is_common_phrase(query, match):
        return LinkResult(reason=NON_INFORMATIONAL)
    return _fetch_exact_match(knowledge_base, match, entry)


def _fetch_exact_match(knowledge_base: KnowledgeBase, match: EntityCandidate, entry: NameEntry | None) -> LinkResult:
    homonyms = entry.candidates if entry else ()
    return _fetch_articles(knowledge_base, [match.title], (ScoredTitle(match.title, 1.0),), homonyms)


def _fetch_articles(
    knowledge_base: KnowledgeBase,
    titles: list[str],
    candidates: tuple[ScoredTitle, ...],
    homonyms: Sequence[EntityCandidate] = (),
) -> LinkResult:
    # While a newer dump is being indexed, the name table may refer to deleted or disambiguation pages.
    articles = tuple(article for article in knowledge_base.articles.get(titles) if not article.disambiguation)
    if not articles or articles[0].title != titles[0]:
        return LinkResult(candidates=candidates, reason=NO_SUBJECT)
    return LinkResult(articles, candidates, other_meanings=_list_other_meanings(knowledge_base, homonyms, titles))


def _list_other_meanings(
    knowledge_base: KnowledgeBase, homonyms: Sequence[EntityCandidate], titles: list[str]
) -> tuple[AlternativeMeaning, ...]:
    """Return the `homonyms` other than `titles` that are known by their name, and do not just contain it."""
    others = [candidate for candidate in homonyms if candidate.title not in titles]
    named = {c.title for c in others if c.sources & FULL_NAME_SOURCES or c.link_count >= MIN_MEANING_LINKS}
    surnames = {c.title for c in others if c.sources & AliasSource.PART.value and c.use_count >= MIN_SURNAME_USES}
    # Other pages' names for a removed article stay until the next rebuild, but its profile does not.
    profiles = knowledge_base.profiles.get(list(dict.fromkeys(c.title for c in others if c.title in named | surnames)))
    meanings = [p.key for p in profiles if p.key in named or p.kind == load_entity_kinds()["person"]]
    # A query that equals a title always links to that article.
    return tuple(AlternativeMeaning(title, title) for title in meanings[:MAX_OTHER_MEANINGS])
