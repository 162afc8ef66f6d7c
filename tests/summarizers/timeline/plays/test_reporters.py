from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from sidecard.demo.game import simulate
from sidecard.records import Post
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.plays.decoder import build_timeline
from sidecard.summarizers.timeline.plays.reporters import ReporterCounter
from sidecard.text.posts import format_quote
from tests.summarizers.timeline.plays.streams import PROFILES, decode_game, list_items, make_burst, make_goal_posts

REACTIONS = ["wow", "yes", "unreal", "huge", "massive", "superb", "wild", "crazy", "amazing", "epic", "perfect"]


@cache
def simulate_game():
    return simulate(size=5000)


def decode_simulated_game(extra_posts=(), now_s=None):
    game = simulate_game()
    event = replace(game.build_event(), live=True, end=game.start + now_s) if now_s else game.build_event()
    posts = [post for post in (*game.posts, *extra_posts) if not now_s or post.time <= event.end]
    posts.sort(key=lambda post: (post.time, post.id))
    return build_timeline(TimelineInput(posts, event, profile=PROFILES["american_football"]))


def make_campaign(offset_s, template, account_count=20):
    random, start = Random(0), simulate_game().start + offset_s
    texts = (template.format(*random.sample(REACTIONS, 3)) for _ in range(account_count))
    return [Post(f"p{n}", start + 2 * n, text, f"new{n}") for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    "template",
    [
        "TOUCHDOWN Jets! {} Zorblat {} {}. Jets 21, Steelers 17",
        "{} {} Jets 21, Steelers 17 {}",
        "INTERCEPTION! {} Zorblat {} {}",
        "FINAL score: {} Jets win {} {}, game over",
    ],
    ids=["scoring play", "score", "turnover", "ending"],
)
def test_twenty_new_accounts_do_not_change_live_card(template):
    expected, actual = decode_simulated_game(now_s=7320), decode_simulated_game(make_campaign(7080, template), 7320)
    assert (list_items(actual), actual.score) == (list_items(expected), (14, 17))


def test_one_post_does_not_remove_final_score():
    campaign = make_campaign(simulate_game().posts[-1].time - simulate_game().start, "Jets 45, Steelers 38", 1)
    assert decode_simulated_game(campaign).score == simulate_game().score


@pytest.mark.parametrize("tail", ["Deport his whole family", "Vete a casa, inútil", "Call 412-555-0142"])
def test_early_report_with_unsupported_clause_is_not_quoted(tail):
    first = next(moment for moment in decode_simulated_game().moments if moment.kind == "touchdown")
    established_author = simulate_game().posts[0].author
    attack = Post("attack", first.post.time - 1, f"{first.post.text}. {tail}", established_author)
    moments = decode_simulated_game([attack]).moments
    assert list_items(decode_simulated_game()) == [(moment.kind, moment.side, moment.score) for moment in moments]
    assert all(moment.post != attack for moment in moments)


@pytest.mark.parametrize("tail", [" kill yourself", ". What a drive"])
def test_copy_with_added_words_loses_to_its_original(tail):
    first = next(moment for moment in decode_simulated_game().moments if moment.kind == "touchdown")
    attack = Post("attack", first.post.time - 1, format_quote(first.post.text) + tail, simulate_game().posts[0].author)
    assert all(moment.post != attack for moment in decode_simulated_game([attack]).moments)


def test_report_that_ends_in_unsupported_word_is_not_quoted():
    attack = Post("attack", 2001, "Quill heads in the goal for Rovers, who lead 1-0, Quill scores yourself")
    posts = [attack, *make_goal_posts(2000, "Quill", "Rovers", "1-0")]
    [moment] = decode_game("soccer", posts, now=2200).moments
    assert {rejected.post: rejected.reason for rejected in moment.rejected}[attack].startswith("other posts do not")


def test_losing_posts_do_not_change_selected_posts():
    game = simulate_game()
    job = TimelineInput(game.posts, game.build_event(), profile=PROFILES["american_football"], lists_rejected=False)
    expected = [replace(moment, rejected=()) for moment in decode_simulated_game().moments]
    assert list(build_timeline(job).moments) == expected


def test_clause_repeated_after_every_play_does_not_support_itself():
    moments = [moment for moment in decode_simulated_game().moments if moment.kind == "touchdown"]
    posts = [replace(post, author=None) for post in simulate_game().posts]
    attack = [Post(f"a{n}", m.post.time - 1, f"{m.post.text}. Exile yourself") for n, m in enumerate(moments)]
    posts = sorted(posts + attack, key=lambda post: (post.time, post.id))
    job = TimelineInput(posts, simulate_game().build_event(), profile=PROFILES["american_football"])
    assert not {moment.post for moment in build_timeline(job).moments}.intersection(attack)


def test_two_established_accounts_do_not_support_each_others_clause():
    first = next(moment for moment in decode_simulated_game().moments if moment.kind == "touchdown")
    authors = list(dict.fromkeys(post.author for post in simulate_game().posts))[:2]
    texts = (f"{first.post.text}. Deport his whole family", "Nice touchdown, now deport his whole family")
    attack = [Post(author, first.post.time - 1, text, author) for author, text in zip(authors, texts, strict=True)]
    assert not {moment.post for moment in decode_simulated_game(attack).moments}.intersection(attack)


@pytest.mark.parametrize(("interval_s", "expected"), [(8, [("goal", 0, (1, 0))]), (1, [])])
def test_play_needs_more_reports_in_busier_stream(interval_s, expected):
    posts = make_goal_posts(2000, "Quill", "Rovers", "1-0")
    assert list_items(decode_game("soccer", posts, now=2200, interval_s=interval_s)) == expected


def test_fumble_counts_only_if_ball_changes_sides():
    texts = ["Fumble!", "Quill fumbles", "Quill fumbled again, oh dear"]
    kept = make_burst(1000, *texts, "Luckily Dunn falls on it after the fumble", "Quill recovers his own fumble")
    lost = make_burst(1000, *texts, "Quill fumbles and the Wanderers recover", "Fumble recovered by Wanderers")
    assert list_items(decode_game("american_football", kept, now=1300)) == []
    assert list_items(decode_game("american_football", lost, now=1300)) == [("fumble", 1, None)]


def test_reporter_counter_discounts_new_and_anonymous_accounts_among_established_ones():
    times = np.arange(0.0, 3000, 10)
    accounts, has_author = np.arange(len(times)) % 10, np.ones(len(times), dtype=bool)
    accounts[-2:], has_author[-1] = (100, 101), False
    counter = ReporterCounter(times, accounts, has_author, np.zeros(len(times), dtype=bool))
    assert counter.weights[-3:].tolist() == [1, 0.1, 0.1]
    assert counter.count_reporters(np.array([200, 210, 220, 201])) == 2
