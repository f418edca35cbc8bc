"""The user's own columns, with one type each over all the files of a pool."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from bertgrams.progress import say_once
from bertgrams.tables import json_value
from bertgrams.text.sentences import without_surrogates

MAX_KEYS = 500  # of a JSON object; with more it is a mapping, whose keys are data
_UNFIT = pa.ArrowException, OverflowError, UnicodeError


def _as_text(name: str, values: Iterable[Any]) -> pa.Array:
    say_once(
        ("as text", name),
        "no one type suits all of the column %r; Parquet and CSV get it as text",
        name,
    )
    texts = (
        own if isinstance(own, str | None) else json.dumps(json_value(own), ensure_ascii=False)
        for own in values
    )
    return pa.array([text and without_surrogates(text) for text in texts], pa.string())


def _is_storable(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind) and not 0 < kind.num_fields <= MAX_KEYS:
        return False
    return all(_is_storable(kind.field(n).type) for n in range(kind.num_fields))


def _truths(value: Any) -> int:
    if isinstance(value, list | dict):
        return sum(map(_truths, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool)


def _array(name: str, values: list[Any]) -> pa.Array:
    try:
        array = pa.array(values)
    except _UNFIT:
        return _as_text(name, values)
    # Arrow takes `true` among decimals for 1.0.
    lossy = "double" in str(array.type) and _truths(values) != _truths(array.to_pylist())
    return array if _is_storable(array.type) and not lossy else _as_text(name, values)


def table_of(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: _array(name, [row.get(name) for row in rows]) for name in names})


def _widened(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    pair = pa.table([pa.chunked_array([], kind)], ["x"]), pa.table([column], ["x"])
    return pa.concat_tables(pair, promote_options="permissive")[0]


def common_schema(schemas: Sequence[pa.Schema], read: Callable[[int, str], Any]) -> pa.Schema:
    """Types that hold every table's values. `read` gives a column of the n-th table."""
    if all(schema.equals(schemas[0]) for schema in schemas):
        return schemas[0]
    fields = []
    for name in dict.fromkeys(name for schema in schemas for name in schema.names):
        kinds = {n: own.field(name).type for n, own in enumerate(schemas) if name in own.names}
        try:
            alone = [pa.schema({name: kind}) for kind in kinds.values()]
            kind = pa.unify_schemas(alone, promote_options="permissive")[0].type
            for n in (n for n in kinds if kinds[n] != kind):
                _widened(read(n, name), kind)  # a large integer does not fit among decimals
        except _UNFIT:
            kind = pa.string()
        fields.append((name, kind if _is_storable(kind) else pa.string()))
    return pa.schema(fields)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> Any:
        if field.name not in table.schema.names:
            return pa.nulls(len(table), field.type)
        own = table[field.name]
        if own.type == field.type or pa.types.is_null(own.type):
            return own.cast(field.type)
        if field.type == pa.string():
            return _as_text(field.name, own.to_pylist())
        return _widened(own, field.type)

    return pa.table([*map(column, schema)], schema=schema)


def with_wide_categories(table: pa.Table) -> pa.Table:
    """Each file's categories may fit in a byte where those of several files do not."""
    for n, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            wide = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(n, field.with_type(wide), table[n].cast(wide))
    return table


def taken(table: pa.Table, places: list[int]) -> pa.Table:
    try:
        return table.take(pa.array(places, pa.int64()))
    except pa.ArrowNotImplementedError:  # as for views of strings
        return pa.concat_tables([table[:0], *(table[n : n + 1] for n in places)])


def with_columns(table: pa.Table, added: pa.Table) -> pa.Table:
    """Ours give way where the user has a column of the same name."""
    for wanted, column in zip(added.column_names, added.columns, strict=True):
        name = wanted
        while name.casefold() in map(str.casefold, table.column_names):
            name = f"bertgrams_{name}"
        if name != wanted:
            say_once(name, "the pool has a column %r of its own, so ours is %r", wanted, name)
        table = table.append_column(name, column)
    return table
