import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from headrace import _native
from headrace._arguments import Names, as_integer, as_names, float_bytes
from headrace._batches import Batches, Order
from headrace._errors import UsageError
from headrace._files import CsvOptions, is_path, scan_files
from headrace._filter import Filter, serialise
from headrace._frames import is_unnamed, scan_memory
from headrace._run import running
from headrace._table import Column, Table
from headrace._tensor import Tensor

type Source = Any
"""A Dataset, or what `scan` takes."""


@dataclass
class _SchemaCapsule:
    capsule: object

    def __arrow_c_schema__(self) -> object:
        return self.capsule


def _one_column(by: object) -> str | None:
    if by is None or isinstance(by, str):
        return by
    raise UsageError(f"by= takes the name of one column, not a {type(by).__name__}")


class Dataset:
    """Rows in storage or in memory, as `scan` found them, that are not yet loaded."""

    def __init__(
        self, native: _native.Dataset | _native.LazyScan, *, unnamed: bool = False
    ) -> None:
        self._native = native
        self.unnamed = unnamed
        """Whether its columns are those of an array, with numbers for names."""
        self._reading: object = None
        self._as_text: Callable[..., Dataset] | None = None

    @property
    def native(self) -> _native.Dataset:
        if isinstance(scanned := self._native, _native.Dataset):
            return scanned
        with running() as run:
            self._native = native = scanned.dataset(run.options("cpu"))
        return native

    @property
    def skipped_records(self) -> int:
        """How many `skip_bad_records` left out of the files."""
        return self.native.skipped[0]

    @property
    def num_rows(self) -> int:
        return self.native.num_rows

    @property
    def column_names(self) -> list[str]:
        return self.native.column_names

    @property
    def files(self) -> list[Path | str]:
        """Local files as paths, and objects as URIs."""
        names = map(os.fsdecode, self.native.files)
        return [Path(name) if name.startswith("/") else name for name in names]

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
            if isinstance(scanned := self._native, _native.LazyScan):
                names = None if columns is None else as_names(columns)
                return Table(scanned.to_table(names, run.options(device)))
            return Table(self.native.to_table(self._select(columns), run.options(device)))

    def to_matrix(
        self, columns: Names | None = None, dtype: DTypeLike = "float32", device: str = "auto"
    ) -> Tensor:
        """Loads the columns as a row-major matrix. Nulls become NaN, and times become seconds."""
        width = float_bytes(dtype)
        with running() as run:
            return Tensor(self.native.to_matrix(self._select(columns), width, run.options(device)))

    def persist(self, columns: Names | None = None, device: str = "auto") -> "Dataset":
        """A copy of the columns in the Store, so that folds and epochs do not read them again.

        It is on the device as far as the limits allow, then in host memory, and then on disk.
        The limits that are set now stay with it, and it lives until the result is dropped.
        """
        with running() as run:
            return self._part(self.native.persist(self._select(columns), run.options(device)))

    def matrix_names(self, columns: Names | None = None) -> list[str]:
        """The columns of `to_matrix`, in which a list `x` becomes `x_0`, `x_1` and so on."""
        return self.native.matrix_names(self._select(columns))

    def categories(self, columns: Names | None = None) -> dict[str, pa.Array]:
        """The sorted values of those of the columns that XGBoost would get as categories."""
        with running() as run:
            found = self.native.categories(self._select(columns), run.options("cpu"))
        return {name: Column(values).to_arrow() for name, values in found.items()}

    def filter(self, condition: Filter) -> "Dataset":
        """The rows for which the condition is true. Its columns are read now."""
        with running() as run:
            return self._part(self.native.filter(serialise(condition), run.options("cpu")))

    def split(
        self, fraction: float, by: str | None = None, seed: int = 0
    ) -> tuple["Dataset", "Dataset"]:
        """The rest, and a random `fraction` of the rows. Rows alike in `by` stay together."""
        if not isinstance(fraction, int | float | np.floating):
            raise UsageError(f"the fraction to hold out must be a number, not {fraction!r}")
        with running() as run:
            options = run.options("cpu")
            split = self.native.split(
                float(fraction), _one_column(by), as_integer(seed, "the seed"), options
            )
        return self._part(split.train), self._part(split.valid)

    def folds(
        self, count: int = 5, by: str | None = None, seed: int = 0
    ) -> list[tuple["Dataset", "Dataset"]]:
        """Pairs as from `split`, of which each row is in the second of exactly one."""
        count = min(as_integer(count, "the number of folds"), 2**31 - 1)
        with running() as run:
            splits = self.native.folds(
                count, _one_column(by), as_integer(seed, "the seed"), run.options("cpu")
            )
        return [(self._part(split.train), self._part(split.valid)) for split in splits]

    def batches(
        self,
        batch_size: int,
        columns: Names | None = None,
        *,
        shuffle: bool = False,
        seed: int = 0,
        epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        exact: bool = False,
        window: int | None = None,
        resume: Mapping[str, Any] | None = None,
        device: str = "auto",
    ) -> Batches[Table]:
        """One epoch as Tables on the device. All ranks take equally many steps.

        Args:
            shuffle: Takes row groups in a random order, and shuffles `window` rows at a time.
            drop_last: Leaves out the rows that would not fill a batch on every rank.
            exact: Lets a rank with too few rows take a step less, rather than repeat a row.
            window: By default 2^22 rows, or fewer if they take over 4 GiB.
            resume: The `state()` of earlier batches, which has the seed and epoch too.
        """
        order = Order(batch_size, shuffle, seed, epoch, rank, world_size, drop_last, exact, window)
        output = _native.BatchOutput(self.native, self._select(columns), _native.Shape.table)
        return Batches([output], lambda step: Table(step[0]), order, device, resume)

    def with_json_as_text(self) -> "Dataset":
        """The same rows as with `nested_as_text`, if this is a plain scan of local files."""
        if self._as_text is None or not all(isinstance(file, Path) for file in self.files):
            return self
        return self._as_text(self.files)

    def has_rows_of(self, other: "Dataset") -> bool:
        """Whether both are known to be the same rows, without reading them."""
        if self._reading is None or self._reading != other._reading:
            return self is other
        if self.column_names != other.column_names:
            return False
        return list(map(os.path.realpath, self.files)) == list(map(os.path.realpath, other.files))

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        return (
            f"headrace.Dataset(rows={self.num_rows}, columns={len(self.column_names)}, "
            f"files={len(self.native.files)})"
        )

    def _select(self, columns: Names | None) -> list[str]:
        return self.column_names if columns is None else as_names(columns)

    def _part(self, native: _native.Dataset) -> "Dataset":
        return Dataset(native, unnamed=self.unnamed)


def scan(
    source: Source,
    *,
    filter: Filter | None = None,
    feature_names: Names | None = None,
    format: str | None = None,
    skip_bad_records: bool = False,
    nested_as_text: bool = False,
    **csv: Unpack[CsvOptions],
) -> Dataset:
    """Opens files or an object in memory, without loading it.

    Rows keep their order, and what a folder or a pattern holds is read in sorted path order.

    Args:
        source: A file, folder, glob pattern or URI of Parquet, CSV or JSON, or a list of them; a
            pandas or Polars frame, a NumPy array, a DLPack tensor, a dict of columns, or Arrow
            data.
        filter: Keeps the rows for which a pyarrow expression, or `[("day", ">=", 3)]`, is true.
        feature_names: The names of an array's columns.
        format: "parquet", "csv" or "json", where the files' names do not say.
        skip_bad_records: Leaves malformed JSON records out, with a warning that counts them.
        nested_as_text: Keeps JSON's arrays and objects as the text that the file has.
    """
    names = None if feature_names is None else as_names(feature_names)
    is_files = is_path(source) or isinstance(source, list | tuple)
    if names is not None and (is_files or isinstance(source, Dataset)):
        raise UsageError("feature_names= names the columns of an array; choose others by features=")
    if is_files:
        condition = None if filter is None else serialise(filter)
        json = _native.JsonOptions(bool(skip_bad_records), bool(nested_as_text))
        paths = [source] if is_path(source) else source
        with running() as run:
            files = scan_files(paths, format, csv, json, condition)
            is_read = files.is_read or skip_bad_records
            data = Dataset(files.dataset(run.options("cpu")) if is_read else files)
        if skip_bad_records and data.skipped_records:
            count, first = data.native.skipped
            warnings.warn(
                f"bad records skipped: {count:,}, first {os.fsdecode(first)}", stacklevel=2
            )
        data._reading = (condition, csv, skip_bad_records, nested_as_text)
        if filter is None and not nested_as_text:
            data._as_text = partial(
                scan, nested_as_text=True, format=format, skip_bad_records=skip_bad_records, **csv
            )
        return data
    if given := [*csv, *["format"] * bool(format), *["skip_bad_records"] * skip_bad_records]:
        raise UsageError(f"{', '.join(given)} is for files, and this is in memory")
    if isinstance(source, Dataset):
        data = source
    else:
        data = Dataset(scan_memory(source, names), unnamed=names is None and is_unnamed(source))
    return data if filter is None else data.filter(filter)
