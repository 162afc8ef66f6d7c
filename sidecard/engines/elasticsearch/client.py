"""Requests to a cluster: timeouts, retry policies, and the translation of failures into `EngineAway`."""

import random
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from elastic_transport import (
    BaseNode,
    ConnectionTimeout,
    HttpHeaders,
    SerializationError,
    TlsError,
    TransportApiResponse,
    TransportError,
)

from sidecard.concurrency import require_blocking
from sidecard.engines.elasticsearch.transport import RETRYABLE_STATUSES, create_transport
from sidecard.engines.elasticsearch.urls import LOGIN_ADVICE, parse_urls
from sidecard.errors import EngineAway

FAST_READ_TIMEOUT_S = 0.8
PING_TIMEOUT_S = 0.9
"""A hung cluster fails a read after these two timeouts, so that a query gets its 503 within two seconds."""
FAIL_FAST_S = 1.0
"""The time for which reads then fail without a request, so that one query does not wait twice."""
SLOW_READ_TIMEOUT_S = 20
WRITE_TIMEOUT_S = 120
"""The timeout of one write request, and the period for which a failed write is retried."""
WRITE_PING_INTERVAL_S = 0.3
"""While a write is pending, its node is pinged this often."""
READ_RETRY_DELAYS_S = (0.03, 0.15)
READ_RETRY_PERIOD_S = 0.4


class RequestRejectedError(EngineAway):
    """A failure that a retry would repeat, with the HTTP `status` and the cluster's `error_type` if known."""

    def __init__(self, message: str, status: int = 0, error_type: str = "", hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.status, self.error_type = status, error_type


class ErrorDetail(msgspec.Struct):
    """The `error` object of a response."""

    type: str = ""
    reason: str | None = None
    root_cause: list[ErrorDetail] = []

    def __str__(self) -> str:
        cause = self.root_cause[0] if self.root_cause else self
        return " ".join((cause.reason or cause.type).split())[:300].rstrip(".")


class _ErrorResponse(msgspec.Struct):
    error: ErrorDetail


class ClusterClient:
    """A thread-safe client for the comma-separated node URLs in `location`."""

    def __init__(self, location: str, ca_file: Path | None) -> None:
        urls = parse_urls(location)
        self._transport = create_transport(urls, ca_file)
        self.name = ", ".join(map(str, urls))
        self.preference = secrets.token_hex(4)
        """Pins this client's searches to the same shard copies, which makes its reads monotonic."""
        self._has_connected = False
        self._fail_fast_until = 0.0

    def send_request[Response](
        self, method: str, path: str, body: Any, response_type: type[Response], timeout_s: float | None = None
    ) -> Response:
        """Send `body` (bytes as NDJSON, other values as JSON) and decode the response as `response_type`.

        Without `timeout_s`, the request may be sent twice, so it must be a read.
        """
        require_blocking()
        is_ndjson = isinstance(body, bytes)
        content = body if body is None or is_ndjson else msgspec.json.encode(body)
        headers = {"accept": "application/json", "content-type": f"application/{'x-ndjson' if is_ndjson else 'json'}"}
        try:
            if timeout_s is None:
                send = partial(self._transport.perform_request, method, path, body=content, headers=headers)
                meta, data = self._send_read(send)
            else:
                meta, data = self._send_write(
                    lambda node: TransportApiResponse(
                        *node.perform_request(method, path, content, HttpHeaders(headers), timeout_s)
                    )
                )
            self._has_connected = True
            if not 200 <= meta.status < 300:
                raise self._translate_status(meta.status, data)
            return msgspec.json.decode(data, type=response_type)
        except (TransportError, msgspec.DecodeError) as error:
            raise self._translate_error(error) from None

    def retry_read[Result](self, read: Callable[[], Result]) -> Result:
        """Call `read`, retrying transient errors, such as a relocating shard, within `READ_RETRY_PERIOD_S`."""
        deadline = time.monotonic() + READ_RETRY_PERIOD_S
        for delay_s in READ_RETRY_DELAYS_S:
            try:
                return read()
            except EngineAway as error:
                now = time.monotonic()
                if isinstance(error, RequestRejectedError) or now < self._fail_fast_until or now + delay_s > deadline:
                    raise
            time.sleep(delay_s)
        return read()

    def retry_write[Result](self, write: Callable[[], Result]) -> Result:
        """Call the idempotent `write` with exponential backoff. Fail at once if the cluster has never responded."""
        deadline, delay_s = 0.0, 0.1
        while True:
            try:
                return write()
            except EngineAway as error:
                deadline = deadline or time.monotonic() + WRITE_TIMEOUT_S
                if isinstance(error, RequestRejectedError) or not self._has_connected or time.monotonic() > deadline:
                    raise
            time.sleep(delay_s * random.uniform(0.5, 1))
            delay_s = min(2 * delay_s, 5)

    def _send_read(self, send: Callable[..., TransportApiResponse]) -> TransportApiResponse:
        """Call `send` with a short timeout. If it expires but a node answers a ping, repeat it with a long one."""
        if time.monotonic() < self._fail_fast_until:
            raise ConnectionTimeout("No node answered the last ping.")
        try:
            return send(request_timeout=FAST_READ_TIMEOUT_S)
        except ConnectionTimeout:
            if not self._ping_nodes(self._transport.node_pool.all()):
                self._fail_fast_until = time.monotonic() + FAIL_FAST_S
                raise
        return send(request_timeout=SLOW_READ_TIMEOUT_S)

    def _send_write(self, send: Callable[[BaseNode], TransportApiResponse]) -> TransportApiResponse:
        """Call `send` with one node after another, until one responds.

        The transport's own failover is not used: it could resend an abandoned request after a newer write.
        """
        pool = self._transport.node_pool
        for _ in range(len(pool) - 1):
            node = pool.get()
            with suppress(TransportError):
                if (response := self._await_write(send, node)).meta.status not in RETRYABLE_STATUSES:
                    return response
            pool.mark_dead(node)
        return self._await_write(send, pool.get())

    def _await_write(self, send: Callable[[BaseNode], TransportApiResponse], node: BaseNode) -> TransportApiResponse:
        """Return `send(node)`. Abandon it once `node` fails a ping that another node answers."""
        other_nodes = [other for other in self._transport.node_pool.all() if other is not node]
        if not other_nodes:
            return send(node)
        future: Future[TransportApiResponse] = Future()

        def run_request() -> None:
            try:
                future.set_result(send(node))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run_request, daemon=True).start()  # An executor would join it at exit.
        while not wait([future], WRITE_PING_INTERVAL_S).done:
            if not self._ping_nodes([node]) and self._ping_nodes(other_nodes) and not future.done():
                raise ConnectionTimeout("The node stopped answering during a write.")
        return future.result()

    def _ping_nodes(self, nodes: Sequence[BaseNode]) -> bool:
        """Ping `nodes` in parallel, update their state in the pool, and return whether any answered."""
        pool = self._transport.node_pool

        def ping_node(node: BaseNode) -> bool:
            try:
                node.perform_request("HEAD", "/", request_timeout=PING_TIMEOUT_S)
            except TransportError:
                pool.mark_dead(node)
                return False
            pool.mark_live(node)
            return True

        with ThreadPoolExecutor(len(nodes)) as executor:
            return any(list(executor.map(ping_node, nodes)))

    def _translate_error(self, error: TransportError | msgspec.DecodeError) -> EngineAway:
        engine = f"The engine at {self.name}"
        match error:
            case TlsError() if "CERTIFICATE_VERIFY_FAILED" in str(error.message):
                return RequestRejectedError(
                    f"{engine} has a certificate that is not trusted for that host name.",
                    hint="Pass its CA certificate as --ca-file.",
                )
            case TlsError():
                return EngineAway(f"{engine} failed the TLS handshake: its URL may need http://.")
            case ConnectionTimeout():
                return EngineAway(f"{engine} does not answer.")
            case SerializationError() | msgspec.DecodeError():
                return RequestRejectedError(f"{engine} does not answer as Elasticsearch or OpenSearch would.")
            case _ if "http://" in self.name and "RemoteDisconnected" in str(error.message):
                return EngineAway(f"{engine} closed the connection: its URL may need https://.")
            case _:
                return EngineAway(f"{engine} can't be reached.")

    def _translate_status(self, status: int, body: bytes) -> EngineAway:
        engine = f"The engine at {self.name}"
        if status == 401:
            return RequestRejectedError(f"{engine} did not accept the credentials: {LOGIN_ADVICE}.", status)
        try:
            detail = msgspec.json.decode(body, type=_ErrorResponse).error
        except msgspec.DecodeError:
            detail = ErrorDetail(reason=f"HTTP {status}")
        if status in RETRYABLE_STATUSES:
            return EngineAway(f"{engine} is overloaded or partly unavailable: {detail}.")
        return RequestRejectedError(f"{engine} rejected a request: {detail}.", status, detail.type)
