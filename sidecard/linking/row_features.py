"""The features that are computed for one candidate or one query at a time. `features` explains their names."""

from collections.abc import Sequence

from msgspec import Struct
from rapidfuzz.distance import OSA

from sidecard.linking.mentions import CORRECTED, ArticleMentions, EntityMention, get_word_indexes
from sidecard.linking.query import ParsedQuery, QueryWord, is_reposted_account, load_word_class
from sidecard.linking.spelling import build_skeleton
from sidecard.linking.title_alignment import align_title, get_title_words
from sidecard.linking.word_frequencies import load_word_frequencies
from sidecard.mappings.names import (
    FULL_NAME_SOURCES,
    AliasSource,
    EntityProfile,
    compute_prior,
    load_entity_kinds,
)

type FeatureRow = dict[str, float]

_LEAD_SOURCE, _BARE_SOURCE = AliasSource.LEAD.value, AliasSource.BARE.value


class QueryCandidates(Struct, frozen=True):
    """The articles to score for `query`, at least one. `mentions` and `profiles` are parallel."""

    query: ParsedQuery
    mentions: Sequence[ArticleMentions]
    profiles: Sequence[EntityProfile]


def compute_rows(item: QueryCandidates, term_entries: list[list[int]]) -> list[FeatureRow]:
    """Return the features of each candidate of `item`. `term_entries` is the result of `look_up_terms`."""
    query = item.query
    template = query.find_class_words("informational", "honorific") if query.is_search else set()
    content = {index for index, word in enumerate(query.words) if not word.is_stop}
    spans = {(group[0].start, group[0].stop) for group in item.mentions}
    span_features = {span: _compute_span_features(query, *span) for span in spans}
    return [
        {
            **span_features[group[0].start, group[0].stop],
            **_compute_name_features(group[0], profile),
            **_compute_coverage_features(query, group, content),
            **_compute_alignment_features(query, group[0], entries, content - template),
        }
        for group, profile, entries in zip(item.mentions, item.profiles, term_entries, strict=True)
    ]


def compute_query_features(query: ParsedQuery) -> FeatureRow:
    """Return the style of `query`, which is the same for all candidates."""
    plain = [word for word in query.words if not word.sigil]
    inner = [word for word in plain if not word.is_stop and not word.starts_sentence]
    capitalized_count = sum(word.is_capitalized for word in inner)
    return {
        "is_search": query.is_search,
        "query_words": len(plain),
        "query_capitals": capitalized_count / (len(inner) + 0.5),
        "query_stop_words": sum(word.is_stop for word in plain) / (len(plain) + 1),
        "query_zipf": sum(word.zipf for word in inner) / (len(inner) or 1),
        "query_hashtags": len({word.token_index for word in query.words if word.sigil == "#"}),
        "query_rarest": min((word.zipf for word in inner), default=7),
        "query_capital_words": capitalized_count,
        "query_handles": len({word.token_index for word in query.words if word.sigil == "@"}),
        "query_numbers": sum(word.text.isdigit() for word in plain),
        "query_i": sum(word.text in load_word_class("first_person", query.language) for word in plain),
        "query_you": sum(word.text in load_word_class("second_person", query.language) for word in plain),
        "query_chat": sum(word.text in load_word_class("colloquial", query.language) for word in plain),
    }


def compute_kind_agreement(item: QueryCandidates) -> list[int]:
    """Return 1 for a person and -1 for another known kind if the query asks about a person ("who was …"); else 0."""
    agreement = [0] * len(item.profiles)
    if item.query.is_search and (cues := item.query.find_class_words("person_cue", "honorific")):
        for row, ((mention, *_), profile) in enumerate(zip(item.mentions, item.profiles, strict=True)):
            if profile.kind and not cues.issubset(range(mention.start, mention.stop)):
                agreement[row] = 1 if profile.kind == load_entity_kinds()["person"] else -1
    return agreement


def _compute_name_features(mention: EntityMention, profile: EntityProfile) -> FeatureRow:
    """Return the statistics of the name of `mention`, and those of its article from `profile`."""
    candidate = mention.candidate
    # Links act only through features that also vary in a wiki without links, on which the model may be trained.
    return {
        "sources": candidate.sources | _LEAD_SOURCE * (candidate.link_count > 1) | _BARE_SOURCE * mention.is_wiki_alias,
        "stated": mention.is_wiki_alias or bool(candidate.sources & FULL_NAME_SOURCES),
        "prior": min(compute_prior(candidate), 6),
        "share": mention.prior_ratio,
        "senses": min(mention.entry.candidate_count, 30),
        "uses": candidate.use_count,
        "change": mention.match_type,
        "promise": mention.score,
        "obscurity": candidate.log_rank,
        "doubt": mention.tail_penalty,
        "fame": candidate.title_frequency,
        "wiki_lower": candidate.lowercase_rate,
        "wiki_capital": candidate.capitalized_rate,
        "letters": len(mention.entry.key),
        "digits": mention.entry.key.isdigit(),
        "kind": profile.kind,
        "term_count": profile.term_count,
        "lower_case": profile.lowercase_ratio,
        "qualified": profile.key.endswith(")"),
    }


def _compute_span_features(query: ParsedQuery, start: int, stop: int) -> FeatureRow:
    """Return the spelling, position and neighbors of `query.words[start:stop]`."""
    words = query.words[start:stop]
    first, last = words[0], words[-1]
    content = [word for word in words if not word.is_stop] or words
    before = query.words[start - 1] if start else None
    after = query.words[stop] if stop < len(query.words) else None
    zipfs = [word.zipf for word in content]
    is_cut_before = bool(before and before.token_index == first.token_index)
    is_cut_after = bool(after and after.token_index == last.token_index)
    outside = query.words[:start] + query.words[stop:] if is_cut_before or is_cut_after else ()
    same_token = [word for word in outside if word.token_index in (first.token_index, last.token_index)]
    previous_text = before.text if before else ""
    return {
        "words": len(words),
        "stop_words": sum([word.is_stop for word in words]) / len(words),
        "rarest": min(zipfs),
        "commonest": max(zipfs),
        "rarity": 7 * len(zipfs) - sum(zipfs),
        "log_frequency": sum([word.zipf - 9 for word in words]),
        "capitals": sum([word.is_capitalized for word in content]) / len(content),
        "shouted": all(word.original.isupper() for word in words),
        "opens": first.starts_sentence,
        "start": first.token_index,
        "place": start / len(query.words),
        "tokens_after": query.words[-1].token_index - last.token_index,
        "hashtag": first.sigil == "#",
        "handle": first.sigil == "@",
        "reposted": is_reposted_account(query, first),
        "cut": is_cut_before + is_cut_after,
        "cut_off": sum([7 - word.zipf for word in same_token if not word.text.isdigit()]),
        "ending": next((n for n, suffix in enumerate(("s", "ing", "ed", "ly"), 1) if last.text.endswith(suffix)), 0),
        "spans_tags": first.token_index != last.token_index and any(word.sigil for word in words),
        "spans_marks": any(word.separator.strip() not in ("", "-", "'", "’", "&") for word in words[1:]),
        "capital_before": _score_continuation(before, first.separator),
        "capital_after": _score_continuation(after, after.separator if after else ""),
        "zipf_before": before.zipf if before and not first.separator.strip() else 9,
        "zipf_after": after.zipf if after and not after.separator.strip() else 9,
        "after_determiner": previous_text in load_word_class("determiner", query.language),
        "after_preposition": previous_text in load_word_class("preposition", query.language),
        "after_verb_cue": previous_text in load_word_class("verb_cue", query.language),
        "possessive": bool(after and after.text == "s"),
        "final_possessive": bool(after and after.text == "s") and stop + 1 == len(query.words),
    }


def _score_continuation(neighbor: QueryWord | None, separator: str) -> float:
    """Return the evidence, from 0 to 1, that `neighbor` extends a mention to a longer name across `separator`."""
    if neighbor is None or separator not in ("", " ", "-") or neighbor.is_stop or (separator and neighbor.sigil):
        return 0
    return neighbor.is_capitalized * (0.5 if neighbor.starts_sentence else 1)


def _compute_coverage_features(query: ParsedQuery, mentions: ArticleMentions, content: set[int]) -> FeatureRow:
    """Return how much of `query`, whose words other than stop words are `content`, the `mentions` cover."""
    best, indexes = mentions[0], get_word_indexes(mentions)
    sigils = {query.words[index].sigil for index in indexes}
    title_words, name_words = get_title_words(best)[0], tuple(best.candidate.normalized_name.split())
    return {
        "places": len({mention.start for mention in mentions[1:] if not mention.overlaps(best)}),
        "coverage": len(indexes & content) / (len(content) or 1),
        "any_hashtag": "#" in sigils,
        "any_plain": "" in sigils,
        "title_said": sum([word in query.word_texts for word in title_words]) / (len(title_words) or 1),
        "title_words": len(title_words),
        "title_start": title_words[:1] == name_words[:1],
        "title_end": title_words[-1:] == name_words[-1:],
    }


def _compute_alignment_features(
    query: ParsedQuery, mention: EntityMention, term_entries: list[int], content: set[int]
) -> FeatureRow:
    """Return which of the `content` words of `query` the title and the `term_entries` of an article do not explain."""
    alignment, words = align_title(query, mention), query.words
    get_zipf = load_word_frequencies(query.language).get_zipf
    rest = content - alignment.word_indexes
    unknown = [index for index in rest if not term_entries[index]]
    neighbors = [
        index
        for index, boundary in ((mention.start - 1, mention.start), (mention.stop, mention.stop))
        if index in unknown and words[boundary].separator in ("", " ", "-") and not words[index].sigil
    ]
    name_zipf = min([word.zipf for word in words[mention.start : mention.stop]])
    omitted_zipf = min(map(get_zipf, alignment.omitted_words), default=9)
    is_corrected = mention.match_type == CORRECTED
    corrected_zipf = min(map(get_zipf, mention.candidate.normalized_name.split())) if is_corrected else name_zipf
    typed_key = "".join([word.text for word in words[mention.start : mention.stop]])
    # Another word in the position of an omitted one, as in "mark smith" for John Smith.
    bare_words, omitted = get_title_words(mention)[1], alignment.omitted_words
    edges = ((mention.start - 1, bare_words[0]), (mention.stop, bare_words[-1])) if omitted else ()
    replacements = [words[index].zipf for index, word in edges if index in rest and word in omitted]
    return {
        "replacement_zipf": min(replacements, default=9),
        "replaces_first_word": bool(omitted) and mention.start - 1 in rest and bare_words[0] in omitted,
        "aligned_words": len(alignment.word_indexes) - mention.stop + mention.start,
        "aligned_length": len(alignment.word_indexes),
        "alignment_similarity": alignment.similarity,
        "omitted_words": len(alignment.omitted_words),
        # If the rest of the title is much rarer than the name, the name mostly means something else.
        "omitted_zipf_ratio": omitted_zipf - corrected_zipf,
        "edits": OSA.distance(typed_key, mention.entry.key),
        "skeleton_edits": is_corrected and OSA.distance(build_skeleton(typed_key), build_skeleton(mention.entry.key)),
        "correction_zipf_ratio": corrected_zipf - name_zipf,
        "other_words": len(rest),
        "unknown_words": len(unknown),
        "unknown_zipf": min([words[index].zipf for index in unknown], default=9),
        "unknown_neighbor_zipf": min([words[index].zipf for index in neighbors], default=9),
        "unknown_capitalized_neighbors": sum([words[index].is_capitalized for index in neighbors]),
    }
