import headrace as hr
import numpy as np
import pyarrow.parquet as pq
from oracle import as_matrix, assert_same_table, matrix_columns


def test_equals_pyarrow(public_parquet, device):
    expected = pq.read_table(public_parquet)
    data = hr.scan(public_parquet)
    table = data.to_table(device=device).to_arrow()
    assert_same_table(table, expected)
    assert table.schema == data.schema

    numeric = matrix_columns(expected)
    matrix = data.to_matrix(numeric, "float64", device).to_numpy()
    np.testing.assert_array_equal(matrix, as_matrix(expected.select(numeric), "float64"))
