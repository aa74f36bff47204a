import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from headrace import _native
from headrace._arguments import as_integer
from headrace._errors import UsageError
from headrace._run import running

type Step = Sequence[Any]


@dataclass(frozen=True)
class Order:
    """All that decides which rows each step has."""

    batch_size: int
    shuffle: bool
    seed: int
    epoch: int
    rank: int
    world_size: int
    drop_last: bool
    exact: bool
    window: int | None

    def spec(self, first_step: int) -> _native.BatchSpec:
        return _native.BatchSpec(
            batch_size=as_integer(self.batch_size, "the batch size"),
            shuffle=bool(self.shuffle),
            seed=as_integer(self.seed, "the seed"),
            epoch=as_integer(self.epoch, "the epoch"),
            rank=as_integer(self.rank, "the rank"),
            world_size=as_integer(self.world_size, "the world size"),
            drop_last=bool(self.drop_last),
            exact=bool(self.exact),
            window=None if self.window is None else as_integer(self.window, "the window"),
            first_step=as_integer(first_step, "the step"),
        )


def check_state(state: object) -> None:
    if not (isinstance(state, Mapping) and {"seed", "epoch", "step", "order"} <= state.keys()):
        raise UsageError(f"{state!r:.80} is not the saved state of batches")


class Batches[Item]:
    """An iterator over one epoch, which is prepared ahead. `len` counts the steps that are left."""

    def __init__(
        self,
        outputs: list[_native.BatchOutput],
        wrap: Callable[[Step], Item],
        order: Order,
        device: object,
        resume: Mapping[str, Any] | None,
    ) -> None:
        self._step = 0
        if resume is not None:
            check_state(resume)
            order = replace(order, seed=resume["seed"], epoch=resume["epoch"])
            self._step = resume["step"]
        self._order = order
        self._wrap = wrap
        with running(alone=True) as run:
            self._native = _native.Batches(outputs, order.spec(self._step), run.options(device))
        # Also at exit, so that no thread is at work while the process is taken down.
        self._close = weakref.finalize(self, self._native.close)
        if resume is not None and resume["order"] != self.state()["order"]:
            raise UsageError(
                "the state was saved with other data, or another batch size, world size, window, "
                "shuffle or drop_last, so its step would stand for other rows"
            )

    def state(self) -> dict[str, Any]:
        """What `resume=` needs to go on after the batches given so far. It fits JSON."""
        return {
            "seed": int(self._order.seed),
            "epoch": int(self._order.epoch),
            "step": self._step,
            "order": f"{self._native.fingerprint:016x}",
        }

    def close(self) -> None:
        """Ends the epoch, and frees its threads and working memory. Dropping it does the same."""
        self._close()

    def __len__(self) -> int:
        return max(self._native.steps - self._step, 0)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        step = self._native.next()
        if step is None:
            raise StopIteration
        self._step += 1
        return self._wrap(step)
