import pytest

from tests.summarizers.timeline.plays.streams import (
    decode_game,
    list_items,
    make_burst,
    make_goal_posts,
    make_score_posts,
    make_touchdown_posts,
)

FOOTBALL = "american_football"
FIRST_TOUCHDOWN = make_touchdown_posts(1000, "Quill", "Rovers") + make_score_posts(1060, 7, 0)
REPLY = FIRST_TOUCHDOWN + make_touchdown_posts(2000, "Marsh", "Wanderers")


def test_live_score_stays_until_new_score_is_confirmed():
    pending = decode_game(FOOTBALL, REPLY, now=2100)
    assert [moment.kind for moment in pending.moments] == ["touchdown"] * 2
    assert (pending.score, pending.score_time) == ((7, 0), 1070)
    confirmed = decode_game(FOOTBALL, REPLY + make_score_posts(2110, 7, 7), now=2130)
    assert (confirmed.score, confirmed.score_time) == ((7, 7), 2120)


def test_live_score_is_withheld_long_after_unconfirmed_play():
    assert decode_game(FOOTBALL, REPLY, now=2600).score is None


def test_reports_of_missed_extra_point_outweigh_presumed_score():
    posts = REPLY + make_burst(2025, "All square, 7-7", "Marsh run and kick | Rovers 7 Wanderers 7")
    posts += make_burst(2050, "Missed the extra point!", "PAT is no good", "He shanked the extra point", "XP missed!")
    posts += make_burst(2070, "Extra point blocked!", "Rovers still lead 7-6", "7-6 Rovers")
    assert decode_game(FOOTBALL, posts, now=2400).score == (7, 6)


def test_returned_conversion_scores_for_defense():
    posts = REPLY + make_burst(
        2060,
        "Blocked and returned for two!",
        "Dunn returns it for two points!",
        "Rovers take it back for 2, wow",
        "Dunn returns the blocked kick for two points for the Rovers",
        "Safety! Rovers 9-6 Wanderers",
    )
    timeline = decode_game(FOOTBALL, posts + make_score_posts(2100, 9, 6), now=2400)
    assert list_items(timeline)[1:] == [("touchdown", 1, (7, 6)), ("two_point", 0, (9, 6))]
    assert timeline.score == (9, 6)


def test_play_after_estimated_end_counts_if_its_score_is_confirmed():
    posts = make_goal_posts(1000, "Quill", "Rovers", "1-0") + make_goal_posts(6820, "Dunn", "Rovers", "2-0")
    posts += make_burst(6900, "Full time: Rovers 2-0 Wanderers", "FT! It ends 2-0", "Full time, a 2-0 win")
    timeline = decode_game("soccer", posts)
    assert list_items(timeline)[:2] == [("goal", 0, (1, 0)), ("goal", 0, (2, 0))]
    assert timeline.score == (2, 0)


def test_comeback_without_reported_plays_gets_tie_and_final_score():
    posts = FIRST_TOUCHDOWN + make_score_posts(5000, 24, 24)
    posts += make_burst(5030, "24-24, unreal", "Tied up at 24-24 somehow", "They blew a 7-0 lead")
    posts += make_burst(6600, "Final: Rovers 24, Wanderers 30", "Wanderers win 30-24!", "Game over, 30-24 final")
    timeline = decode_game(FOOTBALL, posts)
    assert ("tie", None, (24, 24)) in list_items(timeline)
    assert timeline.score == (24, 30)


@pytest.mark.parametrize(("post_count", "expected"), [(1, None), (3, (3, 5))])
def test_final_score_needs_closing_votes(post_count, expected):
    texts = ["Wanderers win 5-3!", "Final: Rovers 3, Wanderers 5", "Wanderers beat the Rovers 5-3 tonight"]
    posts = make_burst(6600, *texts[:post_count], "Game over!", "Ballgame!", "Victory!", "Wanderers win!", "Final!")
    posts += make_burst(3000, "A 3-2 pitch", "Down 0-2 again", "Full count, 3-2")
    assert decode_game("baseball", posts).score == expected


def test_series_score_is_not_final_score():
    texts = ["Rovers win and lead the series 3-1", "Final! Rovers take a 3-1 series lead", "Rovers win! Series 3-1"]
    assert decode_game("ice_hockey", make_burst(6600, *texts, "Game over!", "Victory!")).score is None
    texts = ["Rovers win and go up 3-1", "Final! Rovers lead 3-1", "Rovers win! Rovers 3-1 Wanderers"]
    assert decode_game("basketball", make_burst(6600, *texts, "Game over!", "Victory!")).score is None


def test_basketball_has_periods_lead_changes_overtime_and_result():
    posts = make_burst(
        1500,
        "End of the 1st quarter: Rovers 30, Wanderers 24",
        "After one, the Rovers lead the Wanderers 30-24",
        "Rovers 30 Wanderers 24 at the end of the first quarter",
        "After 1 quarter it is Rovers 30, Wanderers 24",
    )
    posts += make_score_posts(4000, 70, 72)
    posts += make_burst(
        7000,
        "Overtime! Rovers 99, Wanderers 99",
        "OT! 99-99",
        "Rovers and Wanderers go to overtime, tied at 99-99",
        "Overtime, wow",
    )
    posts += make_burst(
        8000, "Final: Rovers 110, Wanderers 104", "Rovers win 110-104!", "Rovers beat Wanderers 110-104"
    )
    timeline = decode_game("basketball", posts, end=8000)
    assert list_items(timeline) == [
        ("period_end", None, (30, 24)),
        ("lead_change", 1, (70, 72)),
        ("overtime", None, (99, 99)),
        ("game_end", None, (110, 104)),
    ]
    assert timeline.score == (110, 104)


def test_cricket_score_has_each_sides_confirmed_total():
    posts = make_burst(3000, "Rovers 212/6 after 20 overs", "Rovers finish on 212-6", "Rovers 250/1 in my dreams")
    posts += make_burst(3100, "So Rovers made 212/6")
    posts += make_burst(5000, "Wanderers 101/3 at the halfway mark", "Wanderers are 101/3")
    assert decode_game("cricket", posts, now=4000).score is None
    assert decode_game("cricket", posts, now=5100).score == (212, 101)
    ending = make_burst(6600, "Rovers won by 32 runs!", "Rovers win!", "Victory!", "Match over!")
    assert decode_game("cricket", posts + ending).score is None
    ending += make_burst(6630, "Wanderers 180/9 at the close", "Wanderers end on 180/9")
    assert decode_game("cricket", posts + ending).score == (212, 180)
    assert decode_game("cricket", posts + ending + make_burst(6990, "So close, Wanderers 180/9")).score == (212, 180)


@pytest.mark.parametrize(
    ("goal", "scores", "end", "wins"),
    [
        ("Gol", "anota", "Final del partido", "gana"),
        ("Golo", "abre o placar", "Fim de jogo", "venceu"),
        ("Quel but", "marque", "Fin du match", "gagne"),
        ("Tor", "trifft", "Abpfiff", "gewinnt"),
        ("Gol", "segna", "Fischio finale", "vince"),
    ],
    ids=["es", "pt", "fr", "de", "it"],
)
def test_soccer_goal_and_result_in_other_languages(goal, scores, end, wins):
    posts = make_burst(
        1000, f"{goal}!", f"{goal}! Marsh, Rovers 0-1 Wanderers", f"Marsh {scores}! 0-1", f"{goal} Marsh"
    )
    posts += make_burst(6600, f"{end}! 0-1", f"Wanderers {wins} 1-0", f"{end}: Rovers 0-1 Wanderers")
    timeline = decode_game("soccer", posts)
    assert (list_items(timeline)[0], timeline.score) == (("goal", 1, (0, 1)), (0, 1))
