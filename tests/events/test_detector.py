import random
import re
from itertools import groupby
from operator import attrgetter

import pytest
from msgspec.structs import replace

from sidecard.demo.game import DEFAULT_START as START
from sidecard.demo.game import simulate
from sidecard.errors import BadInput
from sidecard.events.detection.sports import load_sport_terms
from sidecard.events.detector import detect_events
from sidecard.events.main_event import select_main_event
from sidecard.events.selection import select_posts
from sidecard.indexer.index import Index
from sidecard.profiles.loader import load_profiles
from sidecard.records import Post
from sidecard.settings import Settings

HOUR, DAY = 3600, 86400
LATER = START + 60 * DAY
GAME_ID = "jets-steelers-2025-11-16"

GAME = simulate(size=3000)
SAME_HOUR = simulate(("Bears", "Lions"), "CHIvsDET", seed=2, size=2000)
UNLISTED = simulate(("Otters", "Badgers"), None, START + 7 * DAY, seed=3, size=3000)

SMALL_TALK = ["coffee", "bus", "rain", "homework", "lunch", "garden", "sleep", "movie", "dog", "pizza", "gym", "beach"]
TOPICS = ["taxes", "schools", "housing", "bridges", "policing", "parking", "hospitals", "pensions", "sewers", "trams"]
OTHER_TOPICS = ["budget", "treaty", "tariffs", "ports", "visas", "farms", "mines", "courts", "banks", "drones"]


def detect(posts, now=LATER):
    return detect_events(sorted(posts, key=attrgetter("time")), 0, now, load_profiles())


def list_ids(posts, now=LATER):
    return [found.event.id for found in detect(posts, now)]


def make_small_talk(start, duration_s, count, suffix=""):
    rng = random.Random(start)
    texts = (f"the {' and '.join(rng.sample(SMALL_TALK, 3))} {suffix}" for _ in range(count))
    return [Post(f"s{start}-{n}", start + rng.random() * duration_s, text, f"s{n}") for n, text in enumerate(texts)]


def make_debate(start=START, tag="#MayorDebate", account_count=600, speakers=("Ames", "Brook"), topics=TOPICS):
    """Return 90 minutes of posts whose subject changes every few minutes."""
    rng = random.Random(0)
    texts = (f"so {rng.choice(speakers)} on {topics[n // 60]}, {n} {tag}" for n in range(600))
    return [Post(f"{tag}{n}", start + n * 9, text, f"{tag}{n % account_count}") for n, text in enumerate(texts)]


@pytest.mark.parametrize(("game", "names"), [(GAME, ["Jets", "Steelers"]), (UNLISTED, ["Badgers", "Otters"])])
def test_detect_events_finds_sides_sport_and_window(game, names):
    (found,) = detect(game.posts)
    event = found.event
    assert (sorted(side.name for side in event.sides), event.sport, event.live) == (names, "american_football", False)
    assert abs(event.start - game.start) < 600
    assert abs(event.end - game.end) < 600
    assert found.names[names[0].lower()] > 0.1
    assert found.post_count == pytest.approx(len(select_posts(game.posts, found.post_filter)), rel=0.05)


def test_detect_events_orders_sides_as_written_and_id_alphabetically():
    (found,) = detect(simulate(("Steelers", "Jets"), "PITvsNYJ", size=2000).posts)
    assert (found.event.id, found.event.title, found.tags[0]) == (GAME_ID, "Steelers vs Jets", "pitvsnyj")


def test_detect_events_separates_simultaneous_games():
    posts = [*GAME.posts, *SAME_HOUR.posts]
    by_id = {found.event.id: select_posts(posts, found.post_filter) for found in detect(posts)}
    assert sorted(by_id) == ["bears-lions-2025-11-16", GAME_ID]
    assert len(set(by_id[GAME_ID]) & set(SAME_HOUR.posts)) < 0.02 * len(SAME_HOUR.posts)


def test_detect_events_numbers_second_meeting_of_day():
    games = [simulate(start=START + hours * HOUR, seed=hours + 20, size=2000) for hours in (-17, 2)]
    assert list_ids([post for game in games for post in game.posts]) == [GAME_ID, f"{GAME_ID}-2"]


def test_detect_events_goes_from_live_to_final_once():
    assert detect(GAME.posts, START - 900) == []
    times = [*range(int(START) + 420, int(GAME.end), 900), GAME.end - 60, GAME.end + 600, GAME.end + 2 * HOUR]
    results = [detect(GAME.posts, now) for now in times]
    assert {(found.event.id, found.event.sides) for (found,) in results} == {(GAME_ID, results[0][0].event.sides)}
    assert [found.event.live for (found,) in results] == [True] * (len(times) - 2) + [False] * 2
    assert all(found.event.end <= found.post_filter.end <= now for now, (found,) in zip(times, results, strict=True))


def test_detect_events_finds_game_in_stream_that_begins_with_it():
    assert list_ids([post for post in GAME.posts if post.time > START], START + 900) == [GAME_ID]


def test_detect_events_omits_events_before_start():
    assert detect_events(GAME.posts, GAME.end + HOUR, LATER, load_profiles()) == []


def test_detect_events_joins_game_across_delay():
    stop, delay = START + 100 * 60, 80 * 60
    posts = [replace(post, time=post.time + delay * (post.time > stop)) for post in GAME.posts]
    posts += [Post(f"wait{n}", stop + n * 20, f"{n} still raining #NYJvsPIT") for n in range(delay // 20)]
    (found,) = detect(posts)
    assert abs(found.event.start - GAME.start) < 600
    assert abs(found.event.end - GAME.end - delay) < 600


@pytest.mark.parametrize("minutes", [100, 130, 160])
def test_detect_events_ignores_ending_by_one_account(minutes):
    start = START + minutes * 60
    texts = (f"FINAL: Jets win {n}, game over, congrats on the victory #NYJvsPIT" for n in range(50))
    campaign = [Post(f"b{n}", start + 12 * n, text, "bot") for n, text in enumerate(texts)]
    (found,) = detect([*GAME.posts, *campaign], start + 600)
    assert found.event.live


@pytest.mark.parametrize("minutes", [100, 130, 160])
def test_detect_events_ignores_ending_by_forty_accounts_while_play_goes_on(minutes):
    start, rng = START + minutes * 60, random.Random(0)
    texts = (f"FINAL {rng.choice(SMALL_TALK)} Jets win {n} {rng.choice(TOPICS)} victory #NYJvsPIT" for n in range(40))
    campaign = [Post(f"b{n}", start + 4.5 * n, text, f"bot{n}") for n, text in enumerate(texts)]
    (found,) = detect([*GAME.posts, *campaign], start + 600)
    assert found.event.live


@pytest.mark.parametrize(("account_count", "expected"), [(3, []), (300, [GAME_ID])])
def test_detect_events_requires_many_accounts_for_game(account_count, expected):
    posts = [replace(post, author=f"u{n % account_count}") for n, post in enumerate(GAME.posts)]
    assert list_ids(posts, START + HOUR) == expected


@pytest.mark.parametrize(("account_count", "expected_count"), [(16, 1), (300, 2)])
def test_detect_events_requires_more_accounts_for_game_in_busy_stream(account_count, expected_count):
    invented = simulate(("Bears", "Lions"), "CHIvsDET", START + 2 * HOUR, seed=2, size=2000).posts
    posts = [replace(post, author=f"u{n % account_count}") for n, post in enumerate(invented)]
    assert len(list_ids([*GAME.posts, *posts], START + 3 * HOUR)) == expected_count


def test_detect_events_finds_teams_from_terms_of_sport_without_talk_of_game():
    pattern = re.compile(rf"\b(?:{'|'.join(load_sport_terms(load_profiles()).game_talk)})\b", re.IGNORECASE)
    assert list_ids([replace(post, text=pattern.sub("", post.text)) for post in GAME.posts]) == [GAME_ID]


def test_detect_events_names_no_league_sport_that_posts_contradict():
    names = {"jets": "Celtics", "steelers": "Lakers"}
    posts = simulate(("Jets", "Steelers"), None, size=3000).posts
    (found,) = detect(
        [replace(p, text=re.sub("(?i)jets|steelers", lambda m: names[m[0].lower()], p.text)) for p in posts]
    )
    assert (found.event.id, found.event.sport) == ("celtics-lakers-2025-11-16", "american_football")


def test_detect_events_selects_all_posts_of_thread():
    def strip_names(index, text):
        text = re.sub(r"#NYJvsPIT|#", "", text)
        return text if index % 4 == 0 else re.sub(r"(?i)jets|steelers", "they", text)

    (found,) = detect([replace(post, text=strip_names(n, post.text)) for n, post in enumerate(GAME.posts)])
    assert (found.event.id, found.post_filter.word_groups) == (GAME_ID, ())


@pytest.mark.parametrize(("tag", "event_id"), [("#MayorDebate", "mayordebate"), ("#Mayor_Debate", "mayor.debate")])
def test_detect_events_finds_debate_in_mixed_stream(tag, event_id):
    debate = make_debate(tag=tag)
    posts = [*debate, *make_small_talk(START - 6 * HOUR, 12 * HOUR, 2000)]
    (found,) = detect(posts)
    assert (found.event.id, found.event.sides, found.event.sport) == (f"{event_id}-2025-11-16", (), None)
    assert found.event.title == "Mayor Debate"
    assert found.names["mayor debate"] == 1
    assert select_posts(posts, found.post_filter) == debate


def test_detect_events_separates_simultaneous_shows():
    other = make_debate(START + 600, "#SenateHearing", speakers=("Quill", "Tarn"), topics=OTHER_TOPICS)
    posts = [*make_debate(), *other, *make_small_talk(START - 6 * HOUR, 12 * HOUR, 2000)]
    assert list_ids(posts) == ["mayordebate-2025-11-16", "senatehearing-2025-11-16"]


def test_detect_events_splits_simultaneous_threads_by_players():
    def to_thread(game, players):
        rng = random.Random(players[0])
        for n, post in enumerate(game.posts):
            text = re.sub(r"#\w+vs\w+|#", "", post.text)
            text = text if n % 6 == 0 else re.sub("(?i)jets|steelers|bears|lions", "they", text)
            yield replace(
                post, text=f"{text.lower()} {' and '.join(rng.sample(players, 2))}", author=f"{players[0]}{post.author}"
            )

    first, second = (
        list(to_thread(GAME, ["Okoro", "Pell", "Vasko"])),
        list(to_thread(SAME_HOUR, ["Ibsen", "Dray", "Nuno"])),
    )
    filters = {found.event.id: found.post_filter for found in detect([*first, *second])}
    assert sorted(filters) == ["bears-lions-2025-11-16", GAME_ID]
    assert len(select_posts(first, filters[GAME_ID])) > 20 * len(select_posts(second, filters[GAME_ID]))
    assert len(select_posts(first, filters[GAME_ID])) > 0.9 * len(first)


def test_detect_events_does_not_start_game_at_talk_of_earlier_game():
    earlier = simulate(("Bears", "Lions"), "CHIvsDET", START - 3.5 * HOUR, seed=2, size=2000).posts
    posts = [replace(post, text=f"{post.text} #NYJvsPIT") if n % 15 == 0 else post for n, post in enumerate(earlier)]
    event = next(found.event for found in detect([*posts, *GAME.posts]) if found.event.id == GAME_ID)
    assert abs(event.start - GAME.start) < 600


def test_detect_events_keeps_obscene_tag_out_of_title_and_id():
    (found,) = detect(make_debate(tag="#FuckTheMayor"))
    assert sorted(found.event.title.split(", ")) == ["Ames", "Brook"]
    assert found.event.id in ("ames-2025-11-16", "brook-2025-11-16")


def test_detect_events_ends_show_once():
    states = [detect(make_debate(), START + minutes * 60)[0].event.live for minutes in range(30, 300, 15)]
    assert [is_live for is_live, _ in groupby(states)] == [True, False]


@pytest.mark.parametrize(
    "posts",
    [
        [],
        make_small_talk(START, 6 * HOUR, 2000),
        make_small_talk(START, 6 * HOUR, 2000, "#SongContest"),
        make_debate(account_count=3),
        [Post(str(n), START + n * 9, "Get your followers here #MayorLies", f"u{n}") for n in range(600)],
        [Post(str(n), START + n, "") for n in range(50)],
        [Post(str(n), START, f"\x01 @ # _ #_ #a_ {n} \ud800 vs") for n in range(50)],
    ],
    ids=["empty", "small talk", "steady tag", "three accounts", "one text", "no words", "odd characters"],
)
def test_detect_events_finds_nothing_in_background(posts):
    assert detect(posts) == []


def make_breaking_news(account_count):
    """Return a minute of posts on a new subject, from `START` on."""
    texts = (f"huge fire at the Zorvik refinery, {TOPICS[n % 10]} {n}" for n in range(20))
    return [Post(f"n{n}", START + 3 * n, text, f"n{n % account_count}") for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("account_count", "delay_s", "expected"), [(20, 60, ["zorvik-2025-11-16"]), (11, 60, []), (20, 1500, [])]
)
def test_detect_events_shows_sudden_topic_while_many_accounts_report_it(account_count, delay_s, expected):
    posts = make_small_talk(START - HOUR, 2 * HOUR, 4000) + make_breaking_news(account_count)
    assert list_ids(posts, START + delay_s) == expected


def test_detect_events_ignores_topic_that_rises_with_stream():
    steady = [replace(post, text=f"{post.text} at Zorvik") for post in make_small_talk(START - HOUR, HOUR, 20)]
    posts = [*steady, *make_small_talk(START - HOUR + 1, HOUR, 200), *make_small_talk(START, 60, 200)]
    assert list_ids(posts + make_breaking_news(20), START + 60) == []


def test_select_posts_matches_engine(tmp_path):
    posts = [replace(post, text=f"{post.text} #gang_up") if n % 5 == 0 else post for n, post in enumerate(GAME.posts)]
    posts += [tagged := Post("tagged", START + HOUR, "what a catch #gang_up"), *SAME_HOUR.posts]
    posts = [replace(post, id=str(n)) if post is not tagged else post for n, post in enumerate(posts)]
    post_filter = next(found.post_filter for found in detect(posts) if found.event.id == GAME_ID)
    post_filter = replace(post_filter, excluded_words=("field goal", "punt"))
    table = Index(Settings(str(tmp_path))).posts
    table.put(posts)
    assert tagged in (selected := select_posts(posts, post_filter))
    assert {post.id for post in selected} == {post.id for post in table.scan(post_filter)}


def test_select_main_event_finds_peak_in_weeks_of_posts():
    posts = sorted([*GAME.posts, *make_small_talk(START - 20 * DAY, 40 * DAY, 2000)], key=attrgetter("time"))
    event, _ = select_main_event(posts, load_profiles())
    assert (event.id, event.live) == (GAME_ID, False)


def test_select_main_event_spans_posts_without_event():
    posts = sorted(make_small_talk(START, DAY, 300, "#Jets vs Steelers"), key=attrgetter("time"))
    event, _ = select_main_event(posts, load_profiles())
    assert (event.title, event.sides, event.start, event.end) == ("#Jets", (), posts[0].time, posts[-1].time)


def test_select_main_event_uses_and_validates_teams():
    posts = sorted([*GAME.posts, *SAME_HOUR.posts], key=attrgetter("time"))
    assert select_main_event(posts, load_profiles(), ["Detroit", "Bears"])[0].title == "Bears vs Lions"
    assert select_main_event(GAME.posts[:50], load_profiles(), ["NYJ", "Pittsburgh"])[0].title == "Jets vs Steelers"
    with pytest.raises(BadInput, match="two different teams"):
        select_main_event(GAME.posts, load_profiles(), ["Jets"])
