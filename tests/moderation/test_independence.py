from sidecard.moderation.independence import compute_required_reports, find_text_originals, weigh_reports
from sidecard.records import Post

REPORT = "Police have closed the Quillon Bridge in both directions"


def weigh_texts(*entries):
    return weigh_reports(Post(str(i), i, text, author) for i, (author, text) in enumerate(entries))


def test_weigh_reports_counts_account_once():
    assert weigh_texts(("sim_a", REPORT), ("SIM_A", "Bridge shut"), ("sim_b", "No way across")) == [1, 0, 1]


def test_weigh_reports_counts_near_copies_and_reposts_once():
    copies = [f"Wow {REPORT} #storm", f"RT @sim_a: {REPORT}", f"{REPORT} https://example.org/1 stay safe"]
    assert weigh_texts(("sim_a", REPORT), *((f"sim_{i}", text) for i, text in enumerate(copies))) == [1, 0, 0, 0]


def test_weigh_reports_counts_equal_short_texts_only_from_different_accounts():
    assert weigh_texts(("sim_a", "Goal!"), ("sim_b", "GOAL")) == [1, 1]
    assert weigh_texts((None, "Goal!"), (None, "GOAL"), (None, "What a goal")) == [0.5, 0, 0.5]


def test_weigh_reports_counts_posts_that_contain_earlier_statement_and_say_more():
    statement = "police have closed the Quillon Bridge"
    texts = [statement, f"Stuck in traffic because {statement}", f"{statement} after a barge hit it"]
    assert weigh_texts(*((f"sim_{i}", text) for i, text in enumerate(texts))) == [1, 1, 1]


def test_find_text_originals_resolves_copy_of_copy_to_first_post():
    texts = [REPORT, "no way across the river at all", f"{REPORT} right now", f"{REPORT} right now folks", ""]
    assert find_text_originals([text.split() for text in texts]) == [0, 1, 0, 0, 4]
    assert find_text_originals([]) == []


def test_compute_required_reports_grows_with_volume():
    assert [compute_required_reports(count) for count in (0, 16, 1600)] == [2, 2, 20]
