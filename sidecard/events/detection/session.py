"""The state of the detection in one session: a part of the stream that has no long gap."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from sidecard.events.detection.corpus import Indices, PostCorpus
from sidecard.events.detection.game_windows import EventWindow
from sidecard.events.detection.lexicon import CorpusLexicon
from sidecard.events.detection.matchups import TeamPair
from sidecard.events.detection.sports import SportSignals
from sidecard.events.detection.topics import PostTopic
from sidecard.profiles.loader import SportProfile
from sidecard.records import Post

REPORTER_SCALE = 0.15
"""An event needs a minimum of accounts, plus this multiple of the square root of the stream's posts in its time."""
MAX_CLAIMED_RATIO = 0.35
"""A candidate with more of its posts in events already found is part of those."""
RELATED_TERM_COUNT, MIN_RELATED_RATIO = 15, 0.3


class RecurrenceTest(Struct, frozen=True):
    """The least excess of early recurrences over chance: as a ratio, and in standard deviations."""

    min_ratio: float
    min_deviations: float


class FoundEvent(Struct, frozen=True, eq=False):
    topic: PostTopic
    window: EventWindow
    rows: Indices
    """The independent rows in the window."""
    sport: str | None = None
    teams: TeamPair | None = None
    peak_count: int = 0
    """The rows in the busiest hour, or 0 for a game."""


class SessionState:
    """A session's posts and the events found so far. Each event claims its rows, so that it is found once."""

    def __init__(self, posts: Sequence[Post], now: float, profiles: Sequence[SportProfile]) -> None:
        self.corpus, self.now = PostCorpus(posts), now
        self.lexicon, self.signals = CorpusLexicon(self.corpus), SportSignals(self.corpus, profiles)
        self.is_available = self.corpus.is_independent.copy()
        """The independent rows that no event has claimed."""
        self.is_examined = np.zeros(len(self.corpus), bool)
        """The rows that talk about a game but are in none. No other event is sought in them."""
        self.events: list[FoundEvent] = []

    def select_rows(self, topic: PostTopic, start: float, end: float) -> Indices:
        """Return the unclaimed independent rows of `topic` from the time `start` to `end`."""
        row_range = self.corpus.get_row_range(start, end)
        is_selected = self.is_available[row_range.start : row_range.stop]
        if not topic.is_thread:
            is_selected = is_selected & self.corpus.match_rows(topic.terms, row_range)
        return np.flatnonzero(is_selected) + row_range.start

    def has_reporters(self, topic: PostTopic, start: float, window: EventWindow, min_count: float) -> bool:
        """Return whether enough accounts wrote about `topic` from `start` to the end of `window`."""
        end = self.now if window.live else window.end
        required = min_count + REPORTER_SCALE * math.sqrt(len(self.corpus.get_row_range(start, end)))
        return self.corpus.count_reporters(self.select_rows(topic, start, end)) >= required

    def has_recurrence(self, rows: Indices, test: RecurrenceTest) -> bool:
        """Return whether any prefix of `rows` passes `test`, so that later posts cannot withdraw an event."""
        observed, expected = (counts.cumsum() for counts in self.lexicon.measure_recurrence(rows))
        is_significant = observed - expected >= test.min_deviations * np.sqrt(expected + 5)
        return bool((is_significant & (observed >= test.min_ratio * expected)).any())

    def are_related(self, first: FoundEvent, second: FoundEvent, min_ratio: float) -> bool:
        """Return whether either event's posts use a main name of the other at `min_ratio` of the other's rate."""
        for event, other in ((first, second), (second, first)):
            # The posts that both events share were claimed by one of them, and must count for the other too.
            row_range = self.corpus.get_row_range(other.window.start, other.window.end)
            rows = np.flatnonzero(self.corpus.match_rows(other.topic.terms, row_range)) + row_range.start
            rows = np.union1d(rows[self.corpus.is_independent[rows]], other.rows)
            terms, counts = self.lexicon.find_key_terms(event.rows, RELATED_TERM_COUNT)
            is_name = self.lexicon.is_name[terms] & np.array(
                [self.corpus.terms[term] not in self.signals.all_terms for term in terms], bool
            )
            is_main = is_name & (counts >= counts[is_name].max(initial=0) / 2)
            rates = self.corpus.count_terms(rows)[terms[is_main]] / len(rows)
            if (rates >= min_ratio * counts[is_main] / len(event.rows)).any():
                return True
        return False

    def record_event(self, event: FoundEvent, margin_s: float) -> None:
        """Keep `event`, and claim its posts up to `margin_s` around it."""
        self.events.append(event)
        self.is_available[self.select_rows(event.topic, event.window.start - margin_s, event.window.end + margin_s)] = (
            False
        )
