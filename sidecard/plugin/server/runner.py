"""Runs the application under Granian."""

import errno
import multiprocessing
import os
import resource
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from granian import Granian
from granian.constants import HTTPModes, Interfaces, Loops
from granian.http import HTTP1Settings
from granian.log import LogLevels

from sidecard.errors import BadInput, EngineAway
from sidecard.plugin.server.config import ServerConfig
from sidecard.plugin.server.editor.token import MIN_SAFE_TOKEN_CHARS, TOKEN_VARIABLE, read_admin_token
from sidecard.plugin.server.labels import load_labels

MAX_DEFAULT_WORKERS = 4
"""Each worker has its own copy of the models and caches."""
MAX_OPEN_FILES = 10_000
IDLE_TIMEOUT_S = 75
"""Longer than that of common load balancers, which must close an idle connection first."""
BODY_TIMEOUT_S = 10
SHUTDOWN_TIMEOUT_S = 3
SWITCH_INTERVAL_S = 0.0002
"""A request waits this long for the GIL after each engine call while a thread builds a card. The default is 5 ms."""
_STDERR_HANDLERS = {name: {"class": "logging.StreamHandler"} for name in ("console", "access")}


def run_server(config: ServerConfig, host: str = "127.0.0.1", port: int = 8080, workers: int | None = None) -> None:
    """Serve `config` on `host` until SIGINT or SIGTERM, and print the URL. If `port` is 0, use any free port."""
    with _reserve_port(host, port) as reservation, tempfile.TemporaryDirectory(prefix="sidecard-") as metrics_directory:
        address, port = reservation.getsockname()[:2]
        load_labels(config.labels)  # An invalid file must fail here, not in each worker.
        _check_index(config)
        _raise_file_limit()
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_directory  # The workers aggregate metrics through files.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The workers already use all cores.
        if sys.platform != "linux":  # Only on Linux does Granian bind with SO_REUSEPORT, in each worker.
            reservation.close()
        server = Granian(
            "sidecard",
            address,
            port,
            interface=Interfaces.ASGINL,  # ASGI without lifespan events.
            loop=Loops.uvloop,
            websockets=False,
            http=HTTPModes.http1,
            http1_settings=HTTP1Settings(header_read_timeout=IDLE_TIMEOUT_S * 1000),
            workers=workers or min(os.process_cpu_count() or 1, MAX_DEFAULT_WORKERS),
            backpressure=MAX_OPEN_FILES,
            respawn_failed_workers=True,
            workers_kill_timeout=SHUTDOWN_TIMEOUT_S,
            log_level=LogLevels.error,
            log_dictconfig={"handlers": _STDERR_HANDLERS},
        )
        server.on_startup(threading.Thread(target=_announce_url, args=(host, port), daemon=True).start)
        load_app = partial(_load_app, config, ip_address(address).is_loopback, BODY_TIMEOUT_S)
        server.serve(target_loader=load_app, wrap_loader=False)


def _load_app(config: ServerConfig, is_loopback: bool, body_timeout_s: float) -> Callable[..., object]:
    """Create the application. This runs in each worker process, so the parent never opens the index."""
    from sidecard.plugin.server.app import create_app

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    return create_app(config, is_loopback, body_timeout_s)


def _exit_with_parent() -> None:
    """Terminate this worker if its parent is killed; an orphan would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _reserve_port(host: str, port: int) -> socket.socket:
    """Return a socket that is bound to `port` and does not listen, so that only the workers can also bind to it."""
    reservation = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)  # Ignore connections in TIME_WAIT.
    try:
        reservation.bind((host, port))
    except OSError as error:
        reservation.close()
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"Port {port} is in use.", hint="Free it, or choose another with --port.") from error
        raise BadInput(f"Sidecard can't listen on {_format_address(host, port)}: {error.strerror}.") from error
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, False)
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
    return reservation


def _announce_url(host: str, port: int) -> None:
    """Print the server's URL when the first worker accepts a connection on `host` and `port`."""
    while True:
        with suppress(OSError), socket.create_connection((host, port)):
            print(f"Serving on http://{_format_address(host, port)}/", flush=True)
            return
        time.sleep(0.05)


def _format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _raise_file_limit() -> None:
    """Allow `MAX_OPEN_FILES` sockets. At the usual limit of 1,024, a few idle clients could block all others."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft_limit < MAX_OPEN_FILES:
        new_limit = MAX_OPEN_FILES if hard_limit < 0 else min(MAX_OPEN_FILES, hard_limit)
        resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, hard_limit))


def _check_index(config: ServerConfig) -> None:
    """Raise if the index of `config` is unusable. A child process opens it, so that this one loads no engine."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        try:
            executor.submit(_check_config, config).result()
        except EngineAway as error:
            message = " ".join(filter(None, [error.message, error.hint]))
            print(f"Warning: {message} Requests get a 503 until the engine responds.", file=sys.stderr)


def _check_config(config: ServerConfig) -> None:
    """Raise if the query log or the token is invalid, and warn if the index is empty."""
    from sidecard.plugin.client import Sidecard
    from sidecard.plugin.query_log.storage import INDEX_DESTINATION, FileLogStorage

    if config.query_log and config.query_log != INDEX_DESTINATION:
        FileLogStorage(Path(config.query_log)).check_path()
    if 0 < len(read_admin_token() or "") < MIN_SAFE_TOKEN_CHARS:
        print(
            f"Warning: {TOKEN_VARIABLE} has under {MIN_SAFE_TOKEN_CHARS} characters, so it can be guessed.",
            file=sys.stderr,
        )
    status = Sidecard(config.settings, cards=config.cards).status()
    if not (status.posts or status.articles):  # Not an error, because a feed may be about to fill it.
        print(f"Warning: {status.index} is empty: fill it with `sidecard index` or `sidecard follow`.", file=sys.stderr)
