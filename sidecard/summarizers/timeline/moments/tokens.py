"""Batch tokenization for any language. A word's stem is its first bytes, packed into one integer."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sidecard.summarizers.arrays import BoolArray, IntArray
from sidecard.text import strip_accents, words

type StemArray = NDArray[np.uint64]

LOWER, TITLE, CAPITALS, HASHTAG, NUMBER, SCORE = range(6)
"""The values of `PostTokens.shape`."""
MARKS = "?!:@\x01\x02"
"""The columns of `PostTokens.mark_counts`: questions, exclamations, colons, handles, links and emoji."""
MAX_TEXT_LENGTH = 400
"""Longer posts are truncated to this many characters."""

_ASCII_STEM_BYTES, _MAX_STEM_BYTES = 6, 8
_FIRST_SYMBOL_CODE_POINT, _FIRST_UNSPACED_CODE_POINT = 0x2000, 0x2E80
_URL = re.compile(r"http[^ \0\n]*")
_MARKDOWN_IMAGE = re.compile(r"!\[\w*\]\([^ \0\n]*")
_HANDLE = re.compile(r"@[\w.@-]*")
_NON_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_PUNCTUATION = {**dict.fromkeys("‐‑‒–—−", "-"), **dict.fromkeys("‘’", "'"), **dict.fromkeys("“”«»¡¿…·•", " ")}
_BYTE_MAP = bytes(c if c > 127 else ord(chr(c).lower()) if chr(c).isalnum() else 32 for c in range(256))
"""Maps upper case to lower case and separators to spaces."""
_STEM_MASKS = np.array([(1 << 8 * length) - 1 for length in range(_MAX_STEM_BYTES + 1)], dtype=np.uint64)


class PostTokens(Struct, frozen=True):
    """The words of some posts, without links and handles. `row` is the index of each word's post."""

    row: IntArray
    stem: StemArray
    shape: IntArray
    follows_space: BoolArray
    """Whether only a space separates the word from the previous one."""
    mark_counts: IntArray
    """[post, mark in `MARKS`]"""


def tokenize_texts(texts: Sequence[str]) -> PostTokens:
    """Return the words of `texts`. Scores (`2-1`), decimals and contractions are single words."""
    joined = " \0 ".join([text[:MAX_TEXT_LENGTH].replace("\0", " ") for text in texts])
    joined = _HANDLE.sub("@", _URL.sub("\x01", _MARKDOWN_IMAGE.sub("\x02", joined)).replace("RT @", "@"))
    encoded = f"  {_NON_ASCII.sub(lambda match: _fold_characters(match[0]), joined)} \0{' ' * _MAX_STEM_BYTES}".encode()
    raw = _collapse_elongations(np.frombuffer(encoded, np.uint8))
    lower = np.frombuffer(bytearray(raw.tobytes().translate(_BYTE_MAP)), np.uint8)

    is_digit = raw - np.uint8(ord("0")) < 10
    inner = np.flatnonzero(is_digit[:-2] & is_digit[2:]) + 1
    dashes, points = inner[raw[inner] == ord("-")], inner[(raw[inner] == ord(".")) | (raw[inner] == ord(","))]
    apostrophes = np.flatnonzero(raw == ord("'"))
    apostrophes = apostrophes[(lower[apostrophes + 1] == ord("t")) & (lower[apostrophes - 1] == ord("n"))]
    lower[dashes], lower[points], lower[apostrophes] = ord("-"), ord("."), ord("'")

    is_word = lower != ord(" ")
    boundaries = np.flatnonzero(is_word[1:] != is_word[:-1]) + 1
    starts, stops = boundaries[::2], boundaries[1::2]
    windows: StemArray = np.ndarray(len(lower) - _MAX_STEM_BYTES + 1, "<u8", lower, strides=(1,))
    stem_lengths = np.minimum(stops - starts, np.where(lower[starts] > 127, _MAX_STEM_BYTES, _ASCII_STEM_BYTES))

    shape = _is_upper(raw[starts]) * (TITLE + _is_upper(raw[stops - 1]).astype(np.int8))
    shape[is_digit[starts]] = NUMBER
    shape[starts.searchsorted(dashes) - 1] = SCORE
    shape[raw[starts - 1] == ord("#")] = HASHTAG
    follows_space = (raw[starts - 1] == ord(" ")) & is_word[starts - 2]
    ends = np.flatnonzero(raw == 0)[: len(texts)]

    def count_by_post(offsets: IntArray) -> IntArray:
        return np.diff(offsets.searchsorted(ends), prepend=0)

    row = np.repeat(np.arange(len(texts)), count_by_post(starts))
    mark_counts = np.column_stack([count_by_post(np.flatnonzero(raw == ord(mark))) for mark in MARKS])
    return PostTokens(row, windows[starts] & _STEM_MASKS[stem_lengths], shape, follows_space, mark_counts)


def encode_stems(texts: Iterable[str]) -> StemArray:
    """Return the sorted, distinct stems in `texts`."""
    return np.unique(tokenize_texts(list(texts)).stem)


def decode_stem(stem: int) -> str:
    return stem.to_bytes(_MAX_STEM_BYTES, "little").rstrip(b"\0").decode(errors="ignore")


def spell_stem(stem: int, text: str) -> str:
    """Return the first word of `text` that has `stem`, in lower case, or else the stem itself."""
    prefix = decode_stem(stem)
    if len(prefix.encode()) < _ASCII_STEM_BYTES:
        return next((word for word in words(text) if strip_accents(word) == prefix), prefix)
    return next((word for word in words(text) if strip_accents(word).startswith(prefix)), prefix)


def _collapse_elongations(raw: IntArray) -> IntArray:
    """Return `raw` with each run of three or more equal letters reduced to one, so that `gooooal` is `goal`."""
    folded = raw | 32
    is_repeat = (folded[1:] == folded[:-1]) & (folded[1:] - np.uint8(ord("a")) < 26)
    third_repeats = np.flatnonzero(is_repeat[1:] & is_repeat[:-1]) + 2
    return np.delete(raw, np.concatenate([third_repeats - 1, third_repeats]))


@lru_cache(maxsize=8192)
def _fold_characters(text: str) -> str:
    """Return the non-ASCII `text` without accents. A Chinese or Japanese character becomes a word."""

    def fold_character(char: str) -> str:
        if char.isascii() or char in _PUNCTUATION:
            return _PUNCTUATION.get(char, char)
        if char.isalnum() and ord(char) >= _FIRST_UNSPACED_CODE_POINT:
            return f" {char}"
        return char.lower() if char.isalnum() or ord(char) < _FIRST_SYMBOL_CODE_POINT else "\x02" * (char > "☀") or " "

    return "".join(map(fold_character, strip_accents(text.replace("…", " "))))


def _is_upper(letters: IntArray) -> BoolArray:
    return letters - np.uint8(ord("A")) < 26
