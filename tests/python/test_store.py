"""Persisted datasets, and whatever else Headrace keeps, under limits."""

import gc
import gzip
import multiprocessing
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import as_matrix, assert_same_table, matrix_columns
from samples import every_type

NOTHING = hr.Tiers(0, 0, 0)


@pytest.fixture(autouse=True)
def empty_store():
    gc.collect()
    assert hr.stored() == NOTHING


@pytest.fixture
def spill(tmp_path):
    return tmp_path / "spill"


def spill_files(folder, process="self"):
    links = Path(f"/proc/{process}/fd").iterdir()
    return [link for link in links if Path(os.path.realpath(link)).parent == folder]


def counting(megabytes):
    return np.arange(megabytes * 250_000, dtype=np.int32).reshape(-1, 10)


def at_home(device):
    return hr.stored().host if device == "cpu" else hr.stored().gpu


def assert_has(data, array, device):
    np.testing.assert_array_equal(data.to_matrix(None, "f8", device).to_numpy(), array)


def rows_of(batches):
    return [batch["row"].to_numpy().tolist() for batch in batches]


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


def test_datasets_that_total_more_than_the_limits(device, spill):
    array = counting(24)
    with hr.limits(device="32MB", host="32MB", spill_dir=spill):
        all_kept = [hr.scan(array + i).persist(device=device) for i in range(4)]
        assert hr.last_report().peak_disk_bytes > 40e6
        for i in [0, 1, 2, 3, *[3] * 12, 0]:
            assert_has(all_kept[i], array + i, device)
            assert 0 < at_home(device) <= 32e6
            assert hr.stored().host <= 32e6
    # Its limits stay with it.
    assert_has(all_kept[2], array + 2, device)
    assert max(hr.stored().gpu, hr.stored().host) <= 32e6
    del all_kept
    assert (hr.stored(), spill_files(spill)) == (NOTHING, [])


def test_a_limit_moves_down_what_was_kept_before(device, spill):
    array = counting(60)
    kept = hr.scan(array).persist(device=device)
    assert at_home(device) >= 60e6
    with hr.limits(device="20MB", host="20MB", spill_dir=spill):
        hr.scan(array[:5]).to_matrix(device=device)
    assert max(hr.stored().gpu, hr.stored().host) <= 20e6
    assert spill_files(spill)
    assert_has(kept, array, device)
    assert at_home(device) >= 60e6


@pytest.mark.parametrize("kind", ["tensor", "table"])
def test_a_lent_result_stays_put_and_then_moves_again(device, kind, spill):
    import torch

    array = counting(8)[:, :5].copy()
    with hr.limits(spill_dir=spill):
        data = hr.scan(array)
        result = data.to_matrix(device=device) if kind == "tensor" else data.to_table(device=device)

    def borrow():
        return (
            torch.from_dlpack(result)[:, 2] if kind == "tensor" else torch.from_dlpack(result["2"])
        )

    for round_number in range(1, 4):
        lent = borrow()
        hr.make_room(device=device)
        assert hr.stored() == NOTHING
        assert borrow().data_ptr() == lent.data_ptr()
        lent += 1
        del lent
        hr.make_room(device=device)
        if round_number == 2:
            hr.make_room(device="cpu")
        assert (len(result), result.device[:3]) == (len(array), device[:3])
        assert hr.stored().host + hr.stored().disk >= 4e6
        values = result.to_numpy()[:, 2] if kind == "tensor" else result.to_arrow()["2"]
        np.testing.assert_array_equal(values, array[:, 2] + round_number)
        del values


def test_a_moved_table_keeps_every_type(device):
    table = pa.concat_tables([every_type(2000)] * 40)
    result = hr.scan(table).to_table(device=device)
    hr.make_room(device=device)
    assert hr.stored() != NOTHING
    assert_same_table(result.to_arrow(), table)
    assert_same_table(result.take([5, 70_000]).to_arrow(), table.take([5, 70_000]))
    assert hr.stored() == NOTHING


@pytest.mark.gpu
def test_the_cuda_array_interface_pins_for_good():
    import cupy

    result = hr.scan(counting(8)).to_matrix(device="cuda")
    lent = cupy.asarray(result)
    hr.make_room(device="cuda")
    assert hr.stored() == NOTHING
    assert lent[-1, -1] == 1_999_999


@pytest.mark.gpu
@pytest.mark.alone
def test_a_full_gpu_moves_what_is_idle_and_gets_all_back():
    import cupy

    array = counting(400)
    hr.scan(array).to_matrix(device="cuda")
    before = cupy.cuda.runtime.memGetInfo()[0]
    kept = hr.scan(array).persist(device="cuda")
    rest = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - 600_000_000)
    results = [kept.to_matrix(device="cuda") for _ in range(5)]
    assert hr.stored().host >= 1.2e9
    for result in results:
        np.testing.assert_array_equal(cupy.from_dlpack(result)[-2:].get(), array[-2:].astype("f4"))
    lent = cupy.from_dlpack(results[0]), cupy.from_dlpack(results[1])
    with pytest.raises(hr.OutOfMemoryError, match=r"400\.0 MB more are needed"):
        cupy.from_dlpack(results[2])
    del kept, rest, results, result, lent
    assert cupy.cuda.runtime.memGetInfo()[0] > before - 50e6


@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"rank": 1, "world_size": 3}])
def test_a_window_beyond_the_limit_is_shuffled_into_the_same_order(device, options, spill):
    table = pa.concat_tables([every_type(3001)] * 30).set_column(0, "row", [np.arange(90_030)])
    data = hr.scan(table)
    options = {"shuffle": True, "window": 50_000, "device": device, **options}
    expected = rows_of(data.batches(1000, **options))
    with hr.limits(device="16MB", host="2MB", spill_dir=spill):
        batches = data.batches(1000, **options)
        taken = [next(batches) for _ in range(7)]
        assert hr.last_report().peak_disk_bytes > 0
        taken += data.batches(1000, resume=batches.state(), **options)
        batches.close()
    assert rows_of(taken) == expected
    for batch in (taken[0], taken[-1]):
        assert_same_table(batch.to_arrow(), table.take(batch["row"].to_arrow()))


@settings(max_examples=min(settings().max_examples, 30))
@given(
    rows=st.integers(40_000, 41_000),
    size=st.sampled_from([999, 4000, 10_000]),
    rank=st.integers(0, 1),
    drop_last=st.booleans(),
    step=st.integers(0, 1),
)
def test_any_schedule_gives_one_order_under_any_limit(rows, size, rank, drop_last, step):
    data = hr.scan({"row": np.arange(rows), **{f"x{i}": np.zeros(rows) for i in range(9)}})
    options = {"shuffle": True, "rank": rank, "world_size": 2, "drop_last": drop_last}
    batches = data.batches(size, device="cpu", **options)
    state = {**batches.state(), "step": step}
    expected = rows_of(batches)[step:]
    with hr.limits(host="1MB"):
        assert rows_of(data.batches(size, resume=state, device="cpu", **options)) == expected
    assert hr.last_report().peak_disk_bytes > 0


@pytest.mark.parametrize("rank", [0, 1])
def test_a_halved_last_batch_is_shuffled_through_the_store(rank):
    data = hr.scan({"row": np.arange(80_001), **{f"x{i}": np.zeros(80_001) for i in range(9)}})
    options = {"shuffle": True, "rank": rank, "world_size": 2, "device": "cpu"}
    expected = rows_of(data.batches(4000, **options))
    with hr.limits(host="1MB"):
        assert rows_of(data.batches(4000, **options)) == expected


def test_the_loader_shuffles_through_the_store(device):
    array = counting(20)
    loader = hr.torch.Loader(array, 5000, label=array[:, 0] // 10, dtype="f8", device=device)
    expected = [y.tolist() for _, y in loader]
    loader.set_epoch(0)
    with hr.limits(device="16MB", host="8MB"):
        for (x, y), rows in zip(loader, expected, strict=True):
            assert y.tolist() == rows
            np.testing.assert_array_equal(x.cpu(), array[rows])
    assert hr.last_report().peak_disk_bytes > 0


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


def test_what_cannot_fit_is_refused_before_it_is_read(write, device, spill):
    path = write({"x": np.arange(5_000_000)})
    data = hr.scan(path)
    path.unlink()
    message = rf"at least 40\.0 MB, but there is room for .* 3\.0 MB in the spill folder {spill}"
    with (
        hr.limits(device="16MB", host="4MB", disk="3MB", spill_dir=spill),
        pytest.raises(hr.SpillError, match=message),
    ):
        data.persist(device=device)


def test_a_full_spill_folder_loses_nothing(spill):
    array = counting(20)
    with hr.limits(disk="5MB", spill_dir=spill, fragment="1MB"):
        kept = hr.scan(array).persist(device="cpu")
        with pytest.raises(hr.SpillError, match=rf"{spill} is full.*disk limit of 5\.0 MB"):
            hr.make_room(device="cpu")
    assert 0 < hr.stored().disk <= 5e6
    assert_has(kept, array, "cpu")


def test_what_cannot_move_does_not_fail_another_call():
    with hr.limits(disk=0):
        kept = hr.scan(counting(20)).persist(device="cpu")
    with hr.limits(host="4MB"):
        assert_has(kept, counting(20), "cpu")


def test_a_hopeless_allocation_moves_nothing(device):
    kept = hr.scan(counting(8)).persist(device=device)
    before = hr.stored()
    with pytest.raises(hr.OutOfMemoryError):
        hr.scan(np.broadcast_to(np.float32(1), (10**11, 300))).to_matrix(device=device)
    assert (hr.stored(), len(kept)) == (before, 200_000)


def test_spilling_can_be_interrupted():
    def interrupt(task, done, total):
        if task == "Spilling" and done == 2:
            raise KeyboardInterrupt

    with hr.limits(fragment="1MB"):
        kept = hr.scan(counting(8)).persist(device="cpu")
    with hr.progress(interrupt), pytest.raises(KeyboardInterrupt):
        hr.make_room(device="cpu")
    assert 0 < hr.stored().disk < hr.stored().host
    assert_has(kept, counting(8), "cpu")


def test_many_results_share_a_spill_file(spill):
    with hr.limits(spill_dir=spill):
        results = [hr.scan(counting(3)).to_matrix(device="cpu") for _ in range(20)]
    hr.make_room(0, "cpu")
    assert hr.stored() == NOTHING
    hr.make_room(device="cpu")
    assert len(spill_files(spill)) == 1
    del results[1:]
    assert hr.stored().disk == 3e6


def test_text_counts_as_what_it_expands_to(write):
    path = write({"url": [f"{i % 50:02000}" for i in range(50_000)]})
    with hr.limits(host="40MB"):
        batches = hr.scan(path).batches(100, shuffle=True, device="cpu")
        assert sum(map(len, batches)) == 50_000
    assert hr.last_report().peak_bytes < 40e6


def test_a_missing_temporary_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.fspath(tmp_path / "absent"))
    with hr.limits(host="1MB"), pytest.raises(hr.SpillError, match="absent cannot be written"):
        hr.scan(counting(4)).persist(device="cpu")


def test_a_damaged_spill_file_is_an_error(device, spill):
    with hr.limits(device="16MB", host="1MB", spill_dir=spill):
        kept = hr.scan(counting(40)).persist(device=device)
    (path,) = spill_files(spill)
    with path.open("r+b") as file:
        file.seek(12_345)
        file.write(b"damage")
    with pytest.raises(hr.SpillError, match=f"{spill} has a damaged file"):
        kept.to_matrix(device=device)


def test_spill_files_are_private_and_gone_after_a_kill(spill):
    code = (
        "import sys, headrace as hr, numpy as np\n"
        "with hr.limits(host='1MB', spill_dir=sys.argv[1]):\n"
        "    kept = hr.scan(np.ones((10**6, 2))).persist(device='cpu')\n"
        "print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, spill], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        (status,) = (path.stat() for path in spill_files(spill, child.pid))
        child.send_signal(signal.SIGKILL)
    assert (stat.S_IMODE(status.st_mode), status.st_nlink) == (0o600, 0)
    assert status.st_size > 15e6
    assert list(spill.iterdir()) == []


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_and_its_parent_do_not_disturb_each_other(spill):
    array = counting(8)
    fork = multiprocessing.get_context("fork")
    turn = fork.Barrier(2, timeout=60)

    def child():
        turn.wait()
        hr.make_room(device="cpu")
        assert_has(kept[0], array, "cpu")
        assert_has(kept[1], array + 1, "cpu")

    with hr.limits(host="16MB", spill_dir=spill):
        kept = [hr.scan(array + i).persist(device="cpu") for i in range(2)]
        process = fork.Process(target=child)
        process.start()
        kept.pop()
        hr.make_room(device="cpu")
        turn.wait()
        process.join()
        assert process.exitcode == 0
        assert_has(kept[0], array, "cpu")


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"host": 32}, "a host limit is at least 1MB"),
        ({"host": 0}, "not a size"),
        ({"disk": 100}, "a disk limit is at least 1kB"),
        ({"disk": "-1"}, "not a size"),
        ({"spill_dir": "s3://bucket"}, "must be a local folder"),
        ({"spill_dir": "~no-such-user/x"}, "cannot be used"),
        ({"spill_dir": __file__}, "is not one"),
    ],
)
def test_wrong_limits(limits, message):
    with pytest.raises(hr.UsageError, match=message), hr.limits(**limits):
        pass
