"""An item's headline: the beginning of the clause of its post that other posts about the moment repeat most.

A headline never starts inside a clause, where it would lose its subject or a negation.
"""

import math
import re
from collections.abc import Collection, Iterator

from sidecard.summarizers.timeline.quotes import ReportConsensus, extract_stems, has_denial
from sidecard.text.analysis import words as split_words
from sidecard.text.languages import identify_language, list_function_words
from sidecard.text.posts import format_quote
from sidecard.text.sentences import split_sentences

_MAX_WORDS, _MAX_LENGTH, _MAX_TEXT_LENGTH = 12, 80, 400
_CLAUSE_BOUNDARY = re.compile(
    r"[!?;]+|:(?:\s|$)|(?<=[a-z]{3})\.\s|\s[-–—|/]+\s|[()\[\]…*|]|\.\.+|\b[RM]T\b|^(?:\.?@\w+\s)+"
)
_MARKUP = re.compile(r"#|(?<!\d)[“”\"]|(?<!\w)'|'(?!\w)")
_WORD = re.compile(r"(?:[$€£@]|(?<!\S)[-+](?=\d))?[^\W_](?:\S*[^\W_])?%?|&")
_WORD_COST, _FUNCTION_WORD_COST = 0.2, 0.1
"""A word lengthens the headline if a greater share of the reporters than this uses it."""
_TERM_BONUS = 0.8
_MIN_WORDS, _MISSING_WORD_COST = 4, 0.5
"""A shorter clause is often a label, such as `RAW VIDEO`."""
_PHRASE_CUT_COST, _CUT_COST = 1.4, 2.5
"""For ending a headline before a function word, and elsewhere. The end of a clause and a comma cost nothing."""
_LABEL_COST = 1.5
"""For a clause before a colon, which only introduces the fact."""
_DELAY_COST = 0.25
"""For each earlier clause, since a report states its main fact first."""


def build_headline(text: str, consensus: ReportConsensus, terms: Collection[str] = ()) -> str:
    """Return the first words of a clause of `text`, with one of `terms` if possible."""
    quote = format_quote(text[:_MAX_TEXT_LENGTH])
    function_words = list_function_words(identify_language([quote]))
    term_stems = {stem for term in terms for stem in extract_stems(term) if stem not in function_words}
    clauses = (clause for sentence in split_sentences(quote) for clause in _CLAUSE_BOUNDARY.split(sentence))
    prefixes = (
        (score - _DELAY_COST * index - _LABEL_COST * (f"{clause}:" in quote), prefix)
        for index, clause in enumerate(filter(_WORD.search, clauses))
        for score, prefix in _score_prefixes(_MARKUP.sub("", clause), consensus, term_stems, function_words)
    )
    _, headline = max(prefixes, key=lambda entry: entry[0], default=(0.0, quote[:_MAX_LENGTH]))
    return headline[:1].upper() + headline[1:] if headline.partition(" ")[0].islower() else headline


def _score_prefixes(
    clause: str, consensus: ReportConsensus, term_stems: set[str], function_words: frozenset[str]
) -> Iterator[tuple[float, str]]:
    """Yield each prefix of `clause` that may be a headline, with its score."""
    words = list(_WORD.finditer(clause))
    stems = [extract_stems(word[0]) for word in words]
    is_function = [word[0][0] == "@" or function_words.issuperset(split_words(word[0])) for word in words]
    gain, has_term = 0.0, False
    for count, word in enumerate(words[:_MAX_WORDS], 1):
        if len(prefix := clause[words[0].start() : word.end()]) >= _MAX_LENGTH:
            return
        share = consensus.measure_share(stems[count - 1])
        gain += -_FUNCTION_WORD_COST if is_function[count - 1] else 0.8 * math.sqrt(share) - _WORD_COST
        has_term |= not term_stems.isdisjoint(stems[count - 1])
        cut_cost = _CUT_COST * has_denial(clause[word.end() :])
        if count < len(words) and not clause.startswith(",", word.end()):
            cut_cost += _PHRASE_CUT_COST if is_function[count] else _CUT_COST
            cut_cost += _CUT_COST * (is_function[count - 1] or word[0].isdigit())  # A number needs its unit.
            prefix += "…"
        yield gain + _TERM_BONUS * has_term - cut_cost - _MISSING_WORD_COST * max(_MIN_WORDS - count, 0), prefix
