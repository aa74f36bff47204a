"""Ten times the host limit, measured as a process's resident memory."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LIMIT = 100_000_000
ROWS = 6_250_000
COLUMNS = 40

SCRIPT = """
import re, sys
from pathlib import Path
import headrace as hr, numpy as np, pyarrow.parquet as pq

def resident(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

def stream(data, **options):
    batches = data.batches(8192, device="cpu", **options)
    return sum(int(batch["c0"].to_numpy().sum(dtype=np.int64)) for batch in batches)

folder, limit, job = sys.argv[1:]
with hr.limits(host=limit, spill_dir=Path(folder, "..", "spill"), threads=4):
    # Code and threads' heaps that any use brings in.
    stream(hr.scan(Path(folder, "..", "small.parquet")).persist(device="cpu"), shuffle=True)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    data = hr.scan(folder)
    if "persist" in job:
        data = data.persist(device="cpu")
    total = stream(data, shuffle="shuffle" in job)
print(total, resident("VmHWM") - before)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("budget")
    (root / "data").mkdir()
    values = np.random.default_rng(0).integers(0, 2**31, (COLUMNS, ROWS // 10), np.int32)
    table = pa.table({f"c{i}": column for i, column in enumerate(values)})
    pq.write_table(table.slice(0, 1000), root / "small.parquet")
    pq.write_table(table, root / "data" / "0.parquet", use_dictionary=False)
    for i in range(1, 10):
        (root / "data" / f"{i}.parquet").hardlink_to(root / "data" / "0.parquet")
    assert table.nbytes * 10 >= 10 * LIMIT
    return root / "data", int(values[0].sum(dtype=np.int64)) * 10


@pytest.mark.large
@pytest.mark.parametrize("job", ["read", "shuffle", "persist", "persist and shuffle"])
def test_ten_times_the_limit_streams_within_it(folder, job):
    path, expected = folder
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, path, str(LIMIT), job])
    total, rise = map(int, output.split())
    assert total == expected
    assert rise <= LIMIT
