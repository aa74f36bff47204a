import json
import threading

import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from gcs_server import GcsServer
from oracle import assert_same_table
from samples import every_type


@pytest.fixture(scope="module")
def store():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("NO_PROXY", "127.0.0.1")
        store = pyarrow.fs.S3FileSystem(
            endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True
        )
        store.create_dir("bucket")
        yield store
    server.stop()


def put(store, key, content):
    with store.open_output_stream(f"bucket/{key}") as file:
        file.write(content)


def test_a_partitioned_folder(store):
    table = every_type(300)
    for day in (1, 2):
        part = table.slice(150 * (day - 1), 150)
        pq.write_table(part, f"bucket/a b/part={day}/x.parquet", 40, filesystem=store)
    put(store, "a b/_SUCCESS", b"")
    put(store, "a b/_temporary/0/x.parquet", b"unfinished")
    expected = table.append_column("part", pa.array([1] * 150 + [2] * 150, "int32"))
    for uri in ("s3://bucket/a b", "s3://bucket/a b/", "s3://bucket/a b/*/?.parquet"):
        data = hr.scan(uri)
        assert data.files == [f"s3://bucket/a b/part={day}/x.parquet" for day in (1, 2)]
        assert data.to_table(device="cpu").to_arrow().to_pylist() == expected.to_pylist()
    assert len(hr.scan("s3://bucket/a b", filter=[("part", "=", 2), ("row", "<", 160)])) == 10


def test_a_list_of_objects_in_two_buckets(store):
    store.create_dir("other")
    keys = ["bucket/list/a.parquet", "other/list/a.parquet", "bucket/list/b.parquet"]
    for i, key in enumerate(keys):
        pq.write_table(pa.table({"x": [i]}), key, filesystem=store)
    data = hr.scan([f"s3://{key}" for key in keys])
    assert data.to_table(device="cpu")["x"].to_numpy().tolist() == [0, 1, 2]


def test_only_the_chosen_columns_are_fetched(store):
    table = pa.table({name: np.random.default_rng(0).random(400_000) for name in "abcd"})
    pq.write_table(table, "bucket/wide.parquet", filesystem=store)
    loaded = hr.scan("s3://bucket/wide.parquet").to_table(["d", "a"], "cpu")
    assert_same_table(loaded.to_arrow(), table.select(["d", "a"]))
    assert hr.last_report().bytes_read < store.get_file_info("bucket/wide.parquet").size * 0.51


def test_compressed_csv(store):
    put(store, "table.csv.gz", b"x,y\n1,a\n")
    assert hr.scan("s3://bucket/table.csv.gz").to_table(device="cpu")["y"].to_numpy() == ["a"]


def test_json_is_read_in_ranges(store):
    records = [{"id": i, "text": "x" * (i % 50)} for i in range(500)]
    put(store, "records.json", json.dumps(records).encode())
    with hr.limits(fragment=200):
        data = hr.scan("s3://bucket/records.json")
        for _ in range(2):
            assert data.to_table(device="cpu").to_arrow().to_pylist() == records


def test_an_object_that_is_replaced_is_an_error(store):
    pq.write_table(pa.table({"x": [1]}), "bucket/x.parquet", filesystem=store)
    data = hr.scan("s3://bucket/x.parquet")
    pq.write_table(pa.table({"x": [2]}), "bucket/x.parquet", filesystem=store)
    with pytest.raises(hr.DataError, match=r"s3://bucket/x\.parquet: the file has changed"):
        data.to_table(device="cpu")


def test_a_missing_object_is_named_without_the_keys(store):
    with pytest.raises(hr.DataError, match=r"^s3://bucket/absent: no object") as raised:
        hr.scan("s3://dummy:hush@bucket/absent")
    assert "hush" not in str(raised.value)


def test_google_cloud_storage(write, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with GcsServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for day in (1, 2):
            server.objects[f"t/day={day}/a.parquet"] = write({"x": [day / 2]}).read_bytes()
        options = f"endpoint_override=127.0.0.1:{server.server_port}&scheme=http"
        try:
            data = hr.scan(f"gs://anonymous@bucket/t?{options}&retry_limit_seconds=1")
            assert data.to_matrix(device="cpu").to_numpy().tolist() == [[0.5, 1], [1, 2]]
            server.objects["t/day=1/a.parquet"] = server.objects["t/day=2/a.parquet"]
            with pytest.raises(hr.DataError, match=r"gs://bucket/t/day=1/a\.parquet: .* changed"):
                data.to_matrix(device="cpu")
        finally:
            server.shutdown()
