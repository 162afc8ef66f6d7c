"""Rule-based sentence splitting.

A card has a few milliseconds for this step. The libraries that handle abbreviations download data at run time (NLTK),
are a hundred times slower (pySBD, spaCy), or make more errors on wiki prose (sentencex: see docs/evaluation.md).
"""

import re
from functools import cache

from msgspec import Struct

from sidecard.text import get_stop_words
from sidecard.text.analysis import extract_non_ascii
from sidecard.text.resources import load_data_table

_CLOSERS = "\"'”’“)]»」』"
_OPENERS = "\"'“‘„([«¿¡"
_TERMINATORS = ".!?…।۔؟։"
_FULL_WIDTH_TERMINATORS = "。！？"
"""These need no space after them."""
_ALL_TERMINATORS = frozenset(_TERMINATORS + _FULL_WIDTH_TERMINATORS)
_TRAILING_CHARACTERS = _CLOSERS + " \xa0"
_BOUNDARY = re.compile(
    f"[{_TERMINATORS}{_FULL_WIDTH_TERMINATORS}](?:[{re.escape(_CLOSERS)}]|\\s»)*"
    f"(?:\\s+|(?<=[{_FULL_WIDTH_TERMINATORS}」』]))"
)
_INITIALISM = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]|[^\W\d_]")
_FIRST_WORD = re.compile(r"\w+\.?")
_CONTRACTION = re.compile(r"[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]{1,4}")
"""A capitalized word without vowels, such as "Msgr" or "Mfg"."""
_UNSPACED_BOUNDARY = re.compile(r"[.!?](?=[A-Z][a-z]*[ ,])")
_UNSPACED_LAST_WORD = re.compile(r"[a-z]{3,}|\d{4}")
_FOOTNOTE_MARKER = r"\[(?:\d{1,3}|[a-z]|(?:note|nb) \d{1,3}|[a-z]{3,15} needed|[a-z ]{3,20}\?)\]"
_FOOTNOTE = re.compile(_FOOTNOTE_MARKER)
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹]")
_SUPERSCRIPT_AFTER_PUNCTUATION = re.compile(r"[⁰¹²³⁴-⁹](?<=[a-z][.,;!?].)")
_FOOTNOTE_AFTER_PUNCTUATION = re.compile(rf"(?<=[.,;:!?\"”。]) ?(?:{_FOOTNOTE_MARKER})++|(?<=[a-z][.,;!?])[⁰¹²³⁴-⁹]++")
_FOOTNOTE_AFTER_WORD = re.compile(rf"(?<=[\w)]) ?(?:{_FOOTNOTE_MARKER})++(?!\w)")
ELISION_MARK = "[…]"
"""Replaces text that is missing from a sentence."""
MAX_PARENTHETICAL_CHARS = 400
"""A bracket or quotation that stays open for longer is treated as unbalanced."""


class _SplittingRules(Struct, frozen=True):
    leading: frozenset[str]
    """Abbreviations that never end a sentence."""
    trailing: frozenset[str]
    """Abbreviations that may end a sentence."""
    openers: frozenset[str]
    """Words that are capitalized only at the start of a sentence."""
    has_dotted_ordinals: bool
    """Whether the language writes "third" as `3.`."""


def split_sentences(text: str, language: str = "en", title: str = "") -> list[str]:
    """Return the sentences of `text` as substrings, by the rules of `language`.

    A line break always ends a sentence, and punctuation inside a mention of `title` never does.
    """
    rules, name = _load_rules(language), title.partition(" (")[0]
    name = name if _BOUNDARY.search(name) else ""
    lines = (line.strip() for line in text.splitlines())
    return [sentence for line in lines if line for sentence in _split_line(line, rules, name) if sentence]


def strip_footnote_markers(text: str) -> str:
    """Remove markers such as `[1]` from `text`. Unless some follow punctuation, `x[1]` is treated as a subscript."""
    has_superscript = _SUPERSCRIPT.search(extract_non_ascii(text)) and _SUPERSCRIPT_AFTER_PUNCTUATION.search(text)
    if not (has_superscript or ("[" in text and _FOOTNOTE.search(text))):  # 20 times as fast as the substitution.
        return text
    text, marker_count = _FOOTNOTE_AFTER_PUNCTUATION.subn("", text)
    return _FOOTNOTE_AFTER_WORD.sub("", text) if marker_count else text


def is_complete_sentence(sentence: str) -> bool:
    """Return whether `sentence` has terminal punctuation, unlike a heading, a caption or a list item."""
    return sentence.rstrip(_TRAILING_CHARACTERS)[-1:] in _ALL_TERMINATORS


@cache
def _load_rules(language: str) -> _SplittingRules:
    table = load_data_table("sentences")
    rules = table.get(language, {})
    leading, trailing, openers = (
        frozenset(f"{table['all'].get(name, '')} {rules.get(name, '')}".split())
        for name in ("leading", "trailing", "openers")
    )
    return _SplittingRules(leading, trailing, openers | get_stop_words(language), rules.get("ordinals", False))


def _split_line(line: str, rules: _SplittingRules, name: str) -> list[str]:
    boundaries = [boundary.span() for boundary in _BOUNDARY.finditer(line)]
    if unspaced := _find_unspaced_boundaries(line, rules, has_spaced=bool(boundaries) and boundaries[0][1] < len(line)):
        boundaries = sorted(boundaries + unspaced)
    sentences, start, is_uncased = [], 0, line.islower()
    for terminator, end in boundaries:
        if end == len(line) or (name and name in line[max(0, end + 1 - len(name)) : terminator + len(name)]):
            continue
        if _is_sentence_end(line, start, terminator, end, rules, is_uncased):
            sentences.append(line[start:end].rstrip())
            start = end
    sentences.append(line[start:])
    return sentences


def _find_unspaced_boundaries(line: str, rules: _SplittingRules, has_spaced: bool) -> list[tuple[int, int]]:
    """Return the spans of the terminators in `line` that lack a space, as in "work.The".

    If the line `has_spaced` boundaries too, a function word must follow, because `json.Marshal` has the same form.
    """
    spans = []
    for boundary in _UNSPACED_BOUNDARY.finditer(line):
        terminator, end = boundary.span()
        last_word, next_word = line[max(0, terminator - 24) : terminator].rpartition(" ")[2], line[end : end + 24]
        if next_word.split()[0].rstrip(",").lower() in rules.openers:
            is_boundary = len(last_word) > 2 and "." not in last_word
        else:
            is_boundary = not has_spaced and bool(_UNSPACED_LAST_WORD.fullmatch(last_word))
        if is_boundary:
            spans.append((terminator, end))
    return spans


def _is_sentence_end(
    line: str, start: int, terminator: int, end: int, rules: _SplittingRules, is_uncased: bool
) -> bool:
    """Return whether `line[start:end]`, with its punctuation mark at the offset `terminator`, is a whole sentence."""
    following = line[end : end + 24].lstrip(_OPENERS)
    if not following or (following[0].islower() and not is_uncased) or following[0] in ",;:.)-–—&":
        return False
    if line.startswith(ELISION_MARK, terminator - 1) or (
        terminator - start < 5 and not line[start:terminator].strip(". ")
    ):
        return False
    if end - start < MAX_PARENTHETICAL_CHARS and _is_in_parenthetical(line, start, end):
        return False
    word = line[max(start, terminator - 24) : terminator].rpartition(" ")[2].lstrip(_OPENERS)
    word = word.rpartition("–")[2].rpartition("\xa0")[2]
    if line[terminator] == ".":
        lowered = word.lower()
        if word in rules.leading or (lowered in rules.leading and word.istitle()):
            return False
        is_abbreviation = lowered in rules.trailing or ((len(word) == 1 or "." in word) and _INITIALISM.fullmatch(word))
        if is_uncased and (is_abbreviation or word.title() in rules.leading):
            return False
        if not (
            is_abbreviation
            or _CONTRACTION.fullmatch(word)
            or (rules.has_dotted_ordinals and word.isdigit() and len(word) < 4)
        ):
            return True
    elif line[terminator] not in "!?" or line[terminator + 1] in _CLOSERS or not word.istitle():
        return True
    # After an abbreviation, an ordinal or a name such as "Yahoo! Sports", the next word decides.
    first = _FIRST_WORD.match(following)
    return first is not None and first[0].lower() in rules.openers


def _is_in_parenthetical(line: str, start: int, end: int) -> bool:
    """Return whether `line[start:end]` opens a bracket or quotation that closes soon after `end`."""
    preceding = line[start:end]
    if preceding.rfind("(") > preceding.rfind(")"):
        closer = ")"
    elif '"' in preceding and preceding.count('"') % 2:
        closer = '"'
    else:
        return False
    return line.find(closer, end, end + MAX_PARENTHETICAL_CHARS) >= 0
