"""Packed rows as the arguments of a Transformers model."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch.utils.dlpack import from_dlpack

from headrace import _native
from headrace._batches import Order, Step
from headrace._dataset import Source, scan
from headrace._epochs import Epochs
from headrace._errors import UsageError
from headrace._table import Table
from headrace.chat._packed import NO_LOSS

_PACKED = ["input_ids", "labels", "position_ids"]
_UNPACKED = ["input_ids", "attention_mask", "labels"]


class Loader(Epochs):
    """Gives dicts for `model(**batch)`, on the device. Each pass over it is a new epoch.

    Packed rows come with all that keeps their samples from attending to each other. For a model
    that does not go by `position_ids`, set `mask` to its dtype to get a 4-D attention mask too.
    Unpacked rows are padded to the longest. The other options are those of `hr.torch.Loader`.
    """

    def __init__(
        self,
        data: Source,
        batch_size: int,
        *,
        mask: torch.dtype | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        exact: bool = False,
        window: int | None = None,
        device: object = "auto",
    ) -> None:
        dataset = scan(data)
        self._is_packed = "position_ids" in dataset.column_names
        columns = _PACKED if self._is_packed else _UNPACKED
        kind = dataset.schema_of(columns).field(0).type
        if self._is_packed and not pa.types.is_fixed_size_list(kind):
            raise UsageError(f"packed rows are lists of one fixed size, not {kind}")
        self._mask = mask
        if window is None:
            # Rows are mixed already, so a small window of them is enough.
            window = max((256 << 20) // dataset.native.row_bytes(columns), 1)
        order = Order(batch_size, shuffle, seed, 0, 0, 1, drop_last, exact, window)
        output = _native.BatchOutput(dataset.native, columns, _native.Shape.table)
        super().__init__([output], order, rank, world_size, device)

    def _wrap(self, step: Step) -> dict[str, Any]:
        table = Table(step[0])
        return _packed_arguments(table, self._mask) if self._is_packed else _padded(table)


def _packed_arguments(table: Table, mask: torch.dtype | None) -> dict[str, Any]:
    batch: dict[str, Any] = {name: from_dlpack(table[name]) for name in _PACKED}
    is_first = batch["position_ids"] == 0
    starts = is_first.flatten().nonzero().flatten()
    bounds = torch.nn.functional.pad(starts, (0, 1), value=is_first.numel()).int()
    longest = int(bounds.diff().max())
    if mask is not None:
        samples = is_first.cumsum(1)
        is_hidden = ~(samples[:, None, :, None] == samples[:, None, None, :]).tril()
        batch["attention_mask"] = is_hidden.to(mask) * torch.finfo(mask).min
    return batch | {
        # With a cache or a plain mask, Transformers does not look at the positions.
        "use_cache": False,
        # Flash attention looks at them only in a batch of one row.
        "cu_seq_lens_q": bounds,
        "cu_seq_lens_k": bounds,
        "max_length_q": longest,
        "max_length_k": longest,
    }


def _padded(table: Table) -> dict[str, Any]:
    batch = {}
    for name, padding in zip(_UNPACKED, (0, 0, NO_LOSS), strict=True):
        lists = table[name].to_arrow()
        lengths = lists.value_lengths().to_numpy()
        rows = np.full((len(lists), lengths.max()), padding, np.int64)
        rows[np.arange(lengths.max()) < lengths[:, None]] = lists.flatten().to_numpy()
        batch[name] = torch.from_numpy(rows).to(table.device)
    return batch
