import re
from collections.abc import Sequence

import xgboost as xgb
from headrace._dataset import Dataset
from headrace._errors import UsageError
from headrace._names import Names, as_names

# What pandas and Dask call the row numbers that they save.
_SAVED_INDEX = ("__index_level_", "__null_dask_index__")


def names_in(trained: xgb.Booster | xgb.DMatrix | None) -> Sequence[str] | None:
    """The features that new data must match."""
    if trained is None:
        return None
    if "c" in (trained.feature_types or ()):
        raise UsageError("the model or matrix has categorical features, which Headrace cannot feed")
    return trained.feature_names


def choose_features(
    data: Dataset,
    *,
    label: str | None,
    weight: str | None,
    features: Names | None,
    drop: Names | None,
    fixed: Sequence[str] | None = None,
) -> list[str]:
    """The feature columns in order. `fixed` are those of a matrix or model that they must match."""
    roles = as_names([name for name in (label, weight) if name is not None])
    dropped = as_names(() if drop is None else drop)
    known = set(data.column_names)
    for name in (*roles, *dropped):
        if name not in known:
            data.schema_of(name)  # Raises, with the nearest names.

    if features is not None:
        chosen = [name for name in as_names(features) if name not in dropped]
    elif fixed is not None:
        chosen = [name for name in fixed if name not in dropped]
    else:
        excluded = {*roles, *dropped}
        chosen = [
            name
            for name in data.column_names
            if name not in excluded and not name.startswith(_SAVED_INDEX)
        ]
    if fixed is not None:
        if difference := sorted(set(chosen) ^ set(fixed)):
            raise UsageError(f"the features differ from those trained on, in {difference}")
        chosen = list(fixed)

    if not chosen:
        raise UsageError("no feature column is left")
    if refused := [name for name in chosen if re.search(r"[][<\x00-\x1f]", name)]:
        raise UsageError(
            f"XGBoost takes no [, ], < or control character in a name; rename or drop {refused}"
        )
    data.native.check_matrix(chosen)
    return chosen
