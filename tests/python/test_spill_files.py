"""Spill files: full, missing, damaged, and shared with other processes."""

import multiprocessing
import os
import signal
import stat

import headrace as hr
import numpy as np
import pytest
from stores import NOTHING, assert_has, child_that_keeps, counting, spill_files

pytestmark = pytest.mark.usefixtures("empty_store")


def test_what_cannot_fit_is_refused_before_it_is_read(write, device, spill):
    path = write({"x": np.arange(5_000_000)})
    data = hr.scan(path)
    path.unlink()
    message = rf"at least 40\.0 MB, but there is room for .* 3\.0 MB in the spill folder {spill}"
    with (
        hr.limits(device="16MB", host="4MB", disk="3MB", spill_dir=spill),
        pytest.raises(hr.SpillError, match=message),
    ):
        data.persist(device=device)


def test_a_full_spill_folder_loses_nothing(spill):
    array = counting(20)
    with hr.limits(disk="5MB", spill_dir=spill, fragment="1MB"):
        kept = hr.scan(array).persist(device="cpu")
        with pytest.raises(hr.SpillError, match=rf"{spill} is full.*disk limit of 5\.0 MB"):
            hr.make_room(device="cpu")
    assert 0 < hr.stored().disk <= 5e6
    assert_has(kept, array, "cpu")


def test_many_results_share_a_spill_file(spill):
    with hr.limits(spill_dir=spill):
        results = [hr.scan(counting(3)).to_matrix(device="cpu") for _ in range(20)]
    hr.make_room(0, "cpu")
    assert hr.stored() == NOTHING
    hr.make_room(device="cpu")
    assert len(spill_files(spill)) == 1
    del results[1:]
    assert hr.stored().disk == 3e6


def test_a_missing_temporary_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.fspath(tmp_path / "absent"))
    with hr.limits(host="1MB"), pytest.raises(hr.SpillError, match="absent cannot be written"):
        hr.scan(counting(4)).persist(device="cpu")


def test_a_damaged_spill_file_is_an_error(device, spill):
    with hr.limits(device="16MB", host="1MB", spill_dir=spill):
        kept = hr.scan(counting(40)).persist(device=device)
    (path,) = spill_files(spill)
    with path.open("r+b") as file:
        file.seek(12_345)
        file.write(b"damage")
    with pytest.raises(hr.SpillError, match=f"{spill} has a damaged file"):
        kept.to_matrix(device=device)


def test_spill_files_are_private_and_gone_after_a_kill(spill):
    kept = "hr.scan(np.ones((10**6, 2))).persist(device='cpu')"
    with child_that_keeps(kept, spill, host="1MB") as child:
        (status,) = (path.stat() for path in spill_files(spill, child.pid))
        child.send_signal(signal.SIGKILL)
    assert (stat.S_IMODE(status.st_mode), status.st_nlink) == (0o600, 0)
    assert status.st_size > 15e6
    assert list(spill.iterdir()) == []


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_and_its_parent_do_not_disturb_each_other(spill):
    array = counting(8)
    fork = multiprocessing.get_context("fork")
    turn = fork.Barrier(2, timeout=60)

    def child():
        turn.wait()
        hr.make_room(device="cpu")
        assert_has(kept[0], array, "cpu")
        assert_has(kept[1], array + 1, "cpu")

    with hr.limits(host="16MB", spill_dir=spill):
        kept = [hr.scan(array + i).persist(device="cpu") for i in range(2)]
        process = fork.Process(target=child)
        process.start()
        kept.pop()
        hr.make_room(device="cpu")
        turn.wait()
        process.join()
        assert process.exitcode == 0
        assert_has(kept[0], array, "cpu")
