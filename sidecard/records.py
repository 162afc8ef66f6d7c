"""Frozen records that cross package boundaries. Timestamps are seconds since 1970 in UTC."""

from datetime import date
from typing import Literal

from msgspec import Struct

from sidecard.licences import WIKIMEDIA_LICENCE, find_wikimedia_project

SERVICES = ("twitter", "bluesky", "mastodon", "reddit")
"""The sources whose ids are unique across files."""
SIMULATED_SOURCE = "demo"
SAMPLE_URL_PREFIX = "sample:"


class Post(Struct, frozen=True, omit_defaults=True, gc=False):
    """One tweet, toot or comment. A repost's text is `RT @name: ` followed by the original's text."""

    id: str
    time: float
    text: str
    author: str | None = None
    url: str | None = None
    source: str = ""
    repost_of: str | None = None
    """The original's id, in the same source."""
    author_id: str | None = None
    """The account's permanent id, if the source has one besides the handle."""

    @property
    def key(self) -> str:
        return f"{self.source}:{self.id}"

    @property
    def is_repost(self) -> bool:
        return self.repost_of is not None or self.text.startswith("RT @")

    @property
    def is_simulated(self) -> bool:
        return self.source == SIMULATED_SOURCE


class Deletion(Struct, frozen=True, omit_defaults=True):
    """A tombstone for a post or an account. An empty `source` matches every source."""

    what: Literal["post", "author", "private", "inactive", "opted_out"]
    """`post` and `author` are permanent. `private` removes the indexed copy of a post that is no longer public.
    `inactive` and `opted_out` are states of an account, which hide its posts until they are lifted."""
    source: str
    name: str
    """The post's id, or the account's handle or id in lower case."""
    time: float | None = None
    """When a feed reported it. A post's tombstone keeps its time, and can be pruned, only if it matched no post."""
    is_lifted: bool = False
    erases_posts: bool = False
    """If true, the posts that an account state hides are not kept for the account's return."""
    original_id: str | None = None
    """If `name` is the fingerprint of a text: the id of the deleted post."""

    @property
    def key(self) -> str:
        return f"{self.what}:{self.source}:{self.name}"


class ArticleLink(Struct, frozen=True, array_like=True, gc=False):
    """A wiki link: its anchor `text` and the `target` title."""

    text: str
    target: str


class ArticleFact(Struct, frozen=True, gc=False):
    """One row of an infobox."""

    label: str
    value: str


class ArticleImage(Struct, frozen=True, gc=False):
    url: str
    page_url: str
    """The page that names the image's author and licence."""


class Article(Struct, frozen=True, omit_defaults=True):
    """A wiki page as plain text: one paragraph per line, `== Headings ==` on their own lines, the lead first."""

    title: str
    text: str
    url: str
    """Empty if the source names no site."""
    language: str = "en"
    redirects: tuple[str, ...] = ()
    links: tuple[ArticleLink, ...] = ()
    incoming_links: int = 0
    """The count that the dump states, if any."""
    disambiguation: bool = False
    terms: str = ""
    """The index terms, if a worker process has precomputed them. Never stored."""
    description: str = ""
    facts: tuple[ArticleFact, ...] = ()
    image: ArticleImage | None = None
    updated: date | None = None
    revision: int = 0
    """The wiki's revision id, or 0 if the source has none."""
    licence: str = ""
    """As stated at indexing. Use `get_licence` for display."""
    site_name: str = ""
    """As stated at indexing. Use `get_site_name` for display."""
    summary: tuple[str, ...] = ()
    """The sentences of the default context, if they were selected at indexing. Clear it when changing `text`."""

    @property
    def key(self) -> str:
        return self.title

    @property
    def is_sample(self) -> bool:
        return self.url.startswith(SAMPLE_URL_PREFIX)

    def get_licence(self) -> str | None:
        """Return the stated licence, or the one that the host of `url` implies, or None if it is unknown."""
        return self.licence or (WIKIMEDIA_LICENCE if find_wikimedia_project(self.url) else None)

    def get_site_name(self) -> str | None:
        """Return the stated name of the source, or the one that the host of `url` implies, or None."""
        return self.site_name or find_wikimedia_project(self.url) or None


class Redirect(Struct, frozen=True):
    title: str
    target: str


class MetadataEntry(Struct, frozen=True):
    """A key-value pair that an index stores about itself, such as a feed's cursor."""

    key: str
    value: str


class Side(Struct, frozen=True):
    """One of a game's two teams."""

    name: str
    """The display name."""
    aliases: tuple[str, ...] = ()
    """The names that posts use for this side only, each as `text.words` joined by spaces."""


class Event(Struct, frozen=True):
    """A game, which has two `sides`, or another event, which has none."""

    id: str
    title: str
    start: float
    end: float
    """While the event is live, the time of its latest post."""
    live: bool = False
    sides: tuple[Side, ...] = ()
    sport: str | None = None
    """The name of the matching sport profile."""


class Segment(Struct, frozen=True):
    """An interval that the HMM spends in one state."""

    start: float
    end: float
    state: str


class RejectedPost(Struct, frozen=True):
    """A displayable post that reports a moment and was not selected."""

    post: Post
    reason: str
    """Why it lost, as a phrase for readers of `/model`."""


class SkippedPeak(Struct, frozen=True):
    """A large peak in the post volume that has no item."""

    time: float
    post_count: int
    reason: str
    terms: tuple[str, ...] = ()


class Moment(Struct, frozen=True):
    """A selected post, with the attributes of the play that it reports."""

    time: float
    post: Post
    kind: str = "moment"
    side: int | None = None
    """An index into `Event.sides`."""
    score: tuple[int, int] | None = None
    """The score after the play, in the order of `Event.sides`."""
    headline: str = ""
    """A few words of the posts that say what happened; for a play, its kind and player."""
    quote: str = ""
    """The text of `post` for display. If it is empty, the card has `format_quote` of the text."""
    importance: float = 0.0
    """From 0 to 1."""
    terms: tuple[str, ...] = ()
    """The words that set the moment apart from the preceding posts, the strongest first."""
    report_count: int = 0
    """The number of independent posts that report the moment."""
    rejected: tuple[RejectedPost, ...] = ()


class Timeline(Struct, frozen=True):
    """The result of a timeline method."""

    moments: tuple[Moment, ...]
    segments: tuple[Segment, ...] = ()
    score: tuple[int, int] | None = None
    """The latest score, if the posts confirm it."""
    skipped_peaks: tuple[SkippedPeak, ...] = ()
    unverified: bool = False
    """Whether the event is breaking news, in which public posts are often wrong."""
    score_time: float | None = None
    """The time of the last post that confirmed `score`."""


class Play(Struct, frozen=True):
    """One row of a play list: the ground truth for training and evaluation."""

    time: float
    kind: str
    team: str | None = None
    players: tuple[str, ...] = ()
    key: bool | None = None
    """Whether a timeline must report the play; None defers to the sport profile."""
    also: tuple[str, ...] = ()
    """Additional kinds, as for an interception returned for a touchdown."""
    words: tuple[tuple[str, ...], ...] = ()
    """Groups of alternatives in lower case. If there are any, a post that reports the play contains one of each."""
