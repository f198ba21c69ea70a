"""Pickling, worker processes, threads, signals and the command line."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import textmill
from conftest import ROOT


def python(*args):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True)


def test_objects_pickle_by_reference_and_refuse_a_changed_store(monkeypatch):
    corpus = textmill.prepare([f"w{n}" for n in range(9999)], out="store")
    objects = (corpus, corpus["train"], corpus.vocab, corpus["train"].tokens)
    pickles = [pickle.dumps(one) for one in objects]
    monkeypatch.chdir(ROOT)
    for one, pickled in zip(objects, pickles, strict=True):
        assert len(pickled) < 600
        assert repr(pickle.loads(pickled)) == repr(one)
    textmill.prepare(["other"], out=corpus.path, overwrite=True)
    for pickled in pickles:
        with pytest.raises(textmill.StoreError, match="replaced"):
            pickle.loads(pickled)
    assert corpus.decode(corpus["train"][-1]["text"]) == "w9998 <eos>"


def prepare_again(split):
    texts = (split.corpus.decode(record["text"][:-1]) for record in split)
    return textmill.prepare(texts, threads=2)["train"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes(method):
    train = textmill.prepare("sample", threads=2)["train"]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(prepare_again, [train] * 3).get(60) == [train] * 3
        with pytest.raises(textmill.InputError, match="no such file"):
            pool.apply_async(textmill.prepare, ["missing.txt"]).get(60)


def test_threads():
    train = textmill.prepare("sample")["train"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(prepare_again, [train] * 8)) == [train] * 8


@pytest.mark.parametrize(
    "source",
    ["'-'", "itertools.repeat('a b c')", "(os.write(1, bytes(1 << 24)) for _ in 'a')"],
    ids=["a silent pipe", "an endless iterable", "a stalled iterable"],
)
def test_ctrl_c_raises_and_leaves_nothing(source):
    script = f"""
import itertools, os, signal, sys, textmill
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    textmill.prepare({source}, out="store")
except KeyboardInterrupt:
    sys.exit(42)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            while not os.listdir() and process.poll() is None:
                time.sleep(0.01)
            if "os.write" in source:
                # Python itself sleeps through a signal that comes just before a blocking call. This byte
                # shows that the call has begun.
                assert process.stdout.read(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 42
        finally:
            process.kill()
    assert os.listdir() == []


def test_ctrl_c_while_numpy_is_imported_for_the_first_array():
    script = """
import pathlib, sys, textmill
class Pressed:
    def find_spec(name, *_):
        if name == "numpy":
            raise KeyboardInterrupt
sys.meta_path.insert(0, Pressed)
pathlib.Path("a.vec").write_text("a 1 2")
corpus = textmill.prepare("sample")
train = corpus["train"]
for call in sys.argv[1:]:
    try:
        eval(call)
    except KeyboardInterrupt:
        print(call)
"""
    calls = [
        "train[0]",
        "train.tokens[:3]",
        "train.bptt(1,2)[0]",
        "corpus.encode('a')",
        "textmill.vectors('a.vec')",
    ]
    result = python("-c", script, *calls)
    assert (result.stdout.split(), result.stderr) == (calls, "")


def test_the_command_line_makes_the_same_store():
    summary = json.loads(python("-m", "textmill", "prepare", "sample", "--min-count", "2", "--json").stdout)
    corpus = textmill.prepare("sample", min_count=2)
    assert (Path(summary["path"]), summary["fingerprint"]) == (corpus.path, corpus.fingerprint)
    assert python("-m", "textmill", "prepare", "missing.txt").returncode == 1
    assert python("-m", "textmill", "prepare", "--nonesuch").returncode == 2


def test_the_console_script():
    entry = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["textmill"]
    result = python("-c", f"import pkgutil; pkgutil.resolve_name({entry!r})()", "--version")
    assert result.stdout == f"textmill {textmill.__version__}\n"


def test_importing_adds_no_module_to_numpys():
    listing = "; import sys; print(*sys.modules)"
    ours, numpys = (
        set(python("-c", f"import {name}{listing}").stdout.split()) for name in ("textmill", "numpy")
    )
    assert "numpy" in numpys - ours
    assert {name.partition(".")[0] for name in ours - numpys} <= {"textmill", "__future__"}
