"""Objects in memory as native datasets. Numbers are shared, never copied."""

import contextlib
import sys
from collections.abc import Mapping, Sequence, Sized
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from headrace import _native
from headrace._errors import DataError, UsageError
from headrace._run import resolve_device, running
from headrace._table import Column, Table

_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}
_DLPACK_HOST = (1, 3)
_DLPACK_CUDA = (2, 13)

_streams_read: WeakValueDictionary[int, Any] = WeakValueDictionary()


def _is_from(source: object, module: str, name: str) -> bool:
    """Without importing a module that the caller has not."""
    return module in sys.modules and isinstance(source, getattr(sys.modules[module], name))


def is_unnamed(source: object) -> bool:
    """Whether it is an array whose columns have only numbers."""
    if isinstance(source, np.ndarray):
        return source.dtype.names is None
    return hasattr(source, "__dlpack__") and not _is_arrow(source)


def _is_arrow(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def _choose_names(own: Sequence[object], given: list[str] | None) -> list[str]:
    if given is not None and len(given) != len(own):
        raise UsageError(f"{len(given)} feature names are given for {len(own)} columns")
    return [str(name) for name in own] if given is None else given


def _strided_type(dtype: np.dtype[Any]) -> pa.DataType | None:
    is_time = dtype.kind in "mM" and np.datetime_data(dtype) in [
        (unit, 1) for unit in ("s", "ms", "us", "ns")
    ]
    is_number = dtype.kind in "biuf" and dtype.itemsize <= 8
    return pa.from_numpy_dtype(dtype) if dtype.isnative and (is_time or is_number) else None


class _FrameBuilder:
    def __init__(self) -> None:
        self.frame = _native.Frame()

    def add_array(self, names: list[str], array: Any, nan_is_null: bool = False) -> None:
        """`array` has a column for each name."""
        kind = _strided_type(array.dtype)
        if kind is None or np.ma.is_masked(array):
            for i, name in enumerate(names):
                self.add_converted(name, array[:, i])
            return
        address = array.__array_interface__["data"][0]
        is_time = array.dtype.kind in "mM"
        rows, columns = array.strides
        self.frame.add_strided(
            names, address, rows, columns, kind, False, nan_is_null or is_time, array
        )

    def add_converted(self, name: str, values: Any) -> None:
        """A column that nobody chooses cannot fail."""
        try:
            self.frame.add_arrow(name, _as_arrow_stream(values))
        except (pa.ArrowException, DataError, TypeError, ValueError, OverflowError) as error:
            self.frame.add_unreadable(name, f"its values have no one Arrow type: {error}")

    def add_column(self, name: str, values: Any) -> None:
        if _is_from(values, "torch", "Tensor"):
            values = values.detach().cpu().numpy()
        is_series = _is_from(values, "pandas", "Series")
        if is_series and isinstance(values.dtype, np.dtype) and values.dtype != object:
            self.add_array([name], values.to_numpy()[:, None], nan_is_null=True)
        elif isinstance(values, np.ndarray) and values.ndim == 1:
            self.add_array([name], values[:, None])
        else:
            self.add_converted(name, values)


def _numpy_to_arrow(values: Any) -> pa.Array:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(_numpy_to_arrow(values.ravel()), values.shape[1])
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind in "mM" and np.datetime_data(dtype)[0] in ("h", "m"):
        dtype = np.dtype(f"{dtype.kind}8[s]")
    return pa.array(values.astype(dtype, copy=False), from_pandas=dtype.kind == "O")


def _pandas_to_arrow(values: Any) -> Any:
    if _is_from(values.dtype, "pandas", "SparseDtype"):
        values = values.sparse.to_dense()
    if _is_from(getattr(values.dtype, "categories", None), "pandas", "IntervalIndex"):
        values = values.cat.rename_categories(str)
    return pa.array(values)


def _as_arrow_stream(values: Any) -> Any:
    if _is_from(values, "pandas", "Series"):
        values = _pandas_to_arrow(values)
    elif isinstance(values, np.ndarray):
        values = _numpy_to_arrow(values)
    elif _is_from(values, "polars", "Series") and values.dtype.is_object():
        raise TypeError("they are Python objects")
    elif not hasattr(values, "__arrow_c_stream__"):
        values = pa.array(values, from_pandas=isinstance(values, list | tuple) or None)
    return pa.chunked_array([values]) if isinstance(values, pa.Array) else values


def _scan_columns(
    columns: Sequence[tuple[object, Any]], rows: int, names: list[str] | None
) -> _native.Dataset:
    builder = _FrameBuilder()
    chosen = _choose_names([name for name, _ in columns], names)
    for name, (_, values) in zip(chosen, columns, strict=True):
        if len(values) != rows:
            raise UsageError(f"column {name!r} has {len(values)} rows, and the first has {rows}")
        builder.add_column(name, values)
    return builder.frame.scan(rows, resolve_device("cpu"))


def _rows_and_columns(shape: Sequence[int]) -> tuple[int, int]:
    if len(shape) not in (1, 2):
        raise UsageError(f"an array has one or two dimensions, not the shape {tuple(shape)}")
    return shape[0], shape[1] if len(shape) == 2 else 1


def _scan_numpy(array: Any, names: list[str] | None) -> _native.Dataset:
    rows, width = _rows_and_columns(array.shape)
    if array.dtype.names and array.ndim == 1:
        return _scan_columns([(name, array[name]) for name in array.dtype.names], rows, names)
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    builder = _FrameBuilder()
    builder.add_array(
        _choose_names(range(width), names), array if array.ndim == 2 else array[:, None]
    )
    return builder.frame.scan(rows, resolve_device("cpu"))


def _scan_tensor(source: Any, names: list[str] | None) -> _native.Dataset:
    if _is_from(source, "torch", "Tensor"):
        source = source.detach().resolve_neg()
    try:
        tensor = _native.BorrowedTensor(source)
    except (RuntimeError, TypeError) as error:
        raise UsageError(f"this {type(source).__name__} cannot be shared by DLPack") from error
    rows, width = _rows_and_columns(tensor.shape)
    kind = _DLPACK_KINDS.get(tensor.type_code)
    if kind is None or tensor.device_type not in (*_DLPACK_HOST, *_DLPACK_CUDA):
        raise UsageError("a tensor must hold real numbers or booleans, on the CPU or a CUDA GPU")
    alias = {"bfloat": "float32", "bool": "bool"}.get(kind, f"{kind}{tensor.bits}")
    frame = _native.Frame()
    frame.add_strided(
        _choose_names(range(width), names),
        tensor.address,
        row_stride=tensor.strides[0],
        column_stride=tensor.strides[-1],
        type=pa.type_for_alias(alias),
        bfloat16=kind == "bfloat",
        nan_is_null=False,
        owner=tensor,
    )
    on_gpu = tensor.device_type in _DLPACK_CUDA
    return frame.scan(rows, resolve_device(f"cuda:{tensor.device_id}" if on_gpu else "cpu"))


def _scan_stream(source: Any, names: list[str] | None) -> _native.Dataset:
    if names is not None:
        raise UsageError("a stream names its columns; leave out feature_names=")
    with running() as run:
        data = _native.scan_stream(source, run.options("cpu"))
    if data.num_rows == 0 and _streams_read.get(id(source)) is source:
        raise UsageError("this stream has been read already; keep hr.scan(stream), and use that")
    if data.num_rows > 0:
        with contextlib.suppress(TypeError):  # Not all objects can be referred to weakly.
            _streams_read[id(source)] = source
    return data


def _columns_of(source: Any) -> list[tuple[object, Any]] | None:
    """For the objects that are taken column by column."""
    if isinstance(source, Mapping):
        for name, values in source.items():
            if not isinstance(values, Sized) or isinstance(values, str | bytes | Mapping | set):
                raise UsageError(f"{name!r} is a {type(values).__name__}, not a column's values")
    if _is_from(source, "pandas", "DataFrame") or isinstance(source, Mapping):
        return list(source.items())
    if _is_from(source, "polars", "DataFrame"):
        return [(column.name, column) for column in source.get_columns()]
    if isinstance(source, pa.Table | pa.RecordBatch):
        return list(zip(source.column_names, source.columns, strict=True))
    if _is_from(source, "pandas", "Series") or _is_from(source, "polars", "Series"):
        return [("0" if source.name in (None, "") else source.name, source)]
    if isinstance(source, pa.Array | pa.ChunkedArray) or _is_from(source, "pandas", "Categorical"):
        return [("0", source)]
    return None


def scan_memory(source: Any, names: list[str] | None) -> _native.Dataset:
    if isinstance(source, Table | Column):
        source = source.to_arrow()
    if _is_from(source, "datasets", "Dataset"):
        source = source.with_format("arrow")[:]
    if (columns := _columns_of(source)) is not None:
        is_mapping = isinstance(source, Mapping) and columns
        return _scan_columns(columns, len(columns[0][1] if is_mapping else source), names)
    if isinstance(source, np.ndarray):
        return _scan_numpy(source, names)
    if hasattr(source, "__arrow_c_stream__"):
        return _scan_stream(source, names)
    if hasattr(source, "__arrow_c_array__"):
        return scan_memory(pa.record_batch(source), names)
    if hasattr(source, "__dlpack__"):
        return _scan_tensor(source, names)
    raise UsageError(
        "scan takes paths, a pandas or Polars frame, a NumPy array, a tensor, or Arrow data, "
        f"not a {type(source).__name__}"
    )
