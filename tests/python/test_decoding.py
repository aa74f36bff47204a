"""Seeded tables, written in every way that pyarrow can, must read as pyarrow reads them."""

import decimal

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import as_matrix, assert_same_table, matrix_columns

INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
TIMES = [
    pa.date32(),
    pa.date64(),
    pa.time32("s"),
    pa.time32("ms"),
    pa.time64("ns"),
    pa.timestamp("s"),
    pa.timestamp("us", "Europe/Oslo"),
    pa.timestamp("ns"),
    pa.duration("ms"),
]
OTHERS = [
    pa.string(),
    pa.decimal128(9, 2),
    pa.list_(pa.int32()),
    pa.dictionary(pa.int8(), pa.string()),
    pa.struct({"text": pa.string()}),
]
CODECS = ["none", "snappy", "lz4", "zstd", "gzip"]


def distinct_values(kind, count, rng):
    if kind in INTEGERS or kind in FLOATS:
        return pa.array(np.frombuffer(rng.bytes(count * kind.byte_width), kind.to_pandas_dtype()))
    numbers = rng.integers(0, 86_400, count)
    if kind in TIMES:
        if not pa.types.is_time(kind):
            numbers = (numbers - 40_000) * (86_400_000 if kind == pa.date64() else 7)
        return pa.array(numbers.astype(f"int{kind.bit_width}")).view(kind)
    if kind == pa.bool_():
        return pa.array(numbers % 2 == 0)
    convert = {
        OTHERS[0]: lambda n: f"é{n}",
        OTHERS[1]: lambda n: decimal.Decimal(n).scaleb(-2),
        OTHERS[2]: lambda n: [n] * (n % 3),
        OTHERS[3]: lambda n: f"c{n % 100}",
        OTHERS[4]: lambda n: {"text": str(n)},
    }[kind]
    return pa.array([convert(n) for n in numbers.tolist()], kind)


def in_runs(values, run_length, rng):
    lengths = rng.geometric(1 / run_length, len(values)).clip(max=len(values))
    enough = np.searchsorted(lengths.cumsum(), len(values)) + 1
    return np.repeat(values[:enough], lengths[:enough])[: len(values)]


@st.composite
def columns(draw, rows, kinds):
    kind = draw(st.sampled_from(kinds))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    values = distinct_values(kind, draw(st.sampled_from([1, 2, 5, 300, 20_000])), rng)
    picks = in_runs(rng.integers(0, len(values), rows), draw(st.sampled_from([1, 12, 900])), rng)
    null_share = draw(st.sampled_from([None, 0, 0.02, 0.5, 0.98, 1]))
    nulls = in_runs(rng.random(rows) < (null_share or 0), draw(st.sampled_from([1, 40])), rng)
    return values.take(pa.array(picks, mask=nulls)), null_share is not None


@st.composite
def tables(draw):
    rows = draw(st.sampled_from([1, 7, 255, 256, 257, 1000, 4099, 30_011]))
    kinds = [pa.bool_(), *INTEGERS, *FLOATS, *TIMES] + (OTHERS if draw(st.booleans()) else [])
    drawn = draw(
        st.lists(columns(rows, kinds), min_size=1, max_size=draw(st.sampled_from([3, 19])))
    )
    fields = [pa.field(f"c{i}", array.type, nullable) for i, (array, nullable) in enumerate(drawn)]
    return pa.table([array for array, _ in drawn], schema=pa.schema(fields))


write_options = st.fixed_dictionaries(
    {
        "compression": st.sampled_from(CODECS),
        "use_dictionary": st.booleans(),
        "dictionary_pagesize_limit": st.sampled_from([100, 3000, 1 << 20]),
        "data_page_version": st.sampled_from(["1.0", "2.0"]),
        "data_page_size": st.sampled_from([64, 2000, 1 << 20]),
        "write_batch_size": st.sampled_from([13, 1024]),
        "row_group_size": st.sampled_from([301, 5000, 1 << 20]),
        "write_page_checksum": st.booleans(),
        "use_deprecated_int96_timestamps": st.booleans(),
    }
)


def assert_reads_as_pyarrow(path, device, dtype="float32"):
    expected = pq.read_table(path)
    data = hr.scan(path)
    assert_same_table(data.to_table(device=device).to_arrow(), expected)
    numeric = matrix_columns(expected)
    np.testing.assert_array_equal(
        data.to_matrix(numeric, dtype, device).to_numpy(),
        as_matrix(expected.select(numeric), dtype),
    )


@given(
    table=tables(),
    options=write_options,
    dtype=st.sampled_from(["float32", "float64"]),
    threads=st.sampled_from([1, 3]),
    fragment=st.sampled_from([None, 1, 20_000]),
)
def test_any_table(tmp_path_factory, device, table, options, dtype, threads, fragment):
    path = tmp_path_factory.getbasetemp() / "any.parquet"
    pq.write_table(table, path, **options)
    with hr.limits(threads=threads, fragment=fragment):
        assert_reads_as_pyarrow(path, device, dtype)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("page_rows", [500, 1 << 20])
def test_chunks_longer_than_a_pinned_slot(write, device, codec, page_rows):
    rng = np.random.default_rng(0)
    rows = 700_000
    path = write(
        {
            "noise": rng.random(rows),
            "sparse": pa.array(rng.random(rows, np.float32), mask=rng.random(rows) < 0.3),
            "filler": np.where(rng.random(rows) < 0.8, -1, rng.random(rows)),
            "rising": np.arange(rows) * 3,
            "periodic": np.tile(rng.random(9000), rows // 9000 + 1)[:rows],
        },
        compression=codec,
        max_rows_per_page=page_rows,
        use_dictionary=["noise", "sparse"],
        write_page_checksum=True,
    )
    assert_reads_as_pyarrow(path, device)


@given(
    drawn=st.data(),
    rows=st.sampled_from([1, 2, 33, 130, 1000, 30_011]),
    encoding=st.sampled_from(["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]),
    options=write_options,
    fragment=st.sampled_from([None, 1]),
)
def test_deltas_and_byte_streams(
    tmp_path_factory, device, drawn, rows, encoding, options, fragment
):
    kinds = INTEGERS + TIMES + (FLOATS if encoding == "BYTE_STREAM_SPLIT" else [])
    array, nullable = drawn.draw(columns(rows, kinds))
    table = pa.table([array], schema=pa.schema([pa.field("x", array.type, nullable)]))
    path = tmp_path_factory.getbasetemp() / "encoded.parquet"
    options |= {"use_dictionary": False, "use_deprecated_int96_timestamps": False}
    pq.write_table(table, path, column_encoding=encoding, **options)
    with hr.limits(fragment=fragment):
        assert_reads_as_pyarrow(path, device)
    assert "decode" in hr.last_report().routes[0].name


@pytest.mark.parametrize("codec", CODECS)
def test_text_that_outgrows_its_dictionary(write, device, codec):
    rng = np.random.default_rng(1)
    texts = [None if n % 9 == 0 else f"{n:x}" * (n % 40) for n in rng.integers(0, 10**6, 90_000)]
    texts[500] = "long" * 800_000
    columns = {"text": texts, "kind": pa.array(texts).dictionary_encode()}
    path = write({**columns, "bytes": pa.array(texts).cast("binary")}, compression=codec)
    with hr.limits(fragment="3MB"):
        assert_same_table(hr.scan(path).to_table(device=device).to_arrow(), pq.read_table(path))
    assert ["decode" in route.name for route in hr.last_report().routes] == [True]


def test_other_encodings_go_through_arrow_and_the_report_says_so(write, device):
    path = write(
        {"odd": ["a", None, "ab"], "plain": ["a", None, "ab"]},
        use_dictionary=False,
        column_encoding={"odd": "DELTA_BYTE_ARRAY"},
    )
    assert_same_table(hr.scan(path).to_table(device=device).to_arrow(), pq.read_table(path))
    assert hr.last_report().routes == [
        hr.Route("Arrow on the host", "DELTA_BYTE_ARRAY encoding", ["odd"]),
        hr.Route("CPU decode" if device == "cpu" else "GPU decode", "", ["plain"]),
    ]


def test_a_short_decimal_stored_as_an_integer(write, device):
    for digits in (9, 18):
        prices = pa.array([decimal.Decimal("-12.34"), None], pa.decimal128(digits, 2))
        assert_reads_as_pyarrow(write({"x": prices}, store_decimal_as_integer=True), device)


@pytest.mark.parametrize("codec", ["none", "snappy", "lz4", "zstd"])
def test_common_codecs_take_the_tuned_path(write, device, codec):
    hr.scan(write({"x": np.arange(999)}, compression=codec)).to_matrix(device=device)
    assert hr.last_report().routes == [
        hr.Route("CPU decode" if device == "cpu" else "GPU decode", "", ["x"])
    ]


def test_a_giant_row_group_is_read_in_parts(write, device):
    rows = 6_000_000
    values = np.random.default_rng(2).random((rows, 2), np.float32)
    data = hr.scan(write({"a": values[:, 0], "b": values[:, 1]}, row_group_size=rows))
    with hr.limits(fragment="2MB", threads=1):
        np.testing.assert_array_equal(data.to_matrix(device=device).to_numpy(), values)
    # Read whole, its pages would take as much again as the result, and twice that on a GPU.
    assert hr.last_report().peak_bytes < values.nbytes * 1.8


def test_only_the_selected_bytes_are_read(write, device):
    path = write({"wanted": np.zeros(100_000), "other": np.random.default_rng(3).random(100_000)})
    hr.scan(path).to_table("wanted", device)
    assert 0 < hr.last_report().bytes_read < path.stat().st_size / 100


def test_a_late_int96_time_fits_a_matrix_but_never_wraps(write, device):
    seconds = 253_402_214_400  # 9999-12-31
    times = pa.array([0, seconds * 1000], pa.timestamp("ms"))
    data = hr.scan(write({"until": times}, use_deprecated_int96_timestamps=True))
    assert data.to_matrix(dtype="float64", device=device).to_numpy().tolist() == [[0], [seconds]]
    with pytest.raises(hr.DataError, match=r'column "until".*outside the range'):
        data.to_table(device=device)
