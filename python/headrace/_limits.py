import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from headrace._errors import UsageError

type Size = int | str

_SMALLEST_DEVICE_LIMIT = 16_000_000


@dataclass(frozen=True)
class Limits:
    device: int | None = None
    threads: int | None = None
    fragment: int | None = None
    batch: int | None = None


_limits: ContextVar[Limits | None] = ContextVar("limits", default=None)


def current_limits() -> Limits:
    return _limits.get() or Limits()


def parse_size(size: Size) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d*)?)\s*(?:([kmgt])(i)?)?b?\s*", str(size).lower())
    if match:
        number, prefix, binary = match.groups()
        power = " kmgt".index(prefix or " ")
        count: float = float(number) * (1024 if binary else 1000) ** power
        if 1 <= count < 2**62:
            return int(count)
    raise UsageError(f"{size!r} is not a size; give bytes, or text such as '512MiB' or '2GB'")


@contextmanager
def limits(
    *,
    device: Size | None = None,
    threads: int | None = None,
    fragment: Size | None = None,
    batch: Size | None = None,
) -> Iterator[None]:
    """Bounds what Headrace uses in this block, on this thread. Results do not depend on it.

    Args:
        device: GPU memory for pages, batches and what is kept between passes. Results and the
            trainer's memory are apart from it.
        threads: Threads that read and decode.
        fragment: The memory that a row group may need before it is read in parts.
        batch: The size of the batches that XGBoost is given.
    """
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 1024):
        raise UsageError(f"threads must be from 1 to 1024, not {threads!r}")
    if device is not None and parse_size(device) < _SMALLEST_DEVICE_LIMIT:
        raise UsageError(f"a device limit is at least 16MB, not {device!r}; write 2GB, say")
    outer = current_limits()
    token = _limits.set(
        Limits(
            device=outer.device if device is None else parse_size(device),
            threads=outer.threads if threads is None else threads,
            fragment=outer.fragment if fragment is None else parse_size(fragment),
            batch=outer.batch if batch is None else parse_size(batch),
        )
    )
    try:
        yield
    finally:
        _limits.reset(token)
