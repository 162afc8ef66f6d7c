import pytest

from sidecard.profiles.loader import load_profiles
from sidecard.records import Moment, Post, Segment
from sidecard.summarizers.timeline.moments.candidates import MomentCandidate
from sidecard.summarizers.timeline.moments.weak_plays import assign_kind


@pytest.mark.parametrize(
    ("text", "is_ejection"),
    [
        ("Vantrell is ejected", True),
        ("Vantrell should not be ejected", False),
        ("Vantrell wasn’t ejected", False),
        ("Vantrell hits a three", False),
    ],
)
def test_assign_kind_requires_quote_to_assert_kind(text, is_ejection):
    profile = next(profile for profile in load_profiles() if profile.sport == "basketball")
    play = Moment(0, Post("1", 0, "ejected lol"), "ejection")
    candidate = MomentCandidate(Segment(0, 30, "vantrell"), 0.5, Moment(5, Post("2", 5, text)))
    assert (assign_kind(candidate, [play], profile).moment.kind == "ejection") == is_ejection
