import gc
from itertools import pairwise

import headrace as hr
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import as_matrix, assert_same_table, matrix_columns
from samples import every_type

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8"]
LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1],
    "stepped": lambda a: a[::2, ::3],
    "inner": lambda a: a[1:, 1:],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
}


@given(
    rows=st.integers(1, 3000),
    columns=st.integers(2, 40),
    dtype=st.sampled_from(DTYPES),
    layout=st.sampled_from(sorted(LAYOUTS)),
    result=st.sampled_from(["float32", "float64"]),
    fragment=st.sampled_from([None, 10_000, 100_000]),
)
def test_an_array_of_any_type_and_layout(device, rows, columns, dtype, layout, result, fragment):
    values = np.random.default_rng(rows).random((rows, columns)) * 120
    array = LAYOUTS[layout]((values > 60 if dtype == "?" else values).astype(dtype))
    data = hr.scan(array)
    with hr.limits(fragment=fragment):
        matrix = data.to_matrix(dtype=result, device=device).to_numpy()
        table = data.to_table(device=device).to_arrow()
    np.testing.assert_array_equal(matrix, array.astype(result))
    native = array.astype(array.dtype.newbyteorder("="))
    assert_same_table(table, pa.table({str(i): column for i, column in enumerate(native.T)}))


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_longer_than_the_ring(device, order):
    array = np.random.default_rng(0).random((150_001, 23)).copy(order)
    wanted = [*range(2, 20), 0]
    matrix = hr.scan(array).to_matrix([str(i) for i in wanted], device=device).to_numpy()
    np.testing.assert_array_equal(matrix, array[:, wanted].astype("float32"))


def pandas_frame():
    return pd.DataFrame(
        {
            "real": [1.5, np.nan, -0.0, 4.0],
            "count": np.array([1, 2, 3, 4], np.uint8),
            "flag": [True, False, True, True],
            "id": pd.array([2**53 + 1, None, 3, 4], "Int64"),
            "maybe": pd.array([True, None, False, True], "boolean"),
            "arrow": pd.array([1.0, None, 2.0, 3.0], "float32[pyarrow]"),
            "when": pd.to_datetime(["2024-01-31", None, "1969-12-31", "2000-01-01"]),
            "zoned": pd.to_datetime(["2024-01-31", None, "1969-12-31", "2000-01-01"], utc=True),
            "span": pd.to_timedelta([1, None, 3, 4], "s"),
            "level": pd.Categorical([10, 30, None, 10]),
            "city": pd.Categorical(["b", None, "a", "b"]),
            "text": ["x", None, "é", ""],
            "objects": pd.Series(["x", np.nan, "y", None], dtype=object),
        },
        index=[7, 5, 3, 1],
    )


def test_each_kind_of_pandas_column(device):
    frame = pandas_frame()
    expected = pa.Table.from_pandas(frame, preserve_index=False)
    data = hr.scan(frame)
    assert_same_table(data.to_table(device=device).to_arrow(), expected)
    numeric = matrix_columns(expected)
    matrix = data.to_matrix([*numeric, "level"], "float64", device).to_numpy()
    np.testing.assert_array_equal(matrix[:, :-1], as_matrix(expected.select(numeric), "float64"))
    np.testing.assert_array_equal(matrix[:, -1], [10, 30, np.nan, 10])
    narrow = data.to_matrix(numeric, device=device).to_numpy()
    np.testing.assert_array_equal(narrow, as_matrix(expected.select(numeric)))


def test_a_polars_frame():
    import polars as pl

    frame = pl.from_arrow(every_type(300).drop(["half", "map", "fixed"]))
    frame = pl.concat([frame, frame.slice(5)], rechunk=False)
    assert_same_table(hr.scan(frame).to_table(device="cpu").to_arrow(), frame.to_arrow())
    assert hr.scan(frame["real"]).to_matrix(device="cpu").shape == (595, 1)


@given(
    st.integers(0, 700), st.lists(st.integers(0, 700), max_size=4), st.sampled_from([None, 9000])
)
def test_all_arrow_types_in_any_chunks(device, rows, cuts, fragment):
    whole = every_type(rows + 3, rows).slice(3)
    ends = [0, *sorted(min(cut, rows) for cut in cuts), rows]
    table = pa.concat_tables([whole.slice(a, b - a) for a, b in pairwise(ends)])
    with hr.limits(fragment=fragment):
        loaded = hr.scan(table).to_table(device=device)
        numeric = matrix_columns(table)
        matrix = hr.scan(table).to_matrix(numeric, device=device).to_numpy()
    assert_same_table(loaded.to_arrow(), table)
    np.testing.assert_array_equal(matrix, as_matrix(table.select(numeric)))
    chosen = np.random.default_rng(rows).integers(0, max(rows, 1), 2 * rows)
    assert_same_table(loaded.take(chosen).to_arrow(), table.take(chosen))
    parts = [loaded, *hr.scan(table).batches(rows // 2 + 1, device=device), loaded[1::2]]
    assert_same_table(hr.concat(parts).to_arrow(), pa.concat_tables([table, table, table[1::2]]))


def test_rare_arrow_types(device):
    union = pa.UnionArray.from_sparse(
        pa.array([0, 1, 0], pa.int8()), [pa.array([1, 2, 3]), pa.array([0.5, 1.5, 2.5])]
    )
    table = pa.table(
        {
            "view": pa.array(["a", None, "a text of over twelve bytes"], pa.string_view()),
            "lists": pa.array([[1], None, [2, 3]], pa.list_view(pa.int8())),
            "runs": pa.RunEndEncodedArray.from_arrays([2, 3], ["x", None]),
            "union": union,
            "uuid": pa.array([b"0" * 16, None, b"1" * 16], pa.uuid()),
            "wide": pa.array([1, None, 3], pa.decimal256(50, 1)),
            "months": pa.array([(1, 2, 3), None, (4, 5, 6)], pa.month_day_nano_interval()),
            "nulls": pa.DictionaryArray.from_arrays([0, 1, None], [None, "v"]),
        }
    )
    with hr.limits(fragment=1):
        loaded = hr.scan(table).to_table(device=device)
    assert loaded.to_arrow().to_pylist() == table.to_pylist()
    assert loaded.take([2, 0]).to_arrow().to_pylist() == table.to_pylist()[::-2]
    assert hr.concat([loaded, loaded]).to_arrow().to_pylist() == table.to_pylist() * 2
    with pytest.raises(hr.UsageError, match="table 1 has 1 columns and the first"):
        hr.concat([loaded, hr.scan({"x": [1]}).to_table(device=device)])
    with pytest.raises(hr.UsageError, match="no row 3 in a table of 3 rows"):
        loaded.take([3])


def test_memory_maps_masks_and_records(tmp_path, device):
    values = np.arange(12.0).reshape(4, 3)
    np.save(tmp_path / "x.npy", values)
    data = hr.scan(np.load(tmp_path / "x.npy", mmap_mode="r"), feature_names=["a", "b", "c"])
    gc.collect()
    assert data.to_matrix(["c", "a"], device=device).to_numpy().tolist() == values[:, ::-2].tolist()

    masked = hr.scan(np.ma.masked_equal(values, 4)).to_matrix(device=device).to_numpy()
    np.testing.assert_array_equal(masked, np.where(values == 4, np.nan, values))
    records = np.array([(1, 2.5, "ab"), (3, 4.5, "c")], [("a", "i1"), ("b", "f8"), ("c", "U2")])
    loaded = hr.scan(records).to_table(device=device).to_arrow()
    assert loaded.to_pydict() == {"a": [1, 3], "b": [2.5, 4.5], "c": ["ab", "c"]}


def test_embeddings_become_columns(write, device):
    lists = [[1, 2], None, [3, None]]
    expected = [[1, 2, 7], [np.nan, np.nan, 8], [3, np.nan, 9]]
    sources = [
        pa.table({"e": pa.array(lists, pa.list_(pa.float64(), 2)), "x": [7, 8, 9]}),
        pd.DataFrame({"e": lists, "x": [7, 8, 9]}),
        write({"e": lists, "x": [7, 8, 9]}),
    ]
    for source in sources:
        data = hr.scan(source)
        assert data.matrix_names() == ["e_0", "e_1", "x"]
        np.testing.assert_array_equal(data.to_matrix(device=device).to_numpy(), expected)
    with pytest.raises(hr.DataError, match='"e", row 2: the list has 1 values, the first one 2'):
        hr.scan({"e": [[1, 2], None, [3]]}).to_matrix(device=device)


def test_a_bad_column_fails_only_when_it_is_used():
    frame = pd.DataFrame([[1, "a", 2, 3], [4, 5.5, 5, 6]], columns=["x", "mixed", "twin", "twin"])
    data = hr.scan(frame)
    assert data.to_matrix("x", device="cpu").to_numpy().tolist() == [[1], [4]]
    with pytest.raises(hr.DataError, match='"mixed": its values have no one Arrow type'):
        data.to_table("mixed", "cpu")
    with pytest.raises(hr.DataError, match='"twin": two columns have this name'):
        data.to_table("twin", "cpu")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.zeros((2, 2, 2)), {}, r"not the shape \(2, 2, 2\)"),
        (np.zeros((2, 3)), {"feature_names": ["a"]}, "1 feature names are given for 3 columns"),
        ({"a": [1, 2], "b": [1]}, {}, "'b' has 1 rows, and the first has 2"),
        (np.zeros(2), {"delimiter": ";"}, "delimiter is for files"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(hr.UsageError, match=message):
        hr.scan(source, **options)


def test_a_stream_is_read_once_and_kept(device):
    table = every_type(100)
    data = hr.scan(pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(30))))
    for _ in range(2):
        assert_same_table(data.to_table(device=device).to_arrow(), table)


def test_a_used_up_stream_is_not_an_empty_dataset():
    stream = pa.table({"x": [1]}).to_reader()
    assert len(hr.scan(stream)) == 1
    with pytest.raises(hr.UsageError, match="has been read already"):
        hr.scan(stream)


def test_a_stream_that_fails_is_never_a_short_dataset():
    def batches():
        yield pa.record_batch({"x": [1, 2]})
        raise OSError("the line went dead")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
    with pytest.raises(hr.DataError, match=r"failed after 2 rows: .*the line went dead"):
        hr.scan(stream)


@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "float16", "int64", "bool"])
def test_tensors_by_dlpack(device, dtype):
    import torch

    values = torch.arange(7000, device=device).reshape(700, 10) % 200
    for tensor in (values.to(getattr(torch, dtype)), values.to(getattr(torch, dtype)).T[1:, ::2]):
        expected = tensor.float().cpu().numpy()
        data = hr.scan(tensor)
        for target in {device, "cpu"}:
            np.testing.assert_array_equal(data.to_matrix(device=target).to_numpy(), expected)
        column = data.to_table(device=device)["3"].to_numpy()
        np.testing.assert_array_equal(column.astype("float32"), expected[:, 3])


def test_columns_that_arrow_does_not_take_as_they_are():
    import polars as pl

    columns = {
        "bins": pd.cut(pd.Series([1, 9]), [0, 5, 10]),
        "sparse": pd.Series([0, 2], dtype="Sparse[int64]"),
        "minutes": np.array([0, 1], "datetime64[m]"),
        "text": ["x", np.nan],
        "objects": pl.Series([object(), object()]),
        "complex": np.zeros((2, 2), complex),
    }
    data = hr.scan(columns)
    loaded = data.to_table(list(columns)[:4], "cpu").to_arrow().to_pylist()[1]
    assert loaded == {
        "bins": "(5, 10]",
        "sparse": 2,
        "minutes": pd.Timestamp(60, unit="s"),
        "text": None,
    }
    with pytest.raises(hr.DataError, match="Python objects"):
        data.to_table("objects", "cpu")
    with pytest.raises(hr.UsageError, match="'a' is a dict"):
        hr.scan({"a": {0: 5}})


def test_text_does_not_keep_the_numbers_beside_it_twice(device):
    numbers = np.zeros((40, 400_000))
    data = hr.scan({**dict(enumerate(numbers)), "text": ["a", None] * 200_000})
    with hr.limits(fragment="4MB", threads=1):
        data.split(0.01)[0].to_table(device=device)
        assert hr.last_report().peak_bytes < numbers.nbytes * 1.7
        data.to_table(device=device)
        assert hr.last_report().peak_bytes < numbers.nbytes * 1.7
