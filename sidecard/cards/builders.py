"""Build cards from the results of the timeline and context methods."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from operator import attrgetter, itemgetter

from sidecard.cards.schema import (
    ArticleSource,
    ContextCard,
    OtherEvent,
    OtherMeaning,
    PostVolume,
    QuotedPost,
    TimelineCard,
    TimelineItem,
)
from sidecard.records import Article, Event, Post, Timeline
from sidecard.text.analysis import count_words
from sidecard.text.posts import format_quote

MAX_VOLUME_STEPS = 360
MIN_PARAGRAPH_WORDS = 25

type MinuteHistogram = Sequence[tuple[float, int]]
"""The start time and post count of each minute, in time order."""


def to_datetime(timestamp: float) -> datetime:
    return datetime.fromtimestamp(math.floor(timestamp), UTC)


def format_time_range(timestamps: Sequence[float]) -> str:
    """Return "from … to … UTC" for the first and the last of `timestamps`."""
    return f"from {to_datetime(timestamps[0]):%Y-%m-%d %H:%M} to {to_datetime(timestamps[-1]):%Y-%m-%d %H:%M} UTC"


def build_quoted_post(post: Post) -> QuotedPost:
    """Return `post` as cards show it. Hosts put its `url` in an href, so only HTTP URLs are kept."""
    url = post.url if post.url and post.url.lower().startswith(("https://", "http://")) else None
    return QuotedPost(post.id, to_datetime(post.time), post.author, post.text, url)


def build_other_events(events: Sequence[Event]) -> tuple[OtherEvent, ...]:
    return tuple(OtherEvent(event.id, event.title, to_datetime(event.start)) for event in events)


def build_timeline_card(
    event: Event, timeline: Timeline, posts: Sequence[Post], method: str, histogram: MinuteHistogram | None = None
) -> TimelineCard:
    """Return the card of `event`. `posts` are in time order; if they are a subset, `histogram` counts them all."""
    teams = tuple(side.name for side in event.sides)

    def label_score(score: tuple[int, int] | None) -> dict[str, int] | None:
        return dict(zip(teams, score, strict=True)) if score and teams else None

    items = tuple(
        TimelineItem(
            time=to_datetime(moment.time),
            kind=moment.kind,
            team=teams[moment.side] if teams and moment.side is not None else None,
            score=label_score(moment.score),
            post=build_quoted_post(moment.post),
            headline=moment.headline,
            quote=moment.quote or format_quote(moment.post.text),
            importance=round(moment.importance, 3),
        )
        for moment in timeline.moments
    )
    return TimelineCard(
        id=event.id,
        title=event.title,
        sport=event.sport,
        start=to_datetime(event.start),
        end=to_datetime(event.end),
        live=event.live,
        teams=teams,
        score=label_score(timeline.score),
        score_time=to_datetime(timeline.score_time) if timeline.score and timeline.score_time is not None else None,
        volume=_compute_volume(event, posts, histogram),
        items=items,
        others=(),
        method=method,
        simulated=any(post.is_simulated for post in (*posts[:1], *(moment.post for moment in timeline.moments))),
        unverified=timeline.unverified,
    )


def _compute_volume(event: Event, posts: Sequence[Post], histogram: MinuteHistogram | None) -> PostVolume:
    duration_s = event.end - event.start
    step_s = 60 * max(1, math.ceil(duration_s / 60 / MAX_VOLUME_STEPS))
    edges = [event.start + index * step_s for index in range(int(duration_s // step_s) + 2)]
    if histogram is None:
        cumulative_counts = [bisect_left(posts, edge, key=attrgetter("time")) for edge in edges]
    else:
        totals = [0, *accumulate(count for _, count in histogram)]
        cumulative_counts = [totals[bisect_left(histogram, edge, key=itemgetter(0))] for edge in edges]
    return PostVolume(step_s, tuple(later - earlier for earlier, later in pairwise(cumulative_counts)))


def build_context_card(
    articles: Sequence[Article],
    excerpts: Sequence[Sequence[str]],
    method: str,
    other_meanings: Sequence[OtherMeaning] = (),
) -> ContextCard:
    """Return the card on the first of `articles`; `excerpts` holds the sentences selected from each."""
    subject = articles[0]
    sentences = tuple(sentence for excerpt in excerpts for sentence in excerpt)
    starts = accumulate(map(len, excerpts[:-1]), initial=0)
    word_counts = list(map(count_words, sentences))
    sources = tuple(
        ArticleSource(
            article.title,
            "" if article.is_sample else article.url,
            article.get_site_name(),
            article.get_licence(),
            start,
        )
        for article, excerpt, start in zip(articles, excerpts, starts, strict=True)
        if excerpt
    )
    return ContextCard(
        title=subject.title,
        url=sources[0].url,
        sentences=sentences,
        words=sum(word_counts),
        sources=sources,
        method=method,
        language=subject.language,
        licence=subject.get_licence(),
        breaks=tuple(_find_paragraph_breaks(articles, excerpts, word_counts)),
        sample=subject.is_sample,
        description=subject.description or None,
        facts=subject.facts,
        image=subject.image,
        other_meanings=tuple(other_meanings),
        updated=subject.updated,
    )


def _find_paragraph_breaks(
    articles: Sequence[Article], excerpts: Sequence[Sequence[str]], word_counts: Sequence[int]
) -> Iterator[int]:
    """Yield the indexes of the sentences of `excerpts` that start a paragraph.

    One starts with each article, at a backward jump in the article, and at any jump after `MIN_PARAGRAPH_WORDS`.
    """
    index = 0
    for article, excerpt in zip(articles, excerpts, strict=True):
        word_count, paragraph, offset = 0, "", 0
        for sentence in excerpt:
            if sentence not in paragraph:
                previous_offset, offset = offset, article.text.find(sentence)
                if index and (offset < previous_offset or not 0 < word_count < MIN_PARAGRAPH_WORDS):
                    word_count = 0
                    yield index
                paragraph = article.text[offset : end if (end := article.text.find("\n", offset)) >= 0 else None]
            word_count += word_counts[index]
            index += 1
