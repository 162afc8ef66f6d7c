"""Mention detection and candidate generation: the spans of a query that are names, and their articles."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct

from sidecard.engines.base import RecordLookup
from sidecard.linking.abbreviations import iter_variant_keys
from sidecard.linking.query import ParsedQuery, QueryWord
from sidecard.linking.spelling import load_spelling_corrector
from sidecard.mappings.names import (
    FULL_NAME_SOURCES,
    MAX_NAME_CHARS,
    AliasSource,
    EntityCandidate,
    EntityProfile,
    NameEntry,
    NameTableMetadata,
    compute_prior,
    normalize_name,
    strip_qualifier,
)

MAX_SPAN_WORDS = 7
MAX_INFLECTED_WORDS = 3
MAX_CORRECTIONS = 2
MAX_ARTICLES = 10
MIN_ANCHOR_LINKS = 3
MIN_POST_PRIOR_RATIO = 0.03
LONG_TAIL_LOG_RANK = 3.5
"""The `log_rank` of about the 90,000th of seven million articles."""
MAX_SEARCH_TYPO_ZIPF = 4.0
"""Frequent misspellings, such as "micheal", are in the frequency list."""
MAX_TYPO_CHARS = 18
EXACT, RESPACED, INFLECTED, CORRECTED = range(4)
"""Match types, from the strictest."""
_ROMAN = {str(n): numeral for n, numeral in enumerate(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"], 1)}
_SYMBOL_NAMES = {"#": "sharp", "+": "plus", "++": "plus plus"}
_STEM_SOURCE, _REDIRECT_SOURCE = AliasSource.STEM.value, AliasSource.REDIRECT.value
_TITLE_SOURCES = (AliasSource.TITLE | AliasSource.BARE).value
_NUMBERED_TITLE = re.compile(r"(.+) (\d+|[ivx]+)")

type NameSpan = tuple[str, int, int, int]
"""A name key, the start and stop indexes of its words, and its match type."""


class EntityMention(Struct, frozen=True, gc=False):
    """The span `query.words[start:stop]`, paired with one candidate article."""

    start: int
    stop: int
    candidate: EntityCandidate
    entry: NameEntry
    match_type: int
    prior_ratio: float
    """The candidate's prior divided by the total prior of the name."""
    tail_penalty: float
    """How far `log_rank` exceeds `LONG_TAIL_LOG_RANK`, if the wiki is ranked by links; otherwise 0."""
    score: float
    """A cheap heuristic that selects the `MAX_ARTICLES` articles which the model scores."""
    is_wiki_alias: bool
    """The name is not the title, but a redirect or an anchor text that mostly leads to this article."""

    def overlaps(self, other: EntityMention) -> bool:
        return self.start < other.stop and other.start < self.stop


type ArticleMentions = list[EntityMention]
"""The mentions of one article, best first."""


class NameMatches(Struct, frozen=True):
    """The entries of the name table that occur in a query, by key, and their spans."""

    entries: dict[str, NameEntry]
    spans: list[NameSpan]


def look_up_names(names: RecordLookup[NameEntry], queries: Sequence[ParsedQuery]) -> list[NameMatches]:
    """Look up the whole of each of `queries` and each span of its words in `names`, with one request to the engine."""
    requests = [(query, list(_iter_spans(query)), list(iter_variant_keys(query))) for query in queries]
    key_sets = [{query.key, *[span[0] for span in spans + variants]} for query, spans, variants in requests]
    valid_keys = sorted({key for keys in key_sets for key in keys if 0 < len(key) <= MAX_NAME_CHARS})
    found = {entry.key: entry for entry in names.get(valid_keys)}
    return [
        _resolve_variants(query, spans, variants, {key: found[key] for key in keys if key in found})
        for (query, spans, variants), keys in zip(requests, key_sets, strict=True)
    ]


def find_mentions(
    query: ParsedQuery, matches: NameMatches, metadata: NameTableMetadata, limit: int = MAX_ARTICLES
) -> list[ArticleMentions]:
    """Return the mentions in `matches`, grouped by article, for the top `limit` articles, best first."""
    # An index that was built without `has_links` shows its links only in its entries.
    has_links = metadata.has_links or (
        not metadata.is_selection and any(entry.candidates[0].link_count for entry in matches.entries.values())
    )
    mentions = [
        mention
        for key, start, stop, match_type in matches.spans
        for mention in _build_mentions(query, has_links, matches.entries[key], start, stop, match_type)
    ]
    by_title: dict[str, ArticleMentions] = {}
    for mention in sorted(mentions, key=attrgetter("score"), reverse=True):
        by_title.setdefault(mention.candidate.title, []).append(mention)
    return list(by_title.values())[:limit]


def load_entity_profiles(
    table: RecordLookup[EntityProfile], mention_lists: Sequence[list[ArticleMentions]]
) -> list[tuple[list[ArticleMentions], list[EntityProfile]]]:
    """Return, for each of `mention_lists`, the groups whose article has a profile in `table`, and those profiles."""
    titles = sorted({group[0].candidate.title for mentions in mention_lists for group in mentions})
    profiles = {profile.key: profile for profile in table.get(titles)}
    known = [[group for group in mentions if group[0].candidate.title in profiles] for mentions in mention_lists]
    return [(mentions, [profiles[group[0].candidate.title] for group in mentions]) for mentions in known]


def get_word_indexes(mentions: ArticleMentions) -> set[int]:
    """Return the indexes of the query words that `mentions` cover."""
    return {index for mention in mentions for index in range(mention.start, mention.stop)}


def filter_by_symbols(candidates: Iterable[EntityCandidate], last_word: QueryWord) -> list[EntityCandidate]:
    """Return the `candidates` that agree with the symbols after `last_word`: "C++" is not "C", nor the reverse."""
    symbols = last_word.symbols
    if not symbols:
        return [c for c in candidates if c.title[-1] not in "+#" or not c.sources & AliasSource.TITLE.value]
    written, spelled = last_word.text + symbols, f"{last_word.text} {_SYMBOL_NAMES[symbols]}"
    return [c for c in candidates if strip_qualifier(c.title).lower().endswith((written, spelled))]


def _resolve_variants(
    query: ParsedQuery, spans: list[NameSpan], variants: list[tuple[str, int, int]], entries: dict[str, NameEntry]
) -> NameMatches:
    """Return the `spans` in `entries`. A span that is no full name gets the entry of one of its `variants` that is."""
    for key, start, stop in variants:
        original_key = "".join(word.text for word in query.words[start:stop])
        if _is_full_name(entries.get(key)) and not _is_full_name(entries.get(original_key)):
            entries[original_key] = entries[key]
            # Drop the nested spans: "S. Korea" is not a mention of Korea.
            spans = [span for span in spans if span[0] == original_key or not start <= span[1] < span[2] <= stop]
    return NameMatches(entries, [span for span in spans if span[0] in entries])


def _is_full_name(entry: NameEntry | None) -> bool:
    return entry is not None and any(candidate.sources & FULL_NAME_SOURCES for candidate in entry.candidates)


def _iter_spans(query: ParsedQuery) -> Iterator[NameSpan]:
    """Yield each span of `query` that may be a name, in its exact, inflected and corrected forms."""
    words, corrections = query.words, _find_corrections(query)
    # In a post, a name neither starts nor ends with a lower-case stop word, other than "the" and "'s".
    is_edge = [query.is_search or not word.is_stop or word.is_capitalized or bool(word.sigil) for word in words]
    for start, first in enumerate(words):
        if (first.text == "rt" and len(words) > 2) or not (is_edge[start] or first.text == "the"):
            continue
        key = stemmed = ""
        corrected: list[str] = []
        for last in range(start, min(start + MAX_SPAN_WORDS, len(words))):
            word = words[last]
            if last > start and not word.can_continue_name:
                break
            if corrected or last in corrections:
                corrected = [form + word.text for form in corrected] + [
                    prefix + spelling for spelling in corrections.get(last, ()) for prefix in (key, *corrected[:1])
                ]
            prefix, key, stemmed = key, key + word.text, stemmed + word.stem
            if word.symbols:
                yield key + _SYMBOL_NAMES[word.symbols].replace(" ", ""), start, last + 1, EXACT
            elif len(key) < 2 or (last == start and word.is_stop and not word.original.isupper()):
                continue
            if not is_edge[last] and word.text != "s":
                continue
            yield key, start, last + 1, EXACT
            if word.is_stop:
                continue
            if last - start < MAX_INFLECTED_WORDS and not first.is_stop:
                for form in sorted({stemmed, prefix + word.text.removesuffix("s")} - {key, ""}):
                    yield form, start, last + 1, INFLECTED
            if corrected and (query.is_search or last - start < MAX_INFLECTED_WORDS) and not first.text.isdigit():
                yield from ((form, start, last + 1, CORRECTED) for form in corrected)


def _find_corrections(query: ParsedQuery) -> dict[int, list[str]]:
    """Return replacements by word index in `query`: Roman numerals for numbers, and spellings for the rarest words."""
    max_zipf, max_words = (MAX_SEARCH_TYPO_ZIPF, MAX_CORRECTIONS + 1) if query.is_search else (2, MAX_CORRECTIONS)
    rare_words = sorted(
        (word.zipf, index, word.text)
        for index, word in enumerate(query.words)
        if word.zipf < max_zipf and not word.sigil and 4 <= len(word.text) <= MAX_TYPO_CHARS and word.text.isalpha()
    )
    corrections = {index: [_ROMAN[word.text]] for index, word in enumerate(query.words) if word.text in _ROMAN}
    for zipf, index, text in rare_words[:max_words]:
        suggest = load_spelling_corrector(query.language).suggest_spellings
        if query.is_search:
            corrections[index] = suggest(text, 1 + (zipf < 2 and len(text) >= 7))
        elif len(text) > 4:
            corrections[index] = suggest(text, 1)[:1]
    return corrections


def _build_mentions(
    query: ParsedQuery, has_links: bool, entry: NameEntry, start: int, stop: int, match_type: int
) -> Iterator[EntityMention]:
    """Yield a mention for each plausible candidate of `entry`, which matched `query.words[start:stop]`."""
    words = query.words[start:stop]
    candidates = filter_by_symbols(entry.candidates, words[-1])
    following = query.words[stop] if stop < len(query.words) else None
    if following and following.can_continue_name and following.text.isdigit():
        other_numbers = [candidate for candidate in candidates if _has_other_number(candidate, following.text)]
        if other_numbers and query.is_search and len(following.text) <= 2:
            return  # "apollo 13" names a member of a series that the index lacks, not the god Apollo.
        candidates = [candidate for candidate in candidates if candidate not in other_numbers]
    normalized = " ".join([word.text for word in words])
    rarity = sum([7 - word.zipf for word in words if not word.is_stop and word.zipf < 7])
    span_score = min(rarity, 6) / 2 + words[0].is_capitalized + (stop - start > 1)
    priors = [compute_prior(candidate) for candidate in candidates]
    total_prior = sum(priors)
    # The context of a post rarely overturns a prior that is this much lower than that of a homonym.
    min_prior = 0 if query.is_search else MIN_POST_PRIOR_RATIO * max(priors, default=0)
    for candidate, prior in zip(candidates, priors, strict=True):
        if prior < min_prior:
            continue
        tail_penalty = max(candidate.log_rank - LONG_TAIL_LOG_RANK, 0.0) if has_links else 0.0
        is_stem = candidate.sources == _STEM_SOURCE
        mention_type = match_type or (INFLECTED if is_stem else RESPACED * (candidate.normalized_name != normalized))
        prior_ratio = prior / total_prior
        popularity = math.log(min(prior, 4) * prior_ratio) / 2 - candidate.log_rank / 4 - tail_penalty
        score = span_score + popularity - (mention_type > RESPACED)
        is_anchor = candidate.link_count >= MIN_ANCHOR_LINKS and prior_ratio > 0.5
        is_alias = bool(is_anchor or candidate.sources & _REDIRECT_SOURCE) and not candidate.sources & _TITLE_SOURCES
        yield EntityMention(start, stop, candidate, entry, mention_type, prior_ratio, tail_penalty, score, is_alias)


def _has_other_number(candidate: EntityCandidate, number: str) -> bool:
    """Return whether the title of `candidate` is its name plus a number other than `number`: Apollo 10 for "11"."""
    match = _NUMBERED_TITLE.fullmatch(normalize_name(candidate.title))
    return bool(match and match[1] == candidate.normalized_name and match[2] not in (number, _ROMAN.get(number)))
