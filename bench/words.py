"""Text files to word ids on disk, beside DuckDB and Polars."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import (
    CLI,
    SHARED,
    STORE,
    WIKITEXT,
    WORK,
    built,
    fingerprint,
    measure,
    mixed,
    prepare,
    print_header,
    print_row,
    prose,
    repeated,
    require,
    start_cold,
    stored_ids,
)

PEER_IDS = WORK / "peer.u32"

FROM_PYTHON = """
import sys, time, textmill
start = time.perf_counter()
textmill.prepare(sys.argv[1], out=sys.argv[2])
print(time.perf_counter() - start)
"""
FIRST_BATCH = "import sys, textmill; textmill.open(sys.argv[1])['train'].windows(32, 1024)[0]"


def peer(name: str, text: Path, *arguments: str) -> list[str | Path]:
    return [sys.executable, SHARED / "bench" / "peers" / f"words_{name}.py", text, PEER_IDS, *arguments]


def beside_peers(inputs: dict[str, Path]) -> None:
    print_header("Input", "textmill", "From Python", "DuckDB", "Polars", "Times faster")
    for name, text in inputs.items():
        ours = prepare(text)
        duckdb = measure(peer("duckdb", text), runs=3)
        if name == "mixed":
            # DuckDB splits on space and tab alone, so here Python's own split is the judge.
            measure(peer("counter", text), runs=1)
        require(np.array_equal(stored_ids(), np.fromfile(PEER_IDS, np.uint32)), f"the ids of {name}")
        by_split = (measure(peer("polars", text, *split), runs=2) for split in ([], ["space"]))
        polars = min(by_split, key=lambda timing: timing.seconds)
        python = measure([sys.executable, "-c", FROM_PYTHON, text, STORE], 5, start_cold)
        ratio = min(duckdb.seconds, polars.seconds) / ours.seconds
        print_row(name, ours, f"{float(python.output):.3f} s", duckdb, polars, f"{ratio:.1f}")
    PEER_IDS.unlink()


def other_tokenizers(inputs: dict[str, Path]) -> None:
    kinds = ["words", "basic-english", "chars", "bytes"]
    print_header("Input", *kinds)
    for name, text in inputs.items():
        print_row(name, *(f"{prepare(text, '--tokenizer', kind).seconds:.3f} s" for kind in kinds))


def compressed(inputs: dict[str, Path]) -> None:
    print_header("Input", "textmill", "Cores busy", "Decompressing alone")
    for name, text in inputs.items():

        def to_gzip(path: Path, text: Path = text) -> None:
            with text.open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
                shutil.copyfileobj(plain, packed)

        def to_zstd(path: Path, text: Path = text) -> None:
            subprocess.run(["zstd", "--quiet", text, "-o", path], check=True)

        plain = prepare(text, runs=1)
        for tool, suffix, build in ("gzip", "gz", to_gzip), ("zstd", "zst", to_zstd):
            path = built(f"{name}.txt.{suffix}", build)
            ours, alone = prepare(path), measure([tool, "--test", path], runs=2)
            require(fingerprint(ours) == fingerprint(plain), f"the fingerprint of {path.name}")
            busy = ours.cpu_seconds / ours.seconds
            print_row(f"{name}, {tool}", ours, f"{busy:.1f}", f"{alone.seconds:.3f} s")


def limits_and_start_up() -> None:
    print_header("Job", "Whole process")
    large = repeated("prose-10x.txt", WIKITEXT, 500)
    print_row("prose ten times over, 5.4 GB", prepare(large, runs=1))
    print_row("the same `prepare` again", measure([CLI, "prepare", large, "--out", STORE, "--json"], runs=5))
    first_batch = measure([sys.executable, "-c", FIRST_BATCH, STORE], runs=30)
    numpy = measure([sys.executable, "-c", "import numpy"], runs=30)
    ratio = f"{first_batch.seconds / numpy.seconds:.2f} times `import numpy`"
    print_row("`import textmill`, open that store, first batch", f"{first_batch.seconds:.3f} s, {ratio}")
    large.write_bytes(prose().read_bytes().replace(b"\n", b" ") * 2)
    print_row("one line of 1.08 GB", prepare(large, runs=2))
    large.unlink()


if __name__ == "__main__":
    large_inputs = {"prose": prose(), "mixed": mixed() / "corpus.txt"}
    beside_peers({**large_inputs, "WikiText-2 train": WIKITEXT})
    other_tokenizers(large_inputs)
    compressed(large_inputs)
    limits_and_start_up()
    start_cold()
