import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from xgboost.callback import EarlyStopping, EvaluationMonitor, TrainingCallback

import xgboost as xgb
from headrace import _native
from headrace._arguments import Names
from headrace._errors import UsageError
from headrace._roles import RowValues
from headrace._run import Run, resolve_device, running
from headrace.xgboost._callbacks import AveragePrecisionAsMap, RoundProgress
from headrace.xgboost._features import CLASSES_ATTRIBUTE, matrix_classes
from headrace.xgboost._inputs import Data, Evals, Matrices, Roles
from headrace.xgboost._library import xgboost_errors
from headrace.xgboost._model import Model, own_copy
from headrace.xgboost._params import Params, Settings, needs_class_count, read_params


def train(
    params: Params,
    data: Data,
    label: RowValues = None,
    num_boost_round: int = 10,
    *,
    features: Names | None = None,
    drop: Names | None = None,
    weight: RowValues = None,
    group: RowValues = None,
    feature_names: Names | None = None,
    evals: Evals | None = None,
    evals_result: TrainingCallback.EvalsLog | None = None,
    early_stopping_rounds: int | None = None,
    maximize: bool | None = None,
    verbose_eval: bool | int = True,
    callbacks: Sequence[TrainingCallback] | None = None,
    obj: Callable[..., Any] | None = None,
    custom_metric: Callable[..., Any] | None = None,
    xgb_model: Model | None = None,
    external_memory: bool | None = None,
    device: str = "auto",
) -> xgb.Booster:
    """Trains as `xgboost.train` does, from a Dataset, what `scan` takes, or a ready matrix.

    The arguments from `label` to `feature_names` and `external_memory` are those of `dmatrix`, and
    hold for `evals` too. With separate labels, a validation set is `(data, label)` or
    `(data, label, group)`. With `early_stopping_rounds` the model ends at its best round, so that
    it predicts the same here and in plain XGBoost. Parameters of older XGBoost versions are read as
    today's, with a warning that says how.
    """
    with running() as run, xgboost_errors():
        settings = read_params(params, device)
        model = None if xgb_model is None else own_copy(xgb_model)
        matrices = Matrices(data, Roles(label, weight, group), evals or (), feature_names)
        if not isinstance(num_boost_round, int | np.integer) or num_boost_round < 0:
            raise UsageError(f"the number of rounds cannot be {num_boost_round!r}")
        if early_stopping_rounds and not matrices.validation:
            raise UsageError("early stopping needs a validation set")

        first_callbacks = [] if matrices.has_groups else _translate_map(settings)
        _say(settings.notes, run)
        matrices.check(settings, features, drop, model)
        run.features = matrices.features
        if verbose_eval:
            print(f"{len(matrices.features)} features: {', '.join(matrices.features)}")
        dtrain, eval_matrices = matrices.build(settings, model, external_memory)
        if verbose_eval:
            for placement in run.report().matrices:
                print(f"matrix {placement}")

        classes = matrix_classes.get(dtrain, ())
        if len(classes) > 2 and str(settings.params.get("objective")).startswith("binary:"):
            raise UsageError(f"the label has {len(classes)} classes; choose multi:softprob")
        if needs_class_count(settings.params):
            labelled = [dtrain, *(matrix for matrix, _ in eval_matrices)]
            settings.params["num_class"] = _count_classes(labelled, model)
        if model is not None:
            # An earlier best round would make predictions leave out the new ones.
            model.set_attr(best_iteration=None, best_score=None)
        # XGBoost skips the callbacks after one that stops the training.
        ours: list[TrainingCallback] = []
        if run.on_progress:
            ours.append(RoundProgress(run.on_progress, num_boost_round))
        if verbose_eval:
            ours.append(EvaluationMonitor(period=int(verbose_eval)))
        if early_stopping_rounds:
            ours.append(EarlyStopping(rounds=early_stopping_rounds, maximize=maximize))
        with run.stage("train"), _pooled_if_large(dtrain, run, settings.params["device"]):
            booster = xgb.train(
                {**settings.params, "eval_metric": settings.metrics},
                dtrain,
                num_boost_round,
                evals=eval_matrices,
                evals_result=evals_result,
                verbose_eval=False,
                callbacks=[*first_callbacks, *(callbacks or ()), *ours],
                obj=obj,
                custom_metric=custom_metric,
                xgb_model=model,
            )
        if dtrain in matrix_classes:
            booster.set_attr(**{CLASSES_ATTRIBUTE: json.dumps(matrix_classes[dtrain])})
        return _up_to_best_round(booster) if early_stopping_rounds else booster


@contextmanager
def _pooled_if_large(dtrain: xgb.DMatrix, run: Run, device: str) -> Iterator[None]:
    """XGBoost's own cache rounds sizes up and never shrinks, which a crowded GPU cannot afford."""
    is_large = dtrain.num_row() >= 1 << 23 or any(each.external for each in run.report().matrices)
    if device == "cpu" or not is_large or xgb.get_config()["use_rmm"]:
        yield
        return
    with xgb.config_context(use_cuda_async_pool=True):
        yield
    _native.release_idle_memory(resolve_device(device))


def _count_classes(matrices: list[xgb.DMatrix], model: xgb.Booster | None) -> int:
    if model is not None:
        return int(json.loads(model.save_config())["learner"]["learner_model_param"]["num_class"])
    return max(int(matrix.get_label().max()) for matrix in matrices) + 1


def _up_to_best_round(booster: xgb.Booster) -> xgb.Booster:
    if booster.attr("best_iteration") is None:  # A callback stopped the first round.
        return booster
    best = booster[: booster.best_iteration + 1]
    best.set_attr(**booster.attributes())
    return best


def _translate_map(settings: Settings) -> list[TrainingCallback]:
    """Without groups, XGBoost now scores `map` on the top 32 rows of all, and slowly."""
    if set(settings.metrics).isdisjoint(AveragePrecisionAsMap.NAMES):
        return []
    callback = AveragePrecisionAsMap(settings.metrics)
    settings.metrics = callback.evaluated
    settings.notes.append(
        'eval_metric="map" is evaluated as "aucpr", because there are no query groups; '
        "it keeps its name in the history"
    )
    return [callback]


def _say(notes: list[str], run: Run) -> None:
    run.notes += notes
    for note in notes:
        warnings.warn(note, stacklevel=3)
