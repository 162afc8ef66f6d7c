"""The objects that the threads of one worker process share."""

import time
from typing import Any

from sidecard.cards.schema import Card, ContextCard
from sidecard.concurrency import require_blocking
from sidecard.errors import BadParameter
from sidecard.mappings.articles import ARTICLES
from sidecard.mappings.fields import TableMapping
from sidecard.mappings.site_articles import SITE_ARTICLES
from sidecard.plugin.client import Sidecard
from sidecard.plugin.hosts.proxy.authorization import check_access
from sidecard.plugin.hosts.proxy.upstream import Credentials, UpstreamClient
from sidecard.plugin.query_log.storage import open_log_storage
from sidecard.plugin.query_log.writer import QueryLogWriter
from sidecard.plugin.request import CardRequest
from sidecard.plugin.response import CardResponse
from sidecard.plugin.server.config import ServerConfig
from sidecard.plugin.server.metrics import ServerMetrics

LISTING_METHODS = ("recent", "alltext", "timeint")
"""These choose posts whether or not they report a moment, so with `n` or `at` they can list any post."""


class AppState:
    """The `Sidecard`, the metrics and the client of the proxied engine, built from `config`."""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self.sidecard = Sidecard(config.settings, cards=config.cards)
        self.metrics = ServerMetrics()
        self.query_log: QueryLogWriter | None = None
        if config.query_log:
            storage = open_log_storage(config.query_log, self.sidecard.index)
            self.query_log = QueryLogWriter(storage, config.query_log_days, self.metrics.count_dropped_entries)
        self.upstream = (
            UpstreamClient(config.proxy, config.settings.ca_file, config.proxy_timeout_s) if config.proxy else None
        )

    @property
    def lists_posts(self) -> bool:
        """An external index may contain unpublished posts, so listing them requires `config.list_posts`."""
        enabled = self.sidecard.index.owns_posts if self.config.list_posts is None else self.config.list_posts
        return enabled and self.config.serves_card_type("timeline")

    def check_listing_access(self, credentials: Credentials) -> None:
        """Raise 401 or 403 unless `credentials` may search the posts, which the list of events reveals."""
        if self.upstream and self.config.requires_authorization:
            check_access(self.upstream, self.config.settings, credentials, None, "timeline")

    def get_response(self, request: CardRequest, credentials: Credentials) -> CardResponse:
        """Answer `request` and count the answer. Raise 401 or 403 if the proxied engine rejects `credentials`."""
        if request.method in LISTING_METHODS and not self.lists_posts:
            message = f"The method {request.method} lists posts, which this server does not allow."
            raise BadParameter("method", message, hint="Start the server with --list-posts.")
        if self.config.requires_authorization:
            require_blocking()
        start_time = time.perf_counter()
        response = self.sidecard.get_response(request)
        if self.upstream and self.config.requires_authorization:
            requested_type = self.config.cards or request.type
            for table in self._list_article_tables(response.card):
                check_access(self.upstream, self.config.settings, credentials, response.card, requested_type, table)
        self.metrics.count_answer(response)
        if self.query_log:
            self.query_log.record_query(request.q, response, time.perf_counter() - start_time)
        return response

    def _list_article_tables(self, card: Card | None) -> list[TableMapping[Any]]:
        """Return the tables that hold the sources of a context `card`; for any other, that of the wiki."""
        if not isinstance(card, ContextCard):
            return [ARTICLES]
        titles = [source.title for source in card.sources]
        site_count = len(self.sidecard.index.all_articles.site.find_by_title(titles))
        return [*[SITE_ARTICLES] * (site_count > 0), *[ARTICLES] * (site_count < len(titles))] or [ARTICLES]
