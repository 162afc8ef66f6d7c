"""Numeric features of a query's candidate articles. No feature identifies an entity.

The feature names are stored in model files of format 1 and must not change. Those that differ from the code's terms:
`promise` is `EntityMention.score`, `share` is `prior_ratio`, `doubt` is `tail_penalty`, `change` is `match_type`,
`obscurity` is `log_rank`, `fame` is `title_frequency`, `senses` is `candidate_count`, `fit` is a log-likelihood ratio
of the context words, and `namesakes` are candidates whose mentions overlap.
"""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from sidecard.linking.mentions import INFLECTED
from sidecard.linking.query import QueryWord
from sidecard.linking.row_features import (
    FeatureRow,
    QueryCandidates,
    compute_kind_agreement,
    compute_query_features,
    compute_rows,
)
from sidecard.mappings.names import (
    IN_LEAD_FLAG,
    MAX_TERM_FREQUENCY,
    AliasSource,
    EntityProfile,
    NameTableMetadata,
    hash_term,
    load_entity_kinds,
)
from sidecard.summarizers.arrays import IntArray

type FeatureColumns = dict[str, NDArray[np.float64]]

# Monotone constraints on the ranker, which help the model transfer to other wikis.
INCREASING_FEATURES = frozenset(
    {"share", "prior", "promise", "stated", "title", "fame_share", "title_said", "coverage", "proper"}
    | {"fit", "mean_fit", "best_fit", "found_share", "lead_fit", "name_fit", "obscurity_over_names"}
    | {"fit_over_namesakes", "lead_fit_over_namesakes", "promise_over_namesakes", "homonym_posterior"}
    | {"prominence", "prominence_over_namesakes", "fame_over_namesakes", "obscurity_over_namesakes", "fame"}
    | {"aligned_length_over_namesakes", "skeleton_edits_over_namesakes", "prominence_over_names"}
    | {"kind_agreement", "kind_agreement_over_namesakes"}
)
DECREASING_FEATURES = frozenset(
    {"obscurity", "behind", "inside_longer", "change", "senses", "wiki_lower", "lower_case", "chatty", "cut_off"}
    | {"edits", "skeleton_edits", "omitted_words", "inside_title", "unknown_words", "unknown_capitalized_neighbors"}
)
EXCLUDED_FEATURES = frozenset({"sources", "kind", "term_count", "doubt"})
"""Inputs of other features and of the tail penalty, on which no tree is trained."""

MAX_STUB_TERMS = 400
MIN_PROMINENCE, MAX_PROMINENCE = 8.0, 13.0
"""The bounds of log(term count) + `log_rank`."""
_COMPARED_FEATURES = {
    "promise": 1,
    "fit": 1,
    "lead_fit": 1,
    "obscurity": -1,
    "prominence": 1,
    "fame": 1,
    "aligned_length": 1,
    "skeleton_edits": -1,
    "kind_agreement": 1,
}
"""The features whose margins over other candidates are features too, with the sign that makes higher better."""
_SOURCE_FLAGS = {
    str(source.name).lower(): source.value
    for source in AliasSource
    if source not in (AliasSource.LINK, AliasSource.REDIRECT)
}


class _RowGroups:
    """The rows of each query, which has `sizes` of them. A row is one candidate."""

    def __init__(self, sizes: list[int]) -> None:
        self.starts = np.array([0, *accumulate(sizes[:-1])])
        self.queries = np.arange(len(sizes)).repeat(sizes)
        """The query of each row."""
        offsets, row_sizes = np.arange(max(sizes)), np.array(sizes).take(self.queries)[:, None]
        self.is_peer = offsets < row_sizes
        self.peers = self.starts.take(self.queries)[:, None] + offsets * self.is_peer
        """For each row, all rows of its query. Where `is_peer` is false, the first is repeated as padding."""


def compute_features(batch: Sequence[QueryCandidates], metadata: NameTableMetadata) -> FeatureColumns:
    """Return a column for each feature, with a row for each candidate in `batch`.

    For one query, the time is mostly the overhead of NumPy's calls, which a batch shares.
    """
    groups = _RowGroups([len(item.mentions) for item in batch])
    term_entries = np.zeros((len(groups.queries), max([len(item.query.words) for item in batch])), np.uint32)
    rows: list[FeatureRow] = []
    for item in batch:
        entries = look_up_terms(item.query.words, item.profiles)
        term_entries[len(rows) : len(rows) + len(entries), : entries.shape[1]] = entries
        rows += compute_rows(item, entries.tolist())
    columns = _convert_to_columns(rows)
    columns |= _convert_to_columns([compute_query_features(item.query) for item in batch], groups.queries)
    columns |= _compute_context_features(batch, groups, term_entries, columns)
    columns |= _compute_derived_features(columns, metadata)
    columns["kind_agreement"] = np.array([value for item in batch for value in compute_kind_agreement(item)], float)
    return columns | _compute_relative_features(columns, batch, groups)


def _convert_to_columns(rows: Sequence[FeatureRow], indexes: IntArray | slice = slice(None)) -> FeatureColumns:
    values = np.fromiter(chain.from_iterable([row.values() for row in rows]), float).reshape(len(rows), -1)
    return dict(zip(rows[0], values[indexes].T, strict=True))


def look_up_terms(words: Sequence[QueryWord], profiles: Sequence[EntityProfile]) -> NDArray[np.uint32]:
    """Return the packed term entry of each of `profiles` (rows) for each of `words` (columns), or 0 if absent."""
    hashes = np.array([hash_term(word.stem) for word in words], np.uint32)
    term_arrays = [np.frombuffer(profile.packed_terms or bytes(4), "<u4") for profile in profiles]
    entries = np.array([terms.take(terms.searchsorted(hashes), mode="clip") for terms in term_arrays])
    entries[entries ^ hashes > 0xFF] = 0
    return entries


def _compute_derived_features(columns: FeatureColumns, metadata: NameTableMetadata) -> FeatureColumns:
    """Return the features that are functions of a candidate's other `columns`."""
    term_count, log_rank, kinds = columns["term_count"], columns["obscurity"], load_entity_kinds()
    wiki_rate = columns["wiki_lower"] + columns["wiki_capital"]
    has_source = columns["sources"].astype(int) & np.array(list(_SOURCE_FLAGS.values()))[:, None] > 0
    is_kind = columns["kind"] == np.array(list(kinds.values()))[:, None]
    return {
        **dict(zip(_SOURCE_FLAGS, has_source.astype(float), strict=True)),
        **dict(zip([f"is_{kind}" for kind in kinds], is_kind.astype(float), strict=True)),
        "proper": (columns["wiki_capital"] + 0.1) / (wiki_rate + 0.2),
        "fame_share": (columns["fame"] + 0.1) / (wiki_rate + 0.2),
        # log10(frequency in general text / frequency in the wiki), which is high for colloquial words.
        "chatty": columns["log_frequency"] + 6 - np.log10(wiki_rate + 0.1),
        "use_rate": columns["uses"] / (np.minimum(term_count, 2000) + 100),
        "picked_stub": metadata.is_selection * np.maximum(1 - term_count / MAX_STUB_TERMS, 0),
        "odd_capital": columns["capitals"] * (1 - columns["query_capitals"]) * (1 - columns["opens"] / 2),
        # Length does not depend on the size of the wiki. The rank bounds it in a linked or a tiny wiki.
        "prominence": np.minimum(
            np.maximum(np.log1p(term_count), MIN_PROMINENCE - log_rank), MAX_PROMINENCE - log_rank
        ),
    }


def _compute_context_features(
    batch: Sequence[QueryCandidates], groups: _RowGroups, entries: NDArray[np.uint32], columns: FeatureColumns
) -> FeatureColumns:
    """Return how well each candidate's profile (with term `entries`) predicts the query's words outside its mention."""
    width, word_rows, mention_cells, row_offset = entries.shape[1], list[tuple[float, bool, bool]](), [], 0
    for item in batch:
        words = item.query.words
        first_index = {word.stem: index for index, word in reversed(list(enumerate(words)))}
        word_rows += [
            (
                word.zipf,
                not word.is_stop and len(word.text) > 1 and first_index[word.stem] == index,
                bool(word.sigil) or (word.is_capitalized and not word.starts_sentence),
            )
            for index, word in enumerate(words)
        ] + [(0, False, False)] * (width - len(words))
        for mention, *_ in item.mentions:
            mention_cells += [row_offset + first_index[word.stem] for word in words[mention.start : mention.stop]]
            row_offset += width
    word_values = np.fromiter(chain.from_iterable(word_rows), float).reshape(len(batch), width, 3)
    zipfs, is_content, is_name = word_values.transpose(2, 0, 1).take(groups.queries, axis=1)
    counts, in_lead = entries & MAX_TERM_FREQUENCY, entries & IN_LEAD_FLAG > 0
    is_context = is_content > 0
    is_context.put(mention_cells, False)
    in_mention = is_content > is_context
    weights = is_context * np.minimum(np.maximum(6.5 - zipfs, 0.2), 4)
    # log(1 + p(word | article) / p(word | language))
    log_ratios = np.log1p(counts / (columns["term_count"][:, None] + 500) / 10 ** (np.maximum(zipfs, 3) - 8.5))
    context_ratios = log_ratios * is_context
    # Coherence: how strongly the query's other candidates use the words of this mention.
    mention_weights = columns["share"] * (columns["promise"] > 1.5)
    support = np.add.reduceat(((counts > 0) & is_context) * mention_weights[:, None], groups.starts)
    return {
        "name_fit": (context_ratios * is_name).sum(axis=1),
        "support": np.where(in_mention, support.take(groups.queries, axis=0), 9).min(axis=1),
        "fit": context_ratios.sum(axis=1),
        "mean_fit": context_ratios.sum(axis=1) / (is_context.sum(axis=1) + 1),
        "best_fit": context_ratios.max(axis=1),
        "own_fit": (log_ratios * in_mention).max(axis=1),
        "found_share": (weights * (counts > 0)).sum(axis=1) / (weights.sum(axis=1) + 1),
        "lead_fit": (weights * in_lead).sum(axis=1),
    }


def _compute_relative_features(
    columns: FeatureColumns, batch: Sequence[QueryCandidates], groups: _RowGroups
) -> FeatureColumns:
    """Return each candidate's margins in `columns` over its homonyms and over the query's other names."""
    peers, score = groups.peers, columns["promise"]
    starts = np.array([group[0].start for item in batch for group in item.mentions])
    stops = starts + columns["words"]
    overlaps = (starts[:, None] < stops[peers]) & (starts[peers] < stops[:, None]) & groups.is_peer
    is_homonym = overlaps & (peers != np.arange(len(peers))[:, None])
    is_name = (columns["share"] > 0.3) & (columns["proper"] > 0.6) & (columns["stated"] > 0)
    is_other_name = is_name[peers] & ~overlaps & groups.is_peer
    is_longer = overlaps & (columns["words"][peers] > columns["words"][:, None])
    # An estimate of P(the candidate is correct) from the heuristic, if the mention is some candidate's.
    odds, score_gaps = np.exp(2 * score + columns["fit"] / 2), score[peers] - score[:, None]
    is_earlier = columns["start"][peers] < columns["start"][:, None]
    relative = {
        "behind": score_gaps.max(axis=1),
        "inside_longer": np.where(is_longer, score_gaps, -9).max(axis=1),
        "inside_title": (is_longer * (columns["stated"] * (columns["change"] < INFLECTED))[peers]).max(axis=1),
        "homonym_posterior": odds / (overlaps * odds[peers]).sum(axis=1),
        "other_names": is_other_name.sum(axis=1, dtype=float),
        "other_plain_names": (is_other_name * (1 - columns["handle"])[peers]).sum(axis=1),
        "names_before": (is_other_name & is_earlier).sum(axis=1, dtype=float),
    }
    values = np.array([columns[name] * sign for name, sign in _COMPARED_FEATURES.items()])
    peer_values = values.take(peers.T, axis=1)
    for suffix, is_rival, default in (("namesakes", is_homonym, -3), ("names", is_other_name, -9)):
        margins = values - np.where(is_rival.T, peer_values, default).max(axis=1)
        relative |= zip([f"{name}_over_{suffix}" for name in _COMPARED_FEATURES], margins, strict=True)
    return relative
