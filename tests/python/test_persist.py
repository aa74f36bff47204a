"""Datasets that live in the Store: persisted ones, long streams and unpacked CSV."""

import gzip
import sys

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import as_matrix, assert_same_table, matrix_columns
from samples import every_type
from stores import assert_has, counting, rows_of

pytestmark = pytest.mark.usefixtures("empty_store")


@settings(max_examples=min(settings().max_examples, 40))
@given(
    rows=st.integers(0, 3000),
    tier=st.sampled_from(["home", "lower", "disk"]),
    written=st.sampled_from([None, 20_000]),
    read=st.sampled_from([None, 7_000]),
    reader=st.sampled_from(["same", "cpu"]),
)
def test_every_type_comes_back_from_every_tier(device, rows, tier, written, read, reader):
    table = every_type(rows, rows)
    with hr.limits(fragment=written):
        kept = hr.scan(table).persist(device=device)
    for home in {"home": [], "lower": [device], "disk": [device, "cpu"]}[tier]:
        hr.make_room(device=home)
    reader = device if reader == "same" else reader
    numbers = matrix_columns(table)
    with hr.limits(fragment=read):
        matrix = kept.to_matrix([*numbers, "vector"], device=reader).to_numpy()
        assert_same_table(kept.to_table(device=reader).to_arrow(), table)
    np.testing.assert_array_equal(matrix[:, :-3], as_matrix(table.select(numbers)))
    np.testing.assert_array_equal(matrix[:, -3:].ravel(), pc.list_flatten(table["vector"]))


def test_long_text_is_read_in_cuts(device, spill):
    table = pa.table({"text": [f"{i:0300}" for i in range(40_000)], "row": np.arange(40_000)})
    with hr.limits(spill_dir=spill):
        kept = hr.scan(table).persist(device=device)
    hr.make_room(device="cpu")
    with hr.limits(host="1MB"):
        assert_same_table(kept.to_table(device=device).to_arrow(), table)


def test_repeated_text_is_kept_as_a_dictionary(device):
    table = pa.table({"city": ["Rio de Janeiro", None, "Oslo"] * 400_000})
    kept = hr.scan(table).persist(device=device)
    assert hr.stored().host < 5 * len(table)
    assert kept.categories()["city"].to_pylist() == ["Oslo", "Rio de Janeiro"]
    assert_same_table(kept.to_table(device=device).to_arrow(), table)


def test_a_persisted_dataset_does_not_need_its_files(write, device):
    table = every_type(5000)
    path = write(table, row_group_size=700)
    data = hr.scan(path)
    order = rows_of(data.batches(300, "row", shuffle=True, window=1000, device=device))
    folds = [valid.to_table("row", "cpu").to_arrow() for _, valid in data.folds(3, by="small")]
    categories = data.categories(["kind"])
    with hr.limits(host="1MB"):
        kept = data.persist(device=device)
    path.unlink()

    assert kept.files == [path]
    assert rows_of(kept.batches(300, "row", shuffle=True, window=1000, device=device)) == order
    assert [v.to_table("row", device).to_arrow() for _, v in kept.folds(3, by="small")] == folds
    assert hr.last_report().bytes_read == 0
    assert [route.name for route in hr.last_report().routes] == ["the Store"]
    assert kept.categories(["kind"]) == categories
    assert len(kept.filter(pc.field("row") < 10)) == 10
    with pytest.raises(hr.DataError, match=r'data\.parquet.*"list".*row \d+'):
        kept.to_matrix("list", device=device)


def test_persisting_copies_chosen_columns_and_lets_the_source_go(device):
    array = counting(4)
    users = sys.getrefcount(array)
    kept = hr.scan(array).persist(["3", "1"], device)
    expected = array[:, [3, 1]]
    array[:] = 0
    assert sys.getrefcount(array) == users
    np.asarray(kept.to_matrix(device=device).to_numpy())[:] = 1
    assert_has(kept, expected, device)
    with pytest.raises(hr.UsageError, match='no column "0"'):
        kept.to_table("0")


def test_a_long_stream_goes_to_the_store(device, spill):
    table = pa.concat_tables([every_type(2000)] * 20).set_column(0, "row", [np.arange(40_000)])
    order = rows_of(hr.scan(table).batches(999, "row", shuffle=True, window=5000, device=device))
    with hr.limits(host="2MB", spill_dir=spill):
        data = hr.scan(table.to_reader(777))
    assert hr.stored().host <= 2e6 < hr.stored().disk
    assert_same_table(data.to_table(device=device).to_arrow(), table)
    assert rows_of(data.batches(999, "row", shuffle=True, window=5000, device=device)) == order


def test_compressed_csv_is_unpacked_into_the_store(tmp_path, spill):
    path = tmp_path / "rows.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" + b"".join(b"%d,1\n" % i for i in range(10**6)), 1))
    with hr.limits(host="4MB", spill_dir=spill):
        data = hr.scan(path)
    assert hr.stored().disk > 4e6
    np.testing.assert_array_equal(data.to_table("a", "cpu")["a"].to_numpy(), np.arange(10**6))
    data = data.persist("b", "cpu")
    assert (hr.stored().disk, len(data)) == (0, 10**6)


def test_a_stored_stream_may_have_unusable_columns():
    table = pa.table([np.arange(10**6)] * 3, names=["a", "a", "b"])
    with hr.limits(host="4MB"):
        data = hr.scan(table.to_reader(10**5))
    assert data.column_names == ["a", "b"]
    assert data.to_table("b", "cpu").to_arrow() == table.select([2])
    with pytest.raises(hr.DataError, match="two columns have this name"):
        data.to_table("a", "cpu")
