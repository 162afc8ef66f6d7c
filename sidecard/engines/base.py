"""The interface that every engine implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal, Protocol

from msgspec import Struct

from sidecard.cards.edits import NO_EDITS, TimelineEdits
from sidecard.cards.schema import TimelineCard
from sidecard.mappings.fields import KeyedRecord, TableMapping
from sidecard.records import Post, Segment

type ScanOrder = Literal["any", "oldest", "newest"]

EMPTY_VERSION = "empty"
"""The version of a table that was never written."""


class RecordFilter(Struct, frozen=True):
    """A conjunction of conditions on records. `RecordFilter()` matches every record.

    A word is a token of `text.words`; tokens joined by spaces are a phrase. Neither is parsed as query syntax.
    """

    word_groups: tuple[tuple[str, ...], ...] = ()
    """A record must contain at least one word of each group."""
    excluded_words: tuple[str, ...] = ()
    start: float | None = None
    end: float | None = None
    """Both bounds are inclusive."""
    field_values: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Pairs of a keyword field name (or "key") and values. A record must have one of the values in each field."""
    sample_ratio: float = 1.0
    """The fraction of matches to keep. Samples are deterministic, and a larger sample contains every smaller one."""


MATCH_ALL = RecordFilter()


class CountResult(Struct, frozen=True):
    count: int
    checksum: int
    """Changes when a matching record is added, removed or modified. Zero if the mapping has no checksum field."""


class TimeBucket(Struct, frozen=True, gc=False):
    start: float
    count: int


class SearchHit[Record](Struct, frozen=True):
    score: float
    record: Record


class RecordLookup[Record](Protocol):
    """The part of `Table` that reads by key."""

    def get(self, keys: Sequence[str]) -> list[Record]: ...

    def refresh_version(self) -> str: ...


class Table[Record: KeyedRecord](ABC):
    """The records of one mapping. A table that was never written reads as empty, and reading creates nothing.

    Reads are thread-safe. They see every completed write of this object, and the writes of other processes up to
    the last call of `refresh_version`. A read returns a complete result or raises `EngineAway`.
    """

    def put(self, records: Iterable[Record]) -> None:
        """Insert or replace `records` by key. They are durable and searchable on return."""
        iterator = iter(records)
        if (first := next(iterator, None)) is not None:
            self._write_records(chain([first], iterator))

    def get(self, keys: Sequence[str]) -> list[Record]:
        """Return the records of `keys` in the same order, omitting keys that do not exist."""
        by_key = {record.key: record for record in self._fetch_records(keys)} if keys else {}
        return [by_key[key] for key in keys if key in by_key]

    def compact(self) -> None:  # noqa: B027
        """Free the disk space of deleted records, if the engine does not do so by itself."""

    @abstractmethod
    def delete(self, match: RecordFilter) -> int:
        """Delete the records that satisfy `match` and return their count."""

    @abstractmethod
    def search(self, words: Sequence[str], limit: int, match: RecordFilter = MATCH_ALL) -> list[SearchHit[Record]]:
        """Return the top `limit` records by BM25 that contain any of `words` and satisfy `match`."""

    @abstractmethod
    def count(self, match: RecordFilter = MATCH_ALL) -> CountResult:
        """Return the count and the combined checksum of the records that satisfy `match`."""

    @abstractmethod
    def get_histogram(self, match: RecordFilter, step: int) -> list[TimeBucket]:
        """Count `match` in buckets that start at multiples of `step` seconds. Return non-empty ones, oldest first."""

    @abstractmethod
    def scan(
        self, match: RecordFilter = MATCH_ALL, order: ScanOrder = "any", limit: int | None = None
    ) -> Iterator[Record]:
        """Yield up to `limit` records that satisfy `match`, in `order`. Equal timestamps have no defined order."""

    @abstractmethod
    def refresh_version(self) -> str:
        """Make other writers' changes visible, and return a token that changes whenever the table does."""

    @abstractmethod
    def _write_records(self, records: Iterator[Record]) -> None:
        """Implement `put` for `records`, which is not empty."""

    def _fetch_records(self, keys: Sequence[str]) -> Iterable[Record]:
        """Return the existing records of `keys`, in any order."""
        return self.scan(RecordFilter(field_values=(("key", tuple(keys)),)))


class StoredTimeline(Struct, frozen=True):
    """The card and segmentation that one method computed for one event."""

    key: str
    """Identifies the event and the method."""
    fingerprint: str
    """Identifies the input posts and the model."""
    card: TimelineCard
    segments: tuple[Segment, ...]
    quoted_posts: tuple[Post, ...] = ()
    """The post of each item of `card`."""
    is_archived: bool = False
    """The event's posts may be gone, so the timeline cannot be rebuilt."""
    former_ids: tuple[str, ...] = ()
    """The earlier ids of the event, by which rules may name it."""
    is_filtered: bool = False
    """Rules withheld some of the event's posts from the method."""
    edits: TimelineEdits = NO_EDITS
    """What rules changed in `card` when it was last stored. Dashboards show the result."""
    posts_version: str = ""
    """A version of the post table that has all `quoted_posts`, if one is known."""


class StoredQuote(Struct, frozen=True, gc=False):
    """A post as the stored timeline `timeline_key` quotes it."""

    timeline_key: str
    post_id: str
    text: str


class TimelineStorage(Protocol):
    """Computed timelines, shared between processes. `load_timeline` and `save_timeline` never raise."""

    def load_timeline(self, key: str) -> StoredTimeline | None: ...

    def save_timeline(self, timeline: StoredTimeline) -> None:
        """Try briefly to insert `timeline`, or to replace the entry with the same key."""

    def write_timelines(self, timelines: Sequence[StoredTimeline]) -> None:
        """Durably insert or replace `timelines`."""

    def list_quotes(self, post_ids: Sequence[str] | None = None, key_prefix: str = "") -> list[StoredQuote]:
        """Return the quotes of `post_ids`, or of any post, in the entries whose key starts with `key_prefix`."""

    def delete_timelines(self, keys: Collection[str]) -> None:
        """Delete the entries of `keys`, including the post texts that they quote."""

    def clear(self) -> None:
        """Delete all entries, including the post texts that they quote."""


class SearchEngine(ABC):
    is_local = False
    """Whether a read costs no round trip."""

    def __init__(self) -> None:
        self._tables: dict[str, Table[Any]] = {}

    def get_table[Record: KeyedRecord](self, mapping: TableMapping[Record]) -> Table[Record]:
        """Return the table of `mapping`: the same object on every call and in every thread."""
        return self._tables.get(mapping.name) or self._tables.setdefault(mapping.name, self._create_table(mapping))

    def retry_operation[Result](self, operation: Callable[[], Result]) -> Result:
        """Return the result of the idempotent `operation`, repeating it as long as a write if the engine is away.

        By itself a read fails within two seconds, which suits a query but is shorter than a cluster's failover.
        """
        return operation()

    def reserve_space(self) -> None:  # noqa: B027
        """Set aside the disk space that a deletion needs, if the engine's disk is local."""

    def release_space(self) -> None:  # noqa: B027
        """Free the space of `reserve_space`, so that a deletion can be written to a full disk."""

    @abstractmethod
    def read_identity(self) -> str:
        """Return a token that changes when the engine's location is switched to another index."""

    @abstractmethod
    def get_timeline_storage(self) -> TimelineStorage: ...

    @abstractmethod
    def _create_table(self, mapping: TableMapping[Any]) -> Table[Any]: ...
