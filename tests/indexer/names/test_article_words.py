import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecard.indexer.names import article_words
from sidecard.indexer.names.article_words import ArticleWords
from sidecard.mappings.articles import get_article_terms
from sidecard.records import Article

PIECES = [
    "The ",
    "running ",
    "RUNS",
    "Café",
    "cafe\u0301",
    "İ",
    "हिन्दी",
    "東京",
    "1847–1924",
    "_",
    "’s ",
    "\n",
    "\u0301",
]


@pytest.mark.parametrize("slot_bits", [1, 12])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_article_words_has_terms_of_queries(slot_bits, text):
    article = Article("Title", text, "")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(article_words, "CACHE_SLOT_BITS", slot_bits)  # With one bit, most words share a slot.
        word_cache = article_words._WordCache("en")
        patch.setattr(article_words, "_get_word_cache", lambda _: word_cache)
        cold, warm = (ArticleWords(article, 100).terms for _ in range(2))
    assert cold == warm == get_article_terms(article)


def test_count_name_counts_whole_words_in_excerpt():
    words = ArticleWords(Article("São Paulo", "São Paulo, sao paulo. Paulos of Sao Paulo.", ""), 30)
    assert [words.count_name(name) for name in ("sao paulo", "paulos", "paul", "")] == [2, 1, 0, 0]
    assert list(words.iter_frequent_words(2)) == ["sao", "paulo"]
