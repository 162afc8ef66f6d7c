from random import Random

import pytest
from msgspec.structs import replace

from sidecard.profiles.loader import load_profiles
from sidecard.records import Event, Moment, Post, Segment, Side
from sidecard.summarizers.registry import TIMELINE_METHODS, TimelineInput, get_timeline_method
from sidecard.summarizers.timeline.moments.candidates import MomentCandidate
from sidecard.summarizers.timeline.moments.selection import remove_repeats_of_plays
from tests.summarizers.timeline.moments.samples import WORDS, generate_chatter, merge_posts

SIDES = (Side("Owls", ("owls",)), Side("Elks", ("elks",)))
GAME = Event("game", "Owls vs Elks", 0, 5400, sides=SIDES, sport="baseball")
PROFILE = next(profile for profile in load_profiles() if profile.sport == "baseball" and profile.kinds)
CHATTER = [replace(post, author=f"sim_{index % 80}") for index, post in enumerate(generate_chatter(2700))]
CHEERS = ["WOW what a swing Vantrell!", "Yes Vantrell!", "Big swing from Vantrell there", "LETS GO!"]


def generate_surge(texts, time=3000, count=48, prefix="sim_"):
    random = Random(0)
    return [
        Post(f"s{time}.{i}", time + i, f"{texts[i % len(texts)]} {random.choice(WORDS[:8])}", f"{prefix}{i}")
        for i in range(count)
    ]


def list_moments(*parts, now=None):
    posts = [post for post in merge_posts(CHATTER, *parts) if now is None or post.time <= now]
    event = replace(GAME, end=now or 5400, live=True)
    return get_timeline_method(TIMELINE_METHODS[0])(TimelineInput(posts, event, profile=PROFILE)).moments


def test_select_candidates_quotes_post_that_names_subject_of_surge():
    (moment,) = list_moments(generate_surge(CHEERS))
    assert moment.terms[0] == "vantrell"
    assert "Vantrell" in moment.post.text
    assert 2960 <= moment.time <= 3030


def test_select_candidates_keeps_live_item_as_posts_arrive():
    surge = generate_surge(CHEERS)
    assert not list_moments(surge, now=3100)
    assert len({tuple(moment.post for moment in list_moments(surge, now=now)) for now in (3300, 3400, 4000)}) == 1


@pytest.mark.parametrize(("prefix", "count"), [("sim_new", 60), ("sim_", 12)], ids=["new", "established"])
def test_select_candidates_ignores_campaign(prefix, count):
    assert not list_moments(generate_surge(CHEERS, count=count, prefix=prefix))


def test_select_candidates_adds_nothing_to_play():
    moments = list_moments(generate_surge(["HOME RUN!", "What a home run!", "Big swing from Vantrell there"]))
    assert [moment.kind for moment in moments] == ["home_run"]


def test_build_timeline_replaces_reaction_of_play_with_report_and_keeps_its_kind():
    cheers = generate_surge(["I LOVE THAT HOME RUN lol", "omg my home run prayers", "Vantrell!"], count=60)
    text = "Vantrell homers to left field"
    reports = [Post(f"r{i}", 3070 + i, f"{text} {WORDS[i]}", f"sim_{70 + i}") for i in range(6)]
    (moment,) = list_moments(cheers, reports)
    assert (moment.kind, moment.post in reports) == ("home_run", True)


def test_build_timeline_ends_finished_game_with_result_that_no_play_has():
    results = generate_surge(["Owls take the win in ten", "Big win for Owls", "That win!"], time=5380, count=60)
    job = TimelineInput(merge_posts(CHATTER, generate_surge(CHEERS), results), GAME, profile=PROFILE)
    assert get_timeline_method(TIMELINE_METHODS[0])(job).moments[-1].post in results


@pytest.mark.parametrize(
    ("delay_s", "text", "is_shown"),
    [(60, "What a swing", False), (200, "Vantrell did it", False), (200, "Rain delay", True), (400, "Vantrell!", True)],
)
def test_remove_repeats_of_plays_rejects_item_at_same_time_or_about_same_player(delay_s, text, is_shown):
    play = Moment(0, Post("1", 0, "Vantrell homers"), "home_run", terms=("vantrell",))
    candidate = MomentCandidate(Segment(delay_s, 500, ""), 0.5, Moment(delay_s, Post("2", delay_s, text)))
    for plays, others in ([play], []), ([], [replace(candidate, moment=play)]):
        assert bool(remove_repeats_of_plays([candidate, *others], plays)[0].moment) == is_shown
