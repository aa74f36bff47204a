"""Paths, with the options that say how to read them, as native datasets."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import pyarrow as pa

from headrace import _native
from headrace._arguments import as_integer, as_names
from headrace._errors import UsageError
from headrace._run import running


class CsvOptions(TypedDict, total=False):
    delimiter: str | None
    header: bool | None
    skip_rows: int | None
    skip_footer: int | None
    decimal: str | None
    date_format: str | None
    null_values: str | Sequence[str] | None
    types: Mapping[str, Any] | None


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _one_letter(value: object, option: str) -> str | None:
    if value is None or (isinstance(value, str) and len(value) == 1 and value.isascii()):
        return value
    raise UsageError(f"{option} must be one ASCII character, not {value!r}")


def _as_type(given: Any) -> pa.DataType:
    if isinstance(given, pa.DataType):
        return given
    alias = getattr(given, "__name__", str(given))
    aliases = {"category": "string", "int": "int64", "float": "float64"}
    try:
        return pa.type_for_alias(aliases.get(alias, alias))
    except ValueError:
        raise UsageError(f"{given!r} is not a type, such as string, int64 or float64") from None


def _native_csv(options: CsvOptions) -> _native.CsvOptions:
    if unknown := sorted(options.keys() - CsvOptions.__annotations__.keys()):
        known = ", ".join(CsvOptions.__annotations__)
        raise UsageError(f"scan has no option {unknown[0]}; those for CSV are {known}")
    csv = _native.CsvOptions()
    csv.delimiter = _one_letter(options.get("delimiter"), "delimiter")
    csv.decimal = _one_letter(options.get("decimal"), "decimal")
    if not isinstance(header := options.get("header"), bool | None):
        raise UsageError(f"header is True or False, not {header!r}; see also skip_rows=")
    csv.header = header
    csv.date_format = options.get("date_format")
    if (lines := options.get("skip_rows")) is not None:
        csv.skip_rows = as_integer(lines, "skip_rows")
    if (rows := options.get("skip_footer")) is not None:
        csv.skip_footer = as_integer(rows, "skip_footer")
    if (words := options.get("null_values")) is not None:
        csv.null_values = as_names(words)
    for column, kind in (options.get("types") or {}).items():
        csv.set_type(str(column), _as_type(kind))
    return csv


def _encode(path: object) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"a list for scan holds paths, not a {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded or not encoded:
        raise UsageError(f"{path!r} is not a path")
    if b"://" in encoded:
        # Its exit handler shuts Arrow's S3 client down.
        import pyarrow.fs  # noqa: F401
    return os.path.expanduser(encoded)  # noqa: PTH111 (Path would rewrite a URI)


def scan_files(
    paths: Sequence[object],
    file_format: str | None,
    csv: CsvOptions,
    json: _native.JsonOptions,
    condition: bytes | None,
) -> _native.LazyScan:
    formats = {
        None: _native.Format.by_extension,
        "parquet": _native.Format.parquet,
        "csv": _native.Format.csv,
        "json": _native.Format.json,
    }
    if file_format not in formats:
        raise UsageError(f'the format is "parquet", "csv" or "json", not {file_format!r}')
    encoded = [_encode(path) for path in paths]
    with running() as run:
        return _native.scan_files(
            encoded, formats[file_format], _native_csv(csv), json, condition, run.options("cpu")
        )
