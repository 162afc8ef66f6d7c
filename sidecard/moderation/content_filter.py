"""The content filter for public pages: rejects profanity, slurs, spam, contact details and links to live streams."""

import re
import unicodedata
from functools import cache, lru_cache

from sidecard.moderation.contact_details import has_contact_details
from sidecard.records import Post
from sidecard.text import strip_accents, words
from sidecard.text.resources import load_word_list, load_words

MAX_TAG_COUNT = 7
"""A post with more hashtags and mentions than this is spam."""

_URL = re.compile(
    r"(?:https?://|www\.)\S+|(?<![\w-])[\w-]++\.(?:com|net|org|tv|ly|xyz|live|stream|info|io|me|cc)\b\S*", re.I
)
_SPAM_URL = re.compile(r"stream|watch-?(?:live|free|online)|live-?(?:tv|hd)|iptv|porn|casino", re.I)
_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_CAMEL_CASE_WORD = re.compile(r"\b\w*[a-z][A-Z]\w+")
_REPEAT = re.compile(r"(.)\1+")
_LONG_REPEAT = re.compile(r"(.)\1\1+")
_SPACED_LETTERS = re.compile(r"\b(?:[a-z][ ._-]){2,}[a-z]\b")
_MASKED_WORD = re.compile(
    r"[a-z]\*\*+[a-z]|\b[a-z]{1,4}(?:\*+[a-z]|\*\*|[*#@$%&!]*[*#@$%&]{2}[*#@$%&!]*)|\bf\*|\bf[-_'’]+(?:ing?|n|ck|k|ed)\b"
)
_LEETSPEAK_WORD = re.compile(r"(?<![a-z])[a-z]++[0134$!@]++[a-z]+|\b[a-z]+[$5]{2}|\$[a-z]+")
_LEETSPEAK_LETTERS = str.maketrans("01345$!@", "oieassia")
_CYRILLIC_HOMOGLYPHS = str.maketrans("асеіорѕухк", "aceiopsyxk")


def is_displayable_text(text: str) -> bool:
    """Return whether `text` is free of spam, profanity and contact details."""
    urls = _URL.findall(text)
    prose = _URL.sub(" ", text) if urls else text
    return not (_is_spam(prose, urls) or _has_profanity(prose) or has_contact_details(text))


def is_displayable_post(post: Post) -> bool:
    """Return whether the text of `post` is displayable and its author's handle is free of profanity."""
    return is_displayable_text(post.text) and not (post.author and _has_profanity(post.author))


def find_slurs(text: str) -> frozenset[str]:
    """Return the slurs in `text`, in lower case. One that is disguised is returned in plain letters."""
    return frozenset(word for word in _list_word_variants(*_normalize_text(text)) if _is_blocked_word(word, ("slurs",)))


def _is_spam(prose: str, urls: list[str]) -> bool:
    if prose.count("#") + prose.count("@") > MAX_TAG_COUNT or any(map(_SPAM_URL.search, urls)):
        return True
    tokens, phrases = words(prose), _load_spam_phrases()
    padded = f" {' '.join(tokens)} "
    candidates = (entry for word in phrases.keys() & tokens for entry in phrases[word])
    return any(phrase in padded for phrase, requires_url in candidates if urls or not requires_url)


def _has_profanity(text: str) -> bool:
    if "\N{REVERSED HAND WITH MIDDLE FINGER EXTENDED}" in text:
        return True
    text, lower = _normalize_text(text)
    return bool(_MASKED_WORD.search(lower)) or any(map(_is_blocked_word, _list_word_variants(text, lower)))


def _normalize_text(text: str) -> tuple[str, str]:
    """Return `text` in Latin letters without accents, and that in lower case without the allowed phrases."""
    if not text.isascii():
        visible = "".join(char for char in text if unicodedata.category(char) != "Cf")
        text = strip_accents(visible).translate(_CYRILLIC_HOMOGLYPHS)
    return text, _compile_allowed_phrases().sub(" ", text.lower())


def _list_word_variants(text: str, lower: str) -> set[str]:
    variants = [
        lower,
        *(_CASE_BOUNDARY.sub(" ", word).lower() for word in _CAMEL_CASE_WORD.findall(text)),
        *(word.translate(_LEETSPEAK_LETTERS) for word in _LEETSPEAK_WORD.findall(lower)),
        *("".join(words(letters)) for letters in _SPACED_LETTERS.findall(lower)),
    ]
    return set(words(" ".join(variants)))


@lru_cache(maxsize=1 << 15)
def _is_blocked_word(word: str, list_names: tuple[str, ...] = ("blocked_words", "slurs")) -> bool:
    word = word.strip("0123456789")
    exact, prefixes, suffixes, substrings = _load_blocked_words(list_names)
    spellings = {word}
    if _REPEAT.search(word):
        if substrings.search(_REPEAT.sub(r"\1", word)):
            return True
        spellings |= {_LONG_REPEAT.sub(r"\1\1", word), _LONG_REPEAT.sub(r"\1", word)}
    return any(
        spelling in exact or spelling.startswith(prefixes) or spelling.endswith(suffixes) or substrings.search(spelling)
        for spelling in spellings
    )


@cache
def _load_blocked_words(
    list_names: tuple[str, ...],
) -> tuple[frozenset[str], tuple[str, ...], tuple[str, ...], re.Pattern[str]]:
    """Return the entries of `list_names` that match a whole word, a prefix, a suffix and a substring."""
    entries = [entry for name in list_names for entry in load_words(name)]
    exact, prefixes, suffixes, substrings = (
        tuple(entry.strip("*") for entry in entries if (entry[0] == "*", entry[-1] == "*") == wildcards)
        for wildcards in ((False, False), (False, True), (True, False), (True, True))
    )
    return frozenset(exact), prefixes, suffixes, re.compile("|".join(map(re.escape, substrings)))


@cache
def _compile_allowed_phrases() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, load_word_list('allowed_phrases')))})\b")


@cache
def _load_spam_phrases() -> dict[str, list[tuple[str, bool]]]:
    """Return (space-padded phrase, whether it counts only in a post with a URL), indexed by first word."""
    phrases: dict[str, list[tuple[str, bool]]] = {}
    for entry in load_word_list("spam_phrases"):
        tokens = words(entry)
        phrases.setdefault(tokens[0], []).append((f" {' '.join(tokens)} ", entry.endswith("+")))
    return phrases
