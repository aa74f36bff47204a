import datetime
import decimal
import operator

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_same_table
from samples import every_type


def rows_of(data, device="cpu"):
    return data.to_table(device=device).to_arrow().to_pydict()


def test_an_integer_partition_with_a_null_key(tmp_path, device):
    table = pa.table({"x": [1, 2, 3], "day": [3, 10, None], "city": ["a/b c", "é", "é"]})
    pq.write_to_dataset(table, tmp_path, ["day", "city"])
    (tmp_path / "_SUCCESS").touch()
    data = hr.scan(tmp_path)
    assert data.schema.types == [pa.int64(), pa.int32(), pa.large_string()]
    expected = {"x": [2, 1, 3], "day": [10, 3, None], "city": ["é", "a/b c", "é"]}
    assert rows_of(data, device) == expected
    matrix = data.to_matrix(["day", "x"], device=device).to_numpy()
    np.testing.assert_array_equal(matrix, [[10, 2], [3, 1], [np.nan, 3]])
    assert rows_of(hr.scan(tmp_path / "day=*/*/*.parquet")) == expected
    assert rows_of(hr.scan(data.files)) == expected


def test_folders_above_the_named_one_are_not_columns(tmp_path, write):
    path = write({"x": [1]}, "lr=0.1/day=3/a.parquet")
    assert hr.scan(path).column_names == ["x"]
    assert hr.scan(tmp_path / "lr=0.1").column_names == ["x", "day"]


def test_a_files_own_column_comes_before_its_folders(tmp_path, write):
    write({"x": [1], "day": [7]}, "day=3/a.parquet")
    write({"x": [2]}, "day=4/a.parquet")
    assert rows_of(hr.scan(tmp_path)) == {"x": [1, 2], "day": [7, 4]}


def dictionary(values):
    return pa.array(values).dictionary_encode()


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (dictionary(["a", "c"]), dictionary(["a", "b"]), pa.dictionary("int32", "large_string")),
        (dictionary(["a"]), pa.array(["b", None]), pa.large_string()),
        (pa.nulls(2), dictionary(["a"]), pa.dictionary("int32", "large_string")),
        (pa.array([1], "int8"), pa.array([decimal.Decimal("1.25")]), pa.decimal128(5, 2)),
        (pa.array([decimal.Decimal("100.5")]), [decimal.Decimal("0.125")], pa.decimal128(6, 3)),
        (pa.array([[1]], pa.list_(pa.int8())), [[2, None]], pa.large_list(pa.int64())),
        (pa.array([[]]), [["a"]], pa.large_list(pa.large_string())),
        (pa.array([{"a": 1}]), [{"b": 0.5, "a": 2}], pa.struct({"a": "int64", "b": "float64"})),
        ([datetime.date(2024, 1, 2)], [datetime.datetime(2024, 1, 2, 3)], pa.timestamp("us")),
    ],
)
def test_drift_that_loses_nothing_is_merged(tmp_path, write, device, first, second, merged):
    write({"x": first}, "a.parquet")
    write({"x": second}, "b.parquet")
    column = hr.scan(tmp_path).to_table(device=device)["x"].to_arrow()
    column.validate(full=True)
    assert column.type == merged
    expected = [pa.array(part).cast(merged).to_pylist() for part in (first, second)]
    assert column.to_pylist() == expected[0] + expected[1]


def test_dictionaries_become_one(tmp_path, write, device):
    write({"x": dictionary(["a", "c"])}, "a.parquet")
    write({"x": dictionary(["b", None, "a"])}, "b.parquet", use_dictionary=False)
    column = hr.scan(tmp_path).to_table(device=device)["x"].to_arrow()
    assert column.dictionary.to_pylist() == ["a", "c", "b"]
    assert column.indices.to_pylist() == [0, 1, 2, None, 0]


def test_a_filter_does_not_open_other_partitions(tmp_path, write):
    write({"x": [1, 2]}, "day=1/a.parquet")
    write({"x": [3, 4]}, "day=2/a.parquet").write_bytes(b"damaged")
    data = hr.scan(tmp_path, filter=[("day", "<", 2), ("x", "!=", 1)])
    assert rows_of(data) == {"x": [2], "day": [1]}
    assert rows_of(hr.scan(tmp_path, filter=pc.field("day") == 9)) == {"x": [], "day": []}


def test_a_filter_reads_only_the_row_groups_that_may_match(write, device):
    path = write({"t": np.arange(100_000), "x": np.arange(100_000) / 2}, row_group_size=1000)
    for condition in (pc.field("t") >= 99_500, pc.field("t").isin([99_500, 99_700])):
        data = hr.scan(path, filter=condition)
        assert hr.last_report().bytes_read < path.stat().st_size / 100
        assert data.to_matrix("x", device=device).to_numpy()[0, 0] == 49_750
        assert hr.last_report().bytes_read < path.stat().st_size / 100


@pytest.fixture(scope="module")
def ordered(tmp_path_factory):
    table = every_type(400)
    odd = [np.nan if i % 9 == 0 else float(i // 50) for i in range(400)]
    table = table.append_column("odd", pa.array(odd))
    table = table.append_column("big", pa.array(np.arange(400, dtype="u8") << np.uint64(55)))
    path = tmp_path_factory.mktemp("ordered") / "a.parquet"
    pq.write_table(table, path, row_group_size=50)
    return pq.read_table(path), path


def comparisons(table):
    names = ["row", "odd", "big", "text", "kind", "when", "day", "price", "small", "flag"]
    operators = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]

    def make(name, row, compare):
        value = table[name][row]
        value = value.value if name == "kind" and value.is_valid else value
        if not value.is_valid:
            return pc.field(name).is_null()
        if compare is None:
            return pc.field(name).isin(pa.array([value.as_py()], value.type))
        return compare(pc.field(name), value)

    simple = st.builds(
        make, st.sampled_from(names), st.integers(0, 399), st.sampled_from([*operators, None])
    )
    return st.recursive(
        simple,
        lambda inner: (
            st.builds(operator.and_, inner, inner)
            | st.builds(operator.or_, inner, inner)
            | st.builds(operator.invert, inner)
        ),
        max_leaves=3,
    )


@given(st.data())
def test_a_filter_gives_pyarrows_rows(ordered, device, drawn):
    table, path = ordered
    condition = drawn.draw(comparisons(table))
    expected = table.filter(condition)
    assert_same_table(hr.scan(path, filter=condition).to_table(device=device).to_arrow(), expected)
    matrix = hr.scan(table, filter=condition).to_matrix(["row", "vector"], device=device)
    assert matrix.to_numpy()[:, 0].tolist() == expected["row"].to_pylist()
    assert matrix.to_numpy()[:, 1:].tolist() == expected["vector"].to_pylist()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ([("y", ">", 1)], 'no column "y"'),
        ([("x", ">", "a")], "cannot be applied"),
        (pc.field("x") + 1, "not true or false"),
        ("x > 1", "is not a filter"),
    ],
)
def test_a_wrong_filter(write, condition, message):
    with pytest.raises(hr.UsageError, match=message):
        hr.scan(write({"x": [1]}), filter=condition)


def test_a_split_is_seeded_exact_and_blind_to_files(write):
    table = pa.table({"row": np.arange(1000), "user": np.arange(1000) * 7 % 93})
    train, valid = hr.scan(table).split(0.2, seed=3)
    held = rows_of(valid)["row"]
    assert len(held) == 200
    assert sorted(held + rows_of(train)["row"]) == list(range(1000))
    assert 400 < np.mean(held) < 600
    assert rows_of(hr.scan(write(table, row_group_size=70)).split(0.2, seed=3)[1])["row"] == held
    assert rows_of(hr.scan(table).split(0.2, seed=4)[1])["row"] != held


@pytest.mark.parametrize("by", ["user", "name"])
def test_splits_and_folds_keep_groups_whole(by):
    users = np.arange(1000) * 7 % 93
    data = hr.scan({"user": users, "name": [f"u{user}" if user else None for user in users]})
    pairs = [data.split(0.2, by=by), *data.folds(5, by=by)]
    for train, valid in pairs:
        assert len(train) + len(valid) == 1000
        assert abs(len(valid) - 200) <= 11
        assert set(rows_of(train)["user"]).isdisjoint(rows_of(valid)["user"])
    held = [user for _, valid in pairs[1:] for user in rows_of(valid)["user"]]
    assert sorted(held) == sorted(users)


def test_a_split_has_no_empty_side():
    data = hr.scan({"user": [1] * 99 + [2], "one": [0] * 100})
    assert sorted(map(len, data.split(0.001, by="user"))) == [1, 99]
    with pytest.raises(hr.UsageError, match=r'2 shares cannot be made of 1 value.s. of "one"'):
        data.split(0.5, by="one")
    with pytest.raises(hr.UsageError, match="between 0 and 1, not 20"):
        data.split(20)


def test_a_pattern_passes_over_side_folders(tmp_path, write):
    write({"x": [1]}, "_kept/day=1/a.parquet")
    write({"x": [2]}, "_kept/_temporary/a.parquet")
    (tmp_path / "_kept/current").symlink_to("day=1")
    assert rows_of(hr.scan(tmp_path / "_kept/*/*.parquet")) == {"x": [1], "day": [1]}


def test_a_delta_table_is_not_taken_for_a_folder(tmp_path, write):
    write({"x": [1]})
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(hr.DataError, match="Delta or Hudi table"):
        hr.scan(tmp_path)


def test_folders_do_not_decide_what_files_know_better(tmp_path, write):
    write({"day": [1, 2], "x": [1, 2]}, "day=1/k=1/a.parquet")
    write({"day": [2, 1], "x": [3, 4], "late": [1, 1]}, "day=2/k=2/a.parquet")
    assert rows_of(hr.scan(tmp_path, filter=[("day", "=", 1)]))["x"] == [1, 4]
    assert len(hr.scan(tmp_path, filter=[("k", "=", 1), ("late", ">", 0)])) == 0


@pytest.mark.parametrize(
    "condition",
    [
        ("price", ">", 1),
        ("price", "=", 1.25),
        ("big", ">", 1e9),
        ("big", ">", 1.5),
        ("huge", "in", [3, 4]),
        ("drifts", ">", 1),
        ("when", ">", "2024-01-01T12:00:00Z"),
        ("when", ">", datetime.datetime.fromisoformat("2024-01-01T12:00:00+01:00")),
        ("dt", ">", datetime.date(2024, 1, 1)),
    ],
)
def test_a_value_need_not_have_the_columns_type(tmp_path, write, condition):
    for day, price, big, huge, drifts in ((1, "1.00", 1, 2**63 + 1, 1), (2, "1.25", 2**60, 3, 1.5)):
        columns = {
            "price": pa.array([decimal.Decimal(price)], pa.decimal128(10, 2)),
            "huge": pa.array([huge], pa.uint64()),
            "when": [datetime.datetime(2024, 1, day, tzinfo=datetime.UTC)],
        }
        write({**columns, "big": [big], "drifts": [drifts]}, f"dt=2024-01-0{day}/a.parquet")
    assert hr.scan(tmp_path, filter=[condition]).categories("dt")["dt"].to_pylist() == [
        "2024-01-02"
    ]


def test_ordered_dictionaries_keep_their_order(tmp_path, write):
    for name, levels in (("a", ["lo", "hi"]), ("b", ["lo", "mid", "hi"])):
        write({"x": pa.DictionaryArray.from_arrays([1, 0], levels, ordered=True)}, name)
    column = hr.scan(tmp_path).to_table(device="cpu")["x"].to_arrow()
    assert column.dictionary.to_pylist() == ["lo", "mid", "hi"]
    assert column.to_pylist() == ["hi", "lo", "mid", "lo"]
