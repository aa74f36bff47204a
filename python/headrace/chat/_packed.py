"""The result of packing."""

import unicodedata
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.text import Text

from headrace import _native
from headrace._arguments import as_integer
from headrace._dataset import Dataset
from headrace._errors import UsageError

NO_LOSS = -100


@dataclass(frozen=True)
class Drop:
    count: int
    first: str
    """The place of the first such record."""


@dataclass(frozen=True)
class PackReport:
    samples: int
    """Those that were kept."""
    rows: int
    tokens: int
    trained_tokens: int
    fill: float
    """The share of `rows * sequence_len` that is not padding."""
    truncated: int
    dropped: dict[str, Drop]
    """By their reason."""
    skipped_records: int
    tokenizer_library: str

    @property
    def dropped_samples(self) -> int:
        return sum(drop.count for drop in self.dropped.values())

    def lines(self) -> list[tuple[str, str]]:
        trained = self.trained_tokens / self.tokens
        return [
            ("samples", f"{self.samples:,}, of which {self.truncated:,} are truncated"),
            ("rows", f"{self.rows:,}, {self.fill:.2%} full"),
            ("tokens", f"{self.tokens:,}, by {self.tokenizer_library}"),
            ("trained tokens", f"{self.trained_tokens:,}, {trained:.1%}"),
            ("dropped", f"{self.dropped_samples:,}"),
            *[(f"  {d.count:,}", f"{why}; first {d.first}") for why, d in self.dropped.items()],
            *[("bad records", f"{self.skipped_records:,} skipped")] * bool(self.skipped_records),
        ]

    def __str__(self) -> str:
        return "\n".join(f"{name:<16}{value}" for name, value in self.lines())


def _visible(text: str) -> str:
    """Control characters in a message must not drive the terminal."""
    is_control = (unicodedata.category(c) == "Cc" and c != "\n" for c in text)
    return "".join(ascii(c)[1:-1] if hide else c for c, hide in zip(text, is_control, strict=True))


class Packed(Dataset):
    """A Dataset of token ids and labels."""

    def __init__(self, native: _native.Dataset, report: PackReport, tokenizer: Any) -> None:
        super().__init__(native)
        self.report = report
        self._tokenizer = tokenizer

    def sample(self, number: int = 0) -> Text:
        """A sample in the rows' order, for `rich.print`: green where there is loss, else dim."""
        ids, labels = self._find(as_integer(number, "the sample's number"))
        text = Text()
        for is_trained, run in groupby(range(len(ids)), lambda i: labels[i] != NO_LOSS):
            words = self._tokenizer.decode(ids[list(run)], clean_up_tokenization_spaces=False)
            text.append(_visible(words), "bold green" if is_trained else "dim")
        return text

    def show(self, number: int = 0) -> None:
        """Prints `sample`. Where there is no colour, the trained text is in ⟦brackets⟧."""
        text, console = self.sample(number), Console(highlight=False, soft_wrap=True)
        if console.color_system is None:
            pieces = ((text.plain[span.start : span.end], span.style) for span in text.spans)
            text = Text(
                "".join(words if style == "dim" else f"⟦{words}⟧" for words, style in pieces)
            )
        console.print(text)

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Writes Parquet files, which `hr.scan` and Hugging Face datasets read."""
        from headrace.chat._folder import OutputFolder

        with OutputFolder(Path(folder), overwrite, self.files) as output:
            output.check("")
            output.write(self, self.report, "")

    def _find(self, number: int) -> tuple[NDArray[Any], NDArray[Any]]:
        if number >= self.report.samples:
            raise UsageError(f"there is no sample {number} among {self.report.samples}")
        for batch in self.batches(16, device="cpu"):
            for row in batch.to_arrow().to_pylist():
                ids, labels = np.array(row["input_ids"]), np.array(row["labels"])
                starts = np.flatnonzero(np.array(row.get("position_ids", [0])) == 0)[1:]
                for each in zip(np.split(ids, starts), np.split(labels, starts), strict=True):
                    # Padding has nothing to learn.
                    if (each[1] != NO_LOSS).any() and (number := number - 1) < 0:
                        return each
        raise AssertionError("the rows have fewer samples than their report")
