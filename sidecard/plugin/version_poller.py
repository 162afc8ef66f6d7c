"""Poll a version token in the background, so that requests do not wait for the engine."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sidecard.concurrency import require_blocking

POLL_INTERVAL_S = 0.2
MAX_AGE_S = 0.6
"""Together with the time to build a card, this keeps a card less than one second behind the index."""
MAX_STALE_S = 0.95
"""The same bound for a card that is already built."""
IDLE_TIMEOUT_S = 60.0

_exiting = threading.Event()
_threads: set[threading.Thread] = set()


class VersionPoller:
    """Calls `read_version` in a background thread until nobody has requested it for `idle_timeout_s`."""

    def __init__(self, read_version: Callable[[], str]) -> None:
        self._read_version = read_version
        self.idle_timeout_s = IDLE_TIMEOUT_S
        self._latest: tuple[str | None, float] = (None, float("-inf"))
        """The version, and the start time of the read that returned it."""
        self._previous: tuple[str | None, float] = self._latest
        """The same for the last read before the version changed."""
        self._requested_at = float("-inf")
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def get_version(self) -> str:
        """Return a version at most `MAX_AGE_S` old, or raise what `read_version` raises."""
        now = time.monotonic()
        is_repeated, self._requested_at = self._requested_at > now - IDLE_TIMEOUT_S, now
        if is_repeated and not (self._thread and self._thread.is_alive()):
            self.start_thread()
        version, read_at = self._latest
        return version if version is not None and now - read_at < MAX_AGE_S else self._update_version()

    def was_recent(self, version: str) -> bool:
        """Return whether `version` is the one before the latest, and was still current within `MAX_STALE_S`."""
        previous, read_at = self._previous
        return version == previous and time.monotonic() - read_at < MAX_STALE_S

    def invalidate(self) -> None:
        """Discard the cached version and the result of any read in progress."""
        with self._lock:
            self._latest = self._previous = (None, time.monotonic())

    def _update_version(self) -> str:
        require_blocking()
        started_at = time.monotonic()
        version = self._read_version()
        with self._lock:
            if started_at > self._latest[1]:
                if version != self._latest[0]:
                    self._previous = self._latest
                self._latest = (version, started_at)
        return version

    def start_thread(self) -> None:
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._poll_version, name="sidecard-poller", daemon=True)
                self._thread.start()
                _threads.add(self._thread)

    def _poll_version(self) -> None:
        while not _exiting.wait(POLL_INTERVAL_S) and time.monotonic() - self._requested_at <= self.idle_timeout_s:
            with suppress(Exception):  # The version expires, so the next request raises the error.
                self._update_version()
        _threads.discard(threading.current_thread())


@atexit.register
def _stop_threads() -> None:
    """Join the threads: one that is in an engine's native code at interpreter exit can abort the process."""
    _exiting.set()
    for thread in list(_threads):
        thread.join(timeout=2)
