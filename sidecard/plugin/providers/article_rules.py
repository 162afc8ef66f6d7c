"""Application of rules to the articles of a context card."""

from msgspec.structs import replace

from sidecard.engines.base import RecordLookup
from sidecard.linking.results import LinkResult, ScoredTitle
from sidecard.moderation.rules import BLOCKED_ARTICLE, RuleSet
from sidecard.records import Article
from sidecard.text.sentences import split_sentences

MISSING_PINNED_ARTICLE = "the pinned article is not in the index"


def fetch_pinned_article(articles: RecordLookup[Article], title: str) -> LinkResult:
    found = tuple(articles.get([title]))
    return (
        LinkResult(found, (ScoredTitle(found[0].title, 1.0),)) if found else LinkResult(reason=MISSING_PINNED_ARTICLE)
    )


def moderate_link(result: LinkResult, rules: RuleSet) -> LinkResult:
    """Return `result` without what `rules` block. The runner-up does not replace a blocked subject."""
    if result.articles and rules.blocks_article(result.articles[0]):
        return LinkResult(reason=BLOCKED_ARTICLE)
    return replace(
        result,
        articles=tuple(remove_blocked_text(a, rules) for a in result.articles if not rules.blocks_article(a)),
        candidates=tuple(candidate for candidate in result.candidates if not rules.blocks_title(candidate.title)),
        other_meanings=tuple(meaning for meaning in result.other_meanings if not rules.blocks_title(meaning.title)),
    )


def remove_blocked_text(article: Article, rules: RuleSet) -> Article:
    """Return `article` without the sentences, the facts and the description that have a blocked word."""
    if not rules.blocks_words:
        return article

    def filter_line(line: str) -> str:
        if not rules.has_blocked_word(line):
            return line
        if line.startswith("=="):
            return "== … =="
        return " ".join(part for part in split_sentences(line, article.language) if not rules.has_blocked_word(part))

    return replace(
        article,
        text="\n".join(filter(None, map(filter_line, article.text.split("\n")))),
        summary=(),
        description="" if rules.has_blocked_word(article.description) else article.description,
        facts=tuple(fact for fact in article.facts if not rules.has_blocked_word(f"{fact.label} {fact.value}")),
    )
