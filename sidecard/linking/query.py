"""Tokenization of a post or a search query for linking, and the word classes of its tokens."""

import html
import re
import unicodedata
from functools import cache, lru_cache
from itertools import islice, pairwise

from msgspec import Struct

from sidecard.linking.spelling import split_concatenation
from sidecard.linking.word_frequencies import load_word_frequencies
from sidecard.text import get_stop_words, stem_words, strip_accents, words
from sidecard.text.resources import load_word_list

MAX_WORDS = 64
"""Later words are ignored."""
MAX_TAG_CHARS = 60
MAX_SEARCH_WORDS = 9
MIN_SENTENCE_WORDS = 6
WORD_CACHE_SIZE = 16_384
_URL = re.compile(r"(?:https?:/|www\.)\S*", re.IGNORECASE)
_TOKEN = re.compile(rf"(?<!\w)([#@])\w{{1,{MAX_TAG_CHARS}}}|[^\W_]+")
_UNCLEAN = re.compile(rf"{_URL.pattern}|&#?\w+;|.[\u0300-\u036f]+|[^\x00-\x7f]", re.IGNORECASE)
_NON_WORD = re.compile(r"[^\w\x00-\x7f]")
_SYMBOLS = re.compile(r"(?:\+\+?|#)(?![\w+#])")
_NAME_SEPARATOR = re.compile(r"\s*[-–&'’.:,/]?\s*")
_POST_SYNTAX = re.compile(r"(?<!\w)[#@]\w|\|")
_PROSE = re.compile(r"!|\w{4}[.?] \w|\w{4}\.\s*$")
_SENTENCE_END = re.compile(r'[.!?:|"“\n]')


class QueryWord(Struct, frozen=True, gc=False):
    text: str
    """In lower case, without accents."""
    original: str
    stem: str
    zipf: float
    is_stop: bool
    sigil: str
    """`#` or `@` for a word of a hashtag or a handle; otherwise empty."""
    token_index: int
    """The same for all words of one hashtag or handle."""
    separator: str
    """The characters between the previous word and this one."""
    offset: int
    """The index of `original` in `ParsedQuery.text`."""
    symbols: str
    """The symbols that end a name such as "C++" or "C#"."""
    is_capitalized: bool
    starts_sentence: bool
    can_continue_name: bool
    """Whether one name may contain both the previous word and this one."""


class ParsedQuery(Struct, frozen=True):
    text: str
    language: str
    words: tuple[QueryWord, ...]
    has_post_syntax: bool
    """The text contains a hashtag, a handle or a URL."""
    is_prose: bool
    """The text contains the end of a sentence."""
    is_search: bool
    """The text is a short search query, as opposed to a post or a sentence."""
    word_texts: frozenset[str]

    @property
    def key(self) -> str:
        """The whole text as a key of the name table."""
        return "".join(word.text for word in self.words)

    def find_class_words(self, *class_names: str) -> set[int]:
        """Return the indexes of the words that are part of a word or phrase in one of `class_names`."""
        phrases = _index_class_phrases(class_names, self.language)
        indexes: set[int] = set()
        if phrases.keys().isdisjoint(self.word_texts):
            return indexes
        texts = [word.text for word in self.words]
        for start, text in enumerate(texts):
            for phrase in phrases.get(text, ()):
                if texts[start : start + len(phrase)] == phrase:
                    indexes.update(range(start, start + len(phrase)))
        return indexes


def clean_text(text: str) -> str:
    """Return `text` in NFKC, with HTML entities decoded and each URL replaced by `|`."""
    return _URL.sub(" | ", unicodedata.normalize("NFKC", html.unescape(text)))


def align_clean_text(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Return `text` cleaned like `clean_text`, and for each character of the result, its source range in `text`."""
    pieces, ranges, end = [], list[tuple[int, int]](), 0
    for match in _UNCLEAN.finditer(text):
        cleaned = clean_text(match[0])
        pieces += [text[end : match.start()], cleaned]
        ranges += [*pairwise(range(end, match.start() + 1)), *[match.span()] * len(cleaned)]
        end = match.end()
    return "".join([*pieces, text[end:]]), [*ranges, *pairwise(range(end, len(text) + 1))]


def parse_query(text: str, language: str) -> ParsedQuery:
    """Clean and tokenize the first `MAX_WORDS` words of `text` in `language`."""
    return tokenize_text(clean_text(text), language)


def tokenize_text(text: str, language: str) -> ParsedQuery:
    """Tokenize `text`, which is clean, splitting hashtags, handles and a search's concatenations into words."""
    frequencies, stop_words = load_word_frequencies(language), get_stop_words(language)
    matches = list(islice(_TOKEN.finditer(_mask_vowel_signs(text)), MAX_WORDS))
    has_post_syntax, is_prose = bool(_POST_SYNTAX.search(text)), bool(_PROSE.search(text))
    is_search = len(matches) <= MAX_SEARCH_WORDS and not has_post_syntax and not is_prose
    query_words: list[QueryWord] = []
    end = 0
    for token_index, match in enumerate(matches):
        separator, sigil = text[end : match.start()] if token_index else "\n", match[1] or ""
        offset, end = match.start() + len(sigil), match.end()
        token, symbols = text[offset:end], _SYMBOLS.match(text, end)
        if sigil:
            originals = frequencies.split_hashtag(token)
        else:
            originals = split_concatenation(token, language) if is_search else [token]
        for original in originals:
            offset = text.index(original, offset)
            query_words.append(
                QueryWord(
                    *_analyze_word(original, language),
                    original.lower() in stop_words,
                    sigil,
                    token_index,
                    separator,
                    offset,
                    symbols[0] if symbols and not sigil and offset + len(original) == end else "",
                    original[0].isupper(),
                    separator != " " and _SENTENCE_END.search(separator) is not None,
                    separator == " " or _NAME_SEPARATOR.fullmatch(separator) is not None,
                )
            )
            separator, offset = "", offset + len(original)
        if len(query_words) >= MAX_WORDS:
            break
    is_search = is_search and not _is_sentence(query_words)
    word_texts = frozenset([word.text for word in query_words])
    return ParsedQuery(text, language, tuple(query_words), has_post_syntax, is_prose, is_search, word_texts)


def is_reposted_account(query: ParsedQuery, word: QueryWord) -> bool:
    """Return whether `word` is in the handle that follows "RT" or "via" in `query`."""
    return word.sigil == "@" and any(
        other.text in ("rt", "via") and other.token_index == word.token_index - 1 for other in query.words
    )


@cache
def load_word_class(name: str, language: str) -> frozenset[str]:
    """Return the class `name` of `data/word_classes.txt`, which is English only. `_` joins the words of a phrase."""
    lines = [line.split() for line in load_word_list("word_classes")] if language == "en" else []
    return frozenset(member for label, *members in lines if label == f"{name}:" for member in members)


@cache
def _index_class_phrases(class_names: tuple[str, ...], language: str) -> dict[str, list[list[str]]]:
    """Return the members of `class_names` as lists of words, keyed by their first word."""
    phrases: dict[str, list[list[str]]] = {}
    for phrase in (member.split("_") for name in class_names for member in load_word_class(name, language)):
        phrases.setdefault(phrase[0], []).append(phrase)
    return phrases


@lru_cache(WORD_CACHE_SIZE)
def _analyze_word(original: str, language: str) -> tuple[str, str, str, float]:
    """Return the `text`, `original`, `stem` and `zipf` of a `QueryWord`."""
    word = original.lower()
    (stem,) = stem_words([word], language)
    return strip_accents(word), original, strip_accents(stem), load_word_frequencies(language).get_zipf(word)


def _is_sentence(query_words: list[QueryWord]) -> bool:
    """Return whether `query_words` have the stop words and capitals of a sentence, although it has no period."""
    return (
        len(query_words) >= MIN_SENTENCE_WORDS
        and query_words[0].is_capitalized
        and sum(word.is_stop and word.original.islower() for word in query_words[1:]) >= 2
        and any(word.is_capitalized for word in query_words[1:])
    )


def _mask_vowel_signs(text: str) -> str:
    """Replace each combining vowel sign in `text` (as in Devanagari) by a letter, since `\\w` does not match it."""
    return (
        text
        if text.isascii()
        else _NON_WORD.sub(lambda sign: "a" if len(words(f"a{sign[0]}a")) == 1 else sign[0], text)
    )
