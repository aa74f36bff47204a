import numpy as np
from numpy.typing import NDArray

import xgboost as xgb
from headrace._arguments import Names, as_names
from headrace._dataset import Dataset, Source
from headrace._errors import UsageError
from headrace._limits import current_limits
from headrace._run import running
from headrace._tensor import Tensor
from headrace.xgboost._features import Trained, choose_features, columns_for, scan_named
from headrace.xgboost._library import library, shared_device, xgboost_errors
from headrace.xgboost._model import Model, own_copy


def predict(
    booster: Model,
    data: Source,
    *,
    features: Names | None = None,
    rounds: int | None = None,
    output_margin: bool = False,
    device: str = "auto",
) -> NDArray[np.float32]:
    """Scores each row, in order: shape (rows,), or (rows, outputs) where there are several.

    Args:
        booster: A Booster, or the path of a saved one. Its features are matched by name.
        data: A Dataset, or what `scan` takes.
        features: The columns in the model's order, for a model that has no names.
        rounds: How many rounds to use: by default up to the best, if early stopping found one.
        output_margin: Whether to give scores before the objective's transformation.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """
    with running() as run, xgboost_errors():
        model = own_copy(booster)
        trained = Trained.of(model)
        dataset = scan_named(data, trained.names)
        columns, run.features = _model_features(model, dataset, features)
        if rounds is None:
            rounds = int(model.attr("best_iteration") or -1) + 1
        elif (
            not isinstance(rounds, int | np.integer)
            or not 1 <= rounds <= model.num_boosted_rounds()
        ):
            raise UsageError(f"rounds is {rounds}, but the model has {model.num_boosted_rounds()}")
        device = shared_device(device)
        model.set_param({"device": device, "nthread": current_limits().threads or 0})
        assert model.handle is not None
        scores = library().predict(
            model.handle.value or 0,
            dataset.native,
            columns,
            trained.categories_of(run.features),
            rounds=int(rounds),
            margin=output_margin,
            options=run.options(device),
        )
        array = Tensor(scores).to_numpy()
        return array[:, 0] if array.shape[1] == 1 else array


def _model_features(
    model: xgb.Booster, data: Dataset, features: Names | None
) -> tuple[list[str], list[str]]:
    if model.feature_names:
        if features is not None and as_names(features) != columns_for(data, model.feature_names):
            raise UsageError("the model names its features, so features= must be left out")
        return choose_features(data, (), None, None, model.feature_names)
    columns = data.column_names if features is None else as_names(features)
    names = data.native.feature_names(columns)
    if len(names) != model.num_features():
        raise UsageError(
            f"the model has {model.num_features()} features without names, and {len(names)} "
            "columns are offered; list its columns in order with features="
        )
    return columns, names
