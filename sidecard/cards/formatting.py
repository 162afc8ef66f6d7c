"""Text formatting of card values, shared by HTML pages and the terminal."""

import re
from collections.abc import Mapping
from itertools import pairwise

from sidecard.cards.schema import ArticleSource, Card, ContextCard, TimelineCard, TimelineItem

# ANSI color codes, control characters and bidirectional overrides.
_CONTROLS = re.compile("(?:\x1b\\[[0-9;]*m|[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069])+")
_HTTP_URL = re.compile(r"https?://[^\s\x00-\x1f\x7f-\x9f]+", re.IGNORECASE)


def strip_controls(text: str) -> str:
    """Return `text` on one line, without characters that control a terminal or the text direction."""
    return _CONTROLS.sub(" ", text).strip()


def sanitize_url(url: str | None) -> str | None:
    """Return `url` if it is safe in an href, otherwise None."""
    return url if url and _HTTP_URL.fullmatch(url) else None


def format_label(name: str) -> str:
    """Format a `name` such as `field_goal` as `Field goal`."""
    return name.replace("_", " ").capitalize()


def format_headline(item: TimelineItem) -> str:
    """Return the headline of `item`, starting with its kind unless that is `moment` or it has a label already."""
    kind = format_label(item.kind)
    if item.kind == "moment" or item.headline.startswith(kind) or ": " in item.headline:
        return item.headline
    return ": ".join(filter(None, [kind, item.headline]))


def format_handle(author: str) -> str:
    return f"@{author.removeprefix('@')}"


def format_score(score: Mapping[str, int]) -> str:
    """Format `score` as `Jets 7, Steelers 10`."""
    return ", ".join(f"{team} {points}" for team, points in score.items())


def find_scoring_items(card: TimelineCard) -> list[TimelineItem]:
    """Return the items of `card` at which the score changed; only these display it."""
    scoring_items: list[TimelineItem] = []
    for item in card.items:
        if item.score and any(item.score.values()) and not (scoring_items and scoring_items[-1].score == item.score):
            scoring_items.append(item)
    return scoring_items


def split_paragraphs(card: ContextCard) -> list[tuple[str | None, str]]:
    """Return each paragraph of `card` as (heading, text). Only the first one on a second subject has a heading."""
    headings = {source.start: source.title for source in card.sources if source.start}
    bounds = sorted({0, *card.breaks, *headings, len(card.sentences)})
    return [
        (headings.get(start), " ".join(card.sentences[start:stop]))
        for start, stop in pairwise(bounds)
        if card.sentences[start:stop]
    ]


def format_credit(source: ArticleSource) -> str:
    """Format the known attributes of `source` as `Apollo 11 (Wikipedia), CC BY-SA 4.0`."""
    title = f"{source.title} ({source.site_name})" if source.site_name else source.title
    return f"{title}, {source.licence}" if source.licence else title


def get_card_type(card: Card | None) -> str:
    """Return the type of `card`: `timeline`, `context` or `none`."""
    return str(card.__struct_config__.tag) if card else "none"
