"""Trained models on disk, as NumPy `.npz` files without pickle."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from msgspec import Struct

from sidecard.concurrency import require_blocking
from sidecard.errors import BadFormat

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT = 1
PACKAGED_DIRECTORY = Path(__file__).parent / "trained"
_CORRUPTION_ERRORS = (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)

type ModelArrays = Mapping[str, NDArray[Any]]


class ModelStore(Struct, frozen=True):
    """The active models: one in `directory` overrides the packaged model of the same name."""

    directory: Path | None = None

    def load[Model](self, name: str, build: Callable[[ModelArrays], Model]) -> Model | None:
        """Return `build(arrays)` for the model `name`, or None if absent. It is cached until the file changes."""
        path = self.list_paths().get(name)
        return None if path is None else cast(Model, _build_model(path, _get_fingerprint(path), build))

    def list_paths(self) -> dict[str, Path]:
        own_paths = _list_models(self.directory) if self.directory and os.access(self.directory, os.F_OK) else {}
        return _list_packaged_models() | own_paths

    def get_version(self, *names: str) -> str:
        """Return a token for the contents of the models in `names` (default: all), equal on every machine."""
        paths = {name: path for name, path in self.list_paths().items() if not names or name in names}
        return " ".join([f"{name}:{_read_checksum(path, _get_fingerprint(path))}" for name, path in paths.items()])


def save_model(directory: Path, name: str, arrays: ModelArrays) -> Path:
    """Write `arrays` as the model `name` in `directory`, atomically, since a server may be reading it."""
    import numpy as np

    path = directory / f"{name}.npz"
    with suppress(FileNotFoundError, *_CORRUPTION_ERRORS):
        _read_arrays(path)  # Raises instead of overwriting a newer format.
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
        temporary_path = Path(temporary_directory) / "model.npz"
        np.savez_compressed(temporary_path, allow_pickle=False, format=np.array(FORMAT), **arrays)
        temporary_path.replace(path)
    return path


def _list_models(directory: Path) -> dict[str, Path]:
    with suppress(NotADirectoryError):
        return _map_model_paths(directory, tuple(os.listdir(directory)))  # noqa: PTH208 - ten times as fast as `glob`
    return {}


@lru_cache(maxsize=16)
def _map_model_paths(directory: Path, file_names: tuple[str, ...]) -> dict[str, Path]:
    return {name.removesuffix(".npz"): directory / name for name in sorted(file_names) if name.endswith(".npz")}


@cache
def _list_packaged_models() -> dict[str, Path]:
    return _list_models(PACKAGED_DIRECTORY)


def _get_fingerprint(path: Path) -> str:
    status = path.stat()
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


@lru_cache(maxsize=64)
def _read_checksum(path: Path, fingerprint: str) -> str:
    """Return the CRCs in the ZIP directory of `path`, which avoids reading the arrays."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "".join(f"{member.CRC:x}" for member in archive.infolist())
    except zipfile.BadZipFile:
        return fingerprint  # `load` reports the error.


def _read_arrays(path: Path) -> ModelArrays:
    import numpy as np

    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if (version := int(archive["format"])) > FORMAT:
            raise BadFormat(f"{path} has model format {version}; this release reads up to {FORMAT}: upgrade Sidecard.")
        return dict(archive)


@lru_cache(maxsize=16)
def _build_model(path: Path, fingerprint: str, build: Callable[[ModelArrays], object]) -> object:
    require_blocking()
    try:
        return build(_read_arrays(path))
    except _CORRUPTION_ERRORS as error:
        raise BadFormat(f"{path} is not a Sidecard model of this kind: remove it or train it again.") from error


def pack_words(words: Iterable[str]) -> NDArray[Any]:
    """Return `words` as newline-separated bytes; a string array would pad each word to the longest."""
    import numpy as np

    return np.frombuffer("\n".join(words).encode(), dtype=np.uint8)


def unpack_words(packed: NDArray[Any]) -> list[str]:
    return packed.tobytes().decode().split("\n") if len(packed) else []
