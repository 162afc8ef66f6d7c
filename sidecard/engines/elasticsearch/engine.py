"""The cluster engine: one index per table, named PREFIX-TABLE."""

from collections.abc import Callable
from typing import Any

from sidecard.engines.base import SearchEngine, Table, TimelineStorage
from sidecard.engines.elasticsearch.client import ClusterClient
from sidecard.engines.elasticsearch.external.table import ExternalPostTable
from sidecard.engines.elasticsearch.queries import get_index_name, get_managed_index_name
from sidecard.engines.elasticsearch.search import IndexSearcher
from sidecard.engines.elasticsearch.table import ClusterTable
from sidecard.engines.elasticsearch.timeline_storage import ClusterTimelineStorage
from sidecard.mappings.articles import ARTICLES
from sidecard.mappings.fields import TableMapping
from sidecard.mappings.posts import DELETIONS, POSTS
from sidecard.records import Post
from sidecard.settings import Settings


class ClusterEngine(SearchEngine):
    """The constructor sends no request to `location`, so a server can start while the cluster is down."""

    def __init__(self, location: str, settings: Settings) -> None:
        super().__init__()
        self._client, self._settings = ClusterClient(location, settings.ca_file), settings
        self._timeline_storage = ClusterTimelineStorage(self._client, settings)

    def get_timeline_storage(self) -> TimelineStorage:
        return self._timeline_storage

    def retry_operation[Result](self, operation: Callable[[], Result]) -> Result:
        return self._client.retry_write(operation)

    def read_identity(self) -> str:
        """Return the indexes that the names of the posts and the articles are aliases of."""
        names = [get_managed_index_name(self._settings.prefix, mapping) for mapping in (POSTS, ARTICLES)]
        indexes = IndexSearcher(self._client, ",".join(f"{name}*" for name in names)).list_indexes()
        return ",".join(sorted(set(indexes).difference(names)))

    def open_external_posts(self) -> Table[Post]:
        index = IndexSearcher(self._client, get_index_name(self._settings, POSTS))
        return ExternalPostTable(index, self._settings, self.get_table(DELETIONS))

    def _create_table(self, mapping: TableMapping[Any]) -> Table[Any]:
        return ClusterTable(self._client, self._settings, mapping)
