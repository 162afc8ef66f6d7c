"""Posts from records in memory: dictionaries, columns, or the rows of a Parquet file."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from itertools import count, repeat
from typing import IO, Any

import numpy as np

from sidecard.errors import BadInput
from sidecard.indexer.sources.compression import CompressionRatioGuard
from sidecard.indexer.sources.posts.formats import FieldMappingResolver, PostEntry, RawPost, sanitize_text
from sidecard.indexer.sources.posts.json_records import JsonRecordExtractor
from sidecard.indexer.sources.posts.options import ReadReport
from sidecard.indexer.sources.timestamps import MAX_TIMESTAMP, MIN_TIMESTAMP
from sidecard.records import Deletion

PARQUET_BATCH_ROWS = 1000

type RecordSource = Iterable[Mapping[Any, Any]] | Mapping[Any, Iterable[Any]]
"""Rows as mappings, or a mapping from each column's name to its values."""

_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})
_MISSING_TYPE_NAMES = frozenset({"NAType", "NaTType"})


def read_record_entries(
    records: RecordSource, resolver: FieldMappingResolver, report: ReadReport
) -> Iterator[PostEntry | Deletion]:
    """Yield the entries in `records`, numbered from 1."""
    if isinstance(records, Mapping):
        mapping = resolver.find_mapping(tuple(dict.fromkeys(map(str, records))))
        roles = mapping.get_flat_roles() if mapping else None
        time_names = [name for name in records if roles and roles.get(str(name)) == "time"]
        columns = _convert_columns({**records, **{name: _convert_to_unix_times(records[name]) for name in time_names}})
        if mapping and roles and all(_SCALAR_TYPES.issuperset(map(type, column)) for column in columns.values()):
            by_role = {role: _sanitize_column(columns[name]) for name, role in roles.items()}
            raw_posts = map(
                RawPost, *(by_role.get(role, repeat(None)) for role in RawPost.__struct_fields__), strict=False
            )
            yield from zip(count(1), repeat(mapping.format), raw_posts)
            return
        records = columns
    extractor = JsonRecordExtractor(resolver, report)
    for row_number, record in enumerate(iter_json_rows(records), 1):
        yield from extractor.extract_entries(row_number, record)


def iter_json_rows(records: RecordSource) -> Iterator[Any]:
    """Yield each row of `records` in JSON's types."""
    if not isinstance(records, Mapping):
        return map(_convert_to_json, records)
    columns = _convert_columns(records)
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def iter_parquet_rows(file: IO[bytes], guard: CompressionRatioGuard) -> Iterator[dict[str, Any]]:
    """Yield the rows of the seekable `file`. Its uncompressed size counts towards the ratio in `guard`."""
    import pyarrow as pa  # The import takes longer than most commands.
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(file)
        guard.check_ratio(sum(parquet.metadata.row_group(i).total_byte_size for i in range(parquet.num_row_groups)))
        schema = pa.schema(  # `datetime` has no nanoseconds.
            field.with_type(pa.timestamp("us", field.type.tz)) if pa.types.is_timestamp(field.type) else field
            for field in parquet.schema_arrow
        )
        for batch in parquet.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
            yield from batch.cast(schema, safe=False).to_pylist()
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise BadInput(f"The Parquet file is truncated or corrupt ({error}).") from None


def _convert_columns(columns: Mapping[Any, Iterable[Any]]) -> dict[str, list[Any]]:
    converted = {str(name): _convert_column(column) for name, column in columns.items()}
    if len(set(map(len, converted.values()))) > 1:
        raise BadInput("The columns differ in length.")
    return converted


def _convert_to_unix_times(column: Any) -> Any:
    """Return a pandas `column` of valid times with a zone as Unix times, which need no parsing, or else unchanged."""
    if getattr(getattr(column, "dtype", None), "tz", None) is None:
        return column
    times = column.to_numpy("datetime64[us]").astype(np.int64) / 1e6
    return times.tolist() if ((times >= MIN_TIMESTAMP) & (times < MAX_TIMESTAMP)).all() else column


def _convert_column(column: Any) -> list[Any]:
    if hasattr(column, "factorize") and column.dtype.kind == "M":  # pandas is slow to create each `Timestamp`.
        codes, distinct = column.factorize()
        times = [*map(_convert_to_json, distinct.to_pydatetime()), None]  # The code of a missing value is -1.
        return [times[code] for code in codes.tolist()]
    values = (
        column.to_list() if hasattr(column, "to_list") else column.values() if isinstance(column, Mapping) else column
    )
    return [
        value if type(value) in _SCALAR_TYPES and value == value else _convert_to_json(value)  # Only NaN differs.
        for value in values
    ]


def _sanitize_column(values: list[Any]) -> list[Any]:
    try:
        if b"\0" not in "".join([value for value in values if type(value) is str]).encode():
            return values
    except UnicodeError:
        pass
    return [sanitize_text(value) if type(value) is str else value for value in values]


def _convert_to_json(value: Any) -> Any:
    """Return `value` in JSON's types. NaN, NaT and pandas' NA become None, and dates become ISO 8601."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if type(value) is datetime:
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(name): _convert_to_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    if type(value).__name__ in _MISSING_TYPE_NAMES:
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        return _convert_to_json(value.astype("datetime64[us]").item())
    if isinstance(value, np.generic | np.ndarray):
        return _convert_to_json(value.tolist())
    if isinstance(value, bytes):  # Some Parquet writers store UTF-8 text without the string annotation.
        with suppress(UnicodeError):
            return value.decode()
        return None
    return str(value)
