from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import typer

import headrace as hr
from headrace.cli._display import print_report, session
from headrace.cli._limits import Limits
from headrace.cli._options import AsJson, DeviceName, Paths, split_names
from headrace.cli._output import check_output, write_whole
from headrace.cli._reading import Reading


def predict(
    reading: Reading,
    limits: Limits,
    model: Annotated[Path, typer.Argument(help="A saved XGBoost model.")],
    paths: Paths,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The scores: CSV if .csv, else Parquet.")
    ] = Path("scores.parquet"),
    keep: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Columns to copy, such as ids.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="The columns in order, if the model has no names."),
    ] = None,
    score_name: Annotated[str, typer.Option(help="The name of the new column.")] = "score",
    device: DeviceName = "auto",
    as_json: AsJson = False,
) -> None:
    """Score files with a model, in row order."""
    from headrace.xgboost._features import Trained
    from headrace.xgboost._model import own_copy

    with session(limits) as run:
        data = reading.scan(paths)
        check_output(output, [model, *data.files])
        kept = data.to_table(split_names(keep, data), device="cpu").to_arrow()
        scores = hr.xgboost.predict(
            model, data, features=split_names(features, data) if features else None, device=device
        )
        columns = {score_name: scores}
        if scores.ndim > 1:
            classes = Trained.of(own_copy(model)).classes or []
            names = [*classes, *range(len(classes), scores.shape[1])]
            columns = {f"{score_name}_{name}": scores[:, i] for i, name in enumerate(names)}
        if taken := [name for name in columns if name in kept.column_names]:
            raise hr.UsageError(f"a kept column is called {taken[0]!r}; choose a --score-name")
        table = pa.table({**dict(zip(kept.column_names, kept.columns, strict=True)), **columns})
        with run.stage("write"):
            _write(table, output)

    lines = [("scores", f"{output}: {', '.join(table.column_names)}"), ("rows", f"{len(table):,}")]
    facts = {"scores": str(output), "rows": len(table), "columns": table.column_names}
    print_report(run.report(), facts, lines, as_json)


def _write(table: pa.Table, output: Path) -> None:
    write = (
        pyarrow.csv.write_csv if output.suffix.lower() == ".csv" else pyarrow.parquet.write_table
    )
    write_whole(output, lambda file: write(table, file))
