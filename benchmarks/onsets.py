"""Measure in simulated time how soon the events that are no games are detected in an unfiltered stream.

    python -m benchmarks.onsets DATA

DATA holds `events/` and `wild/`. docs/performance.md explains the stream and the metrics.
"""

import argparse
from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from benchmarks.event_data import LabelledEvent, list_events
from sidecard.events.detector import HISTORY_S, detect_events
from sidecard.events.results import DetectedEvent
from sidecard.events.selection import select_posts
from sidecard.profiles.loader import load_profiles
from sidecard.records import Post

BACKGROUND = "background-2020-04-11-sample"
BURST_POSTS = 10
REPEATED_S, LEAD_S = 720, 300
MIN_HISTORY_S = 2400
"""The stream begins this long before the event."""
DELAYS_S = (0, 20, 40, 60, 90, 120, 180, 240, 360, 600)
BACKGROUND_STEP_S = 60
get_time = attrgetter("time")


def find_first_burst(event: LabelledEvent, posts: Sequence[Post]) -> float | None:
    """Return the end of the first minute after the start of `event` that has `BURST_POSTS` of its `posts`."""
    times = [post.time for post in posts if post.time >= event.start]
    return next(
        (last for first, last in zip(times, times[BURST_POSTS - 1 :], strict=False) if last - first <= 60), None
    )


def read_background(events: Sequence[LabelledEvent]) -> list[Post]:
    """Return the posts of `BACKGROUND` after the gap that follows its first minute."""
    posts = next(event for event in events if event.name == BACKGROUND).read_posts()
    return [post for post in posts if post.time > posts[0].time + 600]


def mix_streams(posts: Sequence[Post], background: Sequence[Post], start: float, burst_at: float) -> list[Post]:
    """Return `posts` from `start` on amid `background`, and give each post an account, as a feed does.

    The first `REPEATED_S` of `background` are repeated from `start`. The rest begins just before `burst_at`.
    """
    split = bisect_right(background, background[0].time + REPEATED_S, key=get_time)
    shift_s = burst_at - LEAD_S - background[split].time
    stream = [replace(post, time=post.time + shift_s, source="background") for post in background]
    for repeat in range(1, int((burst_at - start) / REPEATED_S) + 1):
        stream += [replace(post, time=post.time - repeat * REPEATED_S) for post in stream[:split]]
    stream = [replace(post, author=post.author or post.id) for post in (*stream, *posts) if post.time >= start]
    return sorted(stream, key=get_time)


def detect_at(stream: Sequence[Post], now: float) -> list[DetectedEvent]:
    first, stop = (bisect_right(stream, time, key=get_time) for time in (now - 2 * HISTORY_S, now))
    return detect_events(stream[first:stop], now - HISTORY_S, now, load_profiles())


def is_background(found: DetectedEvent, stream: Sequence[Post]) -> bool:
    selected = select_posts(stream, found.post_filter)
    return 2 * sum(post.source == "background" for post in selected) > len(selected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    events = list_events(parser.parse_args().data)
    background = read_background(events)
    for event in events:
        if event.labels["teams"] or event.labels["kind"] == "background":
            continue
        if (burst_at := find_first_burst(event, posts := event.read_posts())) is None:
            print(f"{event.name}: no minute has {BURST_POSTS} posts")
            continue
        stream, outcome = (
            mix_streams(posts, background, event.start - MIN_HISTORY_S, burst_at),
            f"none in {DELAYS_S[-1]} s",
        )
        for delay_s in DELAYS_S:
            if found := [f for f in detect_at(stream, burst_at + delay_s) if not is_background(f, stream)]:
                outcome = f"{delay_s} s: {', '.join(f.event.title for f in found)}"
                break
        print(f"{event.name}: {outcome}", flush=True)
    stream = [replace(post, author=post.id) for post in background]
    times = range(int(stream[0].time), int(stream[-1].time), BACKGROUND_STEP_S)
    titles = {found.event.title for now in times for found in detect_at(stream, now)}
    print(f"events in {len(times)} steps of {BACKGROUND} alone: {sorted(titles)}")


if __name__ == "__main__":
    main()
