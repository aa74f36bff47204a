"""Generates the ranker workload, checks the answers, and times Headrace beside its peers."""

import argparse
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import headrace as hr
import numpy as np
import peers
import pyarrow.parquet as pq
from headrace._ranker import FEATURES, write_ranker
from headrace._run import resolve_device
from measure import (
    CORES,
    against,
    ceiling_seconds,
    gpu_peak,
    host_peak,
    median_seconds,
    show,
    show_stages,
)

import xgboost as xgb


def our_matrix(files: Sequence[Path], device: str) -> hr.Tensor:
    return hr.scan(files).to_matrix(FEATURES, device=device)


def our_dmatrix(files: Sequence[Path], device: str) -> xgb.QuantileDMatrix:
    return hr.xgboost.dmatrix(files, "clicks", features=FEATURES, device=device)


def labels_of(files: Sequence[Path]) -> Any:
    return pq.read_table(list(files), columns=["clicks"])["clicks"].to_numpy()


def pandas_dmatrix(files: Sequence[Path]) -> xgb.QuantileDMatrix:
    frame = pq.read_table(list(files), columns=[*FEATURES, "clicks"]).to_pandas()
    labels = frame.pop("clicks")
    return xgb.QuantileDMatrix(frame, labels)


@dataclass
class Bench:
    files: list[Path]
    device: str
    repeats: int
    peer_repeats: int

    def time_ours(self, work: Any) -> float:
        work(self.files, self.device)
        return median_seconds(partial(work, self.files, self.device), self.device, self.repeats)

    def matrix(self) -> peers.Loader:
        """Returns the fastest peer."""
        print("Files to a float32 matrix")
        ours = self.time_ours(our_matrix)
        show("Headrace", f"{ours:.3f} s")
        show_stages()
        if self.device != "cpu":
            ceiling = ceiling_seconds(self.files)
            rate = sum(file.stat().st_size for file in self.files) / ceiling / 1e9
            verdict = f"Headrace at {ceiling / ours:.0%}; {against('75%', ceiling / ours >= 0.75)}"
            show(f"ceiling: page cache to GPU at {rate:.1f} GB/s", f"{ceiling:.3f} s", verdict)

        targets = {"pyarrow + CuPy": 10, "Polars + CuPy": 10, "pyarrow + pandas": 2}
        times = {}
        for name, load in peers.available(self.device).items():
            peers.check_same(our_matrix(self.files, self.device), load(self.files, FEATURES))
            work = partial(load, self.files, FEATURES)
            times[load] = theirs = median_seconds(work, self.device, self.peer_repeats)
            verdict = f"{theirs / ours:.1f}x"
            if name in targets:
                verdict += f"; {against(f'{targets[name]}x', theirs / ours >= targets[name])}"
            show(name, f"{theirs:.3f} s", verdict)
        return min(times, key=times.__getitem__)

    def batches(self) -> None:
        """As matrices through hr.torch, and as Tables."""
        import torch

        def tensors(files: Sequence[Path], device: str) -> tuple[int, int]:
            loader = hr.torch.Loader(files, 65_536, "clicks", features=FEATURES, device=device)
            sums = [(len(x), y.sum()) for x, y in loader]
            return sum(rows for rows, _ in sums), int(torch.stack([y for _, y in sums]).sum())

        def tables(files: Sequence[Path], device: str) -> tuple[int, int]:
            columns = [*FEATURES, "clicks"]
            batches = hr.scan(files).batches(65_536, columns, shuffle=True, device=device)
            sums = [(len(each), torch.from_dlpack(each["clicks"]).sum()) for each in batches]
            return sum(rows for rows, _ in sums), int(torch.stack([y for _, y in sums]).sum())

        print("One epoch of shuffled batches of 65,536 rows into PyTorch")
        labels = labels_of(self.files)
        matrix = self.time_ours(our_matrix)
        for name, work in (("hr.torch.Loader", tensors), ("Dataset.batches", tables)):
            if work(self.files, self.device) != (len(labels), labels.sum()):
                raise SystemExit("the batches do not have each row once")
            seconds = median_seconds(
                partial(work, self.files, self.device), self.device, self.repeats
            )
            verdict = f"{matrix / seconds:.0%} of to_matrix's rate; "
            show(name, f"{seconds:.3f} s", verdict + against("50%", matrix / seconds >= 0.5))
            show_stages()

    def check_dmatrix(self, theirs: xgb.DMatrix) -> None:
        ours = our_dmatrix(self.files, self.device)
        facts = [(each.num_row(), each.num_col(), each.num_nonmissing()) for each in (ours, theirs)]
        if facts[0] != facts[1] or not np.array_equal(ours.get_label(), theirs.get_label()):
            raise SystemExit(f"the matrices disagree: {facts}")

    def gpu_dmatrix(self, fastest_peer: peers.Loader) -> None:
        def peer() -> xgb.QuantileDMatrix:
            return xgb.QuantileDMatrix(fastest_peer(self.files, FEATURES), labels_of(self.files))

        print("Files to a QuantileDMatrix")
        ours = self.time_ours(our_dmatrix)
        show("Headrace", f"{ours:.3f} s", against("0.85 s for 32M rows", ours <= 0.85))
        show_stages()
        with hr.limits(device="2GB"):
            show("Headrace within 2 GB", f"{self.time_ours(our_dmatrix):.3f} s")
            show_stages()
            peak, held = gpu_peak(partial(our_dmatrix, self.files, self.device))
        show(
            f"its GPU peak beyond the matrix's {held / 1e9:.2f} GB",
            f"{(peak - held) / 1e9:.2f} GB",
            against("3 GB", peak - held <= 3e9),
        )
        self.check_dmatrix(peer())
        theirs = median_seconds(peer, self.device, self.peer_repeats)
        verdict = f"{theirs / ours:.1f}x; {against('7x', theirs / ours >= 7)}"
        show("the fastest peer's matrix, then XGBoost", f"{theirs:.3f} s", verdict)

    def cpu_dmatrix(self) -> None:
        print("Files to a QuantileDMatrix")
        ours = self.time_ours(our_dmatrix)
        show("Headrace", f"{ours:.3f} s")
        show_stages()
        self.check_dmatrix(pandas_dmatrix(self.files))
        theirs = median_seconds(partial(pandas_dmatrix, self.files), "cpu", self.peer_repeats)
        show("pyarrow + pandas + XGBoost", f"{theirs:.3f} s", f"{theirs / ours:.1f}x")

        array = our_matrix(self.files, "cpu").to_numpy()
        reference = our_dmatrix(self.files, "cpu")
        alone = partial(xgb.QuantileDMatrix, array, labels_of(self.files), ref=reference)
        floor = median_seconds(alone, "cpu", self.repeats)
        verdict = f"Headrace takes {ours / floor:.2f}x; {against('1.15x', ours / floor <= 1.15)}"
        show("XGBoost alone, given ref= and a ready array", f"{floor:.3f} s", verdict)

        our_peak = host_peak(our_dmatrix, self.files, "cpu")
        their_peak = host_peak(pandas_dmatrix, self.files)
        verdict = f"{our_peak / their_peak:.0%}; {against('50%', our_peak <= their_peak / 2)}"
        show("peak memory, Headrace", f"{our_peak / 1e9:.2f} GB", verdict)
        show("peak memory, pandas route", f"{their_peak / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rows", type=int, help="32,000,000 on a GPU, 2,000,000 on the CPU")
    parser.add_argument("--folder", type=Path, help="keeps the files there, and reuses them")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peer-repeats", type=int, default=3)
    args = parser.parse_args()
    device = resolve_device(args.device).name

    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as temporary:
        folder = args.folder or Path(temporary)
        if not any(folder.glob("*.pq")):
            write_ranker(folder, args.rows or (2_000_000 if device == "cpu" else 32_000_000), 16)
        data = hr.scan(folder)
        size = sum(file.stat().st_size for file in data.files)
        print(f"{data.num_rows:,} rows, {size / 1e9:.2f} GB, on {device} with {CORES} cores")
        bench = Bench(data.files, device, args.repeats, args.peer_repeats)
        fastest_peer = bench.matrix()
        bench.batches()
        if device == "cpu":
            bench.cpu_dmatrix()
        else:
            bench.gpu_dmatrix(fastest_peer)


if __name__ == "__main__":
    main()
