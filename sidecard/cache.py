"""A bounded, thread-safe LRU cache that computes each missing value once."""

import threading
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from weakref import WeakValueDictionary

from cachetools import LRUCache

from sidecard.concurrency import require_blocking


class _KeyLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False):
            require_blocking()
            self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class BoundedCache[Value]:
    """Holds values up to a total of `max_size`, as measured by `get_size` (1 per value by default)."""

    def __init__(self, max_size: int, get_size: Callable[[Value], int] | None = None) -> None:
        self._values: LRUCache[Hashable, Value] = LRUCache(max_size, get_size)
        self._key_locks: WeakValueDictionary[Hashable, _KeyLock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: Hashable, value: Value) -> None:
        if self._values.getsizeof(value) <= self._values.maxsize:
            with self._lock:
                self._values[key] = value

    def lock_key(self, key: Hashable) -> AbstractContextManager[None]:
        """Return a context that excludes other threads that lock the same `key`."""
        with self._lock:
            return self._key_locks.setdefault(key, _KeyLock())

    def get_or_compute(self, key: Hashable, is_valid: Callable[[Value], bool], compute: Callable[[], Value]) -> Value:
        """Return the value cached under `key` if it passes `is_valid`; otherwise cache and return `compute()`."""
        value = self.get(key)
        if value is not None and is_valid(value):
            return value
        with self.lock_key(key):
            latest = self.get(key)
            if latest is None or latest is value or not is_valid(latest):
                latest = compute()
                self.put(key, latest)
            return latest
