"""Past the limits of 32-bit offsets and counts."""

import json
import os

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

pytestmark = pytest.mark.large


def linked(path, copies):
    for copy in range(1, copies):
        os.link(path, path.with_name(f"{copy}.parquet"))
    return hr.scan(path.parent)


def test_a_text_column_of_over_2_gib(write, device):
    texts = [f"{i:04}" * 16_384 for i in range(1024)]
    table = linked(write({"text": texts}), 33).to_table(device=device)
    assert table.take([len(table) - 1, 5]).to_arrow()["text"].to_pylist() == [texts[-1], texts[5]]
    column = table["text"].to_arrow()
    assert pc.sum(pc.binary_length(column)).as_py() == 33 * 2**26 > 2**31
    assert column[-1024:].equals(pa.array(texts, pa.large_string()))


def test_over_2_to_the_32_rows(write, device):
    flags = np.zeros(2**26 + 1, bool)
    flags[[3, -1]] = True
    data = linked(write({"flag": flags}, row_group_size=len(flags)), 65)
    table = data.to_table(device=device)
    assert len(data) == len(table) == 65 * len(flags) > 2**32
    assert table["flag"].to_arrow().true_count == 130
    last = table.take([len(table) - 1, len(table) - 2]).to_arrow()
    assert last["flag"].to_pylist() == [True, False]


def test_an_array_of_over_4_gib(device):
    array = np.zeros((2**26 + 8, 8))  # Untouched pages take no memory.
    array[-1] = np.arange(8)
    matrix = hr.scan(array).to_matrix(["7", "2"], device=device).to_numpy()
    assert matrix[-2:].tolist() == [[0, 0], [7, 2]]
    assert matrix.sum() == 9


def test_a_json_array_of_over_4_gib(tmp_path, device):
    path = tmp_path / "chats.json"
    turns = json.dumps([{"value": "é\n" * 8 + "x" * 2**14}] * 2)
    with path.open("w") as file:
        for row in range(2**17 + 1):
            file.write(f'{"," if row else "["}{{"id": {row}, "turns": {turns}}}')
        file.write("]")
    try:
        assert path.stat().st_size > 2**32
        table = hr.scan(path).to_table(device=device)
    finally:
        path.unlink()
    expected = [{"id": row, "turns": json.loads(turns)} for row in (2**17, 0)]
    assert table.take([2**17, 0]).to_arrow().to_pylist() == expected
    arrow = table.to_arrow()
    assert arrow.take([2**17, 0]).to_pylist() == expected
    assert arrow["id"].to_pylist() == list(range(2**17 + 1))
