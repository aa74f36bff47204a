"""What pyarrow and NumPy say that Headrace's results must be."""

import numpy as np
import pyarrow as pa

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def widened(kind):
    def field(child):
        return child.with_type(widened(child.type))

    if pa.types.is_string(kind):
        return pa.large_string()
    if pa.types.is_binary(kind):
        return pa.large_binary()
    if pa.types.is_map(kind):
        return pa.map_(field(kind.key_field), field(kind.item_field))
    if pa.types.is_list(kind):
        return pa.large_list(field(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(field(kind.value_field), kind.list_size)
    if pa.types.is_struct(kind):
        return pa.struct([field(child) for child in kind])
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), widened(kind.value_type))
    return kind


def assert_same_table(actual, expected):
    """Floats are compared bit for bit, so NaN equals NaN and the zeros differ."""
    actual.validate(full=True)
    assert actual.column_names == expected.column_names
    assert len(actual) == len(expected)
    for name in expected.column_names:
        ours, theirs = actual[name].combine_chunks(), expected[name].combine_chunks()
        assert ours.type == widened(theirs.type), name
        assert ours.null_count == theirs.null_count, name
        theirs = theirs.cast(ours.type)
        if pa.types.is_floating(ours.type):
            bits = pa.type_for_alias(f"int{ours.type.bit_width}")
            ours, theirs = ours.view(bits), theirs.view(bits)
        if pa.types.is_dictionary(ours.type):
            ours, theirs = ours.dictionary_decode(), theirs.dictionary_decode()
        assert ours.equals(theirs), name


def matrix_columns(table):
    tests = (
        pa.types.is_integer,
        pa.types.is_floating,
        pa.types.is_boolean,
        pa.types.is_temporal,
        pa.types.is_decimal,
    )
    return [field.name for field in table.schema if any(test(field.type) for test in tests)]


def _as_numbers(array):
    kind = array.type
    if pa.types.is_temporal(kind):
        ticks = array.view(pa.type_for_alias(f"int{kind.bit_width}")).to_numpy().astype(np.int64)
        if pa.types.is_date32(kind):
            return ticks * 86_400
        per_second = PER_SECOND[getattr(kind, "unit", "ms")]
        whole, rest = np.divmod(ticks, per_second)
        return whole.astype(np.float64) + rest / per_second
    if pa.types.is_decimal(kind):
        array = array.cast(pa.float64())
    return array.to_numpy(zero_copy_only=False)


def as_matrix(table, dtype="float32"):
    matrix = np.full((len(table), table.num_columns), np.nan, dtype)
    for i, column in enumerate(table.columns):
        array = column.combine_chunks()
        valid = array.is_valid().to_numpy(zero_copy_only=False)
        with np.errstate(over="ignore", invalid="ignore"):
            matrix[valid, i] = _as_numbers(array.drop_null()).astype(dtype)
    return matrix
