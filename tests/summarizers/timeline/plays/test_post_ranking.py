import pytest

from sidecard.records import Post
from tests.summarizers.timeline.plays.streams import decode_game, make_burst, make_goal_posts, make_score_posts


@pytest.mark.parametrize("text", ["Goal! 1-0", "Goal Rovers!"])
def test_rank_posts_does_not_quote_report_with_other_score_or_side(text):
    equalizer = make_burst(
        730,
        "GOAL Fennimark, simply astonishing footwork",
        "Goal Wanderers, Fennimark answers instantly somehow",
        "Fennimark goal, unbelievable scenes tonight",
        "What a goal Fennimark, absolute thunderbolt",
    )
    posts = [*make_goal_posts(600, "Vantrell", "Rovers", "1-0"), *equalizer, *make_score_posts(760, 1, 1)]
    timeline = decode_game("soccer", [*posts, Post("late", 738, text)], interval_s=8)
    assert timeline.moments[-1].score == (1, 1)
    assert timeline.moments[-1].post in equalizer


@pytest.mark.parametrize(
    ("template", "expected"),
    [("{}. {}", "Goal by Vantrell…"), ("{} {}", "Goal by Vantrell…"), ("{1}. {0}", "…Goal by Vantrell")],
)
def test_rank_posts_cuts_quote_if_every_report_has_unsupported_words(template, expected):
    clauses = ["banish every tenant", "punish those nurses", "evict local judges", "starve their teachers"]
    reports = make_burst(600, *(template.format("Goal by Vantrell", clause) for clause in clauses))
    timeline = decode_game("soccer", [*reports, *make_score_posts(630, 1, 0)], interval_s=30)
    assert [moment.quote for moment in timeline.moments] == [expected]
