"""The rules of an index as a server holds them, and their application to a request."""

import math
from functools import lru_cache

from msgspec.structs import replace

from sidecard.indexer.index import Index
from sidecard.indexer.rules.store import RuleStore
from sidecard.moderation.content_filter import find_slurs
from sidecard.moderation.rules import BLOCKED_QUERY, SLUR_QUERY, RuleSet, split_folded_words
from sidecard.plugin.request import CardRequest
from sidecard.plugin.response import CardResponse, build_response
from sidecard.plugin.version_poller import VersionPoller
from sidecard.text import get_stop_words

_DEFINITION_WORDS = frozenset({"define", "definition", "mean", "meaning", "means", "slur", "word"})
_BLOCKED_RESPONSE, _SLUR_RESPONSE = build_response(BLOCKED_QUERY), build_response(SLUR_QUERY)


class RuleReader:
    """Keeps the rules of `index` in memory. A background thread polls them, so requests need no engine call."""

    def __init__(self, index: Index) -> None:
        self._store = RuleStore(index)
        self.poller = VersionPoller(lambda: self._store.read_rules().version)

    def get_rules(self) -> RuleSet:
        """Return rules that are at most `MAX_AGE_S` old."""
        self.poller.get_version()
        return self._store.get_last_rules()

    def keep_polling(self) -> None:
        """Poll even while idle, so that the first request after a pause does not wait for the rules."""
        self.poller.idle_timeout_s = math.inf
        self.poller.start_thread()


def get_refusal(query: str, rules: RuleSet) -> CardResponse | None:
    """Return the response without a card if `query` is blocked, or is only a slur. A pin overrides the latter."""
    if rules.blocks_query(query):
        return _BLOCKED_RESPONSE
    return _SLUR_RESPONSE if _analyze_slurs(query)[1] and not rules.get_query_rule(query) else None


def apply_pin(request: CardRequest, card_type: str, rules: RuleSet) -> CardRequest:
    """Return `request` for its pinned event or article, unless it asks for another `card_type`, event or day."""
    pin = rules.get_query_rule(request.q)
    if pin and not (request.event or request.day):
        if pin.event and card_type != "context":
            return replace(request, type="timeline", event=pin.event)
        if pin.article and card_type != "timeline":
            return replace(request, type="context", article=pin.article)
    return request


def check_slur_link(query: str, response: CardResponse, rules: RuleSet) -> CardResponse:
    """Return `response`, unless `query` has a slur that the title of its card lacks.

    So `maine coon` keeps its card, and a slur never leads to the people whom it insults.
    """
    slurs = _analyze_slurs(query)[0]
    if slurs and response.card and not rules.get_query_rule(query):
        return response if slurs.issubset(split_folded_words(response.card.title)) else _SLUR_RESPONSE
    return response


@lru_cache(maxsize=4096)
def _analyze_slurs(query: str) -> tuple[frozenset[str], bool]:
    """Return the slurs in `query`, and whether it has any and no other subject."""
    if not (slurs := find_slurs(query)):
        return slurs, False
    tokens = set(split_folded_words(query))
    is_disguised = not slurs <= tokens
    return slurs, is_disguised or not tokens - slurs - get_stop_words() - _DEFINITION_WORDS
