"""The sequence of passes that converts wikitext, or another cleaner's plain text, to prose."""

import re
from html import unescape

from msgspec import Struct

from sidecard.indexer.sources.wikitext import repair
from sidecard.indexer.sources.wikitext.blocks import strip_blocks
from sidecard.indexer.sources.wikitext.definition import (
    find_short_description,
    repair_definition,
    strip_name_annotations,
)
from sidecard.indexer.sources.wikitext.dialect import WikiDialect, get_dialect
from sidecard.indexer.sources.wikitext.facts import extract_facts
from sidecard.indexer.sources.wikitext.infoboxes import find_image_name, parse_infoboxes
from sidecard.indexer.sources.wikitext.inline import decode_entities, extract_links, strip_hidden_links, strip_tags
from sidecard.indexer.sources.wikitext.paragraphs import join_paragraphs, strip_appendices
from sidecard.indexer.sources.wikitext.sentinels import (
    BLOCK_FOLLOWS,
    DISAMBIGUATION,
    INDENT,
    MISSING_TEXT,
    PRONUNCIATION,
)
from sidecard.indexer.sources.wikitext.templates import render_templates
from sidecard.indexer.sources.wikitext.variants import select_variants
from sidecard.records import ArticleFact, ArticleLink
from sidecard.text.sentences import split_sentences, strip_footnote_markers

_ENGLISH_DIALECT = get_dialect()
_INVISIBLE = re.compile("[\x00\x05-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]")
_PRINTABLE_BYTES = bytes(range(0x20, 0x7F))
_REDIRECT = re.compile(r"\s*+#[^\W\d]{2,30}+\s*+:?\s*+\[\[([^\[\]|\n]++)")
_PLACEHOLDER = re.compile(r'formula_\d+|codice_\d+| ""(?=[ ,.])')
_HEADING = re.compile(r"(={2,6}) ?(.*?) ?\1")
_CONTINUATION = re.compile(r"[a-z]++[ ,]|[,;:)]|\.(?![\w.])")
_MAX_DISAMBIGUATION_LINE_CHARS = 600
_WIKTIONARY_LEAD = re.compile(r"Look up .+ in Wiktionary, the free dictionary\.(?:\n==|$)")
"""A lead of only this banner is what remains of a disambiguation page after another cleaner removed its lists."""


class CleanedPage(Struct, frozen=True):
    """A page's prose. `text` has one paragraph or `== Heading ==` per line, the lead first."""

    text: str
    links: tuple[ArticleLink, ...]
    is_disambiguation: bool
    description: str = ""
    """The editors' short description, if the page has one."""
    facts: tuple[ArticleFact, ...] = ()
    image_name: str = ""


def find_redirect_target(wikitext: str) -> str:
    """Return the target if `wikitext` is a redirect, else "". The keyword is localized, so any `#WORD` matches."""
    redirect = _REDIRECT.match(wikitext)
    return redirect[1] if redirect else ""


def clean_wikitext(wikitext: str, dialect: WikiDialect = _ENGLISH_DIALECT, title: str = "") -> CleanedPage:
    """Return the complete sentences, headings, links and infobox of `wikitext`.

    With a `title`, the sentence that defines it is kept even if some of its text is missing.
    """
    if "&lt;ref" in wikitext and "<" not in wikitext:  # Copied from an XML dump without unescaping.
        wikitext = unescape(wikitext)
    text = select_variants(strip_blocks(_strip_sentinels(wikitext)))
    lead = text.partition("\n==")[0]
    infoboxes = parse_infoboxes(lead)
    text = render_templates(text, dialect)
    is_tagged = DISAMBIGUATION in text or "__DISAMBIG__" in text
    text = strip_hidden_links(strip_appendices(text.replace(DISAMBIGUATION, ""), dialect), dialect)
    text, links = extract_links(_strip_invisible(join_paragraphs(text)), dialect)
    text = repair.repair_parentheticals(repair.mark_residual_markup(strip_tags(strip_name_annotations(text))))
    text = repair.strip_banners(text)
    lines = repair.normalize_punctuation(decode_entities(text).replace("\t", " ")).strip().split("\n")
    is_disambiguation = is_tagged or _has_disambiguation_lead(lines, dialect)
    if title and not is_disambiguation:
        lines = repair_definition(lines, title, dialect)
    return CleanedPage(
        _assemble_prose(lines, dialect, keep_fragments=len(lines) == 1),
        links,
        is_disambiguation,
        find_short_description(lead, dialect),
        extract_facts(infoboxes, title, dialect),
        find_image_name(infoboxes, lead, dialect),
    )


def clean_plain_text(text: str, dialect: WikiDialect = _ENGLISH_DIALECT, title: str = "") -> CleanedPage:
    """Repair the gaps that another cleaner left in `text`. List items stay, since they look like short paragraphs."""
    text = _strip_invisible(_strip_sentinels(strip_footnote_markers(text)))
    if "_" in text or '""' in text:
        text = _PLACEHOLDER.sub(f" {MISSING_TEXT}_", text)
    text = repair.mark_residual_markup(decode_entities(strip_tags(strip_appendices(text, dialect))))
    text = repair.repair_parentheticals(repair.mark_pronunciations(text))
    text = repair.strip_banners(text)
    lines = repair.normalize_punctuation(repair.mark_deleted_text(text, dialect.language)).strip().split("\n")
    is_disambiguation = _has_disambiguation_lead(lines, dialect)
    if title and not is_disambiguation:
        lines = repair_definition(lines, title, dialect)
    return CleanedPage(_assemble_prose(lines, dialect, keep_fragments=True), (), is_disambiguation)


def _strip_sentinels(text: str) -> str:
    for character in (MISSING_TEXT, PRONUNCIATION, DISAMBIGUATION, BLOCK_FOLLOWS, INDENT, "\r"):
        if character in text:  # Several times as fast as a `replace` that finds nothing.
            text = text.replace(character, "")
    return "\n" + text.lstrip()


def _strip_invisible(text: str) -> str:
    """Remove the `_INVISIBLE` characters. The pattern scans only the few characters that are not printable ASCII."""
    unusual = text.encode(errors="surrogatepass").translate(None, _PRINTABLE_BYTES).decode(errors="surrogatepass")
    return _INVISIBLE.sub("", text) if _INVISIBLE.search(unusual) else text


def _has_disambiguation_lead(lines: list[str], dialect: WikiDialect) -> bool:
    """Return whether `lines` are all short, and start with a phrase such as "may refer to:" or `_WIKTIONARY_LEAD`."""
    if any(len(line) > _MAX_DISAMBIGUATION_LINE_CHARS for line in lines):
        return False
    lead = [line.replace(BLOCK_FOLLOWS, "").strip() for line in lines[:5] if line.strip()][:3]
    unfinished = (line for line in lead if not line.endswith("."))  # The pattern is slow, and matches no other.
    return bool(_WIKTIONARY_LEAD.match("\n".join(lead))) or any(map(dialect.disambiguation_pattern.search, unfinished))


def _assemble_prose(lines: list[str], dialect: WikiDialect, *, keep_fragments: bool) -> str:
    """Join the complete sentences in `lines`, and the headings of the sections that still have any."""
    output: list[str] = []
    pending_headings: list[tuple[int, str]] = []
    is_sentence_open = False
    for line in lines:
        if line.startswith("==") and (heading := _HEADING.fullmatch(line.rstrip(f"{BLOCK_FOLLOWS} "))):
            title = heading[2].replace(MISSING_TEXT, "").replace(PRONUNCIATION, "").replace(BLOCK_FOLLOWS, "")
            pending_headings = [parent for parent in pending_headings if parent[0] < len(heading[1])]
            pending_headings.append((len(heading[1]), f"{heading[1]} {title.strip(' =_') or '…'} {heading[1]}"))
            continue
        line = line.lstrip()
        if _CONTINUATION.match(line) and (is_sentence_open or (keep_fragments and output) or not line[0].isalpha()):
            line = line.removeprefix(split_sentences(line, dialect.language)[0])
        is_sentence_open = BLOCK_FOLLOWS in line or line.endswith((":", ",")) or (is_sentence_open and not line)
        keep_fragment = keep_fragments and BLOCK_FOLLOWS not in line
        if paragraph := repair.drop_incomplete_sentences(line, dialect.language, keep_fragments=keep_fragment):
            output += [heading for _, heading in pending_headings]
            output.append(paragraph)
            pending_headings.clear()
    return "\n".join(output)
