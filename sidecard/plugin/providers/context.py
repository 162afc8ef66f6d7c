"""Context cards: link the query to articles, then summarize them."""

import hashlib
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from sidecard.cards.builders import build_context_card
from sidecard.cards.schema import OtherMeaning
from sidecard.concurrency import require_blocking
from sidecard.indexer.index import Index
from sidecard.indexer.stemming import check_stems
from sidecard.linking.linker import NO_ARTICLES, RETRIEVAL_METHODS, EntityLinker
from sidecard.model_store import ModelStore
from sidecard.moderation.rules import RuleSet
from sidecard.plugin.providers.article_rules import fetch_pinned_article, moderate_link
from sidecard.plugin.providers.base import CardProvider, ProviderResult
from sidecard.plugin.request import CardRequest
from sidecard.plugin.response import CardResponse, build_response
from sidecard.plugin.status import EmptyIndexCheck
from sidecard.settings import strip_credentials
from sidecard.summarizers.context.base import build_source_document
from sidecard.summarizers.registry import CONTEXT_METHODS, summarize_documents
from sidecard.version import VERSION


class _DiskCacheEntry(msgspec.Struct, frozen=True):
    key: str
    response: CardResponse


class ContextProvider(CardProvider):
    """`use_disk_cache` shares cards between short-lived processes, which otherwise mostly load models."""

    def __init__(self, index: Index, models: ModelStore, empty_check: EmptyIndexCheck, use_disk_cache: bool) -> None:
        super().__init__()
        self._index, self._models, self._empty_check = index, models, empty_check
        self._use_disk_cache = use_disk_cache
        self._are_stems_checked = False

    @cached_property
    def linker(self) -> EntityLinker:
        return EntityLinker(self._index.knowledge_base, self._models)

    def read_version(self) -> str:
        # `ReloadWatcher` covers a switch of the main index only, so that timelines never wait for another cluster.
        identity = self._index.article_engine.read_identity() if self._index.settings.articles else ""
        return f"{identity} {self.linker.get_version()} {self._models.get_version()}"

    def compute_result(self, request: CardRequest, version: str, rules: RuleSet) -> ProviderResult:
        if self._use_disk_cache:
            return ProviderResult(self._load_or_compute(request, version, rules))
        return ProviderResult(self._compute_response(request, rules))

    def _compute_response(self, request: CardRequest, rules: RuleSet) -> CardResponse:
        method = request.select_method(CONTEXT_METHODS)
        if method != CONTEXT_METHODS[0] or request.retrieval != RETRIEVAL_METHODS[0]:
            require_blocking()
        if not self._are_stems_checked:
            check_stems(self._index)
            self._are_stems_checked = True
        if request.article:
            result = fetch_pinned_article(self._index.all_articles, request.article)
        else:
            result = self.linker.link_query(request.q, request.retrieval, request.type == "context")
        result = moderate_link(result, rules)
        candidates = tuple(result.candidates)
        if not result.articles:
            reason = result.reason or "no subject"
            if request.type == "auto" and reason == NO_ARTICLES:
                reason = f"the query matches no event, and {reason}"
            return build_response(self._empty_check.get_reason(request.type) or reason, candidates=candidates)
        documents = list(map(build_source_document, result.articles))
        excerpts = summarize_documents(documents, request.q, method, request.words, self._models)
        if not excerpts[0]:
            return build_response("no whole sentence of the article fits", candidates=candidates)
        meanings = [OtherMeaning(meaning.title, meaning.query) for meaning in result.other_meanings]
        return build_response(build_context_card(result.articles, excerpts, method, meanings), candidates=candidates)

    def _load_or_compute(self, request: CardRequest, version: str, rules: RuleSet) -> CardResponse:
        """Return the response to `request` from the disk cache, or compute and store it.

        The first two hex digits of the key name the file, so there are at most 256. The query is stored as a digest.
        """
        settings = self._index.settings
        key_parts = (VERSION, strip_credentials(settings.articles or ""), version, rules.version, request)
        key = hashlib.sha256(msgspec.msgpack.encode(key_parts)).hexdigest()
        path = settings.context_cache_directory / key[:2]
        with suppress(OSError, msgspec.DecodeError):
            entry = msgspec.msgpack.decode(path.read_bytes(), type=_DiskCacheEntry)
            if entry.key == key:
                return entry.response
        response = self._compute_response(request, rules)
        if response.card:
            with suppress(OSError):  # With a read-only directory, the next process recomputes the card.
                path.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                    file.write(msgspec.msgpack.encode(_DiskCacheEntry(key, response)))
                Path(file.name).replace(path)
        return response
