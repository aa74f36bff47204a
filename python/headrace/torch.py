"""Any dataset as shuffled batches of PyTorch tensors."""

from typing import Any

import pyarrow as pa
import torch
from numpy.typing import DTypeLike
from torch.utils.dlpack import from_dlpack

from headrace import _native
from headrace._arguments import Names, float_bytes
from headrace._batches import Order, Step
from headrace._dataset import Dataset, Source, scan
from headrace._epochs import Epochs
from headrace._errors import UsageError
from headrace._roles import RowValues, feature_columns, find_values, open_values, value_type
from headrace._tensor import Tensor

__all__ = ["Loader"]


class Loader(Epochs):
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
        outputs = [_native.BatchOutput(dataset.native, columns, _native.Shape.matrix, width)]
        if labels is not None:
            outputs.append(_label_output(*find_values(dataset, labels, "label"), width))
        order = Order(batch_size, shuffle, seed, 0, 0, 1, drop_last, exact, window)
        super().__init__(outputs, order, rank, world_size, device)

    def _wrap(self, step: Step) -> Any:
        return _as_tensors(step)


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
