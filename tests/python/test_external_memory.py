"""XGBoost's matrix in core or outside it, and jobs under tight limits."""

import json
import os
import signal
import stat
import subprocess
import sys
import time

import headrace as hr
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stores import child_that_keeps

import xgboost as xgb

PARAMS = {"objective": "binary:logistic", "max_depth": 4, "subsample": 0.7, "eval_metric": "aucpr"}


def clicks(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 8), np.float32)).add_prefix("x")
    frame["city"] = rng.choice(["Oslo", "Rome", "Lima"], rows)
    frame["y"] = frame.x0 + (frame.city == "Rome") + rng.random(rows) > 1.4
    frame.loc[frame.x1 < 0.3, "x2"] = np.nan
    return frame


def model_of(data, params=PARAMS, **options):
    booster = hr.xgboost.train(params, data, "y", 5, verbose_eval=False, **options)
    return json.loads(booster.save_raw("json"))


@pytest.mark.parametrize("drop", [[], ["city"], ["city", "x2"]])
def test_external_memory_trains_the_same_model(device, drop, tmp_path):
    train, valid = clicks(30_000), clicks(9000, 1)
    results = []
    for external in (False, True):
        history = {}
        with hr.limits(batch="100kB", spill_dir=tmp_path / 'a "spill" folder'):
            model = model_of(
                train,
                drop=drop,
                evals={"valid": valid},
                evals_result=history,
                external_memory=external,
                device=device,
            )
        assert [matrix.external for matrix in hr.last_report().matrices] == [external] * 2
        results.append((model, history))
    assert results[0] == results[1]
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_an_external_matrix_works_in_plain_xgboost(device):
    train, valid = clicks(5000), clicks(900, 1)
    with hr.limits(batch="20kB"):
        dtrain = hr.xgboost.dmatrix(train, "y", max_bin=64, external_memory=True, device=device)
    assert isinstance(dtrain, xgb.ExtMemQuantileDMatrix)
    assert str(hr.last_report().matrices[0]).startswith("in external memory")
    dvalid = hr.xgboost.dmatrix(valid, "y", ref=dtrain, device=device)
    assert isinstance(dvalid, xgb.QuantileDMatrix)
    assert str(hr.last_report().matrices[0]).startswith("in core (the matrix takes")
    params = {**PARAMS, "device": device, "max_bin": 64}
    booster = xgb.train(params, dtrain, 5, evals=[(dvalid, "valid")], verbose_eval=False)
    np.testing.assert_allclose(
        booster.predict(dtrain), hr.xgboost.predict(booster, train, device=device), rtol=1e-5
    )
    assert not xgb.get_config()["use_cuda_async_pool"]


@settings(max_examples=min(settings().max_examples, 40))
@given(
    rows=st.integers(1, 900),
    columns=st.integers(1, 40),
    missing=st.sampled_from([0, 0.001, 0.3, 0.97]),
    batch=st.sampled_from([None, 3000]),
    external=st.booleans(),
)
def test_any_pattern_of_missing_values_gives_plain_xgboosts_model(
    device, rows, columns, missing, batch, external
):
    rng = np.random.default_rng(rows)
    x = rng.integers(0, 20, (rows, columns)).astype(np.float32)
    y = x.sum(axis=1)
    x[1:][rng.random((rows - 1, columns)) < missing] = np.nan
    x[0, 1:2] = np.nan if missing else 0
    with hr.limits(batch=batch):
        ours = hr.xgboost.dmatrix(x, y, external_memory=external, device=device)
    theirs = xgb.QuantileDMatrix(x, y, ref=hr.xgboost.dmatrix(x, y, device="cpu"))
    assert ours.num_nonmissing() == theirs.num_nonmissing()
    ours, theirs = (xgb.train({"device": device}, each, 2) for each in (ours, theirs))
    assert ours.get_dump(with_stats=True) == theirs.get_dump(with_stats=True)


def test_limits_and_persisting_do_not_change_the_model(write, device):
    path = write(clicks(400_000), row_group_size=30_000)
    expected = model_of(path, device=device)
    with hr.limits(device="16MB", host="2MB", disk=0):
        assert model_of(path, device=device) == expected
    with hr.limits(device="16MB", host="2MB"):
        assert model_of(hr.scan(path).persist(device=device), device=device) == expected
    assert hr.last_report().peak_disk_bytes > 0


def test_scattered_queries_are_gathered_through_the_disk(device):
    frame = clicks(200_000).assign(query=np.random.default_rng(1).integers(0, 5000, 200_000))
    order = frame.groupby("query", sort=False).ngroup().argsort(kind="stable")
    options = {"params": {"objective": "rank:pairwise"}, "group": "query", "device": device}
    expected = model_of(frame.iloc[order], **options)
    with hr.limits(device="16MB", host="2MB"):
        assert model_of(frame, **options) == expected
    assert device != "cpu" or hr.last_report().peak_disk_bytes > 0


def test_too_many_rows_are_refused_at_once(device):
    rows = 4_000_000_000
    x = np.broadcast_to(np.float32(1), (rows, 2))
    params = {"objective": "multi:softprob", "num_class": 1000}
    with pytest.raises(
        hr.OutOfMemoryError, match=rf"MB to train on {rows} rows of 1000 classes.* MB"
    ):
        hr.xgboost.train(params, x, x[:, 0], verbose_eval=False, device=device)


def test_too_little_disk_is_refused_with_the_sizes(tmp_path):
    with (
        hr.limits(disk="100kB", spill_dir=tmp_path),
        pytest.raises(hr.OutOfMemoryError, match=rf"{tmp_path}, which has room for 0\.1 MB"),
    ):
        hr.xgboost.dmatrix(clicks(50_000), "y", external_memory=True, device="cpu")


@pytest.mark.parametrize("missing", [0, 0.01, 0.5, 0.81, 0.99])
def test_xgboosts_files_count_in_the_disk_limit(tmp_path, missing):
    def build():
        return hr.xgboost.dmatrix(x, y, external_memory=True, device="cpu")

    x = np.random.default_rng(0).random((40_000, 20), np.float32)
    y = x[:, 0].copy()
    x[:, ::2][x[:, ::2] < missing] = np.nan
    with hr.limits(spill_dir=tmp_path, batch="300kB"):
        first = build()
        size = sum(path.stat().st_size for path in tmp_path.glob("*/*"))
        assert hr.stored().disk == size > 0
        # So what is reserved for it is at least what it takes.
        with hr.limits(disk=2 * size - 1), pytest.raises(hr.Error, match=str(tmp_path)):
            build()
        with hr.limits(disk=4 * size):
            assert build().num_row() == first.num_row()


def test_a_file_that_cannot_be_written_does_not_end_the_process(tmp_path):
    code = (
        "import resource, headrace as hr, numpy as np\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))\n"
        "hr.xgboost.dmatrix(np.ones((10**5, 9)), external_memory=True, device='cpu')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1
    assert "SpillError: the spill folder" in done.stderr


def test_forked_workers_have_files_of_their_own(tmp_path):
    code = """
import multiprocessing, sys, headrace as hr, numpy as np, xgboost as xgb

def error_on(seed):
    x = np.random.default_rng(seed).random((5000, 3))
    matrix = hr.xgboost.dmatrix(x, x[:, 0], external_memory=True, device="cpu")
    all_built.wait()
    return float(abs(xgb.train({}, matrix, 20).inplace_predict(x) - x[:, 0]).mean())

fork = multiprocessing.get_context("fork")
all_built = fork.Barrier(3)
with hr.limits(spill_dir=sys.argv[1]):
    kept = hr.xgboost.dmatrix(np.eye(9), np.ones(9), external_memory=True, device="cpu")
    with fork.Pool(3) as pool:
        print(max(pool.map(error_on, range(3), 1)), xgb.train({}, kept, 1).num_boosted_rounds())
"""
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], env=environment)
    assert float(output.split()[0]) < 0.05


@pytest.mark.parametrize("killed", [False, True])
def test_xgboosts_own_files_are_private_and_gone_at_the_end(tmp_path, killed):
    kept = "hr.xgboost.dmatrix(np.eye(9), np.ones(9), external_memory=True, device='cpu')"
    with child_that_keeps(kept, tmp_path) as child:
        (folder,) = tmp_path.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert list(folder.iterdir())
        if killed:
            child.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 30 * killed
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not folder.exists()


@pytest.mark.gpu
@pytest.mark.alone
def test_a_crowded_gpu_goes_to_external_memory_by_itself():
    import cupy

    x = np.random.default_rng(0).random((1_000_000, 400), np.float32)
    x = hr.scan(np.tile(x, (3, 1)))
    y = np.arange(len(x)) % 2
    expected = hr.xgboost.train(PARAMS, x, y, 2, verbose_eval=False, device="cuda").get_dump()
    rest = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - 1_200_000_000)
    with pytest.warns(UserWarning, match="the matrix is in external memory"):
        booster = hr.xgboost.train(PARAMS, x, y, 2, verbose_eval=False, device="cuda")
    # XGBoost keeps a little for itself.
    assert cupy.cuda.runtime.memGetInfo()[0] > 1_100_000_000
    del rest
    assert booster.get_dump() == expected
