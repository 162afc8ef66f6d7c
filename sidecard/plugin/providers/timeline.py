"""Timeline cards: resolve the query to an event, then get the event's timeline."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from sidecard.cards.builders import build_other_events
from sidecard.cards.edits import apply_edits, build_edits
from sidecard.cards.schema import TimelineCard
from sidecard.events.results import EventMatch, NoEventMatch
from sidecard.indexer.catalog.reader import EventCatalog
from sidecard.indexer.catalog.view import CatalogView
from sidecard.indexer.index import Index
from sidecard.indexer.timelines import TimelineCache
from sidecard.model_store import ModelStore
from sidecard.moderation.rules import RuleSet
from sidecard.plugin.event_listing import summarize_entry
from sidecard.plugin.providers.base import CardProvider, ProviderResult
from sidecard.plugin.query_rules import RuleReader
from sidecard.plugin.request import CardRequest
from sidecard.plugin.response import build_response
from sidecard.plugin.status import EmptyIndexCheck
from sidecard.profiles.loader import SportProfile
from sidecard.records import Timeline
from sidecard.summarizers.registry import TIMELINE_METHODS

LIVE_TTL_S = 0.9
DEFAULT_TTL_S = 60.0
"""Responses expire even if the index is unchanged, because the passage of time can end an event."""


class TimelineProvider(CardProvider):
    def __init__(
        self,
        index: Index,
        models: ModelStore,
        profiles: Sequence[SportProfile],
        empty_check: EmptyIndexCheck,
        rules: RuleReader,
    ) -> None:
        super().__init__()
        self._models, self._empty_check, self._rules = models, empty_check, rules
        self.catalog = EventCatalog(index, profiles)
        self.timelines = TimelineCache(index, models, profiles, rules.get_rules)

    def read_version(self) -> str:
        return f"{self.catalog.refresh_version()} {self._models.get_version()}"

    def get_view(self, at: float | None) -> CatalogView:
        """Return the current events of the index, as they were known at the time `at`."""
        self.poller.get_version()
        return self.catalog.get_view(at)

    def resolve_event(self, request: CardRequest) -> EventMatch | NoEventMatch:
        return self.catalog.resolve_query(
            request.q,
            at=request.at,
            day=request.day,
            event_id=request.event,
            explicit=request.type == "timeline",
            rules=self._rules.get_rules(),
        )

    def explain_timeline(self, request: CardRequest) -> Timeline:
        """Return the method's result for `request`. It is empty if the event's posts are not in the index."""
        match = self.resolve_event(request)
        if isinstance(match, NoEventMatch) or match.is_archived:
            return Timeline(())
        return self.timelines.explain_timeline(
            match, request.select_method(TIMELINE_METHODS), request.n, request.at, request.language
        )

    def compute_result(self, request: CardRequest, version: str, rules: RuleSet) -> ProviderResult:
        started_at = time.monotonic()
        match = self.resolve_event(request)
        if isinstance(match, NoEventMatch):
            empty_reason = None if match.candidates else self._empty_check.get_reason(request.type)
            response = build_response(
                empty_reason or match.reason, events=tuple(map(summarize_entry, match.candidates))
            )
            return ProviderResult(response, started_at + DEFAULT_TTL_S, match.final)
        method = request.select_method(TIMELINE_METHODS)
        if not match.is_archived:
            posts_version = version.partition("\n")[0]
            timeline = self.timelines.get_timeline(
                match, method, request.n, request.at, request.language, posts_version
            )
        elif method == TIMELINE_METHODS[0] and (archived := self.timelines.load_archived_timeline(match.event.id)):
            timeline = replace(archived, card=limit_items(archived.card, request.n))
        else:
            return ProviderResult(build_response("the event's posts are no longer in the index"))
        if not (match.event.sides or timeline.card.items or request.type == "timeline"):
            response = build_response("no moment of the event stands out")
            return ProviderResult(response, started_at + LIVE_TTL_S, is_final=False)
        event_ids = (match.event.id, *match.former_ids)
        edits = build_edits(timeline.card, timeline.quoted_posts, event_ids, rules)
        card = replace(apply_edits(timeline.card, edits), others=build_other_events(match.others))
        ttl_s = LIVE_TTL_S if card.live and request.at is None else DEFAULT_TTL_S
        return ProviderResult(build_response(card, segments=timeline.segments), started_at + ttl_s)


def limit_items(card: TimelineCard, max_items: int | None) -> TimelineCard:
    """Return `card` with its `max_items` most important items, in time order."""
    ranked = sorted(range(len(card.items)), key=lambda index: -card.items[index].importance)
    return replace(card, items=tuple(card.items[index] for index in sorted(ranked[:max_items])))
