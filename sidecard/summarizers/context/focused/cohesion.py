"""Rules on whether a sentence stands alone, is anaphoric (depends on the previous one), or is unusable on a card."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import msgspec

from sidecard.summarizers.context.base import DocumentSentence, SourceDocument
from sidecard.text import get_stop_words, words
from sidecard.text.resources import load_data_table

MIN_SENTENCE_WORDS = 5
MAX_SENTENCE_WORDS = 90
MIN_PARAGRAPH_WORDS = 12
"""A shorter sentence that is a paragraph by itself is a list item."""
OPENING_WORDS = 7
"""A pronoun after this many words usually has its antecedent in its own sentence."""


class CohesionCues(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One language's table of `data/cohesion.toml`, which describes the fields."""

    pronouns: frozenset[str] = frozenset()
    plural_pronouns: frozenset[str] = frozenset()
    anaphors: frozenset[str] = frozenset()
    connectives: frozenset[str] = frozenset()
    page_references: frozenset[str] = frozenset()
    definitions: frozenset[str] = frozenset()
    end_matter: frozenset[str] = frozenset()
    rankings: frozenset[str] = frozenset()
    definites: frozenset[str] = frozenset()
    months: frozenset[str] = frozenset()


@cache
def load_cues(language: str) -> CohesionCues:
    table = load_data_table("cohesion").get(language, {})
    lists = {name: {" ".join(words(cue)) for cue in text.split(",")} - {""} for name, text in table.items()}
    return msgspec.convert(lists, CohesionCues)


def get_subject_words(document: SourceDocument) -> frozenset[str]:
    """Return the words of `document.title` without its qualifier and stop words."""
    return frozenset(words(document.title.partition(" (")[0])) - get_stop_words(document.language)


def mark_anaphoric(document: SourceDocument, token_lists: Sequence[list[str]]) -> list[bool]:
    """Mark each sentence in `token_lists` that depends on the previous one, as with an initial "He" or "However"."""
    cues, subject = load_cues(document.language), get_subject_words(document)
    pronouns, anaphors, connectives = cues.pronouns, cues.anaphors, cues.connectives

    def is_anaphoric(tokens: list[str]) -> bool:
        if not connectives.isdisjoint((" ".join(tokens[:1]), " ".join(tokens[:2]), " ".join(tokens[:3]))):
            return tokens[0] not in subject
        opening = tokens[:OPENING_WORDS]
        if not (
            anaphors.isdisjoint(opening) and anaphors.isdisjoint(map(" ".join, pairwise(tokens[: OPENING_WORDS + 1])))
        ):
            return True
        return (
            not pronouns.isdisjoint(opening)
            and next(word for word in opening if word in pronouns or word in subject) not in subject
        )

    return [is_anaphoric(tokens) for tokens in token_lists]


def starts_with_pronoun(document: SourceDocument, tokens: list[str]) -> bool:
    """Return whether the first of `tokens` is a singular personal pronoun in `document.language`."""
    cues = load_cues(document.language)
    return not (cues.pronouns - cues.plural_pronouns).isdisjoint(tokens[:1])


def has_presupposition(document: SourceDocument, sentence: DocumentSentence, tokens: list[str]) -> bool:
    """Return whether `sentence` opens with a reference to earlier context, such as "The album" or "In May,"."""
    cues, cased_words = load_cues(document.language), sentence.text.split(maxsplit=2)
    if not cues.months.isdisjoint(tokens[:4]) and not any(len(word) == 4 and word.isdigit() for word in tokens):
        return True
    return (
        len(cased_words) > 2
        and cased_words[0].lower() in cues.definites
        and cased_words[1].islower()
        and get_subject_words(document).isdisjoint(tokens[:2])
    )


def is_usable(document: SourceDocument, sentence: DocumentSentence, tokens: list[str], is_paragraph: bool) -> bool:
    """Return whether `sentence` is well-formed prose and refers to no other part of the page.

    `is_paragraph` says that it is a paragraph by itself.
    """
    if not (sentence.is_complete and tokens and _has_balanced_delimiters(sentence.text)):
        return False
    if sentence.section and not (
        (MIN_PARAGRAPH_WORDS if is_paragraph else MIN_SENTENCE_WORDS) <= len(tokens) <= MAX_SENTENCE_WORDS
        and not (sentence.text[0].islower() and sentence.text.split()[0].islower())
        and sentence.heading.lower() not in load_cues(document.language).end_matter
    ):
        return False
    return not _compile_page_references(document.language).search(f" {' '.join(tokens)} ")


def find_definitions(document: SourceDocument, token_lists: Sequence[list[str]]) -> list[int]:
    """Return the indices of the sentences in `token_lists` that have the form "The subject is a …"."""
    name = " ".join(words(document.title.partition(" (")[0]))
    verbs = "|".join(load_cues(document.language).definitions)
    if not name or not verbs:
        return []
    last_word = name.rpartition(" ")[2]
    pattern = re.compile(rf"(?:\w{{1,3}} )?{re.escape(name)}s? (?:{verbs}) ")
    return [
        index
        for index, tokens in enumerate(token_lists)
        if any(word.startswith(last_word) for word in tokens[:8]) and pattern.match(" ".join(tokens))
    ]


@cache
def _compile_page_references(language: str) -> re.Pattern[str]:
    return re.compile("|".join(f" {cue} " for cue in sorted(load_cues(language).page_references)) or "(?!)")


def _has_balanced_delimiters(text: str) -> bool:
    return (
        text.count('"') % 2 == 0
        and text.count("(") == text.count(")")
        and text.count("”") <= text.count("“") + text.count("„")
    )
