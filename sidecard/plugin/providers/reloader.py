"""Replacement of the card providers when the profiles change or the index is switched."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from sidecard.indexer.index import Index
from sidecard.indexer.reloading import ReloadWatcher
from sidecard.plugin.providers.context import ContextProvider
from sidecard.plugin.providers.timeline import TimelineProvider
from sidecard.plugin.version_poller import VersionPoller
from sidecard.profiles.loader import SportProfile


class ProviderPair(NamedTuple):
    """The providers by card type, in routing order."""

    timeline: TimelineProvider
    context: ContextProvider


class ProviderReloader:
    """Holds the providers that `create_providers` builds from the current profiles of `index`. It is thread-safe."""

    def __init__(self, index: Index, create_providers: Callable[[tuple[SportProfile, ...]], ProviderPair]) -> None:
        self.watcher, self._create_providers = ReloadWatcher(index), create_providers
        self.providers, self._generation = create_providers(self.watcher.profiles), 0
        """`providers` may be outdated unless it comes from `get_providers`."""
        self.poller = VersionPoller(self._reload_providers)
        self._lock = threading.Lock()

    def get_providers(self) -> ProviderPair:
        self.poller.get_version()
        return self.providers

    def _reload_providers(self) -> str:
        generation = self.watcher.read_generation()
        with self._lock:
            if generation > self._generation:
                self.providers, self._generation = self._create_providers(self.watcher.profiles), generation
        return str(generation)
