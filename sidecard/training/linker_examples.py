"""The linker's training examples: labelled and generated texts, with the features of their candidates."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from sidecard.errors import BadInput
from sidecard.indexer.index import Index
from sidecard.indexer.sources.wikipedia.titles import build_title_key
from sidecard.linking.exact_match import match_question, match_whole_query
from sidecard.linking.features import EXCLUDED_FEATURES, compute_features
from sidecard.linking.knowledge_base import open_knowledge_base
from sidecard.linking.mentions import (
    CORRECTED,
    ArticleMentions,
    NameMatches,
    find_mentions,
    load_entity_profiles,
    look_up_names,
)
from sidecard.linking.query import ParsedQuery, parse_query
from sidecard.linking.ranker import stack_features
from sidecard.linking.row_features import QueryCandidates
from sidecard.mappings.names import EXPLICIT_SOURCES, FULL_NAME_SOURCES, NAME_PAGES, strip_qualifier
from sidecard.training.labelled_texts import TrainingText
from sidecard.training.synthetic_queries import QueryGenerator

BATCH_SIZE = 500
MAX_SAMPLE_PAGES = 150_000
MAX_RANK_SHIFT = 1.5
"""Adding up to this much to `log_rank` simulates a wiki that is up to 20 times as large."""
FILLER_LABEL = 0.7
"""The label of an article whose title is a filler word: it is named, but it is not the subject."""
VARIANT_RATIO = 0.12
"""The ratio of posts that are repeated in each of the variants: lower case, an added handle, an absent subject."""


class LinkerExample(Struct, frozen=True):
    """A text with at least one candidate. `features`, `labels` and `names` have a row for each candidate."""

    row: TrainingText
    is_search: bool
    feature_names: tuple[str, ...]
    features: NDArray[np.float32]
    labels: list[float]
    names: list[tuple[str, str]]
    """The title, and the words that mention it."""


def build_examples(index: Index, rows: Iterable[TrainingText], seed: int) -> Iterator[LinkerExample]:
    """Yield an example for each of `rows` that has candidates in `index` and needs the model."""
    knowledge_base, generator = open_knowledge_base(index.article_engine), random.Random(seed)
    metadata = knowledge_base.read_name_metadata()
    if metadata is None:
        raise BadInput("The index has no articles to train on.", hint="Run `sidecard index wikipedia` first.")
    for batch in batched(rows, BATCH_SIZE, strict=False):
        queries, mention_lists = [parse_query(row.text, metadata.language) for row in batch], []
        for row, query, found in zip(batch, queries, look_up_names(knowledge_base.names, queries), strict=True):
            rank_shift = 0 if metadata.is_selection else generator.uniform(0, MAX_RANK_SHIFT)
            matches = perturb_matches(found, row.removed_titles, rank_shift)
            is_exact = match_whole_query(query, matches.entries) or match_question(query, matches.entries)
            mention_lists.append([] if is_exact else find_mentions(query, matches, metadata))
        loaded = load_entity_profiles(knowledge_base.profiles, mention_lists)
        for row, query, (mentions, profiles) in zip(batch, queries, loaded, strict=True):
            if profiles:
                columns = compute_features([QueryCandidates(query, mentions, profiles)], metadata)
                feature_names = tuple(name for name in columns if name not in EXCLUDED_FEATURES)
                features = stack_features(columns, feature_names)
                labels = [_compute_label(row, query, group) for group in mentions]
                names = [(group[0].candidate.title, _get_mention_text(query, group)) for group in mentions]
                yield LinkerExample(row, query.is_search, feature_names, features, labels, names)


def perturb_matches(matches: NameMatches, removed_titles: frozenset[str], rank_shift: float) -> NameMatches:
    """Return `matches` as in a wiki without `removed_titles`, whose `log_rank` values are higher by `rank_shift`."""
    entries = {}
    for key, entry in matches.entries.items():
        remaining = [
            replace(c, log_rank=c.log_rank + rank_shift) for c in entry.candidates if c.title not in removed_titles
        ]
        if remaining:
            candidate_count = entry.candidate_count - len(entry.candidates) + len(remaining)
            entries[key] = replace(entry, candidates=tuple(remaining), candidate_count=candidate_count)
    return NameMatches(entries, [span for span in matches.spans if span[0] in entries])


def generate_queries(index: Index, examples: Sequence[LinkerExample], count: int, seed: int) -> list[TrainingText]:
    """Return `count` queries about the articles of `index`, above all those that the labelled `examples` name."""
    observed_names, table = collect_observed_names(examples), index.article_engine.get_table(NAME_PAGES)
    pages = {page.key: replace(page, links=()) for page in table.scan(limit=MAX_SAMPLE_PAGES)}
    pages |= {page.key: page for page in table.get(list(observed_names))}
    articles = [pages[title] for title in sorted(pages) if pages[title].length]
    generator = QueryGenerator(open_knowledge_base(index.article_engine), articles, observed_names, seed)
    return [generator.generate_query() for _ in range(count)]


def collect_observed_names(examples: Sequence[LinkerExample]) -> dict[str, list[str]]:
    """Return the words by which `examples` mention each of their gold articles."""
    observed_names = defaultdict(list)
    for example in examples:
        for label, (title, name) in zip(example.labels, example.names, strict=True):
            if label:
                observed_names[title].append(name)
    return dict(observed_names)


def generate_post_variants(examples: Sequence[LinkerExample], seed: int) -> list[TrainingText]:
    """Return copies of some posts of `examples`: in lower case, with an added handle, without their subject."""
    generator, variants = random.Random(seed), []
    titles = sorted(title for title in collect_observed_names(examples) if title.replace(" ", "").isalnum())
    for example in examples:
        if example.is_search:
            continue
        row, gold_titles = example.row, frozenset(collect_observed_names([example]))
        if generator.random() < VARIANT_RATIO:
            variants.append(TrainingText(row.text.lower(), row.gold))
        if gold_titles and titles and generator.random() < VARIANT_RATIO:
            handle = f"@{generator.choice(titles).replace(' ', '')}"
            text = generator.choice([f"{row.text} {handle}", f"{row.text} {handle}", f"RT {handle}: {row.text}"])
            variants.append(TrainingText(generator.choice([text, text.lower()]), row.gold))
        if gold_titles and generator.random() < VARIANT_RATIO:
            variants.append(TrainingText(row.text, row.gold, gold_titles))
    return variants


def _compute_label(row: TrainingText, query: ParsedQuery, mentions: ArticleMentions) -> float:
    mention = mentions[0]
    if build_title_key(mention.candidate.title) in map(build_title_key, row.gold):
        return 1.0
    title, sources = mention.candidate.title, mention.candidate.sources
    is_full_name = sources & (FULL_NAME_SOURCES if title == strip_qualifier(title) else EXPLICIT_SOURCES)
    is_title = is_full_name and mention.match_type < CORRECTED
    return FILLER_LABEL if is_title and _get_mention_text(query, mentions).lower() in row.filler_words else 0.0


def _get_mention_text(query: ParsedQuery, mentions: ArticleMentions) -> str:
    return " ".join(word.original for word in query.words[mentions[0].start : mentions[0].stop])
