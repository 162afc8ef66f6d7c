"""Detection of the events that no pair of sides leads to: shows, news, and games of unknown teams."""

import math

import numpy as np
from msgspec.structs import replace

from sidecard.events.detection.bursts import DAY, HOUR, MAX_DURATION_S, MAX_RISE_S, PostBurst, count_hours, find_burst
from sidecard.events.detection.corpus import Indices
from sidecard.events.detection.game_finder import GameFinder
from sidecard.events.detection.game_windows import EventWindow
from sidecard.events.detection.matchups import RADIUS_S
from sidecard.events.detection.onsets import MIN_ANCHOR_EVIDENCE, MIN_TOPIC_EVIDENCE, find_onset_rows
from sidecard.events.detection.session import (
    MAX_CLAIMED_RATIO,
    MIN_RELATED_RATIO,
    FoundEvent,
    RecurrenceTest,
    SessionState,
)
from sidecard.events.detection.topics import PostTopic, expand_topic

MIN_BURST_REPORTERS = 30
MIN_ONSET_REPORTERS, RECENT_S, MAX_ONSET_AGE_S = 12, 900, 3 * HOUR
"""A topic with a sudden onset is a live event while it has these accounts in `RECENT_S`, up to this age."""
MIN_ANCHOR_POSTS, MIN_PEAK_POSTS = 25, 8
"""An anchor is a name from which a topic grows. It needs these posts in its burst, and in its busiest hour."""
MIN_RISE, MIN_THREAD_RISE, SUFFICIENT_RISE = 4, 8, 12
MIN_STREAM_RATIO = 0.3
"""With no earlier posts to compare with, an event must have this ratio of the stream."""
BURST_RECURRENCE, THREAD_RECURRENCE = RecurrenceTest(1.08, 3), RecurrenceTest(1.3, 5)
AFTERMATH_S, AFTERMATH_RATIO = 21 * DAY, 0.3
"""A burst of an event's terms, this near to it and under this ratio of its peak, is its aftermath."""
MAX_PAUSE_S = 10 * HOUR
"""A burst of an event's terms that is nearer to it than this is part of it."""
SAME_ONSET_RATIO, NAME_PREFIX_LENGTH = 0.2, 4
"""Bursts that begin within this ratio of their duration need far less in common, as in two languages."""
MIN_PLAY_TALK_RATIO = 0.4
WHOLE_STREAM = PostTopic((), is_thread=True)


class BurstFinder:
    """Records events in `state`, and hands topics that talk about a game to `game_finder`."""

    def __init__(self, state: SessionState, game_finder: GameFinder) -> None:
        self._state, self._corpus, self._lexicon, self._game_finder = state, state.corpus, state.lexicon, game_finder

    def examine_anchors(self) -> None:
        """Record the events of the unclaimed rows, from the largest burst of a name down."""
        for anchor in self._list_anchors():
            self._examine_anchor(anchor)
        self._examine_recent_names()
        self._state.events = [
            self._widen_to_stream(event) if event.peak_count else event for event in self._state.events
        ]

    def _list_anchors(self) -> list[str]:
        """Return the frequent names, ordered by their busiest hour and their rarity in the language."""
        corpus, weights = self._corpus, {}
        for term in np.flatnonzero(self._lexicon.is_name & (corpus.term_counts >= MIN_ANCHOR_POSTS)).tolist():
            rows = corpus.token_rows[corpus.find_positions(corpus.terms[term])]
            if len(times := corpus.times[rows[self._state.is_available[rows]]]) >= MIN_ANCHOR_POSTS:
                weights[corpus.terms[term]] = count_hours(times).max() * -math.log(
                    1e3 * self._lexicon.frequencies[term]
                )
        return sorted((anchor for anchor in weights if weights[anchor] > 0), key=weights.__getitem__, reverse=True)

    def _examine_anchor(self, anchor: str) -> None:
        corpus = self._corpus
        all_rows = corpus.token_rows[corpus.find_positions(anchor)]
        all_rows = all_rows[corpus.is_independent[all_rows]]
        remaining = all_rows
        while len(remaining := remaining[self._state.is_available[remaining]]) >= MIN_ANCHOR_POSTS:
            burst = find_burst(corpus.times[remaining], corpus.times[0], self._state.now)
            if burst.peak_count < MIN_PEAK_POSTS:
                return
            window = burst.window
            row_range = corpus.get_row_range(window.start, window.end)
            rows = all_rows[all_rows.searchsorted(row_range.start) : all_rows.searchsorted(row_range.stop)]
            is_claimed = ~self._state.is_available[rows] | self._state.is_examined[rows]
            if len(rows) >= MIN_ANCHOR_POSTS and is_claimed.mean() <= MAX_CLAIMED_RATIO:
                topic = expand_topic(corpus, self._lexicon, (anchor,), row_range, self._state.is_available)
                self._examine_topic(topic, window)
            times = corpus.times[remaining]
            remaining = remaining[(times < window.start - RADIUS_S) | (times > window.end + RADIUS_S)]

    def _examine_topic(self, topic: PostTopic, window: EventWindow) -> None:
        own_topic, rows = replace(topic, is_thread=False), self._state.select_rows(topic, window.start, window.end)
        if self._state.signals.is_about_game(rows):
            if self._game_finder.examine_topic(topic, float(np.median(self._corpus.times[rows]))):
                return
            if self._state.signals.is_about_game(rows, strict=True):
                self._state.is_examined[self._state.select_rows(own_topic, window.start, window.end)] = True
                return
        if not self._find_burst_event(topic, window.start) and topic.is_thread:
            self._find_burst_event(own_topic, window.start)

    def _find_burst_event(self, topic: PostTopic, time: float) -> bool:
        """Record the event of `topic` that begins near `time`, and return whether there is one."""
        corpus = self._corpus
        rows = self._state.select_rows(topic, time - MAX_RISE_S - DAY, time + MAX_DURATION_S)
        burst = find_burst(corpus.times[rows], corpus.times[0], self._state.now)
        window = burst.window
        rows, row_range = (
            self._state.select_rows(topic, window.start, window.end),
            corpus.get_row_range(window.start, window.end),
        )
        if (
            topic.is_thread
            and not expand_topic(corpus, self._lexicon, topic.terms, row_range, self._state.is_available).is_thread
        ):
            return False
        if not self._stands_out(topic, burst, rows):
            return False
        self._record_burst(FoundEvent(topic, window, rows, peak_count=burst.peak_count))
        return True

    def _examine_recent_names(self) -> None:
        """Record the live events that are too young for `_stands_out`, from the most frequent name down."""
        state = self._state
        rows = state.select_rows(WHOLE_STREAM, state.now - RECENT_S, state.now)
        if not len(rows) or state.signals.is_about_game(rows):  # A player's name bursts before the game is found.
            return
        counts = self._corpus.count_terms(rows[~state.is_examined[rows]]) * self._lexicon.is_name
        terms = np.flatnonzero(counts >= MIN_PEAK_POSTS)
        for term in terms[np.argsort(-counts[terms], kind="stable")].tolist():
            self._examine_onset((self._corpus.terms[term],))

    def _examine_onset(self, anchor: tuple[str]) -> None:
        state, corpus, min_start = self._state, self._corpus, self._state.now - MAX_ONSET_AGE_S
        rows = find_onset_rows(corpus, anchor, min_start, state.now, MIN_ANCHOR_EVIDENCE)
        if not len(rows) or (~state.is_available[rows] | state.is_examined[rows]).mean() > MAX_CLAIMED_RATIO:
            return
        terms = expand_topic(corpus, self._lexicon, anchor, range(rows[0], len(corpus)), state.is_available).terms
        rows = find_onset_rows(corpus, terms, min_start, state.now, MIN_TOPIC_EVIDENCE)
        rows = rows[state.is_available[rows]]
        times = corpus.times[rows]
        reporter_count = corpus.count_reporters(rows[times >= state.now - RECENT_S])
        if reporter_count >= MIN_ONSET_REPORTERS and not state.signals.is_about_game(rows):
            topic, window = PostTopic(terms, is_thread=False), EventWindow(float(times[0]), float(times[-1]), live=True)
            self._record_burst(FoundEvent(topic, window, rows, peak_count=int(count_hours(times).max())))

    def _record_burst(self, event: FoundEvent) -> None:
        """Record `event`, unless it is part of a game or an aftermath. It is merged with the events of its story."""
        window, rows, peak_count = event.window, event.rows, event.peak_count
        for other in sorted(self._state.events, key=lambda found: -len(found.rows)):
            gap_s = max(other.window.start - window.end, window.start - other.window.end)
            if not other.peak_count and gap_s < 0 and self._is_part_of_game(event, other):
                return
            if other.peak_count and gap_s < AFTERMATH_S and self._is_same_story(event, other):
                is_minor = peak_count < AFTERMATH_RATIO * other.peak_count
                if is_minor and gap_s > -HOUR:
                    self._state.is_available[rows] = False
                    return
                if gap_s < MAX_PAUSE_S:
                    self._state.events.remove(other)
                    event = _merge_events(*sorted((event, other), key=lambda found: -len(found.rows)))
        self._state.record_event(event, HOUR)

    def _stands_out(self, topic: PostTopic, burst: PostBurst, rows: Indices) -> bool:
        """Return whether `rows`, the posts of `burst`, differ enough from a steady conversation."""
        window, rise = burst.window, burst.rise
        if not self._state.has_reporters(topic, window.start, window, MIN_BURST_REPORTERS):
            return False
        own_count = len(self._state.select_rows(replace(topic, is_thread=False), window.start, window.end))
        is_dominant = own_count >= MIN_STREAM_RATIO * len(
            self._state.select_rows(WHOLE_STREAM, window.start, window.end)
        )
        if topic.is_thread and not is_dominant:
            return (rise is None or rise >= MIN_THREAD_RISE) and self._state.has_recurrence(rows, THREAD_RECURRENCE)
        if rise is None and is_dominant:
            return self._state.has_recurrence(rows, BURST_RECURRENCE)
        if rise is None:
            onset_rows = find_onset_rows(self._corpus, topic.terms, window.start, window.end, MIN_TOPIC_EVIDENCE)
            return 2 * len(onset_rows) > len(rows)
        if not is_dominant:  # Every word rises when the whole stream does.
            rise /= max(1, self._measure_stream_rise(topic, window))
        if rise < (MIN_THREAD_RISE if topic.is_thread else MIN_RISE):
            return False
        return rise >= SUFFICIENT_RISE or self._state.has_recurrence(rows, BURST_RECURRENCE)

    def _measure_stream_rise(self, topic: PostTopic, window: EventWindow) -> float:
        """Return the rate of the posts outside `topic` in `window`, against their rate in the day before."""
        rates = []
        for start, end in ((window.start, window.end), (max(window.start - DAY, self._corpus.times[0]), window.start)):
            count = len(self._state.select_rows(WHOLE_STREAM, start, end)) - len(
                self._state.select_rows(topic, start, end)
            )
            rates.append((count + 1) / max(end - start, 60))
        return rates[0] / rates[1]

    def _is_part_of_game(self, event: FoundEvent, game: FoundEvent) -> bool:
        """Return whether `event` is talk of `game`, such as the bursts of a player's name."""
        is_play = self._state.signals.is_play
        is_alike = is_play[event.rows].mean() >= MIN_PLAY_TALK_RATIO * is_play[game.rows].mean()
        is_within = game.window.start - HOUR < event.window.start and event.window.end < game.window.end + HOUR
        return is_within and bool(is_alike or self._state.are_related(event, game, MIN_RELATED_RATIO))

    def _is_same_story(self, first: FoundEvent, second: FoundEvent) -> bool:
        duration_s = max(event.window.end - event.window.start for event in (first, second))
        if abs(first.window.start - second.window.start) > SAME_ONSET_RATIO * duration_s:
            is_aftermath = first.window.start > second.window.end
            return self._state.are_related(first, second, MIN_RELATED_RATIO / (2 if is_aftermath else 1))
        prefixes = {event.topic.terms[0][:NAME_PREFIX_LENGTH] for event in (first, second)}  # Sardegna and Sardinia.
        return len(prefixes) == 1 or self._state.are_related(first, second, MIN_RELATED_RATIO / 3)

    def _widen_to_stream(self, event: FoundEvent) -> FoundEvent:
        """Return `event` as a thread if it is alone, has most of the posts, and the others came with it."""
        window = event.window
        other_rows = self._state.select_rows(WHOLE_STREAM, window.start, window.end)
        is_alone = not any(
            o is not event and o.window.start < window.end and window.start < o.window.end for o in self._state.events
        )
        is_first = window.start - self._corpus.times[0] < HOUR
        if (
            is_alone
            and len(other_rows) < len(event.rows)
            and (is_first or self._measure_stream_rise(event.topic, window) >= MIN_RISE)
        ):
            return replace(event, topic=replace(event.topic, is_thread=True), rows=np.union1d(event.rows, other_rows))
        return event


def _merge_events(main: FoundEvent, other: FoundEvent) -> FoundEvent:
    """Return `main` with the posts of `other`. If that is far smaller, it adds only its anchor, and no time."""
    windows = main.window, other.window
    if other.peak_count >= AFTERMATH_RATIO * main.peak_count:
        window = EventWindow(min(w.start for w in windows), max(w.end for w in windows), any(w.live for w in windows))
        terms, rows = other.topic.terms, other.rows
    else:
        window, terms = main.window, other.topic.terms[:1]
        rows = other.rows[(other.rows > main.rows[0]) & (other.rows < main.rows[-1])]
    topic = PostTopic(main.topic.terms + terms, main.topic.is_thread)
    return FoundEvent(topic, window, np.union1d(main.rows, rows), peak_count=max(main.peak_count, other.peak_count))
