"""Convert an article or redirect to a `NamePage`: its aliases, its outgoing links and its entity profile."""

import re
from functools import cache

import numpy as np
from msgspec.structs import replace

from sidecard.indexer.names.aliases import ArticleExcerpt, extract_aliases
from sidecard.mappings.names import (
    IN_LEAD_FLAG,
    MAX_TERM_FREQUENCY,
    TERM_HASH_MASK,
    EntityProfile,
    NamePage,
    strip_qualifier,
)
from sidecard.records import Article, Redirect
from sidecard.text import words
from sidecard.text.resources import load_word_list
from sidecard.text.word_arrays import count_values

MAX_PROFILE_TERMS = 800
LEAD_CHARS = 600
_AFTER_COPULA = re.compile(r"\b(?:is|are|was|were)\b((?:[^.\n]|\.(?=\S)){0,120})")


def build_name_page(record: Article | Redirect) -> NamePage:
    """Return the contribution of `record` to the name table."""
    if isinstance(record, Redirect):
        return NamePage(record.title, redirect_target=record.target)
    return analyze_article(record)[1]


def analyze_article(article: Article) -> tuple[Article, NamePage]:
    """Return `article` with its index terms, and its `NamePage`, which is empty for a disambiguation or no text."""
    excerpt = ArticleExcerpt(article)
    article = replace(article, terms=excerpt.words.terms)
    if article.disambiguation or not article.text.strip():
        return article, NamePage(article.title)
    return article, NamePage(
        article.title,
        length=len(article.text),
        language=article.language,
        incoming_links=article.incoming_links,
        aliases=extract_aliases(article, excerpt),
        links=tuple(link for link in dict.fromkeys(article.links) if link.target != article.title),
        profile=_build_profile(article, excerpt),
    )


def _build_profile(article: Article, excerpt: ArticleExcerpt) -> EntityProfile:
    """Return the profile of the terms in the lead of `article` and its `MAX_PROFILE_TERMS` most frequent ones."""
    checksums = excerpt.words.term_checksums
    first_indices, counts = count_values(checksums)
    is_selected = first_indices < excerpt.words.count_terms_before(LEAD_CHARS)
    codes = (
        checksums[first_indices] & TERM_HASH_MASK | is_selected * IN_LEAD_FLAG | np.minimum(counts, MAX_TERM_FREQUENCY)
    )
    is_selected[:MAX_PROFILE_TERMS] = True
    return EntityProfile(
        article.title,
        _classify_entity(article.text[:LEAD_CHARS]) if article.language == "en" else 0,
        round(excerpt.estimate_lowercase_ratio(strip_qualifier(article.title)), 2),
        len(checksums),
        np.sort(codes[is_selected]).astype("<u4").tobytes(),
    )


def _classify_entity(lead: str) -> int:
    """Return the kind id of the first known noun after the first copula in `lead`, or 0."""
    predicate, kinds = _AFTER_COPULA.search(lead), _load_kinds_by_noun()
    return next((kinds[word] for word in words(predicate[1])[:10] if word in kinds), 0) if predicate else 0


@cache
def _load_kinds_by_noun() -> dict[str, int]:
    return {noun: kind for kind, line in enumerate(load_word_list("subject_kinds"), 1) for noun in line.split()[1:]}
