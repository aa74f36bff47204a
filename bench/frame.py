"""A wide float64 pandas frame to a model, and to a float32 matrix in both memory orders."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import headrace as hr
import numpy as np
import pandas as pd
import torch
from headrace._run import resolve_device
from measure import (
    CORES,
    against,
    extra_host_bytes,
    median_seconds,
    peer_seconds,
    show,
    show_stages,
)

COLUMNS = 220


def random_values(count: int) -> Any:
    values = np.empty(count)

    def fill(seed: int, part: Any) -> None:
        np.random.default_rng(seed).random(out=part)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(fill, range(64), np.array_split(values, 64)))
    return values


def our_matrix(frame: pd.DataFrame, device: str) -> hr.Tensor:
    return hr.scan(frame).to_matrix(device=device)


def torch_matrix(array: Any, device: str) -> torch.Tensor:
    return torch.from_numpy(array).to(device, torch.float32)


def compare(name: str, array: Any, device: str) -> None:
    ours = partial(our_matrix, pd.DataFrame(array, copy=False), device)

    def check(theirs: torch.Tensor) -> None:
        if not torch.equal(torch.from_dlpack(ours()), theirs):
            raise SystemExit("Headrace and its peer disagree")

    extra = extra_host_bytes(ours)
    seconds = median_seconds(ours, device, 5)
    show(f"{name}: Headrace", f"{seconds:.3f} s")
    show_stages()
    if device != "cpu":
        show(f"{name}: extra host memory", f"{extra / 1e9:.2f} GB", against("1 GB", extra < 1e9))
    peer = peer_seconds(partial(torch_matrix, array, device), check, device)
    verdict = "" if device == "cpu" else f"; {against('5x', peer / seconds >= 5)}"
    show(f"{name}: torch.Tensor.to", f"{peer:.3f} s", f"{peer / seconds:.1f}x{verdict}")


def train(frame: pd.DataFrame, device: str) -> None:
    labels = frame[0] + frame[7] > 1
    start = time.perf_counter()
    params = {"objective": "binary:logistic"}
    model = hr.xgboost.train(params, frame, labels, 20, verbose_eval=False, device=device)
    seconds = time.perf_counter() - start
    stages = hr.last_report()
    right = ((hr.xgboost.predict(model, frame, device=device) > 0.5) == labels).mean()
    remark = (
        f"on {stages.device}, {stages.seconds['train']:.2f} s of it training; {right:.1%} right"
    )
    show("frame to a model of 20 rounds", f"{seconds:.2f} s", remark)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rows", type=int, help="14,000,000 on a GPU, 500,000 on the CPU")
    args = parser.parse_args()
    device = resolve_device(args.device).name
    rows = args.rows or (500_000 if device == "cpu" else 14_000_000)
    values = random_values(rows * COLUMNS)
    torch.zeros(1, device=device)  # Starting CUDA takes host memory too.
    print(f"{rows:,} x {COLUMNS} float64, {values.nbytes / 1e9:.1f} GB, to {device}")
    by_column = values.reshape(COLUMNS, rows).T
    train(pd.DataFrame(by_column, copy=False), device)
    compare("Fortran order", by_column, device)
    compare("C order", values.reshape(rows, COLUMNS), device)


if __name__ == "__main__":
    main()
