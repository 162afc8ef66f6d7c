"""The tables for entity linking: each name's candidate articles, and a profile of each article to rank homonyms by."""

import math
import re
import zlib
from collections.abc import Sequence
from enum import IntFlag
from functools import cache

import msgspec
from msgspec import Struct, field

from sidecard.mappings.fields import IndexField, TableMapping
from sidecard.records import ArticleLink, MetadataEntry
from sidecard.text import strip_accents, words
from sidecard.text.resources import load_word_list

MAX_NAME_CHARS = 120
"""Spaces are not counted."""
SHARD_COUNT = 256
NAME_METADATA_KEY = "#about"
TERM_HASH_MASK = 0xFFFFFF00
IN_LEAD_FLAG = 0x80
MAX_TERM_FREQUENCY = 0x7F
_QUALIFIER = re.compile(r"\s+\(.*\)$|, .*")


class AliasSource(IntFlag):
    """Where an alias of an article was found. An alias can have several sources."""

    TITLE = 1
    REDIRECT = 2
    BARE = 4  # The title without "(film)", ", Texas", "The" or "F.C."
    LINK = 8  # The anchor text of a link to the article
    LEAD = 16  # An alternative name in the first sentence
    INITIALS = 32
    PART = 64  # A prefix or suffix of the title, such as a surname
    TOPIC = 128  # One of the article's most frequent words or names
    STEM = 256


EXPLICIT_SOURCES = (AliasSource.TITLE | AliasSource.REDIRECT).value
"""The sources by which the wiki itself maps a name to an article."""
FULL_NAME_SOURCES = EXPLICIT_SOURCES | AliasSource.BARE.value
_SOURCE_WEIGHTS = (
    (AliasSource.TITLE.value, 2.0),
    (AliasSource.REDIRECT.value, 1.5),
    (AliasSource.BARE.value, 1.0),
    ((AliasSource.LEAD | AliasSource.INITIALS).value, 0.5),
    ((AliasSource.PART | AliasSource.STEM).value, 0.2),
    ((AliasSource.TOPIC | AliasSource.LINK).value, 0.05),
)


class EntityCandidate(Struct, frozen=True, array_like=True, gc=False):
    """One article that a name can refer to. Rates are occurrences in the wiki per million words."""

    title: str
    normalized_name: str
    sources: int
    """A bit set of `AliasSource`."""
    use_count: int
    """Occurrences of the name in the article itself."""
    link_count: int
    """The number of articles that link to it with this name as anchor text."""
    log_rank: float
    """log(rank / √article count), ranked by links and length. The root lets one model serve wikis of any size."""
    lowercase_rate: float
    capitalized_rate: float
    """Excludes occurrences at the start of a sentence."""
    title_frequency: float
    """The rate of the article's bare title."""


class NameEntry(Struct, frozen=True, array_like=True, gc=False):
    """The most probable `candidates` of the name with this `key`."""

    key: str
    candidates: tuple[EntityCandidate, ...]
    candidate_count: int
    """Includes the candidates that were pruned."""
    build: int


class EntityProfile(Struct, frozen=True, array_like=True, gc=False):
    """A sketch of the article titled `key` in about 1 kB, so that one query can score dozens of articles."""

    key: str
    kind: int
    """The id from `load_entity_kinds` that matches the first sentence, or 0."""
    lowercase_ratio: float
    """The fraction of the title's occurrences in the article that are in lower case."""
    term_count: int
    packed_terms: bytes
    """The most frequent terms as sorted little-endian uint32 values: `hash_term` | `IN_LEAD_FLAG` | frequency."""


class ArticleAlias(Struct, frozen=True, array_like=True, gc=False):
    """A name of an article, with the `AliasSource` bits in `sources` and its `use_count` in that article."""

    normalized_name: str
    sources: int
    use_count: int


class NamePage(Struct, frozen=True, omit_defaults=True):
    """One wiki page's contribution to the name table. `key` is the title, so a page read twice is counted once."""

    key: str
    redirect_target: str = field(default="", name="leads_to")
    length: int = 0
    """In characters; 0 for a page that no card may show."""
    language: str = "en"
    incoming_links: int = 0
    aliases: tuple[ArticleAlias, ...] = ()
    """The bare title is first."""
    links: tuple[ArticleLink, ...] = ()
    profile: EntityProfile | None = field(default=None, name="subject")
    """Set only until it is written to `ENTITY_PROFILES`."""


class NameStatistics(Struct, frozen=True):
    """The totals of the last rebuild, from which an incremental update estimates the values of a new article."""

    article_count: int
    char_count: float
    sample_million_words: float
    rank_keys: tuple[float, ...]
    """links⁴ · length of the articles at geometrically spaced ranks."""


class NameTableMetadata(Struct, frozen=True):
    """The `language` and `build` number of the name table, stored under `NAME_METADATA_KEY`."""

    language: str = "en"
    build: int = 0
    is_selection: bool = False
    """Few articles, most without incoming links: a curated subset, where a short article need not be a minor one."""
    has_links: bool = False
    """Most articles have incoming links, so `log_rank` measures popularity and not only length."""
    statistics: NameStatistics | None = None


def decode_name_metadata(entries: Sequence[MetadataEntry]) -> NameTableMetadata | None:
    """Decode `entries`, the result of looking up `NAME_METADATA_KEY`. Return None if it is empty."""
    return msgspec.json.decode(entries[0].value, type=NameTableMetadata) if entries else None


@cache
def load_entity_kinds() -> dict[str, int]:
    """Return the id of each kind in `data/subject_kinds.txt`: its position in the file, from 1."""
    return {line.partition(":")[0]: kind for kind, line in enumerate(load_word_list("subject_kinds"), 1)}


def strip_qualifier(title: str) -> str:
    """Return `title` without a qualifier such as "(film)" or ", Texas"."""
    return _QUALIFIER.sub("", title) or title


def normalize_name(text: str) -> str:
    """Return the words of `text` in lower case, without accents, joined by spaces."""
    return " ".join(words(strip_accents(text)))


def build_name_key(normalized_name: str) -> str:
    """Return `normalized_name` without spaces, so that `#StarWars` and `F.C. Porto` match without segmentation."""
    return normalized_name.replace(" ", "")


def compute_prior(candidate: EntityCandidate) -> float:
    """Return the unnormalized prior of `candidate`: its link count plus a pseudo-count of at most a few links."""
    weight = _get_source_weight(candidate.sources)
    pseudo_count = weight * (1 + math.log1p(candidate.use_count) / 2) / (1 + math.exp(candidate.log_rank - 2) / 2)
    return max(candidate.link_count - 0.8, 0) + pseudo_count


@cache
def _get_source_weight(sources: int) -> float:
    return next(weight for mask, weight in _SOURCE_WEIGHTS if sources & mask)


def hash_term(term: str) -> int:
    """Return a 32-bit hash of `term` whose low byte is zero."""
    return zlib.crc32(term.encode()) & TERM_HASH_MASK


NAMES = TableMapping("names", NameEntry, (IndexField("build", "keyword", lambda entry: str(entry.build)),))
ENTITY_PROFILES = TableMapping("subjects", EntityProfile)
NAME_PAGES = TableMapping(
    "pages", NamePage, (IndexField("shard", "keyword", lambda page: str(zlib.crc32(page.key.encode()) % SHARD_COUNT)),)
)
