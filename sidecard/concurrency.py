"""Blocking calls, such as engine queries: running them concurrently, and keeping them off an event loop."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from operator import call
from typing import cast

THREAD_COUNT = 4
_is_blocking_allowed = ContextVar("is_blocking_allowed", default=True)


class WouldBlockError(Exception):
    """The call of `call_nonblocking` needs a wait or a long computation, so it must be repeated in a thread."""


def call_nonblocking[*Arguments, Result](function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Return `function(*arguments)`, or raise `WouldBlockError` as soon as it reaches `require_blocking`."""
    token = _is_blocking_allowed.set(False)
    try:
        return function(*arguments)
    finally:
        _is_blocking_allowed.reset(token)


def require_blocking() -> None:
    """Precedes each step of a request that waits for the network or a lock, or may compute for tens of milliseconds."""
    if not _is_blocking_allowed.get():
        raise WouldBlockError


class ParallelExecutor:
    """A thread-safe pool. The calling thread runs each task that no worker has started, so calls may nest."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREAD_COUNT, "sidecard-parallel")

    def map[Argument, Result](
        self, function: Callable[[Argument], Result], arguments: Iterable[Argument]
    ) -> list[Result]:
        """Apply `function` to each of `arguments`. Return the results in order, or raise the first error."""
        require_blocking()
        tasks = [partial(function, argument) for argument in arguments]
        futures = [self._pool.submit(task) for task in tasks[1:]]
        try:
            return [task() for task in tasks[:1]] + [
                task() if future.cancel() else future.result() for task, future in zip(tasks[1:], futures, strict=True)
            ]
        finally:
            for future in futures:
                future.cancel()

    def run_pair[First, Second](self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        """Call `first` and `second` concurrently and return both results."""
        tasks: list[Callable[[], object]] = [first, second]
        return cast(tuple[First, Second], tuple(self.map(call, tasks)))
