import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace._ranker import write_ranker

import xgboost as xgb

COMMAND = [sys.executable, "-m", "headrace"]
IDS = [2**63 - 1, None, *range(998)]


@pytest.fixture
def headrace(tmp_path, write):
    for name, seed in (("train_0.pq", 0), ("train_1.pq", 1), ("test.pq", 2)):
        x = np.random.default_rng(seed).random(1000)
        write({"user": pa.array(IDS), "name": ["[/b]"] * 1000, "x": x, "clicks": x > 0.7}, name)

    def run(line, succeeds=True):
        done = subprocess.run(
            [*COMMAND, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    return run


TRAIN = "train train_*.pq --label clicks --drop user,name"


def test_train_then_predict(headrace, tmp_path, device):
    done = headrace(
        f"{TRAIN} --rounds 5 --valid test.pq -p max_depth=2 -p objective=binary:logistic "
        f"-p eval_metric=map -p tree_method=gpu_hist --device {device} -o model.json"
    )
    for expected in ("1: x", "valid map", "route", "time: train", "peak memory"):
        assert expected in done.stdout
    assert 'note: tree_method="gpu_hist" is read as' in done.stderr

    done = headrace(f"predict model.json test.pq --keep user,name --device {device} --json")
    assert json.loads(done.stdout)["device"].startswith(device)
    scores = pq.read_table(tmp_path / "scores.parquet")
    assert scores.column_names == ["user", "name", "score"]
    assert scores["user"].to_pylist() == IDS
    x = pq.read_table(tmp_path / "test.pq", columns=["x"])
    expected = xgb.Booster(model_file=tmp_path / "model.json").inplace_predict(x)
    np.testing.assert_allclose(scores["score"], expected, rtol=1e-5)


def test_limits_and_external_memory(headrace, tmp_path, device):
    limits = "--device-limit 16MB --host-limit 8MB --disk-limit 1GB --spill-dir scratch"
    done = headrace(f"{TRAIN} --rounds 2 --external-memory {limits} --device {device}")
    assert "in external memory" in done.stdout
    assert list(tmp_path.glob("scratch/*")) == []
    assert "a host limit is at least" in headrace(f"{TRAIN} --host-limit 8", False).stderr


def test_the_ranker_example(tmp_path):
    write_ranker(tmp_path / "train", 2000, 2)
    example = Path(__file__).parents[2] / "examples" / "ranker.py"
    output = subprocess.check_output([sys.executable, example, "train"], cwd=tmp_path, text=True)
    assert "matrix in core" in output
    assert "[99]\ttrain-aucpr:" in output
    assert xgb.Booster(model_file=tmp_path / "ranker.json").num_features() == 152


def test_inspect(headrace):
    facts = json.loads(headrace("inspect train_*.pq --device cpu --json").stdout)
    assert (facts["files"], facts["rows"], facts["matrix_bytes"]) == (2, 2000, 24_000)
    assert facts["schema"] == {
        "user": "int64",
        "name": "large_string",
        "x": "double",
        "clicks": "bool",
    }
    assert "CPU decode: user, name, x, clicks" in headrace("inspect test.pq --device cpu").stdout


def test_demo(headrace, device):
    facts = json.loads(headrace(f"demo --rows 8000 --device {device} --json").stdout)
    assert (facts["rows"], len(facts["features"])) == (8000, 152)
    assert len(facts["history"]["valid"]["aucpr"]) == 50


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train train_*.pq --label click", 'no column "click"'),
        ("train train_*.pq --label name --drop user", "the label is text"),
        (f"{TRAIN} -p max_depth", "NAME=VALUE"),
        (f"{TRAIN} --valid test.pq train_0.pq", "put a validation pattern in quotes"),
        (f"{TRAIN} --device-limit 2", "at least 16MB"),
        (f"{TRAIN} -o missing/model.json", "does not exist"),
        (f"{TRAIN} -o train_0.pq", "would replace an input"),
        ("predict train_0.pq test.pq", "not a whole XGBoost model"),
    ],
)
def test_a_failure_is_one_message_and_leaves_no_file(headrace, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = headrace(f"{line} --device cpu", succeeds=False)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_terminal_shows_progress_and_ctrl_c_stops_it(headrace, tmp_path):
    terminal, its_end = pty.openpty()
    arguments = f"{TRAIN} --rounds 100000000 --device cpu".split()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=tmp_path, stderr=its_end, env=environment
    ) as p:
        os.close(its_end)
        shown = b""
        while b"Training" not in shown:
            shown += os.read(terminal, 4096)
        p.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # The terminal has closed.
            while True:
                shown += os.read(terminal, 4096)
        assert p.wait() == 130
    os.close(terminal)
    assert b"Traceback" not in shown
    assert not (tmp_path / "model.json").exists()


def test_convert_streams_csv_to_parquet(headrace, tmp_path):
    for day in ("2024-01-01", "2024-01-02"):
        (tmp_path / f"in/day={day}").mkdir(parents=True)
        (tmp_path / f"in/day={day}/a.csv").write_text("zip;x\n007;1,5\n010;\n011;2,5\n")
    line = "convert in out.parquet --type zip=string --filter day>2024-01-01 --filter x<2"
    headrace(line)
    expected = {"zip": ["007"], "x": [1.5], "day": ["2024-01-02"]}
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == expected
    assert "--force replaces it" in headrace(line, succeeds=False).stderr
    assert "takes a condition" in headrace("inspect in --filter day", succeeds=False).stderr


def test_classes_name_the_scores(headrace, tmp_path):
    (tmp_path / "pets.csv").write_text("sound,pet\n" + "miaow,cat\nwoof,dog\n" * 20)
    assert "cat, dog" in headrace("train pets.csv --label pet -p objective=multi:softprob").stdout
    headrace("predict model.json pets.csv")
    scores = pq.read_table(tmp_path / "scores.parquet").to_pandas()
    assert scores.idxmax(axis=1)[:2].tolist() == ["score_cat", "score_dog"]
