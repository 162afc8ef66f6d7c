"""Whether the words of a query refer to one event, and how specifically."""

from collections.abc import Callable, Container, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sidecard.events.event_names import EventNames, truncate_word
from sidecard.events.query_dates import ANY_DATE
from sidecard.events.query_parser import EventQuery, EventQueryWord
from sidecard.linking.word_frequencies import load_word_frequencies

MAX_NAME_WORDS = 4
MIN_TAG_CHARS, MAX_TAG_CHARS = 6, 40
"""The bounds for splitting a word into two names. Shorter pairs of codes are ordinary words: NO and NE."""
TAG_JOINERS = ("vs", "v", "at", "")
MIN_GAME_TAG_SHARE = 0.03
MIN_OWN_TAG_SHARE = 0.6
"""A main tag whose word is in this share of the posts is the name of their event."""
MAX_EVENT_NAME_ZIPF = 2.9
_REQUEST_ROLES = ("game_terms", "event_terms")


class NameMatch(Struct, frozen=True):
    names: EventNames
    is_specific: bool
    """False if the words mean the event only while it is news, as one team's name does."""
    evidence: float
    """From 0 to 1: the share of the event's posts that use the query's names."""
    is_non_informational: bool
    has_foreign_words: bool


class _Mention(Struct, frozen=True):
    """Consecutive `words` of a query that are the name `key`."""

    key: str
    words: tuple[EventQueryWord, ...]

    @property
    def is_content(self) -> bool:
        return any(not word.roles for word in self.words)


def match_event(query: EventQuery, names: EventNames, teams: Container[str], explicit: bool) -> NameMatch | None:
    """Return how `query` refers to the event of `names`, or None if a word is foreign to it.

    `teams` has the name keys of all known teams. With `explicit`, only another team's name is foreign.
    """
    event = names.entry.event
    is_name = _build_game_predicate(query, names, teams) if event.sides else _build_event_predicate(names, teams)
    mentions, other_words = _find_mentions(query.words, is_name)
    other_roles = {role for word in other_words for role in word.roles}
    is_non_informational = "non_informational" in other_roles and not explicit
    foreign_words = [word.text for word in other_words if not word.roles]
    # Two numbers are a score. One is a jet's type, or a game of a series that may not be the latest.
    numbers = [word.text for word in other_words if "number" in word.roles]
    has_single_number = len(numbers) % 2 == 1 and not any(tag.endswith(numbers[0]) for tag in names.main_tags)
    if not mentions or any(word in teams for word in foreign_words):
        return None
    if not explicit:
        if foreign_words or (has_single_number and event.sides) or "personal" in other_roles:
            return None
        if "sport" in other_roles and event.sport not in query.sports and not _has_sport_name(query, names):
            return None
    rate = _rate_game_mentions if event.sides else _rate_event_mentions
    if (rating := rate(query, names, mentions, other_roles, explicit)) is None:
        return None
    # A team with only a year means its season.
    has_date = (replace(query.dates, year=None) if event.sides else query.dates) != ANY_DATE
    is_specific = (rating[0] and not has_single_number) or explicit or has_date
    return NameMatch(names, is_specific, rating[1], is_non_informational, bool(foreign_words))


def split_tag(word: str, is_name: Callable[[str], object]) -> tuple[str, str] | None:
    """Return the two names of which `word` consists, as `nygvspit` does."""
    if MIN_TAG_CHARS <= len(word) <= MAX_TAG_CHARS:
        for cut in range(2, len(word) - 1):
            if is_name(word[:cut]):
                for joiner in TAG_JOINERS:
                    if word.startswith(joiner, cut) and is_name(second := word[cut + len(joiner) :]):
                        return word[:cut], second
    return None


type _NamePredicate = Callable[[str, Sequence[EventQueryWord]], bool]
"""Tells whether a key, written as these words, is a name of the event."""


def _build_game_predicate(query: EventQuery, names: EventNames, teams: Container[str]) -> _NamePredicate:
    """A game is named by its sides and its tags. Its other frequent words are players and plays."""
    has_versus = any(word.text in ("vs", "v", "versus") for word in query.words)

    def is_name(key: str, words: Sequence[EventQueryWord]) -> bool:
        is_content = any(not word.roles for word in words)
        if key in names.sides:  # A code can be a function word, as NO and WAS are.
            return is_content or has_versus or all(word.is_upper_case for word in words)
        if not is_content or key in teams:
            return False
        return key in names.tags or (any(word.text in names.sides for word in words) and names.has_name(key))

    return is_name


def _build_event_predicate(names: EventNames, teams: Container[str]) -> _NamePredicate:
    def is_name(key: str, words: Sequence[EventQueryWord]) -> bool:
        if any(word.text in teams and word.text not in names.prominent_keys for word in words):
            return False  # A city's team is not the city's news.
        return names.has_name(key) and not all("stop" in word.roles for word in words)

    return is_name


def _find_mentions(
    words: Sequence[EventQueryWord], is_name: _NamePredicate
) -> tuple[list[_Mention], list[EventQueryWord]]:
    """Return the longest names in `words` from left to right, and the words outside them."""
    mentions: list[_Mention] = []
    other_words: list[EventQueryWord] = []
    start = 0
    while start < len(words):
        found = _read_mentions(words[start : start + MAX_NAME_WORDS], is_name)
        mentions += found
        other_words += [] if found else [words[start]]
        start += len(found[0].words) if found else 1
    return mentions, other_words


def _read_mentions(words: Sequence[EventQueryWord], is_name: _NamePredicate) -> list[_Mention]:
    """Return the name with which `words` begins, or the two names in its first word."""
    for stop in range(len(words), 0, -1):
        if is_name(key := "".join(word.text for word in words[:stop]), words[:stop]):
            return [_Mention(key, tuple(words[:stop]))]
    first = (words[0],)
    if is_name(stem := truncate_word(first[0].text), first):
        return [_Mention(stem, first)]
    halves = split_tag(first[0].text, lambda key: is_name(key, first)) if not first[0].roles else None
    return [_Mention(key, first) for key in halves or ()]


def _has_sport_name(query: EventQuery, names: EventNames) -> bool:
    """Return whether an event of unknown sport has the sport words of `query` among its names."""
    sport_words = (word.text for word in query.words if "sport" in word.roles)
    return names.entry.event.sport is None and all(word in names.shares for word in sport_words)


def _rate_game_mentions(
    query: EventQuery, names: EventNames, mentions: Sequence[_Mention], other_roles: set[str], explicit: bool
) -> tuple[bool, float] | None:
    """Return whether `mentions` are specific to the game, and their evidence; None if they do not name it."""
    keys = [key for mention in mentions for key in _split_matchup_key(mention.key, names)]
    side_names = [names.sides[key] for key in keys if key in names.sides]
    has_team_name = any(name.is_sufficient for name in side_names)
    has_request = not other_roles.isdisjoint(_REQUEST_ROLES)
    if len({name.side for name in side_names} - {None}) == 2:
        return (True, 1) if has_request or explicit or "travel" not in other_roles else None
    if has_team_name or (side_names and (explicit or "game_terms" in other_roles)):
        return has_request and has_team_name, 1
    tags = [mention for mention in mentions if mention.key in names.tags and mention.key not in names.sides]
    main_tags = [tag for tag in tags if tag.key in names.main_tags and names.shares[tag.key] >= MIN_GAME_TAG_SHARE]
    if not (main_tags or any(tag.words[0].is_hashtag or explicit for tag in tags)):
        return None
    is_fan_tag = any(key in tag.key for tag in tags for key, name in names.sides.items() if name.is_sufficient)
    is_game_name = any(len(tag.words) > 1 or tag.words[0].is_hashtag for tag in main_tags) and not is_fan_tag
    return has_request or is_game_name, max(names.shares[tag.key] for tag in tags)


def _split_matchup_key(key: str, names: EventNames) -> Sequence[str]:
    """Return the side names within `key`, which may be a tag such as `nygvspit` or a phrase such as `real madrid`."""
    if key in names.sides:
        return [key]
    if halves := split_tag(key, names.sides.__contains__):
        return halves
    return [key] if key in names.tags else [part for part in names.sides if key.startswith(part) or key.endswith(part)]


def _rate_event_mentions(
    query: EventQuery, names: EventNames, mentions: Sequence[_Mention], other_roles: set[str], explicit: bool
) -> tuple[bool, float] | None:
    """Return whether `mentions` are specific to an event without sides, and their evidence; None if too weak."""
    content = [mention for mention in mentions if mention.is_content]
    if not content or ("game_terms" in other_roles and not (explicit or names.entry.event.sport)):
        return None
    shares = [names.shares[mention.key] for mention in content]
    evidence = sum(shares) / len(shares)
    if any(mention.words[0].is_hashtag and mention.key in names.tags for mention in content):
        return True, evidence
    query_stems = {truncate_word(word.text) for word in query.words}
    title_stems, has_request = names.title_stems & query_stems, query.has_role(*_REQUEST_ROLES)
    is_title = title_stems == names.title_stems or any(mention.key in names.title_keys for mention in mentions)
    named_words = [word for mention in mentions for word in mention.words]
    prominent = [word for word in named_words if truncate_word(word.text) in names.prominent_keys]
    if not (is_title or prominent or any(mention.key in names.prominent_keys for mention in content)):
        return None
    if len(named_words) == 1 and not (has_request or explicit or query.dates != ANY_DATE):
        # One word, such as a city or a person, is more often meant as itself, unless it is no word of the language.
        is_rare = load_word_frequencies("en").get_zipf(named_words[0].text) <= MAX_EVENT_NAME_ZIPF
        is_own_tag = content[0].key in names.main_tags and evidence >= MIN_OWN_TAG_SHARE
        is_event_name = is_title or is_rare or is_own_tag or named_words[0].is_hashtag
        return (is_title and is_rare, evidence) if is_event_name else None
    if is_title:
        return True, evidence
    is_whole_name = mentions[0].key in names.prominent_keys or len(prominent) == len(named_words)
    if len(mentions) == 1 and not (is_whole_name or has_request):
        return None  # A full name, of which the posts mostly use a part, as they do of a person's.
    # One name is a subject of the event. With another, or with a request, it describes the event itself.
    has_noun, has_name = title_stems & names.title_noun_stems, title_stems - names.title_noun_stems
    is_description = bool(has_noun and has_name) or (len(content) > 1 and bool(has_noun or len(title_stems) > 1))
    is_main_tag = any(mention.key in names.main_tags for mention in content)
    return is_description or (has_request and (bool(title_stems) or is_main_tag)), evidence
