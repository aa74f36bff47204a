"""Training parameters, as people have them in notebooks written for any XGBoost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xgboost.core import XGBoostError

import xgboost as xgb
from headrace import _native
from headrace._errors import UsageError
from headrace._limits import current_limits
from headrace.xgboost._library import shared_device

type Params = Mapping[str, Any] | Iterable[tuple[str, Any]]

_REMOVED = (
    "predictor",
    "n_gpus",
    "use_label_encoder",
    "single_precision_histogram",
    "deterministic_histogram",
)


@dataclass
class Settings:
    params: dict[str, Any]
    """For today's XGBoost, with a device and without metrics."""
    metrics: list[str]
    notes: list[str]
    """What each old parameter was read as."""


def read_params(given: Params, device: str) -> Settings:
    try:
        pairs = [
            (key, value) for key, value in (given.items() if isinstance(given, Mapping) else given)
        ]
    except (TypeError, ValueError):
        raise UsageError(f"the parameters come first, as a dict; got {given!r:.80}") from None
    params = {key: value for key, value in pairs if key != "eval_metric"}
    metrics = [
        name
        for key, value in pairs
        if key == "eval_metric" and value is not None
        for name in (value if isinstance(value, list | tuple) else [value])
    ]
    if not all(isinstance(name, str) for name in metrics):
        raise UsageError(f"eval_metric takes names, not {metrics}; a function is a custom_metric=")
    if isinstance(params.get("monotone_constraints"), list):
        params["monotone_constraints"] = tuple(params["monotone_constraints"])
    notes: list[str] = []
    params["device"] = _choose_device(params, device, notes)

    if params.get("tree_method") == "gpu_hist":
        params["tree_method"] = "hist"
        notes.append(f'tree_method="gpu_hist" is read as "hist" on device "{params["device"]}"')
    if params.get("updater") == "grow_gpu_hist":
        notes.append(f'updater="{params.pop("updater")}" is read as tree_method="hist"')
        params["tree_method"] = "hist"
    if params.get("objective") == "reg:linear":
        params["objective"] = "reg:squarederror"
        notes.append('objective="reg:linear" is read as "reg:squarederror"')
    if "silent" in params:
        params.setdefault("verbosity", 0 if params.pop("silent") else 1)
        notes.append(f"silent is read as verbosity={params['verbosity']}")
    for key in _REMOVED:
        if key in params:
            notes.append(f"{key}={params.pop(key)!r} is ignored: XGBoost no longer needs it")

    if params.get("tree_method") in ("exact", "approx") or params.get("booster") == "gblinear":
        raise UsageError('a quantised matrix trains only trees, with tree_method="hist"')
    if (threads := current_limits().threads) and "n_jobs" not in params:
        params.setdefault("nthread", threads)
    return Settings(params, list(dict.fromkeys(metrics)), notes)


def _choose_device(params: dict[str, Any], argument: str, notes: list[str]) -> str:
    named = params.get("device")
    if (ordinal := params.pop("gpu_id", None)) is not None:
        if named is None and argument == "auto":
            named = f"cuda:{ordinal}" if int(ordinal) >= 0 else "cpu"
            notes.append(f'gpu_id={ordinal} is read as device="{named}"')
        else:
            notes.append(f"gpu_id={ordinal} is ignored, because a device is named")
    if named is None:
        return shared_device(argument)
    device = shared_device(str(named).replace("gpu", "cuda"))
    if argument != "auto" and shared_device(argument) != device:
        raise UsageError(f'device="{argument}" is asked for, but the parameters say "{named}"')
    return device


def needs_class_count(params: Mapping[str, Any]) -> bool:
    return str(params.get("objective")).startswith("multi:") and "num_class" not in params


def describe_training(
    settings: Settings, rows: int, evaluated_rows: int, classes: int
) -> _native.Training:
    """What decides the trainer's memory. XGBoost has checked the parameters."""
    params = settings.params
    ranks = str(params.get("objective")).startswith("rank:")
    sorts = ranks or any(m.startswith(("auc", "ndcg", "map", "pre")) for m in settings.metrics)
    depth = params.get("max_depth")
    return _native.Training(
        rows=rows,
        validation_rows=evaluated_rows,
        sorted_rows=max(rows * ranks, evaluated_rows * sorts),
        outputs=max(int(params.get("num_class") or classes), 1),
        max_depth=6 if depth is None else int(depth),
    )


def rehearse(settings: Settings, features: list[str]) -> None:
    """Has XGBoost object to the parameters before the data is loaded."""
    params = {**settings.params, "eval_metric": settings.metrics, "validate_parameters": False}
    if needs_class_count(params):
        params["num_class"] = 2
    sample = xgb.DMatrix(np.zeros((1, len(features))), [0], feature_names=features, nthread=1)
    try:
        booster = xgb.Booster(params, [sample])
    except XGBoostError:
        raise
    except (TypeError, ValueError) as error:  # XGBoost's Python layer checks the constraints.
        constraints = {key: value for key, value in params.items() if "constraints" in key}
        raise UsageError(f"XGBoost refuses {constraints or params}: {error}") from None
    booster.save_config()
