"""Translation of mappings, records and filters to tantivy schemas, documents and queries."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import tantivy
from msgspec.structs import replace
from tantivy import FieldType, Occur, Query

from sidecard.engines.base import RecordFilter
from sidecard.engines.values import to_milliseconds
from sidecard.mappings.fields import CHECKSUM_FIELD, CHECKSUM_RANGE, KeyedRecord, TableMapping

HOUR_MS = 3_600_000
MAX_HOUR_TERMS = 48
WORD_ANALYZER = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).build()
"""Expects lower-case text. The default analyzer drops tokens over 40 bytes, such as 14 Japanese characters."""
QUERY_CACHE_SIZE = 256
MAX_TERM_CLAUSES = 128
"""A term set query first builds an automaton, which costs as much as this many term lookups."""


def _build_schema(mapping: TableMapping[Any]) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("key", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("record", stored=True)
    for field in mapping.fields:
        if field.dashboard_only:
            continue
        if field.kind == "words":
            builder.add_text_field(field.name)
        elif field.kind == "terms":
            builder.add_text_field(field.name, tokenizer_name="whitespace", index_option="freq")
        elif field.kind == "keyword":
            builder.add_text_field(field.name, tokenizer_name="raw", index_option="basic")
        else:
            builder.add_integer_field(field.name, fast=True)
    if mapping.find_field("time"):
        builder.add_integer_field("hour", indexed=True)
    return builder.build()


def _match_any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


class TantivySchema[Record: KeyedRecord]:
    """Builds the documents and queries of `mapping`."""

    def __init__(self, mapping: TableMapping[Record]) -> None:
        self._mapping, self.native = mapping, _build_schema(mapping)
        self._text_field = mapping.get_field_name("words", "terms")
        self._is_tokenized = mapping.find_field("words") is not None
        self.time_field = mapping.get_field_name("time")
        self._fields = [(f.name, f.kind, f.get_value) for f in mapping.fields if not f.dashboard_only]
        self._encode = msgspec.msgpack.Encoder().encode
        # Queries about a live game repeat the same long word groups every second.
        self._match_word_group = lru_cache(QUERY_CACHE_SIZE)(self.match_any_word)

    def build_document(self, key: str, record: Record) -> tantivy.Document:
        document = tantivy.Document()
        document.add_text("key", key)
        document.add_bytes("record", self._encode(self._mapping.to_stored(record)))
        for name, kind, get_value in self._fields:
            if (value := get_value(record)) is None:
                continue
            if isinstance(value, str):
                document.add_text(name, value.lower() if kind == "words" else value)
            elif kind == "number":
                document.add_integer(name, value)
            elif kind == "time":
                document.add_integer(name, time_ms := to_milliseconds(value))
                document.add_integer("hour", time_ms // HOUR_MS)
            else:
                for text in value:
                    document.add_text(name, text)
        return document

    def build_query(self, match: RecordFilter) -> Query:
        required = [self._match_word_group(group) for group in match.word_groups]
        required += [self.match_any_value(field, values) for field, values in match.field_values]
        if match.start is not None or match.end is not None:
            start, end = (None if time is None else to_milliseconds(time) for time in (match.start, match.end))
            required.append(self.match_range(self.time_field, start, end))
        if match.sample_ratio < 1:
            required.append(self.match_range(CHECKSUM_FIELD, 0, int(match.sample_ratio * CHECKSUM_RANGE) - 1))
        clauses = [(Occur.Must, query) for query in required or [Query.all_query()]]
        return Query.boolean_query(clauses + [(Occur.MustNot, self._match_word(word)) for word in match.excluded_words])

    def build_hourly_query(self, match: RecordFilter) -> tuple[Query, tuple[int, int] | None]:
        """Return a query for `match`, and the time bounds in milliseconds that the caller must still apply, if any.

        A range query reads the time of every record in the index, so a short range uses the `hour` terms instead.
        """
        if match.start is None or match.end is None:
            return self.build_query(match), None
        start_ms, end_ms = to_milliseconds(match.start), to_milliseconds(match.end)
        if not 0 <= end_ms - start_ms < MAX_HOUR_TERMS * HOUR_MS:
            return self.build_query(match), None
        hours = range(start_ms // HOUR_MS, end_ms // HOUR_MS + 1)
        hour_query = _match_any(Query.term_query(self.native, "hour", hour) for hour in hours)
        return self.build_query(replace(match, start=None, end=None)).and_must_match(hour_query), (start_ms, end_ms)

    def match_any_word(self, words: Sequence[str]) -> Query:
        return _match_any(map(self._match_word, words))

    def match_any_value(self, field: str, values: Sequence[str]) -> Query:
        if len(values) > MAX_TERM_CLAUSES:
            return Query.term_set_query(self.native, field, list(values))
        return _match_any(Query.term_query(self.native, field, value, index_option="basic") for value in values)

    def match_range(self, field: str, low: int | None, high: int | None) -> Query:
        return Query.range_query(self.native, field, FieldType.Integer, low, high)

    def _match_word(self, word: str) -> Query:
        # The analyzer splits at some combining marks that `text.words` keeps, so one word can become a phrase.
        tokens = WORD_ANALYZER.analyze(word) if self._is_tokenized and not word.isascii() else word.split(" ")
        if len(tokens) > 1:
            return Query.phrase_query(self.native, self._text_field, list(tokens))
        return Query.term_query(self.native, self._text_field, tokens[0] if tokens else word, index_option="freq")
