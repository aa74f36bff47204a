"""Parquet files to a float32 matrix or a table, as well as other libraries can do it."""

import importlib.util
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measure import CORES

type Loader = Callable[[Sequence[Path], list[str]], Any]


def pyarrow_pandas(files: Sequence[Path], columns: list[str]) -> Any:
    return pq.read_table(list(files), columns=columns).to_pandas().to_numpy(np.float32)


def polars_numpy(files: Sequence[Path], columns: list[str]) -> Any:
    import polars as pl

    return (
        pl.scan_parquet(list(files)).select(pl.col(columns).cast(pl.Float32)).collect().to_numpy()
    )


def _upload_columns(shape: tuple[int, int], column: Callable[[int], Any]) -> Any:
    import cupy

    matrix = cupy.empty(shape, cupy.float32)

    def upload(i: int) -> None:
        matrix[:, i] = cupy.asarray(column(i))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(upload, range(shape[1])))
    return matrix


def pyarrow_cupy(files: Sequence[Path], columns: list[str]) -> Any:
    """Unless files are many, threads take a million rows each, so that reads and copies overlap."""
    import cupy

    if len(files) > 100:
        table = pq.read_table(list(files), columns=columns)
        return _upload_columns(table.shape, lambda i: table.column(i).to_numpy())
    footers = {file: pq.read_metadata(file) for file in files}
    parts = []
    for file in files:
        groups = footers[file].num_row_groups
        step = max(1, 1_000_000 * groups // footers[file].num_rows)
        parts += [
            (file, range(first, min(groups, first + step))) for first in range(0, groups, step)
        ]
    sizes = (sum(footers[file].row_group(i).num_rows for i in part) for file, part in parts)
    starts = [0, *accumulate(sizes)]
    matrix = cupy.empty((starts[-1], len(columns)), cupy.float32)

    def load(number: int) -> None:
        file, part = parts[number]
        reader = pq.ParquetFile(file, metadata=footers[file])
        table = reader.read_row_groups(part, columns, use_threads=len(parts) < CORES)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            for i, column in enumerate(table.columns):
                matrix[starts[number] : starts[number + 1], i] = cupy.asarray(column.to_numpy())
            stream.synchronize()

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(load, range(len(parts))))
    return matrix


def polars_cupy(files: Sequence[Path], columns: list[str]) -> Any:
    import polars as pl

    frame = pl.scan_parquet(list(files)).select(columns).collect()
    return _upload_columns(frame.shape, lambda i: frame.to_series(i).to_numpy())


def with_cudf(files: Sequence[Path], columns: list[str]) -> Any:
    import cudf

    frame = cudf.read_parquet([str(file) for file in files], columns=columns)
    return frame.astype("float32").to_cupy(na_value=np.nan)


def available(device: str) -> dict[str, Loader]:
    """The first is the reference for answers."""
    peers: list[tuple[str, str, Loader]] = [
        ("pyarrow + CuPy", "cupy", pyarrow_cupy),
        ("Polars + CuPy", "polars", polars_cupy),
        ("cuDF", "cudf", with_cudf),
    ]
    if device == "cpu":
        peers = [("pyarrow + pandas", "pandas", pyarrow_pandas), ("Polars", "polars", polars_numpy)]
    return {name: load for name, module, load in peers if importlib.util.find_spec(module)}


def _upload_buffers(table: pa.Table, device: str) -> Any:
    """Each chunk stays apart, which is less than a Table of Headrace's is."""
    if device == "cpu":
        return table
    import cupy

    def upload(chunk: pa.Array) -> list[Any]:
        return [cupy.asarray(np.frombuffer(each, np.uint8)) for each in chunk.buffers() if each]

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(upload, (chunk for column in table for chunk in column.chunks)))


def pyarrow_table(files: Sequence[Path], device: str) -> Any:
    return _upload_buffers(pq.read_table(list(files)), device)


def polars_table(files: Sequence[Path], device: str) -> Any:
    import polars as pl

    frame = pl.scan_parquet(list(files)).collect()
    columns = {column.name: pa.chunked_array(column) for column in frame}
    return _upload_buffers(pa.table(columns), device)


def available_for_tables() -> dict[str, Callable[[Sequence[Path], str], Any]]:
    peers = {"pyarrow": pyarrow_table, "polars": polars_table}
    return {name: load for name, load in peers.items() if importlib.util.find_spec(name)}


def check_same(ours: Any, theirs: Any) -> None:
    """`ours` is a Tensor. In slices, since a mask of the whole would be large."""
    if ours.device == "cpu":
        ours = ours.to_numpy()
    else:
        import cupy

        ours = cupy.asarray(ours)
    same = ours.shape == theirs.shape
    for start in range(0, len(ours) if same else 0, 1 << 20):
        a, b = ours[start : start + (1 << 20)], theirs[start : start + (1 << 20)]
        same &= bool(((a == b) | ((a != a) & (b != b))).all())
    if not same:
        raise SystemExit("Headrace and its peer disagree")
