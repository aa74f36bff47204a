"""Results that the Store moves, and that stay while they are lent."""

import headrace as hr
import numpy as np
import pyarrow as pa
import pytest
from oracle import assert_same_table
from samples import every_type
from stores import NOTHING, counting

pytestmark = pytest.mark.usefixtures("empty_store")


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
