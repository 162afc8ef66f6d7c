"""The tables that entity linking reads."""

from dataclasses import dataclass

from sidecard.engines.base import RecordLookup, SearchEngine, Table
from sidecard.linking.site_overlay import ArticleOverlay, NameOverlay, ProfileOverlay, SiteArticleReader
from sidecard.mappings.articles import ARTICLES
from sidecard.mappings.metadata import METADATA
from sidecard.mappings.names import (
    ENTITY_PROFILES,
    NAME_METADATA_KEY,
    NAMES,
    EntityProfile,
    NameEntry,
    NameTableMetadata,
    decode_name_metadata,
)
from sidecard.mappings.site_articles import SITE_ARTICLES
from sidecard.records import MetadataEntry


@dataclass(frozen=True)
class KnowledgeBase:
    articles: ArticleOverlay
    names: RecordLookup[NameEntry]
    profiles: RecordLookup[EntityProfile]
    metadata: Table[MetadataEntry]
    is_local: bool = False
    """Whether a lookup costs no round trip."""

    def read_name_metadata(self) -> NameTableMetadata | None:
        """Return the metadata of `names`, or None if neither the wiki nor the site has any."""
        if metadata := decode_name_metadata(self.metadata.get([NAME_METADATA_KEY])):
            return metadata
        records = self.articles.site.table.scan(limit=1) if self.articles.site.exists() else ()
        return next((NameTableMetadata(record.article.language, is_selection=True) for record in records), None)

    def refresh_version(self) -> str:
        """Make other processes' writes visible, and return a token that changes when a link result may."""
        self.metadata.refresh_version()  # Not part of the token: feeds write their cursors there continuously.
        return " ".join(table.refresh_version() for table in (self.articles, self.names, self.profiles))


def open_knowledge_base(engine: SearchEngine) -> KnowledgeBase:
    """Return the tables of articles and names in `engine`: the wiki's, overlaid with the site's."""
    site = SiteArticleReader(engine.get_table(SITE_ARTICLES))
    return KnowledgeBase(
        ArticleOverlay(engine.get_table(ARTICLES), site),
        NameOverlay(engine.get_table(NAMES), site),
        ProfileOverlay(engine.get_table(ENTITY_PROFILES), site),
        engine.get_table(METADATA),
        engine.is_local,
    )
