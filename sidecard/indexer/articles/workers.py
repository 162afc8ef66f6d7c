"""The work on a chunk that needs no index (parsing, cleaning, stemming), and the process pool that runs it."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import attrgetter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sidecard.errors import BadInput
from sidecard.indexer.names.pages import analyze_article, build_name_page
from sidecard.indexer.processes import call_pool, create_process_pool
from sidecard.indexer.sources.wikipedia.chunks import CHUNK_BYTES, parse_chunk
from sidecard.indexer.sources.wikipedia.pages import DumpChunk, InvalidPage, RawPage, build_article, parse_redirect
from sidecard.indexer.sources.wikipedia.titles import build_title_key
from sidecard.indexer.sources.wikipedia.wiki import WikiSite
from sidecard.mappings.names import NamePage
from sidecard.records import Article, Redirect
from sidecard.summarizers.context.focused.summarizer import precompute_summary

MAX_IN_PROCESS_BYTES = 4 * CHUNK_BYTES
"""Processing this much content takes less time than starting the workers."""


class PageFilter(Struct, frozen=True):
    """Selects the pages of `wiki` that match `title_keys`. Pages that name no wiki belong to `default_wiki`."""

    wiki: WikiSite
    default_wiki: WikiSite | None
    title_keys: frozenset[str] | None
    licence: str = ""
    """The licence that the user states for all pages."""


class PageBatch(Struct):
    """The records of one chunk, and the `failure` message if it could not be parsed."""

    articles: list[Article] = []
    redirects: list[Redirect] = []
    name_pages: list[NamePage] = []
    invalid_pages: list[InvalidPage] = []
    other_wiki_counts: dict[str, int] = {}
    skipped_count: int = 0
    """Pages outside the main namespace or the requested titles."""
    failure: str = ""
    revisions: dict[str, int] = {}
    """The revision id by title, for the pages that have one."""
    outdated_count: int = 0
    """Pages that were skipped because a newer revision is known."""


def process_chunk(chunk: DumpChunk, page_filter: PageFilter) -> PageBatch:
    """Return the records for the pages of `chunk` that pass `page_filter`."""
    batch, pages = PageBatch(), []
    try:
        for page in parse_chunk(chunk, page_filter.default_wiki):
            if isinstance(page, InvalidPage):
                batch.invalid_pages.append(page)
            elif not page.wiki.is_same_site(page_filter.wiki):
                batch.other_wiki_counts[page.wiki.name] = batch.other_wiki_counts.get(page.wiki.name, 0) + 1
            elif page.in_main_namespace:
                pages.append(page)
            else:
                batch.skipped_count += 1
    except BadInput as error:
        batch.failure = str(error)
    latest_revisions = {page.title: page.revision for page in sorted(pages, key=attrgetter("revision"))}
    for page in pages:
        if 0 < page.revision < latest_revisions[page.title]:
            batch.outdated_count += 1
        elif not _add_page(batch, page, page_filter):
            batch.skipped_count += 1
    return batch


def _add_page(batch: PageBatch, page: RawPage, page_filter: PageFilter) -> bool:
    """Add `page` to `batch` if it matches `page_filter.title_keys`, and return whether it does."""
    redirect, title_keys = parse_redirect(page), page_filter.title_keys
    related_titles = (redirect.target,) if redirect else page.redirects
    if title_keys is not None and title_keys.isdisjoint(map(build_title_key, (page.title, *related_titles))):
        return False
    if page.revision:
        batch.revisions[page.title] = page.revision
    if redirect:
        batch.redirects.append(redirect)
        batch.name_pages.append(build_name_page(redirect))
    else:
        article, name_page = analyze_article(build_article(page, page_filter.licence))
        batch.name_pages.append(name_page)
        batch.articles.append(replace(article, links=(), summary=precompute_summary(article)))
    return True


class WorkerPool:
    """`worker_count` processes, started lazily."""

    def __init__(self, worker_count: int) -> None:
        self._worker_count, self._submitted_bytes = worker_count, 0
        self._executor: ProcessPoolExecutor | None = None

    def submit_chunk(self, chunk: DumpChunk, page_filter: PageFilter) -> Callable[[], PageBatch]:
        """Return a function that waits for the batch of `chunk`. `page_filter` must be the same in every call."""
        self._submitted_bytes += len(chunk.data)
        if self._worker_count == 1 or self._submitted_bytes <= MAX_IN_PROCESS_BYTES:
            return partial(process_chunk, chunk, page_filter)
        if self._executor is None:
            self._executor = create_process_pool(self._worker_count, partial(_initialize_worker, page_filter))
        future = call_pool(partial(self._executor.submit, _process_chunk_in_worker, chunk))
        return lambda: msgspec.msgpack.decode(call_pool(future.result), type=PageBatch)

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


_worker_filter: PageFilter


def _initialize_worker(page_filter: PageFilter) -> None:
    global _worker_filter
    _worker_filter = page_filter  # Sent once, because it can hold a million titles.


def _process_chunk_in_worker(chunk: DumpChunk) -> bytes:
    return msgspec.msgpack.encode(process_chunk(chunk, _worker_filter))  # Decodes several times faster than pickle.
