"""JSON files as tables: their types and values."""

import json
import math
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import headrace as hr
import numpy as np
import pyarrow as pa
import pytest
from headrace._run import Run
from hypothesis import given
from hypothesis import strategies as st
from json_files import SPELLINGS, is_json_text, load, records_of, save, without_null_members

TEXT = st.lists(
    st.sampled_from(['"', "\\", "\n", "é", "🙂", "a", '},{"id":', "]", "[", "}{", ",", " ", "\0"]),
    max_size=5,
).map("".join)
KEYS = st.sampled_from(["id", "a", "b", "a long key of some length", 'q"', "\\n", "\n", "é", ""])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-5, 5)
    | st.integers(-(2**130), 2**130)
    | st.floats(allow_nan=False)
    | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
TURNS = st.lists(st.fixed_dictionaries({"id": st.integers(0, 9), "a": TEXT}), max_size=6)
RECORDS = st.lists(st.dictionaries(KEYS, VALUES, max_size=4), max_size=12) | st.lists(
    st.fixed_dictionaries({"id": st.integers(0, 9), "b": TURNS}), max_size=40
)


def chats(count):
    return [
        {"id": i, "turns": [{"from": "human", "value": "é\n" * (i % 9)}] * (i % 4)}
        for i in range(count)
    ]


@given(RECORDS, st.sampled_from(list(SPELLINGS)), st.integers(1, 300), st.integers(1, 4))
def test_any_spelling_and_block_size_gives_the_same_table(
    tmp_path, device, records, name, block, threads
):
    expected = load(save(tmp_path, json.dumps(records), "plain.json"))
    assert len(expected) == len(records)
    if expected.num_columns:
        assert records_of(expected) == without_null_members(records)
    path = save(tmp_path, SPELLINGS[name](records) or "\n", name)
    with hr.limits(fragment=block, threads=threads):
        data = hr.scan(path)
        # The first may be made while the types are found.
        for table in [data.to_table(device=device).to_arrow() for _ in range(2)]:
            table.validate(full=True)
            assert table.schema.equals(expected.schema, check_metadata=True)
            assert records_of(table) == records_of(expected)
        assert len(data) == len(records)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["null", "null", '"x"'], pa.large_string(), [None, None, "x"]),
        (["null"], pa.null(), [None]),
        (["1", "2.5", "1e3"], pa.float64(), [1.0, 2.5, 1000.0]),
        (["1e999", "-Infinity", "1e-999"], pa.float64(), [math.inf, -math.inf, 0.0]),
        (["9007199254740993", "null"], pa.int64(), [2**53 + 1, None]),
        (["-9223372036854775808"], pa.int64(), [-(2**63)]),
        (["18446744073709551615", "-0"], pa.uint64(), [2**64 - 1, 0]),
        (["9223372036854775808", "-1"], pa.decimal128(38, 0), [Decimal(2**63), Decimal(-1)]),
        (["true", "NaN"], pa.bool_(), [True, None]),
        (['"a"', "NaN"], pa.large_string(), ["a", None]),
        ([r'"\ud83d\ude42 \ud83d"', r'"\ude42\\ud83d"'], pa.large_string(), ["🙂 �", r"�\ud83d"]),
        (["[]", "[1, null]"], pa.large_list(pa.int64()), [[], [1, None]]),
        (["9007199254740993", "0.5"], None, None),
        (["1" + "0" * 38], None, None),
        (["1", '"1"', '{"a": [1.50]}', "true"], None, None),
        (["{}"], None, None),
    ],
)
def test_types_are_exact(tmp_path, values, kind, expected):
    table = load(save(tmp_path, "\n".join(f'{{"v": {value} }}' for value in values)))
    assert table["v"].type == (kind or pa.large_string())
    assert is_json_text(table.schema.field("v")) == (kind is None)
    assert table["v"].to_pylist() == (expected or values)


def test_a_list_of_mixed_values_stays_a_list(tmp_path):
    table = load(save(tmp_path, '{"v": [1, 2, "three"]}'))
    assert table["v"].to_pylist() == [["1", "2", '"three"']]


@pytest.mark.parametrize("late_row", [1, 40, 2999])
@pytest.mark.parametrize("late", [{"new": True}, {"id": 0.5}, {"id": "x"}, {"turns": [{"n": 1}]}])
def test_types_are_those_of_the_whole_file(tmp_path, late_row, late):
    records = chats(3000)
    records[late_row] |= late
    path = save(tmp_path, json.dumps(records), "data.json")
    with hr.limits(fragment=500):
        assert records_of(load(path)) == records
    passes = hr.last_report().seconds
    assert ("decode" in passes) == (late_row == 2999)


def test_the_last_value_of_a_key_counts(tmp_path):
    text = '{"a": {"b": ["x"], "c": 1}, "a": {"b": ["y", "z"]}, "\\u0064": "p", "d": "q"}\n' * 2
    assert records_of(load(save(tmp_path, text))) == [{"a": {"b": ["y", "z"]}, "d": "q"}] * 2


def test_maps_and_deep_values_are_kept_as_text(tmp_path):
    deep = json.loads("[" * 200 + "]" * 200)
    records = [{"map": {f"user {i}": i}, "deep": deep, "nul": {"a\0": 1}} for i in range(1100)]
    with hr.limits(fragment=20_000):
        table = load(save(tmp_path, SPELLINGS["lines.jsonl"](records)))
    assert is_json_text(table.schema.field("map"))
    assert records_of(table) == records


def test_maps_of_maps_do_not_grow_the_survey(tmp_path):
    keys = np.random.default_rng(0).integers(900, size=(60_000, 3)).tolist()
    records = [{"m": {"n": 1, "by": {f"u{a}": {f"v{b}": {f"w{c}": 1}}}}} for a, b, c in keys]
    table = load(save(tmp_path, json.dumps(records), "data.json"))
    assert [is_json_text(field) for field in table["m"].type] == [False, True]
    assert records_of(table) == records


def test_deep_lists_and_sparse_records_come_in_small_pieces(tmp_path):
    deep = json.loads("[" * 25 + "1" + "]" * 25)
    records = [{"deep": deep, f"key {i % 500}": i} for i in range(5000)]
    data = hr.scan(save(tmp_path, json.dumps(records), "data.json"))
    with hr.limits(host="40MB"):
        tables = [batch.to_arrow() for batch in data.batches(4096, device="cpu")]
        estimate = data.native.estimate(data.column_names, Run().options("cpu"))
    assert records_of(pa.concat_tables(tables)) == records
    assert estimate.working_bytes < 3e6 < sum(table.nbytes for table in tables) / 5


def test_json_text_is_not_joined_with_plain_text(tmp_path, write):
    texts = ['{"m": [{"v": "a"}]}', '{"m": [{"v": "a"}, {"v": 1}]}']
    tables = [hr.scan(save(tmp_path, text)).to_table(device="cpu") for text in texts]
    with pytest.raises(hr.UsageError, match="JSON text in one table"):
        hr.concat(tables)
    files = [write(table.to_arrow(), f"{i}.parquet") for i, table in enumerate(tables)]
    with pytest.raises(hr.DataError, match="JSON text in one of"):
        hr.scan(files).to_table(device="cpu")


def test_nested_as_text_keeps_what_the_file_has(tmp_path):
    table = load(save(tmp_path, '{"n": 1, "o": {"b": 1.0,  "a": null}}'), nested_as_text=True)
    assert table.to_pylist() == [{"n": 1, "o": '{"b": 1.0,  "a": null}'}]


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("a.json", "[1, 2]", [1, 2]),
        ("a.json", "[[1], []]", [[1], []]),
        ("a.jsonl", "[1]\n[]\n", [[1], []]),
        ("a.jsonl", "[1, 2]\n", [[1, 2]]),
        (
            "a.json",
            json.dumps([[[i, 1], [2]] for i in range(999)]),
            [[[i, 1], [2]] for i in range(999)],
        ),
        ("a.json", json.dumps(['", "'] * 999), ['", "'] * 999),
        ("a.json", '"text"', ["text"]),
    ],
    ids=range(7),
)
def test_records_that_are_not_objects_are_one_column(tmp_path, name, text, values):
    with hr.limits(fragment=100):
        assert load(save(tmp_path, text, name)).to_pydict() == {"value": values}


@pytest.mark.parametrize("name", list(SPELLINGS))
def test_a_record_may_be_longer_than_any_block(tmp_path, name):
    records = [*chats(5), {"id": 5, "turns": [{"value": 'a"' * 500}] * 3000}, *chats(5)]
    assert records_of(load(save(tmp_path, SPELLINGS[name](records), name))) == records


@pytest.mark.parametrize(("codec", "extension"), [("gzip", "gz"), ("zstd", "zst")])
def test_compressed_shards_are_one_table(tmp_path, device, codec, extension):
    records = chats(600)
    for shard, name in enumerate(["pretty.json", "lines.jsonl"]):
        text = SPELLINGS[name](records[shard::2]).encode()
        save(tmp_path, pa.compress(text, codec, True), f"part={shard}/{name}.{extension}")
    save(tmp_path, "[]", "part=2/empty.json")
    expected = [record | {"part": shard} for shard in (0, 1) for record in records[shard::2]]
    with hr.limits(fragment=20):
        assert records_of(load(tmp_path, device=device)) == expected
    assert records_of(load(tmp_path, filter=[("part", "=", 1)])) == expected[300:]


def test_a_table_is_taken_from_shuffled_and_joined(tmp_path, device):
    records = chats(2000)
    data = hr.scan(save(tmp_path, json.dumps(records), "data.json"))
    table = data.to_table(device=device)
    arrow = table.to_arrow()
    assert table.take([1999, 3, 3]).to_arrow().equals(arrow.take([1999, 3, 3]))
    assert table[7:1500:3].to_arrow().equals(arrow[7:1500:3])
    assert records_of(hr.concat([table, table[-5:]]).to_arrow()) == records + records[-5:]
    batches = data.batches(300, shuffle=True, device=device)
    rows = records_of(pa.concat_tables(batch.to_arrow() for batch in batches))
    assert rows != records
    assert sorted(rows, key=lambda row: row["id"]) == records


def test_numbers_and_embeddings_make_a_matrix(tmp_path, device):
    path = save(tmp_path, '{"x": 1, "e": [1, 2.5], "t": "a"}\n{"x": NaN, "e": [3, 4]}')
    matrix = hr.scan(path).to_matrix(["x", "e"], device=device).to_numpy()
    np.testing.assert_array_equal(matrix, [[1, 1, 2.5], [np.nan, 3, 4]])


def test_the_values_of_the_json_test_suite(tmp_path):
    files = sorted(Path(os.environ.get("HEADRACE_TEST_DATA", "-"), "jsontestsuite").glob("y_*"))
    if not files:
        pytest.skip("HEADRACE_TEST_DATA has no such files")
    records = [b'{"v":' + file.read_bytes() + b"}" for file in files]
    for some in [records, *([record] for record in records)]:
        text = b"[" + b",".join(some) + b"]"
        table = load(save(tmp_path, text, "data.json"))
        assert records_of(table) == without_null_members(json.loads(text))
    for file in files:
        value = json.loads(file.read_bytes())
        assert len(hr.scan(file)) == (len(value) if isinstance(value, list) else 1)


def test_converted_json_loads_in_datasets(tmp_path):
    import datasets

    records = [*chats(50), {"id": 50, "turns": [], "mixed": [1, "a"], "empty": {}, "none": None}]
    path = save(tmp_path, json.dumps(records), "data.json")
    subprocess.check_output([sys.executable, "-m", "headrace", "convert", path, tmp_path / "o.pq"])
    loaded = datasets.Dataset.from_parquet(str(tmp_path / "o.pq"), cache_dir=tmp_path / "cache")
    assert loaded.to_list() == load(path).to_pylist()
    assert records_of(load(tmp_path / "o.pq")) == without_null_members(records)


def test_pretty_objects_may_follow_an_empty_one(tmp_path):
    records = [{}, {}, {"a": 1}]
    assert records_of(load(save(tmp_path, SPELLINGS["jq.json"](records), "a.json"))) == records
