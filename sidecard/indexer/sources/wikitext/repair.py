"""Repair the sentences whose missing text is dispensable, and drop the others."""

import re

from sidecard.indexer.sources.wikitext.sentinels import BLOCK_FOLLOWS, MISSING_TEXT, PRONUNCIATION
from sidecard.text import get_stop_words
from sidecard.text.analysis import extract_non_ascii
from sidecard.text.sentences import is_complete_sentence, split_sentences

MIN_UNTERMINATED_CHARS = 60
"""A shorter final sentence without terminal punctuation is treated as a caption or a label."""

_SENTINELS = f"{MISSING_TEXT}{PRONUNCIATION}"
_RESIDUAL_MARKUP = {
    "{": re.compile(r"\{[{|]"),
    "}": re.compile(r"\}\}"),
    "[": re.compile(r"\[(?:\[|https?:)"),
    "]": re.compile(r"\]\]"),
    "|": re.compile(r"\|(?:\}|\||\s*+\w++\s*+=)"),
    "<": re.compile(r"<(?:/[a-zA-Z]|!--|(?i:ref|math|su[bp]|span|div|gallery|table|nowiki|br)\b|\w++ \w++=)"),
}
"""Each pattern by its first character, which `in` finds many times as fast as the pattern does."""
_PARENTHETICAL = re.compile(r"\(((?>(?:[^()\n]++|\([^()\n]*+\))*))\)")
_INCOMPLETE_PARENTHETICAL = re.compile(rf"[{_SENTINELS}]|^\s*(?:[,;:]|$)|[,;:]\s*(?:[,;]|$)")
_IPA_LETTER = "[æðŋøœθ\u0250-\u036f]"
_SLASHED_IPA = rf"(?<![^ (])/(?=[^/\n]{{0,80}}{_IPA_LETTER})[^/\n]{{1,80}}/"
_IPA = re.compile(rf"{_SLASHED_IPA}|(?<![^ (])\[(?=[^\]\n]{{0,80}}{_IPA_LETTER})[^\]\n]{{1,80}}\]")
_AUDIO_LABEL = re.compile(rf"(?:{_SLASHED_IPA} )?\((?:(?:listen|pronunciation) \(help·info\)|listen|help·info)\)")
_EMPTY_BRACKETS = re.compile(rf"\[[ {_SENTINELS}]*+\]")
_SENTENCE_START = r"(?:The|An?|In|It|He|She|They|This)\b"
_BANNER = re.compile(
    rf"{MISSING_TEXT}(?:(?<=^.)|(?<=[.!?] .)|(?<=[.!?][\"”)] .))"
    rf"[ {MISSING_TEXT}]{{0,20}}+(?=$|{BLOCK_FOLLOWS}|{_SENTENCE_START})"
    rf"|{MISSING_TEXT}(?:(?<=[.!?].)|(?<=[.!?][\"”)].)){MISSING_TEXT}{{0,20}}+(?=$|{BLOCK_FOLLOWS}| ++[^a-z ])",
    re.MULTILINE,
)
"""An unknown template between two sentences is a note or a banner, and belongs to neither."""
_DETACHED_PUNCTUATION = (re.compile(r",(?<= ,)"), re.compile(r"\.(?<= .)(?<![.\[] .)(?= (?!\.)|$)", re.MULTILINE))
"""Two patterns that begin with a literal are faster than one that begins with a character class."""
_EXTRA_SPACE = re.compile(r" (?=[ ,;).])(?:(?!\.)|(?=\.(?: (?!\.)|$))(?<![.\[] ))", re.MULTILINE)
_SPACE_BEFORE_PUNCTUATION = re.compile(r" [ ,;).]")
"""A third of the time of `_EXTRA_SPACE`, whose lookahead runs at every space."""
_EXTRA_COMMAS = re.compile(r",(?:,++|(?=[;)]|\.(?!\.))|(?<=;,))")


def mark_residual_markup(text: str) -> str:
    """Replace unclosed or too deeply nested markup in `text` with `MISSING_TEXT`."""
    for character, pattern in _RESIDUAL_MARKUP.items():
        if character in text:
            text = pattern.sub(f" {MISSING_TEXT}_", text)
    return text


def repair_parentheticals(text: str) -> str:
    """Keep only the complete clauses of each parenthetical in `text`: `(…; born 1950)` becomes `(born 1950)`."""
    return _PARENTHETICAL.sub(_repair_parenthetical, _EMPTY_BRACKETS.sub("", text) if "[" in text else text)


def strip_banners(text: str) -> str:
    """Remove the `MISSING_TEXT` sentinels between the sentences of `text`."""
    return _BANNER.sub("", text) if MISSING_TEXT in text else text


def mark_pronunciations(text: str) -> str:
    """Replace IPA in the parentheticals of plain `text` with `PRONUNCIATION`, and remove audio labels."""
    if ("/" in text or "[" in text) and re.search(_IPA_LETTER, extract_non_ascii(text)):
        text = _PARENTHETICAL.sub(lambda match: _IPA.sub(PRONUNCIATION, match[0]), text)
    return _AUDIO_LABEL.sub("", text) if "(listen" in text or "help·info" in text else text


def mark_deleted_text(text: str, language: str) -> str:
    """Insert `MISSING_TEXT` where another cleaner deleted required words from `text`, as in "measuring ,"."""

    def mark_gap(punctuation: re.Match[str]) -> str:
        word = text[max(0, punctuation.start() - 30) : punctuation.start()].rstrip().rpartition(" ")[2]
        is_modifier = word.islower() and word.endswith(("ed", "ing", "ly"))
        needs_complement = is_modifier or word.lower() in get_stop_words(language) or word.endswith((",", ":"))
        return f"{MISSING_TEXT}_{punctuation[0]}" if needs_complement else punctuation[0]

    for pattern in _DETACHED_PUNCTUATION:
        text = pattern.sub(mark_gap, text)
    return text


def normalize_punctuation(text: str) -> str:
    """Remove the extra spaces and commas that deletions left in `text`."""
    lines = (
        _EXTRA_SPACE.sub("", line) if _SPACE_BEFORE_PUNCTUATION.search(line) else line for line in text.split("\n")
    )
    text = "\n".join(lines).replace("( ", "(")
    return _EXTRA_COMMAS.sub(lambda commas: "," if len(commas[0]) > 1 else "", text)


def _repair_parenthetical(match: re.Match[str]) -> str:
    if not _INCOMPLETE_PARENTHETICAL.search(match[1]):
        return match[0]
    if not match[1] and match.string[match.start() - 1 : match.start()].isalnum():
        return match[0]  # A function name, such as f().
    clauses = map(_repair_clause, _PARENTHETICAL.sub(_repair_parenthetical, match[1]).split(";"))
    content = "; ".join(filter(None, clauses))
    return f"({content})" if content and content.count("(") == content.count(")") else ""


def _repair_clause(clause: str) -> str:
    """Remove the comma-separated items of `clause` that are pronunciations. Other missing text invalidates it all."""
    if MISSING_TEXT in clause:
        return ""
    items = [item.strip(" ,").lstrip(": ") for item in clause.split(", ")]
    items = [rest if (rest := item.lstrip(f"{PRONUNCIATION} ")).startswith("born") else item for item in items]
    return ", ".join(item for item in items if item.strip("[]/") and PRONUNCIATION not in item and item[-1] != ":")


def drop_incomplete_sentences(paragraph: str, language: str, *, keep_fragments: bool) -> str:
    """Drop the sentences of `paragraph` with missing text and, unless `keep_fragments`, an unfinished last one."""
    has_missing_text = MISSING_TEXT in paragraph or PRONUNCIATION in paragraph
    text = paragraph.replace(BLOCK_FOLLOWS, "").strip()
    if not has_missing_text and (keep_fragments or is_complete_sentence(text)):
        return text
    sentences = split_sentences(text, language)
    if sentences and not (keep_fragments or is_complete_sentence(last := sentences[-1])):
        is_continued = BLOCK_FOLLOWS in paragraph or last.endswith((":", ",", ";", "—", "–", "-"))
        if is_continued or len(last) < MIN_UNTERMINATED_CHARS:
            sentences.pop()
    return " ".join(
        sentence for sentence in sentences if MISSING_TEXT not in sentence and PRONUNCIATION not in sentence
    )
