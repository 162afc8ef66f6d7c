"""Detection of the games in a session."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from sidecard.events.detection.bursts import HOUR, find_burst
from sidecard.events.detection.corpus import Indices
from sidecard.events.detection.game_windows import EventWindow, GameSeriesBuilder, iter_game_windows, load_game_model
from sidecard.events.detection.matchups import RADIUS_S, MatchupCandidate, MatchupFinder, TeamPair
from sidecard.events.detection.session import (
    MAX_CLAIMED_RATIO,
    MIN_RELATED_RATIO,
    REPORTER_SCALE,
    FoundEvent,
    RecurrenceTest,
    SessionState,
)
from sidecard.events.detection.teams import TeamNames, load_team_directory
from sidecard.events.detection.topics import PostTopic, expand_topic, find_own_names
from sidecard.profiles.loader import SportProfile

MIN_GAME_REPORTERS = 6
EXTRA_REPORTER_SCALE, MAX_EXTRA_REPORTERS = 0.5, 12
"""A game needs more accounts by this multiple of the square root of the stream's posts in the hour before it."""
MAX_THREAD_TEAM_RATIO, MAX_THREAD_TAG_RATIO = 0.3, 0.05
"""In a game's thread, few posts name a team, and very few have a tag."""
MIN_THREAD_MENTION_RATIO = 0.2
"""Two players of a thread are not both named in this ratio of it."""
MIN_ALIAS_RATIO = 0.3
MIN_TESTABLE_POSTS, MIN_PLAY_RATIO = 300, 0.05
GAME_LEAD_S, GAME_TAIL_S = 8 * HOUR, 14 * HOUR
"""The posts around a candidate's time in which a game is sought."""
WEAK_RECURRENCE, GAME_RECURRENCE = RecurrenceTest(1.12, 2.5), RecurrenceTest(1.65, 15)
"""Every game passes the first. Talk before a game may too, so a game that the model rejects needs the second."""
FOREIGN_GAME_RECURRENCE = RecurrenceTest(1.3, 8)
"""The model knows English words, so its rejection of a game in another language counts for less."""


class GameFinder:
    """Records games in `state`."""

    def __init__(self, state: SessionState, profiles: Sequence[SportProfile]) -> None:
        self._state, self._corpus, self._lexicon, self._model = state, state.corpus, state.lexicon, load_game_model()
        self._series_builder = GameSeriesBuilder(state.corpus, state.lexicon, state.signals, self._model)
        self._matchups = MatchupFinder(state.corpus, state.lexicon, state.signals, load_team_directory(tuple(profiles)))
        self._has_team = np.zeros(len(state.corpus), bool)
        self._unmatched: list[MatchupCandidate] = []

    def examine_matchups(self) -> None:
        """Record the game of each pair of sides that has one, the most mentioned pair first."""
        candidates = self._matchups.list_candidates()
        for team in {team for candidate in candidates for team in candidate.teams}:
            self._has_team[self._matchups.find_team_rows(team)] = True
        for candidate in candidates:
            self._examine_matchup(candidate, candidates)

    def examine_topic(self, topic: PostTopic, time: float) -> bool:
        """Record the game of `topic` near `time`, and return whether there is one.

        A thread takes the sides of a matchup whose own posts were too few to show the game.
        """
        row_range = self._corpus.get_row_range(time - RADIUS_S, time + RADIUS_S)
        if not topic.is_thread and self._is_game_thread(row_range):
            topic = replace(topic, is_thread=True)
        matchups = (other for other in self._unmatched if abs(other.time - time) < RADIUS_S)
        return self._find_games(topic, time, next(matchups, None) if topic.is_thread else None)

    def _examine_matchup(self, candidate: MatchupCandidate, candidates: list[MatchupCandidate]) -> None:
        corpus, seeds = self._corpus, candidate.names + candidate.tags
        span = candidate.time - RADIUS_S, candidate.time + RADIUS_S
        row_range = corpus.get_row_range(*span)
        rows: Indices = np.flatnonzero(corpus.match_rows(seeds, row_range)) + row_range.start
        rows = rows[corpus.is_independent[rows]]
        if self._state.is_available[rows].sum() < max(2, (1 - MAX_CLAIMED_RATIO) * len(rows)):
            return
        topic = expand_topic(corpus, self._lexicon, seeds, row_range, corpus.is_independent, self._has_team)
        nearby = [other for other in candidates if abs(other.time - candidate.time) < RADIUS_S]
        is_split = False
        if topic.is_thread or self._is_game_thread(row_range):
            # Threads of simultaneous games are told apart by their players.
            rival_names = [name for other in nearby if other.is_rival_of(candidate) for name in other.names]
            names = find_own_names(corpus, self._lexicon, seeds, rival_names, row_range, self._state.signals.all_terms)
            topic = PostTopic(topic.terms + (names or ()), is_thread=names is None)
            is_split = names is not None
        rows = self._state.select_rows(topic, *span)
        if not self._state.signals.is_about_game(rows):
            return
        # Two leagues may have teams of the same names.
        votes, titles = self._state.signals.count_votes(rows), {team.title for team in candidate.teams}
        homonyms = [c for c in nearby if titles == {t.title for t in c.teams}]
        candidate = max(homonyms, key=lambda other: votes.get(other.teams[0].sport or "", 0))
        if topic.is_thread and not candidate.teams[0].sport and not candidate.is_explicit:
            # The most mentioned names may be nicknames, which posts seldom set against each other.
            min_count = MIN_ALIAS_RATIO * candidate.mention_count
            candidate = next(
                (other for other in nearby if other.is_explicit and other.mention_count >= min_count), candidate
            )
        if self._find_games(topic, candidate.time, candidate):
            self._state.is_examined[row_range.start : row_range.stop] |= is_split
        elif candidate.teams[0].sport:
            self._state.is_examined[self._state.select_rows(replace(topic, is_thread=False), *span)] = True
            self._unmatched.append(candidate)

    def _is_game_thread(self, row_range: range) -> bool:
        """Return whether the rows that name no team are about a sport too, as they are in a game's thread."""
        rows = np.flatnonzero(self._corpus.is_independent[row_range.start : row_range.stop]) + row_range.start
        has_team = self._has_team[rows]
        rows = rows[~has_team]
        if has_team.sum() > MAX_THREAD_TEAM_RATIO * len(has_team) or not self._state.signals.detect_sport(rows):
            return False
        tag_count = self._corpus.is_tag_form[self._corpus.token_forms[self._corpus.get_positions(rows)]].sum()
        return bool(tag_count < MAX_THREAD_TAG_RATIO * len(rows)) and self._state.signals.is_about_game(rows)

    def _find_games(self, topic: PostTopic, time: float, matchup: MatchupCandidate | None = None) -> bool:
        """Record the games of `topic` that begin near `time`, and return whether there is one."""
        rows = self._state.select_rows(topic, time - GAME_LEAD_S, time + GAME_TAIL_S)
        if len(rows) < MIN_GAME_REPORTERS:
            return False
        if time + 2 * RADIUS_S < self._state.now and not self._state.has_recurrence(
            self._state.select_rows(topic, time - RADIUS_S, time + RADIUS_S), WEAK_RECURRENCE
        ):
            return False
        origin = self._corpus.times[rows[0]] // 60 * 60
        minute_count = int(min(self._state.now, time + GAME_TAIL_S) - origin) // 60
        series = self._series_builder.build_series(rows, origin, minute_count)
        minute_ends = origin + 60 * np.arange(1, len(series))
        stream_counts = self._corpus.times.searchsorted(minute_ends) - self._corpus.times.searchsorted(
            minute_ends - HOUR
        )
        reporters_per_row = 1 - (self._corpus.accounts[rows] < 0).mean() / 2
        min_counts = (MIN_GAME_REPORTERS + REPORTER_SCALE * np.sqrt(stream_counts)) / reporters_per_row
        windows = [
            w for w in iter_game_windows(self._model, series, origin, min_counts) if abs(w.start - time) <= 2 * RADIUS_S
        ]
        if not windows:
            burst = find_burst(self._corpus.times[rows], self._corpus.times[0], self._state.now)
            if burst.window.end - burst.window.start > HOUR and self._state.has_recurrence(
                self._state.select_rows(topic, burst.window.start, burst.window.end),
                GAME_RECURRENCE if self._lexicon.is_english else FOREIGN_GAME_RECURRENCE,
            ):
                windows = [burst.window]
        event_count = len(self._state.events)
        for window in windows:
            game_rows = self._state.select_rows(topic, window.start, self._state.now if window.live else window.end)
            if self._is_game(topic, window, game_rows):
                sport = self._state.signals.detect_sport(game_rows, matchup.teams[0].sport if matchup else None)
                teams = self._confirm_teams(matchup, sport, topic, game_rows) if matchup else None
                event = FoundEvent(topic, window, game_rows, sport, teams)
                if (teams and teams[0].sport) or not any(
                    self._is_same_game(event, other) for other in self._state.events
                ):
                    self._state.record_event(event, 2 * RADIUS_S)
        return len(self._state.events) > event_count

    def _is_game(self, topic: PostTopic, window: EventWindow, rows: Indices) -> bool:
        """Return whether enough accounts wrote `rows` and, once there are enough to tell, they react to plays."""
        hour_count = len(self._corpus.get_row_range(window.start - HOUR, window.start))
        min_count = MIN_GAME_REPORTERS + min(EXTRA_REPORTER_SCALE * math.sqrt(hour_count), MAX_EXTRA_REPORTERS)
        if not len(rows) or not self._state.has_reporters(topic, window.start - HOUR, window, min_count):
            return False
        if window.live and (len(rows) < MIN_TESTABLE_POSTS or window.end - window.start < HOUR):
            return True
        return bool(self._state.signals.is_play[rows].mean() >= MIN_PLAY_RATIO) and self._state.has_recurrence(
            rows, WEAK_RECURRENCE
        )

    def _is_same_game(self, event: FoundEvent, other: FoundEvent) -> bool:
        overlaps = event.window.start < other.window.end and other.window.start < event.window.end
        has_tag = self._lexicon.is_tag[self._corpus.term_ids.get(event.topic.terms[0], 0)]
        is_fragment = (
            not event.teams
            and event.sport in (None, other.sport)
            and (not has_tag or len(event.rows) < MIN_TESTABLE_POSTS)
        )
        return overlaps and (
            is_fragment or event.topic.is_thread or self._state.are_related(event, other, MIN_RELATED_RATIO)
        )

    def _confirm_teams(
        self, matchup: MatchupCandidate, sport: str | None, topic: PostTopic, rows: Indices
    ) -> TeamPair | None:
        """Return the teams of `matchup`, or None if `rows`, a game of `sport`, leave them in doubt."""
        first, second = teams = matchup.teams
        times = self._corpus.times[rows]
        if first.sport not in (None, sport):
            # These are namesakes of the listed teams, so only the names that posts use hold.
            if not all(len(self._corpus.find_positions(team.names[0])) >= MIN_GAME_REPORTERS for team in teams):
                return None
            return TeamNames(first.title, first.names[:1]), TeamNames(second.title, second.names[:1])
        if not first.sport:
            is_prominent = matchup.mention_count >= MIN_THREAD_MENTION_RATIO * len(rows)
            return teams if matchup.is_explicit or is_prominent or not topic.is_thread else None
        if matchup.is_explicit and not topic.is_thread:
            return teams
        return (
            teams
            if self._matchups.is_leading_pair(matchup, self._state.select_rows(topic, times[0] - RADIUS_S, times[-1]))
            else None
        )
