import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xgboost.callback import EarlyStopping, EvaluationMonitor, TrainingCallback

import xgboost as xgb
from headrace._dataset import Dataset, Names, Source, scan
from headrace._errors import UsageError
from headrace._run import Run, running
from headrace.xgboost._callbacks import AveragePrecisionAsMap, RoundProgress
from headrace.xgboost._features import choose_features
from headrace.xgboost._library import xgboost_errors
from headrace.xgboost._matrix import choose_max_bin, dmatrix
from headrace.xgboost._model import Model, own_copy
from headrace.xgboost._params import Params, Settings, needs_class_count, read_params, rehearse

type Data = Source | xgb.DMatrix
type Opened = Dataset | xgb.DMatrix


def train(
    params: Params,
    data: Data,
    label: str | None = None,
    num_boost_round: int = 10,
    *,
    features: Names | None = None,
    drop: Names | None = None,
    weight: str | None = None,
    evals: Sequence[tuple[Data, str]] | Mapping[str, Data] | None = None,
    evals_result: TrainingCallback.EvalsLog | None = None,
    early_stopping_rounds: int | None = None,
    maximize: bool | None = None,
    verbose_eval: bool | int = True,
    callbacks: Sequence[TrainingCallback] | None = None,
    obj: Callable[..., Any] | None = None,
    custom_metric: Callable[..., Any] | None = None,
    xgb_model: Model | None = None,
    device: str = "auto",
) -> xgb.Booster:
    """Trains as `xgboost.train` does, from a Dataset, what `scan` takes, or a ready matrix.

    `label`, `features`, `drop` and `weight` are those of `dmatrix`, and hold for `evals` too.
    With `early_stopping_rounds` the model ends at its best round, so that it predicts the same
    here and in plain XGBoost. Parameters of older XGBoost versions are read as today's, with a
    warning that says how.
    """
    with running() as run, xgboost_errors():
        settings = read_params(params, device)
        model = None if xgb_model is None else own_copy(xgb_model)
        training = _open(data)
        validation = _open_evals(evals or ())
        if num_boost_round < 0:
            raise UsageError(f"the number of rounds cannot be {num_boost_round}")
        if early_stopping_rounds and not validation:
            raise UsageError("early stopping needs a validation set")

        first_callbacks = _translate_map(settings, training)
        _say(settings.notes, run)
        matrices = _Matrices(settings, label, weight)
        matrices.check(training, validation, features, drop, model)
        run.features = matrices.features
        if verbose_eval:
            print(f"{len(matrices.features)} features: {', '.join(matrices.features)}")
        dtrain, eval_matrices = matrices.build(training, validation)

        if needs_class_count(settings.params):
            settings.params["num_class"] = int(dtrain.get_label().max()) + 1
        if model is not None:
            # An earlier best round would make predictions leave out the new ones.
            model.set_attr(best_iteration=None, best_score=None)
        # XGBoost skips the callbacks after one that stops the training.
        ours: list[TrainingCallback] = []
        if run.on_progress:
            ours.append(RoundProgress(run.on_progress, num_boost_round))
        if verbose_eval:
            ours.append(EvaluationMonitor(period=int(verbose_eval)))
        if early_stopping_rounds and num_boost_round:
            ours.append(
                EarlyStopping(rounds=early_stopping_rounds, maximize=maximize, save_best=True)
            )
        with run.stage("train"):
            return xgb.train(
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


def _open(data: Data) -> Opened:
    return data if isinstance(data, xgb.DMatrix) else scan(data)


def _open_evals(evals: Sequence[tuple[Data, str]] | Mapping[str, Data]) -> dict[str, Opened]:
    pairs = [(data, name) for name, data in evals.items()] if isinstance(evals, Mapping) else evals
    opened: dict[str, Opened] = {}
    for pair in pairs:
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str)):
            raise UsageError('evals must be a list of (data, name), such as [("valid/", "valid")]')
        data, name = pair
        if name in opened or not name or any(c in "-:" or c.isspace() for c in name):
            raise UsageError(f"name each validation set once, without -, : or spaces: {name!r}")
        opened[name] = _open(data)
    return opened


def _translate_map(settings: Settings, training: Opened) -> list[TrainingCallback]:
    """Without groups, XGBoost now scores `map` on the top 32 rows of all, and slowly."""
    has_groups = isinstance(training, xgb.DMatrix) and len(training.get_uint_info("group_ptr")) > 0
    if has_groups or set(settings.metrics).isdisjoint(AveragePrecisionAsMap.NAMES):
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


class _Matrices:
    """The training and validation matrices: all is checked before any is built."""

    def __init__(self, settings: Settings, label: str | None, weight: str | None) -> None:
        self._settings = settings
        self._label = label
        self._weight = weight
        self.features: list[str] = []

    def check(
        self,
        training: Opened,
        validation: dict[str, Opened],
        features: Names | None,
        drop: Names | None,
        model: xgb.Booster | None,
    ) -> None:
        datasets = [data for data in (training, *validation.values()) if isinstance(data, Dataset)]
        if datasets and self._label is None:
            raise UsageError("label= must name the column to predict")
        if isinstance(training, Dataset):
            self.features = choose_features(
                training,
                label=self._label,
                weight=self._weight,
                features=features,
                drop=drop,
                fixed=None if model is None else model.feature_names,
            )
            rehearse(self._settings, self.features)
        elif features is not None or drop is not None or (self._weight and not datasets):
            raise UsageError("a ready matrix has its features and weights; give them to dmatrix")
        else:
            self.features = list(training.feature_names or ())

        for name, data in validation.items():
            if isinstance(data, Dataset):
                try:
                    data.schema_of(dict.fromkeys([*self.features, self._label or ""]))
                except UsageError as error:
                    raise UsageError(f"validation set {name!r}: {error}") from None
        ready = training if isinstance(training, xgb.DMatrix) else None
        params = self._settings.params
        params["max_bin"] = choose_max_bin(params.get("max_bin"), ready)

    def build(
        self, training: Opened, validation: dict[str, Opened]
    ) -> tuple[xgb.DMatrix, list[tuple[xgb.DMatrix, str]]]:
        dtrain = self._matrix(training, None)
        return dtrain, [
            (dtrain if _same_files(data, training) else self._matrix(data, dtrain), name)
            for name, data in validation.items()
        ]

    def _matrix(self, data: Opened, ref: xgb.DMatrix | None) -> xgb.DMatrix:
        if isinstance(data, xgb.DMatrix):
            return data
        return dmatrix(
            data,
            self._label,
            features=self.features or None,
            weight=self._weight if self._weight in data.column_names else None,
            ref=ref,
            max_bin=self._settings.params["max_bin"],
            device=self._settings.params["device"],
        )


def _same_files(a: Opened, b: Opened) -> bool:
    if not (isinstance(a, Dataset) and isinstance(b, Dataset)):
        return False
    return [path.resolve() for path in a.files] == [path.resolve() for path in b.files]
