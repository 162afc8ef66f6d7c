"""The query hook: routes a request to the card providers."""

import os
import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from sidecard.arguments import (
    PositiveInt,
    check_option_names,
    convert_argument,
    convert_options,
    list_items,
    parse_choice,
)
from sidecard.cards.schema import Answer, Card
from sidecard.events.resolver import NO_EVENT_NAMED
from sidecard.events.results import EventMatch, NoEventMatch
from sidecard.indexer.index import Index
from sidecard.indexer.rules.events import iter_visible_entries
from sidecard.linking.results import LinkedEntity
from sidecard.mappings.events import CatalogEntry
from sidecard.model_store import ModelStore
from sidecard.moderation.rules import REFUSAL_REASONS
from sidecard.plugin.event_listing import ALL_EVENTS, EventFilter, filter_entries
from sidecard.plugin.providers.context import ContextProvider
from sidecard.plugin.providers.reloader import ProviderPair, ProviderReloader
from sidecard.plugin.providers.timeline import TimelineProvider
from sidecard.plugin.query_rules import RuleReader, apply_pin, check_slur_link, get_refusal
from sidecard.plugin.request import PARAMETERS, CardRequest, parse_request
from sidecard.plugin.response import CardResponse, build_response
from sidecard.plugin.status import EmptyIndexCheck, IndexStatus, read_status
from sidecard.profiles.loader import SportProfile
from sidecard.records import Event, Timeline
from sidecard.settings import Settings

if TYPE_CHECKING:
    from sidecard.api.indexing import PostIndexingReport
    from sidecard.api.inputs import TableInput


class Sidecard:
    """Answer cards from one index. Create one per process, after any fork; it is thread-safe.

    `index` is a directory, `http(s)://…` or `lucene:DIRECTORY`; `options` are the other fields of `Settings`.
    Those that are omitted come from the file that the option `config` names, by default `./sidecard.toml`.
    `cards` restricts it to `timeline` or `context` cards. `keep_contexts` caches context cards on disk.
    """

    def __init__(
        self,
        index: str | os.PathLike[str] | Settings | None = None,
        cards: str | None = None,
        keep_contexts: bool = False,
        **options: Any,
    ) -> None:
        self.settings = Settings.from_options(index, **options)
        self.cards = parse_choice("cards", cards, ("timeline", "context"))
        self.index = Index(self.settings)
        self.models = ModelStore(self.settings.model_directory)
        self.rules = RuleReader(self.index)

        def create_providers(profiles: tuple[SportProfile, ...]) -> ProviderPair:
            empty_check = EmptyIndexCheck(self.index, self.cards)
            return ProviderPair(
                TimelineProvider(self.index, self.models, profiles, empty_check, self.rules),
                ContextProvider(self.index, self.models, empty_check, keep_contexts),
            )

        self._reloader = ProviderReloader(self.index, create_providers)

    @property
    def profiles(self) -> tuple[SportProfile, ...]:
        return self._reloader.watcher.profiles

    @property
    def _timeline_provider(self) -> TimelineProvider:
        return self._reloader.get_providers().timeline

    def search(self, q: str = "", **parameters: str | int | date | datetime | None) -> Card | None:
        """Return the card for the query `q`, or None. `parameters` are those of `GET /search`."""
        check_option_names(parameters, PARAMETERS)
        params = {name: str(value) for name, value in parameters.items() if value is not None}
        return self.get_response(parse_request(params | {"q": convert_argument("q", q, str)})).card

    def get_answer(self, request: CardRequest) -> Answer:
        started_at = time.perf_counter()
        return self.get_response(request).to_answer(request.q, (time.perf_counter() - started_at) * 1000)

    def get_response(self, request: CardRequest) -> CardResponse:
        """Return a timeline if `request` names an event, else a context if it has a subject, else no card."""
        rules, providers = self.rules.get_rules(), self._reloader.get_providers()
        card_type = self.cards or request.type
        if request.type not in ("auto", card_type):
            return build_response(f"only {card_type} cards are served here")
        if response := get_refusal(request.q, rules):
            return response
        request = apply_pin(request, card_type, rules)
        card_type = self.cards or request.type
        for provider in providers if card_type == "auto" else [getattr(providers, card_type)]:
            result = provider.get_result(request, rules)
            # If no provider has a card, the reason is that of the first to recognize something in the query.
            is_decisive = result.response.card or result.response.reason in REFUSAL_REASONS
            if response is None or is_decisive or (response.reason == NO_EVENT_NAMED and not response.events):
                response = result.response
            if result.is_final:
                break
        assert response is not None
        return check_slur_link(request.q, response, rules)

    def events(self, limit: int | None = None) -> list[Event]:
        """Return up to `limit` events of the index, newest first."""
        return [
            entry.event for entry in islice(self.iter_catalog(), convert_argument("limit", limit, PositiveInt | None))
        ]

    def iter_catalog(self, event_filter: EventFilter = ALL_EVENTS) -> Iterator[CatalogEntry]:
        """Yield the catalog's entries that pass `event_filter`, newest first."""
        entries = filter_entries(self._timeline_provider.get_view(event_filter.at), event_filter)
        return iter_visible_entries(entries, self.rules.get_rules())

    def resolve_event(self, request: CardRequest) -> EventMatch | NoEventMatch:
        return self._timeline_provider.resolve_event(request)

    def explain_timeline(self, request: CardRequest) -> Timeline:
        return self._timeline_provider.explain_timeline(request)

    def link_entities(self, texts: Iterable[str | None]) -> list[list[LinkedEntity]]:
        """Return every subject of each of `texts`, in order of position. A missing value has none."""
        from sidecard.indexer.sources.posts.records import iter_json_rows

        rows = iter_json_rows({"text": list_items("texts", texts)})
        strings = [convert_argument("texts", row["text"], str | None) or "" for row in rows]
        provider = self._reloader.get_providers().context
        provider.poller.get_version()
        return provider.linker.link_entities(strings)

    def index_posts(self, posts: TableInput, detect: bool = True, **options: Any) -> PostIndexingReport:
        """Index `posts`, a DataFrame, an iterable of dicts or a path; with `detect`, update the event catalog too.

        `options` are those of `sidecard index posts`: `columns`, `timezone`, `day_first`, `source` and so on.
        """
        from sidecard.api.indexing import write_post_input
        from sidecard.indexer.catalog.updater import CatalogUpdater
        from sidecard.indexer.sources.posts import ReadOptions

        check_option_names(options, ReadOptions.__struct_fields__)
        detect = convert_argument("detect", detect, bool)
        report, read_error = write_post_input(self.index, posts, ReadOptions(**convert_options(ReadOptions, options)))
        if detect:
            CatalogUpdater(self.index).update_catalog()
        self.refresh()
        if read_error:
            raise read_error
        return report

    def status(self) -> IndexStatus:
        return read_status(self.index, self.models)

    def refresh(self) -> None:
        """Make recent writes to the index visible now, instead of within a second."""
        self._reloader.poller.invalidate()
        if self.cards != "context":
            self._timeline_provider.catalog.reload()
        self.rules.poller.invalidate()
        for provider in self._reloader.get_providers():
            provider.poller.invalidate()

    def flush(self) -> None:
        """Wait until the timelines computed so far are stored."""
        self._reloader.providers.timeline.timelines.store.flush()
