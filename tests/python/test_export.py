import ctypes
import gc

import headrace as hr
import numpy as np
import pyarrow as pa
import pytest

ROWS = 100_000
EXPECTED = np.arange(2 * ROWS, dtype=np.float32).reshape(ROWS, 2)


@pytest.fixture
def data(write):
    return hr.scan(
        write(
            {
                "a": EXPECTED[:, 0],
                "b": EXPECTED[:, 1],
                "id": pa.array([2**53 + 1, None] * (ROWS // 2)),
                "name": ["x", "yz"] * (ROWS // 2),
            }
        )
    )


class ArrowArray(ctypes.Structure):
    pass


ArrowArray._fields_ = [
    *[(name, ctypes.c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")],
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(ArrowArray))),
    *[(name, ctypes.c_void_p) for name in ("dictionary", "release", "private_data")],
]


class ArrowDeviceArray(ctypes.Structure):
    _fields_ = (
        ("array", ArrowArray),
        ("device_id", ctypes.c_int64),
        ("device_type", ctypes.c_int32),
        ("sync_event", ctypes.c_void_p),
        ("reserved", ctypes.c_int64 * 3),
    )


class ArrowDeviceArrayStream(ctypes.Structure):
    _fields_ = (
        ("device_type", ctypes.c_int32),
        ("get_schema", ctypes.c_void_p),
        ("get_next", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)),
    )


def contents(capsule, name, structure):
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return structure.from_address(
        get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    )


def test_numpy_shares_a_host_matrix_and_keeps_it_alive(data):
    tensor = data.to_matrix(["a", "b"], device="cpu")
    array = np.from_dlpack(tensor)
    assert np.shares_memory(array, np.asarray(tensor))
    assert not np.shares_memory(array, np.from_dlpack(tensor, copy=True))
    assert not hasattr(tensor, "__cuda_array_interface__")
    del tensor
    gc.collect()
    data.to_matrix(["b", "a"], device="cpu")
    assert array.flags.c_contiguous
    np.testing.assert_array_equal(array, EXPECTED)


def test_dlpack_gives_the_version_that_is_asked_for(data, device):
    tensor = data.to_matrix(["a", "b"], device=device)
    assert '"dltensor"' in repr(tensor.__dlpack__())
    assert '"dltensor_versioned"' in repr(tensor.__dlpack__(max_version=(1, 2)))
    np.testing.assert_array_equal(np.from_dlpack(tensor, device="cpu"), EXPECTED)
    with pytest.raises(BufferError):
        tensor.__dlpack__(dl_device=(2, 99))


def test_a_column_with_nulls_is_no_tensor_but_stays_exact(data, device):
    table = data.to_table(device=device)
    assert table["id"].to_numpy()[:2].tolist() == [2**53 + 1, None]
    with pytest.raises(hr.UsageError, match='"id" has nulls'):
        table["id"].__dlpack__()
    with pytest.raises(hr.UsageError, match='"name" is large_string'):
        table["name"].__dlpack__()
    with pytest.raises(hr.UsageError, match='no column "c"'):
        table["c"]


def test_pyarrow_takes_a_table_from_either_device(data, device):
    table = data.to_table(device=device)
    assert table.schema == data.schema
    assert table["name"].type == pa.large_string()
    arrow = pa.RecordBatchReader.from_stream(table).read_all()
    del table
    gc.collect()
    assert arrow.slice(1, 1).to_pylist() == [{"a": 2, "b": 3, "id": None, "name": "yz"}]


def test_the_device_stream_has_one_batch_on_the_device(data, device):
    capsule = data.to_table(device=device).__arrow_c_device_stream__()
    stream = contents(capsule, b"arrow_device_array_stream", ArrowDeviceArrayStream)
    batch, end = ArrowDeviceArray(), ArrowDeviceArray()
    for out in (batch, end):
        assert stream.get_next(ctypes.addressof(stream), ctypes.addressof(out)) == 0
    assert stream.device_type == batch.device_type == (1 if device == "cpu" else 2)
    assert (batch.array.length, end.array.release) == (ROWS, None)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(batch.array.release)(ctypes.addressof(batch))


@pytest.mark.gpu
def test_the_device_array_outlives_its_table(data):
    cupy = pytest.importorskip("cupy")
    _, capsule = data.to_table(device="cuda").__arrow_c_device_array__()
    gc.collect()
    exported = contents(capsule, b"arrow_device_array", ArrowDeviceArray)
    assert (exported.device_type, exported.device_id, exported.sync_event) == (2, 0, None)

    def read(column, buffer, dtype):
        address = exported.array.children[column].contents.buffers[buffer]
        pointer = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, 32, capsule), 0)
        return cupy.ndarray(3, dtype, pointer).get().tolist()

    assert read(1, 1, "float32") == [1, 3, 5]
    assert read(2, 0, "uint8") == [0b01010101] * 3
    assert read(3, 1, "int64") == [0, 1, 3]
    assert bytes(read(3, 2, "uint8")) == b"xyz"


@pytest.mark.gpu
def test_cupy_and_torch_share_gpu_memory(data):
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    tensor = data.to_matrix(["a", "b"], device="cuda")
    by_interface, by_dlpack = cupy.asarray(tensor), torch.from_dlpack(tensor)
    assert by_interface.data.ptr == by_dlpack.data_ptr() == cupy.from_dlpack(tensor).data.ptr
    np.testing.assert_array_equal(by_interface.get(), EXPECTED)
    column = data.to_table(device="cuda")["b"]
    assert cupy.asarray(column).data.ptr == torch.from_dlpack(column).data_ptr()
    np.testing.assert_array_equal(cupy.asarray(column).get(), EXPECTED[:, 1])


@pytest.mark.gpu
def test_memory_outlasts_work_that_is_queued_when_it_is_let_go(data):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        borrowed = torch.from_dlpack(data.to_matrix(["a", "b"], device="cuda"))
        copy = borrowed.clone().zero_()
        torch.cuda._sleep(200_000_000)
        copy.copy_(borrowed)
        del borrowed
        data.to_matrix(["b", "a"], device="cuda")
        np.testing.assert_array_equal(copy.cpu().numpy(), EXPECTED)


@pytest.mark.gpu
@pytest.mark.alone
def test_gpu_memory_is_given_back(data):
    cupy = pytest.importorskip("cupy")

    def load_and_drop():
        data.to_table(device="cuda").__arrow_c_device_array__()
        data.to_matrix("a", device="cuda").__dlpack__()
        return cupy.cuda.runtime.memGetInfo()[0]

    free = [load_and_drop() for _ in range(30)]
    assert free[5] - free[-1] < 40 << 20
