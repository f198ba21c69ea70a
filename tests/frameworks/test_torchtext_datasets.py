"""torchtext's corpora under current PyTorch."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from torch.utils.data import DataLoader

from published import pack
from textmill.compat.torchtext import datasets

ROWS = [("sw", str(number)) for number in range(101)]


@pytest.fixture
def pipe():
    Path("datasets/CC100").mkdir(parents=True)
    Path("datasets/CC100/sw.txt.xz").write_bytes(pack("sw.txt.xz", "".join(f"{text}\n" for _, text in ROWS)))
    return datasets.CC100(".", "sw")


@pytest.mark.parametrize(("start", "shuffle"), [("fork", False), ("fork", True), ("spawn", True)])
def test_workers_give_each_row_once(pipe, start, shuffle):
    loader = DataLoader(pipe, None, shuffle, num_workers=2, collate_fn=tuple, multiprocessing_context=start)
    rows = list(loader)
    assert sorted(rows) == sorted(ROWS)
    assert (rows != ROWS) == shuffle


def is_round(row):
    return row[1].endswith("0")


def test_pipes_chain(pipe):
    batches = pipe.filter(is_round).map(int, input_col=1).batch(2).rows2columnar(["code", "number"])
    assert next(iter(batches)) == {"code": ["sw", "sw"], "number": [0, 10]}


@pytest.fixture
def launch(shared, monkeypatch):
    """Runs a script with the launcher, on torchtext's cache of a corpus, and gives what it prints."""

    def launch(script, folder, name):
        monkeypatch.setenv("TORCH_HOME", "home")
        shutil.copytree(shared / "data" / folder, f"home/text/datasets/{name}")
        command = [sys.executable, "-m", "textmill.compat", Path(__file__).parent / "tutorials" / script]
        return list(map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()))

    return launch


def test_a_classifier_learns(launch):
    (accuracy,) = launch("classify.py", "ag_news", "AG_NEWS")
    assert accuracy > 0.7


def test_a_translator_learns(launch):
    losses = launch("translate.py", "multi30k", "Multi30k")
    assert losses[-1] < losses[0] - 1.5
