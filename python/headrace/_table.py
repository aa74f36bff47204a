from collections.abc import Iterable
from functools import cached_property
from typing import Any, overload

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace import _native
from headrace._arguments import as_names
from headrace._errors import UsageError
from headrace._tensor import Tensor


def _refuse_options(options: dict[str, object]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise NotImplementedError(f"unsupported options: {', '.join(given)}")


def _as_row_numbers(rows: Any) -> NDArray[np.int64]:
    if hasattr(rows, "__cuda_array_interface__"):
        rows = np.from_dlpack(rows, device="cpu")
    numbers = np.asarray(rows)
    if numbers.ndim != 1 or (numbers.dtype.kind not in "iu" and numbers.size > 0):
        raise UsageError(
            f"rows are taken by a list of integers, not {numbers.dtype} of shape {numbers.shape}"
        )
    return np.ascontiguousarray(numbers, np.int64)


class _ArrowData[Native: _native.Table | _native.ParkedTable | _native.Column]:
    """Arrow's C interfaces. Those for host memory copy from a GPU; the device ones never copy."""

    def __init__(self, native: Native) -> None:
        self._native: Native = native

    @property
    def device(self) -> str:
        return self._native.device.name

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._native.to_host().export_array(as_device_array=False)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **options: object
    ) -> tuple[object, object]:
        _refuse_options(options)
        return self._native.lend().export_array(as_device_array=True)


class Column(_ArrowData[_native.Column]):
    """One contiguous Arrow array on a device. Numbers without nulls also export as a tensor."""

    def __init__(self, native: _native.Column, table: "Table | None" = None) -> None:
        super().__init__(native)
        self._table_pins = {} if table is None else table._pins

    @property
    def type(self) -> pa.DataType:
        return pa.field(self).type

    @property
    def null_count(self) -> int:
        return self._native.null_count

    def to_arrow(self) -> pa.Array:
        """Shares the memory on the CPU, and copies it from a GPU."""
        return pa.array(Column(self._native.to_host()))

    def to_numpy(self) -> NDArray[Any]:
        """As pyarrow converts it, but integers with nulls stay exact, in a masked array."""
        array = self.to_arrow()
        if pa.types.is_integer(array.type) and array.null_count:
            nulls = array.is_null().to_numpy(zero_copy_only=False)
            return np.ma.MaskedArray(array.fill_null(0).to_numpy(), nulls)
        return np.asarray(array.to_numpy(zero_copy_only=False))

    def __len__(self) -> int:
        return self._native.length

    def __repr__(self) -> str:
        return f"headrace.Column(type={self.type}, rows={len(self)}, device={self.device!r})"

    def __arrow_c_schema__(self) -> object:
        return self._native.export_array(as_device_array=True)[0]

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor().__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor().__dlpack__(**options)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._native.device.is_cuda:
            raise AttributeError("a column on the CPU has no __cuda_array_interface__")
        interface = self._tensor().__cuda_array_interface__
        # The address may be used for as long as the table lives.
        self._table_pins[interface["data"][0]] = self._native
        return interface

    def _tensor(self) -> Tensor:
        return Tensor(self._native.as_tensor())


class Table(_ArrowData[_native.Table | _native.ParkedTable]):
    """Columns in Arrow's layout on a device. They are ready, and live as a Tensor does."""

    @cached_property
    def _pins(self) -> dict[int, _native.Column]:
        return {}

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(self)

    @property
    def column_names(self) -> list[str]:
        return list(self.schema.names)

    @property
    def num_rows(self) -> int:
        return self._native.num_rows

    def to_arrow(self) -> pa.Table:
        """Shares the memory on the CPU, and copies it from a GPU."""
        return pa.Table.from_batches([pa.record_batch(Table(self._native.to_host()))])

    def take(self, rows: Any) -> "Table":
        """A new table of the rows with these numbers, in their order, on the same device."""
        return Table(self._native.lend().take(_as_row_numbers(rows)))

    def __len__(self) -> int:
        return self.num_rows

    def __contains__(self, name: object) -> bool:
        return name in self.column_names

    @overload
    def __getitem__(self, key: str) -> Column: ...
    @overload
    def __getitem__(self, key: slice) -> "Table": ...
    def __getitem__(self, key: str | slice) -> "Column | Table":
        """A column, or a copy of a slice of the rows."""
        if isinstance(key, slice):
            return self.take(np.arange(*key.indices(len(self))))
        return Column(self._native.column(as_names([key])[0]), self)

    def __repr__(self) -> str:
        return (
            f"headrace.Table(rows={len(self)}, columns={len(self.schema)}, device={self.device!r})"
        )

    def __arrow_c_schema__(self) -> object:
        return self._native.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **options: object
    ) -> object:
        _refuse_options(options)
        return self._native.lend().export_device_stream()


def concat(tables: Iterable[Table]) -> Table:
    """A new table of the rows of tables that have one device and the same columns."""
    listed = list(tables) if isinstance(tables, Iterable) else None
    if listed is None or not all(isinstance(table, Table) for table in listed):
        raise UsageError("concat takes a list of Tables; hr.scan joins files")
    return Table(_native.concat([table._native.lend() for table in listed]))
