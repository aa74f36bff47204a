"""What PyTorch's loaders share: epochs, ranks, checkpoints and a DataLoader's workers."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from multiprocessing.sharedctypes import RawValue
from typing import Any, NoReturn

import torch.distributed
from torch.utils.data import IterableDataset, get_worker_info

from headrace import _native
from headrace._arguments import as_integer
from headrace._batches import Batches, Order, Step, check_state
from headrace._errors import UsageError


class Epochs(IterableDataset[Any]):
    def __init__(
        self,
        outputs: list[_native.BatchOutput],
        order: Order,
        rank: int | None,
        world_size: int | None,
        device: object,
    ) -> None:
        if (rank is None) != (world_size is None):
            raise UsageError("give both rank and world_size, or neither")
        self._finds_rank = rank is None
        self._outputs = outputs
        self._order = replace(order, rank=rank or 0, world_size=world_size or 1)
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

    @abstractmethod
    def _wrap(self, step: Step) -> Any: ...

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
        return Batches(self._outputs, self._wrap, order, device, resume)
