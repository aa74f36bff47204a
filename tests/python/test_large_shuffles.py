"""Shuffles whose window is larger than their limit."""

import headrace as hr
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_table
from samples import every_type
from stores import counting, rows_of

pytestmark = pytest.mark.usefixtures("empty_store")


@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"rank": 1, "world_size": 3}])
def test_a_window_beyond_the_limit_is_shuffled_into_the_same_order(device, options, spill):
    # The work grows with the square of the buckets, and compute-sanitizer must get through it.
    table = pa.concat_tables([every_type(3001)] * 5 * options.get("world_size", 1))
    table = table.set_column(0, "row", [np.arange(len(table))])
    data = hr.scan(table)
    options = {"shuffle": True, "window": 12_000, "device": device, **options}
    expected = rows_of(data.batches(3000, **options))
    with hr.limits(device="16MB", host="2MB", spill_dir=spill):
        batches = data.batches(3000, **options)
        taken = [next(batches) for _ in range(3)]
        assert "reorder" in hr.last_report().seconds
        taken += data.batches(3000, resume=batches.state(), **options)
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


def test_text_counts_as_what_it_expands_to(write):
    path = write({"url": [f"{i % 50:02000}" for i in range(50_000)]})
    with hr.limits(host="40MB"):
        batches = hr.scan(path).batches(100, shuffle=True, device="cpu")
        assert sum(map(len, batches)) == 50_000
    assert hr.last_report().peak_bytes < 40e6
