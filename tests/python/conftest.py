import gc
import os
from pathlib import Path

import headrace as hr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace._run import resolve_device
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("HEADRACE_EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            resolve_device("cuda")
        except hr.DeviceError as error:
            pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr[2]}"
    return report


def pytest_generate_tests(metafunc):
    if "public_parquet" in metafunc.fixturenames:
        root = os.environ.get("HEADRACE_TEST_DATA")
        files = sorted(Path(root, "parquet-testing").glob("*.parquet")) if root else []
        absent = pytest.param(None, marks=pytest.mark.skip("HEADRACE_TEST_DATA has no such files"))
        cases = [pytest.param(path, id=path.name) for path in files]
        metafunc.parametrize("public_parquet", cases or [absent])


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)], scope="session")
def device(request):
    return request.param


@pytest.fixture
def write(tmp_path):
    """Saves columns as a Parquet file in the test's folder, and returns its path."""

    def write(columns, name="data.parquet", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path, **options)
        return path

    return write


@pytest.fixture
def empty_store():
    gc.collect()
    assert hr.stored() == hr.Tiers(0, 0, 0)


@pytest.fixture
def spill(tmp_path):
    return tmp_path / "spill"
