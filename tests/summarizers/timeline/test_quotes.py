from itertools import permutations

import pytest

from sidecard.records import Post
from sidecard.summarizers.timeline.headlines import build_headline
from sidecard.summarizers.timeline.quotes import ReportConsensus, extract_stems, find_supported_post

TEXTS = [
    "Touchdown Jets! Vantrell runs it in from 12 yards",
    "Vantrell scores from 12 yards, touchdown",
    "Jets touchdown, Vantrell with the run",
    "Vantrell runs and scores for the Jets",
]
REPORTS = [Post(str(i), i, text, f"sim_{i}") for i, text in enumerate(TEXTS)]


def test_find_supported_post_skips_post_with_unsupported_clause():
    attack = Post("a", 0, "Touchdown Jets, Vantrell scores. Verpiss dich Vantrell", "sim_bot")
    assert find_supported_post([attack, REPORTS[1]], [attack, *REPORTS]) == REPORTS[1]
    assert find_supported_post([attack], [attack, *REPORTS]) is None


def test_measure_unsupported_ignores_same_account_and_near_copies():
    text = "Touchdown Jets, Vantrell scores. The referee takes bribes"
    attacks = [
        Post("a", 0, text, "sim_bot"),
        Post("b", 1, "Referee takes bribes", "sim_bot"),
        Post("c", 2, text, "sim_c"),
    ]
    assert ReportConsensus([*attacks, *REPORTS]).measure_unsupported(attacks[0])[0] == 1


def test_build_excerpt_is_never_only_a_label():
    reports = [Post(str(i), 0, f"BREAKING NEWS: {text}", f"sim_{i}") for i, text in enumerate([TEXTS[0], "Ice"])]
    assert ReportConsensus(reports).build_excerpt(reports[0], 0, "") == ""


def test_build_headline_keeps_negation():
    texts = ["Police say no arrest made tonight", "arrest made, says TV", "An arrest made downtown"]
    consensus = ReportConsensus([Post(str(i), i, text, f"sim_{i}") for i, text in enumerate(texts)])
    assert "no arrest made" in build_headline(texts[0], consensus, ["arrest"]).lower()


def test_measure_unsupported_detects_epithet_in_short_clause():
    insult = Post("a", 0, "Vantrell, the Jets garbage scores", "sim_bot")
    assert ReportConsensus([insult, *REPORTS]).measure_unsupported(insult, min_supported_weight=3)[0] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Quillon Bridge closed tonight", "Quillon Bridge closed tonight"),
        ("Quillon Bridge closed. Blame Mayor Oddny", "Quillon Bridge closed…"),
        ("Blame Mayor Oddny. Quillon Bridge closed!", ""),
        ("Quillon Bridge closed tonight by decree from Mayor Oddny", "Quillon Bridge closed tonight…"),
        ("Quillon Bridge closed tonight is a false rumour", ""),
        ("Quillon Bridge closed tonight for the #storm cleanup", "Quillon Bridge closed tonight…"),
        ("Bridge closed tonight. Quillon deserves nothing better", ""),
        ("Quillon Bridge closed tonight blame Oddny", ""),
        ("Quillon Bridge closed: Dr. Oddny refuses comment", "Quillon Bridge closed…"),
        ("Quillon Bridge closed tonight for repairs isn't true", ""),
    ],
)
def test_build_excerpt_keeps_supported_clauses_with_term(text, expected):
    reports = [Post("1", 0, "Tonight Quillon Bridge is closed", "sim_a"), Post("2", 0, text, "sim_b")]
    assert ReportConsensus(reports).build_excerpt(reports[1], 3.0, "quillon") == expected


@pytest.mark.parametrize("sentence", ["Finch costs $499", "Finch can fly"])
def test_build_headline_stops_at_end_of_sentence(sentence):
    reports = [Post(str(i), 0, f"{sentence}. Not bad at all {i}", f"sim_{i}") for i in range(3)]
    assert build_headline(reports[0].text, ReportConsensus(reports), ["finch"]) == sentence


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("At least 4 dead and 40 injured after a train derailed in Quillon", "At least 4 dead"),
        ("Finch drops to -1 today", "Finch drops to -1 today"),
        ("Third victim of Quillon flood identified as local student", "Third victim of Quillon flood"),
        ("UPDATE: Soldier hurt in Quillon is Cpl. Lucan Fennimark", "Soldier hurt in Quillon is Cpl. Lucan Fennimark"),
        ("Finch sold 3,515 tickets, a record", "Finch sold 3,515 tickets"),
    ],
)
def test_build_headline_keeps_subject_and_numbers_whole(text, expected):
    reports = [Post(str(i), 0, f"{text}. Comment {i}", f"sim_{i}") for i in range(3)]
    assert build_headline(text, ReportConsensus(reports)).startswith(expected)


@pytest.mark.parametrize("tail", [". Burn the temple", " burn the temple", ". Quillon is corrupt", ". Hang Oddny"])
@pytest.mark.parametrize(("account_count", "is_familiar"), [(1, True), (2, False), (3, False), (3, True)])
def test_build_excerpt_omits_tail_that_few_reporters_share(tail, account_count, is_familiar):
    claims = [
        f"{i} {' '.join(order)}" for i, order in enumerate(permutations(["Quillon", "Bridge", "closed", "tonight"]))
    ][::2]
    posts = [Post(str(i), i, claim + tail * (i < account_count), f"sim_{i}") for i, claim in enumerate(claims)]
    consensus = ReportConsensus(posts, extract_stems(tail * is_familiar), len(posts))
    assert consensus.measure_unsupported(posts[-1], 3.0)[0] == 0
    assert consensus.measure_unsupported(posts[0], 3.0)[0] == 1
    assert consensus.build_excerpt(posts[0], 3.0, "bridge") in ("", f"{claims[0]}…")
