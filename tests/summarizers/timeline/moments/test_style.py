import pytest

from sidecard.model_store import ModelStore
from sidecard.summarizers.timeline.moments.model import load_model
from sidecard.summarizers.timeline.moments.style import compute_style, fit_report_scorer
from sidecard.summarizers.timeline.moments.tokens import tokenize_texts

MODEL = load_model(ModelStore())


def score_texts(texts, scorer=MODEL.scorer):
    tokens = tokenize_texts(texts)
    return scorer.score_posts(tokens, compute_style(tokens, MODEL.lexicon.get_weights(tokens.stem)))


@pytest.mark.parametrize(
    ("report", "reaction"),
    [
        ("Police say Quillon Bridge is closed after the storm", "I hope everyone near Quillon Bridge is ok"),
        ("Vantrell scores, and the Owls lead 2-1", "If Vantrell scores I will buy his jersey"),
        ("Finch 2 starts at $499, available in May", "Who would pay that for a Finch?"),
        ("Silta Quillon suljettu: 3 loukkaantui", "Voi ei, mitä ihmettä?"),
    ],
)
def test_score_posts_ranks_report_above_reaction(report, reaction):
    report_odds, reaction_odds = score_texts([report, reaction])
    assert report_odds > reaction_odds + 1


def test_fit_report_scorer_learns_words_of_labels():
    scorer = fit_report_scorer(tokenize_texts(["north side", "south side"] * 30), [1.0, 0.0] * 30, MODEL.lexicon)
    north_odds, south_odds = score_texts(["north side", "south side"], scorer)
    assert north_odds > 1 > -1 > south_odds
