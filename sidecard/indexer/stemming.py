"""Detect and repair an index whose stored stems differ from those of the installed stemmer."""

import struct
from itertools import batched

import Stemmer
from msgspec.structs import replace

from sidecard.errors import BadFormat
from sidecard.indexer.index import Index
from sidecard.indexer.metadata import read_metadata, write_metadata
from sidecard.mappings.articles import get_article_terms
from sidecard.mappings.names import ENTITY_PROFILES, MAX_TERM_FREQUENCY, NAME_PAGES, hash_term

MAX_SAMPLE_ARTICLES = 1000
MAX_SAMPLE_CHARS = 1_000_000
SAMPLE_BATCH_SIZE = 20
RESTEM_BATCH_SIZE = 5000
_STEMMER_KEY = "stemmer"
_RESTEM_IN_PROGRESS = "restemming"


def check_stems(index: Index) -> None:
    """Raise `BadFormat` if the articles in `index` were stemmed differently from how queries are stemmed now."""
    if has_stale_stems(index):
        raise BadFormat(
            f"The indexed articles were stemmed differently from the installed PyStemmer {Stemmer.version()}, "
            "so queries would miss some words.",
            hint="Run `sidecard index stems` to stem the stored text again.",
        )


def has_stale_stems(index: Index) -> bool:
    """Return whether `index` needs `restem_articles`.

    Most stemmer releases change nothing in a given language, and format 1 records no version. So unless the installed
    version is the recorded one, the stored terms of a sample of articles are compared with their current terms.
    """
    version = read_metadata(index.article_engine, _STEMMER_KEY)
    if version in (Stemmer.version(), _RESTEM_IN_PROGRESS):
        return version == _RESTEM_IN_PROGRESS
    sampled_chars = 0
    for batch in batched(index.articles.scan(limit=MAX_SAMPLE_ARTICLES), SAMPLE_BATCH_SIZE, strict=False):
        articles = {article.title: article for article in batch}
        for profile in index.article_engine.get_table(ENTITY_PROFILES).get(list(articles)):
            terms = get_article_terms(articles[profile.key]).split()
            codes = struct.iter_unpack("<I", profile.packed_terms)
            stored_hashes = {code & ~0xFF for (code,) in codes if code & MAX_TERM_FREQUENCY}
            # The counts differ if the profile is of another revision, as after an interrupted run.
            if len(terms) == profile.term_count and not stored_hashes <= set(map(hash_term, set(terms))):
                return True
        sampled_chars += sum(len(article.text) for article in batch)
        if sampled_chars >= MAX_SAMPLE_CHARS:
            break
    return False


def write_stemmer_version(index: Index) -> None:
    """Record that the articles in `index` match the installed stemmer."""
    write_metadata(index.article_engine, _STEMMER_KEY, Stemmer.version())


def restem_articles(index: Index) -> int:
    """Recompute the terms, profiles and names of all articles in `index` from their text. Return the article count."""
    # A server that checks stems needs neither the readers nor the writers.
    from sidecard.indexer.names.pages import analyze_article
    from sidecard.indexer.names.writer import NameWriter
    from sidecard.indexer.site_articles import restem_site_articles

    site_count = restem_site_articles(index)
    index.articles.refresh_version()
    if not (article_count := index.articles.count().count):
        return site_count
    write_metadata(index.article_engine, _STEMMER_KEY, _RESTEM_IN_PROGRESS)  # A sample could miss a partial run.
    pages, name_writer = index.article_engine.get_table(NAME_PAGES), NameWriter(index)
    pages.refresh_version()
    for batch in batched(index.articles.scan(), RESTEM_BATCH_SIZE, strict=False):
        links = {page.key: page.links for page in pages.get([article.title for article in batch])}
        analyzed = [analyze_article(replace(article, links=links.get(article.title, ()))) for article in batch]
        index.articles.put(article for article, _ in analyzed)
        for _, page in analyzed:
            name_writer.add_page(page)
    name_writer.finish()
    write_stemmer_version(index)
    return article_count + site_count
