"""The translations of a card's labels: those in `labels.toml`, and a site's own."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from sidecard.cards.formatting import format_headline, format_label
from sidecard.cards.schema import TimelineItem
from sidecard.errors import BadInput

DEFAULT_LANGUAGE = "en"
BUILT_IN_PATH = Path(__file__).with_name("labels.toml")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?")

type _LabelTables = dict[str, dict[str, Any]]


class CardLabels(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One language's table of `labels.toml`."""

    language: str
    direction: Literal["ltr", "rtl"]
    thousands_separator: str
    live: str
    offline: str
    final: str
    ended: str
    score_time: str
    simulated: str
    unverified: str
    activity: str
    fan_activity: str
    post_count: str
    chart: str
    key_plays: str
    key_moments: str
    show_all: str
    no_items: str
    no_items_yet: str
    post_on: str
    other_games: str
    other_events: str
    simulated_note: str
    fan_note: str
    source_note: str
    utc_times: str
    local_times: str
    model_link: str
    word_count: str
    read_more: str
    other_meanings: str
    sample: str
    sample_note: str
    excerpts_from: str
    updated: str
    image_credit: str
    terms: dict[str, str] = {}
    """The names of sports and of kinds of items, by their names in the JSON."""

    def format_term(self, name: str) -> str:
        return self.terms.get(name) or format_label(name)

    def format_headline(self, item: TimelineItem) -> str:
        """Return the headline of `item` with its kind translated."""
        if item.kind == "moment":
            return item.headline
        label, separator, rest = format_headline(item).partition(": ")
        return self.terms.get(label.lower().replace(" ", "_"), label) + separator + rest


def load_labels(path: Path | None = None) -> dict[str, CardLabels]:
    """Return the built-in labels by language, overridden by the TOML file at `path`. Missing ones are in English."""
    try:
        built_in_tables, custom_tables = _read_tables(BUILT_IN_PATH), _read_tables(path) if path else {}
        return {
            language: _merge_tables(language, built_in_tables, custom_tables)
            for language in built_in_tables | custom_tables
        }
    except (OSError, ValueError, msgspec.DecodeError) as error:
        hint = "--labels takes a UTF-8 TOML file with one table for each language, such as [de]."
        raise BadInput(f"The labels in {path} cannot be read: {error}.", hint=hint) from None


def select_labels(labels_by_language: Mapping[str, CardLabels], language_tag: str) -> CardLabels:
    """Return the labels for the longest prefix of `language_tag` that has any, or else the default language's."""
    prefixes = reversed(_list_prefixes(language_tag))
    return next(labels_by_language[prefix] for prefix in prefixes if prefix in labels_by_language)


def _list_prefixes(language_tag: str) -> list[str]:
    """Return the languages that `pt_BR` inherits from, in order: `en`, `pt`, `pt-br`."""
    subtags = language_tag.lower().replace("_", "-").split("-")[:3]
    return [DEFAULT_LANGUAGE, *("-".join(subtags[: count + 1]) for count in range(len(subtags)))]


def _read_tables(path: Path) -> _LabelTables:
    tables = msgspec.toml.decode(path.read_text("utf-8-sig"), type=_LabelTables)
    if not tables:
        raise ValueError("the file has no table")
    return {language.lower().replace("_", "-"): table for language, table in tables.items()}


def _merge_tables(language: str, *sources: _LabelTables) -> CardLabels:
    if not _LANGUAGE_TAG.fullmatch(language):
        raise ValueError(f"[{language}] is not a language tag")
    labels: dict[str, Any] = {"language": language}
    terms: dict[str, str] = {}
    for table in (source.get(prefix, {}) for prefix in _list_prefixes(language) for source in sources):
        labels |= table
        terms |= msgspec.convert(table.get("terms", {}), dict[str, str])
    return msgspec.convert(labels | {"language": language, "terms": terms}, CardLabels)
