import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakKeyDictionary

import pyarrow as pa

import xgboost as xgb
from headrace._arguments import Names
from headrace._dataset import Dataset, Source, scan
from headrace._errors import UsageError
from headrace._frames import is_unnamed
from headrace._roles import feature_columns

CLASSES_ATTRIBUTE = "headrace_classes"
matrix_classes: WeakKeyDictionary[xgb.DMatrix, list[str]] = WeakKeyDictionary()


@dataclass
class Trained:
    """What new data must match in a model or a training matrix."""

    names: Sequence[str] | None = None
    categories: dict[int, pa.Array] = field(default_factory=dict)
    """By the feature's number."""
    classes: list[str] | None = None

    @classmethod
    def of(cls, trained: xgb.Booster | xgb.DMatrix) -> Self:
        if isinstance(trained, xgb.DMatrix):
            known = cls(trained.feature_names, classes=matrix_classes.get(trained))
        else:
            classes = json.loads(trained.attr(CLASSES_ATTRIBUTE) or "null")
            known = cls(trained.feature_names, classes=classes)
        if "c" not in (trained.feature_types or ()):
            return known
        saved = trained.get_categories(export_to_arrow=True)
        for i, (_, values) in enumerate([] if saved.empty() else saved.to_arrow()):
            if values is not None and len(values) > 0:
                is_text = pa.types.is_string(values.type)
                known.categories[i] = values.cast(pa.large_string()) if is_text else values
        if not known.categories:
            raise UsageError(
                "the model or matrix has categorical features without the categories' names, "
                "so their codes cannot be known"
            )
        return known

    def categories_of(self, names: Sequence[str]) -> dict[str, pa.Array]:
        return {names[i]: values for i, values in self.categories.items() if i < len(names)}


def scan_named(data: Source, names: Sequence[str] | None) -> Dataset:
    """An array of the right width takes these names."""
    if names is None or not is_unnamed(data) or tuple(data.shape[1:]) != (len(names),):
        return scan(data)
    numbers = [str(i) for i in range(len(names))]
    if set(names) == set(numbers) and list(names) != numbers:
        raise UsageError(
            "the features are an array's columns in another order; to match them by number give "
            "hr.scan(array), and by position hr.scan(array, feature_names=model.feature_names)"
        )
    return scan(data, feature_names=names)


def columns_for(data: Dataset, names: Iterable[str]) -> list[str]:
    """The columns that features come from: `x_0` and `x_1` may come from a list `x`."""
    known = set(data.column_names)
    columns = []
    for name in names:
        base, _, element = name.rpartition("_")
        columns.append(
            base if name not in known and element.isdecimal() and base in known else name
        )
    return list(dict.fromkeys(columns))


def choose_features(
    data: Dataset,
    roles: Iterable[object],
    features: Names | None,
    drop: Names | None,
    fixed: Sequence[str] | None = None,
) -> tuple[list[str], list[str]]:
    """The columns in order, and the names of the features that they make.

    `fixed` are the names in a matrix or model that they must match.
    """
    needed = None if fixed is None else columns_for(data, fixed)
    columns = feature_columns(data, roles, needed if features is None else features, drop)
    if needed is not None:
        if difference := sorted(set(columns) ^ set(needed)):
            raise UsageError(f"the features differ from those trained on, in {difference}")
        columns = needed

    if not columns:
        raise UsageError("no feature column is left")
    if refused := [name for name in columns if re.search(r"[][<\x00-\x1f]", name)]:
        raise UsageError(
            f"XGBoost takes no [, ], < or control character in a name; rename or drop {refused}"
        )
    names = data.native.feature_names(columns)
    if fixed is not None and names != list(fixed):
        difference = sorted(set(names) ^ set(fixed))[:10]
        raise UsageError(f"the lists differ in length from those trained on, in {difference}")
    return columns, names
