from dataclasses import dataclass

from headrace import _native
from headrace._limits import Size, parse_size
from headrace._run import running


@dataclass(frozen=True)
class Tiers:
    """Bytes in each tier of the Store."""

    gpu: int
    host: int
    disk: int


def stored() -> Tiers:
    """What this process keeps now. A Table or Tensor counts once it has left its device."""
    tiers = _native.stored()
    return Tiers(tiers.gpu, tiers.host, tiers.disk)


def make_room(size: Size | None = None, device: str = "auto") -> None:
    """Moves what is idle off a device until `size` is free there, or else all of it.

    Headrace does so by itself for its own needs and XGBoost's. This is for other libraries'.
    """
    with running() as run:
        _native.make_room(None if size is None else parse_size(size, 0), run.options(device))
