"""textmill.compat.torchtext beside torchtext 0.18, in one process: bench/run compat_torchtext [ENVIRONMENT]

The environment is the one that scripts/compare-torchtext makes, and is lent this one's textmill.
"""

import gc
import os
import shutil
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from harness import CACHE, ROOT, WIKITEXT, WORK, built, print_header, print_row, require, start_cold

import textmill
from textmill.compat import torchtext as ours

ROWS, DIM = 400_000, 100


def write_vectors(path: Path) -> None:
    """A file with the shape and the digits of glove.6B.100d.txt."""
    random = np.random.default_rng(0)
    numbers = np.array([f"{value:.5g}" for value in random.normal(0, 0.5, 1 << 18)], dtype=object)
    with path.open("w") as file:
        for row in range(ROWS):
            print(f"word{row}", " ".join(numbers[random.integers(len(numbers), size=DIM)]), file=file)


def fastest(job: Callable[[Any], Any], setup: Callable[[], Any], runs: int) -> tuple[float, Any]:
    times = []
    for _ in range(runs):
        result, given = None, setup()
        gc.collect()  # Or the job would pay for collecting what the setup made.
        start = time.perf_counter()
        result = job(given)
        times.append(time.perf_counter() - start)
    return min(times), result


def in_batches(vocab: Any, lines: list[str]) -> float:
    """The time that `vocab` takes in a `collate_fn`, which has just split its lines."""
    seconds = 0.0
    for first in range(0, len(lines), 64):
        batch = [line.split() for line in lines[first : first + 64]]
        start = time.perf_counter()
        list(map(vocab, batch))
        seconds += time.perf_counter() - start
    return seconds


def compare(
    title: str,
    job: Callable[..., Any],
    setup: Callable[[], Any],
    content: Callable[[Any], Any],
    runs: int = 5,
) -> None:
    theirs, expected = fastest(lambda given: job(sys.modules["torchtext"], given), setup, runs)
    own, result = fastest(lambda given: job(ours, given), setup, runs)
    require(content(result) == content(expected), title)
    report(title, theirs, own)


def report(title: str, theirs: float, own: float) -> None:
    print_row(title, f"{theirs:.3f} s", f"{own:.3f} s", f"{theirs / own:.1f}x")


def main() -> None:
    original = import_module("torchtext")
    original.disable_torchtext_deprecation_warning()
    import_module("torchtext.data"), import_module("torchtext.vocab")
    os.environ.update(TEXTMILL_CACHE=str(CACHE), TEXTMILL_OFFLINE="1")
    lines = [line for line in WIKITEXT.read_text("utf-8").splitlines() if line.strip()]
    file, parsed = built("vectors.txt", write_vectors), WORK / "vector-cache"

    def split() -> list[list[str]]:
        """Fresh strings, whose hashes Python has not yet cached."""
        return [line.split() for line in lines]

    def empty_caches() -> None:
        start_cold()
        shutil.rmtree(parsed, ignore_errors=True)

    vocabs = {package: package.vocab.build_vocab_from_iterator(split()) for package in (original, ours)}
    print_header("Job", "torchtext 0.18", "textmill", "Speed-up")
    compare(
        "`basic_english`", lambda t, _: list(map(t.data.get_tokenizer("basic_english"), lines)), list, list
    )
    compare(
        "`build_vocab_from_iterator`",
        lambda t, tokens: t.vocab.build_vocab_from_iterator(tokens),
        split,
        lambda vocab: vocab.get_itos(),
    )
    compare(
        "`Vocab.__call__`, all lines at once", lambda t, tokens: list(map(vocabs[t], tokens)), split, list
    )
    theirs, own = (min(in_batches(vocab, lines) for _ in range(5)) for vocab in vocabs.values())
    report("`Vocab.__call__`, 64 lines at a time", theirs, own)
    compare(
        "`Vectors`, first load",
        lambda t, _: t.vocab.Vectors(str(file), cache=parsed),
        empty_caches,
        lambda vectors: (vectors.stoi, vectors.vectors.numpy().tobytes()),
        runs=2,
    )


if __name__ == "__main__":
    if find_spec("torchtext"):
        os.environ["TQDM_DISABLE"] = "1"
        main()
    else:
        python = Path(sys.argv[1] if sys.argv[1:] else ROOT / "target" / "torchtext", "bin", "python")
        package = Path(textmill.__file__).parent
        lent = WORK / "lent"
        shutil.copytree(package, lent / "textmill", dirs_exist_ok=True)
        os.execve(python, [python, __file__], {**os.environ, "PYTHONPATH": str(lent)})
