"""The Bluesky feed, read from Jetstream: one WebSocket that carries every post on the network."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl, urlencode, urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI, WebSocketException
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from sidecard.errors import BadInput
from sidecard.indexer.sources.encoding import MAX_LINE_LENGTH
from sidecard.indexer.sources.feeds.base import (
    FeedUpdate,
    KeywordFilter,
    TransientFeedError,
    call_with_backoff,
    iter_with_backoff,
    logger,
    parse_retry_after,
)
from sidecard.indexer.sources.feeds.bluesky_profiles import DEFAULT_APPVIEW_URL, ProfileChecker
from sidecard.indexer.sources.network import is_loopback_host
from sidecard.indexer.sources.posts import ReadOptions, ReadReport, jetstream
from sidecard.indexer.sources.posts.builder import PostBuilder
from sidecard.records import Deletion, Post

BATCH_INTERVAL_S = 0.5
REWIND_US = 5_000_000
"""Frame timestamps are not monotonic, so a connection resumes this far before the cursor."""
REPLAY_WINDOW_S = 36 * 3600
MAX_CURSOR_LEAD_S = 3600
"""Jetstream treats a future cursor as "live only", which would leave a gap."""
MAX_FRAME_BYTES = MAX_LINE_LENGTH


class BlueskyFeed:
    """Yields the posts from the Jetstream at `url` that match `keyword_filter`, if any, and all edits and deletions.

    Authors' profiles come from `appview_url`. The default is Bluesky's own, or none for a Jetstream on loopback.
    """

    def __init__(self, url: str, keyword_filter: KeywordFilter | None, appview_url: str | None = None) -> None:
        try:
            parse_uri(url)
        except InvalidURI, ValueError:
            raise BadInput("A Jetstream URL must start with wss:// or ws://.") from None
        self.name = " ".join(["bluesky", *(keyword_filter.keywords if keyword_filter else ())])
        self._url, self._filter = urlsplit(url), keyword_filter
        if not appview_url and not is_loopback_host(self._url.hostname):
            appview_url = DEFAULT_APPVIEW_URL
        self._profiles = ProfileChecker(appview_url) if appview_url else None
        self._builder = PostBuilder(ReadOptions(), ReadReport())
        self._cursor_us, self._has_connected = 0, False

    def iter_updates(self, cursor: str | None, stop: threading.Event) -> Iterator[FeedUpdate]:
        self._cursor_us = int(cursor or 0)
        if cursor and time.time() - self._cursor_us / 1e6 > REPLAY_WINDOW_S:
            logger.warning("The cursor is older than Jetstream's replay window of 36 hours: posts are missing.")
        with suppress(TransientFeedError):  # Propagates only after `stop` is set.
            yield from iter_with_backoff(lambda: () if stop.is_set() else self._read_connection(stop), stop)

    def _read_connection(self, stop: threading.Event) -> Iterator[FeedUpdate]:
        host, initial_cursor_us = self._url.hostname, self._cursor_us
        try:
            with connect(self._build_url(), max_size=MAX_FRAME_BYTES, max_queue=1000, close_timeout=1) as connection:
                logger.info("Connected to %s.", host)
                self._has_connected = True
                while not stop.is_set():
                    yield from self._read_batch(connection, stop)
        except InvalidStatus as error:
            status = error.response.status_code
            if status < 500 and status not in (408, 429) and not self._has_connected:
                raise BadInput(f"{host} returned HTTP {status}; expected a Jetstream /subscribe endpoint.") from None
            retry_after_s = parse_retry_after(error.response.headers.get("Retry-After"))
            raise TransientFeedError(f"{host} returned HTTP {status}", retry_after_s) from error
        except (WebSocketException, OSError, EOFError) as error:
            if isinstance(error, ConnectionClosed) and error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
                raise BadInput(f"A frame from {host} exceeds the limit of {MAX_FRAME_BYTES:,} bytes.") from None
            made_progress = self._cursor_us > initial_cursor_us
            raise TransientFeedError(f"Connection to {host} failed ({error})", made_progress=made_progress) from error

    def _build_url(self) -> str:
        # The endpoint of version 2 has its own name for the parameter.
        name = "collections" if "/xrpc/" in self._url.path else "wantedCollections"
        query: dict[str, object] = dict(parse_qsl(self._url.query))
        query[name] = [jetstream.PROFILE_COLLECTION, jetstream.POST_COLLECTION]
        if self._cursor_us:
            query["cursor"] = str(max(1, self._cursor_us - REWIND_US))
        path = self._url.path.rstrip("/") or "/subscribe"
        return self._url._replace(path=path, query=urlencode(query, doseq=True)).geturl()

    def _read_batch(self, connection: ClientConnection, stop: threading.Event) -> Iterator[FeedUpdate]:
        """Yield one update with the frames of `BATCH_INTERVAL_S`. Then raise if `connection` has closed."""
        update, deadline, close_error = FeedUpdate(), time.monotonic() + BATCH_INTERVAL_S, None
        try:
            while (remaining_s := deadline - time.monotonic()) > 0:
                self._add_frame(connection.recv(remaining_s, decode=False), update)
        except TimeoutError:
            pass
        except ConnectionClosed as error:
            close_error = error
        if self._profiles:  # No post is indexed before its author's profile is known.
            update.deletions[:0] = call_with_backoff(partial(self._profiles.find_opt_outs, update.posts, stop), stop)
        update.cursor = str(self._cursor_us) if self._cursor_us else None
        yield update
        if close_error:
            raise close_error

    def _add_frame(self, message: bytes, update: FeedUpdate) -> None:
        try:
            frame = json.loads(message)
        except ValueError, RecursionError:
            frame = None
        if not (isinstance(frame, dict) and jetstream.is_frame(frame)):
            logger.warning("Skipped a message that is not a Jetstream frame.")
            return
        if (time_us := jetstream.get_time_us(frame)) and time_us < (time.time() + MAX_CURSOR_LEAD_S) * 1e6:
            self._cursor_us = max(self._cursor_us, time_us)
        parsed = jetstream.parse_frame(frame)
        if isinstance(parsed, Deletion):
            update.deletions.append(parsed)
        elif parsed:
            is_match = not self._filter or self._filter.matches(" ".join([parsed.text, *jetstream.list_tags(frame)]))
            if is_match or jetstream.is_edit(frame):
                changes = self._builder.build_changes([(0, jetstream.JETSTREAM_FORMAT, parsed)])
                posts = [post for post in changes if isinstance(post, Post)]
                update.posts += posts if is_match else []
                update.edits += posts if jetstream.is_edit(frame) else []
