"""Indexing and retraction of a site's own articles. The wiki's tables are never written."""

import re
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from tempfile import TemporaryFile
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from sidecard.errors import BadInput
from sidecard.indexer.index import Index
from sidecard.indexer.names.pages import analyze_article
from sidecard.indexer.post_lookup import iter_field_filters
from sidecard.indexer.sources.site_articles.records import UnpublishedArticle
from sidecard.mappings.names import EXPLICIT_SOURCES, AliasSource, ArticleAlias, EntityCandidate, normalize_name
from sidecard.mappings.site_articles import SITE_ARTICLES, SiteArticle, build_site_key, fold_title
from sidecard.records import Article
from sidecard.text import terms

LOG_RANK = 0.0
"""A site's article ranks like the wiki's article at the square root of its article count: among the best known."""
NAME_RATE = 1.0
"""The assumed occurrences per million words of a name that the wiki lacks."""
LEAD_CHARS = 300
MIN_SHORT_NAME_USES = 2
MAX_SUGGESTIONS = 3
_PARENTHETICAL = re.compile(r"\s+\(.*\)$")


class SiteIndexingCounts(NamedTuple):
    written_count: int
    duplicate_count: int
    """Rows that a later row with the same title replaced."""
    unpublished_count: int
    removed_titles: list[str]
    """The indexed articles that are now unpublished, or whose URL has another title."""


def index_site_articles(index: Index, articles: Iterable[Article | UnpublishedArticle]) -> SiteIndexingCounts:
    """Insert or replace `articles` by site name and title. Nothing is written until all have been read."""
    table, urls, unpublished_keys = index.article_engine.get_table(SITE_ARTICLES), dict[str, str](), list[str]()
    row_count = 0
    with TemporaryFile() as spool:
        for article in articles:
            key = build_site_key(article.site_name, article.title)
            if isinstance(article, UnpublishedArticle):
                unpublished_keys.append(key)
            else:
                spool.write(msgspec.json.encode(article) + b"\n")
                urls[key], row_count = article.url, row_count + 1
        spool.seek(0)
        table.refresh_version()
        outdated = [*table.get([key for key in unpublished_keys if key not in urls]), *_find_retitled(index, urls)]
        table.put(build_site_article(msgspec.json.decode(line, type=Article)) for line in spool)
    _delete_records(index, outdated)
    titles = sorted({record.article.title for record in outdated})
    return SiteIndexingCounts(len(urls), row_count - len(urls), len(unpublished_keys), titles)


def build_site_article(article: Article) -> SiteArticle:
    """Return the record of `article`, whose text is not empty. Its names depend on no other article."""
    article, page = analyze_article(article)
    assert page.profile is not None
    lowercase_rate = NAME_RATE * page.profile.lowercase_ratio
    rates = (lowercase_rate, NAME_RATE - lowercase_rate, NAME_RATE)
    candidates = tuple(
        EntityCandidate(article.title, alias.normalized_name, alias.sources, alias.use_count, 0, LOG_RANK, *rates)
        for alias in _select_aliases(article, page.aliases)
        if alias.normalized_name
    )
    return SiteArticle(article, candidates, page.profile, time.time())


def retract_site_articles(index: Index, titles: Sequence[str], site_name: str | None = None) -> list[Article]:
    """Delete and return the site's articles of `titles`. Raise `BadInput` first if one is missing or ambiguous."""
    index.all_articles.refresh_version()
    records = [_resolve_title(index, title, site_name) for title in titles]
    _delete_records(index, records)
    return [record.article for record in records]


def restem_site_articles(index: Index) -> int:
    """Recompute the terms and names of the site's articles in `index` from their text, and return their count."""
    table = index.article_engine.get_table(SITE_ARTICLES)
    table.refresh_version()
    table.put(replace(build_site_article(record.article), indexed_at=record.indexed_at) for record in table.scan())
    return table.count().count


def _select_aliases(article: Article, aliases: Sequence[ArticleAlias]) -> list[ArticleAlias]:
    """Return the `aliases` that name the subject of `article`. A headline's parts and a report's first words do not."""
    name = normalize_name(_PARENTHETICAL.sub("", article.title))
    if f" {name} " not in f" {normalize_name(article.text[:LEAD_CHARS])} ":
        return [alias for alias in aliases if alias.sources & EXPLICIT_SOURCES]
    min_use_count = aliases[0].use_count + MIN_SHORT_NAME_USES
    weak_sources = (AliasSource.PART | AliasSource.TOPIC).value
    return [
        alias
        for alias in aliases
        if alias.sources & ~weak_sources or (alias.sources & AliasSource.PART and alias.use_count >= min_use_count)
    ]


def _find_retitled(index: Index, urls: dict[str, str]) -> list[SiteArticle]:
    """Return the stored articles that `urls`, by key, gives another title. A shared URL identifies none."""
    table, counts = index.article_engine.get_table(SITE_ARTICLES), Counter(urls.values())
    sites = {url: key.partition("\t")[0] for key, url in urls.items() if counts[url] == 1 and _is_page_url(url)}
    stored = [record for match in iter_field_filters("url", sites) for record in table.scan(match)]
    stored_counts = Counter(record.article.url for record in stored)
    return [
        record
        for record in stored
        if record.key not in urls
        and stored_counts[record.article.url] == 1
        and sites[record.article.url] == fold_title(record.article.site_name)
    ]


def _is_page_url(url: str) -> bool:
    parts = urlsplit(url)
    return bool(parts.path.strip("/") or parts.query)


def _resolve_title(index: Index, title: str, site_name: str | None) -> SiteArticle:
    site = index.all_articles.site
    named = [
        r for r in site.find_records("title", [fold_title(title)]) if fold_title(r.article.title) == fold_title(title)
    ]
    matches = [record for record in named if site_name is None or record.key == build_site_key(site_name, title)]
    if len(matches) == 1:
        return matches[0]
    if named:
        names = ", ".join(sorted(repr(record.article.site_name) for record in named))
        problem = "several sites have it" if matches else f"the site {site_name!r} does not have it"
        raise BadInput(f"The article {title!r} is under {names}: {problem}.", hint="Choose one with --name.")
    if index.articles.get([title]):
        raise BadInput(
            f"The article {title!r} is the wiki's, not a site's.", hint="Use `sidecard rules block article`."
        )
    language = next((record.article.language for record in site.table.scan(limit=1)), "en")
    hits = site.table.search(query_terms, MAX_SUGGESTIONS) if (query_terms := terms(title, language)) else []
    nearest = f" The nearest are {', '.join(repr(hit.record.article.title) for hit in hits)}." if hits else ""
    raise BadInput(f"No site has an article titled {title!r}.{nearest}")


def _delete_records(index: Index, records: Sequence[SiteArticle]) -> None:
    for match in iter_field_filters("key", {record.key for record in records}):
        index.article_engine.get_table(SITE_ARTICLES).delete(match)
    if records:
        shutil.rmtree(index.settings.context_cache_directory, ignore_errors=True)
