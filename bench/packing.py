"""The chat workload from a file to packed tokens, beside datasets.map with apply_chat_template."""

import argparse
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import headrace as hr
import pyarrow as pa
import pyarrow.compute as pc
from conversations import write_chats
from measure import CORES, against, extra_host_bytes, show
from transformers import AutoTokenizer

LENGTH = 4096
ROLES = {"human": "user", "gpt": "assistant"}


def with_datasets(lines: Path, tokenizer: Any, cache: Path) -> Any:
    """Only the ids: it makes no masks, and does not pack."""

    def encode(batch: Any) -> Any:
        chats = [
            [{"role": ROLES[turn["from"]], "content": turn["value"]} for turn in turns]
            for turns in batch["conversations"]
        ]
        return {"input_ids": tokenizer.apply_chat_template(chats, return_dict=False)}

    data = datasets.Dataset.from_json(str(lines), cache_dir=str(cache))
    return data.map(encode, batched=True, num_proc=CORES, remove_columns=data.column_names)


def check(lines: Path, tokenizer: Any, theirs: Any) -> None:
    ours = hr.chat.pack(lines, tokenizer, 1 << 24, packing=False)
    assert len(ours) == len(theirs)
    pairs = zip(
        ours.batches(1000, device="cpu"), theirs.with_format("arrow").iter(1000), strict=True
    )
    for own, other in pairs:
        expected = pc.cast(other["input_ids"], pa.large_list(pa.int64())).combine_chunks()
        assert own["input_ids"].to_arrow().equals(expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=700_000)
    parser.add_argument("--peer-rows", type=int, help="times the peer on fewer, and scales")
    parser.add_argument("--folder", type=Path, help="keeps the workload for the next run")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    args = parser.parse_args()
    datasets.disable_progress_bars()
    warnings.simplefilter("ignore")
    tokenizer = AutoTokenizer.from_pretrained(args.tokenizer, model_max_length=1 << 24)
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as scratch:
        array, lines = write_chats(args.folder or Path(scratch), args.rows)
        peer_rows = args.peer_rows or args.rows
        some = Path(scratch, "some.jsonl")
        with lines.open("rb") as source, some.open("wb") as part:
            part.writelines(islice(source, peer_rows))
        start = time.perf_counter()
        theirs = with_datasets(some, tokenizer, Path(scratch, "cache"))
        peer = (time.perf_counter() - start) * args.rows / peer_rows
        show(f"datasets.map, from {peer_rows:,} rows", f"{peer:.0f} s")

        results = []
        start = time.perf_counter()
        extra = extra_host_bytes(lambda: results.append(hr.chat.pack(array, tokenizer, LENGTH)))
        seconds = time.perf_counter() - start
        packed = results.pop()
        show(
            "Headrace",
            f"{seconds:.1f} s",
            f"{peer / seconds:.1f}x; {against('4x', peer >= 4 * seconds)}",
        )
        show(
            "rise in resident memory",
            f"{extra / 1e6:.0f} MB",
            f"{hr.stored().disk / 1e9:.1f} GB on disk",
        )
        show("fill", f"{packed.report.fill:.2%}", against("99.7%", packed.report.fill >= 0.997))
        start = time.perf_counter()
        packed.save(Path(scratch, "packed"))
        show("saving as Parquet", f"{time.perf_counter() - start:.1f} s")
        print(packed.report)
        check(some, tokenizer, theirs)
        print("the ids are the peer's")


if __name__ == "__main__":
    main()
