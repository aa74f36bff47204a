"""JSON as files have it, and tables as the values that they stand for."""

import json

import headrace as hr
import pyarrow as pa


def _compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


SPELLINGS = {
    "compact.json": _compact,
    "ascii.json": json.dumps,
    "pretty.json": lambda records: json.dumps(records, indent=2).replace("\n", "\r\n"),
    "lines.jsonl": lambda records: "".join(_compact(record) + "\n" for record in records),
    "spaced.ndjson": lambda records: "\ufeff" + " \r\n\r\n".join(map(json.dumps, records)),
    "jq.json": lambda records: "\n".join(json.dumps(record, indent=1) for record in records),
    "joined.json": lambda records: "".join(map(_compact, records)),
}


def save(folder, text, name="data.jsonl"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def load(path, columns=None, device="cpu", **options):
    table = hr.scan(path, **options).to_table(columns, device).to_arrow()
    table.validate(full=True)
    return table


def is_json_text(field):
    return (field.metadata or {}).get(b"encoding") == b"json"


def _restore(value, field):
    if value is None:
        return None
    if is_json_text(field):
        return json.loads(value)
    if pa.types.is_struct(field.type):
        return {child.name: _restore(value[child.name], child) for child in field.type}
    if pa.types.is_large_list(field.type):
        return [_restore(element, field.type.value_field) for element in value]
    return value


def without_null_members(value):
    """A table cannot tell them from absent ones."""
    if isinstance(value, dict):
        return {key: without_null_members(v) for key, v in value.items() if v is not None}
    return list(map(without_null_members, value)) if isinstance(value, list) else value


def records_of(table):
    row = pa.field("", pa.struct(list(table.schema)))
    return [without_null_members(_restore(record, row)) for record in table.to_pylist()]
