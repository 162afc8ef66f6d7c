import re
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from sidecard.cards.schema import ArticleSource, ContextCard, TimelineCard
from sidecard.plugin.request import PARAMETERS
from sidecard.plugin.server.display import DISPLAY_PARAMETERS
from sidecard.records import ArticleFact
from tests.plugin.server.browser import (  # noqa: F401
    ELEMENT_HTML,
    MAX_DELAY_MS,
    POLL_INTERVAL_MS,
    REQUEST_TIMEOUT_MS,
    ReplayedGame,
    browser,
    open_host_page,
    open_page,
    open_replayed_game,
    wait_for_events,
)
from tests.plugin.server.support import EARLIER_GAME, GAME, MALICIOUS_GAME, MALICIOUS_TITLE, MARKUP, render_card

# ruff: noqa: F811 - test parameters shadow the imported fixtures

GAME_PAGE = "/?q=jets+steelers"
MIN_CONTRAST_SCRIPT = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const getLuminance = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const getBackgrounds = (node) =>
    (node ? [...getBackgrounds(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  return Math.min(...[...document.querySelectorAll("body :not(svg *)")].filter(hasText).map((node) => {
    const pair = [getLuminance(getBackgrounds(node)), getLuminance([getComputedStyle(node).color])];
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""


@pytest.mark.parametrize("javascript_enabled", [True, False])
def test_results_page_expands_both_cards_by_keyboard(card_server, open_page, javascript_enabled):
    page = open_page(card_server.url, java_script_enabled=javascript_enabled)
    for query, hidden_selector in [
        ("jets steelers", ".sc-minor >> nth=-1"),
        ("harrowgate lighthouse", ".sc-prose p >> nth=-1"),
    ]:
        page.get_by_role("searchbox", name="Search").fill(query)
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name=re.compile(query.split()[1], re.IGNORECASE))).to_be_visible()
        page.wait_for_load_state()
        expect(page.locator(hidden_selector)).to_be_hidden()
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator("summary:focus").count():
                break
        page.keyboard.press("Enter")
        expect(page.locator(hidden_selector)).to_be_visible()


def test_card_shows_times_in_browser_time_zone(card_server, open_page):
    play_time = datetime.fromisoformat(card_server.get_card("jets steelers")["items"][0]["time"])
    page = open_page(card_server.url + GAME_PAGE, timezone_id="Asia/Kolkata")
    expect(page.locator(".sc-play time").first).to_have_text(f"{play_time.astimezone(ZoneInfo('Asia/Kolkata')):%H:%M}")
    expect(page.locator(".sc-footer")).not_to_contain_text("UTC")


def test_card_marker_focuses_play_and_link_opens_other_game(card_server, open_page):
    page = open_page(card_server.url + GAME_PAGE)
    page.locator(".sc-marker circle").last.click()
    expect(page.locator(".sc-play").last).to_be_focused()
    page.get_by_role("navigation", name="Other games").get_by_role("link").click()
    expect(page.locator(".sc-title")).to_contain_text("30 Apr 2025")


def test_card_exposes_score_chart_and_plays_to_screen_reader(card_server, open_page):
    card, snapshot = (
        card_server.get_card("jets steelers"),
        open_page(card_server.url + GAME_PAGE).locator(".sc-card").aria_snapshot(),
    )
    assert all(f"{team} {points}" in snapshot for team, points in card["score"].items())
    assert f'heading "{card["title"]}" [level=2]' in snapshot
    assert 'group "Posts over time' in snapshot
    assert "listitem" in snapshot


@pytest.mark.parametrize("path", [GAME_PAGE, "/?q=harrowgate+lighthouse", "/model?q=jets+steelers", "/"])
def test_page_fits_320_pixels_with_sufficient_contrast(card_server, open_page, path):
    page, backgrounds = open_page(card_server.url + path, viewport={"width": 320, "height": 640}), set()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(MIN_CONTRAST_SCRIPT) >= 4.5
    assert len(backgrounds) == 2


@pytest.fixture(scope="module")
def embedding_origin(card_server, static_site):
    """Return the origin of a page that embeds a card. CORS allows it as `localhost`, but not as `127.0.0.1`."""
    origin, directory = static_site
    (directory / "index.html").write_text(
        f"""<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="host.css">
        <meta http-equiv="Content-Security-Policy" content="default-src 'self' {card_server.url}">
        <script src="{card_server.url}/sidecard.js"></script><sidecard-card q="jets steelers"></sidecard-card>"""
    )
    (directory / "host.css").write_text("li, h2 { display: none }")
    return origin


def set_attribute(page, name, value):
    page.locator("sidecard-card").evaluate("(card, [name, value]) => card.setAttribute(name, value)", [name, value])


def test_element_loads_cross_origin_and_observes_attributes(embedding_origin, open_page):
    page = open_page(embedding_origin)
    expect(page.locator(".sc-play:not(.sc-minor)").first).to_be_visible()
    expect(page.locator(".sc-card")).to_have_css("border-top-left-radius", "18px")
    page.get_by_role("navigation", name="Other games").get_by_role("link").click()
    expect(page.locator(".sc-title")).to_contain_text("30 Apr 2025")
    assert page.url == f"{embedding_origin}/"
    set_attribute(page, "q", "harrowgate lighthouse")
    expect(page.get_by_role("heading", name="Harrowgate Lighthouse")).to_be_visible()
    set_attribute(page, "q", "lol same")
    expect(page.locator(".sc-card")).to_have_count(0)
    assert page.locator("sidecard-card").bounding_box()["height"] == 0


def test_element_escapes_posts_and_removes_card_after_error(embedding_origin, open_page):
    page = open_page(embedding_origin)
    set_attribute(page, "method", "recent")
    set_attribute(page, "q", MALICIOUS_GAME)
    expect(page.locator(".sc-post-text").last).to_contain_text(MARKUP)
    expect(page.locator("img, a[href^=javascript]")).to_have_count(0)
    set_attribute(page, "n", "none")
    expect(page.locator(".sc-card")).to_have_count(0)


def test_element_is_empty_on_disallowed_origin(embedding_origin, open_page):
    page = open_page(embedding_origin.replace("localhost", "127.0.0.1"))
    with page.expect_console_message(lambda message: "blocked by CORS policy" in message.text):
        set_attribute(page, "q", "harrowgate lighthouse")
    expect(page.locator(".sc-card")).to_have_count(0)


HOST_STYLES = """
body { margin: 0; letter-spacing: 3px; word-spacing: 9px; text-transform: uppercase; text-indent: 30px;
       white-space: pre; text-align: center; text-shadow: 1px 1px red; font: italic 30px/3 serif; cursor: wait }
#main footer, #main header, #main p, #main li, #main h2, #main section, #main a, #main summary
    { position: fixed; margin: 40px; padding: 40px; float: left; background: red; color: lime; font-size: 40px }
#main a::after, #main h3::before { content: "host" }
"""
STYLE_SNAPSHOT_SCRIPT = """(root) => [root, ...root.querySelectorAll("*")].map((node) => {
  const style = getComputedStyle(node);
  const names = ["color", "backgroundColor", "font", "letterSpacing", "wordSpacing", "textTransform", "textIndent",
    "whiteSpace", "textAlign", "textShadow", "cursor", "position", "margin", "padding", "width", "height"];
  return [node.localName, getComputedStyle(node, "::after").content, ...names.map((name) => style[name])].join();
})"""
HOST_LAYOUTS = {
    "flex": '<div style="display: flex">{card}</div>',
    "flex wrapper": '<div style="display: flex"><div>{card}</div></div>',
    "float": '<div style="float: right">{card}</div>',
    "auto grid": '<div style="display: grid; grid-template-columns: auto 1fr">{card}<p></p></div>',
    "inline block": '<div style="display: inline-block">{card}</div>',
}
LAST_TOUCHDOWN_TIME = [play.time for play in GAME.plays if play.kind == "touchdown"][-1]


def test_element_has_usable_width_in_shrink_to_fit_layouts(open_host_page):
    layouts = [layout.format(card=ELEMENT_HTML) for layout in HOST_LAYOUTS.values()]
    page = open_host_page("".join(f'<div style="display: flow-root">{layout}</div>' for layout in layouts))
    wait_for_events(page, len(layouts))
    for viewport_width, expected_width in [(1200, 682), (320, 320)]:
        page.set_viewport_size({"width": viewport_width, "height": 700})
        widths = page.locator(".sc-card").evaluate_all("(cards) => cards.map((card) => card.offsetWidth)")
        assert dict(zip(HOST_LAYOUTS, widths, strict=True)) == dict.fromkeys(HOST_LAYOUTS, expected_width)
        assert page.evaluate("document.documentElement.scrollWidth") == viewport_width


def test_element_keeps_minimum_width_beside_long_text_in_flex_row(open_host_page):
    page = open_host_page(f'<div style="display: flex"><main>{"result " * 900}</main>{ELEMENT_HTML}</div>')
    wait_for_events(page, 1)
    assert page.locator(".sc-card").evaluate("(card) => card.offsetWidth") == 300


def test_element_adds_no_scrollable_area_outside_its_pane(open_host_page):
    pane = f'<div style="height: 200px; overflow: auto"><div style="height: 900px"></div>{ELEMENT_HTML}</div>'
    page = open_host_page(pane, viewport={"width": 600, "height": 300})
    wait_for_events(page, 1)
    assert page.evaluate("document.documentElement.scrollHeight") == 300


def test_card_and_host_styles_are_isolated(card_server, open_host_page):
    fragments = [card_server.get("/card", q=q).data.decode() for q in ("jets steelers", "harrowgate lighthouse")]
    host_content = '<article><h2>Host</h2><ul><li><a href="#">Link</a></ul><footer>End</footer></article>'
    page = open_host_page(f'{host_content}<div id="main" style="width: 500px">{ELEMENT_HTML}{"".join(fragments)}</div>')
    wait_for_events(page, 1)
    expected_host_styles = page.locator("article").evaluate(STYLE_SNAPSHOT_SCRIPT)
    page.add_style_tag(url=f"{card_server.url}/sidecard.css")
    assert page.locator("article").evaluate(STYLE_SNAPSHOT_SCRIPT) == expected_host_styles
    cards = page.locator(".sc-card").all()
    expected_styles = [card.evaluate(STYLE_SNAPSHOT_SCRIPT) for card in cards]
    page.add_style_tag(content=HOST_STYLES)
    assert len(cards) == 3
    assert [card.evaluate(STYLE_SNAPSHOT_SCRIPT) for card in cards] == expected_styles


def render_largest_compact_cards(card_server):
    """Return fragments whose texts all exceed their line limits, in the languages with the longest labels."""
    text, url = "Longword " * 40, "https://wiki.example/page"
    game = msgspec.convert(card_server.get_card("jets steelers"), TimelineCard)
    items = tuple(replace(item, headline=text, quote=text) for item in game.items)
    game = replace(game, items=items, title=text, live=True, unverified=True)
    context = msgspec.convert(card_server.get_card("harrowgate lighthouse"), ContextCard)
    sources = (ArticleSource(text, url, "Wikipedia", "CC BY-SA 4.0"),) * 2
    context = replace(context, title=text, description=text, sources=sources, facts=(ArticleFact(text, text),) * 8)
    cards = [game, replace(game, teams=(), score=None), context]
    return [render_card(card, layout="compact", lang=language) for card in cards for language in ("fr", "pt")]


def test_compact_layout_is_under_320_pixels(card_server, open_host_page):
    elements = [f'<sidecard-card layout="compact" q="{q}"></sidecard-card>' for q in ("jets steelers", MALICIOUS_TITLE)]
    cards = [*elements, *render_largest_compact_cards(card_server)]
    page = open_host_page(f'<link rel="stylesheet" href="{card_server.url}/sidecard.css">{"".join(cards)}')
    wait_for_events(page, len(elements))
    for width in (300, 420, 900):
        page.set_viewport_size({"width": width, "height": 700})
        heights = page.locator(".sc-card").evaluate_all("(cards) => cards.map((card) => card.offsetHeight)")
        assert len(heights) == len(cards)
        assert max(heights) < 320, (width, heights)
    card, element = card_server.get_card("jets steelers"), page.locator("sidecard-card").first
    assert element.locator(".sc-points:visible").all_inner_texts() == list(map(str, card["score"].values()))
    expect(element.locator(".sc-play:visible")).to_have_count(3)
    element.locator("summary").click()
    expect(element.locator(".sc-play:visible")).to_have_count(len(card["items"]))
    page.goto(f"{card_server.url}{GAME_PAGE}&layout=compact")
    assert page.locator(".sc-card").bounding_box()["height"] < 320


def test_chart_markers_respond_to_keyboard_and_touch(open_host_page):
    page = open_host_page(ELEMENT_HTML, has_touch=True, viewport={"width": 360, "height": 700})
    wait_for_events(page, 1)
    plays, markers = page.locator(".sc-play"), page.locator(".sc-marker")
    minor_index = plays.evaluate_all("(plays) => plays.findLastIndex((play) => !play.checkVisibility())")
    assert minor_index > 0
    for key in ["Tab", "End", "Home", *["ArrowRight"] * minor_index, "Enter"]:
        page.keyboard.press(key)
    expect(plays.nth(minor_index)).to_be_focused()
    markers.last.scroll_into_view_if_needed()
    box = markers.last.locator("circle").bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] + 2, page.locator(".sc-chart").bounding_box()["y"] + 100)
    expect(plays.last).to_be_focused()


def test_element_reflects_properties_and_describes_loaded_card(card_server, open_host_page):
    early_assignment = '<script>document.querySelector("sidecard-card").q = "jets steelers"</script>'
    page = open_host_page(f'<div lang="de-AT"><sidecard-card></sidecard-card></div>{early_assignment}')
    wait_for_events(page, 1)
    expect(page.get_by_role("heading", name="Wichtige Szenen")).to_be_visible()
    element = page.locator("sidecard-card")
    assert {*PARAMETERS, *DISPLAY_PARAMETERS} <= set(element.evaluate("(card) => card.constructor.observedAttributes"))
    for count, query in enumerate(["harrowgate lighthouse", "lol same"], start=2):
        element.evaluate("(card, q) => { card.q = q; card.words = 40 + q.length }", query)
        wait_for_events(page, count)
    card, no_card = card_server.get_card("jets steelers"), {"found": False, "type": None, "id": None, "title": None}
    assert page.evaluate("events") == [
        {"live": False, **no_card, **detail}
        for detail in [
            {"query": "jets steelers", "found": True, "type": "timeline", "id": card["id"], "title": card["title"]},
            {"query": "harrowgate lighthouse", "found": True, "type": "context", "title": "Harrowgate Lighthouse"},
            {"query": "lol same"},
        ]
    ]


@pytest.mark.parametrize("container_style", ["", "height: 500px; overflow: auto; overflow-anchor: none"])
def test_update_preserves_position_focus_and_selection(open_host_page, container_style):
    body = f'<div style="{container_style}">{ELEMENT_HTML}<div style="height: 2000px"></div></div>'
    game, page = open_replayed_game(open_host_page, LAST_TOUCHDOWN_TIME - 1, body)
    plays = page.locator(".sc-play:visible")
    play, play_count = plays.nth(-2).element_handle(), plays.count()
    play.evaluate(
        """(play) => {
          play.scrollIntoView({ block: "center" });
          play.querySelector("a").focus();
          const text = play.querySelector(".sc-post-text").firstChild;
          getSelection().setBaseAndExtent(text, 0, text, 8);
          // The update restores this shortened post, which moves everything below it.
          play.parentNode.querySelector(".sc-play:not(.sc-minor) .sc-post-text").textContent = "";
        }"""
    )
    state_script = """(play) => [Math.round(play.getBoundingClientRect().top), play.matches(":focus-within"),
      String(play.getRootNode().getSelection()).length]"""
    expected_state = play.evaluate(state_script)
    assert expected_state[1:] == [True, 8]
    game.poll(LAST_TOUCHDOWN_TIME + 150)
    assert plays.count() > play_count
    assert play.evaluate(state_script) == [pytest.approx(expected_state[0], abs=1), True, 8]
    expect(page.get_by_role("status")).to_contain_text("Touchdown")
    game.poll(GAME.plays[-1].time + 7200)
    expect(page.locator(".sc-status")).to_have_text("Final")
    assert play.evaluate(state_script) == [pytest.approx(expected_state[0], abs=1), True, 8]


def test_compact_update_waits_while_item_has_focus(open_host_page):
    body = ELEMENT_HTML.replace(" q=", ' layout="compact" q=')
    game, page = open_replayed_game(open_host_page, GAME.start + 4500, body)
    plays = page.locator(".sc-play:visible")
    expected_texts = plays.all_inner_texts()
    plays.first.focus()
    game.poll(LAST_TOUCHDOWN_TIME + 150)
    assert plays.all_inner_texts() == expected_texts
    plays.first.blur()
    game.poll(LAST_TOUCHDOWN_TIME + 300)
    assert plays.count() == 3
    assert plays.all_inner_texts() != expected_texts


def test_element_polls_before_start_and_after_end(open_host_page):
    game, page = open_replayed_game(open_host_page, EARLIER_GAME.start - 7200)
    assert page.evaluate("events[0].found") is False
    game.poll(EARLIER_GAME.start + 7200, MAX_DELAY_MS)
    expect(page.locator(".sc-live")).to_be_visible()
    page.clock.set_system_time(EARLIER_GAME.plays[-1].time)
    game.poll(EARLIER_GAME.plays[-1].time + 7200)
    expect(page.locator(".sc-status")).to_have_text("Final")
    game.poll(EARLIER_GAME.start + 7200, POLL_INTERVAL_MS)
    expect(page.locator(".sc-live")).to_be_visible()


def test_results_page_without_card_shows_one_when_event_starts(card_server, open_page):
    game = ReplayedGame(LAST_TOUCHDOWN_TIME)
    page = open_page(f"{card_server.url}/?q=lol+same", prepare_page=game.attach)
    expect(page.get_by_text("No card")).to_be_visible()
    page.route("**/card?*", lambda route: route.continue_(url=f"{card_server.url}/card?q=jets+steelers"))
    page.clock.fast_forward(MAX_DELAY_MS)
    expect(page.locator(".sc-card")).to_be_visible()
    expect(page.get_by_text("No card")).to_have_count(0)


@pytest.mark.parametrize("failure", ["refused", "hung"])
def test_element_shows_lost_connection_and_never_previous_card(open_host_page, failure):
    game, page = open_replayed_game(open_host_page, LAST_TOUCHDOWN_TIME - 1)
    pending_routes = []

    def fail_request(route):
        return route.abort() if failure == "refused" else pending_routes.append(route)

    page.route("**/card?*", fail_request)
    if failure == "hung":
        page.clock.fast_forward(POLL_INTERVAL_MS)
    game.poll(delay_ms=REQUEST_TIMEOUT_MS)
    expect(page.locator(".sc-offline")).to_be_visible()
    expect(page.locator(".sc-live")).to_be_hidden()
    page.unroute("**/card?*", fail_request)
    game.poll(LAST_TOUCHDOWN_TIME + 150)
    expect(page.locator(".sc-live")).to_be_visible()
    expect(page.locator(".sc-offline")).to_be_hidden()
    page.route("**/card?*", fail_request)
    set_attribute(page, "q", "harrowgate lighthouse")
    assert page.locator(".sc-card").count() == 0
    for route in pending_routes:
        route.abort()
