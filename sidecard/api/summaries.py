"""Summaries of any text, and their FRESA scores."""

import os
from collections.abc import Iterable

from sidecard.arguments import PositiveInt, convert_argument, list_items, parse_choice
from sidecard.errors import BadParameter
from sidecard.evaluation.fresa import FresaResult, score_summary
from sidecard.model_store import ModelStore
from sidecard.settings import Settings
from sidecard.summarizers.context.base import SourceDocument
from sidecard.summarizers.registry import CONTEXT_METHODS, MAX_CONTEXT_WORDS, check_text_length, summarize_documents
from sidecard.text.sentences import split_sentences


def summarize_text(
    text: str,
    method: str = CONTEXT_METHODS[0],
    words: int = MAX_CONTEXT_WORDS,
    *,
    title: str = "",
    query: str = "",
    language: str = "en",
    models: str | os.PathLike[str] | None = None,
) -> list[str]:
    """Return the whole sentences of `text` that `method` selects, at most `words` words in total.

    `title` is the text's subject, `query` favours relevant sentences, and `models` is a directory of trained models.
    """
    [sentences] = summarize_documents(
        [_build_document(text, title, language)],
        convert_argument("query", query, str),
        parse_choice("method", method, CONTEXT_METHODS) or CONTEXT_METHODS[0],
        convert_argument("words", words, PositiveInt),
        ModelStore(Settings.from_options(models=models).model_directory),
    )
    return sentences


def compute_fresa(text: str, summary: str | Iterable[str], *, language: str = "en") -> FresaResult:
    """Score `summary`, a string or a list of sentences, against its source `text`."""
    document = _build_document(text, "", language)
    if isinstance(summary, str):
        sentences = [sentence for line in summary.splitlines() for sentence in split_sentences(line, document.language)]
    else:
        sentences = [convert_argument("summary", sentence, str) for sentence in list_items("summary", summary)]
    return score_summary(document, sentences)


def _build_document(text: str, title: str, language: str) -> SourceDocument:
    if not isinstance(text, str):
        raise BadParameter("text", f"`text` must be a string, not {type(text).__name__}.")
    check_text_length(text)
    return SourceDocument(
        convert_argument("title", title, str), text, convert_argument("language", language, str).lower()
    )
