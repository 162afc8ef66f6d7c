"""Train the model that finds a game's start and end, and write it to `sidecard/events/detection/games.npz`.

    python -m benchmarks.detector_training DATA

DATA holds `events/` and `wild/`. The events of `event_data.HELD_OUT` are not used.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array, vstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.event_data import list_events
from sidecard.demo.game import simulate
from sidecard.events.detection.corpus import Floats, Indices, PostCorpus
from sidecard.events.detection.game_windows import (
    MODEL_DIRECTORY,
    MODEL_NAME,
    SIGNAL_NAMES,
    GameModel,
    GameSeriesBuilder,
    accumulate_signals,
    compute_end_features,
    compute_start_features,
)
from sidecard.events.detection.lexicon import CorpusLexicon, load_word_frequencies
from sidecard.events.detection.sports import SportSignals
from sidecard.model_store import ModelArrays, pack_words, save_model
from sidecard.moderation.content_filter import is_displayable_text
from sidecard.profiles.loader import load_profiles
from sidecard.records import Post

HOUR = 3600
FOLD_COUNT = 3
POSTS_PER_PHASE = 400
MIN_WORD_GAMES, MIN_WORD_SPORTS = 5, 2
NFL_VARIANTS, OTHER_VARIANTS = 7, 18
"""The random variants of each game. Other sports have fewer games, so each gives more."""
HIDDEN_SIZE, NETWORK_COUNT = 24, 3
CAMPAIGN_SCALE, CAMPAIGN_INTERVAL_S = 0.33, 1500
"""A false ending has up to this multiple of the square root of the game's posts. More makes real endings late."""


@dataclass
class TrainingGame:
    sport: str
    start: float
    end: float
    is_complete: bool
    corpus: PostCorpus
    lexicon: CorpusLexicon
    signals: SportSignals

    @property
    def rows(self) -> Indices:
        rows = np.flatnonzero(self.corpus.is_independent)
        return rows[(self.corpus.times[rows] > self.start - 4 * HOUR) & (self.corpus.times[rows] < self.end + 2 * HOUR)]


def prepare_game(sport: str, posts: list[Post], start: float, end: float) -> TrainingGame:
    corpus = PostCorpus(posts)
    is_complete = end - start > 1.5 * HOUR
    return TrainingGame(
        sport, start, end, is_complete, corpus, CorpusLexicon(corpus), SportSignals(corpus, load_profiles())
    )


def select_words(games: list[TrainingGame]) -> list[str]:
    """Return the ordinary words that several games and sports use, and that are a name in few."""
    sports, game_counts, name_counts = defaultdict(set), Counter[str](), Counter[str]()
    for game in games:
        for term in np.flatnonzero(game.corpus.term_counts >= 3).tolist():
            word = game.corpus.terms[term]
            sports[word].add(game.sport)
            game_counts[word] += 1
            name_counts[word] += bool(game.lexicon.is_name[term] | game.lexicon.is_mention[term])
    return sorted(
        word
        for word, count in game_counts.items()
        if count >= MIN_WORD_GAMES
        and len(sports[word]) >= MIN_WORD_SPORTS
        and (name_counts[word] < count / 2 or word in games[0].signals.all_terms)
        and (word in load_word_frequencies("en") or word.isdigit())
        and is_displayable_text(word)
    )


def fit_word_weights(games: list[TrainingGame], words: list[str], rng: np.random.Generator) -> ModelArrays:
    """Fit the weights that place a post before a game, during it, or in the 20 minutes after it."""
    matrices, labels, weights = [], [], []
    sport_counts = Counter(game.sport for game in games)
    for game in games:
        term_ids = np.array([game.corpus.term_ids.get(word, -1) for word in words])
        (columns,) = np.nonzero(term_ids >= 0)
        projection = csr_array(
            (np.ones(len(columns)), (term_ids[columns], columns)), (len(game.corpus.terms), len(words))
        )
        times = game.corpus.times[game.rows]
        bounds = ((-np.inf, game.start - 120), (game.start + 120, game.end - 300), (game.end, game.end + 1200))
        for phase, (first, last) in enumerate(bounds[: 3 if game.is_complete else 2]):
            rows = rng.permutation(game.rows[(times >= first) & (times < last)])[
                : POSTS_PER_PHASE * (3 if phase == 1 else 1)
            ]
            matrices.append(game.corpus.matrix[rows] @ projection)
            labels += [phase] * len(rows)
            weights += [sport_counts[game.sport] ** -0.5] * len(rows)
    sample_weights = np.array(weights) / np.bincount(labels, weights)[labels] * len(labels) / 3
    regression = LogisticRegression(alpha=10, fit_intercept=False, max_iter=60).fit(
        vstack(matrices), labels, sample_weights
    )
    return {"words": pack_words(words), "word_weights": regression.coef_.T.astype(np.float32)}


def iter_examples(
    game: TrainingGame, model: GameModel, rng: np.random.Generator
) -> Iterator[tuple[str, Floats, Floats]]:
    """Yield a network's name, features and targets for random variants of `game`."""
    builder = GameSeriesBuilder(game.corpus, game.lexicon, game.signals, model)
    for variant in range(NFL_VARIANTS if game.sport == "american_football" else OTHER_VARIANTS):
        rows = game.rows
        if variant:  # A thinner stream.
            rows = rows[rng.random(len(rows)) < np.exp(rng.uniform(np.log(min(1, 200 / len(rows))), 0))]
        if variant % 3 == 2:  # A stream that begins shortly before the game, or with it.
            rows = rows[game.corpus.times[rows] > game.start - rng.uniform(-300, 1800)]
        origin = game.corpus.times[rows[0]] // 60 * 60
        last_time = game.corpus.times[rows[-1]] + (1200 if game.is_complete else 0)
        series = builder.build_series(rows, origin, int(last_time - origin) // 60)
        if variant % 4 == 3:  # A stream of which a part is in a language that the model lacks.
            series[:, 1:-1] *= rng.uniform(0.4, 1)
        if variant % 3 == 1:
            series = add_anticipation(series, int(game.start - origin) // 60, rng)
        features = compute_start_features(series)
        stops = origin + 60 * np.arange(1, len(series))
        since_start, since_end = (stops - game.start) / 60, (stops - game.end) / 60
        is_on = (since_start > 2) & (since_end < 0)
        is_used = (
            (since_start < -1) | (since_end > 25) | (is_on & ((since_start < 40) | (rng.random(len(stops)) < 0.2)))
        )
        is_used &= (since_start > -70) | (rng.random(len(stops)) < 0.4)
        yield "is_on", features[is_used], is_on[is_used]
        is_early = (since_start > 0) & (since_start < 25)
        yield "minutes_since_start", features[is_early], np.log1p(since_start[is_early])
        if game.is_complete:
            start = max(0, int((game.start - origin) / 60 + rng.normal(0, 5)))
            end_features = compute_end_features(series, features, start)
            since_end = since_end[start : start + len(end_features)]
            is_used = (end_features[:, -1] > 0.6) & ((since_end < 0) | (since_end > 3)) & (since_end < 50)
            end_features[:, -1] *= rng.uniform(0.8, 1.25)  # Games differ in length.
            yield "is_over", end_features[is_used], since_end[is_used] > 0
            if variant % 2:
                series = series + build_false_endings(game, builder, rows, origin, len(series) - 1)
            attacked_features = compute_end_features(series, compute_start_features(series), start)
            attacked_features[:, -1] = end_features[:, -1]
            yield "is_end_genuine", attacked_features[is_used], since_end[is_used] > 0
            is_late = (since_end > 0) & (since_end < 30)
            yield "minutes_since_end", end_features[is_late], np.log1p(since_end[is_late])


def build_false_endings(
    game: TrainingGame, builder: GameSeriesBuilder, rows: Indices, origin: float, minute_count: int
) -> Floats:
    """Return the series of campaigns that post the reactions to the end of `game` while `rows` still follow it.

    A campaign can add posts but cannot silence the others, so the network learns to require that they change too.
    """
    rng, times = np.random.default_rng(len(rows)), game.corpus.times[game.rows]
    pool = builder.compute_signals(game.rows)[(times > game.end - 60) & (times < game.end + 900)]
    after, closing, recurrence = map(SIGNAL_NAMES.index, ("after", "closing", "recurrence"))
    max_count = CAMPAIGN_SCALE * np.sqrt(np.diff(game.corpus.times[rows].searchsorted([game.start, game.end]))[0])
    series = np.zeros((minute_count + 1, len(SIGNAL_NAMES)))
    first_start = game.start + HOUR + rng.uniform(0, CAMPAIGN_INTERVAL_S)
    for start in np.arange(first_start, game.end - 900, CAMPAIGN_INTERVAL_S) if len(pool) else ():
        weights = np.exp(rng.uniform(0, 8) * pool[:, after] + rng.uniform(0, 3) * pool[:, closing])
        signals = rng.choice(pool, int(rng.uniform(0.3, 1) * max_count), p=weights / weights.sum())
        signals[:, recurrence] = np.maximum(signals[:, recurrence], rng.uniform(-1, 2))
        offsets_s = start - origin + rng.uniform(0, rng.uniform(30, 400), len(signals))
        series += accumulate_signals(offsets_s, signals, minute_count)
    return series


def add_anticipation(series: Floats, start: int, rng: np.random.Generator) -> Floats:
    """Return `series` with more talk like that before the minute `start`, which peaks then, as around a big game."""
    if start < 10 or series[start - 5, 0] < 3:
        return series
    offsets = np.arange(len(series)) - start
    game_rate = (series[min(start + 60, len(series) - 1), 0] - series[start, 0]) / 60
    rates = (
        game_rate * rng.uniform(0.4, 2) * np.exp(np.where(offsets < 0, offsets / 60, -offsets / rng.uniform(0.2, 8)))
    )
    counts = rng.poisson(rates) * (offsets > -start)
    signals = series[start - 5] / series[start - 5, 0]
    signals[-1] *= rng.random()
    noise = rng.normal(0, 0.15, series.shape) * np.sqrt(counts)[:, None] * (np.arange(len(signals)) > 0)
    return series + (np.outer(counts, signals) + noise).cumsum(axis=0)


def build_chatter(game: TrainingGame, rng: np.random.Generator, posts: list[Post]) -> TrainingGame:
    """Return a day of talk about `game` on which it is not played: its posts at random times, most from around it."""
    is_around = np.array([not game.start - 300 < post.time < game.end + 600 for post in posts])
    weights = np.where(is_around, 1, rng.uniform(0, 0.4) * (is_around.sum() + 1) / len(posts))
    indices = rng.choice(len(posts), int(np.exp(rng.uniform(4.5, 7.5))), p=weights / weights.sum())
    times = np.sort(rng.normal(0, rng.uniform(1, 4) * HOUR, len(indices)))
    return prepare_game(game.sport, [replace(posts[i], time=t) for i, t in zip(indices, times, strict=True)], 0, 0)


def fit_network(name: str, features: Floats, targets: Floats) -> ModelArrays:
    """Fit `NETWORK_COUNT` networks, and return their mean as one wider network on unscaled features."""
    scaler = StandardScaler().fit(features)
    network_class = MLPClassifier if name.startswith("is_") else MLPRegressor
    options = {
        "alpha": 0.1 if name.startswith("is_") else 1,
        "batch_size": 256,
        "learning_rate_init": 0.003,
        "max_iter": 20,
    }
    scaled = scaler.transform(features).astype(np.float32)
    networks = [
        network_class(hidden_layer_sizes=(HIDDEN_SIZE,), random_state=seed, **options).fit(scaled, targets)
        for seed in range(NETWORK_COUNT)
    ]
    hidden = np.hstack([network.coefs_[0] for network in networks]) / scaler.scale_[:, None]
    arrays = {
        "hidden": hidden,
        "hidden_bias": np.hstack([network.intercepts_[0] for network in networks]) - scaler.mean_ @ hidden,
        "output": np.hstack([network.coefs_[1][:, 0] for network in networks]) / NETWORK_COUNT,
        "output_bias": np.mean([network.intercepts_[1][0] for network in networks]),
    }
    return {f"{name}_{part}": np.asarray(array, np.float32) for part, array in arrays.items()}


def train_model(data_directory: Path) -> ModelArrays:
    rng = np.random.default_rng(0)
    games, chatter = [], []
    sources = [
        (event.labels["kind"], event.read_posts(), event.start, event.end)
        for event in list_events(data_directory)
        if event.labels["teams"] and not event.is_held_out
    ]
    sources += [
        ("american_football", list(game.posts), game.start, game.end) for game in [simulate(seed=100, size=4000)]
    ]
    for sport, posts, start, end in sources:
        games.append(prepare_game(sport, posts, start, end))
        chatter.append(
            [build_chatter(games[-1], rng, [post for post in posts if not post.is_repost]) for _ in range(2)]
        )
    # A show or a news story is no game either. The 2008 debate's license does not allow training on it.
    others = [e for e in list_events(data_directory) if not (e.labels["teams"] or e.is_held_out or "debate" in e.name)]
    for days, event in zip(chatter, others, strict=False):
        days.append(prepare_game("", [p for p in event.read_posts() if abs(p.time - event.start) < 8 * HOUR], 0, 0))
    words, examples = select_words(games), defaultdict(list)
    # The networks learn from word weights that were fitted on other games, as they will be in use.
    for fold in range(FOLD_COUNT):
        model = GameModel(fit_word_weights([g for i, g in enumerate(games) if i % FOLD_COUNT != fold], words, rng))
        for game, days in zip(games[fold::FOLD_COUNT], chatter[fold::FOLD_COUNT], strict=True):
            for name, features, targets in iter_examples(game, model, rng):
                examples[name].append((features, targets))
            for day in days:
                origin, rows = day.corpus.times[0], np.flatnonzero(day.corpus.is_independent)
                builder = GameSeriesBuilder(day.corpus, day.lexicon, day.signals, model)
                features = compute_start_features(
                    builder.build_series(rows, origin, int(day.corpus.times[-1] - origin) // 60)
                )[::4]
                examples["is_on"].append((features, np.zeros(len(features), bool)))
    arrays = dict(fit_word_weights(games, words, rng))
    for name, parts in examples.items():
        arrays |= fit_network(name, *(np.concatenate(column) for column in zip(*parts, strict=True)))
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    warnings.simplefilter("ignore", ConvergenceWarning)  # The iteration limits are the regularization.
    print(save_model(MODEL_DIRECTORY, MODEL_NAME, train_model(parser.parse_args().data)))


if __name__ == "__main__":
    main()
