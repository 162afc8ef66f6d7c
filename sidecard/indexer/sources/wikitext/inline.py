"""Remove the markup inside a paragraph: links, emphasis, HTML tags and entities."""

import re
from functools import lru_cache
from html import unescape

from sidecard.indexer.sources.wikitext.dialect import CATEGORY_NAMESPACE, FILE_NAMESPACE, WikiDialect
from sidecard.indexer.sources.wikitext.formulas import render_subscript, render_superscript
from sidecard.indexer.sources.wikitext.sentinels import MISSING_TEXT, PRONUNCIATION, build_nested_pattern
from sidecard.records import ArticleLink

_LINK_BODY = build_nested_pattern(r"\[", r"\]", 3).replace(r"|\[(?!\[)", r"|\[[^\[\]\n]*+\](?=\]\])|\[(?!\[)")
_PREFIXED_LINK = re.compile(rf"\[\[([^\[\]|:\n]{{1,40}}+:[^\[\]|\n]*+)({_LINK_BODY})\]\]")
_MEDIA_EXTENSION = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|webp|og[gva]|webm|pdf)\s*$", re.IGNORECASE)
_LINK = re.compile(r"\[\[([^\[\]|\n]++)(?:\|([^\[\]|\n]*+))?\]\]([a-z]*+)")
_UNNORMALIZED_TARGET = re.compile(r"[#_:%&\x01\x02\xa0\u200e\t]|  ")
_EXTERNAL_LINK = re.compile(r"\[(?:https?:|ftp:|mailto:|(?=//))[^\s\[\]]*+ *+([^\[\]\n]*+)\]")
_SENTINEL_AFTER_BOLD_NAME = re.compile(
    rf"'''(?<=[^\s']''')(?:(?:(?:,| or)? *+{PRONUNCIATION})++(?:,(?= (?:is|are|was|were) ))?"
    rf"| ?{MISSING_TEXT}(?= (?:is|are|was|were) ))"
)
_ELISION_BEFORE_ITALICS = re.compile(r"'{3}(?<=[^\W\d_]'{3})(?=\w(?:[^'\n]|'(?!')){0,200}+''(?!'))")
_POSSESSIVE = re.compile(r"''(?<!''')([^'\n]++)'''(?=s\b)")
_SCRIPT = re.compile(r"<(su[bp])(?:\s[^<>]*+)?>([^<\n]*+)</\1>", re.IGNORECASE)
_BREAK_TAG = re.compile(r"</?(?:br|p|div|li|dd|dt|hr|t[rdh])\b[^<>\n]*+>", re.IGNORECASE)
_FORMATTING_TAG = re.compile(
    r"</?(?:a|abbr|b|bd[io]|big|blockquote|center|cite|code|data|dfn|em|font|i|ins|kbd|mark|noinclude|nowiki"
    r"|onlyinclude|[ou]l|poem|q|r[bpt]|ruby|samp|section|small|span|strong|templatestyles|time|tt|u|var|wbr)"
    r"(?:[\s/][^<>\n]*+)?>",
    re.IGNORECASE,
)
_BEHAVIOR_SWITCH = re.compile(r"__[^\W\d_a-z]{3,}+(?:_[^\W\d_a-z]++)*__")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,10}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def strip_hidden_links(text: str, dialect: WikiDialect) -> str:
    """Remove images with their captions, categories and interlanguage links from `text`."""

    def replace_link(link: re.Match[str]) -> str:
        target = link[1]
        namespace = dialect.find_namespace(target)
        if namespace in (FILE_NAMESPACE, CATEGORY_NAMESPACE) or (namespace is None and _MEDIA_EXTENSION.search(target)):
            return ""
        return "" if namespace is None and not link[2] and dialect.is_interlanguage_link(target) else link[0]

    return _PREFIXED_LINK.sub(replace_link, text)


def extract_links(text: str, dialect: WikiDialect) -> tuple[str, tuple[ArticleLink, ...]]:
    """Return `text` with each link replaced by its label, and the links to articles."""
    parts = _LINK.split(text)  # `sub` with a callback per link would take as long as all other passes together.
    targets = parts[1::4]
    labels = [
        (label or (target.lstrip(": ") if label is None else _apply_pipe_trick(target))) + trail
        for target, label, trail in zip(targets, parts[2::4], parts[3::4], strict=True)
    ]
    output = [""] * (2 * len(labels) + 1)
    output[::2], output[1::2] = parts[::4], labels
    titles = [
        dialect.resolve_link_target(target)
        if _UNNORMALIZED_TARGET.search(target)
        else dialect.capitalize_title(target.strip())
        for target in targets
    ]
    plain_labels = decode_entities(strip_tags("\n".join(labels))).split("\n") if labels else []
    links = [
        ArticleLink(label.strip(), title)
        for label, title in zip(plain_labels, titles, strict=True)
        if title and label and label.isprintable()
    ]
    return _EXTERNAL_LINK.sub(r"\1", "".join(output)), tuple(links)


def _apply_pipe_trick(target: str) -> str:
    """Return MediaWiki's default label for `target`: "Mercury" for `[[Mercury (planet)|]]`."""
    return target.rpartition(":")[2].partition(" (")[0].partition(",")[0]


def strip_tags(text: str) -> str:
    """Remove emphasis, HTML tags and behavior switches from `text`, preserving its newlines."""
    if "''" in text:
        if PRONUNCIATION in text or MISSING_TEXT in text:
            text = _SENTINEL_AFTER_BOLD_NAME.sub("'''", text)
        if "'''s" in text:
            text = _POSSESSIVE.sub(r"\1'", text)
        text = _ELISION_BEFORE_ITALICS.sub("&#39;''", text)
        text = text.replace("'''", "").replace("''", "")
    if "<" in text:
        text = _SCRIPT.sub(_render_script_tag, _FORMATTING_TAG.sub("", _BREAK_TAG.sub(" ", text)))
    return _BEHAVIOR_SWITCH.sub("", text) if "_" in text else text


def _render_script_tag(element: re.Match[str]) -> str:
    content = decode_entities(element[2]).strip()
    if content.startswith("[") or not content.strip(","):
        return ""  # A manually formatted footnote marker.
    if MISSING_TEXT in content:
        return MISSING_TEXT
    return render_superscript(content) if element[1].lower() == "sup" else render_subscript(content)


def decode_entities(text: str) -> str:
    """Decode the HTML entities in `text`, dropping those of unprintable characters."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: _decode_entity(entity[0]), text)
    return text.replace("\xa0", " ")


@lru_cache(1 << 12)
def _decode_entity(entity: str) -> str:
    character = unescape(entity)
    if character.endswith(";") and len(character) > 1:
        return entity
    return " " if character.isspace() else character if character.isprintable() else ""
