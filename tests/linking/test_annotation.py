import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecard.errors import BadInput
from sidecard.indexer.index import Index
from sidecard.settings import Settings
from tests.linking.support import create_linker


def link_spans(index, *texts):
    results = create_linker(index).link_entities(texts)
    return [[(e.title, text[e.start : e.end]) for e in found] for text, found in zip(texts, results, strict=True)]


def test_link_entities_returns_every_subject_with_its_span(gensim_wiki):
    assert link_spans(gensim_wiki, "Einstein met Agassi and Aristotle in Alaska", "", "lol same", "apollo 11") == [
        [("Albert Einstein", "Einstein"), ("Andre Agassi", "Agassi"), ("Aristotle", "Aristotle"), ("Alaska", "Alaska")],
        [],
        [],
        [("Apollo 11", "apollo 11")],
    ]


def test_link_entities_returns_offsets_in_uncleaned_text(gensim_wiki):
    text = "RT @Aristotle: ﬁne… https://example.test/a Q&amp;A with Andre\u0301 Agassi in #Alaska!"
    assert link_spans(gensim_wiki, text) == [[("Andre Agassi", "Andre\u0301 Agassi"), ("Alaska", "Alaska")]]


def test_link_entities_reads_all_of_long_text(gensim_wiki):
    text = "Albert Einstein was a physicist. " + "It was as it was. " * 60 + "Then Abraham Lincoln spoke."
    assert [title for title, _ in link_spans(gensim_wiki, text)[0]] == ["Albert Einstein", "Abraham Lincoln"]


def test_link_entities_gives_each_text_of_a_batch_its_own_result(gensim_wiki):
    texts = [
        "Einstein met Agassi and Aristotle in Alaska, where Lincoln never was!",
        "Reading about #Apollo11 and the Moon with @Aristotle",
        "agassi tennis",
        "lol same",
        "Alaska!",
        "lincoln einstein letters",
        "Andre Agassi plays in Alabama today. Go Andre!",
    ]
    linker = create_linker(gensim_wiki)
    expected = [linker.link_entities([text])[0] for text in texts]
    assert sum(map(len, expected)) > len(texts)
    assert linker.link_entities(texts * 4) == expected * 4


def test_link_entities_loads_no_article(gensim_wiki, monkeypatch):
    monkeypatch.setattr(gensim_wiki.articles, "get", None)
    assert link_spans(gensim_wiki, "Albert Einstein!") == [[("Albert Einstein", "Albert Einstein")]]


def test_link_entities_rejects_index_without_articles(tmp_path):
    with pytest.raises(BadInput, match="no articles"):
        create_linker(Index(Settings(str(tmp_path)))).link_entities(["Oslo"])


_FRAGMENTS = st.sampled_from(["#", "@", " ", "Alaska", "İ", "²", "&amp;", "\u0301", "http://", "ﬁ", "++", "\n"])


@given(st.lists(_FRAGMENTS | st.text(max_size=3), max_size=8).map("".join))
def test_link_entities_returns_valid_spans_for_any_text(gensim_wiki, text):
    (entities,) = create_linker(gensim_wiki).link_entities([text])
    assert all(0 <= entity.start < entity.end <= len(text) and 0 < entity.score <= 1 for entity in entities)
