"""The sources of a dump's bytes: a file, or a URL whose download resumes after a dropped connection."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, MaxRetryError, ProtocolError

from sidecard.errors import BadInput
from sidecard.indexer.sources.network import CONTACT_VARIABLE, build_user_agent
from sidecard.indexer.sources.wikipedia.listings import CHECKSUM_FILE, is_dump_path, parse_checksums, parse_listing

READ_SIZE = 1 << 18
TIMEOUT_S = 60
RETRY_POLICY = urllib3.Retry(
    total=7,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=600,
)
_RESUME_HINT = "Run the same command again to resume."
MAX_LISTING_BYTES = 1 << 22
MAX_LISTING_DEPTH = 3


class DownloadError(BadInput):
    """A download failed. A later run can resume it."""


class MissingUrlError(DownloadError):
    """The server has no file at the URL."""


class DumpLocation(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """The stored size in bytes, or 0 if unknown."""

    @property
    def fingerprint(self) -> str:
        """Changes when the content changes. If it is empty, the dump is never resumed."""

    def read_blocks(self, start: int) -> Iterator[bytes]:
        """Yield the stored bytes from the offset `start`."""


def resolve_locations(locations: Iterable[str | Path]) -> list[DumpLocation]:
    """Return the dumps at `locations` (files, directories and URLs) in order. Raise `BadInput` if one is missing."""
    dumps: list[DumpLocation] = []
    for location in dict.fromkeys(map(str, locations)):
        path = Path("/dev/stdin" if location == "-" else location).expanduser()
        if location.lower().startswith(("http://", "https://")):
            dumps += _resolve_url(location)
        elif "://" in location:
            raise BadInput(f"Cannot download {location}: the URL scheme must be http or https.")
        elif path.is_dir():
            files = sorted(
                file for file in path.rglob("*") if file.is_file() and is_dump_path(file.relative_to(path).as_posix())
            )
            if not files:
                raise BadInput(f"The directory {location} contains no dump.")
            dumps += map(DumpFile, files)
        elif path.exists():
            dumps.append(DumpFile(path))
        else:
            raise BadInput(f"The file {location} does not exist.")
    return dumps


def _resolve_url(url: str, depth: int = 0) -> list[DumpLocation]:
    """Return the dump at `url`, or the dumps in that directory, by its checksum file or else by its HTML listing."""
    download = DumpDownload(url)
    parts = urlsplit(url)
    name = parts.path.rpartition("/")[2]
    if parts.query or (name not in ("", CHECKSUM_FILE) and ("." in name or not download.is_html)):
        return [download]
    directory = parts._replace(path=parts.path.removesuffix(CHECKSUM_FILE).rstrip("/") + "/", fragment="").geturl()
    try:
        checksums = parse_checksums(DumpDownload(directory + CHECKSUM_FILE).read_listing(), directory)
    except MissingUrlError:
        checksums = {}
    if checksums:
        return [DumpDownload(file_url, checksum) for file_url, checksum in checksums.items()]
    files, subdirectories = parse_listing(DumpDownload(directory).read_listing(), directory)
    if files:
        return list(map(DumpDownload, files))
    if len(subdirectories) != 1 or depth == MAX_LISTING_DEPTH:
        raise BadInput(f"The directory {directory} contains no dump.", hint="Use the URL of one wiki and date.")
    return _resolve_url(subdirectories[0], depth + 1)


class DumpFile:
    """The `DumpLocation` of the file or pipe at `path`."""

    def __init__(self, path: Path) -> None:
        self._path, status = path, path.stat()
        self.name, self.size = str(path), status.st_size
        self.fingerprint = f"{path.resolve()} {status.st_size} {status.st_mtime_ns}" if path.is_file() else ""

    def read_blocks(self, start: int) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            if start:
                file.seek(start)
            while block := file.read(READ_SIZE):
                yield block


class DumpDownload:
    """The `DumpLocation` of `url`. A download from the first byte to the last is verified against `sha256`."""

    def __init__(self, url: str, sha256: str = "") -> None:
        self._url, self._sha256 = url, sha256
        self.name = re.sub(r"(?<=//)[^/]*@|\?.*", "", url)  # The user info and the query can contain secrets.
        try:
            parts = urlsplit(url)
            is_valid = parts.hostname and parts.port != 0 and not parts.username and re.fullmatch("[!-~]+", url)
        except ValueError:
            is_valid = False
        if not is_valid:
            raise BadInput(f"{self.name} is not a valid URL: it needs a host, no password, and %-escapes for spaces.")

    @property
    def size(self) -> int:
        return self._size_and_version[0]

    @property
    def fingerprint(self) -> str:
        return f"{self.name} {self._size_and_version}" if self._size_and_version[1] else ""

    @property
    def is_html(self) -> bool:
        return self._headers.get("Content-Type", "").startswith("text/html")

    @property
    def _size_and_version(self) -> tuple[int, str]:
        return _parse_size_and_version(self._headers)

    @cached_property
    def _headers(self) -> urllib3.HTTPHeaderDict:
        # Signed URLs and simple servers reject HEAD. A wrong host or certificate fails without retries.
        with self._send_request(0, RETRY_POLICY.new(connect=0, other=0)) as response:
            return response.headers

    def read_listing(self) -> str:
        """Return the content as text. Raise `BadInput` if it exceeds `MAX_LISTING_BYTES`."""
        content = bytearray()
        for block in self.read_blocks(0):
            content += block
            if len(content) > MAX_LISTING_BYTES:
                raise BadInput(
                    f"{self.name} exceeds the limit of {MAX_LISTING_BYTES >> 20} MB for a directory listing."
                )
        return content.decode(errors="replace")

    def read_blocks(self, start: int) -> Iterator[bytes]:
        digest = hashlib.sha256() if self._sha256 and not start else None
        for block in self._download_blocks(start):
            if digest:
                digest.update(block)
            yield block
        if digest and digest.hexdigest() != self._sha256:
            raise BadInput(f"the download does not match its checksum in {CHECKSUM_FILE}")

    def _download_blocks(self, start: int) -> Iterator[bytes]:
        retry = RETRY_POLICY
        while not self.size or start < self.size:
            try:
                with self._send_request(start, retry) as response:
                    if _parse_size_and_version(response.headers) != self._size_and_version:
                        raise DownloadError(f"{self.name} changed during the download.", hint="Run the command again.")
                    offset = start if response.status == 206 else 0
                    while block := response.read1(READ_SIZE, decode_content=False):
                        offset += len(block)
                        if offset > start:  # A server without range support sends the file from its beginning.
                            yield block[start - offset :]
                            start, retry = offset, RETRY_POLICY
                    if offset < self.size:
                        raise ProtocolError("incomplete response")
                    return
            except HTTPError as error:  # urllib3 retries only until the body starts.
                try:
                    retry = retry.increment("GET", error=error)
                except MaxRetryError:
                    raise DownloadError(f"{self.name} failed after {start:,} bytes.", hint=_RESUME_HINT) from error
                retry.sleep()

    def _send_request(self, start: int, retry: urllib3.Retry) -> urllib3.BaseHTTPResponse:
        headers = {"User-Agent": build_user_agent()} | ({"Range": f"bytes={start}-"} if start else {})
        prefix, hint = f"Cannot download {self.name}", _RESUME_HINT if start else None
        try:
            response = _create_pool(self._url).request(
                "GET", self._url, headers=headers, retries=retry, timeout=TIMEOUT_S, preload_content=False
            )
        except HTTPError as error:
            cause = getattr(error, "reason", error)
            raise DownloadError(f"{prefix}: {cause.__cause__ or cause}.", hint=hint) from error
        if response.status >= 300:
            response.close()
            if response.status in (403, 429) and not os.environ.get(CONTACT_VARIABLE):
                hint = f"Wikimedia may require a contact: set {CONTACT_VARIABLE} to your email address or site."
            error_type = MissingUrlError if response.status == 404 else DownloadError
            raise error_type(f"{prefix}: HTTP status {response.status}.", hint=hint)
        return response


def _create_pool(url: str) -> urllib3.PoolManager:
    """Return a connection pool for `url` that honors `https_proxy` and `no_proxy`, which urllib3 itself ignores."""
    parts = urlsplit(url)
    if not (proxy_url := getproxies().get(parts.scheme)) or proxy_bypass(parts.netloc):
        return urllib3.PoolManager()
    proxy_url = proxy_url if "://" in proxy_url else f"http://{proxy_url}"
    credentials = unquote(urllib3.util.parse_url(proxy_url).auth or "")
    return urllib3.ProxyManager(proxy_url, proxy_headers=urllib3.make_headers(proxy_basic_auth=credentials))


def _parse_size_and_version(headers: urllib3.HTTPHeaderDict) -> tuple[int, str]:
    size = headers.get("Content-Range", "").rpartition("/")[2] or headers.get("Content-Length", "")
    return int(size) if size.isdecimal() else 0, headers.get("ETag") or headers.get("Last-Modified") or ""
