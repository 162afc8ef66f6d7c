"""An index that Sidecard creates on a cluster: its format check, its creation, and lookup by key."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import Any

import msgspec

from sidecard.engines.elasticsearch.client import WRITE_TIMEOUT_S, ClusterClient, ErrorDetail, RequestRejectedError
from sidecard.engines.elasticsearch.documents import FORMAT_META_KEY, build_index_definition
from sidecard.engines.elasticsearch.queries import get_managed_index_name
from sidecard.engines.elasticsearch.search import INDEX_NOT_FOUND, MAX_HITS, IndexSearcher
from sidecard.engines.values import encode_keyword
from sidecard.errors import BadFormat, EngineAway
from sidecard.mappings.fields import INDEX_FORMAT, KeyedRecord, TableMapping
from sidecard.settings import Settings

REPLICA_TIMEOUT_S = 15
TEMPLATE_PRIORITY = 740
"""Higher than the built-in templates, and unlikely to tie with a user's."""


class DocumentSource(msgspec.Struct, gc=False):
    record: str


class _MultiGetItem(msgspec.Struct, gc=False):
    source: DocumentSource | None = msgspec.field(name="_source", default=None)
    error: ErrorDetail | None = None


class _MultiGetResponse(msgspec.Struct):
    docs: list[_MultiGetItem]


class _HealthResponse(msgspec.Struct):
    number_of_data_nodes: int


class _IndexSettings(msgspec.Struct):
    settings: dict[str, Any]


def _build_layout(settings: Settings) -> dict[str, str]:
    """Return the index settings for `settings.shards` and `settings.replicas`, in the form that the engine returns."""
    layout = {} if settings.shards is None else {"number_of_shards": str(settings.shards)}
    if settings.replicas is not None:
        layout |= {"number_of_replicas": str(settings.replicas), "auto_expand_replicas": "false"}
    return layout


class ManagedIndex[Record: KeyedRecord](IndexSearcher):
    def __init__(
        self, client: ClusterClient, settings: Settings, mapping: TableMapping[Record], **index_settings: Any
    ) -> None:
        super().__init__(client, get_managed_index_name(settings.prefix, mapping))
        self._layout = _build_layout(settings)
        self._is_layout_applied = not self._layout
        self._definition = build_index_definition(mapping, **index_settings | self._layout)
        self._decode = msgspec.json.Decoder(list[mapping.record_type]).decode  # type: ignore[name-defined]
        self._is_checked = False

    def exists(self) -> bool:
        return self._is_checked or self.check_format()

    def check_format(self) -> bool:
        """Return whether the index exists. Raise `BadFormat` if it is another program's or has a newer format."""
        self._is_checked = False
        fields = self.get_fields("key")
        if fields is None:
            return False
        formats = [value for field in fields.get("key", {}).values() for value in field.meta.get(FORMAT_META_KEY, ())]
        if not formats:
            raise BadFormat(
                f"The index {self.name} was not created by Sidecard.",
                hint="Choose another --prefix, and name the index with --posts-index if it contains your posts.",
            )
        if newer := [value for value in formats if not value.isdecimal() or int(value) > INDEX_FORMAT]:
            raise BadFormat(
                f"{self.name} has index format {newer[0]}, and this release reads up to {INDEX_FORMAT}: "
                "upgrade Sidecard."
            )
        self._is_checked = True
        return True

    def ensure_exists(self, timeout_s: float = WRITE_TIMEOUT_S) -> None:
        """Create the index and its template unless the index exists, waiting up to `timeout_s` per request."""
        if not self.check_format():
            try:
                self._create_index(timeout_s)
            except RequestRejectedError as error:
                if error.status != 400 or self._layout:
                    raise
                # The default settings only tune the index, and Elastic Serverless rejects them.
                self._definition = self._definition | {"settings": {}}
                self._create_index(timeout_s)
        elif not self._is_layout_applied:
            with suppress(RequestRejectedError):  # A server's login may write without the `manage` privilege.
                self._apply_layout(timeout_s)
        self._is_layout_applied = True

    def _apply_layout(self, timeout_s: float) -> None:
        """Set the replicas of the existing index, and warn if its shards, which are fixed, differ from the setting."""
        path = f"{self.path}/_settings?flat_settings=true"
        for index in self.client.send_request("GET", path, None, dict[str, _IndexSettings]).values():
            changes = {
                name: value for name, value in self._layout.items() if index.settings.get(f"index.{name}") != value
            }
            if shards := changes.pop("number_of_shards", None):
                message = "`shards` is %s, but %s keeps the %s that it was created with. Rebuild it to change that."
                logging.getLogger("sidecard").warning(
                    message, shards, self.name, index.settings["index.number_of_shards"]
                )
            if changes:
                self.client.send_request("PUT", path, changes, object, timeout_s)

    def _create_index(self, timeout_s: float) -> None:
        # The template restores the mapping if the index is dropped while a writer is running.
        template = {"index_patterns": [self.name], "priority": TEMPLATE_PRIORITY, "template": self._definition}
        try:
            self.client.send_request("PUT", f"/_index_template{self.path}", template, object, timeout_s)
        except RequestRejectedError as error:
            if error.status != 403:
                raise
        try:
            self.client.send_request("PUT", self.path, self._definition, object, timeout_s)
        except RequestRejectedError as error:
            if error.error_type != "resource_already_exists_exception":
                raise
        with suppress(EngineAway):  # The login may lack the `monitor` privilege.
            self._wait_for_replicas(timeout_s)

    def _wait_for_replicas(self, timeout_s: float) -> None:
        """Until the replicas of a new index have started, the loss of one node would make it unavailable."""
        path = f"/_cluster/health{self.path}"
        health = self.client.send_request("GET", path, None, _HealthResponse, timeout_s)
        if health.number_of_data_nodes > int(self._layout.get("number_of_replicas", 1)):
            query = f"wait_for_status=green&timeout={REPLICA_TIMEOUT_S}s"
            self.client.send_request("GET", f"{path}?{query}", None, object, timeout_s)

    def fetch_records(self, keys: Sequence[str]) -> Iterator[Record]:
        """Yield the existing records of `keys`, including those written since the last refresh."""
        if self.exists():
            for ids in batched(map(encode_keyword, keys), MAX_HITS, strict=False):
                yield from self.decode_records(self.client.retry_read(partial(self._fetch_sources, ids)))

    def decode_records(self, sources: Sequence[str]) -> list[Record]:
        try:
            records: list[Record] = self._decode(f"[{','.join(sources)}]")
        except msgspec.DecodeError as error:
            raise BadFormat(f"The index {self.name} has a document that Sidecard did not write: {error}.") from error
        return records

    def _fetch_sources(self, ids: Sequence[str]) -> list[str]:
        path = f"{self.path}/_mget?_source=record&preference={self.client.preference}"
        items = self.client.send_request("POST", path, {"ids": ids}, _MultiGetResponse).docs
        for item in items:
            if item.error and item.error.type != INDEX_NOT_FOUND:
                raise EngineAway(f"The engine at {self.client.name} cannot read {self.name}: {item.error}.")
        return [item.source.record for item in items if item.source]
