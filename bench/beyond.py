"""Jobs that are bigger than the GPU, or than their budget."""

import argparse
import multiprocessing
import re
import runpy
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cupyx
import headrace as hr
import peers
from headrace._ranker import FEATURES, write_ranker
from measure import against, extra_host_bytes, gpu_peak, median_seconds, show, show_stages

PARAMS = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "ranker.py"))["PARAMS"]


def linked(files: list[Path], count: int, folder: Path) -> Path:
    """Hard links, which are read as distinct files."""
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:03}.pq").hardlink_to(files[number % len(files)])
    return folder


def dmatrix(source: Any) -> Any:
    return hr.xgboost.dmatrix(source, "clicks", features=FEATURES, device="cuda")


def warm_median(work: Callable[[], object], repeats: int = 5) -> float:
    work()
    return median_seconds(work, "cuda", repeats)


def whole_job(folder: Path, rounds: int) -> float:
    """As examples/ranker.py runs it. Returns its time."""
    history: dict[str, Any] = {}
    peaks = []

    def train() -> None:
        data = hr.scan(folder)
        hr.xgboost.train(
            PARAMS,
            data,
            "clicks",
            rounds,
            features=FEATURES,
            evals=[(data, "train")],
            evals_result=history,
            verbose_eval=False,
            device="cuda",
        )

    start = time.perf_counter()
    host = extra_host_bytes(lambda: peaks.extend(gpu_peak(train, interval=0.02)))
    seconds = time.perf_counter() - start
    report = hr.last_report()
    print(f"    matrix {report.matrices[0]}")
    show("loading", f"{seconds - report.seconds['train']:.2f} s")
    precision = history["train"]["aucpr"][-1]
    show(f"{rounds} rounds", f"{report.seconds['train']:.2f} s", f"aucpr {precision:.5f}")
    show("peak on the GPU", f"{peaks[0] / 1e9:.2f} GB", f"{report.peak_bytes / 1e9:.2f} GB ours")
    show(
        "peak on the host", f"{host / 1e9:.2f} GB", f"{report.peak_host_bytes / 1e9:.2f} GB stored"
    )
    show("peak on disk", f"{report.peak_disk_bytes / 1e9:.2f} GB")
    return seconds


def full(files: list[Path], scratch: Path, rounds: int) -> None:
    folder = linked(files, 90, scratch / "full")
    print(f"{len(hr.scan(folder)):,} rows with default settings")
    dmatrix(files[0])
    seconds = median_seconds(partial(dmatrix, folder), "cuda", 3)
    show("to a QuantileDMatrix", f"{seconds:.2f} s", against("6 s", seconds <= 6))
    show_stages()
    seconds = whole_job(folder, rounds)
    show("the whole job", f"{seconds:.1f} s", against("50 s for 100 rounds", seconds <= 50))


def limited(files: list[Path], _: Path, rounds: int) -> None:
    print(f"{len(hr.scan(files)):,} rows to a QuantileDMatrix")
    times, models = [], []
    for limit in (None, "2GB"):
        with hr.limits(device=limit):
            times.append(warm_median(partial(dmatrix, files)))
            own = hr.last_report().peak_bytes
            show(f"limit {limit}", f"{times[-1]:.3f} s", f"{own / 1e9:.2f} GB ours at the peak")
            show_stages()
            matrix = dmatrix(files)
        booster = hr.xgboost.train(PARAMS, matrix, None, rounds, verbose_eval=False, device="cuda")
        show(f"{rounds} rounds", f"{hr.last_report().seconds['train']:.2f} s")
        models.append(booster.save_raw())
        del matrix, booster
    if models[0] != models[1]:
        raise SystemExit("the limit has changed the model")
    ratio = times[1] / times[0]
    show("the same model, in", f"{ratio:.2f}x", against("2x", ratio <= 2))


def pinned_rate() -> float:
    host = cupyx.empty_pinned(1 << 30, "u1")
    return host.nbytes / warm_median(partial(cupy.empty_like(host).set, host))


def persisted(files: list[Path], *_: Any) -> None:
    ceiling = pinned_rate()
    cupy.get_default_memory_pool().free_all_blocks()
    kept = hr.scan(files).persist(FEATURES, "cuda")
    size = hr.stored().gpu
    print(f"A persisted dataset of {size / 1e9:.2f} GB")
    stream = partial(hr.Dataset.to_matrix, device="cuda")
    show("to a matrix, all on the GPU", f"{warm_median(partial(stream, kept)):.3f} s")
    del kept
    with hr.limits(device=size // 4):
        start = time.perf_counter()
        kept = hr.scan(files).persist(FEATURES, "cuda")
        own = f"{hr.last_report().peak_bytes / 1e9:.2f} GB ours at the peak"
        show(
            f"persisting it within {size / 4e9:.2f} GB", f"{time.perf_counter() - start:.2f} s", own
        )
        show_stages()
        peers.check_same(stream(kept), cupy.from_dlpack(stream(hr.scan(files), FEATURES)))
        seconds = median_seconds(partial(stream, kept), "cuda", 5)
        tiers = hr.stored()
        own = f"{(hr.last_report().peak_bytes - 4 * len(kept) * len(FEATURES)) / 1e9:.2f} GB ours"
    print(f"    {tiers}")
    show("to a matrix", f"{seconds:.3f} s", f"{own} beside the result")
    rate = tiers.host / seconds
    verdict = f"{rate / ceiling:.0%} of {ceiling / 1e9:.1f} GB/s; "
    show(
        "from the host tier",
        f"{rate / 1e9:.1f} GB/s",
        verdict + against("80%", rate >= 0.8 * ceiling),
    )


def crowded(files: list[Path], scratch: Path, rounds: int) -> None:
    """In a new process, whose own CUDA context must fit too."""
    folder = linked(files, 32, scratch / "crowded")
    cupy.get_default_memory_pool().free_all_blocks()
    taken = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - 10**10)
    free = cupy.cuda.runtime.memGetInfo()[0]
    print(f"{len(hr.scan(folder)):,} rows with {free / 1e9:.1f} GB free", flush=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        show("the whole job", f"{process.submit(whole_job, folder, rounds).result():.1f} s")
    del taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keeps the 32M rows there, and reuses them")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--only", default="", help="a pattern: full, limited, persisted, crowded")
    args = parser.parse_args()
    beside = args.folder and args.folder.parent
    with tempfile.TemporaryDirectory(prefix="headrace-bench-", dir=beside) as temporary:
        folder = args.folder or Path(temporary, "ranker")
        if not any(folder.glob("*.pq")):
            write_ranker(folder, 32_000_000, 16)
        for case in (limited, persisted, full, crowded):
            if re.search(args.only, case.__name__):
                case(sorted(folder.glob("*.pq")), Path(temporary), args.rounds)


if __name__ == "__main__":
    main()
