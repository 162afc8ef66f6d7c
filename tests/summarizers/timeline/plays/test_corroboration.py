from random import Random

import pytest
from msgspec.structs import replace

from sidecard.records import Post
from tests.summarizers.timeline.plays.streams import decode_game, list_items, make_burst, make_touchdown_posts

CHEERS = ["wow", "yes", "unreal", "huge", "massive", "superb", "wild", "crazy", "amazing", "epic", "perfect"]
CLAIM, REACTION = "RED CARD! {} Zorblat {} {}", "{} Zorblat {} {}"
START, INTERVAL_S = 2000, 2


def make_posts(template, count, first_index=0):
    random = Random(first_index)
    indexes = range(first_index, first_index + count)
    return [Post(f"p{n}", START + n % 50, template.format(*random.sample(CHEERS, 3))) for n in indexes]


def list_kinds(posts, age_s):
    return [moment.kind for moment in decode_game("soccer", posts, now=START + age_s, interval_s=INTERVAL_S).moments]


def test_is_borne_out_rejects_claim_that_only_its_claimants_mention():
    assert list_kinds(make_posts(CLAIM, 40), 90) == []


def test_is_borne_out_accepts_fewer_reporters_with_reaction():
    assert list_kinds(make_posts(CLAIM, 14) + make_posts(REACTION, 26, 14), 90) == ["red_card"]


def test_is_borne_out_withdraws_claim_whose_support_stops_growing():
    posts = make_posts(CLAIM, 10) + make_posts(REACTION, 9, 10)
    assert [list_kinds(posts, age_s) for age_s in (90, 300)] == [["red_card"], []]


@pytest.mark.parametrize("author", [None, "sim_one"], ids=["one text", "one account"])
def test_is_borne_out_counts_repeated_reaction_once(author):
    reactions = make_posts(REACTION if author else "Zorblat!", 26, 14)
    assert list_kinds(make_posts(CLAIM, 14) + [replace(post, author=author) for post in reactions], 90) == []


def test_is_borne_out_accepts_score_that_accounts_go_on_stating():
    posts = make_posts("GOAL Rovers! {} Zorblat {} {}. Rovers 1, Wanderers 0", 40)
    later_posts = [replace(post, time=post.time + 300) for post in make_posts("{} {} Rovers 1, Wanderers 0 {}", 20, 40)]
    timelines = (decode_game("soccer", p, now=START + 400, interval_s=INTERVAL_S) for p in (posts, posts + later_posts))
    assert [timeline.score for timeline in timelines] == [None, (1, 0)]


def test_track_score_finds_last_play_from_voted_final_score():
    posts = make_touchdown_posts(1000, "Quill", "Rovers") + make_burst(1100, "Rovers 7, Wanderers 0", "Now 7-0 Rovers")
    posts += make_burst(6560, "UNBELIEVABLE! Wow! Rovers lead 13-0! TOUCHDOWN!")
    posts += make_burst(6600, "Rovers win 13-0", "Game over, Rovers win", "Final: 13-0, victory for Rovers")
    posts += make_burst(6615, "Final score: Rovers 13, Wanderers 0")
    assert list_items(decode_game("american_football", posts))[1] == ("touchdown", 0, (13, 0))
