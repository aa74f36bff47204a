import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from headrace import _native
from headrace._errors import UsageError
from headrace._names import Names, as_names
from headrace._run import running
from headrace._table import Table
from headrace._tensor import Tensor

type PathLike = str | os.PathLike[str]
type Source = Dataset | PathLike | Sequence[PathLike]


@dataclass
class _SchemaCapsule:
    capsule: object

    def __arrow_c_schema__(self) -> object:
        return self.capsule


class Dataset:
    """Rows in storage, as `scan` found them. Nothing but footers has been read."""

    def __init__(self, native: _native.Dataset) -> None:
        self.native = native

    @property
    def num_rows(self) -> int:
        return self.native.num_rows

    @property
    def column_names(self) -> list[str]:
        return self.native.column_names

    @property
    def files(self) -> list[Path]:
        return self.native.files

    @cached_property
    def schema(self) -> pa.Schema:
        """The types that `to_table` gives."""
        return self.schema_of(self.column_names)

    def schema_of(self, columns: Names) -> pa.Schema:
        """The schema of these columns alone, which a clash in other columns does not affect."""
        return pa.schema(_SchemaCapsule(self.native.export_schema(as_names(columns))))

    def to_table(self, columns: Names | None = None, device: str = "auto") -> Table:
        """Loads the columns, all by default, with their types and nulls."""
        with running() as run:
            return Table(self.native.to_table(self._select(columns), run.options(device)))

    def to_matrix(
        self, columns: Names | None = None, dtype: DTypeLike = "float32", device: str = "auto"
    ) -> Tensor:
        """Loads the columns as a row-major matrix. Nulls become NaN, and times become seconds."""
        if dtype not in (np.dtype("float32"), np.dtype("float64")):
            raise UsageError(f"a matrix is float32 or float64, not {dtype!r}")
        with running() as run:
            width = np.dtype(dtype).itemsize
            return Tensor(self.native.to_matrix(self._select(columns), width, run.options(device)))

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        return (
            f"headrace.Dataset(rows={self.num_rows}, columns={len(self.column_names)}, "
            f"files={len(self.files)})"
        )

    def _select(self, columns: Names | None) -> list[str]:
        return self.column_names if columns is None else as_names(columns)


def scan(source: Source) -> Dataset:
    """Opens Parquet: a file, a folder, a glob pattern or a list of them. Only footers are read.

    Rows keep their order, and what a folder or a pattern holds is read in sorted path order.
    """
    if isinstance(source, Dataset):
        return source
    paths = list(source) if isinstance(source, list | tuple) else [source]
    expanded: list[str | os.PathLike[str]] = []
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"scan takes paths of Parquet files, not a {type(path).__name__}")
        if "\0" in os.fspath(path) or not os.fspath(path):
            raise UsageError(f"{path!r} is not a path")
        expanded.append(os.path.expanduser(path))  # noqa: PTH111 (Path would rewrite a URI)
    with running() as run:
        return Dataset(_native.scan(expanded, run.options("cpu")))
