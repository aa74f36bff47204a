"""The chat workload: ShareGPT records of about 3.5 KB, with escapes and text beyond ASCII."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np


def _prose(rng: np.random.Generator) -> str:
    letters = np.array(list("etaoinshrdlcumwfgypb"))
    odds = 1 / np.arange(3, 23)
    words = [
        "".join(rng.choice(letters, n, p=odds / odds.sum())) for n in rng.integers(2, 10, 30_000)
    ]
    words[40:46] = ["\n", '"said"', "café", "训练", "C:\\", "🚀"]
    return " ".join(words[rank % len(words)] for rank in rng.zipf(1.15, 2_000_000))


def _records(count: int) -> Iterator[str]:
    rng = np.random.default_rng(0)
    prose = _prose(rng)
    for number, exchanges in enumerate(np.minimum(rng.geometric(0.55, count), 12)):
        lengths = rng.lognormal([5.4, 6.9] * exchanges, 0.9).clip(1, 50_000).astype(int).tolist()
        starts = rng.integers(len(prose) - 50_000, size=len(lengths)).tolist()
        turns = [
            {"from": ("human", "gpt")[i % 2], "value": prose[start : start + length]}
            for i, (start, length) in enumerate(zip(starts, lengths, strict=True))
        ]
        yield json.dumps({"id": f"c{number}", "conversations": turns}, ensure_ascii=False)


def write_chats(folder: Path, count: int) -> tuple[Path, Path]:
    """The same records as one array and as Lines. Those that are there already are kept."""
    array, lines = folder / f"chats-{count}.json", folder / f"chats-{count}.jsonl"
    if not (array.exists() and lines.exists()):
        folder.mkdir(parents=True, exist_ok=True)
        with array.open("w", encoding="utf-8") as whole, lines.open("w", encoding="utf-8") as each:
            for number, record in enumerate(_records(count)):
                whole.write((",\n" if number else "[\n") + record)
                each.write(record + "\n")
            whole.write("\n]\n")
    return array, lines
