"""The options that say which rows to read, and how."""

import functools
import re
from dataclasses import dataclass
from typing import Annotated, Any

import pyarrow as pa
import typer

import headrace as hr

_CONDITION = re.compile(
    r"\s*(.+?)\s*(<=|>=|==|!=|=|<|>|\snot in\s|\sin\s|\sis not null\s*$|\sis null\s*$)\s*(.*?)\s*"
)


def parse_value(text: str) -> Any:
    if len(text) >= 2 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def parse_condition(text: str) -> Any:
    import pyarrow.compute as pc

    match = _CONDITION.fullmatch(text)
    if not match or (not match[3] and "null" not in match[2]):
        raise hr.UsageError(
            f"--filter takes a condition such as 'day>=3', 'city in Oslo,Rome' or "
            f"'y is not null', not {text!r}"
        )
    name, operator, rest = (part.strip() for part in match.groups())
    column = pc.field(name)
    if "null" in operator:
        is_null = column.is_null(nan_is_null=True)
        return ~is_null if "not" in operator else is_null
    if not re.fullmatch(r"(['\"]).*\1", rest) and re.search(r"[<>=]", rest):
        raise hr.UsageError(f"{text!r} is more than one condition; give --filter once for each")
    is_list = operator.endswith("in")
    values = [parse_value(part.strip()) for part in (rest.split(",") if is_list else [rest])]
    try:
        return _compare(column, operator, values)
    except (pa.ArrowException, OverflowError) as error:
        raise hr.UsageError(f"--filter {text!r}: {error}") from None


def _compare(column: Any, operator: str, values: list[Any]) -> Any:
    if operator.endswith("in"):
        return ~column.isin(values) if "not" in operator else column.isin(values)
    method = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "!=": "ne"}.get(operator, "eq")
    return getattr(column, f"__{method}__")(values[0])


@dataclass
class Reading:
    conditions: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="CONDITION", help="Such as 'day>=3'. May be repeated."),
    ] = None
    file_format: Annotated[
        str | None, typer.Option("--format", help="parquet, csv or json, if the names do not say.")
    ] = None
    skip_bad_records: Annotated[
        bool | None, typer.Option("--skip-bad-records", help="JSON: leave out and count them.")
    ] = None
    nested_as_text: Annotated[
        bool | None, typer.Option("--nested-as-text", help="JSON: keep arrays and objects as text.")
    ] = None
    delimiter: Annotated[str | None, typer.Option(help="CSV: what separates fields.")] = None
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="CSV: whether the first line has names."),
    ] = None
    skip_rows: Annotated[int | None, typer.Option(help="CSV: lines above the table.")] = None
    skip_footer: Annotated[int | None, typer.Option(help="CSV: rows below the table.")] = None
    decimal: Annotated[str | None, typer.Option(help="CSV: the decimal mark, . or ,")] = None
    date_format: Annotated[str | None, typer.Option(help="CSV: such as %d/%m/%Y.")] = None
    null_values: Annotated[
        list[str] | None,
        typer.Option(
            "--null-value", help="CSV: in place of NA, NULL and the like. May be repeated."
        ),
    ] = None
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type", metavar="NAME=TYPE", help="CSV: such as zip=string. May be repeated."
        ),
    ] = None

    def scan(self, paths: str | list[str]) -> hr.Dataset:
        conditions = [parse_condition(text) for text in self.conditions or ()]
        typed = [assignment.rpartition("=") for assignment in self.types or ()]
        return hr.scan(
            paths,
            filter=functools.reduce(lambda a, b: a & b, conditions) if conditions else None,
            format=self.file_format,
            skip_bad_records=bool(self.skip_bad_records),
            nested_as_text=bool(self.nested_as_text),
            delimiter="\t" if self.delimiter in ("\\t", "tab") else self.delimiter,
            header=self.header,
            skip_rows=self.skip_rows,
            skip_footer=self.skip_footer,
            decimal=self.decimal,
            date_format=self.date_format,
            null_values=self.null_values or None,
            types={name: kind for name, _, kind in typed},
        )
