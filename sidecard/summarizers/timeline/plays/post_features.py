"""The features of a game's posts, updated incrementally. No post's features depend on a later post."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from sidecard.moderation.independence import find_originals, get_account, hash_words
from sidecard.records import Post, Side
from sidecard.summarizers.arrays import BoolArray, FloatArray, IntArray
from sidecard.summarizers.timeline.plays.columns import ColumnTable, compute_repeat_delays, expand_ranges, sigmoid
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.reporters import ReporterCounter
from sidecard.summarizers.timeline.plays.reports import extract_reports
from sidecard.summarizers.timeline.plays.score_parser import parse_scores
from sidecard.summarizers.timeline.plays.tokenizer import END, HASHTAG, LINK, TEAM, GameTokenizer, TokenTable
from sidecard.text.posts import strip_repost_prefix

_DEDUPLICATION_WINDOW_S = 300
"""An account, or a short text such as `Touchdown!`, counts once within this interval."""
_SCORE_EXPIRY_S = 600
"""A score that is not mentioned for this long, such as a prediction, counts as new at its next mention."""


class PostColumns(ColumnTable, frozen=True):
    """One entry per element of `PostFeatures.posts`."""

    time: FloatArray
    author_hash: IntArray
    """The row index if the author is unknown."""
    text_hash: IntArray
    """An order-independent hash of the words, excluding tags and links."""
    is_repost: BoolArray


class ProseTable(ColumnTable, frozen=True):
    """The words of each post without tags, links and teams, which copies vary freely."""

    word: IntArray

    def list_texts(self, rows: list[int]) -> list[bytes]:
        """Return the word ids of each of `rows` as bytes, which can be searched for those of another."""
        keys = np.array(rows, self.row.dtype)
        spans = zip(self.row.searchsorted(keys).tolist(), self.row.searchsorted(keys, "right").tolist(), strict=True)
        return [self.word[start:stop].tobytes() for start, stop in spans]


class PostFeatures:
    def __init__(self, model: PlayModel, sides: Sequence[Side]) -> None:
        self.model = model
        self.tokenizer = GameTokenizer(model.lexicon, sides)
        self.posts: list[Post] = []
        """The original posts, and the first repost of each text, which substitutes for a missing original."""
        self._input_posts: list[Post] = []
        self._input_indexes: list[int] = []
        self._first_reposts: dict[str, int] = {}
        self.tokens = self.tokenizer.tokenize_texts([], 0)
        self.mentions = parse_scores(self.tokens, model)
        self.reports = extract_reports(self.tokens, self.mentions, np.zeros(0, dtype=bool), model)
        self.prose = _extract_prose(self.tokens)
        self.rows = self._build_rows([], self.prose, [])
        self._weigh_evidence()

    def update_posts(self, posts: Sequence[Post]) -> int:
        """Replace the input with `posts`, recompute from the first difference, and return the count of reused rows."""
        posts = list(posts)
        prefix_length = _measure_common_prefix(self._input_posts, posts)
        reused = bisect_left(self._input_indexes, prefix_length)
        _truncate_first_occurrences(self._first_reposts, prefix_length)
        indexes = [
            index
            for index, post in enumerate(posts[prefix_length:], prefix_length)
            if not post.is_repost or self._first_reposts.setdefault(post.text, index) == index
        ]
        new_posts = [posts[index] for index in indexes]
        self._input_posts, self._input_indexes[reused:], self.posts[reused:] = posts, indexes, new_posts

        is_repost = [post.is_repost for post in new_posts]
        texts = (strip_repost_prefix(p.text) if flag else p.text for p, flag in zip(new_posts, is_repost, strict=True))
        tokens = self.tokenizer.tokenize_texts(texts, reused)
        mentions = parse_scores(tokens, self.model)
        reports = extract_reports(tokens, mentions, np.array(is_repost, bool), self.model)
        prose = _extract_prose(tokens)
        self.rows = self.rows[:reused] + self._build_rows(new_posts, prose, is_repost)
        self.prose = self.prose.slice_rows(0, reused) + prose
        self.tokens = self.tokens.slice_rows(0, reused) + tokens
        self.mentions = self.mentions.slice_rows(0, reused) + mentions
        self.reports = self.reports.slice_rows(0, reused) + reports
        self._weigh_evidence()
        return reused

    def find_reports(self, kind: int, start: float, end: float) -> IntArray:
        """Return the indexes of the reports of `kind` with `start` <= time <= `end`."""
        first, stop = self.report_times.searchsorted(start), self.report_times.searchsorted(end, "right")
        return first + np.flatnonzero(self.reports.kind[first:stop] == kind)

    def find_reporter_rows(self, kind: int, start: float, end: float) -> IntArray:
        """Return the rows of the independent reports of `kind` with `start` <= time <= `end`."""
        indexes = self.find_reports(kind, start, end)
        return self.reports.row[indexes[self.is_independent_report[indexes]]]

    def get_report_tokens(self, report_indexes: IntArray) -> tuple[TokenTable, IntArray]:
        """Return the tokens of these reports, and for each token its report's position in `report_indexes`."""
        rows = self.reports.row[report_indexes].astype(self.tokens.row.dtype)
        indexes, owners = expand_ranges(self.tokens.row.searchsorted(rows), self.tokens.row.searchsorted(rows, "right"))
        return self.tokens[indexes], owners

    def list_words(self, row: int) -> list[int]:
        """Return the word ids of the post at `row`."""
        word_ids: list[int] = self.tokens.word[self.token_offsets[row] : self.token_offsets[row + 1] - 1].tolist()
        return word_ids

    def _build_rows(self, posts: list[Post], prose: ProseTable, is_repost: list[bool]) -> PostColumns:
        """Return the columns of the new `posts`, which have `prose`."""
        first = len(self.posts) - len(posts)
        text_hash = np.zeros(len(posts), dtype=np.uint64)
        np.add.at(text_hash, prose.row - first, hash_words(prose.word))
        authors = [hash(account) if (account := get_account(post)) else n for n, post in enumerate(posts, first)]
        rows, times = np.arange(first, len(self.posts)), np.array([post.time for post in posts], dtype=float)
        return PostColumns(
            rows, times, np.array(authors, dtype=np.int64), text_hash.view(np.int64), np.array(is_repost, bool)
        )

    def _weigh_evidence(self) -> None:
        """Mark the independent reports and score mentions, so that one account or one copied text counts once."""
        self.token_offsets: list[int] = [0, *(np.flatnonzero(self.tokens.form == END) + 1).tolist()]
        """The index of each row's first token, and then the token count."""
        self.report_times, self.mention_times = self.rows.time[self.reports.row], self.rows.time[self.mentions.row]
        self.originals = find_originals(self.prose.row, self.prose.word, self.rows.row)
        """For each row, the row that it nearly copies, or itself."""
        is_anonymous = self.rows.author_hash == self.rows.row
        is_repeat = compute_repeat_delays(self.rows.text_hash, self.rows.time) < _DEDUPLICATION_WINDOW_S
        self.is_duplicate = ((is_anonymous & is_repeat) | (self.originals != self.rows.row)) & ~self.rows.is_repost
        """Whether a row adds nothing to a reaction. A text's first repost does: another account chose to relay it."""
        self.is_independent_report = self._is_independent(self.reports.row, self.reports.kind, _DEDUPLICATION_WINDOW_S)
        rows = self.rows
        self.reporters = ReporterCounter(rows.time, rows.author_hash, rows.author_hash != rows.row, rows.is_repost)
        self.report_weights = self.reporters.weights[self.reports.row] * self.is_independent_report
        self.report_probability = sigmoid(self.reports.log_odds) * self.report_weights
        score_keys = self.mentions.score_key
        is_new = compute_repeat_delays(score_keys, self.mention_times) > _SCORE_EXPIRY_S
        order = score_keys.argsort(kind="stable")
        first_mentions = order[np.maximum.accumulate(np.where(is_new[order], np.arange(len(order)), 0))]
        self.score_ages = np.empty(len(order))
        """For each mention, the seconds since its score was new."""
        self.score_ages[order] = self.mention_times[order] - self.mention_times[first_mentions]
        self.is_independent_mention = self._is_independent(self.mentions.row, score_keys, np.inf)
        # A score's first mention always counts, since automated accounts reuse one template for every score.
        self.is_independent_mention[np.unique(score_keys, return_index=True)[1]] = True

    def _is_independent(self, rows: IntArray, topics: IntArray, author_window_s: float) -> BoolArray:
        """Mask the `rows` that are not copies and do not repeat a recent author or text within equal `topics`."""
        author_delay, text_delay = (
            compute_repeat_delays(hashes[rows] * 65537 + topics, self.rows.time[rows])
            for hashes in (self.rows.author_hash, self.rows.text_hash)
        )
        is_original: BoolArray = self.originals[rows] == rows
        return is_original & (author_delay >= author_window_s) & (text_delay >= _DEDUPLICATION_WINDOW_S)


def _extract_prose(tokens: TokenTable) -> ProseTable:
    is_word = (tokens.shape < HASHTAG) & (tokens.form != LINK) & (tokens.form != END) & (tokens.form != TEAM)
    indexes = np.flatnonzero(is_word | (tokens.value >= 0))
    return ProseTable(tokens.row[indexes], tokens.word[indexes])


def _measure_common_prefix(old: list[Post], new: list[Post]) -> int:
    """Return the length of the common prefix of `old` and `new`. Comparing blocks first keeps the loop in C."""
    length, block_size = min(len(old), len(new)), 512
    blocks = (slice(start, min(start + block_size, length)) for start in range(0, length, block_size))
    start = next((block.start for block in blocks if old[block] != new[block]), length)
    return next((index for index in range(start, length) if old[index] != new[index]), length)


def _truncate_first_occurrences[Key](first_indexes: dict[Key, int], stop: int) -> None:
    """Remove the items of `first_indexes` whose value is >= `stop`. Values ascend in insertion order."""
    while first_indexes and first_indexes[next(reversed(first_indexes))] >= stop:
        first_indexes.popitem()
