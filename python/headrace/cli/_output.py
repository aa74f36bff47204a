import os
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

import headrace as hr


def check_output(path: Path, inputs: Iterable[Path | str]) -> None:
    """Before the long work."""
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise hr.UsageError(f"{path}: the output must be a regular file")
    if not folder.is_dir():
        raise hr.UsageError(f"{path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise hr.UsageError(f"{path}: the folder {folder} cannot be written to")
    if path.exists() and any(Path(given).exists() and path.samefile(given) for given in inputs):
        raise hr.UsageError(f"{path}: the output would replace an input")


def write_whole(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """The file appears complete or not at all, and an older one stays until then."""
    target = path.resolve()
    partial = target.with_name(f".headrace-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise hr.Error(f"{path}: {error.strerror or error}") from error
    except pa.ArrowException as error:
        raise hr.Error(f"{path}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)
