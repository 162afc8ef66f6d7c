"""The input of every timeline method."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from sidecard.model_store import ModelStore
from sidecard.profiles.loader import SportProfile
from sidecard.records import Event, Post


class DecoderCacheSlot(Protocol):
    """Holds a method's incremental state for an event between calls. The result never depends on it."""

    decoder: object


class TimelineInput(Struct, frozen=True):
    posts: Sequence[Post]
    """Sorted by time, then id. They may begin some minutes before the event and end some minutes after it."""
    event: Event
    max_items: int | None = None
    """None selects the method's default."""
    profile: SportProfile | None = None
    models: ModelStore = ModelStore()
    decoder_cache: DecoderCacheSlot | None = None
    """Shared by the calls for one event and model, one at a time. Posts may be added or deleted between calls."""
    language: str | None = None
    """The ISO 639-1 code of the language to quote. None selects that of most posts."""
    lists_rejected: bool = True
    """If false, a method may omit `Moment.rejected`, which no card shows, and save the time to rank those posts."""
