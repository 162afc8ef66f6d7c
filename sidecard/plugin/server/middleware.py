"""The ASGI middleware around Flask: security headers, metrics, request buffering, and `/search` as JSON.

It runs on the worker's event loop, so a slow client occupies no thread. Under WSGI, each stalled upload blocks one.
"""

import asyncio
import string
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import msgspec
from werkzeug.exceptions import ClientDisconnected, MisdirectedRequest, RequestEntityTooLarge, RequestTimeout
from werkzeug.http import parse_etags

from sidecard.concurrency import WouldBlockError, call_nonblocking
from sidecard.plugin.hosts.proxy.upstream import extract_credentials
from sidecard.plugin.server.errors import PROBLEM_CONTENT_TYPE, describe_error
from sidecard.plugin.server.metrics import ROUTE_KEY
from sidecard.plugin.server.negotiation import CARD_CACHE_CONTROL, parse_card_request, select_format
from sidecard.plugin.server.security import Headers, SecurityPolicy
from sidecard.plugin.server.state import AppState

MAX_BODY_BYTES = 2_000_000
THREAD_COUNT = 32
"""The size of each of a worker's two thread pools: one for Flask, and one for the JSON cards that block."""
_SEARCH_HEADERS = [("content-type", "application/json"), ("cache-control", CARD_CACHE_CONTROL), ("vary", "Accept")]

type Message = dict[str, Any]
type Receive = Callable[[], Awaitable[Message]]
type Send = Callable[[Message], Awaitable[None]]
type AsgiApp = Callable[[Message, Receive, Send], Awaitable[None]]


class RequestMiddleware:
    """Passes complete requests to `app`, after waiting at most `body_timeout_s` for the body.

    It answers `/search` as JSON itself, because Flask's overhead is several times the cost of sending a cached card.
    It also computes a card itself unless that would block, because passing it to a thread costs as much as most cards.
    """

    def __init__(self, app: AsgiApp, state: AppState, policy: SecurityPolicy, body_timeout_s: float) -> None:
        self._app, self._state, self._policy, self._body_timeout_s = app, state, policy, body_timeout_s
        self._executor = ThreadPoolExecutor(THREAD_COUNT, "sidecard-search")

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        start_time = time.perf_counter()
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] += _encode_headers(
                    self._policy.build_headers(scope["method"], headers.get("origin", ""))
                )
                duration_s = time.perf_counter() - start_time
                self._state.metrics.count_request(scope.get(ROUTE_KEY, "other"), message["status"], duration_s)
            await send(message)

        try:
            await self._dispatch_request(scope, headers, receive, send_secured)
        except Exception as error:
            problem = describe_error(error)
            problem_headers = [("content-type", PROBLEM_CONTENT_TYPE), *problem.headers]
            await _send_response(send_secured, problem.status, problem_headers, msgspec.json.encode(problem))

    async def _dispatch_request(self, scope: Message, headers: dict[str, str], receive: Receive, send: Send) -> None:
        if not self._policy.accepts_host(headers.get("host", "")):
            raise MisdirectedRequest("The Host header is not allowed: start the server with its public URL as --url.")
        for part in ("raw_path", "query_string"):
            if not scope[part].isascii():  # curl sends `q=beyoncé` without percent-encoding.
                scope[part] = quote(scope[part], string.punctuation).encode()
        if scope["path"] == "/search" and scope["method"] in ("GET", "HEAD"):
            scope[ROUTE_KEY], query_string = "search", scope["query_string"].decode()
            response_format = select_format(query_string, headers.get("accept", ""))
            if response_format == "json" or self._state.config.requires_authorization:
                return await self._send_json_card(query_string, headers, send)
        body = await _read_body(receive, int(headers.get("content-length", 0)), self._body_timeout_s)

        async def replay_body() -> Message:
            return {"type": "http.request", "body": body}

        other_headers = [pair for pair in scope["headers"] if pair[0] not in (b"content-length", b"transfer-encoding")]
        scope["headers"] = [*other_headers, (b"content-length", b"%d" % len(body))]
        return await self._app(scope, replay_body, send)

    async def _send_json_card(self, query_string: str, headers: dict[str, str], send: Send) -> None:
        start_time, state, request = time.perf_counter(), self._state, parse_card_request(query_string)
        credentials = extract_credentials(headers.items()) if state.config.requires_authorization else {}
        try:
            response = call_nonblocking(state.get_response, request, credentials)
        except WouldBlockError:
            response = await asyncio.wrap_future(self._executor.submit(state.get_response, request, credentials))
        response_headers = [*_SEARCH_HEADERS, ("etag", f'W/"{response.etag}"')]  # Weak, because `took_ms` varies.
        if (etags := headers.get("if-none-match")) and parse_etags(etags).contains_weak(response.etag):
            await _send_response(send, 304, response_headers, b"")
        else:
            body = response.encode_json(request.q, (time.perf_counter() - start_time) * 1000)
            await _send_response(send, 200, response_headers, body)


def _encode_headers(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers]


async def _send_response(send: Send, status: int, headers: Headers, body: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": _encode_headers(headers)})
    await send({"type": "http.response.body", "body": body})


async def _read_body(receive: Receive, declared_length: int, timeout_s: float) -> bytes:
    """Return the request body. Raise 413 if it or `declared_length` exceeds the limit, and 408 after `timeout_s`."""
    body, has_more = bytearray(), True
    try:
        async with asyncio.timeout(timeout_s):
            while max(declared_length, len(body)) <= MAX_BODY_BYTES:
                if not has_more:
                    return bytes(body)
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnected("The request body is truncated.")
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
    except TimeoutError:
        raise RequestTimeout(f"The request body did not arrive within {timeout_s:g} seconds.") from None
    raise RequestEntityTooLarge(f"The request body exceeds the limit of {MAX_BODY_BYTES:,} bytes.")
