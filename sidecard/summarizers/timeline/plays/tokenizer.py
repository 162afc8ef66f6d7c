"""Batch tokenization of posts into arrays of word ids."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count, islice, repeat

import numpy as np

from sidecard.records import Side
from sidecard.summarizers.arrays import BoolArray, IntArray
from sidecard.summarizers.timeline.plays.columns import ColumnTable
from sidecard.summarizers.timeline.plays.trie import PhraseTrie
from sidecard.text import get_stop_words, strip_accents

RESERVED_WORDS = ("{other}", "{end}", "{team}", "{number}", "{tag}", "{name}", "http", "?", *"0123456789")
"""The first entries of every lexicon. An entry in braces represents a word class."""
OTHER, END, TEAM, NUMBER, TAG, NAME, LINK, QUESTION = range(8)

LOWER, TITLE, CAPITALS, HASHTAG, HANDLE = range(5)
"""The values of `TokenTable.shape`."""

_WORD_CLASSES = np.array([OTHER, NAME, OTHER, TAG, TAG], dtype=np.int32)
"""By shape, the form of a word that is not in the lexicon."""

_MAX_TEXT_LENGTH = 600
"""Longer posts are truncated to this many characters."""
_MAX_CODE_LENGTH = 3
"""An alias up to this length, such as `NO`, matches only in upper case or as a tag."""
_MIN_SUBSTRING_LENGTH = 5
"""An alias of at least this length also matches inside a hashtag or handle."""

_URL = re.compile(r"https?:/\S*")
_NON_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
"""Unlike a pattern that starts with a repetition, this one lets the engine skip to its first character."""
_SCORE_SEPARATOR = re.compile(r"(\d)(?:(?<![\d:]\d):(?=\d\b(?!:\d))|(?: ?[xX] ?| a )(?=\d{1,3}\b(?![.,:]\d)))")
"""Of `1:3`, `1 x 3` and `3 a 1`. A time has two digits after its colon."""
_NUMBER_VALUES = {b"%d" % number: number for number in range(1000)}
_DASHES = "‐‑‒–—−"
_BYTE_MAP = bytes(c if c > 127 or c in b"?\0" else ord(chr(c).lower()) if chr(c).isalnum() else 32 for c in range(256))
"""Maps upper case to lower case and separators to spaces."""


class TokenTable(ColumnTable, frozen=True):
    """The tokens of each post, followed by an `END` token."""

    word: IntArray
    """The word id in this game's vocabulary."""
    form: IntArray
    """The lexicon id. Teams, numbers, tags and out-of-lexicon words have the id of their word class."""
    shape: IntArray
    side: IntArray
    """1 for a name of the first side, −1 for a name of the second, else 0."""
    value: IntArray
    """The value of a number up to 999, else −1."""
    byte_before: IntArray
    byte_after: IntArray


@lru_cache(maxsize=4096)
def split_phrase(phrase: str) -> tuple[str, ...]:
    """Return the words of `phrase`, normalized like those of a post."""
    return tuple(_encode_text(_fold_text(phrase)).tobytes().translate(_BYTE_MAP).decode().split())


class GameTokenizer:
    """Assigns ids to one game's words in order of occurrence. The words of `lexicon` have the lowest ids."""

    def __init__(self, lexicon: Sequence[str], sides: Sequence[Side]) -> None:
        self._lexicon_size = len(lexicon)
        self.vocabulary = list(map(str.encode, lexicon))
        self._word_ids = defaultdict(count(len(lexicon)).__next__, zip(self.vocabulary, count()))
        self._word_ids[b"\0"] = self._word_ids.pop(RESERVED_WORDS[END].encode())
        self._values = _parse_numbers(self.vocabulary)
        signs = {
            split_phrase(alias): sign
            for sign, side in zip((1, -1), sides, strict=False)
            for alias in (side.name, *side.aliases)
            if split_phrase(alias) and alias.lower() not in get_stop_words()
        }
        self.alias_words = {word for alias in signs for word in alias}
        self._alias_trie = PhraseTrie([tuple(self._word_ids[word.encode()] for word in alias) for alias in signs])
        self._alias_signs = np.array(list(signs.values()), dtype=np.int8)
        self._alias_lengths = np.array([len(alias) for alias in signs], dtype=np.intp)
        self._alias_is_code = np.array([len("".join(alias)) <= _MAX_CODE_LENGTH for alias in signs], dtype=bool)
        self._substring_aliases = [
            (alias[0].encode(), sign)
            for alias, sign in signs.items()
            if len(alias) == 1 and len(alias[0]) >= _MIN_SUBSTRING_LENGTH
        ]
        self._tag_signs: dict[int, int] = {}

    def tokenize_texts(self, texts: Iterable[str], first_row: int) -> TokenTable:
        """Return the tokens of `texts`, whose rows are numbered from `first_row`."""
        joined = " \0 ".join([*(_fold_text(text[:_MAX_TEXT_LENGTH]).replace("\0", " ") for text in texts), ""])
        joined = _SCORE_SEPARATOR.sub(r"\1-", _URL.sub(" http ", joined))
        raw = _encode_text(f" {joined}  ")
        translated = raw.tobytes().translate(_BYTE_MAP)
        pieces = translated.split()
        word = np.fromiter(map(self._word_ids.__getitem__, pieces), np.int32, len(pieces))
        new_words = list(islice(reversed(self._word_ids), len(self._word_ids) - len(self.vocabulary)))[::-1]
        self.vocabulary += new_words
        self._values = np.concatenate([self._values, _parse_numbers(new_words)])

        boundaries = np.flatnonzero(np.diff(np.frombuffer(translated, np.uint8) != 32))
        gaps, lasts = boundaries.reshape(-1, 2).T.copy()  # The offsets before each word, and of its last byte.
        byte_before, value = raw.take(gaps), self._values.take(word)
        shape = _is_upper(raw[1:].take(gaps)) * (TITLE + _is_upper(raw[2:].take(gaps)).astype(np.int8))
        shape[byte_before == ord("#")], shape[byte_before == ord("@")] = HASHTAG, HANDLE
        side, is_continuation = self._match_sides(word, shape)

        form = np.where(word < self._lexicon_size, word, _WORD_CLASSES.take(shape))
        form[value > 9], form[side != 0] = NUMBER, TEAM
        lengths = np.diff(np.flatnonzero(word == END), prepend=-1)
        row = np.repeat(np.arange(first_row, first_row + len(lengths), dtype=np.int32), lengths)
        tokens = TokenTable(row, word, form, shape, side, value, byte_before, raw[1:].take(lasts))
        return tokens[np.flatnonzero(~is_continuation)]

    def is_team_tag(self, word_id: int) -> bool:
        """Return whether `word_id` has occurred as a hashtag or handle that contains one side's name."""
        return bool(self._tag_signs.get(word_id))

    def _match_sides(self, word: IntArray, shape: IntArray) -> tuple[IntArray, BoolArray]:
        """Return the side that each `word` names, and a mask of the words that continue the preceding team name."""
        side = np.zeros(len(word), dtype=np.int8)
        tag_indexes = np.flatnonzero(shape >= HASHTAG)
        tags = word[tag_indexes].tolist()
        for tag in set(tags).difference(self._tag_signs):
            # `#GoJets` has a side; in `#JetsSteelers` the two signs cancel.
            self._tag_signs[tag] = sum({sign for name, sign in self._substring_aliases if name in self.vocabulary[tag]})
        side[tag_indexes] = list(map(self._tag_signs.__getitem__, tags))
        starts, aliases = self._alias_trie.find_matches(word)
        is_valid = ~self._alias_is_code[aliases] | (shape[starts] >= CAPITALS)
        starts, aliases = starts[is_valid], aliases[is_valid]
        for offset in range(self._alias_lengths.max(initial=0)):
            is_longer = self._alias_lengths[aliases] > offset
            side[starts[is_longer] + offset] = self._alias_signs[aliases[is_longer]]
        is_continuation = np.zeros(len(word), dtype=bool)
        is_continuation[1:] = (side[1:] != 0) & (side[1:] == side[:-1])
        return side, is_continuation


def _fold_text(text: str) -> str:
    """Return `text` without accents or emoji."""
    return text if text.isascii() else _NON_ASCII.sub(lambda match: _fold_characters(match[0]), text)


def _encode_text(text: str) -> IntArray:
    """Return `text` as UTF-8, with spaces around `?`, and with `gooooal` reduced to `goal`."""
    raw = np.frombuffer(text.encode().replace(b"?", b" ? "), np.uint8)
    lower = raw | 32
    is_repeat = lower[1:] == lower[:-1]
    third_repeats = np.flatnonzero(is_repeat[1:] & is_repeat[:-1]) + 2
    third_repeats = third_repeats[lower[third_repeats] - np.uint8(ord("a")) < 26]
    return np.delete(raw, np.concatenate([third_repeats - 1, third_repeats]))


@lru_cache(maxsize=4096)
def _fold_characters(text: str) -> str:
    characters = ("-" if char in _DASHES else char for char in strip_accents(text))
    return "".join(char if char.isascii() else char.lower() if char.isalnum() else " " for char in characters)


def _is_upper(letters: IntArray) -> BoolArray:
    return (letters >= ord("A")) & (letters <= ord("Z"))


def _parse_numbers(words: list[bytes]) -> IntArray:
    return np.fromiter(map(_NUMBER_VALUES.get, words, repeat(-1)), np.int16, len(words))
