"""Clocks, memory gauges and the link's ceiling."""

import gc
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import headrace as hr

CORES = len(os.sched_getaffinity(0))
_scratch = tempfile.TemporaryDirectory(prefix="headrace-bench-")


def median_seconds(work: Callable[[], object], device: str, repeats: int) -> float:
    """The caller has run `work` once already, to check its answer. Freeing is not timed."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        result = work()
        if device != "cpu":
            import cupy

            cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times)


def peer_seconds(work: Callable[[], Any], check: Callable[[Any], object], device: str) -> float:
    """The better of two runs, or one if it is too long for warming up to matter."""
    results = []
    seconds = median_seconds(lambda: results.append(work()), device, 1)
    check(results.pop())
    return seconds if seconds > 5 else min(seconds, median_seconds(work, device, 1))


@cache
def _ceiling_program() -> Path:
    program = Path(_scratch.name, "ceiling")
    source = Path(__file__).with_name("ceiling.cpp")
    subprocess.run(["nvcc", "-O2", "-std=c++20", source, "-o", program], check=True)
    return program


def ceiling_seconds(files: Sequence[Path]) -> float:
    return float(subprocess.check_output([_ceiling_program(), str(CORES), *files]))


def gpu_peak(work: Callable[[], object], interval: float = 0.001) -> tuple[int, int]:
    """The most GPU memory in use during `work`, sampled, and what its result then holds."""
    import cupy

    def free() -> int:
        return int(cupy.cuda.runtime.memGetInfo()[0])

    gc.collect()
    samples = [free()]
    finished = threading.Event()

    def sample() -> None:
        while not finished.wait(interval):
            samples.append(free())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        result = work()
    finally:
        finished.set()
        sampler.join()
    held = samples[0] - free()
    del result
    return samples[0] - min(samples), held


def _status_bytes(field: str) -> int:
    kilobytes = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes[0]) * 1024


def extra_host_bytes(work: Callable[[], object]) -> int:
    """How far this process's resident memory rises during `work`."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _status_bytes("VmRSS")
    work()
    return _status_bytes("VmHWM") - before


def _peak_after(work: Callable[..., object], *arguments: Any) -> int:
    work(*arguments)
    # Unlike ru_maxrss, this does not start from the parent's peak.
    return _status_bytes("VmHWM")


def host_peak(work: Callable[..., object], *arguments: Any) -> int:
    """The peak resident memory of a new process that does only this."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_peak_after, work, *arguments).result()


def show(name: str, figure: str, remark: str = "") -> None:
    print(f"  {name:<52}{figure:>12}  {remark}", flush=True)


def show_stages() -> None:
    stages = ", ".join(f"{name} {time:.3f}" for name, time in hr.last_report().seconds.items())
    print(f"    last run: {stages}")


def against(target: str, met: bool) -> str:
    return f"target {target}: {'met' if met else 'MISSED'}"
