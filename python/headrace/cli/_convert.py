from pathlib import Path
from typing import Annotated, BinaryIO

import pyarrow.parquet
import typer

import headrace as hr
from headrace._limits import current_limits
from headrace._run import report_progress
from headrace.cli._display import print_report, session
from headrace.cli._limits import Limits
from headrace.cli._options import AsJson, Paths, split_names
from headrace.cli._output import check_output, write_whole
from headrace.cli._reading import Reading

_ROW_GROUP_BYTES = 128 << 20
_MOST_ROWS = 1 << 20


def convert(
    reading: Reading,
    limits: Limits,
    paths: Paths,
    output: Annotated[Path, typer.Argument(metavar="OUT.parquet", help="The file to write.")],
    columns: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="The columns; all by default.")
    ] = None,
    compression: Annotated[str, typer.Option(help="snappy, zstd, lz4 or none.")] = "snappy",
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stream any files that Headrace reads into one Parquet file."""
    if output.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".gz", ".zst"):
        raise hr.UsageError(f"{output}: the last argument is the output, which is Parquet")
    # With the output forgotten, a shell's pattern would make its last match the output.
    if output.exists() and not force:
        raise hr.UsageError(f"{output}: the output exists; --force replaces it")
    with session(limits) as run:
        data = reading.scan(paths)
        check_output(output, data.files)
        names = split_names(columns, data) if columns else data.column_names
        if not names:
            raise hr.DataError("the input has no columns")
        schema = data.schema_of(names)
        stored = data.native.estimate(names, run.options("cpu")).stored_bytes
        row_bytes = max(stored // max(len(data), 1), data.native.row_bytes(names) // 2, 1)
        # Several are on their way at once, and decoded they are larger.
        group_bytes = min(_ROW_GROUP_BYTES, (current_limits().host or 1 << 62) // 16)
        batches = data.batches(min(group_bytes // row_bytes + 1, _MOST_ROWS), names, device="cpu")

        def write(file: BinaryIO) -> None:
            done = 0
            with pyarrow.parquet.ParquetWriter(file, schema, compression=compression) as writer:
                for batch in batches:
                    writer.write_table(batch.to_arrow())
                    done += len(batch)
                    report_progress("Converting", done, len(data))

        with run.stage("read and write"):
            write_whole(output, write)

    lines = [("output", f"{output}: {len(names)} columns"), ("rows", f"{len(data):,}")]
    facts = {"output": str(output), "rows": len(data), "columns": names}
    print_report(run.report(), facts, lines, as_json)
