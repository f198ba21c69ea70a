"""The programs in examples/, on a small setting."""

import os
import re
import subprocess
import sys

import textmill
from conftest import ROOT


def run(*command):
    # On a busy machine, threads that spin while they wait for each other take many times as long as one.
    alone = os.environ | {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    return subprocess.check_output([*map(str, command)], text=True, env=alone)


def figures(name, output):
    return [float(figure) for figure in re.findall(rf"{name} ([\d.]+)", output)]


def test_the_language_model_learns_and_resumes_exactly(adopt):
    example = sys.executable, ROOT / "examples/language_model.py", "--corpus", adopt("ptb"), "--width", 16
    unbroken = run(*example, "--steps", 40, "--checkpoint", "unbroken.pt")
    first, second = (run(*example, "--steps", steps) for steps in (15, 40))
    assert second == "resuming after step 15\n" + unbroken
    assert figures("perplexity", second)[0] < figures("perplexity", first)[0] < 10_000


def test_the_translation_model_learns(shared):
    assert textmill.fetch("multi30k", from_=shared / "data/multi30k") == []
    small = "--width", 32, "--layers", 1, "--max-tokens", 512, "--steps", 100
    output = run(sys.executable, ROOT / "examples/translation.py", *small)
    # Knowing only how common each word is gives about 200.
    assert figures("perplexity", output)[-1] < 150
    assert output.splitlines()[-1].startswith("<bos> a ")


def test_the_candle_loop_learns():
    manifest, target = ROOT / "examples/candle/Cargo.toml", os.environ.get("CARGO_TARGET_DIR", "target")
    cargo = "cargo", "run", "--quiet", "--manifest-path", manifest, "--target-dir", ROOT / target
    losses = figures("loss", run(*cargo, "--", "sample", 50))
    assert losses[-1] < losses[0] - 1
