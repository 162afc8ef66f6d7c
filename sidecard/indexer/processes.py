"""Pools of worker processes for indexing."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from sidecard.errors import SidecardError


def create_process_pool(worker_count: int, initializer: Callable[[], None]) -> ProcessPoolExecutor:
    """Return a pool whose processes call `initializer`. They are spawned, since a JVM or a thread survives no fork."""
    return ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"), _initialize_worker, (initializer,))


def call_pool[Result](function: Callable[[], Result]) -> Result:
    """Return the result of `function`, which submits a task to a pool or waits for one."""
    try:
        return function()
    except BrokenProcessPool as error:
        raise SidecardError("A worker process died, possibly out of memory: index again to resume.") from error


def _initialize_worker(initializer: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    initializer()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
