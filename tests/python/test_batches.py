import gc
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_same_table
from samples import every_type


def numbers(batches):
    return [batch["row"].to_numpy().tolist() for batch in batches]


def flat(lists):
    return [value for values in lists for value in values]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "a.parquet"
    pq.write_table(every_type(600), path, row_group_size=70, max_rows_per_page=20)
    return pq.read_table(path), path


@given(
    size=st.integers(20, 700),
    shuffle=st.booleans(),
    window=st.sampled_from([None, 1, 150]),
    in_memory=st.booleans(),
    selected=st.booleans(),
)
def test_batches_hold_whole_rows(stored, device, size, shuffle, window, in_memory, selected):
    table, path = stored
    data = hr.scan(table if in_memory else path)
    data = data.split(0.3)[0] if selected else data
    batches = list(data.batches(size, shuffle=shuffle, window=window, device=device))
    assert all(len(batch) == size and batch.device.startswith(device) for batch in batches[:-1])
    order = flat(numbers(batches))
    in_order = data.to_table("row", "cpu")["row"].to_numpy().tolist()
    assert sorted(order) == in_order
    assert (order != in_order) == shuffle
    for batch in (batches[0], batches[-1]):
        assert_same_table(batch.to_arrow(), table.take(batch["row"].to_arrow()))


@given(
    rows=st.integers(0, 60),
    size=st.integers(1, 12),
    world=st.integers(1, 7),
    shuffle=st.booleans(),
    mode=st.sampled_from(["default", "exact", "drop_last"]),
)
def test_ranks_share_the_rows_in_equal_steps(rows, size, world, shuffle, mode):
    data = hr.scan({"row": np.arange(rows)})
    options = {"shuffle": shuffle, "world_size": world, "window": 9, "device": "cpu"}
    options |= {} if mode == "default" else {mode: True}
    iterators = [data.batches(size, rank=rank, **options) for rank in range(world)]
    lengths = [len(each) for each in iterators]
    ranks = [numbers(each) for each in iterators]
    assert lengths == [len(each) for each in ranks]
    sizes = {len(batch) for batch in flat(ranks)}
    seen = sorted(flat(flat(ranks)))
    assert all(0 < each <= size for each in sizes)
    if mode == "drop_last":
        assert sizes <= {size}
        assert len(set(seen)) == len(seen) == rows // world // size * size * world
    elif mode == "exact" or (size > 1 and rows >= world):
        assert seen == list(range(rows))
    else:
        assert set(seen) == set(range(rows))
    assert len(set(lengths)) == 1 or (mode == "exact" and (size == 1 or rows < world))


def test_the_order_depends_on_seed_and_epoch_alone(stored, device):
    data = hr.scan(stored[1])

    def order(columns="row", device="cpu", **options):
        return flat(numbers(data.batches(32, columns, shuffle=True, device=device, **options)))

    first = order()
    with hr.limits(threads=1, fragment=500):
        assert order(None, device) == first
    assert len({tuple(first), tuple(order(seed=1)), tuple(order(epoch=1))}) == 3
    assert abs(np.corrcoef(first, range(600))[0, 1]) < 0.15
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.15


def test_one_giant_row_group_is_shuffled_in_parts(write, device):
    rows = 4_300_000
    data = hr.scan(write({"row": np.arange(rows, dtype="i4")}, row_group_size=rows))
    starts = set()
    for epoch in range(4):
        batches = data.batches(1 << 18, shuffle=True, epoch=epoch, window=1, device=device)
        order = np.concatenate([batch["row"].to_numpy() for batch in batches])
        assert (np.bincount(order) == 1).all()
        starts.add(order[0] >> 20)
    assert len(starts) > 1


@pytest.mark.parametrize("taken", [0, 3, 7, 10])
def test_resuming_gives_the_rest(stored, taken):
    data = hr.scan(stored[1])
    options = {"shuffle": True, "rank": 1, "world_size": 2, "window": 100, "device": "cpu"}
    batches = data.batches(32, "row", seed=5, epoch=2, **options)
    assert len(list(islice(batches, taken))) == taken
    state = json.loads(json.dumps(batches.state()))
    assert numbers(data.batches(32, "row", resume=state, **options)) == numbers(batches)
    with pytest.raises(hr.UsageError, match="saved with other data, or another batch size"):
        data.batches(33, "row", resume=state, **options)


def test_kept_batches_are_never_overwritten(device):
    data = hr.scan(np.arange(600_000).reshape(-1, 2))
    kept = list(islice(data.batches(1000, window=1, shuffle=True, device=device), 0, None, 70))
    for batch in kept:
        assert (batch["1"].to_numpy() == batch["0"].to_numpy() + 1).all()
    assert len({batch["0"].to_numpy()[0] for batch in kept}) == len(kept) == 5


def test_damage_is_an_error_and_not_the_end(write, device):
    path = write({"row": np.arange(1000)})
    batches = hr.scan(path).batches(10, device=device)
    path.write_bytes(b"")
    for _ in range(2):
        with pytest.raises(hr.DataError, match="has changed"):
            next(batches)


def test_an_abandoned_iterator_leaves_no_threads(stored):
    def threads():
        gc.collect()
        return len(list(Path("/proc/self/task").iterdir()))

    next(hr.scan(stored[1]).batches(1, window=1, device="cpu"))
    before = threads()
    for _ in range(5):
        next(hr.scan(stored[1]).batches(1, window=1, device="cpu"))
    assert threads() <= before


def test_exit_with_work_in_flight(device):
    code = (
        "import headrace as hr, numpy as np;"
        f"b = hr.scan(np.ones((3_000_000, 8))).batches(64, device='{device}'); kept = next(b)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch size must be from 1"),
        ({"batch_size": 1.5}, "batch size must be a whole number"),
        ({"batch_size": 1, "rank": 2, "world_size": 2}, "no rank 2 in a world of 2"),
        ({"batch_size": 1, "columns": "y"}, 'no column "y"'),
        ({"batch_size": 1, "resume": {}}, "not the saved state"),
    ],
)
def test_a_wrong_call_fails_at_once(options, message):
    with pytest.raises(hr.UsageError, match=message):
        hr.scan(pa.table({"x": [1]})).batches(**options, device="cpu")


def test_threads_may_share_an_iterator():
    batches = hr.scan({"row": np.arange(600)}).batches(1, window=9, shuffle=True, device="cpu")
    with ThreadPoolExecutor(4) as pool:
        assert sorted(flat(flat(pool.map(numbers, [batches] * 4)))) == list(range(600))
