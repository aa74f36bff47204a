import ctypes
import weakref

import xgboost as xgb
from headrace._dataset import Source, scan
from headrace._errors import UsageError
from headrace._names import Names
from headrace._run import running
from headrace.xgboost._features import choose_features, names_in
from headrace.xgboost._library import library, shared_device, xgboost_errors

DEFAULT_MAX_BIN = 256


def choose_max_bin(max_bin: object, matrix: xgb.DMatrix | None) -> int:
    """A quantised matrix has fixed its bins."""
    fixed = (matrix.max_bin or DEFAULT_MAX_BIN) if isinstance(matrix, xgb.QuantileDMatrix) else None
    if max_bin is None:
        return fixed or DEFAULT_MAX_BIN
    if not str(max_bin).isdecimal() or not 2 <= int(str(max_bin)) <= 65_536:
        raise UsageError(f"max_bin must be from 2 to 65536, not {max_bin!r}")
    if fixed not in (None, int(str(max_bin))):
        raise UsageError(f"max_bin is {max_bin}, but the training matrix was built with {fixed}")
    return int(str(max_bin))


def dmatrix(
    data: Source,
    label: str | None = None,
    *,
    features: Names | None = None,
    drop: Names | None = None,
    weight: str | None = None,
    ref: xgb.DMatrix | None = None,
    max_bin: int | None = None,
    device: str = "auto",
) -> xgb.QuantileDMatrix:
    """Streams the data into a QuantileDMatrix.

    Args:
        data: A Dataset, or what `scan` takes.
        label: The column to predict.
        features: The feature columns. By default all but the label, the weight and `drop`.
        drop: Columns that are not features.
        weight: A column of row weights, which the cut points follow too.
        ref: The training matrix, for a validation matrix. Its features are matched by name.
        max_bin: The most bins a feature has: 256 by default, or those of `ref`.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """
    if ref is not None and not isinstance(ref, xgb.DMatrix):
        raise UsageError(f"ref must be an XGBoost matrix, not a {type(ref).__name__}")
    with running() as run, xgboost_errors():
        dataset = scan(data)
        fixed = names_in(ref)
        names = choose_features(
            dataset, label=label, weight=weight, features=features, drop=drop, fixed=fixed
        )
        bins = choose_max_bin(max_bin, ref)
        run.features = names
        handle = library().quantile_matrix(
            dataset.native,
            features=names,
            label=label,
            weight=weight,
            max_bin=bins,
            reference=0 if ref is None else ref.handle.value or 0,
            options=run.options(shared_device(device)),
        )
        matrix = xgb.QuantileDMatrix(ctypes.c_void_p(handle), max_bin=bins)
        matrix.feature_names = names
        if ref is not None:
            matrix.ref = weakref.ref(ref)
        return matrix
