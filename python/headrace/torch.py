"""Any dataset as shuffled batches of PyTorch tensors."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from multiprocessing.sharedctypes import RawValue
from typing import Any, NoReturn

import pyarrow as pa
import torch
import torch.distributed
from numpy.typing import DTypeLike
from torch.utils.data import IterableDataset, get_worker_info
from torch.utils.dlpack import from_dlpack

from headrace import _native
from headrace._arguments import Names, as_integer, float_bytes
from headrace._batches import Batches, Order, Step, check_state
from headrace._dataset import Dataset, Source, scan
from headrace._errors import UsageError
from headrace._roles import RowValues, feature_columns, find_values, open_values, value_type
from headrace._tensor import Tensor

__all__ = ["Loader"]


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
            self._outputs.append(_label_output(*find_values(dataset, labels, "label"), width))
        if (rank is None) != (world_size is None):
            raise UsageError("give both rank and world_size, or neither")
        self._finds_rank = rank is None
        self._order = Order(
            batch_size, shuffle, seed, 0, rank or 0, world_size or 1, drop_last, exact, window
        )
        self._device = device
        # Shared, because a DataLoader's worker gets a new copy of this object for each epoch.
        self._next_epoch = RawValue("q", 0)
        self._worker_is_mid_epoch = RawValue("b", 0)
        self._resume: Mapping[str, Any] | None = None
        self._running: Batches[Any] | None = None
        len(self)  # Checks the options.

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's order. Without this, epochs count up from 0."""
        self._next_epoch.value = as_integer(epoch, "the epoch")
        self._worker_is_mid_epoch.value = 0
        self._running = None

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch, or the start of the next epoch if that was the last."""
        if self._worker_is_mid_epoch.value:
            raise UsageError("a DataLoader's worker runs ahead; checkpoint with num_workers=0")
        if self._running is not None and len(self._running) > 0:
            return self._running.state()
        return self._start_next("cpu").state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, and the later ones follow it."""
        check_state(state)
        self._start(state["epoch"], state, "cpu")
        self._order = replace(self._order, seed=state["seed"])
        self.set_epoch(state["epoch"])
        self._resume = state

    def __len__(self) -> int:
        return len(self._start(0, None, "cpu"))

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        # Threads do the work, so one worker is as fast as many, and keeps the order and length.
        if worker is not None and worker.id > 0:
            return iter(())
        # A forked worker cannot use CUDA, and its batches travel through host memory anyway.
        device = "cpu" if worker is not None and self._device == "auto" else self._device
        self._running = self._start_next(device)
        return self._serve(self._running, in_worker=worker is not None)

    def __reduce__(self) -> NoReturn:
        raise UsageError(
            "a Loader cannot be sent to another process; iterate over it directly, or give its "
            'DataLoader num_workers=0 or multiprocessing_context="fork"'
        )

    def _serve(self, batches: Batches[Any], in_worker: bool) -> Iterator[Any]:
        following = batches.state()["epoch"] + 1
        self._worker_is_mid_epoch.value = in_worker
        try:
            for number, batch in enumerate(batches):
                # A look at one batch, which one rank alone may take, does not use up the epoch.
                if number > 0 or len(batches) == 0:
                    self._next_epoch.value, self._resume = following, None
                yield batch
            self._next_epoch.value, self._worker_is_mid_epoch.value = following, 0
        finally:
            batches.close()

    def _start_next(self, device: object) -> Batches[Any]:
        epoch = self._next_epoch.value
        resumes = self._resume is not None and self._resume["epoch"] == epoch
        return self._start(epoch, self._resume if resumes else None, device)

    def _start(self, epoch: int, resume: Mapping[str, Any] | None, device: object) -> Batches[Any]:
        order = replace(self._order, epoch=epoch)
        group = torch.distributed
        if self._finds_rank and group.is_available() and group.is_initialized():
            order = replace(order, rank=group.get_rank(), world_size=group.get_world_size())
        return Batches(self._outputs, _as_tensors, order, device, resume)


def _label_output(data: Dataset, column: str, float_width: int) -> _native.BatchOutput:
    kind = value_type(data, column)
    if pa.types.is_large_string(kind):
        raise UsageError(f"the label {column!r} is text; give the numbers of its classes instead")
    data.matrix_names(column)
    shape = _native.Shape.vector if pa.types.is_integer(kind) else _native.Shape.matrix
    return _native.BatchOutput(data.native, [column], shape, float_width)


def _as_tensors(step: Step) -> Any:
    x, *labels = (from_dlpack(Tensor(tensor)) for tensor in step)
    if not labels:
        return x
    (y,) = labels
    if y.is_floating_point():
        return x, y.squeeze(1)
    return x, y if y.dtype == torch.uint64 else y.long()
