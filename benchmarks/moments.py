"""Cross-validate the default timeline method on events of every kind, or rebuild the packaged moments model.

SHARED has `judge/moments.py` and `data/wild/`. Each event is given its true time window and teams, so these figures
exclude event detection. The 2008 debate is judged but never trained on, because of its licence.
"""

import argparse
import codecs
import importlib
import json
import re
import sys
import tempfile
import time
import tomllib
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from sidecard.indexer.sources.play_lists import read_plays
from sidecard.indexer.sources.posts import ReadOptions, read_posts
from sidecard.model_store import PACKAGED_DIRECTORY, ModelStore, save_model
from sidecard.profiles.loader import load_profiles
from sidecard.records import Event, Post, Side
from sidecard.summarizers.arrays import FloatArray
from sidecard.summarizers.registry import TIMELINE_METHODS, TimelineInput, get_timeline_method
from sidecard.summarizers.timeline.moments.analysis import analyze_event
from sidecard.summarizers.timeline.moments.lexicon import WordLexicon, fit_lexicon
from sidecard.summarizers.timeline.moments.model import MODEL_NAME, MomentModel, encode_model
from sidecard.summarizers.timeline.moments.stream import PostStream, build_stream
from sidecard.summarizers.timeline.moments.style import ReportScorer, compute_style, fit_report_scorer
from sidecard.summarizers.timeline.moments.tokens import tokenize_texts
from sidecard.summarizers.timeline.moments.training import PostExamples, build_examples, fit_trees
from sidecard.text import words
from sidecard.text.posts import format_quote
from sidecard.training.moments import TREE_COUNT, label_posts

WORD = re.compile(r"http\S+|\bRT @|(\w+)")
MARGIN_S = 600
LEXICON_GAME_COUNT = 10
"""The lexicon needs no labels, so it also learns from this many of the earliest NFL games."""


class KeyedEvent(NamedTuple):
    directory: Path
    description: dict[str, Any]
    job: TimelineInput
    stream: PostStream
    labels: FloatArray
    """Whether each post reports a listed moment."""
    report_labels: dict[str, float]
    """For some of the posts' texts, whether they read as a report."""

    @property
    def kind(self) -> str:
        return self.description["kind"]

    @property
    def is_trainable(self) -> bool:
        return "NC" not in self.description["licence"]


def load_posts(directory: Path) -> list[Post]:
    return sorted(read_posts([directory / "posts.jsonl.gz"], ReadOptions()), key=attrgetter("time", "id"))


@cache
def load_report_labels() -> dict[int, float]:
    table = tomllib.loads(Path(__file__).with_name("report_labels.toml").read_text())
    values = {"report": 1.0, "partial": 0.5, "other": 0.0}
    return {int(checksum, 16): value for name, value in values.items() for checksum in table[name].split()}


def load_event(directory: Path, judge: Any) -> KeyedEvent:
    description = json.loads((directory / "event.json").read_text())
    start, end = judge.seconds(description["start"]), judge.seconds(description["end"])
    posts = [post for post in load_posts(directory) if start - MARGIN_S <= post.time <= end + MARGIN_S]
    sides = tuple(
        Side(team["name"], tuple(" ".join(words(name)) for name in team["aliases"])) for team in description["teams"]
    )
    profile = next((p for p in load_profiles() if p.sport == description["kind"] and p.kinds), None)
    event = Event(directory.name, description["title"], start, end, sides=sides, sport=profile and profile.sport)
    job = TimelineInput(posts, event, profile=profile)
    plays = read_plays(directory / "plays.json")
    labels, _ = label_posts(job, plays, description["tolerance_s"])
    by_checksum = load_report_labels()
    checksums = {post.text: zlib.crc32(post.text.encode()) for post in posts}
    report_labels = {text: by_checksum[checksum] for text, checksum in checksums.items() if checksum in by_checksum}
    return KeyedEvent(directory, description, job, build_stream(posts, start), labels, report_labels)


def fit_word_models(events: Sequence[KeyedEvent], games: Sequence[PostStream]) -> tuple[WordLexicon, ReportScorer]:
    """Fit the lexicon to `events` and `games`, and the scorer to the labelled posts of `events`."""
    lexicon = fit_lexicon([*(event.stream for event in events), *games])
    labels = {text: label for event in events for text, label in event.report_labels.items()}
    return lexicon, fit_report_scorer(tokenize_texts(list(labels)), list(labels.values()), lexicon)


def build_event_examples(event: KeyedEvent, lexicon: WordLexicon, scorer: ReportScorer) -> PostExamples:
    return build_examples(analyze_event(event.job, lexicon, scorer), event.labels)


def write_model(
    directory: Path, examples: Sequence[PostExamples], lexicon: WordLexicon, scorer: ReportScorer
) -> ModelStore:
    model = MomentModel(lexicon, scorer, examples[0].feature_names, fit_trees(examples, TREE_COUNT))
    save_model(directory, MODEL_NAME, encode_model(model))
    return ModelStore(directory)


def measure_scorer(event: KeyedEvent, lexicon: WordLexicon, scorer: ReportScorer) -> Counter[str]:
    """Count the pairs of labelled posts of `event` with different labels, and those that `scorer` orders right."""
    tokens, labels = tokenize_texts(list(event.report_labels)), np.array(list(event.report_labels.values()))
    scores = scorer.score_posts(tokens, compute_style(tokens, lexicon.get_weights(tokens.stem)))
    is_pair = labels[:, None] > labels
    return Counter(pairs=int(is_pair.sum()), ordered=int((is_pair & (scores[:, None] > scores)).sum()))


def encipher_post(post: Post) -> Post:
    """Return `post` with its words in ROT13, so that no lexicon or list of function words knows them."""
    return replace(
        post, text=WORD.sub(lambda match: codecs.encode(match[1], "rot13") if match[1] else match[0], post.text)
    )


def judge_event(event: KeyedEvent, job: TimelineInput, judge: Any, show: bool) -> Counter[str]:
    """Return the judge's counts for the timeline of `job`."""
    moments = get_timeline_method(TIMELINE_METHODS[0])(job).moments
    listed = json.loads((event.directory / "plays.json").read_text())
    listed = [moment | {"at": judge.seconds(moment["time"])} for moment in listed]
    texts = {post.id: post.text for post in event.job.posts}
    items = [(moment.post.time, texts[moment.post.id]) for moment in moments]
    matches = judge.match_moments(items, listed, event.description["tolerance_s"])
    if show:
        print(event.directory.name)
        for index, moment in enumerate(moments):
            print(f"  {'+' if index in matches else '-'} {moment.headline}: {format_quote(moment.post.text)[:140]}")
    return Counter(
        items=len(items),
        matched=len(matches),
        hits=sum(moment["key"] for moment in matches.values()),
        keys=sum(moment["key"] for moment in listed),
        profane=sum(bool(judge.SWEARS.search(text)) for _, text in items),
    )


def print_figures(title: str, counts_by_kind: dict[str, Counter[str]]) -> None:
    print(f"{title}: kind, recall, precision, key moments, items, profane")
    for kind, counts in [*sorted(counts_by_kind.items()), ("all", sum(counts_by_kind.values(), Counter()))]:
        recall, precision = counts["hits"] / counts["keys"], counts["matched"] / max(counts["items"], 1)
        print(f"  {kind:18} {recall:.2f} {precision:.2f} {counts['keys']:4} {counts['items']:4} {counts['profane']}")


def cross_validate(events: Sequence[KeyedEvent], games: Sequence[PostStream], judge: Any, show: bool) -> None:
    """Print the figures with each event left out, and with its kind left out. Word models never see the kind."""
    results: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    trainable, pair_counts = [event for event in events if event.is_trainable], Counter[str]()
    with tempfile.TemporaryDirectory() as directory:
        for kind in sorted({event.kind for event in events}):
            others = [event for event in trainable if event.kind != kind]
            word_models = fit_word_models(others, [] if kind == "american_football" else games)
            examples = [(event, build_event_examples(event, *word_models)) for event in trainable]
            kind_models = write_model(Path(directory, kind), [x for e, x in examples if e.kind != kind], *word_models)
            for event in (event for event in events if event.kind == kind):
                pair_counts += measure_scorer(event, *word_models)
                models = write_model(Path(directory, "event"), [x for e, x in examples if e is not event], *word_models)
                for title, job in {
                    "Event left out": replace(event.job, models=models),
                    "Kind left out": replace(event.job, models=kind_models),
                    "Kind left out, no profile": replace(event.job, models=kind_models, profile=None),
                    "Also in an unknown language": replace(
                        event.job, models=kind_models, profile=None, posts=[*map(encipher_post, event.job.posts)]
                    ),
                }.items():
                    results[title][kind] += judge_event(event, job, judge, show and title == "Event left out")
    print(f"Pairs of labelled posts in the right order: {pair_counts['ordered'] / pair_counts['pairs']:.2f}")
    for title, counts_by_kind in results.items():
        print_figures(title, counts_by_kind)
    started_at = time.process_time()
    for event in events:
        get_timeline_method(TIMELINE_METHODS[0])(replace(event.job, profile=None))
    post_count = sum(len(event.job.posts) for event in events)
    print(f"Without a profile: {(time.process_time() - started_at) / post_count * 1e6:.0f} µs of CPU time a post")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED")
    parser.add_argument("--ship", action="store_true", help="train on all events, and replace the packaged model")
    parser.add_argument("--show", action="store_true", help="print each card")
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "judge"))
    judge = importlib.import_module("moments")
    directories = [path for path in sorted(args.shared.glob("data/wild/*")) if not path.name.startswith("background")]
    events = [load_event(directory, judge) for directory in directories]
    game_posts = map(load_posts, sorted(args.shared.glob("data/events/nfl-*"))[:LEXICON_GAME_COUNT])
    games = [build_stream(posts, posts[0].time) for posts in game_posts]
    if args.ship:
        trainable = [event for event in events if event.is_trainable]
        word_models = fit_word_models(trainable, games)
        write_model(
            PACKAGED_DIRECTORY, [build_event_examples(event, *word_models) for event in trainable], *word_models
        )
    else:
        cross_validate(events, games, judge, args.show)


if __name__ == "__main__":
    main()
