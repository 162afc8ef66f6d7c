"""The base class of card providers: a response cache that a change of version invalidates."""

import math
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from sidecard.cache import BoundedCache
from sidecard.concurrency import WouldBlockError
from sidecard.moderation.rules import RuleSet
from sidecard.plugin.request import CardRequest
from sidecard.plugin.response import CardResponse
from sidecard.plugin.version_poller import VersionPoller

MAX_CACHED_BYTES = 8_000_000
"""Per provider, measured as JSON. The objects take about five times as much."""
REFRESH_THREAD_COUNT = 2


class ProviderResult(Struct, frozen=True):
    response: CardResponse
    expires_at: float = math.inf
    """In `time.monotonic()` seconds."""
    is_final: bool = True
    """False if the next provider may replace this response."""


class _CacheEntry(Struct, frozen=True):
    result: ProviderResult
    version: str
    rules_version: str

    def estimate_size(self) -> int:
        return len(self.result.response.card_json) + 1000

    def is_valid(self, version: str, rules: RuleSet) -> bool:
        is_unchanged = self.version == version and self.rules_version == rules.version
        return is_unchanged and time.monotonic() < self.result.expires_at


class CardProvider(ABC):
    """Answers requests for one type of card."""

    def __init__(self) -> None:
        self.poller = VersionPoller(self.read_version)
        self._entries = BoundedCache(MAX_CACHED_BYTES, _CacheEntry.estimate_size)
        self._refresher = ThreadPoolExecutor(REFRESH_THREAD_COUNT, "sidecard-refresh")
        self._refreshing: set[CardRequest] = set()

    @abstractmethod
    def read_version(self) -> str:
        """Return a token that changes whenever the data or models behind the cards change."""

    @abstractmethod
    def compute_result(self, request: CardRequest, version: str, rules: RuleSet) -> ProviderResult:
        """Answer `request` under `rules` without the response cache, from the data at `version`."""

    def get_result(self, request: CardRequest, rules: RuleSet) -> ProviderResult:
        """Return the result for `request` under `rules`.

        A caller that must not block gets the previous version's result while that is recent, and a thread renews it.
        """
        version = self.poller.get_version()
        try:
            return self._entries.get_or_compute(
                request,
                lambda entry: entry.is_valid(version, rules),
                lambda: _CacheEntry(self.compute_result(request, version, rules), version, rules.version),
            ).result
        except WouldBlockError:
            entry = self._entries.get(request)
            if not (entry and entry.is_valid(entry.version, rules) and self.poller.was_recent(entry.version)):
                raise
        if request not in self._refreshing:
            self._refreshing.add(request)
            future = self._refresher.submit(self.get_result, request, rules)  # A later request raises its error.
            future.add_done_callback(lambda _: self._refreshing.discard(request))
        return entry.result
