"""Installed tokenizer libraries: their speed on chats, and whether their ids are right."""

import argparse
import importlib
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conversations import write_chats
from measure import show
from transformers import AutoTokenizer

type Encode = Callable[[list[str]], Any]


def load(name: str, path: str) -> tuple[Encode, Encode]:
    """Its fastest call, and one that gives lists of ids."""
    library = importlib.import_module(name).Tokenizer
    if name == "gigatoken":
        tokenizer = library(path)
        return tokenizer.encode_batch, tokenizer.encode_batch_list
    tokenizer = library.from_json(path) if name == "tokie" else library.from_file(path)
    call = getattr(tokenizer, "encode_batch_fast", tokenizer.encode_batch)

    def encode(texts: list[str]) -> Any:
        return call(texts, add_special_tokens=False)

    return getattr(tokenizer, "encode_batch_flat", encode), lambda t: [e.ids for e in encode(t)]


def awkward_texts() -> list[str]:
    """Each character to U+32500 among others, and mixtures of spaces and marks."""
    letters = (chr(code) for code in range(0x20, 0x32500) if not 0xD800 <= code < 0xE000)
    marks = [*" \n\t\r\u00a0\u3000aZ'19.,!é\u0301数🙂", "'ll", "'T", "  "]
    rng = random.Random(0)
    mixtures = ["".join(rng.choices(marks, k=rng.randint(1, 20))) for _ in range(40_000)]
    return [f"a{c}b {c}{c}1{c}'s{c} ." for c in letters] + mixtures


def count_differences(encode: Encode, texts: list[str], expected: list[list[int]]) -> str:
    wrong = refused = 0
    for text, ids in zip(texts, expected, strict=True):
        try:
            wrong += list(encode([text])[0]) != ids
        except ValueError:
            refused += 1
    return f"of {len(texts):,} awkward texts {wrong:,} differ and {refused:,} are refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as scratch:
        records = map(json.loads, write_chats(Path(scratch), 10_000)[1].open(encoding="utf-8"))
        texts = [turn["value"] for record in records for turn in record["conversations"]]
        path = f"{scratch}/tokenizer.json"
        AutoTokenizer.from_pretrained(args.tokenizer).backend_tokenizer.save(path)
        awkward = awkward_texts()
        expected = load("tokenizers", path)[1](awkward)
        for name in ("tokenizers", "fastokens", "gigatoken", "tokie"):
            try:
                fastest, as_lists = load(name, path)
            except (ImportError, RuntimeError) as error:
                show(name, "not run", str(error).splitlines()[0])
                continue
            start = time.perf_counter()
            fastest(texts)
            rate = sum(len(text.encode()) for text in texts) / (time.perf_counter() - start)
            show(name, f"{rate / 1e6:.0f} MB/s", count_differences(as_lists, awkward, expected))


if __name__ == "__main__":
    main()
