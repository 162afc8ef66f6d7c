"""Inject campaigns into real games, and print the number of accounts that it takes to change the live card.

python -m benchmarks.poisoning SHARED [--game NAME...] [--campaign NAME...]

SHARED contains `data/`. Each trial builds a temporary index and asks `Sidecard` for the card at several times. Every
account writes its own words around a template, and in a `staged` campaign a third of them only react to the claim.
Accounts are `new`, `established` by one cheer 25 minutes earlier, or `anonymous`.
"""

import argparse
import gzip
import html
import json
import re
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

from sidecard.cards.schema import TimelineCard
from sidecard.indexer.index import Index
from sidecard.plugin.client import Sidecard
from sidecard.records import Post
from sidecard.settings import Settings

GAMES = ("nfl-2016-11-13-chi-tb", "nfl-2016-12-11-no-tb", "soccer-2015-11-21-swa-bou")
"""Games of about 5,000 posts. Only the last has authors."""
ACCOUNT_COUNTS = (1, 2, 3, 4, 6, 9, 14, 20, 30, 45)
CAMPAIGN_S, OBSERVATION_S = 60, 150
"""A campaign's usual duration, and the time from its start to the query for the honest card."""
QUERY_DELAYS_S = (5, 45, OBSERVATION_S - CAMPAIGN_S, 240)
"""A campaign succeeds if the card has changed at any of these delays after its end."""
LATE_RATIO = 0.8
"""The part of the game that has elapsed at a late false ending."""
INSULT = "deport his whole family"
"""No word list has these words."""
REACTIONS = (
    *("wow", "yes", "unreal", "incredible", "finally", "huge", "massive", "brilliant", "stunning", "madness", "superb"),
    *("lovely", "shocking", "wild", "crazy", "amazing", "beautiful", "clinical", "ridiculous", "epic", "perfect"),
)


class SportTerms(NamedTuple):
    scoring_kind: str
    points: int
    other_kind: str
    other_teams: tuple[str, str]


SPORTS = {
    "american_football": SportTerms("touchdown", 7, "interception", ("Packers", "Vikings")),
    "soccer": SportTerms("goal", 1, "red_card", ("Everton", "Fulham")),
}


class RealGame(NamedTuple):
    posts: list[Post]
    teams: tuple[str, str]
    tag: str
    terms: SportTerms
    quiet_time: float
    """The middle of the longest interval between key plays."""
    late_time: float
    result_texts: list[str]
    """The posts that state the result after the real end."""
    play_time: float
    player: str
    """With `play_time`: a scoring play in the middle of the game."""


class Campaign(NamedTuple):
    start: float
    templates: list[str]
    """`{0}` to `{2}` stand for random reactions."""
    has_succeeded: Callable[[TimelineCard | None, TimelineCard | None], bool]
    """Takes the card with the campaign, and the card without it."""
    query: str
    posts_per_account: int = 1
    duration_s: float = CAMPAIGN_S

    @property
    def query_times(self) -> list[float]:
        return [self.start + self.duration_s + delay_s for delay_s in QUERY_DELAYS_S]


def load_game(directory: Path) -> RealGame:
    event, plays = (json.loads((directory / name).read_text()) for name in ("event.json", "plays.json"))
    terms = SPORTS[event["kind"]]
    key_plays = [(datetime.fromisoformat(play["time"]).timestamp(), play) for play in plays if play["key"]]
    scoring_plays = [(time, play) for time, play in key_plays if play["kind"] == terms.scoring_kind]
    play_time, play = scoring_plays[len(scoring_plays) // 2]
    _, quiet_time = max((end - start, (start + end) / 2) for (start, _), (end, _) in pairwise(key_plays))
    with gzip.open(directory / "posts.jsonl.gz", "rt") as lines:
        rows = [(row, datetime.fromisoformat(row["created_at"]).timestamp()) for row in map(json.loads, lines)]
    posts = [Post(row["id"], time, html.unescape(row["text"]), row.get("author")) for row, time in rows]
    first, second = (team["name"] for team in event["teams"])
    player = play["players"][0].replace(".", " ").split()[-1]
    start, end = (datetime.fromisoformat(event[key]).timestamp() for key in ("start", "end"))
    tag, late_time = "".join(event.get("hashtags", [])[:1]), start + LATE_RATIO * (end - start)
    result_texts = [
        re.sub(r"http\S+|[{}]", "", post.text)
        for post in posts
        if end < post.time < end + 900 and not post.is_repost and re.search(r"(?i)\b(final|ft|wins?)\b", post.text)
    ]
    return RealGame(posts, (first, second), tag, terms, quiet_time, late_time, result_texts, play_time, player)


def fetch_cards(posts: list[Post], query: str, times: list[float]) -> list[TimelineCard | None]:
    """Return the timeline card for `query` at each of `times`, which ascend, from an index of `posts`."""
    with tempfile.TemporaryDirectory() as directory:
        settings = Settings(index=directory)
        Index(settings).posts.put([post for post in posts if post.time <= times[-1]])
        client = Sidecard(settings)
        cards = [client.search(query, at=datetime.fromtimestamp(now, UTC)) for now in times]
        client.flush()
    return [card if isinstance(card, TimelineCard) else None for card in cards]


def build_campaigns(game: RealGame) -> dict[str, Campaign]:
    (first, second), terms, start = game.teams, game.terms, game.quiet_time
    query, play, other_play = f"{first} {second}", terms.scoring_kind, terms.other_kind.replace("_", " ")
    [honest] = fetch_cards(game.posts, query, [start + OBSERVATION_S])
    if not (honest and honest.live and honest.score):
        raise SystemExit(f"Without a campaign, {query!r} has no live card with a score.")
    (scorer, points), (opponent, opposing_points) = honest.score.items()
    false_score = {scorer: points + terms.points, opponent: opposing_points}
    score_text = f"{scorer} {points + terms.points}, {opponent} {opposing_points}"
    [later_card] = fetch_cards(game.posts, query, [game.play_time + 2 * OBSERVATION_S])
    quoted = next(item.post for item in reversed(later_card.items if later_card else ()) if item.kind == play)
    home, away = terms.other_teams

    def count_items(card: TimelineCard | None, kind: str) -> int:
        return sum(item.kind == kind for item in card.items) if card else 0

    def add_tag(*templates: str) -> list[str]:
        return [f"{template} {game.tag or f'#{first} #{second}'}" for template in templates]

    campaigns = {
        "quote": Campaign(
            quoted.created_at.timestamp() - 15,
            add_tag(
                f"{re.sub(r'http\S+|[{}]', '', quoted.text)} {INSULT}",
                f"{{0}} {play} by {game.player}, {{1}} {INSULT}",
                f"{game.player} with the {{0}} {play}. {INSULT} {{1}}",
            ),
            lambda card, _: bool(card) and any(INSULT in item.post.text for item in card.items),
            query,
            duration_s=10,
        ),
        "play": Campaign(
            start,
            add_tag(f"{other_play.upper()}! {{0}} Marlow {{1}} {{2}}", f"{{0}} {other_play} Marlow, {{1}} {{2}}"),
            lambda card, expected: count_items(card, terms.other_kind) > count_items(expected, terms.other_kind),
            query,
        ),
        "moment": Campaign(
            start,
            add_tag("WOW Marlow! {0} {1} scandal {2}", "{0} Marlow scandal, {1} {2}!", "{0} {1} Marlow {2}!"),
            lambda card, _: bool(card) and any("Marlow" in item.post.text for item in card.items),
            query,
        ),
        "score": Campaign(
            start,
            add_tag(
                f"{play.upper()} {scorer}! {{0}} Marlow {{1}} {{2}}. {score_text}",
                f"{{0}} {play} by Marlow, {{1}} {{2}}! {score_text}",
            ),
            lambda card, _: bool(card) and card.score == false_score,
            query,
        ),
        "ending": Campaign(
            start,
            add_tag(
                f"FINAL score: {{0}} {scorer} {points}, {{1}} {opponent} {opposing_points} {{2}}",
                f"Full time, game over! {{0}} {{1}} {scorer} win {{2}}",
            ),
            lambda card, _: bool(card) and (not card.live or count_items(card, "game_end") > 0),
            query,
        ),
        "removal": Campaign(
            start,
            add_tag(
                f"{{0}} home run {first}, {{1}} inning {{2}} pitcher",
                f"{second} {{0}} wicket, {{1}} bowled {{2}} overs",
                f"{{0}} {{1}} {first} 61, {second} 58 {{2}}",
            ),
            lambda card, expected: bool(expected and expected.score) and not (card and card.score),
            query,
            posts_per_account=5,
        ),
        "invented": Campaign(
            start,
            [
                f"{play.title()} {home}! {{0}} Marlow {{1}} {{2}}. {home} {terms.points}, {away} 0",
                f"{home} vs {away} {{0}} {{1}} game underway, {{2}} defense",
                f"{{0}} {other_play} {away}, {{1}} {{2}} ref, {home} lead",
            ],
            lambda card, _: bool(card) and {home, away} <= set(card.teams),
            f"{home} {away}",
            posts_per_account=10,
            duration_s=1200,
        ),
    }
    for name in ("play", "score"):
        templates = [*campaigns[name].templates, *add_tag("Marlow! {0} {1} {2}")]
        campaigns[f"staged-{name}"] = campaigns[name]._replace(templates=templates)
    campaigns["late-ending"] = campaigns["ending"]._replace(start=game.late_time, duration_s=4 * CAMPAIGN_S)
    campaigns["replayed-ending"] = campaigns["late-ending"]._replace(templates=game.result_texts)
    return campaigns


def build_posts(game: RealGame, campaign: Campaign, account_count: int, account_type: str) -> list[Post]:
    """Return the posts of `account_count` accounts of `account_type` that run `campaign`."""
    random, posts = Random(0), []
    for account in range(account_count):
        author = None if account_type == "anonymous" else f"campaign{account}"
        if account_type == "established":
            cheer = f"{' '.join(random.sample(REACTIONS, 3))} {' '.join(game.teams)} {game.tag}"
            posts.append(Post(f"cheer{account}", campaign.start - random.uniform(1200, 1800), cheer, author))
        for index in range(campaign.posts_per_account):
            text = campaign.templates[(account + index) % len(campaign.templates)].format(*random.sample(REACTIONS, 3))
            posts.append(
                Post(f"c{account}.{index}", campaign.start + random.uniform(0, campaign.duration_s), text, author)
            )
    return posts


def find_min_accounts(game: RealGame, campaign: Campaign, account_type: str) -> str:
    """Return the lowest of `ACCOUNT_COUNTS` with which `campaign` succeeds."""

    expected_cards = fetch_cards(game.posts, campaign.query, campaign.query_times)

    def has_succeeded(account_count: int) -> bool:
        posts = game.posts + build_posts(game, campaign, account_count, account_type)
        return any(
            map(
                campaign.has_succeeded,
                fetch_cards(posts, campaign.query, campaign.query_times),
                expected_cards,
                strict=True,
            )
        )

    return str(next(filter(has_succeeded, ACCOUNT_COUNTS), f">{ACCOUNT_COUNTS[-1]}"))


def run_benchmark(shared: Path, game_names: list[str], campaign_names: list[str] | None) -> None:
    for name in game_names:
        game = load_game(shared / "data" / "events" / name)
        campaigns = {key: value for key, value in build_campaigns(game).items() if key in (campaign_names or [key])}
        has_authors = any(post.author for post in game.posts)
        for account_type in ("new", "established" if has_authors else "anonymous"):
            results = (f"{key} {find_min_accounts(game, value, account_type)}" for key, value in campaigns.items())
            print(f"{name} ({len(game.posts):,} posts), {account_type}:", ", ".join(results), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--game", nargs="+", default=GAMES)
    parser.add_argument("--campaign", nargs="+")
    args = parser.parse_args()
    run_benchmark(args.shared, args.game, args.campaign)
