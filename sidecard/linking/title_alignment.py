"""Alignment of the words of a query with an article's title, allowing for misspellings and abbreviations."""

from functools import lru_cache

from msgspec import Struct
from rapidfuzz.distance import OSA

from sidecard.linking.mentions import EntityMention
from sidecard.linking.query import ParsedQuery, QueryWord
from sidecard.mappings.names import normalize_name, strip_qualifier

MIN_SIMILARITY = 0.6
ABBREVIATION_SIMILARITY = 0.7
MAX_ABBREVIATION_CHARS = 4
MIN_PREFIX_CHARS = 3
MAX_MISSPELLING_ZIPF = 4.6
TITLE_CACHE_SIZE = 16_384


class TitleAlignment(Struct, frozen=True, gc=False):
    word_indexes: set[int]
    """The query words that are in the mention or match a word of the title."""
    omitted_words: list[str]
    """The words of the title, without its qualifier, that no query word matches."""
    similarity: float
    """The lowest similarity of a matched pair of words; 1 if all are equal."""


@lru_cache(TITLE_CACHE_SIZE)
def split_title(title: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the normalized words of `title`, and those of `title` without its qualifier."""
    title_words, bare_title = tuple(normalize_name(title).split()), strip_qualifier(title)
    return title_words, title_words if bare_title == title else tuple(normalize_name(bare_title).split())


def get_title_words(mention: EntityMention) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return `split_title` for the article of `mention`, or for its name if the wiki uses that like a title."""
    return split_title(mention.candidate.normalized_name if mention.is_wiki_alias else mention.candidate.title)


def align_title(query: ParsedQuery, mention: EntityMention) -> TitleAlignment:
    """Match the title words that `mention` lacks with the other words of `query`: "steven hawking", "topeka ks"."""
    title_words, bare_words = split_title(mention.candidate.title)
    name_words = mention.candidate.normalized_name.split()
    omitted = [word for word in title_words if word not in name_words]
    indexes, min_similarity = set(range(mention.start, mention.stop)), 1.0
    if not omitted:
        return TitleAlignment(indexes, omitted, min_similarity)
    if query.is_search and mention.start and (count := _count_abbreviated_words(query, mention, title_words)):
        indexes.add(mention.start - 1)
        omitted, min_similarity = omitted[count:], ABBREVIATION_SIMILARITY
    # In a post, only the neighbors of the mention are compared.
    for index in range(len(query.words)) if query.is_search else (mention.start - 1, mention.stop):
        if omitted and index not in indexes and 0 <= index < len(query.words):
            similarity, title_word = max([(_compute_similarity(query.words[index], word), word) for word in omitted])
            if similarity >= MIN_SIMILARITY:
                indexes.add(index)
                omitted.remove(title_word)
                min_similarity = min(min_similarity, similarity)
    omitted = [] if mention.is_wiki_alias else [word for word in omitted if word in bare_words]
    return TitleAlignment(indexes, omitted, min_similarity)


def _count_abbreviated_words(query: ParsedQuery, mention: EntityMention, title_words: tuple[str, ...]) -> int:
    """Return how many leading `title_words` the word before `mention` shortens: "la lakers", "man city"."""
    first_word = mention.candidate.normalized_name.partition(" ")[0]
    leading = title_words[: title_words.index(first_word)] if first_word in title_words else ()
    word, named = query.words[mention.start - 1], leading[leading[:1] == ("the",) :]
    if len(named) > 1:
        return len(leading) * (word.text == "".join([title_word[0] for title_word in named]))
    is_prefix = bool(named) and MIN_PREFIX_CHARS <= len(word.text) < len(named[0]) and named[0].startswith(word.text)
    return len(leading) * (is_prefix and not word.is_stop)


def _compute_similarity(word: QueryWord, title_word: str) -> float:
    """Return the similarity, from 0 to 1, of `word` as a spelling or an abbreviation of `title_word`."""
    if title_word in (word.text, word.stem):
        return 1.0
    if word.is_stop or word.zipf > MAX_MISSPELLING_ZIPF or word.text[0] != title_word[0] or word.text.isdigit():
        return 0.0
    similarity = OSA.normalized_similarity(word.text, title_word)
    letters = iter(title_word)
    is_abbreviation = len(word.text) <= MAX_ABBREVIATION_CHARS and all(letter in letters for letter in word.text)
    return max(similarity, ABBREVIATION_SIMILARITY * is_abbreviation)
