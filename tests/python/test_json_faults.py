"""Malformed JSON: where it is said to be, and what is skipped."""

import json
import re

import headrace as hr
import pytest
from hypothesis import given
from hypothesis import strategies as st
from json_files import SPELLINGS, load, records_of, save, without_null_members

BALANCED = [
    (b'{"a": tru}', 6, "tru is not a number"),
    (b'{"a": 01}', 6, "01 is not a number"),
    (b'{"a": 1.}', 6, "is not a number"),
    (b'{"a": 1,}', 7, "a comma follows the last member"),
    (b"{'a': 1}", 1, "a key in double quotes"),
    (b'{"a": [1 2]}', 9, "a comma or ]"),
    (b'{"a": }', 6, "a value is missing"),
    (b'{"a": "C:\\dir"}', 9, "not an escape"),
    (b'{"a": "caf\xe9"}', 10, "not UTF-8"),
    (b'{"a": "x\ty"}', 8, "control character"),
    (b"[1]", 0, "not an object"),
    (b'{"a":' + b"[" * 5000 + b"]" * 5000 + b"}", 1004, "nested over 1000 deep"),
]
GOOD = b'{"a": "fine"}'


def around(bad, name):
    records = [GOOD] * 500 + [bad] + [GOOD] * 500
    return b"\n".join(records) if name.endswith("l") else b"[" + b",\n".join(records) + b"]"


@pytest.mark.parametrize("block", [64, 100_000])
@pytest.mark.parametrize("name", ["data.jsonl", "data.json"])
@pytest.mark.parametrize(("bad", "offset", "cause"), BALANCED, ids=range(len(BALANCED)))
def test_a_bad_record_is_placed_or_skipped(tmp_path, bad, offset, cause, name, block):
    text = around(bad, name)
    path = save(tmp_path, text, name)
    place = rf"{name}, line 501, byte {text.index(bad) + offset}\b.*{re.escape(cause)}"
    with hr.limits(fragment=block):
        with pytest.raises(hr.DataError, match=place):
            load(path)
        with pytest.warns(UserWarning, match="skipped: 1, first .*" + place):
            data = hr.scan(path, skip_bad_records=True)
        assert data.skipped_records == 1
        assert data.to_table(device="cpu").to_arrow().to_pylist() == [{"a": "fine"}] * 1000


@pytest.mark.parametrize("bad", [b'{"a": "cut', b'{"a": 1', b'{"a": [1}', b'{"a": 1}}', b'{a": 1}'])
def test_broken_nesting_costs_a_line_but_is_never_skipped_in_an_array(tmp_path, bad):
    with pytest.warns(UserWarning, match="skipped: 1, first .*line 501"):
        assert len(load(save(tmp_path, around(bad, "jsonl")), skip_bad_records=True)) == 1000
    with pytest.raises(hr.DataError, match=r"line 50[12], byte"):
        load(save(tmp_path, around(bad, "json"), "data.json"), skip_bad_records=True)


@pytest.mark.parametrize(
    "first",
    [
        b"not json",
        b'{"a": [1,',
        b'{"a": "cut',
        b"[1]",
        b'"a": 1}',
        b"[INFO",
        b'1 {"a": 1}',
        b"x" * 70_000,
    ],
    ids=range(8),
)
def test_a_bad_first_line_is_skipped_too(tmp_path, first):
    with pytest.warns(UserWarning, match="skipped: 1, first .*line 1,"):
        table = load(save(tmp_path, b"\n".join([first, GOOD, GOOD])), skip_bad_records=True)
    assert table.to_pylist() == [{"a": "fine"}] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1}, {"a": 2}', "never closed"),
        ('[{"a": 1}, {"a": 2},', "never closed"),
        ('[{"a": 1}, {"a": "b', "truncated"),
        ('// note\n{"a": 1}', "no comments"),
        ('[{"a": 1},]', "a comma follows the last"),
        ('[{"a": 1} {"a": 2}]', "a comma or the end"),
        ('[{"a": 1}]\n[{"a": 2}]', "after the end of the array"),
        ('{"a": 1}\n{"a": 2},\n', "more text follows"),
        ('{"a": 1}'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(hr.DataError, match=rf"line \d, byte \d+.*{cause}"):
        hr.scan(save(tmp_path, text, "data.json"))


def test_a_field_that_is_not_selected_cannot_fail_the_load(tmp_path):
    text = '{"id": 1, "x": [1, 2, "a"], "y": "\\q", "z": 1e999, "\\u0000": 0}\n{"id": 2, "x": {}}'
    assert load(save(tmp_path, text), ["id"]).to_pydict() == {"id": [1, 2]}


def test_numbers_among_words_are_no_feature(tmp_path):
    path = save(tmp_path, '{"x": 1, "y": 0}\n{"x": "n/a", "y": 1}\n' * 50)
    with pytest.raises(hr.DataError, match='column "x": it is JSON text'):
        hr.xgboost.dmatrix(path, "y", device="cpu")


def test_a_file_of_no_bytes_is_an_error(tmp_path):
    with pytest.raises(hr.DataError, match="the file is empty"):
        hr.scan(save(tmp_path, ""))


def test_a_value_is_placed_by_its_line(tmp_path):
    path = save(tmp_path, json.dumps([{"e": [1, 2]}, {"e": [1]}], indent=1), "data.json")
    with pytest.raises(hr.DataError, match='line 8, record 2, column "e": the list has 1'):
        hr.scan(path).to_matrix(device="cpu")


def test_a_file_that_changes_before_it_is_read_is_an_error(tmp_path):
    with hr.limits(fragment=10):
        data = hr.scan(save(tmp_path, around(GOOD, "jsonl")))
    save(tmp_path, around(b"{}", "jsonl"))
    with pytest.raises(hr.DataError, match="has changed"):
        data.to_table(device="cpu")


def test_keys_that_name_rows_are_refused(tmp_path):
    with pytest.raises(hr.DataError, match="over 100000 different keys"):
        hr.scan(save(tmp_path, json.dumps({f"row {i}": {"a": i} for i in range(100_001)})))


def test_a_record_over_the_limit_is_refused(tmp_path):
    path = save(tmp_path, '{"a": "')
    with path.open("r+b") as file:
        file.truncate(2**33)
    with pytest.raises(hr.DataError, match="line 1, byte 0: the record is over 1 GiB"):
        len(hr.scan(path))


SOUND = [{"id": i, "t": [{"id": 1.5, "v": 'a\\"},{"id":'}, {"id": 2}]} for i in range(12)]


@given(
    st.lists(st.tuples(st.integers(1, 500), st.sampled_from('"\\{}[],: 0e-')), max_size=2),
    st.booleans(),
    st.integers(1, 200),
)
def test_a_damaged_array_is_refused_or_read_as_python_reads_it(tmp_path, edits, insert, block):
    text = SPELLINGS["compact.json"](SOUND)
    for at, letter in edits:
        text = text[:at] + letter + text[at + (not insert) :]
    path = save(tmp_path, text, "data.json")
    with hr.limits(fragment=block):
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(hr.DataError, match="line 1, byte"):
                load(path)
        else:
            assert records_of(load(path)) == without_null_members(expected)
