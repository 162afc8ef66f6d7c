"""The input of every context method, sentence parsing, the word budget, and the `lead` baseline."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from sidecard.model_store import ModelStore
from sidecard.records import Article
from sidecard.text.analysis import count_words
from sidecard.text.sentences import is_complete_sentence, split_sentences, strip_footnote_markers

MAX_CONTEXT_WORDS = 500
MAX_TEXT_CHARS = 500_000
"""Twice the prose of the longest Wikipedia articles."""
MIN_LEAD_WORDS = 200
MIN_WRAP_COLUMNS, MAX_WRAP_COLUMNS = 30, 120
FULL_LINE_RATIO = 0.85
"""A line was wrapped if it and the next line's first word exceed this ratio of the longest line."""
_SOFT_BREAK = re.compile(r"(?<=[^\s=])[ \t]*\r?\n[ \t]*(?=[^\s=*#•-])")
_HEADING = re.compile(r"(={2,})\s*(.*?)\s*={2,}|(#{1,6}) +(.*)")

type SelectedSentences = list[list[str]]
"""The sentences selected from each document. A method may omit the trailing documents."""


class SourceDocument(Struct, frozen=True):
    title: str
    text: str
    """Paragraphs, optionally under `== Headings ==`. The text before the first heading is the lead."""
    language: str = "en"
    summary: tuple[str, ...] = ()
    """`Article.summary`."""


class DocumentSentence(Struct, frozen=True, gc=False):
    text: str
    word_count: int
    paragraph: int
    section: int
    """Zero in the lead."""
    heading: str
    is_complete: bool
    """False for list items, captions and other fragments, which no method selects."""


class ContextInput(Struct, frozen=True):
    documents: Sequence[SourceDocument]
    """The subject's article, and optionally a second subject's."""
    query: str
    max_words: int
    models: ModelStore


def build_source_document(article: Article) -> SourceDocument:
    """Return `article` as a method's input. Without headings, as in some dumps, one is inserted to end the lead."""
    text = article.text
    if not (text.startswith("==") or "\n==" in text):
        word_count = offset = 0
        while word_count <= MIN_LEAD_WORDS and (end := text.find("\n", offset) + 1):
            word_count, offset = word_count + len(text[offset:end].split()), end
        if word_count > MIN_LEAD_WORDS:
            text = f"{text[:offset]}== … ==\n{text[offset:]}"
    return SourceDocument(article.title, text[:MAX_TEXT_CHARS], article.language, article.summary)


def summarize_lead(request: ContextInput) -> SelectedSentences:
    """Select the first sentences that fit in `request.max_words`."""
    sentences = parse_complete_sentences(request.documents[0])
    count = sum(total <= request.max_words for total in accumulate(sentence.word_count for sentence in sentences))
    return [fill_word_budget(sentences, range(count), request.max_words)]


def parse_sentences(document: SourceDocument) -> list[DocumentSentence]:
    """Split `document` into sentences and fragments, each with its paragraph and section."""
    return list(iter_sentences(document, split_paragraphs(document)))


def iter_sentences(document: SourceDocument, paragraphs: Iterable[str]) -> Iterator[DocumentSentence]:
    """Yield the sentences and fragments of `paragraphs`, which are from `document`."""
    section, heading = 0, ""
    for paragraph, line in enumerate(paragraphs):
        if match := match_heading(line):
            section, heading = section + 1, match[2] or match[4] or ""
            continue
        for text in split_sentences(line, document.language, document.title):
            yield DocumentSentence(text, count_words(text), paragraph, section, heading, is_complete_sentence(text))


def match_heading(line: str) -> re.Match[str] | None:
    return _HEADING.fullmatch(line) if line[0] in "=#" and len(line) < MAX_WRAP_COLUMNS * 2 else None


def parse_complete_sentences(document: SourceDocument) -> list[DocumentSentence]:
    return [sentence for sentence in parse_sentences(document) if sentence.is_complete]


def fill_word_budget(sentences: Sequence[DocumentSentence], ranking: Iterable[int], max_words: int) -> list[str]:
    """Select each distinct sentence in `ranking` that still fits in `max_words`, and return them in document order."""
    selected: dict[str, int] = {}
    for index in ranking:
        sentence = sentences[index]
        if sentence.word_count <= max_words and sentence.text not in selected:
            selected[sentence.text] = index
            max_words -= sentence.word_count
    return sorted(selected, key=selected.__getitem__)


def split_paragraphs(document: SourceDocument) -> list[str]:
    """Return one line for each paragraph or heading of `document`, joining the lines of hard-wrapped text."""
    text = strip_footnote_markers(document.text)
    lines = [stripped for line in text.splitlines() if (stripped := line.strip())]
    if not _is_hard_wrapped(lines):
        return lines
    return [line.strip() for line in _SOFT_BREAK.sub(" ", text).splitlines() if line.strip()]


def _is_hard_wrapped(lines: list[str]) -> bool:
    """Return whether `lines` were broken at a fixed width. A line that cannot be wrapped, such as a URL, is ignored."""
    if any(len(line) > MAX_WRAP_COLUMNS and line.count(" ") > 2 for line in lines):
        return False
    width = max((len(line) for line in lines if len(line) <= MAX_WRAP_COLUMNS), default=0)
    breaks = [(line, following) for line, following in pairwise(lines) if not is_complete_sentence(line)]
    if any(following[0].islower() for _, following in breaks):
        return True
    min_length = max(MIN_WRAP_COLUMNS, FULL_LINE_RATIO * width)
    full_lines = [line for line, following in breaks if len(f"{line} {following.split()[0]}") >= min_length]
    return 2 * len(full_lines) > len(breaks) and any(
        word.islower() for line in full_lines for word in line.split()[-3:]
    )
