import contextlib
import os
import re

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 6000
CODECS = ["none", "snappy", "lz4", "zstd", "gzip"]


def sample():
    rng = np.random.default_rng(0)
    return {
        "id": rng.integers(0, 5, ROWS),
        "price": pa.array(rng.integers(0, 900, ROWS) / 8, mask=rng.random(ROWS) < 0.3),
        "sold": pa.array(rng.random(ROWS) < 0.1, mask=rng.random(ROWS) < 0.01),
        "name": pa.array(rng.integers(0, 3000, ROWS).astype(str)),
    }


def chunk_range(path, column):
    metadata = pq.read_metadata(path)
    chunk = metadata.row_group(0).column(metadata.schema.names.index(column))
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return start, start + chunk.total_compressed_size


def overwrite(path, offset, replacement):
    contents = bytearray(path.read_bytes())
    contents[offset : offset + len(replacement)] = replacement
    path.write_bytes(contents)


def at(path, column, page):
    return re.escape(f'{path}, column "{column}", row group 0, page {page}: ')


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("column", ["price", "name"])
def test_a_wrong_checksum_names_the_page(write, device, codec, column):
    path = write(sample(), compression=codec, write_page_checksum=True, max_rows_per_page=1000)
    last = chunk_range(path, column)[1] - 1
    overwrite(path, last, [path.read_bytes()[last] ^ 1])
    with pytest.raises(hr.DataError, match=at(path, column, 6) + ".*(checksum|CRC)"):
        hr.scan(path).to_table(device=device)


@pytest.mark.parametrize("column", ["price", "name"])
def test_a_damaged_header_names_the_page(write, device, column):
    path = write(sample())
    overwrite(path, chunk_range(path, column)[0], b"\xff" * 8)
    with pytest.raises(hr.DataError, match=at(path, column, 0)):
        hr.scan(path).to_table(device=device)


@pytest.mark.parametrize("codec", ["snappy", "lz4", "zstd", "gzip"])
def test_damaged_compression_names_the_page(write, device, codec):
    path = write({"x": np.arange(ROWS) % 50}, compression=codec, use_dictionary=False)
    overwrite(path, chunk_range(path, "x")[1] - 40, b"\xff" * 40)
    with pytest.raises(hr.DataError, match=at(path, "x", 0) + ".*decompress"):
        hr.scan(path).to_matrix(device=device)


def test_an_index_beyond_the_dictionary_names_the_page(write, device):
    path = write(sample(), compression="none")
    overwrite(path, chunk_range(path, "id")[1] - 10, b"\xff")
    with pytest.raises(hr.DataError, match=at(path, "id", 1) + ".*dictionary"):
        hr.scan(path).to_matrix("id", device=device)


def test_damaged_levels_name_the_page(write, device):
    path = write({"x": np.full(100, 7, np.int32)}, compression="none", use_dictionary=False)
    overwrite(path, chunk_range(path, "x")[1] - 401, b"\x05")
    with pytest.raises(hr.DataError, match=at(path, "x", 0) + ".*levels"):
        hr.scan(path).to_matrix(device=device)


@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (4, "truncated"), (-1, "truncated")])
def test_a_truncated_file_is_named(write, kept, cause):
    path = write(sample())
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(hr.DataError, match=f"{re.escape(str(path))}.*{cause}"):
        hr.scan(path)


def test_a_file_that_lost_its_middle_names_the_column(write, device):
    path = write(sample())
    start, end = chunk_range(path, "name")
    contents = path.read_bytes()
    path.write_bytes(contents[: start + 100] + contents[end:])
    with pytest.raises(hr.DataError, match=r'column "name".*truncated'):
        hr.scan(path).to_table(device=device)


def test_a_file_that_changes_after_the_scan_is_an_error(write, device):
    path = write(sample())
    data = hr.scan(path)
    os.utime(path, ns=(0, 0))
    with pytest.raises(hr.DataError, match="changed since"):
        data.to_table(device=device)
    path.unlink()
    with pytest.raises(hr.DataError, match=re.escape(str(path))):
        data.to_table(device=device)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_random_damage_is_an_error_or_what_pyarrow_reads(write, device, codec, version):
    options = {"max_rows_per_page": 700, "dictionary_pagesize_limit": 4000}
    path = write(sample(), compression=codec, data_page_version=version, **options)
    sound = path.read_bytes()
    numeric = ["id", "price", "sold"]
    rng = np.random.default_rng(1)
    errors = []
    for _ in range(150):
        damaged = bytearray(sound)
        for offset in rng.integers(4, chunk_range(path, "sold")[1], rng.integers(1, 4)):
            damaged[offset] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            ours = hr.scan(path).to_table(numeric, device).to_arrow()
        except hr.DataError as error:
            errors.append(str(error))
            continue
        with contextlib.suppress(OSError, pa.ArrowException):
            theirs = pq.read_table(path, columns=numeric)
            for name in numeric:
                np.testing.assert_array_equal(ours[name].to_numpy(), theirs[name].to_numpy())
    assert errors
    assert all(re.search(r'data\.parquet, column "\w+", row group 0, page \d+', e) for e in errors)

    path.write_bytes(sound)
    assert hr.scan(path).to_table(numeric, device).to_arrow() == pq.read_table(
        path, columns=numeric
    )


def test_random_damage_to_text_and_footer_is_never_a_crash(write, device):
    path = write(sample(), compression="none")
    sound = path.read_bytes()
    start, end = chunk_range(path, "name")
    rng = np.random.default_rng(2)
    errors = 0
    for trial in range(400):
        damaged = bytearray(sound)
        damaged[rng.integers(end if trial % 4 else start, len(sound))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            hr.scan(path).to_table(device=device).to_arrow().validate()
        except hr.Error:
            errors += 1
    assert errors > 50


@pytest.mark.parametrize("encoding", ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT", "PLAIN"])
def test_random_damage_to_pages_that_are_expanded(write, device, encoding):
    column = sample()["name" if encoding == "PLAIN" else "id"][:400]
    options = {"compression": "none", "use_dictionary": False, "max_rows_per_page": 70}
    path = write({"x": column}, column_encoding=encoding, write_statistics=False, **options)
    sound = path.read_bytes()
    rng = np.random.default_rng(3)
    errors = []
    for _ in range(200):
        damaged = bytearray(sound)
        damaged[rng.integers(*chunk_range(path, "x"))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert len(hr.scan(path).to_table(device=device).to_arrow()) == 400
        except hr.DataError as error:
            errors.append(str(error))
    assert errors
    assert all(re.search(r'column "x", row group 0, page \d+', error) for error in errors)
