"""`sidecard follow bluesky` without a filter, against a Jetstream server on loopback."""

import json
import resource
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from benchmarks import onsets
from benchmarks.event_data import LabelledEvent, list_events
from benchmarks.harness import SIDECARD_COMMAND, measure_sidecard, start_server
from benchmarks.speed.workload import HttpClient, SpeedWorkload, print_comparison, print_measurement
from sidecard import Sidecard
from sidecard.indexer.sources.posts import read_posts
from sidecard.records import Post

STREAM_FILES = ("data/events/nfl-2016-12-04-*/posts.jsonl.gz", "data/wild/background-2020-*/posts.jsonl.gz")
BURST_EVENT = "data/wild/crisis-2014-10-22-ottawa"
BURST_LEAD_S, TIMEOUT_S = 30, 300


def _encode_frame(post: Post, number: int) -> str:
    record = {"text": post.text, "createdAt": datetime.fromtimestamp(post.time, UTC).isoformat()}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": f"r{number}", "record": record}
    return json.dumps(
        {
            "did": f"did:plc:{zlib.crc32(post.author.encode()) if post.author else number}",
            "time_us": int(post.time * 1e6),
            "kind": "commit",
            "commit": commit,
        }
    )


@contextmanager
def _follow_posts(posts: Sequence[Post], index: str) -> Iterator[None]:
    """Follow `posts` into `index`. A post with a past time is sent at once, and any other at its time."""
    frames = sorted((post.time, _encode_frame(post, number)) for number, post in enumerate(posts))

    def send_frames(connection: ServerConnection) -> None:
        with suppress(ConnectionClosed, TimeoutError):
            for time_s, frame in frames:
                if (delay_s := time_s - time.time()) > 0:
                    with suppress(TimeoutError):
                        connection.recv(delay_s)  # Unlike `sleep`, it ends when the client closes.
                connection.send(frame)
            connection.recv(TIMEOUT_S)

    with serve(send_frames, "127.0.0.1", 0, compression=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}/subscribe"
        command = [*SIDECARD_COMMAND, "follow", "bluesky", "--url", url, "--index", index]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as follower:
            try:
                yield
            finally:
                follower.terminate()


def _read_shifted(files: Sequence[Path], end: float) -> list[Post]:
    """Return the posts of `files` in time order, shifted so that the last is at `end`."""
    posts = sorted(read_posts(files), key=attrgetter("time"))
    return [replace(post, time=post.time + end - posts[-1].time) for post in posts]


def _read_child_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_following(workload: SpeedWorkload) -> None:
    """Send a day's games and unrelated posts as fast as they are read. The run ends when the catalog covers them."""
    now = time.time()
    posts = [post for files in STREAM_FILES for post in _read_shifted(sorted(workload.shared.glob(files)), now)]
    with tempfile.TemporaryDirectory() as directory:
        rows = (
            {"id": f"r{n}", "time": post.time, "author": f"a{n}", "text": post.text} for n, post in enumerate(posts)
        )
        (file := Path(directory) / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
        peer = measure_sidecard("index", "posts", file, "--no-detect", "--index", f"{directory}/peer")
        post_count, sidecard = Sidecard(f"{directory}/peer").status().posts, Sidecard(f"{directory}/index")
        cpu_s = -_read_child_cpu_s()
        with _follow_posts(posts, f"{directory}/index"):
            deadline = time.monotonic() + TIMEOUT_S
            while sidecard.status().posts < post_count:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"The follower did not index {post_count:,} posts in {TIMEOUT_S} s.")
                time.sleep(0.5)
        cpu_s += _read_child_cpu_s()
        label = f"following {post_count:,} posts with {len(sidecard.events())} events, CPU; `index posts --no-detect`"
    print_comparison(label, cpu_s, peer.cpu_s, 1 / 0.15)


def measure_burst_delay(workload: SpeedWorkload) -> None:
    """Send a real event at its own pace amid unrelated posts, and poll a server for its card."""
    event = LabelledEvent(workload.shared / BURST_EVENT)
    query, posts = event.labels["queries"][0], event.read_posts()
    first_burst = onsets.find_first_burst(event, posts)
    background = onsets.read_background(list_events(workload.shared / "data"))
    posts = onsets.mix_streams(posts, background, event.start - onsets.MIN_HISTORY_S, first_burst)
    burst_at = time.time() + BURST_LEAD_S
    posts = [replace(post, time=post.time + burst_at - first_burst) for post in posts]
    with (
        tempfile.TemporaryDirectory() as index,
        _follow_posts(posts, index),
        start_server("--workers", 1, "--index", index) as server,
    ):
        client, card = HttpClient(server.url), None
        while not card and time.time() < burst_at + TIMEOUT_S:
            time.sleep(1)
            card = json.loads(client.fetch_card({"q": query}))["card"]
        delay = f"{time.time() - burst_at:.0f} s" if card else f"none in {TIMEOUT_S} s"
    print_measurement(f"from the first burst of {event.name} to a card for `{query}`", delay)
