"""The start and end of a game, decided minute by minute by small trained networks.

Each decision reads only the minutes before it, so later posts cannot undo a start or an end.
`benchmarks/detector_training.py` trains the model.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct
from scipy.special import expit, softmax

from sidecard.events.detection.corpus import Floats, Indices, PostCorpus
from sidecard.events.detection.lexicon import CorpusLexicon
from sidecard.events.detection.sports import SportSignals
from sidecard.model_store import ModelArrays, ModelStore, unpack_words

MODEL_DIRECTORY, MODEL_NAME = Path(__file__).parent, "games"
NETWORK_NAMES = ("is_on", "minutes_since_start", "is_over", "is_end_genuine", "minutes_since_end")
SIGNAL_NAMES = ("count", "before", "during", "after", "play", "closing", "recurrence")
SPANS = ((2, 0), (5, 0), (12, 0), (30, 0), (20, 8), (70, 12))
"""Features describe the posts from the first to the second number of minutes ago."""
PRIOR_POST_COUNT = 4

START_PROBABILITY, END_PROBABILITY = 0.97, 0.9
GENUINE_END_PROBABILITY = 0.85
"""`is_end_genuine` is trained against false results. Alone, it takes a big game's break before overtime for the end."""
END_MINUTES = 3
"""An ending must hold this long."""
TRIAL_MINUTES, TRIAL_SPAN, TRIAL_PROBABILITY = 40, 8, 0.3
"""A start is withdrawn if, this early, `is_on` averages less than this over this span."""
RESTART_RATIO = 6
MIN_GAME_MINUTES, MAX_GAME_MINUTES, MAX_SILENT_MINUTES = 80, 480, 40
MAX_DELAY_MINUTES, RESUMPTION_MINUTES, COMPLETE_GAME_MINUTES = 180, 25, 160
RESUMPTION_PROBABILITY = 0.85
"""A shorter game goes on if play resumes within the delay, as after a storm, and holds for some minutes."""


class EventWindow(Struct, frozen=True):
    start: float
    end: float
    live: bool


class GameModel:
    """Word weights that place a post before, during or after a game, and the networks of `NETWORK_NAMES`."""

    def __init__(self, arrays: ModelArrays) -> None:
        self.arrays, self.words = arrays, unpack_words(arrays["words"])

    def predict(self, name: str, features: Floats) -> Floats:
        """Return the output of the network `name` for each row of `features`, before any link function."""
        weights = [self.arrays[f"{name}_{part}"] for part in ("hidden", "hidden_bias", "output", "output_bias")]
        output: Floats = np.maximum(features @ weights[0] + weights[1], 0) @ weights[2] + weights[3]
        return output


def load_game_model() -> GameModel:
    model = ModelStore(MODEL_DIRECTORY).load(MODEL_NAME, GameModel)
    if model is None:
        raise FileNotFoundError(f"The package lacks its trained model {MODEL_NAME}.npz.")
    return model


class GameSeriesBuilder:
    """Sums the signals of a corpus's rows by minute."""

    def __init__(self, corpus: PostCorpus, lexicon: CorpusLexicon, signals: SportSignals, model: GameModel) -> None:
        self._corpus, self._lexicon, self._signals = corpus, lexicon, signals
        term_ids = np.array([corpus.term_ids.get(word, -1) for word in model.words])
        self._weights = np.zeros((len(corpus.terms), 3), np.float32)
        self._weights[term_ids[term_ids >= 0]] = model.arrays["word_weights"][term_ids >= 0]

    def build_series(self, rows: Indices, origin: float, minute_count: int) -> Floats:
        """Return the running totals of the signals of `rows`, before each minute from `origin`."""
        return accumulate_signals(self._corpus.times[rows] - origin, self.compute_signals(rows), minute_count)

    def compute_signals(self, rows: Indices) -> Floats:
        """Return the `SIGNAL_NAMES` of each of `rows`."""
        phases = softmax(self._corpus.matrix[rows] @ self._weights, axis=1) - 1 / 3
        recurrences, expected = self._lexicon.measure_recurrence(rows)
        is_play, is_closing = self._signals.is_play[rows], self._signals.is_closing[rows]
        return np.column_stack([np.ones(len(rows)), phases, is_play, is_closing, np.minimum(recurrences - expected, 2)])


def accumulate_signals(offsets_s: Floats, signals: Floats, minute_count: int) -> Floats:
    """Return the totals of each column of `signals` before each minute, from 0 to `minute_count`."""
    bins = (offsets_s // 60).astype(int) + 1
    sums = np.column_stack([np.bincount(bins, signal, minute_count + 1)[: minute_count + 1] for signal in signals.T])
    return sums.cumsum(axis=0)


def compute_start_features(series: Floats) -> Floats:
    """Return the features at the end of each minute of `series`."""
    stops = np.arange(1, len(series))
    return np.hstack([_summarize_span(series, stops - first, stops - last) for first, last in SPANS])


def compute_end_features(series: Floats, start_features: Floats, start: int) -> Floats:
    """Return the features of each minute from `start`, with a summary of the game so far."""
    stops = np.arange(start + 1, min(len(series), start + MAX_GAME_MINUTES + 1))
    game = _summarize_span(series, np.full(len(stops), start), np.maximum(stops - 10, start + 1))
    return np.column_stack([start_features[stops - 1], game, (stops - start) / 100])


def _summarize_span(series: Floats, starts: Indices, stops: Indices) -> Floats:
    sums = series[np.maximum(stops, 0)] - series[np.maximum(starts, 0)]
    return np.column_stack(
        [np.log((sums[:, 0] + 1) / (stops - starts)), sums[:, 1:] / (sums[:, :1] + PRIOR_POST_COUNT)]
    )


def iter_game_windows(model: GameModel, series: Floats, origin: float, min_counts: Floats) -> Iterator[EventWindow]:
    """Yield the games in `series`, whose first minute begins at `origin`. One that reaches its end is live.

    A game begins only in a minute whose preceding hour has at least the posts of its entry in `min_counts`.
    """
    features = compute_start_features(series)
    on_probabilities = expit(model.predict("is_on", features))
    hour_counts = series[1:, 0] - series[np.maximum(np.arange(1, len(series)) - 60, 0), 0]
    can_start = (on_probabilities >= START_PROBABILITY) & (hour_counts >= min_counts)
    minute = 0
    while (noticed := _find_first(can_start, minute)) is not None:
        is_weak = _average_spans(on_probabilities[noticed : noticed + TRIAL_MINUTES], TRIAL_SPAN) < TRIAL_PROBABILITY
        if (failure := _find_first(is_weak)) is not None:
            minute = noticed + failure + TRIAL_SPAN
            continue
        start = max(minute, noticed + 1 - max(1, _predict_minutes(model, "minutes_since_start", features[noticed])))
        end_features = compute_end_features(series, features, start)
        post_counts = np.diff(series[start:, 0])[: len(end_features)]
        seems_over = expit(model.predict("is_over", end_features)) >= END_PROBABILITY
        seems_over &= expit(model.predict("is_end_genuine", end_features)) >= GENUINE_END_PROBABILITY
        is_over = np.convolve(seems_over, np.ones(END_MINUTES))[: len(seems_over)] == END_MINUTES
        is_over[:MIN_GAME_MINUTES] = False
        is_over[MAX_GAME_MINUTES - 1 :] = True
        is_over[MAX_SILENT_MINUTES - 1 :] |= _average_spans(post_counts, MAX_SILENT_MINUTES) == 0
        is_resumed = _average_spans(on_probabilities[start:], RESUMPTION_MINUTES) >= RESUMPTION_PROBABILITY
        elapsed = _find_first(is_over, noticed - start)
        while elapsed is not None and elapsed < COMPLETE_GAME_MINUTES:
            if (resumed := _find_first(is_resumed[: elapsed + MAX_DELAY_MINUTES], elapsed)) is None:
                break
            elapsed = _find_first(is_over, resumed + RESUMPTION_MINUTES)
        stop = len(features) if elapsed is None else start + elapsed + MAX_DELAY_MINUTES
        if (restart := _find_restart(series[: stop + 1, 0], on_probabilities, noticed)) is not None:
            minute = restart
            continue
        if elapsed is None:
            yield EventWindow(origin + 60 * start, origin + 60 * len(features), live=True)
            return
        duration = elapsed + 1 - _predict_minutes(model, "minutes_since_end", end_features[elapsed])
        duration = int(np.flatnonzero(post_counts[: max(duration, 1)]).max(initial=0)) + 1
        yield EventWindow(origin + 60 * start, origin + 60 * (start + duration), live=False)
        minute = start + elapsed + MAX_DELAY_MINUTES


def _find_restart(totals: Floats, on_probabilities: Floats, noticed: int) -> int | None:
    """Return the minute before a start that dwarfs the one at `noticed`, which was then talk of an earlier game."""
    minutes = np.arange(noticed + TRIAL_MINUTES, len(totals) - 2)
    if not len(minutes):
        return None
    first_rate = (totals[noticed + TRIAL_MINUTES] - totals[max(noticed - 5, 0)]) / (TRIAL_MINUTES + 5)
    stops = np.minimum(minutes + 30, len(totals) - 1)
    is_larger = totals[stops] - totals[minutes] >= RESTART_RATIO * first_rate * np.maximum(stops - minutes, 5)
    was_off = on_probabilities[minutes[:, None] - np.arange(5, 20)].mean(axis=1) < TRIAL_PROBABILITY
    index = _find_first(is_larger & was_off & (on_probabilities[minutes] >= START_PROBABILITY))
    return None if index is None else int(minutes[index]) - 5


def _predict_minutes(model: GameModel, name: str, features: Floats) -> int:
    return round(math.expm1(min(max(float(model.predict(name, features)), 0), 3.5)))


def _find_first(mask: np.ndarray, start: int = 0) -> int | None:
    indices = np.flatnonzero(mask[start:])
    return start + int(indices[0]) if len(indices) else None


def _average_spans(values: Floats, length: int) -> Floats:
    """Return the mean of each complete span of `length` values, by the index at which it begins."""
    sums = np.concatenate([[0], values.cumsum()])
    averages: Floats = (sums[length:] - sums[:-length]) / length
    return averages
