"""What moves between the tiers under limits, and what does not."""

import headrace as hr
import numpy as np
import pytest
from stores import NOTHING, assert_has, at_home, counting, spill_files

pytestmark = pytest.mark.usefixtures("empty_store")


def test_datasets_that_total_more_than_the_limits(device, spill):
    array = counting(24)
    with hr.limits(device="32MB", host="32MB", spill_dir=spill):
        all_kept = [hr.scan(array + i).persist(device=device) for i in range(4)]
        assert hr.last_report().peak_disk_bytes > 40e6
        for i in [0, 1, 2, 3, *[3] * 12, 0]:
            assert_has(all_kept[i], array + i, device)
            assert 0 < at_home(device) <= 32e6
            assert hr.stored().host <= 32e6
    # Its limits stay with it.
    assert_has(all_kept[2], array + 2, device)
    assert max(hr.stored().gpu, hr.stored().host) <= 32e6
    del all_kept
    assert (hr.stored(), spill_files(spill)) == (NOTHING, [])


def test_a_limit_moves_down_what_was_kept_before(device, spill):
    array = counting(60)
    kept = hr.scan(array).persist(device=device)
    assert at_home(device) >= 60e6
    with hr.limits(device="20MB", host="20MB", spill_dir=spill):
        hr.scan(array[:5]).to_matrix(device=device)
    assert max(hr.stored().gpu, hr.stored().host) <= 20e6
    assert spill_files(spill)
    assert_has(kept, array, device)
    assert at_home(device) >= 60e6


def test_what_cannot_move_does_not_fail_another_call():
    with hr.limits(disk=0):
        kept = hr.scan(counting(20)).persist(device="cpu")
    with hr.limits(host="4MB"):
        assert_has(kept, counting(20), "cpu")


def test_a_hopeless_allocation_moves_nothing(device):
    kept = hr.scan(counting(8)).persist(device=device)
    before = hr.stored()
    with pytest.raises(hr.OutOfMemoryError):
        hr.scan(np.broadcast_to(np.float32(1), (10**11, 300))).to_matrix(device=device)
    assert (hr.stored(), len(kept)) == (before, 200_000)


def test_spilling_can_be_interrupted():
    def interrupt(task, done, total):
        if task == "Spilling" and done == 2:
            raise KeyboardInterrupt

    with hr.limits(fragment="1MB"):
        kept = hr.scan(counting(8)).persist(device="cpu")
    with hr.progress(interrupt), pytest.raises(KeyboardInterrupt):
        hr.make_room(device="cpu")
    assert 0 < hr.stored().disk < hr.stored().host
    assert_has(kept, counting(8), "cpu")


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"host": 32}, "a host limit is at least 1MB"),
        ({"host": 0}, "not a size"),
        ({"disk": 100}, "a disk limit is at least 1kB"),
        ({"disk": "-1"}, "not a size"),
        ({"spill_dir": "s3://bucket"}, "must be a local folder"),
        ({"spill_dir": "~no-such-user/x"}, "cannot be used"),
        ({"spill_dir": __file__}, "is not one"),
    ],
)
def test_wrong_limits(limits, message):
    with pytest.raises(hr.UsageError, match=message), hr.limits(**limits):
        pass
