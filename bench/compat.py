"""The stand-ins for MLX and Paddle beside the originals: one call in a fresh process, after imports."""

import io
import os
import sys
import tarfile
from collections import Counter
from pathlib import Path

from harness import SHARED, built, measure, print_header, print_row, require, start_cold

RUNS = 3
TIMED = """
import runpy, sys, time, zlib
from unittest import mock
import numpy
from textmill.compat import mlx, paddle
sys.modules.update(dict.fromkeys(["paddle", "paddle.dataset.common", "paddle.io"], mock.Mock(Dataset=object)))
load = {function}
start = time.perf_counter()
loaded = load({arguments})
print(time.perf_counter() - start, zlib.crc32(repr({result}).encode()))
"""
WORDS = "[numpy.array(list(loaded[0]), object)[ids].tolist() for ids in loaded[1:]]"
PAIRS = "len(loaded), [[part.tolist() for part in loaded[row]] for row in range(0, len(loaded), 50)]"


def write_wmt14(path: Path) -> None:
    """Paddle's layout and numbers of pairs, from Multi30k's sentences joined in twos."""
    with tarfile.open(SHARED / "data/multi30k/training.tar.gz") as archive:
        sides = [
            archive.extractfile(f"train.{side}").read().decode().split("\n")[:29_000] for side in ("de", "en")
        ]
    sides = [[" ".join(line.split()) for line in side] for side in sides]
    members = {}
    for name, side in zip(("src", "trg"), sides, strict=True):
        words = [word for word, _ in Counter(" ".join(side).split()).most_common(29_997)]
        members[f"{name}.dict"] = ["<s>", "<e>", "<unk>", *words]
    for mode, count in ("train", 191_155), ("test", 5_957), ("gen", 3_001):
        members[f"{mode}/{mode}"] = [
            "\t".join(f"{side[row % 29_000]} {side[row * 7 % 28_999]}" for side in sides)
            for row in range(count)
        ]
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name, lines in members.items():
            entry, data = tarfile.TarInfo(f"wmt14/{name}"), "".join(f"{line}\n" for line in lines).encode()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def timed(function: str, arguments: str, result: str, is_cold: bool = False) -> tuple[float, str]:
    command = [
        sys.executable,
        "-c",
        TIMED.format(function=function, arguments=arguments, result=f"({result})"),
    ]
    runs = [measure(command, 1, start_cold if is_cold else lambda: None).output.split() for _ in range(RUNS)]
    return min(float(seconds) for seconds, _ in runs), runs[0][1]


def compare(ours: str, file: str, arguments: str, result: str) -> None:
    original = f"runpy.run_path({str(SHARED / 'reference' / file)!r})[{ours.split('.')[1]!r}]"
    theirs, expected = timed(original, arguments, result)
    cells = []
    for is_cold in True, False:
        seconds, digest = timed(ours, arguments, result, is_cold)
        require(digest == expected, f"{ours} differs from the original")
        cells.append(f"{seconds:.3f} s ({theirs / seconds:.1f}×)")
    print_row(f"`{ours}`", f"{theirs:.2f} s", *cells)


# OpenBLAS's threads spin for 0.1 s after NumPy is imported, and would take a core from the call.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
print_header("Call", "Original", "First call", "Later calls")
compare("mlx.wikitext", "mlx_datasets.py", f"'2', {str(SHARED / 'data')!r}", WORDS)
compare(
    "paddle.WMT14", "paddle_wmt14.py", f"{str(built('wmt14.tgz', write_wmt14))!r}, 'train', 30_000", PAIRS
)
