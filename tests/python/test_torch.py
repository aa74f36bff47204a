import json
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

X = np.arange(300.0).reshape(100, 3)


def firsts(loader):
    return [int(value) // 3 for x, _ in loader for value in x[:, 0].tolist()]


def test_features_and_labels_stay_aligned(write, device):
    columns = {"a": X[:, 0], "e": X[:, 1:].tolist(), "y": np.arange(100, dtype="i1")}
    loaders = [
        hr.torch.Loader(write(columns, row_group_size=9), 16, "y", window=40, device=device),
        hr.torch.Loader(X, 16, list(range(100)), device=device),
    ]
    for loader in loaders:
        batches = list(loader)
        assert len(batches) == len(loader) == 7
        x, y = (torch.cat(parts) for parts in zip(*batches, strict=True))
        assert (x.dtype, y.dtype, x.device.type) == (torch.float32, torch.int64, device)
        assert sorted(y.tolist()) == list(range(100)) != y.tolist()
        assert x.tolist() == X[y.cpu()].tolist()


def test_float_labels_and_no_labels(device):
    x, y = next(iter(hr.torch.Loader(X, 5, X[:, 0], shuffle=False, device=device)))
    assert y.tolist() == x[:, 0].tolist() == [0, 3, 6, 9, 12]
    assert next(iter(hr.torch.Loader(X, 5, dtype="float64", device=device))).dtype == torch.float64
    with pytest.raises(hr.UsageError, match="100 rows, but the label has 99"):
        hr.torch.Loader(X, 5, X[1:, 0])


def test_each_pass_is_a_new_epoch():
    loader = hr.torch.Loader(X, 16, "2", device="cpu")
    epochs = [firsts(loader) for _ in range(3)]
    assert len({tuple(epoch) for epoch in epochs}) == 3
    loader.set_epoch(1)
    assert firsts(loader) == epochs[1]


@pytest.mark.parametrize("taken", [3, 7])
def test_a_checkpoint_goes_on_where_it_was(taken):
    loader = hr.torch.Loader(X, 16, "2", seed=4, device="cpu")
    firsts(loader)
    running = iter(loader)
    for _ in range(taken):
        next(running)
    resumed = hr.torch.Loader(X, 16, "2", device="cpu")
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    if taken < len(loader):
        assert firsts(resumed) == firsts(running)
    assert firsts(resumed) == firsts(loader)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_each_row_once_across_ranks_and_workers():
    loaders = [
        DataLoader(
            hr.torch.Loader(X[:11], 2, "2", rank=rank, world_size=2),
            batch_size=None,
            num_workers=2,
            multiprocessing_context="fork",
        )
        for rank in range(2)
    ]
    peeking = iter(loaders[0].dataset)
    next(peeking)
    epochs = [[firsts(loader) for loader in loaders] for _ in range(2)]
    for first, second in epochs:
        assert sorted(first + second) == list(range(11))
    assert epochs[0] != epochs[1]


def test_the_rank_comes_from_torch_distributed(tmp_path):
    code = f"""
import sys, headrace as hr, numpy as np, torch.distributed as group
loader = hr.torch.Loader(np.arange(9), 4, device="cpu")
group.init_process_group("gloo", "file://{tmp_path}/store", rank=int(sys.argv[1]), world_size=2)
print([x[:, 0].tolist() for x in loader])
group.barrier()
"""
    command = ["env", "GLOO_SOCKET_IFNAME=lo", sys.executable, "-c", code]
    ranks = [subprocess.Popen([*command, rank], stdout=subprocess.PIPE) for rank in "01"]
    first, second = (json.loads(rank.communicate(timeout=100)[0]) for rank in ranks)
    assert len(first) == len(second) == 2
    assert sorted(row for batch in first + second for row in batch) == list(range(9))
