"""Files to a float32 matrix, for the same kind of rows stored as different writers store them."""

import argparse
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import headrace as hr
import peers
import pyarrow as pa
import pyarrow.parquet as pq
from headrace._ranker import FEATURES, ranker_table
from headrace._run import resolve_device
from measure import median_seconds, show

LARGE_PAGES: dict[str, Any] = {"max_rows_per_page": 1 << 20, "use_dictionary": False}
SHAPES: dict[str, dict[str, Any]] = {
    "Snappy": {},
    "uncompressed": {"compression": "none"},
    "LZ4": {"compression": "lz4"},
    "Zstd": {"compression": "zstd"},
    "page V2, checksums": {"data_page_version": "2.0", "write_page_checksum": True},
    "1 MiB plain pages, Snappy": LARGE_PAGES,
    "1 MiB plain pages, Zstd": {**LARGE_PAGES, "compression": "zstd"},
    "row groups of 10,000": {"row_group_size": 10_000},
}


def save(table: pa.Table, folder: Path, copies: int, options: dict[str, Any]) -> list[Path]:
    """Copies are hard links, which every reader takes as distinct files."""
    folder.mkdir()
    files = [folder / f"{copy:03}.pq" for copy in range(copies)]
    pq.write_table(table, files[0], **options)
    for file in files[1:]:
        os.link(files[0], file)
    return files


def compare(name: str, files: list[Path], columns: list[str], device: str) -> None:
    def ours() -> hr.Tensor:
        return hr.scan(files).to_matrix(columns, device=device)

    peer_name, load = next(iter(peers.available(device).items()))
    theirs: Callable[[], Any] = partial(load, files, columns)
    peers.check_same(ours(), theirs())
    seconds = median_seconds(ours, device, 5)
    rate = hr.last_report().bytes_read / seconds / 1e9
    ratio = median_seconds(theirs, device, 1) / seconds
    show(name, f"{seconds:.4f} s", f"{rate:5.1f} GB/s, {ratio:5.1f}x {peer_name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in each file")
    parser.add_argument("--files", type=int, default=8)
    args = parser.parse_args()
    device = resolve_device(args.device).name
    table = ranker_table(args.rows)
    giant = pa.concat_tables([table] * args.files)
    cases = {name: (table, args.files, options) for name, options in SHAPES.items()}
    cases["one row group in all, plain"] = (
        giant,
        1,
        {"row_group_size": len(giant), "use_dictionary": False},
    )
    cases["one file of 1,000 rows"] = (table.slice(0, 1000), 1, {})

    with (
        tempfile.TemporaryDirectory(prefix="headrace-bench-") as root,
        ThreadPoolExecutor() as pool,
    ):
        jobs = {
            name: pool.submit(save, rows, Path(root, name), copies, options)
            for name, (rows, copies, options) in cases.items()
        }
        saved = {name: job.result() for name, job in jobs.items()}
        print(f"{args.rows * args.files:,} rows on {device}")
        for name, files in saved.items():
            compare(name, files, FEATURES, device)
        compare("Snappy, 3 columns", saved["Snappy"], FEATURES[5:8], device)


if __name__ == "__main__":
    main()
