import json

import headrace as hr
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import average_precision_score, log_loss

import xgboost as xgb

FEATURES = ["a", "b", "count", "often_null"]
BINARY = {"objective": "binary:logistic", "max_depth": 3}


def frame(rows, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((2, rows))
    count = rng.geometric(0.3, rows)
    often_null = np.where(rng.random(rows) < 0.4, np.nan, rng.random(rows))
    signal = a + np.sin(2 * b) + 0.3 * a * b + 0.3 * count - 2 + np.nan_to_num(often_null, nan=-1)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 2**53 + 1,
            "a": a,
            "b": b,
            "count": count,
            "often_null": often_null,
            "y": (rng.random(rows) < 1 / (1 + np.exp(-signal))).astype(np.int8),
        }
    )


@pytest.fixture
def train_path(write):
    return write(frame(20_000, 0), "train.pq", row_group_size=3000)


@pytest.fixture
def valid_path(write):
    return write(frame(8000, 1), "valid.pq")


def train(params, data, rounds=10, **options):
    return hr.xgboost.train(params, data, "y", rounds, drop="id", verbose_eval=False, **options)


def test_the_matrix_is_the_one_that_xgboost_builds_from_the_same_cuts(train_path, device):
    with hr.limits(batch="50KB"):
        ours = hr.xgboost.dmatrix(train_path, "y", drop=["id"], device=device)
    data = pd.read_parquet(train_path)
    theirs = xgb.QuantileDMatrix(data[FEATURES], data.y, ref=ours)
    assert isinstance(ours, xgb.QuantileDMatrix)
    assert ours.feature_names == FEATURES
    np.testing.assert_array_equal(ours.get_label(), data.y)
    assert (ours.get_data() != theirs.get_data()).nnz == 0


def test_quality_matches_plain_xgboost(train_path, valid_path, device):
    data, valid = pd.read_parquet(train_path), pd.read_parquet(valid_path)
    plain = xgb.QuantileDMatrix(data[FEATURES], data.y)
    ours, theirs = [], []
    for seed in range(5):
        params = {**BINARY, "subsample": 0.7, "eta": 0.2, "seed": seed, "device": device}
        scores = hr.xgboost.predict(train(params, train_path, 40), valid_path, device=device)
        ours.append(log_loss(valid.y, scores))
        scores = xgb.train(params, plain, 40).predict(xgb.DMatrix(valid[FEATURES]))
        theirs.append(log_loss(valid.y, scores))
    assert abs(np.mean(ours) - np.mean(theirs)) < np.ptp(theirs)


def test_a_saved_model_predicts_the_same_in_plain_xgboost(train_path, write, tmp_path, device):
    booster = train(BINARY, train_path, device=device)
    assert json.loads(booster.save_config())["learner"]["generic_param"]["device"].startswith(
        device
    )
    booster.save_model(tmp_path / "model.json")
    test = frame(5000, 2)
    swapped = write(test[test.columns[::-1]], "swapped.pq", row_group_size=777)
    with hr.limits(batch="10KB"):
        scores = hr.xgboost.predict(tmp_path / "model.json", swapped, device=device)
    plain = xgb.Booster(model_file=tmp_path / "model.json")
    np.testing.assert_allclose(scores, plain.inplace_predict(test[FEATURES]), rtol=1e-5)


def test_a_small_budget_gives_the_same_model(train_path, device):
    roomy = train(BINARY, train_path, device=device).save_raw()
    report = hr.last_report()
    with hr.limits(device="16MB", batch="20KB", threads=3):
        assert train(BINARY, train_path, device=device).save_raw() == roomy
    assert hr.last_report().bytes_kept == 0
    if device == "cuda":
        assert report.bytes_read < train_path.stat().st_size < hr.last_report().bytes_read


def test_weights_reach_the_model(write, device):
    path = write({"x": [0, 0], "y": [0, 1], "w": [1, 3]})
    booster = hr.xgboost.train({}, path, "y", weight="w", device=device)
    assert booster.feature_names == ["x"]
    np.testing.assert_allclose(hr.xgboost.predict(booster, path, device=device), 0.75)


def test_multiclass(write, device):
    x = np.arange(300) % 3
    path = write({"x": x, "y": x})
    booster = hr.xgboost.train({"objective": "multi:softprob"}, path, "y", device=device)
    scores = hr.xgboost.predict(booster, path, device=device)
    assert scores.shape == (300, 3)
    np.testing.assert_array_equal(scores.argmax(axis=1), x)


def test_times_mean_the_same_in_any_unit(write, device):
    seconds = np.arange(1_600_000_000, 1_700_000_000, 100_000)
    late = seconds > 1_650_000_000
    in_ms = write({"t": pa.array(seconds * 10**3, pa.timestamp("ms")), "y": late}, "ms.pq")
    in_ns = write({"t": pa.array(seconds * 10**9, pa.timestamp("ns"))}, "ns.pq")
    booster = hr.xgboost.train({}, in_ms, "y", device=device)
    assert np.mean((hr.xgboost.predict(booster, in_ns, device=device) > 0.5) == late) > 0.99


def test_early_stopping_ends_the_model_at_its_best_round(train_path, valid_path, device):
    history = {}
    booster = train(
        {**BINARY, "max_depth": 9, "eta": 0.6},
        train_path,
        200,
        evals=[(train_path, "train"), (valid_path, "valid")],
        evals_result=history,
        early_stopping_rounds=3,
        device=device,
    )
    losses = history["valid"]["logloss"]
    assert booster.best_iteration == np.argmin(losses) == len(losses) - 4
    assert booster.num_boosted_rounds() == booster.best_iteration + 1
    scores = hr.xgboost.predict(booster, valid_path, device=device)
    assert log_loss(pd.read_parquet(valid_path).y, scores) == pytest.approx(min(losses), rel=1e-3)

    longer = train(BINARY, train_path, 5, xgb_model=booster, device=device)
    assert longer.num_boosted_rounds() == booster.num_boosted_rounds() + 5
    assert not np.allclose(hr.xgboost.predict(longer, valid_path, device=device), scores)


def test_predict_uses_the_best_round_of_a_model_from_elsewhere(train_path, device):
    data = pd.read_parquet(train_path)
    booster = xgb.train(BINARY, xgb.DMatrix(data[FEATURES], data.y), 6)
    booster.best_iteration = 1
    expected = booster.inplace_predict(data[FEATURES], iteration_range=(0, 2))
    scores = hr.xgboost.predict(booster, train_path, device=device)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


def test_evaluating_on_the_training_data_reads_nothing_more(train_path, device):
    train(BINARY, train_path, device=device)
    alone = hr.last_report().bytes_read
    train(BINARY, train_path, evals=[(hr.scan(train_path), "train")], device=device)
    assert hr.last_report().bytes_read == alone


def test_ready_matrices_and_callbacks(train_path, valid_path, device):
    class StopAtThird(xgb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            return len(evals_log["valid"]["logloss"]) == 3

    dtrain = hr.xgboost.dmatrix(train_path, "y", drop="id", max_bin=32, device=device)
    dvalid = hr.xgboost.dmatrix(valid_path, "y", ref=dtrain, device=device)
    options = {"evals": [(dvalid, "valid")], "callbacks": [StopAtThird()]}
    ours = hr.xgboost.train(BINARY, dtrain, device=device, **options)
    plain = xgb.train({**BINARY, "max_bin": 32, "device": device}, dtrain, **options)
    assert ours.num_boosted_rounds() == 3
    assert ours.save_raw() == plain.save_raw()


def test_old_parameters_are_read_as_todays(train_path, device):
    old = {**BINARY, "tree_method": "gpu_hist", "predictor": "gpu_predictor", "silent": 0}
    with pytest.warns(UserWarning, match="is read as|is ignored") as notes:
        booster = train(old, train_path, device=device)
    assert f'"hist" on device "{device}' in str(notes[0].message)
    assert hr.last_report().notes == [str(note.message) for note in notes]
    assert booster.save_raw() == train(BINARY, train_path, device=device).save_raw()
    assert old["tree_method"] == "gpu_hist"


@pytest.mark.parametrize("metrics", [["map"], ["logloss", "map"], ["aucpr", "logloss", "map"]])
def test_map_without_groups_is_average_precision(train_path, valid_path, device, metrics):
    history = {}
    with pytest.warns(UserWarning, match='"map" is evaluated as "aucpr"'):
        booster = train(
            {**BINARY, "eval_metric": metrics, "eta": 1},
            train_path,
            99,
            evals={"valid": valid_path},
            evals_result=history,
            early_stopping_rounds=2,
            device=device,
        )
    assert list(history["valid"]) == metrics
    assert booster.best_iteration == np.argmax(history["valid"]["map"])
    scores = hr.xgboost.predict(booster, valid_path, device=device)
    precision = average_precision_score(pd.read_parquet(valid_path).y, scores)
    assert booster.best_score == pytest.approx(precision, abs=0.005)


@pytest.mark.parametrize("bad", [np.inf, -np.inf, 1e39])
def test_infinity_is_named(write, tmp_path, device, bad):
    sound = write({"x": [1.0, 2.0], "z": [1.0, 2.0], "y": [0, 1]}, "a.pq")
    write({"x": [1.0, 2.0, 3.0], "z": [1.0, 2.0, bad], "y": [0, 1, 0]}, "b.pq")
    booster = hr.xgboost.train({}, sound, "y", device=device)
    reference = hr.xgboost.dmatrix(sound, "y", device=device)
    for call in (
        lambda: hr.xgboost.dmatrix(tmp_path, "y", device=device),
        lambda: hr.xgboost.dmatrix(tmp_path, "y", ref=reference, device=device),
        lambda: hr.xgboost.predict(booster, tmp_path, device=device),
    ):
        with (
            hr.limits(batch=16),
            pytest.raises(hr.DataError, match=r'b\.pq, column "z", row 2: .*infinite'),
        ):
            call()


def test_bad_labels_and_weights_are_named(write, device):
    path = write({"x": [1, 2], "null": [1, None], "negative": [-1, 1]})
    with pytest.raises(hr.DataError, match='column "null", row 1: the label is null'):
        hr.xgboost.dmatrix(path, "null", device=device)
    with pytest.raises(hr.DataError, match='column "negative", row 0: the weight is negative'):
        hr.xgboost.dmatrix(path, "x", weight="negative", device=device)


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({}, {"label": "yy"}, 'no column "yy"; the nearest names are "y"'),
        ({}, {"label": "y", "drop": ["idd"]}, 'no column "idd"'),
        ({}, {"label": "y", "features": ["a", "y"]}, '"y" cannot also be a feature'),
        ({}, {"label": "y", "early_stopping_rounds": 2}, "needs a validation set"),
        ({}, {}, "label= must name"),
        ({"max_bin": 1}, {"label": "y"}, "max_bin"),
        ({"objective": "binary:logistc"}, {"label": "y"}, "binary:logistc"),
        ({"monotone_constraints": {"zz": 1}}, {"label": "y"}, "zz"),
        ({"eval_metric": len}, {"label": "y"}, "custom_metric"),
        ("train.pq", {"label": "y"}, "parameters come first"),
        ({}, {"label": "y", "num_boost_round": 1e2}, "cannot be 100.0"),
        ({"max_depth": "deep"}, {"label": "y"}, "max_depth"),
    ],
)
def test_mistakes_are_named_before_any_loading(train_path, params, options, message):
    with pytest.raises(hr.Error, match=message):
        hr.xgboost.train(params, train_path, device="cpu", **options)
    assert hr.last_report().bytes_read == 0


def test_a_saved_pandas_index_is_no_feature(tmp_path, capsys):
    frame(100, 0).sample(50).to_parquet(tmp_path / "sample.pq")
    assert "__index_level_0__" in pq.read_schema(tmp_path / "sample.pq").names
    booster = hr.xgboost.train({}, tmp_path, "y", drop="id", device="cpu")
    assert booster.feature_names == FEATURES
    assert f"4 features: {', '.join(FEATURES)}" in capsys.readouterr().out


@pytest.mark.parametrize("task", ["Finding cut points", "XGBoost pass 1", "XGBoost pass 2"])
def test_an_interruption_never_gives_a_short_matrix(train_path, device, task):
    def interrupt(current, done, total):
        if current == task and done > total / 2:
            raise KeyboardInterrupt

    with hr.progress(interrupt), hr.limits(batch="30KB"), pytest.raises(KeyboardInterrupt):
        hr.xgboost.dmatrix(train_path, "y", device=device)


def test_a_quantile_objective_and_constraints_in_a_list(write, device):
    path = write({"x": np.zeros(101), "y": np.arange(101)})
    params = {"objective": "reg:quantileerror", "quantile_alpha": 0.9, "monotone_constraints": [1]}
    booster = hr.xgboost.train(params, path, "y", device=device)
    np.testing.assert_allclose(hr.xgboost.predict(booster, path, device=device), 90, atol=1)


def test_classes_are_counted_over_all_sets_and_kept_by_a_model(write, device):
    two, three = write({"x": [0, 1], "y": [0, 1]}, "2.pq"), write({"x": [2], "y": [2]}, "3.pq")
    params = {"objective": "multi:softprob"}
    first = hr.xgboost.train(params, two, "y", evals={"valid": three}, device=device)
    second = hr.xgboost.train(params, two, "y", xgb_model=first, device=device)
    empty = write({"x": pa.array([], pa.int8())}, "0.pq")
    assert hr.xgboost.predict(second, empty, device=device).shape == (0, 3)


def test_a_callback_may_stop_the_first_round_of_early_stopping(train_path):
    class Stop(xgb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            return True

    options = {"evals": {"train": train_path}, "early_stopping_rounds": 2, "callbacks": [Stop()]}
    assert train(BINARY, train_path, device="cpu", **options).num_boosted_rounds() == 1


def test_what_would_silently_mean_something_else_is_refused(write):
    path = write({"x": [0, 10], "y": [0, 1]})
    matrix = hr.xgboost.dmatrix(path, "y", device="cpu")
    with pytest.raises(hr.UsageError, match="num_boost_round="):
        hr.xgboost.train({}, matrix, 100, device="cpu")
    with pytest.raises(hr.UsageError, match="ref= the training matrix"):
        hr.xgboost.train({}, path, "y", evals={"valid": matrix}, device="cpu")

    data = pd.read_parquet(path)
    with pytest.raises(hr.UsageError, match="takes 0 for missing"):
        hr.xgboost.predict(xgb.XGBRegressor(missing=0).fit(data[["x"]], data.y), path)
    categorical = xgb.QuantileDMatrix(data[["x"]].to_numpy(), data.y, feature_types=["c"])
    with pytest.raises(hr.UsageError, match="categorical"):
        hr.xgboost.train({}, categorical, "y", evals={"valid": path}, device="cpu")
