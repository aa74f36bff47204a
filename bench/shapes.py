"""Files of many shapes, stored as different writers store them, beside the best peer for each."""

import argparse
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import headrace as hr
import numpy as np
import peers
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from headrace._ranker import FEATURES, ranker_table
from headrace._run import resolve_device
from measure import against, median_seconds, peer_seconds, show, show_stages

TEXT = "text, to a table"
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
    files = [folder / f"{copy:04}.pq" for copy in range(copies)]
    pq.write_table(table, files[0], **options)
    for file in files[1:]:
        os.link(files[0], file)
    return files


def compare(name: str, files: list[Path], columns: list[str], device: str) -> None:
    def ours() -> hr.Tensor:
        return hr.scan(files).to_matrix(columns, device=device)

    check = partial(peers.check_same, ours())
    seconds = {
        peer: peer_seconds(partial(load, files, columns), check, device)
        for peer, load in peers.available(device).items()
    }
    report(name, median_seconds(ours, device, 5), seconds)


def compare_tables(name: str, files: list[Path], device: str) -> None:
    def ours() -> hr.Table:
        return hr.scan(files).to_table(device=device)

    loaded = ours().to_arrow()
    if not loaded.equals(pq.read_table(files).cast(loaded.schema)):
        raise SystemExit("Headrace and pyarrow disagree")
    del loaded
    seconds = {
        peer: peer_seconds(partial(load, files, device), len, device)
        for peer, load in peers.available_for_tables().items()
    }
    report(name, median_seconds(ours, device, 5), seconds)


def report(name: str, ours: float, theirs: dict[str, float]) -> None:
    rate = hr.last_report().bytes_read / ours / 1e9
    best = min(theirs, key=theirs.__getitem__)
    ratio = theirs[best] / ours
    verdict = f"{rate:4.1f} GB/s; {best} {theirs[best]:.3f} s, {ratio:.1f}x; "
    verdict += against("2x", ratio >= 2)
    show(name, f"{ours:.4f} s", verdict)
    show_stages()


def wide_table(rows: int) -> pa.Table:
    columns = np.random.default_rng(0).random((5000, rows), np.float32)
    return pa.table({f"w{i}": column for i, column in enumerate(columns)})


def text_table(rows: int) -> pa.Table:
    """Reviews: ids, repeated names, and sentences of words that are as skewed as real ones."""
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = pa.array(["".join(rng.choice(letters, rng.integers(2, 11))) for _ in range(30_000)])

    def sentences(most_words: int, vocabulary: int) -> pa.Array:
        ends = np.r_[0, rng.integers(1, most_words + 1, rows).cumsum()].astype(np.int32)
        chosen = words.take((rng.random(ends[-1]) ** 3 * vocabulary).astype(np.int32))
        return pc.binary_join(pa.ListArray.from_arrays(ends, chosen), " ")

    return pa.table(
        {
            "id": pa.array(rng.integers(0, 2**62, rows)).cast(pa.string()),
            "country": sentences(1, 200),
            "brand": sentences(1, 30_000),
            "title": sentences(8, 30_000),
            "body": sentences(50, 30_000),
            "stars": rng.integers(1, 6, rows, np.int8),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in each file")
    parser.add_argument("--files", type=int, default=8)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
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
    cases["2,000 files"] = (table.slice(0, len(giant) // 2000), 2000, {})
    cases = {name: case for name, case in cases.items() if re.search(args.only, name)}
    for name, make, rows in (
        ("5,000 columns", wide_table, args.rows // 32),
        (TEXT, text_table, args.rows),
    ):
        if re.search(args.only, name):
            cases[name] = (make(rows), args.files, {})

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
            if name == TEXT:
                compare_tables(name, files, device)
                continue
            names = cases[name][0].column_names
            compare(name, files, FEATURES if FEATURES[0] in names else names, device)
        if "Snappy" in saved:
            compare("Snappy, 3 columns", saved["Snappy"], FEATURES[5:8], device)


if __name__ == "__main__":
    main()
