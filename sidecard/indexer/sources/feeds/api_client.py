"""A rate-limited HTTP client for the JSON API of one Mastodon server or Bluesky AppView."""

import json
import threading
import time
from contextlib import suppress
from typing import Any

import urllib3
from dateutil import parser

from sidecard.errors import BadInput
from sidecard.indexer.sources.encoding import MAX_LINE_LENGTH
from sidecard.indexer.sources.feeds.base import MAX_RETRY_AFTER_S, TransientFeedError, parse_retry_after
from sidecard.indexer.sources.network import build_user_agent, is_loopback_host

TIMEOUT_S = 15
DEFAULT_RETRY_AFTER_S = 5
"""For an HTTP 429 response that specifies no delay."""
MAX_RESPONSE_BYTES = MAX_LINE_LENGTH


class FeedApiClient:
    """`server` is a host name or a URL; `token` is an optional OAuth bearer token."""

    def __init__(self, server: str, token: str | None) -> None:
        try:
            url = urllib3.util.parse_url(server if "://" in server else f"https://{server}")
        except ValueError:
            url = urllib3.util.Url()
        if url.scheme not in ("http", "https") or not url.host:
            raise BadInput("Invalid server: use a form like social.example or https://social.example.")
        self.host, self._base_url = url.netloc, f"{url.scheme}://{url.netloc}"
        headers = {"User-Agent": build_user_agent(), "Accept": "application/json"}
        if token:
            if url.scheme == "http" and not is_loopback_host(url.host):
                raise BadInput(f"An access token requires https, but the URL is {self._base_url}.")
            if not (token.isascii() and token.strip().isprintable()):
                raise BadInput("The access token must be printable ASCII.", hint="Check SIDECARD_MASTODON_TOKEN.")
            headers["Authorization"] = f"Bearer {token.strip()}"
        self._pool = urllib3.PoolManager(headers=headers, retries=False, timeout=TIMEOUT_S)
        self._next_request_time = 0.0

    def fetch_json(
        self, path: str, query: dict[str, str] | list[tuple[str, str]], stop: threading.Event
    ) -> tuple[int, Any]:
        """GET `path` once the rate limit allows it, and return the HTTP status and the JSON (None unless 200).

        Raises `TransientFeedError` for a retryable failure, or if `stop` is set before the request.
        """
        if stop.wait(self._next_request_time - time.monotonic()):
            raise TransientFeedError("The feed was stopped")
        try:
            response = self._pool.request("GET", self._base_url + path, fields=query, preload_content=False)
            body = response.read(MAX_RESPONSE_BYTES + 1)
            if len(body) > MAX_RESPONSE_BYTES:
                response.close()
                raise BadInput(f"A response from {self.host} exceeds the limit of {MAX_RESPONSE_BYTES:,} bytes.")
            response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise TransientFeedError(f"Connection to {self.host} failed ({error})") from error
        reset_s, remaining = _parse_reset_delay(response.headers), response.headers.get("X-RateLimit-Remaining", "")
        if remaining.isdecimal():  # Distribute the remaining requests evenly until the limit resets.
            self._next_request_time = time.monotonic() + reset_s / (int(remaining[:9]) + 1)
        retry_after_s = parse_retry_after(response.headers.get("Retry-After"))
        if response.status == 429:
            retry_after_s = max(retry_after_s, reset_s) or DEFAULT_RETRY_AFTER_S
        if response.status >= 500 or response.status in (408, 429):
            raise TransientFeedError(f"{self.host} returned HTTP {response.status}", retry_after_s)
        try:
            return response.status, json.loads(body) if response.status == 200 else None
        except (ValueError, RecursionError) as error:
            raise TransientFeedError(f"{self.host} returned invalid JSON") from error


def _parse_reset_delay(headers: urllib3.HTTPHeaderDict) -> float:
    """Return the seconds until the rate limit resets, relative to the Date in `headers` if there is one."""
    with suppress(KeyError, ValueError, OverflowError):
        now = parser.parse(headers["Date"]).timestamp() if "Date" in headers else time.time()
        return min(max(0.0, parser.parse(headers["X-RateLimit-Reset"]).timestamp() - now), MAX_RETRY_AFTER_S)
    return 0.0
