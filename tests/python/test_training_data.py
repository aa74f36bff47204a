"""Categories, classes, queries and labels in memory, on their way to XGBoost."""

import json
import os
from itertools import pairwise
from pathlib import Path

import headrace as hr
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_table

import xgboost as xgb

CITIES = {"Oslo": 1.0, "Zürich": 5.0, "a": -3.0, "東京": 9.0, "": 2.0}


def sales(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    city = rng.choice(list(CITIES), rows)
    frame = pd.DataFrame({"x": rng.random(rows), "city": city})
    frame["y"] = frame.city.map(CITIES) + frame.x
    frame.loc[::11, ["city", "y"]] = [None, -8.0]
    return frame


def train(data, label="y", params=(), **options):
    return hr.xgboost.train(dict(params), data, label, 20, verbose_eval=False, **options)


def test_the_model_scores_a_row_the_same_anywhere(write, tmp_path, device):
    frame = sales()
    write(frame[frame.city != "a"], "train/1.parquet")
    write(frame[frame.city == "a"].astype({"city": "category"}), "train/2.parquet")
    train(tmp_path / "train", device=device).save_model(tmp_path / "model.json")
    model = xgb.Booster(model_file=tmp_path / "model.json")
    assert model.feature_types == ["q", "c"]

    scores = hr.xgboost.predict(model, frame, device=device)
    assert np.abs(scores - frame.y).mean() < 0.05
    some = frame.city.isin(["東京", "Oslo"])
    alone = hr.xgboost.predict(model, write(frame[some][["city", "x"]]), device=device)
    np.testing.assert_array_equal(alone, scores[some])
    reordered = pd.CategoricalDtype(["東京", "Oslo"])
    model.set_param("device", "cpu")
    plain = model.predict(xgb.DMatrix(frame[some][["x", "city"]].astype({"city": reordered})))
    np.testing.assert_allclose(plain, scores[some], atol=1e-5)


def test_a_matrix_carries_the_names_into_plain_training(device):
    frame = sales().astype({"city": "category"})
    ours = xgb.train({"device": device}, hr.xgboost.dmatrix(frame, "y", device=device), 5)
    theirs = xgb.train({}, xgb.QuantileDMatrix(frame[["x", "city"]], frame.y), 5)
    for model in (ours, theirs):
        scores = hr.xgboost.predict(model, sales(seed=1), device=device)
        model.set_param("device", "cpu")
        plain = model.predict(xgb.DMatrix(sales(seed=1)[["x", "city"]].astype(frame.dtypes[:2])))
        np.testing.assert_allclose(scores, plain, atol=1e-5)


def test_an_unseen_category_is_missing(device):
    valid = pd.DataFrame({"x": [0.5] * 3, "city": ["Rome", None, "a"], "y": [-8, -8, -2.5]})
    history = {}
    model = train(sales(), evals=[(valid, "valid")], evals_result=history, device=device)
    np.testing.assert_allclose(hr.xgboost.predict(model, valid, device=device), valid.y, atol=0.1)
    assert history["valid"]["rmse"][-1] < 0.1


def test_training_goes_on_with_the_models_categories(device):
    frame = sales()
    later = train(frame[frame.city != "Oslo"], xgb_model=train(frame, device=device), device=device)
    assert np.abs(hr.xgboost.predict(later, frame, device=device) - frame.y).mean() < 0.05


def test_integer_categories_and_a_column_of_nulls(write, device):
    level = np.arange(200) % 3 * 50 - 50
    frame = pd.DataFrame({"level": pd.Categorical(level), "y": (level == 0) * 1.0})
    frame["unused"] = pd.Series([None] * 200, dtype="str")
    model = train(frame, device=device)
    assert model.feature_types == ["c", "c"]
    for data in (frame, write(frame), {"level": level, "unused": [None] * 200}):
        np.testing.assert_allclose(
            hr.xgboost.predict(model, data, device=device), frame.y, atol=0.01
        )


def test_more_categories_than_bins(device):
    codes = np.arange(6000) % 600
    data = {"code": [f"c{code}" for code in codes], "y": codes % 2}
    scores = hr.xgboost.predict(train(data, device=device), data, device=device)
    assert (scores.round() == codes % 2).all()


def test_a_nearly_unique_column_is_refused():
    data = {"id": [f"u{i}" for i in range(500)], "x": np.arange(500), "y": np.arange(500)}
    with pytest.raises(hr.UsageError, match=r'"id" has 500 .*nearly unique.*drop='):
        train(data, device="cpu")
    assert train(data, drop="id", device="cpu").feature_names == ["x"]


def test_a_text_label_gives_classes(device):
    frame = sales().dropna()
    history = {}
    options = {"evals": [(frame[frame.city > "a"], "late")], "evals_result": history}
    model = train(frame, "city", {"objective": "multi:softprob"}, device=device, **options)
    classes = json.loads(model.attr("headrace_classes"))
    assert classes == sorted(CITIES)
    best = hr.xgboost.predict(model, frame, device=device).argmax(1)
    assert [classes[i] for i in best] == frame.city.tolist()
    assert history["late"]["mlogloss"][-1] < 0.05
    with pytest.raises(hr.UsageError, match="the label is text"):
        train(frame, "city", device=device)


def test_the_penguins_train_with_their_text_columns():
    root = os.environ.get("HEADRACE_TEST_DATA") or pytest.skip("HEADRACE_TEST_DATA is not set")
    path = Path(root, "penguins", "penguins.csv")
    data = hr.scan(path, filter=[("body_mass_g", ">", 0)])
    model = train(data, "body_mass_g", device="cpu")
    kinds = dict(zip(model.feature_names, model.feature_types, strict=True))
    assert [name for name in kinds if kinds[name] == "c"] == ["species", "island", "sex"]
    frame = pd.read_csv(path).dropna(subset="body_mass_g")
    frame = frame.astype(dict.fromkeys(["species", "island", "sex"], "category"))
    scores = hr.xgboost.predict(model, data, device="cpu")
    np.testing.assert_allclose(scores, model.predict(xgb.DMatrix(frame[list(kinds)])), rtol=1e-6)
    assert np.abs(scores - frame.body_mass_g).mean() < 150


def test_separate_labels_take_no_feature_away(device):
    x = pd.DataFrame(np.random.default_rng(0).random((300, 2)))
    y = pd.DataFrame(x[0] > 0.5)
    history = {}
    evals = [((x[:50], y[:50]), "some")]
    model = train(x, y, evals=evals, evals_result=history, weight=np.ones(300), device=device)
    assert model.feature_names == ["0", "1"]
    assert history["some"]["rmse"][-1] < 0.1
    with pytest.raises(hr.UsageError, match="features have 300 rows, but the label has 299"):
        train(x, y[1:], device=device)
    with pytest.raises(hr.UsageError, match="with its own labels"):
        train(x, y, evals=[(x[:50], "some")], device=device)


def test_an_arrays_model_has_names_only_if_it_is_given_some(device):
    x = np.random.default_rng(0).random((300, 2))
    unnamed = train(x, x[:, 1], evals=[((x[:9], x[:9, 1]), "some")], device=device)
    named = train(x, x[:, 1], feature_names=["a", "b"], device=device)
    assert (unnamed.feature_names, named.feature_names) == (None, ["a", "b"])
    scores = hr.xgboost.predict(unnamed, x, device=device)
    for data in (x, {"b": x[:, 1], "a": x[:, 0]}):
        np.testing.assert_array_equal(hr.xgboost.predict(named, data, device=device), scores)


def test_embeddings_and_a_stream_train(device):
    x = np.random.default_rng(0).random((500, 3))
    table = pa.table({"e": x.tolist(), "y": x[:, 2]})
    model = train(table.to_reader(64), device=device)
    assert model.feature_names == ["e_0", "e_1", "e_2"]
    assert np.abs(hr.xgboost.predict(model, table, device=device) - x[:, 2]).mean() < 0.01


def test_the_halves_of_a_split_are_not_taken_for_the_same_rows(write):
    rest, held = hr.scan(write({"x": np.arange(400), "y": np.arange(400) ** 2 % 7})).split(0.5)
    history = {}
    train(rest, evals=[(rest, "rest"), (held, "held")], evals_result=history, device="cpu")
    assert history["held"]["rmse"][-1] > history["rest"]["rmse"][-1]


@pytest.mark.parametrize(
    "queries", [["b", "b", "a", "a", "a", "c"], ["b", "a", "b", "c", "a", "a"]]
)
def test_a_query_is_never_split(write, tmp_path, device, queries):
    weights = {"a": 2.0, "b": 3.0, "c": 4.0}
    frame = pd.DataFrame({"q": queries, "x": np.arange(6.0), "y": np.arange(6), "k": [*"uvuvuv"]})
    frame["w"] = frame.q.map(weights)
    write(frame[:3], "1.parquet")
    write(frame[3:], "2.parquet")
    with hr.limits(batch=8):
        matrix = hr.xgboost.dmatrix(tmp_path, "y", group="q", weight="w", device=device)
    order = sorted(range(6), key=lambda row: queries.index(queries[row]))
    assert matrix.get_uint_info("group_ptr").tolist() == [0, 2, 5, 6]
    assert matrix.get_label().tolist() == order
    assert matrix.get_weight().tolist() == [3, 2, 4]
    assert matrix.feature_types == ["q", "c"]
    assert np.argsort(matrix.get_data().toarray()[:, 0]).tolist() == np.argsort(order).tolist()


def test_ranking_learns_and_scores_in_row_order(device):
    rng = np.random.default_rng(0)
    data = {"q": rng.integers(0, 50, 1000), "x": rng.random(1000)}
    data["y"] = data["x"] > 0.8
    history = {}
    params = {"objective": "rank:ndcg", "eval_metric": "map"}
    options = {"evals": [(data, "all")], "evals_result": history, "device": device}
    model = train(data, params=params, group="q", **options)
    assert history["all"]["map"][-1] > 0.99
    assert np.corrcoef(hr.xgboost.predict(model, data, device=device), data["y"])[0, 1] > 0.9


def test_bad_queries_name_the_row():
    data = {"q": [1, None, 1], "full": [1, 2, 1], "w": [1, 1, 2], "y": [0, 1, 0], "x": [0, 1, 2]}
    with pytest.raises(hr.DataError, match='"q", row 1: the group is null'):
        hr.xgboost.dmatrix(data, "y", group="q", device="cpu")
    with pytest.raises(hr.DataError, match='"w", row 2: the weight is 2, but 1 earlier'):
        hr.xgboost.dmatrix(data, "y", group="full", weight="w", device="cpu")


def results(source, device, batch_size=50):
    data = hr.scan(source)
    batches = [batch.to_arrow() for batch in data.batches(batch_size, device=device)]
    assert_same_table(data.to_table(device=device).to_arrow(), pa.concat_tables(batches))
    model = hr.xgboost.train({}, data, "y", 3, verbose_eval=False, device=device)
    return pa.concat_tables(batches).to_pylist(), model.save_raw("json")


@settings(max_examples=min(settings().max_examples, 40))
@given(
    cuts=st.lists(st.integers(0, 600), max_size=4),
    threads=st.integers(1, 5),
    batch=st.integers(100, 5000),
    batch_size=st.integers(10, 700),
    options=st.fixed_dictionaries(
        {"row_group_size": st.integers(30, 600), "use_dictionary": st.booleans()}
    ),
)
def test_nothing_depends_on_batches_threads_or_files(
    tmp_path_factory, device, cuts, threads, batch, batch_size, options
):
    table = pa.Table.from_pandas(sales(), preserve_index=False)
    folder = tmp_path_factory.mktemp("cut")
    ends = [0, *sorted(cuts), 600]
    for i, (first, end) in enumerate(pairwise(ends)):
        pq.write_table(table.slice(first, end - first), folder / f"{i}.parquet", **options)
    expected = results(table, device)
    with hr.limits(threads=threads, batch=batch):
        assert results(folder, device, batch_size) == expected


def test_a_missing_or_unseen_category_of_another_type():
    frame = sales()
    frame["level"] = pd.Categorical(np.arange(600, dtype="u1") % 2)
    model = train(frame, device="cpu")
    row = pd.DataFrame({"x": [0.5], "city": [np.nan], "level": [300]})
    assert abs(hr.xgboost.predict(model, row, device="cpu")[0] + 8) < 0.1
    with pytest.raises(hr.DataError, match='"city": it has numbers, not text'):
        hr.xgboost.predict(model, row.assign(city=1.5), device="cpu")


def test_an_array_is_not_matched_by_position_against_its_own_numbers():
    x = np.random.default_rng(0).random((300, 3))
    model = train(x, x[:, 0], features=["2", "1", "0"], device="cpu")
    assert np.abs(hr.xgboost.predict(model, hr.scan(x), device="cpu") - x[:, 0]).max() < 0.05
    with pytest.raises(hr.UsageError, match="in another order"):
        hr.xgboost.predict(model, x, device="cpu")
