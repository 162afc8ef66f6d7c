"""Tokenization, stemming and stop words."""

import math
import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

import Stemmer

from sidecard.text.resources import load_words

COMBINING_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x1800)) if unicodedata.category(mark)[0] == "M")
"""Combining accents, and the vowel signs of Hebrew, Arabic, Thai and Indic scripts, none of which `\\w` matches."""
_WORD = re.compile(rf"[^\W_]+(?:[{COMBINING_MARKS}]+[^\W_]*)*")
_MARK_SET = frozenset(COMBINING_MARKS)
_SYMBOL = re.compile(r"\W")
_ASCII_BYTES = bytes(range(128))
_ASCII_SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
MAX_REPLACED_CHARACTERS = 40
"""Up to this many distinct characters, one `str.replace` for each is faster than a regular expression."""
MAX_CACHED_TERMS, MAX_CACHED_WORD_CHARS = 300_000, 30
_IDEOGRAPHS_AND_KANA = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_UNSPACED_LETTERS = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")
"""Thai, Lao, Tibetan, Burmese and Khmer."""
_UNSPACED_BLOCKS = re.compile("[\u0e00-\u17ff\u3040-\U0003134f]")
_ACCENT = re.compile("[\u0300-\u036f]")
_thread_stemmers = threading.local()  # A Snowball stemmer is not thread-safe.


def words(text: str) -> list[str]:
    """Return the runs of letters, digits and combining marks in `text`, in lower case."""
    text = text.lower()
    if not text.isascii():
        symbols = set(_SYMBOL.findall(extract_non_ascii(text)))
        if len(symbols) > MAX_REPLACED_CHARACTERS or not _MARK_SET.isdisjoint(symbols):
            return _WORD.findall(text)
        for symbol in symbols:
            text = text.replace(symbol, " ")
    return text.encode().translate(_ASCII_SEPARATORS).decode().split()


def extract_non_ascii(text: str) -> str:
    """Return the non-ASCII characters of `text` in order, ten times as fast as a regular expression finds them."""
    return text.encode(errors="surrogatepass").translate(None, _ASCII_BYTES).decode(errors="surrogatepass")


def count_words(text: str) -> int:
    """Return the number of words in `text`. In scripts without spaces, it is estimated from the character count."""
    if text.isascii() or not _UNSPACED_BLOCKS.search(text):
        return len(text.split())
    text, ideograph_count = _IDEOGRAPHS_AND_KANA.subn("", text)
    text, letter_count = _UNSPACED_LETTERS.subn("", text)
    return len(text.split()) + math.ceil(ideograph_count / 2 + letter_count / 5)


def strip_accents(text: str) -> str:
    """Return `text` without accents, so that Beyoncé equals Beyonce."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", text)
    for accent in set(_ACCENT.findall(extract_non_ascii(text))):
        text = text.replace(accent, "")
    return text


@cache
def get_stop_words(language: str = "en") -> frozenset[str]:
    """Return the function words of `language`; the set is empty for a language without a list."""
    if language == "en":  # The library's English list also contains a thousand content words.
        return frozenset(load_words("stop_words"))
    from stop_words import safe_get_stop_words

    return frozenset(safe_get_stop_words(language))


def stem_words(tokens: Iterable[str], language: str = "en") -> list[str]:
    """Return the Snowball stems of `tokens`, or `tokens` if `language` (a code, or `porter`) has no stemmer."""
    stemmers = vars(_thread_stemmers)
    if language not in stemmers:
        try:
            stemmers[language] = Stemmer.Stemmer(language, 0)  # Its cache is slower than stemming.
        except KeyError:
            stemmers[language] = None
    stems: list[str] = stemmers[language].stemWords(tokens) if stemmers[language] else list(tokens)
    return stems


def terms(text: str, language: str = "en") -> list[str]:
    """Return the index terms of `text`: its stems, without stop words and accents."""
    return list(filter(None, map(_get_term_cache(language).__getitem__, words(text))))


def convert_to_term(word: str, language: str) -> str:
    """Return the index term of the lower-case `word` in `language`, or "" for a stop word."""
    return "" if word in get_stop_words(language) else strip_accents(stem_words((word,), language)[0])


class _TermCache(dict[str, str]):
    """The index term of each word in `language`. It is cleared at `MAX_CACHED_TERMS`."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, word: str) -> str:
        term = convert_to_term(word, self._language)
        if len(self) >= MAX_CACHED_TERMS:
            self.clear()
        if len(word) <= MAX_CACHED_WORD_CHARS:
            self[word] = word if term == word else term
        return term


_get_term_cache = lru_cache(maxsize=8)(_TermCache)
