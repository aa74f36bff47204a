import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headrace._errors import UsageError

type Size = int | str


@dataclass(frozen=True)
class Limits:
    device: int | None = None
    host: int | None = None
    disk: int | None = None
    spill_dir: Path | None = None
    threads: int | None = None
    fragment: int | None = None
    batch: int | None = None


_limits: ContextVar[Limits | None] = ContextVar("limits", default=None)


def current_limits() -> Limits:
    return _limits.get() or Limits()


def parse_size(size: Size, least: int = 1) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d*)?)\s*(?:([kmgt])(i)?)?b?\s*", str(size).lower())
    if match:
        number, prefix, binary = match.groups()
        power = " kmgt".index(prefix or " ")
        count: float = float(number) * (1024 if binary else 1000) ** power
        if least <= count < 2**62:
            return int(count)
    raise UsageError(f"{size!r} is not a size; give bytes, or text such as '512MiB' or '2GB'")


def _parse_limit(size: Size, name: str, least: str) -> int:
    """A number so small was meant with a unit."""
    count = parse_size(size, 0 if name == "disk" else 1)
    if 0 < count < parse_size(least):
        raise UsageError(f"a {name} limit is at least {least}, not {size!r}; write 2GB, say")
    return count


def _parse_folder(folder: str | os.PathLike[str]) -> Path:
    if not isinstance(folder, str | os.PathLike) or "\0" in str(folder) or "://" in str(folder):
        raise UsageError(f"spill_dir must be a local folder, not {folder!r}")
    try:
        path = Path(folder).expanduser().absolute()
        is_taken = path.exists() and not path.is_dir()
    except (OSError, RuntimeError) as error:
        raise UsageError(f"spill_dir {os.fspath(folder)!r} cannot be used: {error}") from None
    if is_taken:
        raise UsageError(f"spill_dir must be a folder, and {path} is not one")
    return path


@contextmanager
def limits(
    *,
    device: Size | None = None,
    host: Size | None = None,
    disk: Size | None = None,
    spill_dir: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    fragment: Size | None = None,
    batch: Size | None = None,
) -> Iterator[None]:
    """Bounds what Headrace uses in this block, on this thread. Results do not depend on it.

    Args:
        device: GPU memory for pages, batches and the Store. Results and the trainer's memory are
            apart from it.
        host: The same for host memory.
        disk: The most in spill files; 0 for none.
        spill_dir: Their folder, which is made when it is needed. By default TMPDIR, or /tmp.
        threads: Threads that read and decode.
        fragment: The memory that a row group may need before it is read in parts.
        batch: The size of the batches that XGBoost is given.
    """
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 1024):
        raise UsageError(f"threads must be from 1 to 1024, not {threads!r}")
    given: dict[str, Any] = {
        "device": None if device is None else _parse_limit(device, "device", "16MB"),
        "host": None if host is None else _parse_limit(host, "host", "1MB"),
        "disk": None if disk is None else _parse_limit(disk, "disk", "1kB"),
        "spill_dir": None if spill_dir is None else _parse_folder(spill_dir),
        "threads": threads,
        "fragment": None if fragment is None else parse_size(fragment),
        "batch": None if batch is None else parse_size(batch),
    }
    changes = {name: value for name, value in given.items() if value is not None}
    token = _limits.set(replace(current_limits(), **changes))
    try:
        yield
    finally:
        _limits.reset(token)
