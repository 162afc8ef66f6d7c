"""Synthetic data of any size, varied from real articles and games."""

import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count, islice, product
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import msgspec

from benchmarks.speed.workload import BenchmarkGame, iter_json_lines
from sidecard.indexer.sources.posts.ids import TWITTER_EPOCH_MS

PAGES_PER_ARTICLE = 2.5
"""English Wikipedia has about three redirects for two articles."""
ARTICLE_CHARS, LINKS_PER_ARTICLE = 1000, 8
SEASON_OFFSET = timedelta(days=35)
"""Longer than the real games' span, so that copies do not overlap."""
_NAME_INITIALS = b"CDGJKLMPRV"
"""Few function words begin with these."""
_HEADER = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en"><siteinfo>
<sitename>Synthetic</sitename><dbname>synthetic</dbname><base>https://wiki.example/wiki/Main_Page</base></siteinfo>
"""


def write_articles(path: Path, files: Sequence[Path], copy_count: int) -> None:
    """Write `copy_count` copies of the articles in `files`. Each permutes `_NAME_INITIALS`, so its names are new."""
    with path.open("wb") as output:
        for copy, file in product(range(copy_count), files):
            table = bytes.maketrans(_NAME_INITIALS, _NAME_INITIALS[copy:] + _NAME_INITIALS[:copy])
            for row in iter_json_lines(file):
                article = {name: row[name] for name in ("title", "redirects", "text")}
                if copy and set(row["title"].encode()).isdisjoint(_NAME_INITIALS):
                    article["title"] += f" ({copy})"
                output.write(msgspec.json.encode(article).translate(table) + b"\n")


def write_wiki(path: Path, page_count: int, rows: Sequence[dict], whole_titles: Sequence[str]) -> None:
    """Write a MediaWiki dump of `page_count` pages. Only the articles of `whole_titles` keep their full text.

    The first articles have the titles of `rows`; later ones are homonyms or combine two titles. Each has the beginning
    of a real text, and links whose targets follow Zipf's law.
    """
    generator, whole = random.Random(0), set(whole_titles)
    rows = sorted(rows, key=lambda row: row["title"] not in whole)
    titles = dict.fromkeys(row["title"] for row in rows[: round(page_count / PAGES_PER_ARTICLE)])
    while len(titles) < page_count / PAGES_PER_ARTICLE:
        first, second = (generator.choice(rows)["title"].partition(" (")[0] for _ in range(2))
        is_homonym = generator.random() < 0.1
        titles[f"{first} ({second})" if is_homonym else f"{first.split()[0]} {second}"] = None
    targets = list(titles)

    def choose_target() -> str:
        return targets[int(len(targets) ** generator.random()) - 1]

    with path.open("w") as dump:
        dump.write(_HEADER)
        for number in range(page_count):
            if number < len(targets):
                title, row = targets[number], rows[number % len(rows)]
                text = row["text"] if title in whole else row["text"][:ARTICLE_CHARS].replace(row["title"], title)
                links = ", ".join(f"[[{choose_target()}]]" for _ in range(LINKS_PER_ARTICLE))
                page = _format_page(number, title, f"{text}\nIt is related to {links}.".replace("\n", "\n\n"))
            else:
                target = generator.choice(targets)
                page = _format_page(number, f"{target} {number:x}", f"#REDIRECT [[{target}]]", target)
            dump.write(page)
        dump.write("</mediawiki>\n")


def _format_page(number: int, title: str, text: str, redirect: str = "") -> str:
    element = redirect and f"<redirect title={quoteattr(redirect)} />"
    return (
        f"<page><title>{escape(title)}</title><ns>0</ns><id>{number + 1}</id>{element}"
        f"<revision><id>{number + 1}</id><text>{escape(text)}</text></revision></page>\n"
    )


def write_posts(path: Path, event_count: int, posts_per_event: int, games: Sequence[BenchmarkGame]) -> None:
    """Write `event_count` copies of `games` in ever later weeks.

    A copy is a random sample of `posts_per_event` posts, with new tweet ids. A smaller game repeats some of its texts.
    """
    rows_by_file = {
        game.file: [(datetime.fromisoformat(row["created_at"]), row["text"]) for row in iter_json_lines(game.file)]
        for game in games
    }
    with path.open("wb") as file:
        for season, game in islice(((season, game) for season in count() for game in games), event_count):
            generator, offset = random.Random(f"{season} {game.query}"), season * SEASON_OFFSET
            rows = rows_by_file[game.file] * (posts_per_event // len(rows_by_file[game.file]) + 1)
            for time, text in sorted(generator.sample(rows, posts_per_event)):
                time_ms = int((time + offset).timestamp() * 1000) - TWITTER_EPOCH_MS
                tweet_id = ((time_ms + generator.getrandbits(9)) << 22) + generator.getrandbits(22)
                file.write(
                    msgspec.json.encode({"id": str(tweet_id), "created_at": time + offset, "text": text}) + b"\n"
                )
