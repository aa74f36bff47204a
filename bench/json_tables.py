"""The chat workload from JSON to a table, beside DuckDB, Polars and pyarrow."""

import argparse
import importlib.util
import shutil
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import headrace as hr
import pyarrow as pa
import pyarrow.json
from conversations import write_chats
from measure import against, host_peak, median_seconds, show


def to_table(path: Path, device: str = "cpu") -> hr.Table:
    return hr.scan(path).to_table(device=device)


def schema_first(path: Path) -> hr.Table:
    data = hr.scan(path)
    return data.to_table(data.column_names, "cpu")


def stream(path: Path) -> int:
    return sum(map(len, hr.scan(path).batches(1024, device="cpu")))


def with_duckdb(path: Path) -> Any:
    import duckdb

    return duckdb.read_json(str(path)).to_arrow_table()


def with_polars(path: Path) -> Any:
    import polars

    return polars.read_ndjson(path)


def check(ours: pa.Table, theirs: Any) -> None:
    start = 0
    for batch in pa.table(theirs).to_batches(10_000):
        assert ours.slice(start, len(batch)).equals(pa.table(batch).cast(ours.schema))
        start += len(batch)
    assert start == len(ours)


def compare(array: Path, lines: Path, device: str, repeats: int) -> None:
    peers = {"duckdb": with_duckdb, "polars": with_polars, "pyarrow": pyarrow.json.read_json}
    works: dict[str, Callable[[], Any]] = {
        f"{name}, Lines": partial(read, lines)
        for name, read in peers.items()
        if importlib.util.find_spec(name)
    }
    ours = to_table(array, device).to_arrow()
    size = ours.nbytes
    assert to_table(lines, device).to_arrow().equals(ours)
    for work in works.values():
        check(ours, work())
    del ours

    own = {
        f"Headrace, array, to {device}": partial(to_table, array, device),
        f"Headrace, Lines, to {device}": partial(to_table, lines, device),
        "Headrace, array, with the schema asked for first": partial(schema_first, array),
    }
    # In turns, since the time of a page fault in a virtual machine varies from second to second.
    times: dict[str, list[float]] = {name: [] for name in works | own}
    for _ in range(repeats):
        for name, work in (works | own).items():
            times[name] += [median_seconds(work, "cpu", 1) for _ in range(3)]
    best = min(min(times[name]) for name in works)
    for name, seconds in times.items():
        ratio = best / min(seconds)
        remark = f"; {ratio:.2f}x; {against('2x', ratio >= 2)}" if name in list(own)[:2] else ""
        show(
            name,
            f"{min(seconds):.3f} s",
            f"at best; median {statistics.median(seconds):.3f} s{remark}",
        )
    for path in (array, lines):
        ratio = host_peak(count_table, path) / size
        show(
            f"peak memory, {path.suffix}", f"{ratio:.2f}x the table", against("1.3x", ratio <= 1.3)
        )


def count_table(path: Path) -> int:
    return len(to_table(path))


def repeat_array(array: Path, times: int, larger: Path) -> None:
    with larger.open("wb") as out:
        for copy in range(times):
            with array.open("rb") as part:
                part.seek(1)
                out.write(b"," if copy else b"[")
                shutil.copyfileobj(part, out, 1 << 24)
                out.seek(-2, 1)
        out.write(b"]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=700_000)
    parser.add_argument("--folder", type=Path, help="keeps the workload for the next run")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=4, help="rounds of three runs")
    parser.add_argument("--times", type=int, default=10, help="the size of the larger stream")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as scratch:
        array, lines = write_chats(args.folder or Path(scratch), args.rows)
        print(f"{args.rows:,} conversations, {array.stat().st_size / 1e9:.2f} GB")
        compare(array, lines, args.device, args.repeats)
        larger = Path(scratch, "larger.json")
        repeat_array(array, args.times, larger)
        for path in (array, larger):
            peak = host_peak(stream, path)
            name = f"streaming an array of {path.stat().st_size / 1e9:.1f} GB"
            show(name, f"{peak / 1e6:.0f} MB", against("512 MB", peak <= 512e6))


if __name__ == "__main__":
    main()
