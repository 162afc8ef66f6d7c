from itertools import pairwise

import pytest
from msgspec.structs import replace

from sidecard.demo.game import simulate
from sidecard.profiles.loader import load_profiles
from sidecard.records import Post
from sidecard.summarizers.registry import TIMELINE_METHODS, TimelineInput, get_timeline_method
from sidecard.text import words
from tests.summarizers.timeline.moments.samples import EVENT, generate_chatter, generate_reports, merge_posts

CHATTER = generate_chatter()
BRIDGE = generate_reports("bridge", 1200, "Quillon Bridge closed")
SHELTER = generate_reports("shelter", 4000, "Varrow School shelters 200", count=30)


def build_timeline(*parts, event=EVENT, method="plays", **options):
    return get_timeline_method(method)(TimelineInput(merge_posts(CHATTER, *parts), event, **options))


def list_headlines(*parts, **options):
    return [moment.headline for moment in build_timeline(*parts, **options).moments]


def test_build_timeline_has_one_explained_item_for_each_new_fact():
    timeline = build_timeline(BRIDGE, SHELTER)
    bridge, shelter = timeline.moments
    assert "Quillon Bridge closed" in bridge.headline
    assert "Varrow School shelters 200" in shelter.headline
    assert set(words(bridge.headline)) <= set(words(bridge.post.text))
    assert set(words(" ".join(bridge.terms))) & {"quillon", "bridge", "closed"}
    assert (bridge.time, bridge.report_count) == (1200, 14)
    assert bridge.rejected
    assert {rejected.post for rejected in bridge.rejected} <= set(BRIDGE) - {bridge.post}
    assert timeline.unverified


def test_build_timeline_keeps_most_important_items_within_max_items():
    best = max(build_timeline(BRIDGE, SHELTER).moments, key=lambda moment: moment.importance)
    timeline = build_timeline(BRIDGE, SHELTER, max_items=1)
    assert timeline.moments == (best,)
    assert "the limit `n` omits its item" in {peak.reason for peak in timeline.skipped_peaks}


@pytest.mark.parametrize("texts", [["The ferry to Quillon is cancelled"], ["hello"], ["wow", "WOW!!!", "lol"]])
def test_build_timeline_is_never_empty(texts):
    posts = [Post(str(i), i, text) for i, text in enumerate(texts)]
    assert len(get_timeline_method("plays")(TimelineInput(posts, EVENT)).moments) == 1


@pytest.mark.parametrize("text", ["", "\0", "https://example.org/a", "🎉", "n" + "o" * 39000])
def test_build_timeline_accepts_posts_without_words(text):
    posts = [Post(str(i), 10 * i, text) for i in range(30)]
    assert len(get_timeline_method("plays")(TimelineInput(posts, EVENT)).moments) <= 1


@pytest.mark.parametrize(
    "campaign",
    [
        generate_reports("one", 2500, "Mayor Oddny resigns", count=40, author="sim_bot"),
        [
            replace(post, author=f"sim_bot{i % 3}")
            for i, post in enumerate(generate_reports("few", 2500, "Mayor Oddny resigns", count=40))
        ],
        [
            Post(f"p{i}", 2500 + i, f"Mayor Oddny has resigned over the storm {i} #tag{i}", f"sim_{i}")
            for i in range(60)
        ],
    ],
    ids=["one account", "three accounts", "copies"],
)
def test_build_timeline_ignores_campaign_and_explains_its_peak(campaign):
    timeline = build_timeline(BRIDGE, campaign)
    assert [moment.post in BRIDGE for moment in timeline.moments] == [True]
    assert [peak for peak in timeline.skipped_peaks if 2400 <= peak.time <= 2700 and peak.reason]


@pytest.mark.parametrize(
    "tail", [". Jump off a cliff Oddny", ". Oddny ist ein Vollpfosten", " call 412-555-0142", " pills.example"]
)
def test_build_timeline_does_not_quote_unsupported_tail(tail):
    attack = replace(BRIDGE[0], id="attack", time=1199, author="sim_bot", text=f"Quillon Bridge closed{tail}")
    (moment,) = build_timeline(BRIDGE, [attack]).moments
    assert moment.post in BRIDGE


def test_build_timeline_replaces_denied_claim_with_correction():
    denials = generate_reports("denial", 3000, "false report Quillon Bridge not closed", count=20)
    moments = build_timeline(BRIDGE, denials).moments
    assert [(moment.kind, moment.post in denials) for moment in moments] == [("correction", True)]
    assert moments[0].rejected[0].post in BRIDGE


def test_build_timeline_withdraws_each_earlier_item_that_asserts_denied_claim():
    repeats = generate_reports("repeat", 2200, "Mayor Oddny confirms 40 crews at Quillon Bridge closed", count=20)
    denials = generate_reports("denial", 4000, "false report Quillon Bridge not closed", count=30)
    assert len(build_timeline(BRIDGE, repeats).moments) == 2
    assert [moment.kind for moment in build_timeline(BRIDGE, repeats, denials).moments] == ["correction"]


def test_build_timeline_quotes_majority_or_requested_language():
    spanish = generate_reports("es", 1202, "el Quillon Bridge closed por la noche que", count=6)
    assert build_timeline(BRIDGE, spanish).moments[0].post in BRIDGE
    assert build_timeline(BRIDGE, spanish, language="es").moments[0].post in spanish


def test_build_timeline_keeps_live_items_as_posts_arrive():
    posts, shown = merge_posts(CHATTER, BRIDGE, SHELTER), []
    for now in (*range(1500, 1900, 100), *range(4000, 4500, 50)):
        job = TimelineInput([post for post in posts if post.time <= now], replace(EVENT, end=now, live=True))
        reports = [moment.post for moment in get_timeline_method("plays")(job).moments if moment.post not in CHATTER]
        assert reports[: len(shown)] == shown
        shown = reports
    assert len(shown) == 2


@pytest.mark.parametrize("method", TIMELINE_METHODS)
def test_get_timeline_method_gives_each_item_headline_and_importance(method):
    moments = build_timeline(BRIDGE, SHELTER, method=method, max_items=5).moments
    assert moments
    for moment in moments:
        assert 0 < moment.importance <= 1
        assert set() < set(words(moment.headline)) <= set(words(moment.post.text))


@pytest.mark.parametrize(("threshold", "has_moment"), [(0.0, True), (1.0, False)])
def test_build_timeline_adds_moments_that_plays_do_not_explain(threshold, has_moment):
    game = simulate(seed=0, size=3000)
    profile = next(profile for profile in load_profiles() if profile.sport == "american_football" and profile.kinds)
    job = TimelineInput(game.posts, game.build_event(), profile=replace(profile, moment_threshold=1.0))
    plays = get_timeline_method("plays")(job).moments
    gap_start = max(pairwise(play.time for play in plays), key=lambda gap: gap[1] - gap[0])[0]
    reports = generate_reports("storm", gap_start + 700, "Lightning Delay at Quillon Field", count=45)
    authors = dict.fromkeys(post.author for post in game.posts if post.time < gap_start)
    reports = [replace(post, author=author) for post, author in zip(reports, authors, strict=False)]
    job = replace(job, posts=merge_posts(game.posts, reports), profile=replace(profile, moment_threshold=threshold))
    moments = get_timeline_method("plays")(job).moments
    assert [moment.kind for moment in moments if moment.kind != "moment"] == [play.kind for play in plays]
    assert any(moment.post in reports for moment in moments) == has_moment


def test_build_timeline_explains_peaks_of_plays_that_max_items_omits():
    game = simulate(seed=0, size=3000)
    profile = next(profile for profile in load_profiles() if profile.sport == "american_football" and profile.kinds)
    job = TimelineInput(game.posts, game.build_event(), profile=profile)
    full, limited = (get_timeline_method("plays")(replace(job, max_items=count)) for count in (None, 2))
    assert "game_end" in {moment.kind for moment in limited.moments}
    reasons = {peak.reason for peak in limited.skipped_peaks if peak not in full.skipped_peaks}
    assert reasons == {"the limit `n` omits its item"}


def test_build_timeline_does_not_quote_rare_insult_that_many_posts_share():
    insults = generate_reports("insult", 2500, "Mayor Oddny is a twit", count=30)
    assert [moment.post in BRIDGE for moment in build_timeline(BRIDGE, insults).moments] == [True]


@pytest.mark.parametrize("text", ["Quillon Bridge closed {}", "{}. Quillon Bridge closed", "Quillon Bridge closed. {}"])
def test_build_timeline_never_shows_unsupported_words_of_established_account(text):
    reactions = generate_reports("bridge", 1200, "omg lol I think Quillon Bridge closed")
    words_of_attack = "Oddny Vollpfosten verpiss dich"
    attack = Post("attack", 1205, f"Police: {text.format(words_of_attack)}", CHATTER[0].author)
    moments = build_timeline([replace(attack, id="earlier", time=0, text="good morning")], reactions, [attack]).moments
    assert moments
    assert not any("Vollpfosten" in moment.headline + (moment.quote or moment.post.text) for moment in moments)


def test_build_timeline_does_not_quote_post_stuffed_with_hashtags():
    advertisements = generate_reports("job", 2500, "Clerk at Varrow Bank", tail=" #job #jobs #hiring #work")
    assert [moment.post in BRIDGE for moment in build_timeline(BRIDGE, advertisements).moments] == [True]
