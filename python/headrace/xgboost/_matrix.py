import ctypes
import math
import warnings
import weakref
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

import xgboost as xgb
from headrace import _native
from headrace._arguments import Names
from headrace._dataset import Dataset, Source, scan
from headrace._errors import UsageError
from headrace._roles import RowValues, find_values, open_values, value_type
from headrace._run import running
from headrace.xgboost._features import Trained, choose_features, matrix_classes, scan_named
from headrace.xgboost._library import library, shared_device, xgboost_errors

DEFAULT_MAX_BIN = 256


Quantised = xgb.QuantileDMatrix | xgb.ExtMemQuantileDMatrix


def choose_max_bin(max_bin: object, matrix: xgb.DMatrix | None) -> int:
    """A quantised matrix has fixed its bins."""
    fixed = (matrix.max_bin or DEFAULT_MAX_BIN) if isinstance(matrix, Quantised) else None
    if max_bin is None:
        return fixed or DEFAULT_MAX_BIN
    if not str(max_bin).isdecimal() or not 2 <= int(str(max_bin)) <= 65_536:
        raise UsageError(f"max_bin must be from 2 to 65536, not {max_bin!r}")
    if fixed not in (None, int(str(max_bin))):
        raise UsageError(f"max_bin is {max_bin}, but the training matrix was built with {fixed}")
    return int(str(max_bin))


@dataclass
class Labelled:
    """Rows, and their label, weight and group as columns' names or as separate datasets."""

    data: Dataset
    label: str | Dataset | None
    weight: str | Dataset | None
    group: str | Dataset | None

    @classmethod
    def of(cls, data: Dataset, label: RowValues, weight: RowValues, group: RowValues) -> Self:
        given = {"label": label, "weight": weight, "group": group}
        opened = {role: open_values(values, role) for role, values in given.items()}
        for role, values in opened.items():
            if values is None:
                continue
            holder, column = find_values(data, values, role)
            if role != "group":
                holder.native.feature_names([column])  # Raises unless it can become numbers.
        return cls(data, **opened)

    @property
    def roles(self) -> tuple[object, ...]:
        return (self.label, self.weight, self.group)

    def has_text_label(self) -> bool:
        if self.label is None:
            return False
        kind = value_type(*find_values(self.data, self.label, "label"))
        return bool(pa.types.is_large_string(kind) or pa.types.is_large_binary(kind))

    def count_classes(self) -> int:
        """About how many there are, for the trainer's memory."""
        if self.label is None or self.has_text_label():
            return len(self.classes(None) or ())
        holder, column = find_values(self.data, self.label, "label")
        labels = holder.to_matrix(column, device="cpu").to_numpy()
        return int(labels.max(initial=0, where=labels < 2**24)) + 1

    def classes(self, trained: Trained | None) -> list[str] | None:
        """Of a text label: those of the training, or without one the label's own values."""
        if self.label is None or not self.has_text_label():
            return None
        if trained is None:
            holder, column = find_values(self.data, self.label, "label")
            return list(holder.categories(column)[column].to_pylist())
        if trained.classes is None:
            raise UsageError("the label is text, but no classes are known from the training")
        return trained.classes


def _as_native(values: str | Dataset | None) -> str | _native.Dataset | None:
    return values.native if isinstance(values, Dataset) else values


@dataclass
class Placing:
    """What decides whether a matrix is in core."""

    device: str
    external_memory: bool | None
    training: _native.Training

    def __post_init__(self) -> None:
        if not isinstance(self.external_memory, bool | None):
            raise UsageError(
                f"external_memory is True, False or None, not {self.external_memory!r}"
            )


def _adopt(handle: int, external: bool, max_bin: int) -> Quantised:
    if not external:
        return xgb.QuantileDMatrix(ctypes.c_void_p(handle), max_bin=max_bin)
    # Its constructor takes only an iterator.
    matrix = object.__new__(xgb.ExtMemQuantileDMatrix)
    matrix.handle, matrix.max_bin = ctypes.c_void_p(handle), max_bin
    matrix.missing, matrix.nthread = math.nan, -1
    return matrix


def build_matrix(
    rows: Labelled,
    features: Names | None,
    drop: Names | None,
    like: xgb.Booster | xgb.DMatrix | None,
    max_bin: int,
    placing: Placing,
) -> Quantised:
    """It has the features, categories and classes of `like`, and a matrix's cut points too."""
    data = rows.data
    trained = Trained() if like is None else Trained.of(like)
    columns, names = choose_features(data, rows.roles, features, drop, trained.names)
    ref = like if isinstance(like, xgb.DMatrix) else None
    with running() as run:
        options = run.options(shared_device(placing.device))
        run.features = names
        categories = data.categories(columns) if like is None else trained.categories_of(names)
        classes = rows.classes(None if like is None else trained)
        handle = library().quantile_matrix(
            data.native,
            features=columns,
            categories=categories,
            label=_as_native(rows.label),
            classes=None if classes is None else pa.array(classes, pa.large_string()),
            weight=_as_native(rows.weight),
            group=_as_native(rows.group),
            max_bin=max_bin,
            reference=0 if ref is None else ref.handle.value or 0,
            external_memory=placing.external_memory,
            training=placing.training,
            options=options,
        )
        placement = run.report().matrices[-1]
    matrix = _adopt(handle, placement.external, max_bin)
    weakref.finalize(matrix, _native.release_idle_memory, options.device).atexit = False
    if placement.external and not placing.external_memory:
        warnings.warn(f"the matrix is {placement}, which trains more slowly", stacklevel=3)
    # A model with names would refuse the array that it was trained on.
    is_whole_array = data.unnamed and names == data.column_names and not categories
    if trained.names is not None or (like is None and not is_whole_array):
        matrix.feature_names = names
    if ref is not None:
        matrix.ref = weakref.ref(ref)
    if classes is not None:
        matrix_classes[matrix] = classes
    return matrix


def dmatrix(
    data: Source,
    label: RowValues = None,
    *,
    features: Names | None = None,
    drop: Names | None = None,
    weight: RowValues = None,
    group: RowValues = None,
    feature_names: Names | None = None,
    ref: xgb.DMatrix | None = None,
    max_bin: int | None = None,
    external_memory: bool | None = None,
    device: str = "auto",
) -> Quantised:
    """Streams the data into a QuantileDMatrix. Text columns become categorical features.

    Args:
        data: A Dataset, or what `scan` takes.
        label: The column to predict, or a separate array, series or frame. So too the next two.
        weight: Row weights, which the cut points follow too.
        group: Each row's query, for ranking. The matrix has each query's rows together.
        features: The feature columns. By default all but those three and `drop`.
        drop: Columns that are not features.
        feature_names: The names of an array's columns.
        ref: The training matrix, for a validation matrix. Its features are matched by name.
        max_bin: The most bins a feature has: 256 by default, or those of `ref`.
        external_memory: Whether to make an ExtMemQuantileDMatrix; by default only if the job would
            not fit in core.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """
    if ref is not None and not isinstance(ref, xgb.DMatrix):
        raise UsageError(f"ref must be an XGBoost matrix, not a {type(ref).__name__}")
    with running(), xgboost_errors():
        if feature_names is None and ref is not None:
            dataset = scan_named(data, ref.feature_names)
        else:
            dataset = scan(data, feature_names=feature_names)
        rows = Labelled.of(dataset, label, weight, group)
        training = (
            _native.Training() if ref is None else _native.Training(ref.num_row(), len(dataset))
        )
        placing = Placing(device, external_memory, training)
        return build_matrix(rows, features, drop, ref, choose_max_bin(max_bin, ref), placing)
