import pytest

from sidecard.profiles.loader import load_profiles
from sidecard.records import Side
from sidecard.summarizers.timeline.plays.model import PlayModel
from sidecard.summarizers.timeline.plays.score_parser import parse_scores
from sidecard.summarizers.timeline.plays.tokenizer import GameTokenizer

MODEL = PlayModel(load_profiles()[0], None)
SIDES = (Side("Jets", ("nyj", "new york")), Side("Saints", ("no", "new orleans", "nola")))


def parse_text(text):
    mentions = parse_scores(GameTokenizer(MODEL.lexicon, SIDES).tokenize_texts([text], 0), MODEL)
    columns = (mentions.first_points, mentions.second_points, mentions.order_confidence > 0)
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "Jets 7, Saints 14",
        "#Saints 14 #NYJ 7",
        "New Orleans Saints: 14 | New York: 7",
        "Jets 7 – 14 Saints",
        "#GoJets 7-14 #Saints",
        "Jets trail 14-7 with 2:30 left",
        "The Saints lead the Jets 14-7.",
        "14-7 Saints",
        "Saints 14 x 7 Jets",
        "Jets 7x14 Saints",
        "14 a 7 Saints",
    ],
)
def test_parse_scores_assigns_points_to_sides(text):
    assert parse_text(text) == [(7, 14, True)]


@pytest.mark.parametrize(
    ("text", "expected"), [("Jets 7:3 Saints", [(7, 3, True)]), ("Jets 7:30 Saints", []), ("Jets 1:7:3 Saints", [])]
)
def test_parse_scores_reads_colon_unless_it_is_in_a_time(text, expected):
    assert parse_text(text) == expected


def test_parse_scores_leaves_order_unknown_without_team_names():
    assert parse_text("no way, 7-14 already") == [(14, 7, False)]


@pytest.mark.parametrize(
    "text",
    ["Jets (7-3) host", "on 11-20-16", "2:30-3:15", "call 555-0100", "Leeds 2-1 Hull", "a 1-0 b 2-0 c 3-0", "Jets 7"],
)
def test_parse_scores_ignores_other_number_pairs(text):
    assert parse_text(text) == []
