"""The entry point of entity linking."""

from collections.abc import Sequence

from sidecard.errors import BadInput
from sidecard.linking.knowledge_base import KnowledgeBase
from sidecard.linking.results import LinkedEntity, LinkResult
from sidecard.mappings.names import NameTableMetadata
from sidecard.model_store import ModelStore

RETRIEVAL_METHODS = ("linked", "weighted")
NO_ARTICLES = "the index has no articles: add some with `sidecard index wikipedia`"
NO_NAMES = "the articles have no names yet: let `sidecard index wikipedia` run to its end"


class EntityLinker:
    """Links texts to the articles of a knowledge base. Long-lived and thread-safe."""

    def __init__(self, knowledge_base: KnowledgeBase, models: ModelStore) -> None:
        self._knowledge_base, self._models = knowledge_base, models
        self._metadata: NameTableMetadata | None = None

    def link_query(self, text: str, method: str, explicit: bool) -> LinkResult:
        """Return the articles that `text` is about, by `method`, one of `RETRIEVAL_METHODS`.

        `explicit` means that the request asked for a context card, which disables the intent checks.
        """
        knowledge_base, metadata = self._knowledge_base, self._get_metadata()
        if metadata is None and not knowledge_base.articles.count_articles():
            return LinkResult(reason=NO_ARTICLES)
        # The methods are imported on first use, because NumPy would slow the start of every command.
        if method == "weighted":
            from sidecard.linking.weighted import link_by_term_weights

            return link_by_term_weights(knowledge_base.articles, text, (metadata or NameTableMetadata()).language)
        if metadata is None:
            return LinkResult(reason=NO_NAMES)
        from sidecard.linking.disambiguation import link_by_names

        return link_by_names(knowledge_base, self._models, metadata, text, explicit)

    def link_entities(self, texts: Sequence[str]) -> list[list[LinkedEntity]]:
        """Return every subject of each of `texts`, in order of position. Raises `BadInput` without a name table."""
        from sidecard.linking.annotation import annotate_texts
        from sidecard.linking.ranker import load_linker_model

        if (metadata := self._get_metadata()) is None:
            raise BadInput("The index has no articles to link to.", hint="Run `sidecard index wikipedia` to its end.")
        return annotate_texts(self._knowledge_base, load_linker_model(self._models), metadata, texts)

    def get_version(self) -> str:
        """Make other processes' writes visible, and return a token that changes when a link result may."""
        version = self._knowledge_base.refresh_version()
        self._metadata = self._knowledge_base.read_name_metadata()  # Here, it costs no request a round trip.
        return version

    def _get_metadata(self) -> NameTableMetadata | None:
        metadata = self._metadata = self._metadata or self._knowledge_base.read_name_metadata()
        return metadata
