"""What a call takes from its surroundings, and the record that it leaves."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from headrace import _native
from headrace._errors import UsageError
from headrace._limits import current_limits
from headrace._report import Report

type ProgressCallback = Callable[[str, int, int], None]

_on_progress: ContextVar[ProgressCallback | None] = ContextVar("on_progress", default=None)
_current: ContextVar["Run | None"] = ContextVar("current_run", default=None)
_last: ContextVar["Run | None"] = ContextVar("last_run", default=None)


def resolve_device(device: object) -> _native.Device:
    """Takes a name, or anything that prints as one, such as a torch.device."""
    return _native.Device.named(str(device))


class Run:
    def __init__(self) -> None:
        self.features: list[str] = []
        self.notes: list[str] = []
        self.on_progress = _on_progress.get()
        self._report = _native.Report()

    def options(self, device: object) -> _native.Options:
        limits = current_limits()
        return _native.Options(
            report=self._report,
            device=resolve_device(device),
            threads=limits.threads,
            device_limit=limits.device,
            host_limit=limits.host,
            disk_limit=limits.disk,
            spill_dir=os.fsencode(limits.spill_dir or ""),
            fragment_bytes=limits.fragment,
            batch_bytes=limits.batch,
            on_progress=self.on_progress,
        )

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._report.add_time(name, time.perf_counter() - start)

    def report(self) -> Report:
        return Report.from_native(self._report, self.features, self.notes)


@contextmanager
def running(alone: bool = False) -> Iterator[Run]:
    """Starts a run, or unless `alone` joins the one that the caller is part of."""
    if not alone and (outer := _current.get()):
        yield outer
        return
    run = Run()
    token = _current.set(run)
    try:
        yield run
    finally:
        _current.reset(token)
        run.on_progress = None
        _last.set(run)


def report_progress(task: str, done: int, total: int) -> None:
    if callback := _on_progress.get():
        callback(task, done, total)


def last_report() -> Report:
    """The report of this thread's latest call to Headrace."""
    run = _last.get()
    if run is None:
        raise UsageError("nothing has run on this thread yet")
    return run.report()


@contextmanager
def progress(callback: ProgressCallback) -> Iterator[None]:
    """Has calls in this block report `callback(task, done, total)`. Raise in it to stop them."""
    token = _on_progress.set(callback)
    try:
        yield
    finally:
        _on_progress.reset(token)
