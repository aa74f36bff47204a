"""Any dataset as shuffled batches of PyTorch tensors."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import torch
import torch.distributed
from numpy.typing import DTypeLike
from torch.utils.data import IterableDataset, get_worker_info
from torch.utils.dlpack import from_dlpack

from headrace import _native
from headrace._arguments import Names, as_integer, float_bytes
from headrace._batches import Batches, Order, Step, check_state
from headrace._dataset import Source, scan
from headrace._errors import UsageError
from headrace._roles import RowValues, feature_columns, find_values, open_values, value_type
from headrace._tensor import Tensor

__all__ = ["Loader"]

_MOST_WORKERS = 1024


class Loader(IterableDataset[Any]):
    """Gives `(x, y)`, or `x` without a label, on the device. Each pass over it is a new epoch.

    `x` is as from `Dataset.to_matrix`. `y` is int64 for integers, and else of the type of `x`.
    The other options are those of `Dataset.batches`; the rank and world size are by default those
    of torch.distributed.
    """

    def __init__(
        self,
        data: Source,
        batch_size: int,
        label: RowValues = None,
        *,
        features: Names | None = None,
        drop: Names | None = None,
        dtype: DTypeLike = "float32",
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
        labels = open_values(label, "label")
        columns = feature_columns(dataset, [labels], features, drop)
        if labels in columns:
            raise UsageError(f"the label {labels!r} cannot also be a feature")
        self.feature_names = dataset.matrix_names(columns)
        width = float_bytes(dtype)
        self._outputs = [_native.BatchOutput(dataset.native, columns, _native.Shape.matrix, width)]
        if labels is not None:
            holder, column = find_values(dataset, labels, "label")
            holder.matrix_names(column)
            is_exact = pa.types.is_integer(value_type(holder, column))
            shape = _native.Shape.vector if is_exact else _native.Shape.matrix
            self._outputs.append(_native.BatchOutput(holder.native, [column], shape, width))
        if (rank is None) != (world_size is None):
            raise UsageError("give both rank and world_size, or neither")
        self._finds_rank = rank is None
        self._order = Order(
            batch_size, shuffle, seed, 0, rank or 0, world_size or 1, drop_last, exact, window
        )
        self._device = device
        # Shared, because a DataLoader's workers get a new copy of this object for each epoch.
        self._next_epochs = torch.zeros(_MOST_WORKERS, dtype=torch.int64, device="cpu")
        self._next_epochs.untyped_storage().share_memory_()
        self._resume: Mapping[str, Any] | None = None
        self._running: Batches[Any] | None = None
        len(self)  # Checks the options.

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's order. Without this, epochs count up from 0."""
        self._next_epochs.fill_(as_integer(epoch, "the epoch"))
        self._running = None
        if self._resume is not None and self._resume["epoch"] != epoch:
            self._resume = None

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch, or the start of the next epoch if that was the last."""
        if self._resume is not None:
            return dict(self._resume)
        if self._running is not None and len(self._running) > 0:
            return self._running.state()
        return self._start(int(self._next_epochs[0]), None, "cpu").state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, and the later ones follow it."""
        check_state(state)
        self._start(state["epoch"], state, "cpu")
        self._order = replace(self._order, seed=state["seed"])
        self.set_epoch(state["epoch"])
        self._resume = state if state["step"] > 0 else None

    def __len__(self) -> int:
        return len(self._start(0, None, "cpu"))

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        if worker is not None and self._resume is not None:
            raise UsageError("an epoch is resumed without DataLoader workers: use num_workers=0")
        slot = 0 if worker is None else worker.id
        epoch = int(self._next_epochs[slot])
        self._next_epochs[slot] = epoch + 1
        # A forked worker cannot use CUDA, and its batches travel through host memory anyway.
        device = "cpu" if worker is not None and self._device == "auto" else self._device
        resume, self._resume = self._resume, None
        self._running = self._start(epoch, resume, device)
        return self._serve(self._running)

    def _serve(self, batches: Batches[Any]) -> Iterator[Any]:
        try:
            yield from batches
        finally:
            batches.close()

    def _start(self, epoch: int, resume: Mapping[str, Any] | None, device: object) -> Batches[Any]:
        rank, world_size = self._order.rank, self._order.world_size
        group = torch.distributed
        if self._finds_rank and group.is_available() and group.is_initialized():
            rank, world_size = group.get_rank(), group.get_world_size()
        if (worker := get_worker_info()) is not None:
            rank = rank * worker.num_workers + worker.id
            world_size *= worker.num_workers
        order = replace(self._order, epoch=epoch, rank=rank, world_size=world_size)
        return Batches(self._outputs, _as_tensors, order, device, resume)


def _as_tensors(step: Step) -> Any:
    x, *labels = (from_dlpack(Tensor(tensor)) for tensor in step)
    if not labels:
        return x
    (y,) = labels
    return x, y.squeeze(1) if y.is_floating_point() else y.long()
