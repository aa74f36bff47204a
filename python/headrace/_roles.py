"""Which columns are features, and where labels, weights and groups come from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from headrace._arguments import Names, as_names
from headrace._dataset import Dataset, scan
from headrace._errors import DataError, UsageError

type RowValues = Any
"""The name of a column, or a separate object with a value for each row."""

# What pandas and Dask call the row numbers that they save.
_SAVED_INDEX = ("__index_level_", "__null_dask_index__")


def open_values(values: RowValues, role: str) -> str | Dataset | None:
    if values is None or isinstance(values, str):
        return values
    if isinstance(values, int | np.integer):
        raise UsageError(f"the {role} is a column's name or an array, not the number {values}")
    return scan(np.asarray(values) if isinstance(values, list | tuple | range) else values)


def find_values(data: Dataset, values: str | Dataset, role: str) -> tuple[Dataset, str]:
    """The dataset and column that hold them."""
    if isinstance(values, str):
        return data, values
    if len(values.column_names) != 1:
        raise UsageError(f"the {role} must be one column, not {len(values.column_names)}")
    if len(values) != len(data):
        raise UsageError(f"the features have {len(data)} rows, but the {role} has {len(values)}")
    return values, values.column_names[0]


def value_type(data: Dataset, column: str) -> pa.DataType:
    try:
        kind = data.schema_of(column).field(0).type
    except DataError:
        data.matrix_names(column)  # Numbers that no one type holds exactly still make floats.
        return pa.float64()
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def feature_columns(
    data: Dataset, roles: Iterable[object], features: Names | None, drop: Names | None
) -> list[str]:
    """By default all but those that `roles` and `drop` name, and a saved index."""
    dropped = as_names(() if drop is None else drop)
    named = [role for role in roles if isinstance(role, str)]
    known = set(data.column_names)
    for name in (*named, *dropped):
        if name not in known:
            data.schema_of(name)  # Raises, with the nearest names.
    if features is not None:
        return [name for name in as_names(features) if name not in dropped]
    excluded = {*named, *dropped}
    return [
        name
        for name in data.column_names
        if name not in excluded and not name.startswith(_SAVED_INDEX)
    ]
