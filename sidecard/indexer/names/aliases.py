"""Extract an article's aliases from its title and text. They substitute for redirects and links if a dump has none."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from sidecard.indexer.names.article_words import ArticleWords
from sidecard.mappings.names import AliasSource, ArticleAlias, normalize_name, strip_qualifier
from sidecard.records import Article
from sidecard.text import get_stop_words, stem_words, strip_accents

MAX_EXCERPT_CHARS = 20_000
MAX_TOPICS, MAX_TOPIC_RANK = 6, 40
MIN_TOPIC_COUNT = 4
_AFFIXES = re.compile(r"^(?:The|A?\.?[FC]\.?[CF]\.?|\d{4}(?:–\d+)?) | (?:A?\.?[FC]\.?[CF]\.?|Inc\.?|Ltd\.?)$")
_CAPITAL = "[A-ZÀ-ÞĀ-ŽΑ-ΩЀ-Я]"
_CAPITALIZED_PHRASE = re.compile(rf"{_CAPITAL}\w*+(?:[ -]{_CAPITAL}\w*+)*+")
_BEFORE_COPULA = re.compile(r"(.{0,300}?) (?:is|are|was|were|refers)\b")
_NAME_SEPARATOR = re.compile(
    r'[,;()"“”]| or |\b(?:known|referred to|styli[sz]ed|abbreviated|shortened|marketed)(?: \w+ly)? (?:as|to)\b'
    r"|\b(?:called|nicknamed|name|initials|officially|formerly|simply|also|born|commonly|abbreviated)\b"
)
_NICKNAME_CUE = re.compile(r'(?:known as|referred to as|nicknamed|nickname|abbreviated(?: as| to)?) (?:the )?["“]?')
"""A leading `\\b` would make the search several times as slow."""


class ArticleExcerpt:
    """The first `MAX_EXCERPT_CHARS` characters of `article`, preprocessed for counting names."""

    def __init__(self, article: Article) -> None:
        self.text = article.text[:MAX_EXCERPT_CHARS]
        self.words = ArticleWords(article, MAX_EXCERPT_CHARS)

    @cached_property
    def capitalized_phrases(self) -> Counter[str]:
        return Counter(_CAPITALIZED_PHRASE.findall(self.text))

    def estimate_lowercase_ratio(self, name: str) -> float:
        """Return the smoothed fraction of mid-sentence occurrences of `name` that are in lower case."""
        lowercase_count = self.text.count(f" {name.lower()}")
        text, capitalized_count, offset = self.text, 0, self.text.find(f" {name}", 1)
        while offset > 0:  # Compiling a pattern for each name would take longer than the search.
            capitalized_count += text[offset - 1] not in ".\n="
            offset = text.find(f" {name}", offset + 1)
        prior = 0.5 if name[1:].islower() else 0.1  # MediaWiki capitalizes only the first letter of a title.
        return (lowercase_count + prior / 2) / (lowercase_count + capitalized_count + 0.5)


def extract_aliases(article: Article, excerpt: ArticleExcerpt) -> tuple[ArticleAlias, ...]:
    """Return the aliases of `article`, its bare title first, with their counts in `excerpt`."""
    stop_words = get_stop_words(article.language)
    sources: dict[str, int] = {}
    for name, source in _generate_names(article, excerpt, stop_words):
        normalized = normalize_name(name)
        is_full_name = source in (AliasSource.TITLE, AliasSource.REDIRECT, AliasSource.BARE)
        is_stop_word = normalized in stop_words and not name.isupper()
        if is_full_name or (len(normalized) > 1 and not normalized.isdigit() and not is_stop_word):
            sources[normalized] = sources.get(normalized, 0) | source.value
    return tuple(ArticleAlias(name, flags, excerpt.words.count_name(name)) for name, flags in sources.items())


def _generate_names(
    article: Article, excerpt: ArticleExcerpt, stop_words: frozenset[str]
) -> Iterator[tuple[str, AliasSource]]:
    bare_title = strip_qualifier(article.title)
    short_title = _AFFIXES.sub("", bare_title)
    yield bare_title, AliasSource.BARE
    yield short_title, AliasSource.BARE
    yield article.title, AliasSource.TITLE
    yield from ((redirect, AliasSource.REDIRECT) for redirect in article.redirects)
    yield " ".join(stem_words(normalize_name(short_title).split(), article.language)), AliasSource.STEM
    lead_names = list(_find_lead_names(excerpt.text)) if article.language == "en" else []
    yield from ((name, AliasSource.LEAD) for name in lead_names)
    for name in dict.fromkeys((short_title, *lead_names[:2])):
        yield from ((initials, AliasSource.INITIALS) for initials in _find_initials(name, stop_words, excerpt))
    yield from ((part, AliasSource.PART) for part in _find_title_parts(short_title, stop_words, excerpt))
    yield from ((topic, AliasSource.TOPIC) for topic in _find_topics(excerpt, stop_words))


def _find_lead_names(text: str) -> Iterator[str]:
    """Yield the names in `text` that precede the first copula, or follow a cue such as "known as"."""
    if subject := _BEFORE_COPULA.match(text):
        for segment in _NAME_SEPARATOR.split(subject[1]):
            name = re.sub(r"^(?:[Tt]he|[Aa]n?|as) ", "", segment.strip())
            if name and len(name.split()) <= 5 and not re.search(r"[:/\[]|\b\d{4}\b|^\w+ \d\d?$|ly$|^often$", name):
                yield name
    for cue in _NICKNAME_CUE.finditer(text, 0, 1000):
        if not text[cue.start() - 1 : cue.start()].isalnum() and (phrase := _CAPITALIZED_PHRASE.match(text, cue.end())):
            yield phrase[0]


def _find_initials(name: str, stop_words: frozenset[str], excerpt: ArticleExcerpt) -> Iterator[str]:
    """Yield the initials of `name`, with and without `stop_words`, if they occur in `excerpt`."""
    all_tokens = normalize_name(name).split()
    for tokens in (all_tokens, [token for token in all_tokens if token not in stop_words]):
        initials = "".join(token[0] for token in tokens).upper()
        if len(initials) > 1 and (f" {initials}" in excerpt.text or ".".join(initials) in excerpt.text):
            yield initials


def _find_title_parts(title: str, stop_words: frozenset[str], excerpt: ArticleExcerpt) -> Iterator[str]:
    """Yield the subtitle of `title`, and the prefixes and suffixes that can abbreviate it, such as a surname."""
    if ": " in title:
        subtitle = title.partition(": ")[2]
        yield from (subtitle, subtitle.removeprefix("The "))
    tokens = title.split()
    for length in range(1, min(len(tokens), 6)):
        for part in (tokens[:length], tokens[-length:]):
            if stop_words.isdisjoint(strip_accents(token).lower() for token in (part[0], part[-1])):
                name = " ".join(part)
                if length > 1 or len(tokens) == 2 or excerpt.capitalized_phrases.keys() & (name, f"The {name}"):
                    yield name


def _find_topics(excerpt: ArticleExcerpt, stop_words: frozenset[str]) -> Iterator[str]:
    """Yield the most frequent names and words in `excerpt`: "Syrian" for Syria, "dad" for Father."""
    if len(excerpt.text) < MAX_EXCERPT_CHARS // 5:
        return
    phrases = excerpt.capitalized_phrases
    frequent_phrases = (phrase for phrase, count in phrases.items() if count >= MIN_TOPIC_COUNT)
    for ranked in (
        sorted(frequent_phrases, key=phrases.__getitem__, reverse=True),
        excerpt.words.iter_frequent_words(MIN_TOPIC_COUNT),
    ):
        yield from islice(
            (name for name in islice(ranked, MAX_TOPIC_RANK) if name.lower() not in stop_words), MAX_TOPICS // 2
        )
