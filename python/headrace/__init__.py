"""Training data from storage into GPU memory, at the speed of the link."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

# The extension links to the Arrow libraries that this import loads.
import pyarrow  # noqa: F401

from headrace._batches import Batches
from headrace._dataset import Dataset, scan
from headrace._errors import DataError, DeviceError, Error, OutOfMemoryError, SpillError, UsageError
from headrace._limits import limits
from headrace._report import Placement, Report, Route
from headrace._run import last_report, progress
from headrace._store import Tiers, make_room, stored
from headrace._table import Column, Table, concat
from headrace._tensor import Tensor

if TYPE_CHECKING:
    from headrace import chat as chat
    from headrace import torch as torch
    from headrace import xgboost as xgboost

__version__ = "0.1.0"

__all__ = [
    "Batches",
    "Column",
    "DataError",
    "Dataset",
    "DeviceError",
    "Error",
    "OutOfMemoryError",
    "Placement",
    "Report",
    "Route",
    "SpillError",
    "Table",
    "Tensor",
    "Tiers",
    "UsageError",
    "concat",
    "last_report",
    "limits",
    "make_room",
    "progress",
    "scan",
    "stored",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("chat", "torch", "xgboost"):
        return importlib.import_module(f"headrace.{name}")
    raise AttributeError(f"module 'headrace' has no attribute {name!r}")
