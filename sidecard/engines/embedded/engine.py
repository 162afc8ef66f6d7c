"""The embedded engine: one tantivy index per table."""

import hashlib
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path
from typing import Any

import msgspec
import tantivy
from msgspec.structs import replace
from tantivy import Query, Searcher

from sidecard.engines.base import (
    EMPTY_VERSION,
    MATCH_ALL,
    CountResult,
    RecordFilter,
    ScanOrder,
    SearchHit,
    Table,
    TimeBucket,
)
from sidecard.engines.directory import DirectoryEngine, build_write_error, lock_table
from sidecard.engines.embedded.schema import WORD_ANALYZER, TantivySchema
from sidecard.errors import BadFormat, EngineAway
from sidecard.mappings.fields import CHECKSUM_FIELD, CHECKSUM_RANGE, KeyedRecord, TableMapping

ENGINE_NAME = "tantivy"
WRITER_HEAP_BYTES = 128_000_000
CENTURY_S = 100 * 365 * 86_400
"""The histogram step for counting: only a histogram can bound times without a range query."""
MAX_POSTFILTERED_HITS = 1000
"""Below this count, filtering hits by time in Python is faster than a range query."""
MIN_DELETED_RATIO = 0.2
"""The ratio of deleted documents at which a deletion by date rewrites a segment."""
COMPACTION_PAGE_SIZE = 100_000
REPLACE_BATCH_SIZE = 500
"""Records replaced per delete operation. The writer holds 1 KB per operation until it commits."""
_IO_ERROR = re.compile(r"os error|IO ?error|io::Error|Os \{|writer was killed", re.IGNORECASE)
"""The binding raises `ValueError` for every failure."""

type AddressHits = Sequence[tuple[Any, tantivy.DocAddress]]


class EmbeddedEngine(DirectoryEngine):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, ENGINE_NAME)

    def _create_table(self, mapping: TableMapping[Any]) -> Table[Any]:
        return EmbeddedTable(self._directory / mapping.name, mapping)


class EmbeddedTable[Record: KeyedRecord](Table[Record]):
    def __init__(self, directory: Path, mapping: TableMapping[Record]) -> None:
        self._directory, self._schema = directory, TantivySchema(mapping)
        self._has_checksum = mapping.checksum_field is not None
        self._decode = msgspec.msgpack.Decoder(mapping.record_type).decode
        self._lock = threading.Lock()
        self._version = ""
        self._searcher: Searcher | None = None

    def delete(self, match: RecordFilter) -> int:
        self.refresh_version()
        count = self.count(match).count
        if count:
            with self._open_writer() as writer:
                writer.delete_documents_by_query(self._schema.build_query(match))
            if match.end is not None:
                self.compact()
        return count

    def compact(self) -> None:
        """Rewrite the live records of sparse segments. The binding cannot merge, and drops only empty segments."""
        with suppress(EngineAway), self._open_writer() as writer:  # A full disk only postpones the compaction.
            self.refresh_version()
            searcher = self._get_searcher()
            segments = msgspec.json.decode((self._directory / "meta.json").read_bytes())["segments"]
            deleted_ratios = [
                (segment["deletes"] or {}).get("num_deleted_docs", 0) / segment["max_doc"] for segment in segments
            ]
            if searcher is None or max(deleted_ratios, default=0) < MIN_DELETED_RATIO:
                return
            queries, page_size = [Query.all_query()], searcher.num_docs
            if self._has_checksum:
                step = CHECKSUM_RANGE // (searcher.num_docs // COMPACTION_PAGE_SIZE + 1) + 1
                bounds = range(0, CHECKSUM_RANGE, step)
                queries = [self._schema.match_range(CHECKSUM_FIELD, low, low + step - 1) for low in bounds]
                page_size = 2 * COMPACTION_PAGE_SIZE
            for query in queries:
                records = (
                    self._decode(searcher.doc(address)["record"][0])
                    for _, address in searcher.search(query, page_size, count=False).hits
                    if deleted_ratios[address.segment_ord] >= MIN_DELETED_RATIO
                )
                self._replace_records(writer, records)

    def search(self, words: Sequence[str], limit: int, match: RecordFilter = MATCH_ALL) -> list[SearchHit[Record]]:
        searcher = self._get_searcher()
        if searcher is None or limit < 1:
            return []
        query = self._schema.match_any_word(words)
        if match != MATCH_ALL:
            query = query.and_must_match(Query.const_score_query(self._schema.build_query(match), 0.0))
        hits = searcher.search(query, limit, count=False).hits
        return [SearchHit(score, self._decode(searcher.doc(address)["record"][0])) for score, address in hits]

    def count(self, match: RecordFilter = MATCH_ALL) -> CountResult:
        searcher = self._get_searcher()
        if searcher is None:
            return CountResult(0, 0)
        if not self._has_checksum:
            return CountResult(self._count_documents(searcher, match), 0)
        buckets = self._aggregate_buckets(searcher, match, CENTURY_S, {"checksum": {"sum": {"field": CHECKSUM_FIELD}}})
        return CountResult(
            sum(bucket["doc_count"] for bucket in buckets), sum(int(bucket["checksum"]["value"]) for bucket in buckets)
        )

    def get_histogram(self, match: RecordFilter, step: int) -> list[TimeBucket]:
        searcher = self._get_searcher()
        if searcher is None:
            return []
        try:
            buckets = self._aggregate_buckets(searcher, match, step, {})
        except ValueError:  # Too many buckets for one request: bisect the time range of the matches.
            request = {"times": {"stats": {"field": self._schema.time_field}}}
            stats = searcher.aggregate(self._schema.build_query(match), request)["times"]
            first, last = (int(stats[bound] // (step * 1000)) for bound in ("min", "max"))
            if first == last:
                raise
            middle = (first + last + 1) // 2 * step
            halves = replace(match, end=middle - 0.001), replace(match, start=middle)
            return [bucket for half in halves for bucket in self.get_histogram(half, step)]
        return [TimeBucket(bucket["key"] / 1000, bucket["doc_count"]) for bucket in buckets]

    def scan(
        self, match: RecordFilter = MATCH_ALL, order: ScanOrder = "any", limit: int | None = None
    ) -> Iterator[Record]:
        searcher = self._get_searcher()
        if searcher is None:
            return
        hits = self._find_hits_by_hour(searcher, match, limit) if limit and order == "any" else None
        read_document, decode = searcher.doc, self._decode
        for _, address in self._find_hits(searcher, match, order, limit) if hits is None else hits:
            yield decode(read_document(address)["record"][0])

    def refresh_version(self) -> str:
        with self._lock:
            try:
                version = hashlib.sha256((self._directory / "meta.json").read_bytes()).hexdigest()[:16]
            except FileNotFoundError:
                version, self._searcher = EMPTY_VERSION, None
            else:
                if version != self._version:
                    self._searcher = self._open_searcher()
            self._version = version
            return version

    def _write_records(self, records: Iterator[Record]) -> None:
        with self._open_writer() as writer:
            self._replace_records(writer, records)

    def _fetch_records(self, keys: Sequence[str]) -> Iterable[Record]:
        searcher = self._get_searcher()
        if searcher is None:
            return ()
        # A search scores each key in each segment, unless it sorts by a field. `doc_freq` is three times as fast.
        if not (sort_field := CHECKSUM_FIELD if self._has_checksum else None):
            keys = [key for key in keys if searcher.doc_freq("key", key)]
        query = self._schema.match_any_value("key", keys)
        hits = searcher.search(query, len(keys), count=False, order_by_field=sort_field).hits if keys else []
        return [self._decode(searcher.doc(address)["record"][0]) for _, address in hits]

    def _find_hits(self, searcher: Searcher, match: RecordFilter, order: ScanOrder, limit: int | None) -> AddressHits:
        size = self._count_documents(searcher, match) if limit is None else min(limit, searcher.num_docs)
        if size < 1:
            return []
        query = Query.const_score_query(self._schema.build_query(match), 1.0)
        if order == "any":
            return searcher.search(query, size, count=False).hits
        direction = tantivy.Order.Asc if order == "oldest" else tantivy.Order.Desc
        return searcher.search(query, size, count=False, order_by_field=self._schema.time_field, order=direction).hits

    def _find_hits_by_hour(self, searcher: Searcher, match: RecordFilter, limit: int) -> AddressHits | None:
        """Find `limit` hits without a range query. Return None if the hours of `match` have too many records."""
        query, bounds = self._schema.build_hourly_query(match)
        if bounds is None:
            return None
        hits = searcher.search(query, MAX_POSTFILTERED_HITS, count=False, order_by_field=self._schema.time_field).hits
        if len(hits) >= MAX_POSTFILTERED_HITS:
            return None
        return [hit for hit in hits if bounds[0] <= hit[0] <= bounds[1]][:limit]

    def _aggregate_buckets(
        self, searcher: Searcher, match: RecordFilter, step: int, metrics: dict[str, Any]
    ) -> list[Any]:
        query, bounds = self._schema.build_hourly_query(match)
        histogram: dict[str, Any] = {"field": self._schema.time_field, "interval": step * 1000, "min_doc_count": 1}
        if bounds:
            histogram["hard_bounds"] = {"min": bounds[0], "max": bounds[1]}
        return list(searcher.aggregate(query, {"times": {"histogram": histogram, "aggs": metrics}})["times"]["buckets"])

    def _replace_records(self, writer: tantivy.IndexWriter, records: Iterator[Record]) -> None:
        """Add `records` to `writer`. A delete operation visits every segment, so only possible duplicates get one."""
        self.refresh_version()
        searcher, written_keys, build_document = self._get_searcher(), set[str](), self._schema.build_document
        for batch in batched(records, REPLACE_BATCH_SIZE, strict=False):
            by_key = {record.key: record for record in batch}
            if stale := [key for key in by_key if key in written_keys or (searcher and searcher.doc_freq("key", key))]:
                writer.delete_documents_by_query(self._schema.match_any_value("key", stale))
            written_keys.update(by_key)
            for key, record in by_key.items():
                writer.add_document(build_document(key, record))

    def _open_searcher(self) -> Searcher:
        try:
            index = tantivy.Index.open(str(self._directory))
            index.config_reader(reload_policy="manual")
            return index.searcher()
        except ValueError as error:
            raise BadFormat(f"Cannot open the index in {self._directory}: {error}") from error

    def _get_searcher(self) -> Searcher | None:
        if not self._version:
            self.refresh_version()
        return self._searcher

    def _count_documents(self, searcher: Searcher, match: RecordFilter) -> int:
        if match == MATCH_ALL:
            return searcher.num_docs
        return int(searcher.search(self._schema.build_query(match), 1, count=True).count)  # type: ignore[attr-defined]

    @contextmanager
    def _open_writer(self) -> Iterator[tantivy.IndexWriter]:
        """Yield a writer whose changes are committed atomically."""
        with lock_table(self._directory, ENGINE_NAME):
            try:
                writer = self._create_writer()
                try:
                    yield writer
                    writer.commit()
                finally:
                    writer.wait_merging_threads()
            except ValueError as error:
                if not _IO_ERROR.search(str(error)):
                    raise
                with suppress(ValueError):  # The files of the failed write would keep the disk full.
                    writer = self._create_writer()
                    writer.garbage_collect_files()
                    writer.wait_merging_threads()
                system_error = re.search(r'message: "([^"]+)"|([\w ]+) \(os error', f"{error.__context__} {error}")
                cause = (
                    (system_error[1] or system_error[2]).strip()
                    if system_error
                    else "an I/O error, as when the batch needs more"
                )
                raise build_write_error(self._directory, cause) from error
        self.refresh_version()

    def _create_writer(self) -> tantivy.IndexWriter:
        index = tantivy.Index(self._schema.native, str(self._directory))
        index.config_reader(reload_policy="manual")
        index.register_tokenizer("default", WORD_ANALYZER)
        return index.writer(WRITER_HEAP_BYTES, num_threads=1)
