import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from xgboost.core import XGBoostError

import xgboost as xgb
from headrace import _native
from headrace._errors import DeviceError, Error, OutOfMemoryError
from headrace._run import resolve_device


@cache
def library() -> _native.XGBoostLibrary:
    """The very library that Python has loaded, since handles pass between the two."""
    return _native.XGBoostLibrary(xgb.build_info()["libxgboost"])


def shared_device(device: object) -> str:
    """The name of the device, once it is clear that XGBoost would not quietly use another."""
    resolved = resolve_device(device)
    if resolved.is_cuda and not xgb.build_info()["USE_CUDA"]:
        raise DeviceError(
            "this XGBoost was built without CUDA; install the package xgboost in place of "
            'xgboost-cpu, or choose the device "cpu"'
        )
    return resolved.name


@contextmanager
def xgboost_errors() -> Iterator[None]:
    """Makes XGBoost's errors ours, without their time, source line and stack trace."""
    try:
        yield
    except XGBoostError as error:
        message = str(error).split("\nStack trace:")[0].strip()
        message = re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", message)
        kind = OutOfMemoryError if "bad_alloc" in message else Error
        raise kind(f"XGBoost: {message}") from error
