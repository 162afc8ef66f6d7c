"""Merging of newly detected events with the stored entries of the same time."""

import itertools
import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from sidecard.engines.base import CountResult, RecordFilter, Table
from sidecard.events.results import EventMatch
from sidecard.indexer.catalog.coverage import TimeWindow
from sidecard.mappings.events import CatalogEntry
from sidecard.records import Event, Post

MAX_FORMER_IDS = 20
_ORDINAL = re.compile(r"(?<=\d{4}-\d\d-\d\d)-\d+$")


def get_post_filter(entry: CatalogEntry) -> RecordFilter:
    return msgspec.convert(entry.post_filter, RecordFilter)


def build_match(entry: CatalogEntry) -> EventMatch:
    count = None if entry.checksum is None else CountResult(entry.post_count, entry.checksum)
    return EventMatch(
        entry.event, get_post_filter(entry), count=count, is_archived=entry.is_archived, former_ids=entry.former_ids
    )


def reconcile_entries(
    detected: Sequence[CatalogEntry], stored: Sequence[CatalogEntry], window: TimeWindow, posts: Table[Post]
) -> tuple[list[CatalogEntry], list[CatalogEntry]]:
    """Return the entries for `window`, and those of `stored` that they supersede.

    A detected event inherits the ids of its stored versions. An archived entry is never superseded.
    """
    pairs = [(entry, [old for old in stored if is_same_event(entry, old)]) for entry in detected]
    pairs = [
        (entry, versions)
        for entry, versions in sorted(pairs, key=lambda pair: pair[0].event.start)
        if any(map(window.overlaps_entry, (entry, *versions))) and not any(old.is_archived for old in versions)
    ]
    matched_keys = {old.key for _, versions in pairs for old in versions}
    replaced = [old for old in stored if old.key in matched_keys or window.overlaps_entry(old)]
    replaced = [old for old in replaced if not old.is_archived]
    used_ids = {old.event.id for old in stored} - {old.event.id for old in replaced}
    entries = []
    for entry, versions in pairs:
        is_live = entry.event.live and not any(_stays_final(old, entry.detected_at, posts) for old in versions)
        event = _keep_names(entry.event, versions) if is_live else entry.event
        base_id = _ORDINAL.sub("", event.id)
        candidate_ids = (f"{base_id}-{ordinal}" if ordinal > 1 else base_id for ordinal in itertools.count(1))
        used_ids.add(event_id := next(candidate for candidate in candidate_ids if candidate not in used_ids))
        former_ids = dict.fromkeys(name for old in versions for name in (old.event.id, *old.former_ids))
        former_ids.pop(event_id, None)
        event = replace(event, id=event_id, live=is_live)
        entries.append(replace(entry, event=event, former_ids=tuple(former_ids)[:MAX_FORMER_IDS]))
    return entries, replaced


def is_same_event(first: CatalogEntry, second: CatalogEntry) -> bool:
    """Return whether the entries overlap in time, and have a side or most of their search words in common."""
    if first.event.start > second.event.end or second.event.start > first.event.end:
        return False
    if first.event.sides and second.event.sides:
        names, other_names = ({side.name.lower() for side in entry.event.sides} for entry in (first, second))
        if names & other_names:
            return True
    words, other_words = ({word for group in e.post_filter["word_groups"] for word in group} for e in (first, second))
    return 2 * len(words & other_words) >= min(len(words), len(other_words))


def _keep_names(event: Event, versions: Sequence[CatalogEntry]) -> Event:
    """Return the live `event` with the id of the largest of its stored `versions`, unless either has sides.

    That version's title stays too, until the event's duration passes a power of two.
    """
    stored = max(versions, key=lambda entry: entry.post_count, default=None)
    if stored is None or stored.event.sides or event.sides or stored.event.end > event.end:
        return event
    old_scale, new_scale = (int(end - stored.event.start).bit_length() for end in (stored.event.end, event.end))
    return replace(event, id=stored.event.id, title=event.title if new_scale > old_scale else stored.event.title)


def _stays_final(stored: CatalogEntry, now: float, posts: Table[Post]) -> bool:
    """Return whether `stored` had ended by `now`, and not merely because its feed was behind."""
    if stored.event.live or stored.detected_at > now:
        return False
    return posts.count(get_post_filter(stored)).count <= 1.05 * stored.post_count
