"""Progress on the terminal, and the closing report."""

import dataclasses
import json
import math
import resource
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.filesize import decimal
from rich.progress import Progress, TaskID
from rich.table import Table

import headrace as hr
from headrace._run import Run, running
from headrace.cli._limits import Limits

# Names in users' files are text, never markup.
_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(stderr=True, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Control characters in a name must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(line: str) -> None:
    _err.print(printable(line), soft_wrap=True)


@contextmanager
def session(limits: Limits) -> Iterator[Run]:
    """One run under the command's limits, with progress bars and warnings on standard error."""
    bars = Progress(console=_err, transient=True, disable=not _err.is_terminal)
    tasks: dict[str, TaskID] = {}

    def show(task: str, done: int, total: int) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task)
        bars.update(tasks[task], completed=done, total=total)

    with (
        warnings.catch_warnings(),
        limits.applied(),
        bars,
        hr.progress(show),
        running() as run,
    ):
        warnings.showwarning = lambda message, *_, **__: say(f"note: {str(message).strip()}")
        yield run


def print_rows(rows: list[tuple[str, ...]], header: tuple[str, ...] = ()) -> None:
    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for title in header or ("",) * len(rows[0]):
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _out.print(table)


def _without_nan(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(facts: Mapping[str, Any]) -> None:
    print(json.dumps(_without_nan(facts), indent=2))


def print_report(
    report: hr.Report, facts: Mapping[str, Any], lines: list[tuple[str, str]], as_json: bool
) -> None:
    """`facts` are for programs, and `lines` say the same to people."""
    process_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if as_json:
        print_json({**facts, **dataclasses.asdict(report), "process_peak_bytes": process_peak})
        return
    rows: list[tuple[str, ...]] = [*lines, ("device", report.device)]
    rows += [("route", str(route)) for route in report.routes]
    rows += [("matrix", str(matrix)) for matrix in report.matrices]
    kept = f", {decimal(report.bytes_kept)} kept between passes" if report.bytes_kept else ""
    rows.append(("bytes read", decimal(report.bytes_read) + kept))
    rows += [(f"time: {stage}", f"{seconds:.3f} s") for stage, seconds in report.seconds.items()]
    rows.append(("time: total", f"{sum(report.seconds.values()):.3f} s"))
    own = f"{decimal(report.peak_bytes)} for Headrace on {report.device}"
    rows.append(("peak memory", f"{own}; {decimal(process_peak)} of host memory in all"))
    if report.peak_host_bytes or report.peak_disk_bytes:
        host, disk = decimal(report.peak_host_bytes), decimal(report.peak_disk_bytes)
        rows.append(("peak in the Store", f"{host} in host memory, {disk} on disk"))
    print_rows(rows)
