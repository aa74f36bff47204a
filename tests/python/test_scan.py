import subprocess
import sys

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def values(source, device="cpu", column="x"):
    return hr.scan(source).to_table(column, device)[column].to_arrow().to_pylist()


def test_folders_and_patterns_are_sorted_and_lists_are_not(write, tmp_path):
    b, a, c = write({"x": [2]}, "b.pq"), write({"x": [1]}, "a.pq"), write({"x": [3]}, "c/d.pq")
    for side_file in ("_SUCCESS", ".a.pq.crc", "c/_metadata"):
        (tmp_path / side_file).touch()
    assert values(tmp_path) == values(tmp_path / "*") == [1, 2, 3]
    assert values(f"{tmp_path}/?.pq") == [1, 2]
    assert values([c, str(b), a]) == [3, 2, 1]
    assert hr.scan(tmp_path).files == [a, b, c]


def test_a_name_that_looks_like_a_pattern_is_taken_as_it_is(write):
    write({"x": [1]}, "part1.pq")
    assert values(write({"x": [2]}, "part[1].pq")) == [2]


def test_a_dataset_survives_a_change_of_folder(write, tmp_path, monkeypatch):
    write({"x": [1]})
    monkeypatch.chdir(tmp_path)
    data = hr.scan("data.parquet")
    monkeypatch.chdir("/")
    assert values(data) == [1]


def test_what_cannot_be_scanned_says_why(tmp_path):
    with pytest.raises(hr.DataError, match="has no data files"):
        hr.scan(tmp_path)
    with pytest.raises(hr.DataError, match=r"nothing\*: no file or folder matches"):
        hr.scan(tmp_path / "nothing*")
    (tmp_path / "notes.txt").write_text("a,b\n1,2\n")
    with pytest.raises(hr.DataError, match=r"notes\.txt: not a Parquet file"):
        hr.scan(tmp_path)
    with pytest.raises(hr.UsageError, match="not a set"):
        hr.scan(set())


def test_columns_are_matched_by_name_and_missing_ones_are_null(write, tmp_path, device):
    required = pa.schema([pa.field("x", pa.int32(), nullable=False), ("y", pa.float32())])
    write(pa.table({"x": [1], "y": [0.5]}, required), "a.pq")
    write({"s": ["late"], "y": [1.5], "x": pa.array([None], pa.int64())}, "b.pq")
    write({"x": pa.nulls(1)}, "c.pq")
    data = hr.scan(tmp_path)
    assert data.schema == pa.schema({"x": pa.int64(), "y": pa.float64(), "s": pa.large_string()})
    assert data.to_table(device=device).to_arrow().to_pydict() == {
        "x": [1, None, None],
        "y": [0.5, 1.5, None],
        "s": [None, "late", None],
    }
    np.testing.assert_array_equal(
        data.to_matrix(["y", "x"], device=device).to_numpy(),
        [[0.5, 1], [1.5, np.nan], [np.nan, np.nan]],
    )


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        ("int8", "uint8", "int16"),
        ("uint32", "uint64", "uint64"),
        ("uint32", "int8", "int64"),
        ("int8", "halffloat", "float"),
        ("int16", "float", "float"),
        ("halffloat", "float", "float"),
        ("int32", "float", "double"),
    ],
)
def test_numbers_widen_without_loss(write, tmp_path, device, first, second, merged):
    write({"x": pa.array([100]).cast(first)}, "a.pq")
    write({"x": pa.array([101]).cast(second)}, "b.pq")
    assert hr.scan(tmp_path).schema.field("x").type == pa.type_for_alias(merged)
    assert values(tmp_path, device) == [100, 101]


def test_a_clash_names_both_files_and_counts_only_if_selected(write, tmp_path):
    write({"clash": [1], "x": [1]}, "a.pq")
    write({"clash": [0.5], "x": [2]}, "b.pq")
    assert values(tmp_path) == [1, 2]
    with pytest.raises(hr.DataError, match=r'"clash" is int64 in .*a\.pq but double in .*b\.pq'):
        hr.scan(tmp_path).to_table(device="cpu")


def test_times_use_one_unit_across_files(write, tmp_path, device):
    for unit, ticks in (("ms", 1_500), ("ns", 1_500_000_000), ("us", 1_500_000)):
        write({"x": pa.array([ticks], pa.timestamp(unit))}, f"{unit}.pq")
    data = hr.scan(tmp_path)
    times = data.to_table(device=device)["x"].to_arrow()
    assert times == pa.array([1_500_000_000] * 3, pa.timestamp("ns"))
    assert data.to_matrix(device=device).to_numpy().tolist() == [[1.5]] * 3


def test_empty_files_and_row_groups_add_nothing(write, tmp_path, device):
    write({}, "a.pq")
    empty = write({"x": pa.array([], pa.string()), "n": pa.array([], pa.int8())}, "b.pq")
    with pq.ParquetWriter(tmp_path / "c.pq", pa.schema({"x": pa.int64()})) as writer:
        for rows in ([1], [], [2]):
            writer.write_table(pa.table({"x": pa.array(rows, pa.int64())}))
    assert hr.scan(tmp_path).to_table(device=device).to_arrow().to_pydict() == {"x": [1, 2]}

    table = hr.scan(empty).to_table(device=device).to_arrow()
    assert table == pa.schema({"x": pa.large_string(), "n": pa.int8()}).empty_table()
    assert hr.scan(empty).to_matrix("n", device=device).to_numpy().shape == (0, 1)


def test_a_wrong_choice_of_columns_is_named(write):
    data = hr.scan(write({"clicks": [1], "title": ["a"], "price": [2]}))
    with pytest.raises(hr.UsageError, match='no column "clikcs"; the nearest names are "clicks"'):
        data.to_table("clikcs", "cpu")
    with pytest.raises(hr.UsageError, match='"price" is asked for twice'):
        data.to_table(["price", "price"], "cpu")
    with pytest.raises(hr.UsageError, match=r'"title" \(large_string\)'):
        data.to_matrix(device="cpu")
    with pytest.raises(hr.UsageError, match="float32 or float64"):
        data.to_matrix("price", "int8", "cpu")


def test_two_columns_of_one_name_are_refused(write):
    data = hr.scan(write(pa.table([[1], [2], [3]], names=["twin", "twin", "x"])))
    assert values(data) == [3]
    with pytest.raises(hr.DataError, match='two columns are called "twin"'):
        data.to_table(device="cpu")


def test_progress_is_reported_and_can_stop_the_work(write, device):
    data = hr.scan(write({"x": np.arange(1000)}, row_group_size=10))
    seen = []
    with hr.progress(lambda task, done, total: seen.append((done, total))):
        data.to_matrix(device=device)
    assert seen == sorted(seen)
    assert seen[-1] == (1000, 1000)

    def stop(task, done, total):
        if done > 300:
            raise KeyboardInterrupt

    with hr.progress(stop), pytest.raises(KeyboardInterrupt):
        data.to_matrix(device=device)
    assert values(data, device) == list(range(1000))


@pytest.mark.parametrize("size", ["lots", "-1GB", 0, "1e999"])
def test_a_wrong_limit_is_refused(size):
    with pytest.raises(hr.UsageError, match="not a size"), hr.limits(device=size):
        pass


def test_devices(write):
    script = """
import sys, pytest, headrace as hr
assert not {"xgboost", "torch", "cupy", "pandas"} & set(sys.modules)
assert "libcuda.so" not in open("/proc/self/maps").read()
data = hr.scan(sys.argv[1])
assert data.to_matrix().device == "cpu"
with pytest.raises(hr.DeviceError, match="there is no GPU"):
    data.to_matrix(device="cuda")
with pytest.raises(hr.UsageError, match="unknown device"):
    data.to_matrix(device="cuda:x")
"""
    command = ["env", "CUDA_VISIBLE_DEVICES=", sys.executable, "-c", script, write({"x": [1]})]
    assert subprocess.run(command).returncode == 0


def test_a_linked_folder_is_read_once_but_hard_links_are_files(write, tmp_path):
    (tmp_path / "day/copy.pq").hardlink_to(write({"x": [1]}, "day/a.pq"))
    (tmp_path / "latest").symlink_to("day")
    assert values(tmp_path) == values(tmp_path / "*/*.pq") == [1, 1]


def test_a_matrix_takes_integers_in_one_file_and_floats_in_another(write, tmp_path, device):
    write({"x": [2**40], "y": [0]}, "a.pq")
    write({"x": [0.5], "y": [1]}, "b.pq")
    assert hr.scan(tmp_path).to_matrix("x", device=device).to_numpy().tolist() == [[2**40], [0.5]]
    assert hr.xgboost.dmatrix(tmp_path, "y", device=device).num_row() == 2
