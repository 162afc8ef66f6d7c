import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from sidecard import Sidecard, text
from sidecard.cli.dispatch import commands
from sidecard.errors import BadFormat
from sidecard.indexer import stemming
from sidecard.indexer.articles import index_wikipedia
from sidecard.indexer.index import Index
from sidecard.indexer.metadata import delete_metadata, write_metadata
from sidecard.indexer.names import NameWriter, article_words
from sidecard.indexer.stemming import check_stems, has_stale_stems, restem_articles
from sidecard.mappings.names import ENTITY_PROFILES, NAME_PAGES, NAMES
from sidecard.settings import Settings
from tests.indexer import dumps

PAGES = {
    "Orn": "'''Orn''' is a town with an international [[Ulm|harbour]].",
    "Ulm": "'''Ulm''' is a port. " + "Fishermen unload herring. " * 40,
    "Orne": "#REDIRECT [[Orn]]",
}


def build_index(directory, pages=PAGES):
    directory.mkdir(exist_ok=True)
    (directory / "dump.xml").write_bytes(dumps.build_xml(pages))
    index = Index(Settings(str(directory / "index")))
    index_wikipedia(index, [directory / "dump.xml"])
    return index


def read_tables(index):
    tables = [index.article_engine.get_table(mapping) for mapping in (ENTITY_PROFILES, NAME_PAGES, NAMES)]
    profiles, pages, names = ({record.key: record for record in table.scan()} for table in tables)
    return profiles, pages, {key: entry.candidates for key, entry in names.items()}


def search_titles(index, query):
    return [hit.record.title for hit in index.articles.search(text.terms(query), 5)]


@pytest.fixture(params=["recorded version", "format 1"])
def stale_index(request, tmp_path):
    """An index in which "international" has the stem that PyStemmer 3.0 gives it."""
    stem_words = text.stem_words

    def stem_like_version_3_0(tokens, language="en"):
        return ["intern" if stem == "internat" else stem for stem in stem_words(tokens, language)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text.analysis, "stem_words", stem_like_version_3_0)
        patch.setattr(text.analysis, "_get_term_cache", text.analysis._TermCache)  # Bypasses the shared caches.
        patch.setattr(article_words, "_get_word_cache", article_words._WordCache)
        patch.setattr(stemming.Stemmer, "version", lambda: "3.0.0")
        index = build_index(tmp_path)
    if request.param == "format 1":
        delete_metadata(index.article_engine, "stemmer")
    assert search_titles(index, "international") == []
    return index


def test_check_stems_rejects_stale_index(stale_index):
    with pytest.raises(BadFormat, match="stemmed differently") as error:
        check_stems(stale_index)
    assert "sidecard index stems" in error.value.hint


def test_restem_articles_reproduces_fresh_index(stale_index, tmp_path):
    assert restem_articles(stale_index) == 2
    assert not has_stale_stems(stale_index)
    assert search_titles(stale_index, "international") == ["Orn"]
    assert read_tables(stale_index) == read_tables(build_index(tmp_path / "fresh"))


def test_index_wikipedia_restems_stale_index(stale_index, tmp_path):
    index = build_index(tmp_path, {"Els": "Els is an international airport."})
    assert sorted(search_titles(index, "international")) == ["Els", "Orn"]


def test_has_stale_stems_detects_interrupted_restem(stale_index, monkeypatch):
    def flush_and_interrupt(writer):
        writer.flush_pages()
        raise KeyboardInterrupt

    monkeypatch.setattr(NameWriter, "finish", flush_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        restem_articles(stale_index)
    assert has_stale_stems(stale_index)


def test_has_stale_stems_accepts_other_version_with_same_stems(tmp_path):
    index = build_index(tmp_path)
    write_metadata(index.article_engine, "stemmer", "3.1.0")
    assert not has_stale_stems(index)
    index.articles.put([replace(index.articles.get(["Orn"])[0], text="A revision whose profile is not written yet.")])
    assert not has_stale_stems(index)


def test_has_stale_stems_accepts_format_1_index(tmp_path):
    directory = shutil.copytree(Path(__file__).parents[1] / "format_1", tmp_path / "index")
    assert not has_stale_stems(Index(Settings(str(directory))))


def test_search_fails_until_index_stems_command_runs(stale_index):
    directory = stale_index.settings.index
    with pytest.raises(BadFormat, match="stemmed differently"):
        Sidecard(directory).search("Orn")
    assert CliRunner().invoke(commands, ["index", "stems", "--index", directory]).exit_code == 0
    assert Sidecard(directory).search("Orn").title == "Orn"
