"""Checks of the arguments that many calls share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from headrace._errors import UsageError

type Names = str | Iterable[str]


def as_names(names: Names) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if not isinstance(name, str):
            raise UsageError(f"columns are chosen by name, and {name!r} is not one")
    return listed


def as_integer(value: object, what: str) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or not 0 <= value < 2**63:
        raise UsageError(f"{what} must be a whole number from 0 to 2^63 - 1, not {value!r}")
    return int(value)


def float_bytes(dtype: DTypeLike) -> int:
    if dtype not in (np.dtype("float32"), np.dtype("float64")):
        raise UsageError(f"a matrix is float32 or float64, not {dtype!r}")
    return np.dtype(dtype).itemsize
