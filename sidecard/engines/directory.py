"""What the directory-based engines share: the manifest file and the write lock."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from sidecard.engines.base import SearchEngine, TimelineStorage
from sidecard.engines.sqlite_storage import SqliteTimelineStorage
from sidecard.errors import BadFormat, BadInput, EngineAway
from sidecard.mappings.fields import INDEX_FORMAT

MANIFEST_NAME = "sidecard.json"
LOCK_TIMEOUT_S = 120
RESERVE_NAME, RESERVE_BYTES = "reserve", 256 * 1024


class _IndexManifest(msgspec.Struct):
    format: int
    engine: str = ""


class DirectoryEngine(SearchEngine):
    """An engine with one subdirectory of `directory` per table. Rejects another `engine_name` or a newer format."""

    is_local = True

    def __init__(self, directory: Path, engine_name: str) -> None:
        _check_manifest(directory, engine_name)
        super().__init__()
        self._directory = directory

    def get_timeline_storage(self) -> TimelineStorage:
        return SqliteTimelineStorage(self._directory)

    def read_identity(self) -> str:
        return os.path.realpath(self._directory)

    def reserve_space(self) -> None:
        path = self._directory / RESERVE_NAME
        with suppress(OSError):
            if not path.exists() or path.stat().st_size < RESERVE_BYTES:
                path.write_bytes(os.urandom(RESERVE_BYTES))  # A file system may compress zeros.

    def release_space(self) -> None:
        (self._directory / RESERVE_NAME).unlink(missing_ok=True)


def build_write_error(table_directory: Path, cause: object) -> EngineAway:
    """Return the error for a write to `table_directory` that failed with `cause`."""
    directory = table_directory.parent
    free_mb = shutil.disk_usage(directory).free / 1e6
    return EngineAway(
        f"Cannot write to the index in {directory}, whose disk has {free_mb:,.1f} MB free ({cause}).",
        hint="What was committed is intact. Free disk space, as with `sidecard delete --before DATE`, and retry.",
    )


def _check_manifest(directory: Path, engine_name: str) -> None:
    if directory.exists() and not directory.is_dir():
        raise BadInput(f"{directory} is a file; an index must be a directory.")
    try:
        manifest = msgspec.json.decode((directory / MANIFEST_NAME).read_bytes(), type=_IndexManifest)
    except FileNotFoundError:
        return
    except msgspec.DecodeError as error:
        raise BadFormat(f"{directory / MANIFEST_NAME} is corrupt: {error}.") from error
    if manifest.format > INDEX_FORMAT:
        raise BadFormat(
            f"{directory} has index format {manifest.format}, and this release reads up to {INDEX_FORMAT}: "
            "upgrade Sidecard."
        )
    if manifest.engine != engine_name:
        location = f"lucene:{directory}" if manifest.engine == "lucene" else directory
        raise BadFormat(f"{directory} is a {manifest.engine} index: open it as {location}.")


@contextmanager
def lock_table(table_directory: Path, engine_name: str) -> Iterator[None]:
    """Create `table_directory` and the manifest for `engine_name` if needed, and hold the table's write lock."""
    from filelock import FileLock, Timeout

    table_directory.mkdir(parents=True, exist_ok=True)
    manifest_path = table_directory.with_name(MANIFEST_NAME)
    try:
        with FileLock(table_directory.with_suffix(".lock"), timeout=LOCK_TIMEOUT_S):
            if not manifest_path.exists():
                temporary_path = table_directory.with_suffix(".draft")
                temporary_path.write_bytes(msgspec.json.encode(_IndexManifest(INDEX_FORMAT, engine_name)))
                temporary_path.replace(manifest_path)
            yield
    except Timeout as error:
        raise EngineAway(
            f"Another process has held the write lock of {table_directory} for {LOCK_TIMEOUT_S} s: retry when it ends."
        ) from error
