import dataclasses

from rich.filesize import decimal

import headrace as hr
from headrace.cli._display import print_json, print_rows, session
from headrace.cli._limits import Limits
from headrace.cli._options import AsJson, DeviceName, Paths
from headrace.cli._reading import Reading


def _matrix_width(data: hr.Dataset, name: str) -> int:
    try:
        return len(data.matrix_names(name))
    except hr.Error:
        return 0


def inspect(
    reading: Reading,
    limits: Limits,
    paths: Paths,
    device: DeviceName = "auto",
    as_json: AsJson = False,
) -> None:
    """Show the schema, size, route and memory needs of files, without loading them."""
    with session(limits) as run:
        data = reading.scan(paths)
        types: dict[str, str] = {}
        problems: dict[str, str] = {}
        for name in data.column_names:
            try:
                types[name] = str(data.schema_of(name).field(0).type)
            except hr.DataError as error:
                problems[name] = str(error)
        options = run.options(device)
        estimate = data.native.estimate(list(types), options)

    routes = [hr.Route.from_native(route) for route in estimate.routes]
    numeric = sum(_matrix_width(data, name) for name in data.column_names)
    values = data.num_rows * numeric
    # XGBoost spends 9 bits on each of 256 bins and "missing" on the GPU; on the CPU it keeps the
    # bins both by row and by column, in up to 4 bytes and 1.
    quantised = values * 9 // 8 if options.device.is_cuda else values * 5
    if as_json:
        print_json(
            {
                "files": len(data.files),
                "rows": data.num_rows,
                "bytes": estimate.stored_bytes,
                "fragments": estimate.fragments,
                "schema": types,
                "problems": problems,
                "device": options.device.name,
                "routes": [dataclasses.asdict(route) for route in routes],
                "matrix_bytes": values * 4,
                "quantised_bytes": quantised,
                "working_bytes": estimate.working_bytes,
            }
        )
        return
    print_rows([*types.items(), *problems.items()], header=("column", "type"))
    print()
    print_rows(
        [
            ("files", f"{len(data.files):,}, in {estimate.fragments:,} fragments"),
            ("rows", f"{data.num_rows:,}"),
            ("bytes", decimal(estimate.stored_bytes)),
            ("device", options.device.name),
            *[("route", str(route)) for route in routes],
            ("float32 matrix", f"{decimal(values * 4)} for {numeric} numeric columns"),
            ("XGBoost matrix", f"up to {decimal(quantised)}"),
            ("while loading", f"about {decimal(estimate.working_bytes)} more"),
        ]
    )
