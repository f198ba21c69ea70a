"""PyTorch's loaders, their worker processes, and two ranks that really talk to each other."""

import datetime
import re
import sys

import pytest
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import textmill
from conftest import ROOT
from test_batches import BATCHERS, arrays, counting, every_batcher, plain

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


@pytest.fixture
def train():
    return counting([1 + record * 5 % 11 for record in range(53)])["train"]


@every_batcher
def test_tensors(make, train):
    for ours, numpys in zip(make(train, framework="torch"), make(train), strict=True):
        assert plain(ours) == plain(numpys)
        assert [str(tensor.dtype) for tensor in arrays(ours)] == [f"torch.{a.dtype}" for a in arrays(numpys)]


@pytest.mark.parametrize("framework", ["numpy", "torch"])
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_each_batch_once(method, framework, train):
    # One loader for every batcher on both ranks, since starting a worker is slow.
    batchers = [
        make(train, rank=rank, world_size=2, framework=framework).epoch(1)
        for make in BATCHERS.values()
        for rank in range(2)
    ]
    expected = [plain(batch) for batches in batchers for batch in batches]
    joined = torch.utils.data.ConcatDataset(batchers)
    workers = 3 if framework == "numpy" else 1
    loaded = list(DataLoader(joined, batch_size=None, num_workers=workers, multiprocessing_context=method))
    assert all(isinstance(tensor, torch.Tensor) for batch in loaded for tensor in arrays(batch))
    assert [plain(batch) for batch in loaded] == expected


@pytest.mark.parametrize("workers", [0, 2])
def test_stateful_loader_resumes(workers, train):
    batches = train.padded(4, seed=3)
    whole = [plain(batch) for batch in batches]
    loader = StatefulDataLoader(batches, batch_size=None, num_workers=workers)
    states = [loader.state_dict() for _ in loader]
    for step in (0, 5, len(batches) - 2):
        resumed = StatefulDataLoader(batches, batch_size=None, num_workers=workers)
        resumed.load_state_dict(states[step])
        assert [plain(batch) for batch in resumed] == whole[step + 1 :]
        assert [plain(batch) for batch in resumed] == whole


def gathered(tensor):
    both = [torch.empty_like(tensor), torch.empty_like(tensor)]
    dist.all_gather(both, tensor)
    return torch.cat(both)


def one_rank(rank, train, folder):
    """A rank with another number of steps, or another shape, would make these collectives fail."""
    timeout = datetime.timedelta(seconds=120)
    dist.init_process_group("gloo", f"file://{folder}/meeting", timeout, world_size=2, rank=rank)
    ranks = {"rank": rank, "world_size": 2, "framework": "torch"}

    targets = [gathered(y) for _, y, _ in train.eval_windows(3, 8, stride=5, **ranks)]
    records = [gathered(batch["text"]) for batch in train.padded(4, shuffle=False, **ranks)]
    windows = train.windows(3, 4, seed=1, **ranks).repeat()
    steps = [gathered(next(windows)[0]) for _ in range(20)]
    torch.save((targets, records, steps, windows.state_dict()), folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_gloo_ranks(train, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("WORLD_SIZE", "2")
    torch.multiprocessing.spawn(one_rank, (train, tmp_path), nprocs=2)
    monkeypatch.delenv("WORLD_SIZE")
    targets, records, steps, state = torch.load("0.pt")

    assert torch.cat([y[y != -100] for y in targets]).tolist() == train.tokens[1:].tolist()
    for both, alone in zip(records, train.padded(8, shuffle=False), strict=True):
        assert both[: len(alone["text"])].tolist() == alone["text"].tolist()
    alone, resumed = train.windows(6, 4, seed=1).repeat(), train.windows(6, 4, seed=1).repeat()
    assert [step.tolist() for step in steps] == [next(alone)[0].tolist() for _ in steps]
    assert state == torch.load("1.pt")[3]
    resumed.load_state_dict(state)
    assert plain(next(resumed)) == plain(next(alone))


def test_the_manuals_examples():
    examples = re.findall(r"^```py\n(.*?)^```$", (ROOT / "docs/batches.md").read_text(), re.M | re.S)
    assert examples
    exec("".join(examples), {"train": textmill.prepare("sample")["train"]})
