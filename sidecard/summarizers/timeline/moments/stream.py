"""An event's posts as arrays: time steps that follow the stream, and each term's independent uses."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import count

import numpy as np
from msgspec import Struct

from sidecard.moderation.independence import find_originals
from sidecard.records import Post
from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray
from sidecard.summarizers.timeline.moments.tokens import HASHTAG, PostTokens, StemArray, tokenize_texts

MIN_STEP_S = 30.0
WINDOW_STEPS = 4
"""The reports of a moment are the posts in this many steps from its onset."""
MIN_TERM_COUNT = 3

_STEPS_PER_AGE = 300
"""A step lasts at least the event's age divided by this, since long events develop slowly."""
_MIN_STEP_POSTS = 4
_MAX_STEP_STRETCH = 12
"""A step waits for `_MIN_STEP_POSTS` for at most this multiple of its minimum duration."""


class TermUses(Struct, frozen=True):
    """One entry for each term and post that uses it, sorted by term and then by post. A term is a word or a pair."""

    term: IntArray
    row: IntArray
    token: IntArray
    """The index of the term's last word in `PostStream.tokens`."""
    is_independent: BoolArray
    """False in a copy, and if the post's account used the term within the last `WINDOW_STEPS`."""


class PostStream(Struct, frozen=True):
    """No value for a post depends on later posts, so a live event's past does not change."""

    posts: Sequence[Post]
    times: FloatArray
    accounts: IntArray
    """The row of the first post of each post's account, or −1 without an author."""
    steps: IntArray
    step_starts: FloatArray
    step_ends: FloatArray
    """The time by which each step is complete."""
    is_copy: BoolArray
    tokens: PostTokens
    stems: StemArray
    """The sorted vocabulary."""
    word_ids: IntArray
    """The index in `stems` of each token."""
    term_words: IntArray
    """[term, 2]: the indexes in `stems` of a pair's words, or one index twice."""
    uses: TermUses

    def count_step_posts(self) -> FloatArray:
        """Return the number of posts in each step, copies aside."""
        return np.bincount(self.steps, ~self.is_copy).astype(float)


def build_stream(posts: Sequence[Post], start: float) -> PostStream:
    """Return the stream of `posts`, which are in time order and not empty, for an event that began at `start`."""
    times = np.array([post.time for post in posts])
    tokens = tokenize_texts([post.text for post in posts])
    stems, word_ids = np.unique(tokens.stem, return_inverse=True)
    account_ids: dict[str | None, int] = {None: -1}
    accounts = np.array(list(map(account_ids.setdefault, [post.author_id or post.author for post in posts], count())))
    is_prose = tokens.shape != HASHTAG
    is_copy = find_originals(tokens.row[is_prose], tokens.stem[is_prose], accounts) != np.arange(len(posts))
    steps, step_ends = _assign_steps(times, is_copy, start)
    term_words, uses = _index_terms(tokens, word_ids, len(stems), accounts, steps, is_copy)
    step_starts = times[steps.searchsorted(np.arange(len(step_ends)))]
    return PostStream(
        posts, times, accounts, steps, step_starts, step_ends, is_copy, tokens, stems, word_ids, term_words, uses
    )


def _assign_steps(times: FloatArray, is_copy: BoolArray, start: float) -> tuple[IntArray, FloatArray]:
    """Return the step of each post and the end of each step. Steps are longer in a thin or an old stream."""
    all_times, original_times = times.tolist(), times[~is_copy].tolist()
    ends: list[float] = []
    row = 0
    while row < len(all_times):
        time = all_times[row]
        duration_s = max(MIN_STEP_S, abs(time - start) / _STEPS_PER_AGE)
        end = time + _MAX_STEP_STRETCH * duration_s
        if (last := bisect_left(original_times, time) + _MIN_STEP_POSTS - 1) < len(original_times):
            end = min(end, max(time + duration_s, original_times[last] + 0.001))
        ends.append(end)
        row = bisect_left(all_times, end, row + 1)
    step_ends = np.array(ends)
    return step_ends.searchsorted(times, "right"), step_ends


def _index_terms(
    tokens: PostTokens, word_ids: IntArray, word_count: int, accounts: IntArray, steps: IntArray, is_copy: BoolArray
) -> tuple[IntArray, TermUses]:
    """Return the words of each term that at least `MIN_TERM_COUNT` independent posts use, and the uses."""
    is_frequent = (np.bincount(word_ids, minlength=word_count) >= MIN_TERM_COUNT)[word_ids]
    singles = np.flatnonzero(is_frequent)
    seconds = np.flatnonzero(is_frequent[1:] & is_frequent[:-1] & tokens.follows_space[1:]) + 1
    codes = np.concatenate(
        [word_ids[singles] * (word_count + 1), word_ids[seconds - 1] * word_count + word_ids[seconds]]
    )
    # One sort of (code, token) in a single integer is several times as fast as an argsort.
    token_bits = len(word_ids).bit_length()
    keys = np.sort(codes << token_bits | np.concatenate([singles, seconds]))
    codes, token = keys >> token_bits, keys & ((1 << token_bits) - 1)
    row = tokens.row[token]
    is_new_term = np.diff(codes, prepend=-1) != 0
    is_retained = is_new_term | (np.diff(row, prepend=-1) != 0)
    term = is_new_term.cumsum() - 1
    is_retained_term = np.bincount(term, is_retained & ~is_copy[row]) >= MIN_TERM_COUNT
    retained = np.flatnonzero(is_retained & is_retained_term[term])
    term, row, token = (is_retained_term.cumsum() - 1)[term[retained]], row[retained], token[retained]

    is_independent = ~is_copy[row]
    signed = np.flatnonzero(is_independent & (accounts[row] >= 0))
    use_bits = len(row).bit_length()
    keys = np.sort(accounts[row[signed]] << use_bits | signed)
    order = keys & ((1 << use_bits) - 1)
    is_repeat = (np.diff(keys >> use_bits) == 0) & (np.diff(term[order]) == 0)
    is_independent[order[1:][is_repeat & (np.diff(steps[row[order]]) < WINDOW_STEPS)]] = False
    term_words = np.column_stack(np.divmod(codes[is_new_term][is_retained_term], max(word_count, 1)))
    return term_words, TermUses(term, row, token, is_independent)
