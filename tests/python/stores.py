"""What the tests of the Store share."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np

NOTHING = hr.Tiers(0, 0, 0)


def spill_files(folder, process="self"):
    links = Path(f"/proc/{process}/fd").iterdir()
    return [link for link in links if Path(os.path.realpath(link)).parent == folder]


def counting(megabytes):
    return np.arange(megabytes * 250_000, dtype=np.int32).reshape(-1, 10)


def at_home(device):
    return hr.stored().host if device == "cpu" else hr.stored().gpu


def assert_has(data, array, device):
    np.testing.assert_array_equal(data.to_matrix(None, "f8", device).to_numpy(), array)


def rows_of(batches):
    return [batch["row"].to_numpy().tolist() for batch in batches]


@contextlib.contextmanager
def child_that_keeps(expression, folder, **limits):
    """A process that holds the expression's value until its input is closed."""
    code = (
        "import sys, headrace as hr, numpy as np\n"
        f"with hr.limits(spill_dir=sys.argv[1], **{limits}):\n"
        f"    kept = {expression}\n"
        "print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        yield child
