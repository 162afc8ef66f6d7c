"""Query intent: informational, as opposed to transactional, navigational or conversational."""

import re
from collections.abc import Iterable, Sequence

from sidecard.linking.features import look_up_terms
from sidecard.linking.mentions import EXACT, ArticleMentions, EntityMention, get_word_indexes
from sidecard.linking.query import MAX_SEARCH_WORDS, ParsedQuery, is_reposted_account, load_word_class
from sidecard.linking.title_alignment import align_title
from sidecard.mappings.names import (
    FULL_NAME_SOURCES,
    IN_LEAD_FLAG,
    MAX_TERM_FREQUENCY,
    AliasSource,
    EntityCandidate,
    EntityProfile,
    load_entity_kinds,
)

COMMON_ZIPF = 5.0
MAX_MAJOR_LOG_RANK = 1.0
"""The `log_rank` of about the 7,000th of seven million articles."""
MAX_DOMINANT_LOG_RANK = 0.5
"""The `log_rank` of about the 4,000th of seven million articles."""
MIN_DOMINANCE_RATIO = 2.0
MIN_NAME_RATE = 0.5
"""Capitalized occurrences per million words at which a phrase counts as a name."""
MIN_TOPIC_RATIO = 0.002
"""The part of an article's terms at which a word counts as one of its topics."""
_NAME_SOURCES = FULL_NAME_SOURCES | AliasSource.STEM.value
_DOMAIN_OR_EMAIL = re.compile(r"\w\.(?:com|org|net|edu|gov|io|co)\b|\w@\w", re.IGNORECASE)


def is_common_phrase(query: ParsedQuery, candidate: EntityCandidate) -> bool:
    """Return whether `query` is a greeting or a task, although it equals a name of `candidate`, like "Thank You"."""
    cues = query.find_class_words("transactional", "greeting")
    if cues and all(index in cues or word.is_stop for index, word in enumerate(query.words)):
        return True
    if len(query.words) == 1 and len(query.key) > 1 and query.text.isupper():
        return False
    has_pronoun = bool(query.find_class_words("first_person", "second_person"))
    is_common = all(word.is_stop or (has_pronoun and word.zipf >= COMMON_ZIPF) for word in query.words)
    return is_common and candidate.capitalized_rate < max(MIN_NAME_RATE, candidate.lowercase_rate / 2)


def is_major_name(query: ParsedQuery, mention: EntityMention) -> bool:
    """Return whether all of `query` is `mention`, an exact name of several words for one of the wiki's top articles.

    Its homonyms lower its score ("new york"), but unlike a surname, it rarely stands for a subject that is absent.
    """
    is_whole_query = mention.stop - mention.start == len(query.words) > 1
    return is_whole_query and mention.match_type == EXACT and mention.candidate.log_rank < MAX_MAJOR_LOG_RANK


def is_dominant_meaning(query: ParsedQuery, mention: EntityMention, score: float, next_score: float) -> bool:
    """Return whether the search `query` names a top article by `mention`, whose `score` far exceeds `next_score`.

    The ratio alone is not enough: the only homonym of an absent subject has no competitor either.
    """
    candidate = mention.candidate
    is_top_article = candidate.log_rank < MAX_DOMINANT_LOG_RANK and candidate.sources != AliasSource.TOPIC.value
    return query.is_search and is_top_article and score >= MIN_DOMINANCE_RATIO * next_score


def is_transactional(query: ParsedQuery, mentions: Sequence[ArticleMentions]) -> bool:
    """Return whether `query` has a cue such as "buy" or "login" outside longer `mentions` such as "Vincent Price"."""
    if query.has_post_syntax:
        return False
    cues = query.find_class_words("transactional")
    # In a longer text, cues count only if it starts like a request.
    is_request = 0 in query.find_class_words("request") or (0 in cues and not query.is_prose)
    if len(query.words) > MAX_SEARCH_WORDS and not is_request:
        return False
    if query.is_search:
        cues |= query.find_class_words("greeting", "personal")
    all_mentions = [mention for group in mentions for mention in group]
    if status := query.find_class_words("status"):
        rest = [index for index, word in enumerate(query.words) if index not in status and not word.is_stop]
        if not rest or any(mention.start <= rest[0] and rest[-1] < mention.stop for mention in all_mentions):
            cues |= status
    for mention in all_mentions:
        indexes = set(range(mention.start, mention.stop))
        if mention.candidate.sources & _NAME_SOURCES and not indexes <= cues:
            cues -= indexes
    return bool(cues) or _DOMAIN_OR_EMAIL.search(query.text) is not None


def is_informational(query: ParsedQuery, selected: Sequence[ArticleMentions], profile: EntityProfile) -> bool:
    """Return whether `query` is a post, or a search whose words all concern the `selected` articles.

    `profile` is that of the first article. No list of transactional words is complete, so each other word must be
    in the class `informational` or be a topic of the article, as in "apollo 11 crew". Beside a common noun, an
    organization or a location, other words are mostly goods and services, so topics do not count.
    """
    if not query.is_search:
        return True
    return _is_covered(query, _find_content_words(query), selected[0], profile, selected[1:])


def can_be_informational(
    query: ParsedQuery, mentions: Sequence[ArticleMentions], profiles: Sequence[EntityProfile]
) -> bool:
    """Return whether `is_informational` could hold for any selection from `mentions`. If not, scoring is skipped."""
    if not query.is_search:
        return True
    content = _find_content_words(query)
    return any(
        _is_covered(query, content, primary, profile, (g for g in mentions if can_be_second_subject(query, g, primary)))
        for primary, profile in zip(mentions, profiles, strict=True)
    )


def can_be_second_subject(query: ParsedQuery, mentions: ArticleMentions, primary: ArticleMentions) -> bool:
    """Return whether `mentions` are not a homonym of `primary`, a reposted account or a word such as "history"."""
    second, first = mentions[0], primary[0]
    if second.overlaps(first) or second.entry.key == first.entry.key:
        return False
    if all(is_reposted_account(query, query.words[mention.start]) for mention in mentions):
        return False
    is_single_word = second.stop - second.start == 1
    return not (is_single_word and query.words[second.start].text in load_word_class("informational", query.language))


def _find_content_words(query: ParsedQuery) -> set[int]:
    """Return the indexes of the words of `query` that are neither stop words nor `informational` or `honorific`."""
    indexes = {index for index, word in enumerate(query.words) if not word.is_stop}
    return indexes - query.find_class_words("informational", "honorific")


def _is_covered(
    query: ParsedQuery,
    content: set[int],
    primary: ArticleMentions,
    profile: EntityProfile,
    secondary: Iterable[ArticleMentions],
) -> bool:
    """Return whether `primary`, the topics of its `profile` and at most one of `secondary` cover all of `content`."""
    kinds = load_entity_kinds()
    if profile.kind == kinds["place"] and query.words[0].text == "who" and query.find_class_words("person_cue"):
        return False  # "who was darwin" does not ask for the city.
    aligned = align_title(query, primary[0]).word_indexes
    if profile.lowercase_ratio >= 0.5:  # Stop words make a statement of a common noun: "can't sleep again".
        template = query.find_class_words("question", "informational", "preposition")
        return len(aligned | template) == len(query.words)
    content = content - aligned
    if profile.kind in (kinds["body"], kinds["place"]):
        return not content
    if any(index == primary[0].stop and query.words[index].text[0].isdigit() for index in content):
        return False  # "xbox 360" names another member of a series.
    min_frequency = max(2, MIN_TOPIC_RATIO * profile.term_count)
    indexes = list(content - get_word_indexes(primary))
    (entries,) = look_up_terms([query.words[index] for index in indexes], [profile]).tolist()
    uncovered = {
        index
        for index, entry in zip(indexes, entries, strict=True)
        if not entry & IN_LEAD_FLAG and entry & MAX_TERM_FREQUENCY < min_frequency
    }
    return not uncovered or any(uncovered <= get_word_indexes(group) for group in secondary)
