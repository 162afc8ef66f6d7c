"""The features from which the classifier decides whether a post reports a moment."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sidecard.summarizers.arrays import BoolArray, FloatArray, sum_by_group
from sidecard.summarizers.timeline.moments.bursts import TermBursts, UseCounter
from sidecard.summarizers.timeline.moments.stream import PostStream
from sidecard.summarizers.timeline.moments.style import FeatureColumns
from sidecard.summarizers.timeline.moments.surprise import WINDOW_START, WINDOW_STOP, TermSurprise, maximize_by_group

_NEIGHBOR_STEPS = 2
_RARE_FREQUENCY = 1.5
_MAX_CHEER_WORDS, _MIN_ABUSE = 5, 0.4
_PSEUDO_COUNT, _PSEUDO_SHARE = 2.5, 0.2
_POST_STYLES = ("length", "titles", "number", "score", "question", "news", "opinion", "report", "phrase")
_TERM_STYLES = ("report", "capitals", "exclamation", "phrase", "question", "link", "hashtags", "opinion", "handle")
_TERM_MEASURES = (
    "count",
    "share",
    "copy_ratio",
    "rate",
    "recent_rate",
    "lateness",
    "frequency",
    "name_share",
    "number_share",
)


def compute_features(
    stream: PostStream, counter: UseCounter, bursts: TermBursts, surprise: TermSurprise, style: FeatureColumns
) -> FeatureColumns:
    """Return the features of each post. None depends on a post after its window."""
    features = _compute_term_features(stream, counter, surprise, style)
    features["burst_llr"] = maximize_by_group(bursts.report_row, bursts.llr[bursts.report_burst], len(stream.posts))
    features |= {name: values[stream.steps] for name, values in _compute_step_features(stream, counter, style).items()}
    features |= {f"post_{name}": style[name] for name in _POST_STYLES}
    # Trees need many examples to learn a product. In a game, a name matters when the crowd reacts too.
    name_weight = np.sqrt(features["name_max"])
    return features | {
        "name_volume": name_weight * np.log(features["volume_rise"]).clip(0),
        "name_excitement": name_weight * (features["window_capitals"] + features["window_exclamation"]).clip(0),
        "name_phrase": name_weight * features["window_phrase"].clip(0),
        "shared_phrase": style["phrase"] * features["window_phrase"].clip(0),
        "reported_sum": style["report"] * features["word_sum"],
    }


def _compute_term_features(
    stream: PostStream, counter: UseCounter, surprise: TermSurprise, style: FeatureColumns
) -> FeatureColumns:
    """Return how new and how widely shared each post's terms are."""
    weights = np.sqrt(surprise.strength)
    features = {
        "word_sum": surprise.sum_by_post(weights),
        "name_sum": surprise.sum_by_post(weights * surprise.name_share),
        "number_sum": surprise.sum_by_post(weights * surprise.number_share),
        "rare_sum": surprise.sum_by_post(weights * (surprise.frequency < _RARE_FREQUENCY)),
        "long_sum": surprise.sum_by_post(np.sqrt(surprise.long_llr)),
        "name_count": surprise.sum_by_post(surprise.name_share),
        "term_max": surprise.maximize_by_post(surprise.strength),
        "name_max": surprise.maximize_by_post(surprise.strength * surprise.name_share),
        "llr": surprise.maximize_by_post(surprise.llr),
        "recent_llr": surprise.maximize_by_post(surprise.recent_llr),
        "long_llr": surprise.maximize_by_post(surprise.long_llr),
    }
    features["density"] = features["word_sum"] / np.sqrt(style["length"] + 2)
    post_counts = counter.count_posts(stream.steps + WINDOW_START, stream.steps + WINDOW_STOP).clip(1)
    for name, exponent in (("word_sum", 0.25), ("term_max", 0.5), ("name_max", 0.5)):
        values = features[name]
        maxima = maximize_by_group(stream.steps, values, counter.step_count)
        neighbors = sliding_window_view(np.pad(maxima, (_NEIGHBOR_STEPS, 0)), _NEIGHBOR_STEPS + 1).max(axis=1)
        usual = (maxima.cumsum() + 3 * maxima.clip(max=5)) / (np.arange(len(maxima)) + 4)
        features[f"scaled_{name}"] = values / post_counts**exponent
        features[f"local_{name}"] = values / (neighbors[stream.steps] + 0.5)
        features[f"relative_{name}"] = values / (usual[stream.steps] + 0.5)
    lead_columns = {name: getattr(surprise, name) for name in _TERM_MEASURES}
    lead_columns |= {name: surprise.average_posts(style[name]) for name in _TERM_STYLES}
    for name, values in lead_columns.items():
        features[f"lead_{name}"] = np.append(values, 0.0)[surprise.lead_cells] * (features["term_max"] > 0)
    return features


def _compute_step_features(stream: PostStream, counter: UseCounter, style: FeatureColumns) -> FeatureColumns:
    """Return, for each step, how the volume and the posts' style around it differ from those before it."""
    steps = np.arange(counter.step_count)

    def compare_rates(start: int, stop: int, base_start: int, base_stop: int) -> FloatArray:
        rates = counter.compute_post_rate(steps + start, steps + stop)
        return rates / counter.compute_post_rate(steps + base_start, steps + base_stop)

    starts, stops = np.maximum(steps - _NEIGHBOR_STEPS, 0), np.minimum(steps + _NEIGHBOR_STEPS, counter.step_count)
    window_counts, total_counts = counter.count_posts(starts, stops), counter.count_posts(0, stops).clip(1)
    features = {
        "volume_jump": compare_rates(-2, 2, -8, -3),
        "volume_rise": compare_rates(-1, 2, -24, -2),
        "volume_level": compare_rates(-2, 3, -120, -2),
        "volume_before": compare_rates(-3, 0, -60, -3),
        "step_s": stream.step_ends - stream.step_starts,
        "window_posts": window_counts,
        "earlier_posts": counter.count_posts(0, steps),
    }
    columns: dict[str, FloatArray | BoolArray] = {
        **{name: style[name] for name in ("phrase", "score", "capitals", "exclamation", "report", "question")},
        "cheer": style["length"] <= _MAX_CHEER_WORDS,
        "abuse": style["abuse"] > _MIN_ABUSE,
    }
    for name, values in columns.items():
        totals = np.append(0, sum_by_group(stream.steps, values * ~stream.is_copy, counter.step_count).cumsum())
        expected = window_counts * totals[stops] / total_counts
        prior = _PSEUDO_COUNT + _PSEUDO_SHARE * expected
        features[f"window_{name}"] = np.log((totals[stops] - totals[starts] + prior) / (expected + prior))
        if name == "report":  # A forum's threads have far fewer reports than a hashtag.
            features["stream_report"] = totals[stops] / total_counts
    return features
