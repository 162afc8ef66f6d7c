from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from sidecard.errors import BadInput
from sidecard.model_store import ModelStore, save_model
from sidecard.records import Article
from sidecard.summarizers.context.base import SourceDocument, build_source_document
from sidecard.summarizers.context.focused.summarizer import precompute_summary
from sidecard.summarizers.context.focused.training import FocusedTrainingOptions, fit_focused_model
from sidecard.summarizers.registry import summarize_documents

OPENING = "Orla Venn is a bridge engineer from Tarnby."
LEAD = [OPENING, "She designed the Harrow Bridge.", "Venn has won three national prizes for design."]
BODY = """== Life ==
Venn was born in Tarnby in 1950 to a family of millers. She studied at the Tarnby School of Works.
However, the school closed before the final year of study.
== Work ==
The Harrow Bridge opened in 1988 after six years of building. Piet Olm paid for the bridge and the road to it.\
 He never saw the bridge or the road.
Venn has won three national prizes for her design.
The designs of Venn are listed below in order of their age.
== Hobbies ==
On weekends a choir in the old harbour hears Venn play the cello.
== References ==
Olm wrote the standard book on Venn and the bridges of Tarnby."""
VENN = SourceDocument("Orla Venn", " ".join(LEAD[:2]) + "\n" + LEAD[2] + "\n" + BODY)
TARNBY = SourceDocument(
    "Tarnby",
    "Tarnby is a port town. It has a harbour.\n== Trade ==\nTarnby ships rye. Ships call every autumn.",
)


def test_focused_starts_with_lead_in_order():
    assert summarize_documents([VENN])[0][:3] == LEAD


def test_focused_puts_query_sentences_after_opening():
    [sentences] = summarize_documents([VENN], "orla venn cello", max_words=60)
    assert sentences[:3] == [*LEAD[:2], "On weekends a choir in the old harbour hears Venn play the cello."]


@pytest.mark.parametrize("max_words", range(8, 130, 7))
@pytest.mark.parametrize("query", ["", "saw road", "closed study"])
def test_focused_selects_anaphoric_sentence_only_after_antecedent(max_words, query):
    [sentences] = summarize_documents([VENN], query, max_words=max_words)
    assert sentences[0] == OPENING
    for previous, sentence in pairwise(sentences):
        if sentence.startswith(("He ", "She ", "However")):
            assert f"{previous} {sentence}" in " ".join(VENN.text.split())


def test_focused_omits_duplicates_page_references_and_end_matter():
    summary = " ".join(summarize_documents([VENN])[0])
    assert summary.count("three national prizes") == 1
    assert "listed below" not in summary
    assert "standard book" not in summary


def test_focused_includes_opening_of_second_subject():
    first, second = summarize_documents([VENN, TARNBY], "orla venn in tarnby", max_words=60)
    assert first[0] == OPENING
    assert second == ["Tarnby is a port town.", "It has a harbour."]
    assert len(" ".join(first + second).split()) <= 60


def test_focused_opens_with_definition_without_lead():
    text = f"== Life ==\nMillers came to Tarnby in 1900. Bridges are dear.\n== Work ==\nRye is cheap. {OPENING}"
    assert summarize_documents([SourceDocument("Orla Venn", text)])[0][0] == OPENING


def build_long_article(lead_sentences):
    lead = " ".join([OPENING, *(f"Bridge {n} crosses river{n} near town{n} today." for n in range(lead_sentences))])
    filler = " ".join(f"Barge {n} took load{n} to quay{n} in year{n} for Venn." for n in range(60))
    body = f"""== Work ==
{filler}
The album of Venn sold well among the bridge engineers of Tarnby. Venn signed every copy of it.
In May, Venn saw a bridge open at Tarnby after long years.
== Life ==
Venn was born in Tarnby to a family of millers. The mill stood by a weir outside the town.
== Money ==
A fire in 1990 ended the work. The loss cost Venn her credit rating at the bank.
On a cold day the U.S. consul, Dr. Müller, met Venn to take the air."""
    return SourceDocument("Orla Venn", f"{lead}\n{body}"), lead


def test_focused_returns_only_sufficient_lead():
    document, lead = build_long_article(30)
    assert " ".join(summarize_documents([document])[0]) == lead


def test_focused_extends_short_lead_with_standalone_passages():
    summary = " ".join(summarize_documents([build_long_article(1)[0]])[0])
    assert "Venn was born in Tarnby to a family of millers. The mill stood by a weir outside the town." in summary
    assert not any(start in summary for start in ("The album", "In May", "Venn signed", "Barge 30"))


@pytest.mark.parametrize(
    ("query", "expected_prefix"),
    [
        ("Orla Venn on a cold night, not sure about the bank or the air https://t.example/day", None),
        ("U.S. papers say Orla Venn lost her credit rating and nobody explains why", "A fire in 1990 ended the work."),
        ("orla venn müller", "On a cold day"),
    ],
)
def test_focused_adds_query_matches_and_ignores_chance_overlap(query, expected_prefix):
    document, lead = build_long_article(30)
    extra = [sentence for sentence in summarize_documents([document], query)[0] if sentence not in lead]
    assert extra[0].startswith(expected_prefix) if expected_prefix else not extra


def test_focused_ignores_lead_without_words():
    assert summarize_documents(
        [SourceDocument("Orla Venn", f"... !?\n== Life ==\n{OPENING} Rye is cheap.")], max_words=8
    ) == [[OPENING]]
    assert summarize_documents([VENN, SourceDocument("Tarnby", "!?\n== Trade ==\nTarnby ships rye.")])[1] == []


def test_fit_focused_model_learns_lead_vocabulary(tmp_path):
    random = np.random.default_rng(0)

    def generate_text(kind, sentences):
        return " ".join(
            " ".join(f"{kind}{n}" for n in random.integers(0, 40, 10)).capitalize() + "." for _ in range(sentences)
        )

    def generate_body(sentences):
        return f"== A ==\n{generate_text('plum', sentences)}\n== B ==\n{generate_text('rye', sentences)}"

    for expected in ("plum", "rye"):
        documents = [SourceDocument("T", f"{generate_text(expected, 21)}\n{generate_body(80)}") for _ in range(6)]
        save_model(tmp_path, "focused", fit_focused_model(documents, FocusedTrainingOptions(min_articles=3)))
        unseen = SourceDocument("T", generate_body(20))
        [sentences] = summarize_documents([unseen], max_words=50, models=ModelStore(tmp_path))
        assert [sentence.lower()[:3] for sentence in sentences] == [expected[:3]] * 5


def test_fit_focused_model_rejects_too_few_articles():
    with pytest.raises(BadInput, match="Only 0 articles"):
        fit_focused_model([VENN], FocusedTrainingOptions())


BIOGRAPHY = SourceDocument(
    "Orla Venn",
    """Orla Venn (born 4 May 1950) is a bridge engineer. She designed the Harrow Bridge.
== Life ==
Venn gave a speech at the Old Town Hall in 1981. Venn married the painter Piet Olm in 1975. The couple had no car.
Venn moved north after the floods of that decade. She died of pneumonia on 2 June 2020 in Tarnby.
Her critics doubted the value of the Harrow Prize. In the spring of 1990, Venn received the Harrow Prize.""",
)


@pytest.mark.parametrize(
    ("question", "expected_second_sentence"),
    [
        ("how old is orla venn", "She designed the Harrow Bridge."),
        ("who is orla venn", "She designed the Harrow Bridge."),
        ("who is orla venn's husband", "Venn married the painter Piet Olm in 1975."),
        ("when did orla venn die?", "She died of pneumonia on 2 June 2020 in Tarnby."),
        ("how did orla venn die", "She died of pneumonia on 2 June 2020 in Tarnby."),
        ("when did venn receive the harrow prize", "In the spring of 1990, Venn received the Harrow Prize."),
    ],
)
def test_focused_puts_answer_directly_after_definition(question, expected_second_sentence):
    [sentences] = summarize_documents([BIOGRAPHY], question)
    assert sentences[:2] == ["Orla Venn (born 4 May 1950) is a bridge engineer.", expected_second_sentence]


@pytest.mark.parametrize("paragraph_count", [30, 34, 60])
def test_focused_continues_after_short_lead_if_no_paragraph_names_subject(paragraph_count):
    body = "\n".join(
        f"Barges{n} carry rye{n} from mill{n} to port{n} along canal{n} past lock{n} near farm{n} in spring{n}."
        for n in range(paragraph_count)
    )
    [sentences] = summarize_documents([SourceDocument("Orla Venn", f"{OPENING}\n== Work ==\n{body}")])
    assert 440 <= len(" ".join(sentences).split()) <= 500


def test_summarize_focused_shares_generic_summary_only_for_the_same_text_and_unmatched_query():
    lead = " ".join(f"Zorb is a town with {number} mills by river number {number + 50}." for number in range(4))
    fact = "The glassworks of Zorb opened in 1901 and employed most of the people in the valley."
    document = SourceDocument("Zorb", f"{lead}\n== Industry ==\n{fact}")
    (generic,) = summarize_documents([document], "zorb", max_words=90)
    assert generic and fact not in generic
    assert summarize_documents([document], "zorb weather", max_words=90) == [generic]
    assert fact in summarize_documents([document], "zorb glassworks", max_words=90)[0]
    edited = SourceDocument("Zorb", document.text.replace("town", "city"))
    assert "city" in summarize_documents([edited], "zorb", max_words=90)[0][0]


@pytest.mark.parametrize("query", ["zorb glassworks", "zorb écluses", "zorb happiness"])
def test_summarize_focused_finds_query_word_in_any_case_beside_non_ascii_characters(query):
    lead = " ".join(f"Zorb is a town with {number} mills by river number {number + 50}." for number in range(4))
    fact = "Zorb opened its “GLASSWORKS”—and an Écluse—in 1901, which made the people of the valley happy."
    assert fact in summarize_documents([SourceDocument("Zorb", f"{lead}\n== Trade ==\n{fact}")], query, max_words=90)[0]


def build_stored_article(lead_sentence_count):
    sentences = [f"Zorb has mill{n} and farm{n} by river{n} near hill{n} with barn{n}." for n in range(260)]
    lead, body = " ".join(sentences[:lead_sentence_count]), " ".join(sentences[lead_sentence_count:])
    return Article("Zorb", f"{lead}\n== Trade ==\n{body}", "")


def test_precompute_summary_equals_generic_summary_and_is_used_only_for_it():
    article = build_stored_article(60)
    summary = precompute_summary(article)
    assert summary and [list(summary)] == summarize_documents([build_source_document(article)], "zorb")
    document = build_source_document(replace(article, summary=("Stored.",)))
    assert summarize_documents([document], "zorb") == [["Stored."]]
    assert summarize_documents([document], "zorb", max_words=100)[0][0] == summary[0]
    assert "Zorb has mill200" in " ".join(summarize_documents([document], "zorb mill200")[0])


def test_precompute_summary_skips_short_lead():
    assert precompute_summary(build_stored_article(5)) == ()
