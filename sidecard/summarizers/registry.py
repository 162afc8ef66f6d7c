"""The timeline and context methods by name. The first of each kind is the default.

A method is imported on first use, so that request parsing and CLI start-up do not load NumPy or SciPy.
"""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name

from msgspec import Struct

from sidecard.errors import BadParameter
from sidecard.model_store import ModelStore
from sidecard.records import Timeline
from sidecard.summarizers.context.base import (
    MAX_CONTEXT_WORDS,
    MAX_TEXT_CHARS,
    ContextInput,
    SelectedSentences,
    SourceDocument,
)
from sidecard.summarizers.timeline.base import TimelineInput

__all__ = [
    "CONTEXT_METHODS",
    "MAX_CONTEXT_WORDS",
    "MAX_TEXT_CHARS",
    "TIMELINE_METHODS",
    "TIMELINE_MODELS",
    "SourceDocument",
    "TimelineInput",
    "check_text_length",
    "get_timeline_method",
    "prefers_original_posts",
    "summarize_documents",
]


class _TimelineMethodEntry(Struct, frozen=True):
    function: str
    prefers_originals: bool = False


_TIMELINE_ENTRIES = {
    "plays": _TimelineMethodEntry(
        "sidecard.summarizers.timeline.moments.pipeline:build_timeline", prefers_originals=True
    ),
    "hmm": _TimelineMethodEntry("sidecard.summarizers.timeline.summ_hmm:build_hmm_timeline"),
    "timeint": _TimelineMethodEntry("sidecard.summarizers.timeline.baselines:build_timeint_timeline"),
    "alltext": _TimelineMethodEntry("sidecard.summarizers.timeline.baselines:build_alltext_timeline"),
    "recent": _TimelineMethodEntry("sidecard.summarizers.timeline.baselines:build_recent_timeline"),
}
_CONTEXT_FUNCTIONS = {
    "focused": "sidecard.summarizers.context.focused.summarizer:summarize_focused",
    "artex": "sidecard.summarizers.context.paper_methods:summarize_artex",
    "sasi": "sidecard.summarizers.context.paper_methods:summarize_sasi",
    "sasi-cv": "sidecard.summarizers.context.paper_methods:summarize_sasi_cv",
    "lead": "sidecard.summarizers.context.base:summarize_lead",
}
TIMELINE_METHODS = tuple(_TIMELINE_ENTRIES)
TIMELINE_MODELS = ("plays", "moments", "hmm")
"""The names of the trained models that the timeline methods read."""
CONTEXT_METHODS = tuple(_CONTEXT_FUNCTIONS)


def check_text_length(text: str) -> None:
    """Raise `BadParameter` if `text` exceeds `MAX_TEXT_CHARS`."""
    if len(text) > MAX_TEXT_CHARS:
        raise BadParameter("text", f"`text` has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}.")


def get_timeline_method(name: str) -> Callable[[TimelineInput], Timeline]:
    """Return the function of the timeline method `name`, which must be in `TIMELINE_METHODS`."""
    from sidecard.summarizers.timeline.annotation import annotate_timeline

    function: Callable[[TimelineInput], Timeline] = resolve_name(_TIMELINE_ENTRIES[name].function)
    return lambda job: annotate_timeline(function(job), job)


def prefers_original_posts(method: str) -> bool:
    """Return whether the timeline `method` can do without reposts, so that a caller need not load them."""
    return _TIMELINE_ENTRIES[method].prefers_originals


def summarize_documents(
    documents: Sequence[SourceDocument],
    query: str = "",
    method: str = CONTEXT_METHODS[0],
    max_words: int = MAX_CONTEXT_WORDS,
    models: ModelStore = ModelStore(),  # noqa: B008 - frozen
) -> SelectedSentences:
    """Return the sentences that `method` selects from each of `documents`, at most `max_words` words in total."""
    if method not in CONTEXT_METHODS:
        raise BadParameter("method", f"`method` must be one of {', '.join(CONTEXT_METHODS)}, not {method[:40]!r}.")
    for document in documents:
        check_text_length(document.text)
    summarize: Callable[[ContextInput], SelectedSentences] = resolve_name(_CONTEXT_FUNCTIONS[method])
    selected = summarize(ContextInput(documents, query, max_words, models))
    return selected + [[] for _ in documents[len(selected) :]]
