"""Count independent reports, so that neither one account nor copies of one text pass for many reporters."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from sidecard.records import Post
from sidecard.text.analysis import words

type _Integers = NDArray[np.integer]

ANONYMOUS_WEIGHT = 0.5
"""The weight of a post without an author, which may come from the same account as any other."""

_NON_PROSE = re.compile(r"https?://\S+|[#@]\w+")
_MAX_TEXT_LENGTH = 600
_MIN_COPY_WORDS = 6
"""Different accounts write shorter texts identically by chance, as in `Touchdown Jets!`."""
_SHINGLE_LENGTH, _MIN_COPIED_RATIO = 4, 0.7
"""A shingle is a run of this many words. A post is a near-copy if earlier posts have this ratio of its shingles."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def get_account(post: Post) -> str | None:
    """Return the key of the account that wrote `post`, or None if the source has no authors."""
    name = post.author_id or post.author
    return f"{post.source}:{name.lower()}" if name else None


def split_prose(text: str) -> list[str]:
    """Return the words of `text` without its links, hashtags and handles, which copies vary freely."""
    return words(_NON_PROSE.sub(" ", text[:_MAX_TEXT_LENGTH]))


def hash_words(word_ids: _Integers) -> NDArray[np.uint64]:
    """Return a hash of each of `word_ids`. The hashes can be summed into an order-independent hash of a text."""
    hashes = (word_ids.astype(np.uint64) + np.uint64(1)) * _HASH_MULTIPLIER
    hashes ^= hashes >> np.uint64(29)
    hashes *= _HASH_MULTIPLIER
    return hashes


def find_originals(rows: _Integers, word_ids: _Integers, accounts: _Integers) -> NDArray[np.intp]:
    """Return, for each post, the row of the earlier post that it nearly copies, or else its own row.

    `word_ids` has the words of all posts in order, `rows` the post of each word, and `accounts` one value per post.
    The ratio is taken of the later post, so one that repeats a short statement and says more is no copy. A text under
    `_MIN_COPY_WORDS` is a copy only of the same words from an equal account. No result depends on a later post.
    """
    post_count, hashes = len(accounts), hash_words(word_ids)
    lengths = np.bincount(rows, minlength=post_count)
    start_count = max(len(rows) - _SHINGLE_LENGTH + 1, 0)
    shingles = hashes[:start_count].copy()
    for offset in range(1, _SHINGLE_LENGTH):
        shingles *= _HASH_MULTIPLIER
        shingles += hashes[offset : offset + start_count]
    is_long = lengths >= _MIN_COPY_WORDS
    is_shingle = (rows[:start_count] == rows[_SHINGLE_LENGTH - 1 :]) & is_long[rows[:start_count]]
    short_rows = np.flatnonzero(~is_long)
    totals, stops = np.append(np.uint64(0), hashes.cumsum()), lengths.cumsum()[short_rows]
    short_hashes = hash_words(
        totals[stops] - totals[stops - lengths[short_rows]] + accounts[short_rows].astype(np.uint64)
    )

    # One sort of (hash, row) in a single integer is several times as fast as an argsort.
    row_mask = np.uint64((1 << post_count.bit_length()) - 1)
    keys = np.concatenate([shingles[is_shingle], short_hashes]) & ~row_mask
    keys |= np.concatenate([rows[:start_count][is_shingle], short_rows]).astype(np.uint64)
    keys.sort()
    repeats = np.flatnonzero((keys[1:] ^ keys[:-1]) <= row_mask) + 1
    first_uses = np.maximum.accumulate((repeats - 1) * (np.diff(repeats, prepend=-1) > 1))
    later_rows, first_rows = ((keys[indexes] & row_mask).astype(np.intp) for indexes in (repeats, first_uses))
    later_rows, first_rows = later_rows[first_rows < later_rows], first_rows[first_rows < later_rows]

    shingle_counts = np.where(is_long, lengths - _SHINGLE_LENGTH + 1, 1)
    is_copy = np.bincount(later_rows, minlength=post_count) >= _MIN_COPIED_RATIO * shingle_counts
    sources = np.zeros(post_count, dtype=np.intp)
    np.maximum.at(sources, later_rows, first_rows)  # The still earlier posts share only common phrases.
    originals = np.where(is_copy, sources, np.arange(post_count))
    while is_copy[originals].any():
        originals = originals[originals]
    return originals


def find_text_originals(texts: Sequence[list[str]], accounts: Sequence[str | None] | None = None) -> list[int]:
    """Return `find_originals` for `texts`, each split by `split_prose`. Without `accounts`, all are from one."""
    word_ids, account_ids = (
        np.fromiter(map(dict[str | None, int]().setdefault, values, count()), np.intp)
        for values in (chain.from_iterable(texts), accounts or [None] * len(texts))
    )
    rows = np.repeat(np.arange(len(texts)), np.fromiter(map(len, texts), np.intp))
    originals: list[int] = find_originals(rows, word_ids, account_ids).tolist()
    return originals


def weigh_reports(posts: Iterable[Post]) -> list[float]:
    """Return the weight of each of `posts` as a report of one fact. A weight depends only on the preceding posts.

    It is 0 for a repost, a near-copy and an account's further posts, `ANONYMOUS_WEIGHT` without an author, else 1.
    """
    posts = list(posts)
    first_posts: dict[str | int, int] = {}
    for index, post in enumerate(posts):
        if not post.is_repost:
            first_posts.setdefault(get_account(post) or index, index)
    indexes, weights = list(first_posts.values()), [0.0] * len(posts)
    accounts = [get_account(posts[index]) for index in indexes]
    for row, original in enumerate(find_text_originals([split_prose(posts[i].text) for i in indexes], accounts)):
        if row == original:
            weights[indexes[row]] = 1.0 if accounts[row] else ANONYMOUS_WEIGHT
    return weights


def compute_required_reports(reporter_count: float, minimum: float = 2.0, scale: float = 0.5) -> float:
    """Return the independent reports that a claim needs where `reporter_count` reporters are posting.

    The result is `scale` · √`reporter_count`, and at least `minimum`: a thin stream keeps its moments.
    """
    return max(minimum, scale * math.sqrt(reporter_count))
