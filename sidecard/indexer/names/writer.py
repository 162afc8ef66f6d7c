"""Store each page's `NamePage`, and update or rebuild the name table at the end of a run."""

from itertools import chain, islice

import msgspec
from msgspec.structs import replace

from sidecard.engines.base import RecordFilter
from sidecard.indexer.index import Index
from sidecard.indexer.metadata import read_metadata, write_metadata
from sidecard.indexer.names.aggregation import aggregate_aliases
from sidecard.indexer.names.incremental import update_entries
from sidecard.indexer.names.pages import build_name_page
from sidecard.mappings.names import (
    ENTITY_PROFILES,
    NAME_METADATA_KEY,
    NAME_PAGES,
    NAMES,
    SHARD_COUNT,
    NamePage,
    NameTableMetadata,
)
from sidecard.records import Article, Redirect

MAX_BUFFERED_ITEMS = 500_000
"""The total number of pages, links and aliases that triggers a flush."""
PAGES_PER_SCAN = 100_000
NAMES_PER_PUT = 200_000
MIN_INCREMENTAL_PAGES = 200
"""A wiki of fewer pages is always rebuilt."""
MAX_INCREMENTAL_CHANGES = 2000
"""A run that changes more pages rebuilds the table."""
MAX_STALE_RATIO = 0.05
"""The table is rebuilt when this ratio of the pages has changed since the last rebuild."""
_CHANGE_COUNT_KEY = "#changes"
"""The number of pages changed since the last rebuild. It is empty from the first write of a run until its end."""


class NameWriter:
    """Writes the name table of `index`.

    Pages can be added in any order or run, and twice. After a few changes to a large wiki, `finish` updates only their
    entries. Otherwise, and after an interrupted run, it recomputes all counts from the stored pages.
    """

    def __init__(self, index: Index) -> None:
        self._index = index
        self._pages = index.article_engine.get_table(NAME_PAGES)
        self._buffer: dict[str, NamePage] = {}
        self._buffered_items = 0
        self._has_started, self._earlier_change_count = False, 0
        self._previous_pages: dict[str, NamePage] | None = None
        """The version that the name table reflects of each page written so far; None if the table must be rebuilt."""

    def add_page(self, record: Article | Redirect | NamePage) -> None:
        """Buffer `record`, which replaces any page with the same title."""
        page = record if isinstance(record, NamePage) else build_name_page(record)
        self._buffer[page.key] = page
        self._buffered_items += 1 + len(page.links) + len(page.aliases)
        if self._buffered_items >= MAX_BUFFERED_ITEMS:
            self.flush_pages()

    def flush_pages(self) -> None:
        """Make all buffered pages durable."""
        self._record_previous_pages()
        pages = self._buffer.values()
        self._index.article_engine.get_table(ENTITY_PROFILES).put(page.profile for page in pages if page.profile)
        self._pages.put(replace(page, profile=None) for page in pages)
        self._buffer, self._buffered_items = {}, 0

    def finish(self) -> int:
        """Update or rebuild the name table, which stays readable meanwhile, and return its entry count."""
        self.flush_pages()
        engine, names = self._index.article_engine, self._index.article_engine.get_table(NAMES)
        for table in (self._pages, self._index.articles, names):
            table.refresh_version()
        if not (page_count := self._pages.count().count):
            return 0
        metadata = msgspec.json.decode(read_metadata(engine, NAME_METADATA_KEY) or "{}", type=NameTableMetadata)
        previous = self._previous_pages or {}
        changes = [(previous[page.key], page) for page in self._pages.get(list(previous)) if page != previous[page.key]]
        change_count = self._earlier_change_count + len(changes)
        is_small_change = page_count >= MIN_INCREMENTAL_PAGES and change_count <= MAX_STALE_RATIO * page_count
        if (
            self._previous_pages is not None
            and is_small_change
            and metadata.statistics
            and metadata.statistics.rank_keys
        ):
            update_entries(self._index, changes, metadata.statistics, metadata.build)
        else:
            self._rebuild_table(page_count, metadata.build + 1)
            change_count = 0
        write_metadata(engine, _CHANGE_COUNT_KEY, str(change_count))
        self._has_started, self._previous_pages = False, None
        return names.count().count

    def _record_previous_pages(self) -> None:
        """Keep the stored versions of the buffered pages, and mark the run as unfinished before its first write."""
        if not self._has_started:
            self._has_started, engine = True, self._index.article_engine
            if change_count := read_metadata(engine, _CHANGE_COUNT_KEY):
                self._earlier_change_count, self._previous_pages = int(change_count), {}
                write_metadata(engine, _CHANGE_COUNT_KEY, "")
                self._pages.refresh_version()
        if self._previous_pages is None:
            return
        titles = [title for title in self._buffer if title not in self._previous_pages]
        if len(self._previous_pages) + len(titles) > MAX_INCREMENTAL_CHANGES:
            self._previous_pages = None
            return
        self._previous_pages |= {title: NamePage(title) for title in titles}
        self._previous_pages |= {page.key: page for page in self._pages.get(titles)}

    def _rebuild_table(self, page_count: int, build: int) -> None:
        index, names = self._index, self._index.article_engine.get_table(NAMES)
        scan_count = min(SHARD_COUNT, 1 + page_count // PAGES_PER_SCAN)
        shard_groups = (tuple(map(str, range(first, SHARD_COUNT, scan_count))) for first in range(scan_count))
        scans = (self._pages.scan(RecordFilter(field_values=(("shard", shards),))) for shards in shard_groups)
        with aggregate_aliases(
            chain.from_iterable(scans), index.articles, index.settings.local_directory
        ) as aggregator:
            metadata = msgspec.json.encode(aggregator.build_metadata(build)).decode()
            write_metadata(index.article_engine, NAME_METADATA_KEY, metadata)
            entries = aggregator.generate_entries(build)
            for first in entries:  # An engine's memory use grows with the number of records in one `put`.
                names.put(chain([first], islice(entries, NAMES_PER_PUT - 1)))
        names.delete(RecordFilter(field_values=(("build", tuple(map(str, range(build)))),)))
