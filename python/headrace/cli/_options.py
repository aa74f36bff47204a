"""The options that several commands share."""

from typing import Annotated

import typer

import headrace as hr

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...", help="Parquet, CSV or JSON files, folders, patterns or URIs."
    ),
]
DeviceName = Annotated[str, typer.Option("--device", help="auto, cpu, cuda or cuda:N.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


def split_names(values: list[str] | None, data: hr.Dataset) -> list[str]:
    """Names come in repeated options or with commas between, unless a column has that name."""
    known = set(data.column_names)
    names: list[str] = []
    for value in values or ():
        parts = [value] if value in known else value.split(",")
        names += [part if part in known else part.strip() for part in parts if part.strip()]
    return names
