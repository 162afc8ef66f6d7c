"""Everything that the moments model derives from an event's posts before it classifies them."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from sidecard.profiles.loader import GAME_END, PlayKind
from sidecard.summarizers.arrays import BoolArray, Float32Array, FloatArray, IntArray
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.moments.bursts import TermBursts, UseCounter, detect_bursts
from sidecard.summarizers.timeline.moments.features import compute_features
from sidecard.summarizers.timeline.moments.lexicon import WordLexicon
from sidecard.summarizers.timeline.moments.phrases import find_phrase_posts
from sidecard.summarizers.timeline.moments.stream import PostStream, build_stream
from sidecard.summarizers.timeline.moments.style import FeatureColumns, ReportScorer, compute_style
from sidecard.summarizers.timeline.moments.surprise import TermSurprise
from sidecard.summarizers.timeline.moments.tokens import encode_stems
from sidecard.summarizers.timeline.plays.columns import sigmoid
from sidecard.text.languages import identify_language, list_function_words

_LANGUAGE_SAMPLE_SIZE = 60
_MAX_LEAD_S = 60
"""A moment may begin this long before the event."""
_ENDING_S = 60


class StreamAnalysis(Struct, frozen=True):
    stream: PostStream
    is_game: bool
    language: str | None
    """The language of most posts."""
    word_weights: FloatArray
    """The lexicon's row for each of `stream.stems`."""
    is_function_word: BoolArray
    """For each of `stream.stems`."""
    report_odds: FloatArray
    """The log odds that each post reports a fact."""
    style: FeatureColumns
    bursts: TermBursts
    surprise: TermSurprise
    features: FeatureColumns
    rows: IntArray
    """The posts to classify: those that use a term just after its onset."""

    @property
    def onsets(self) -> FloatArray:
        """The time of each burst's first report."""
        return self.stream.times[self.bursts.report_row[self.bursts.report_offsets[:-1]]]

    def stack_features(self, names: tuple[str, ...]) -> Float32Array:
        """Return the features in `names` for each of `rows`."""
        return np.column_stack([self.features[name][self.rows] for name in names]).astype(np.float32)


def analyze_event(job: TimelineInput, lexicon: WordLexicon, scorer: ReportScorer) -> StreamAnalysis:
    """Return the analysis of `job.posts`, which are not empty."""
    stream, start = build_stream(job.posts, job.event.start), job.event.start - _MAX_LEAD_S
    language = identify_language(post.text for post in job.posts[:: len(job.posts) // _LANGUAGE_SAMPLE_SIZE + 1])
    word_weights = lexicon.get_weights(stream.stems)
    is_function_word = np.isin(stream.stems, encode_stems(list_function_words(language)))

    style = compute_style(stream.tokens, word_weights[stream.word_ids])
    report_odds = scorer.score_posts(stream.tokens, style)
    kinds = job.profile.kinds if job.profile else ()
    has_phrase = find_phrase_posts(stream.tokens, _list_phrases(kind for kind in kinds if kind.key))
    is_ending = (stream.times >= job.event.end - _ENDING_S) & (not job.event.live)
    has_result = is_ending & find_phrase_posts(
        stream.tokens, _list_phrases(kind for kind in kinds if kind.name == GAME_END)
    )
    style |= {"report": sigmoid(report_odds), "phrase": (has_phrase | has_result).astype(float)}

    counter = UseCounter(stream)
    bursts = detect_bursts(stream, counter, start)
    surprise = TermSurprise(stream, counter, word_weights, is_function_word)
    features = compute_features(stream, counter, bursts, surprise, style)
    is_game = bool(job.event.sides or job.profile)
    features["is_game"] = np.full(len(job.posts), float(is_game))
    features["event_age"] = (stream.times - start).clip(0)
    features["result_phrase"] = has_result.astype(float)
    rows = np.unique(bursts.report_row)
    return StreamAnalysis(
        stream, is_game, language, word_weights, is_function_word, report_odds, style, bursts, surprise, features, rows
    )


def _list_phrases(kinds: Iterable[PlayKind]) -> list[str]:
    return [text for kind in kinds for text in (*kind.phrases, *kind.hints)]
