from sidecard.moderation.rules import Rule, RuleSet
from sidecard.plugin.providers.article_rules import remove_blocked_text
from sidecard.records import Article
from sidecard.summarizers.context.base import build_source_document
from sidecard.summarizers.registry import summarize_documents


def test_remove_blocked_text_discards_stored_summary():
    sentences = ("Tarnby is a port town.", "Its mayor is a zorblax.")
    article = Article("Tarnby", " ".join(sentences), "", summary=sentences)
    filtered = remove_blocked_text(article, RuleSet([Rule(action="block", target="word", value="zorblax")]))
    assert summarize_documents([build_source_document(filtered)]) == [[sentences[0]]]
