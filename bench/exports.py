"""Each export beside copying its output, and Parquet and TFRecord beside their Python writers."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import (
    CLI,
    STORE,
    WIKITEXT,
    WORK,
    Timing,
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

FORMATS = ["nanogpt", "llmc", "megatron", "fairseq", "npy", "tfrecord", "parquet"]
OUT, PEER = WORK / "export", WORK / "export-peer"

# A peer prints its own time for train, from mapped arrays and without its imports.
PEER_START = """
import sys, time, numpy as np, {imports}
stem = sys.argv[1] + "/train/text-00000"
ids, offsets = (np.asarray(np.load(stem + end, mmap_mode="r")) for end in (".ids.npy", ".offsets.npy"))
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""
PYARROW = """
table = pa.table({"input_ids": pa.ListArray.from_arrays(offsets.astype(np.int32), ids)})
pq.write_table(table, sys.argv[2], compression=sys.argv[3])
"""
TFRECORD = """
writer = tfrecord.TFRecordWriter(sys.argv[2])
for begin, end in zip(offsets.tolist(), offsets[1:].tolist()):
    writer.write({"inputs": ([0], "int"), "targets": (ids[begin:end].tolist(), "int")})
writer.close()
"""


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def export(to: str, runs: int) -> Timing:
    return measure([CLI, "export", STORE, "--to", to, "--out", OUT, "--json"], runs, lambda: remove(OUT))


def peer_seconds(imports: str, work: str, *arguments: str) -> float:
    command = [sys.executable, "-c", PEER_START.format(imports=imports, work=work), STORE, PEER, *arguments]
    return float(measure(command, 2, lambda: remove(PEER)).output)


def megabytes(timing: Timing) -> str:
    return f"{sum(json.loads(timing.output)['files'].values()) / 1e6:.0f} MB"


def beside_copying(title: str, formats: list[str]) -> dict[str, Timing]:
    print_header(title, "Output", "textmill", "`cp -r` of the output", "Share of its speed")
    timings = {}
    for to in formats:
        timings[to] = ours = export(to, runs=7)
        copy = measure(["cp", "-r", "--reflink=never", OUT, PEER], 7, lambda: remove(PEER))
        print_row(to, megabytes(ours), ours, f"{copy.seconds:.3f} s", f"{copy.seconds / ours.seconds:.2f}")
    return timings


def beside_writers(ours: dict[str, Timing]) -> None:
    print_header("Format", "Writer", "Its output", "Its time", "Times faster")
    arrow = "pyarrow as pa, pyarrow.parquet as pq"
    for to, name, call in [
        ("tfrecord", "`tfrecord`, one file, no shuffle", ("tfrecord", TFRECORD)),
        ("parquet", "pyarrow, Snappy", (arrow, PYARROW, "snappy")),
        ("parquet", "pyarrow, no codec", (arrow, PYARROW, "none")),
    ]:
        seconds = peer_seconds(*call)
        size = f"{PEER.stat().st_size / 1e6:.0f} MB"
        print_row(to, name, size, f"{seconds:.2f} s", f"{seconds / ours[to].seconds:.1f}")
    found = pq.read_table(OUT / "data" / "train-00000-of-00001.parquet")["input_ids"].combine_chunks()
    require(np.array_equal(found.flatten(), stored_ids()), "the ids in Parquet")
    remove(PEER)


def memory_at_size() -> None:
    large = repeated("prose-4x.txt", WIKITEXT, 200)
    prepare(large, "--valid", WIKITEXT, runs=1)
    large.unlink()
    print_header("Four times the text", *FORMATS)
    print_row("Peak memory", *(f"{export(to, runs=1).peak_mb:.0f} MB" for to in FORMATS))


if __name__ == "__main__":
    prepare(prose(), "--valid", WIKITEXT, runs=1)
    beside_writers(beside_copying("Prose", FORMATS))
    prepare(mixed() / "corpus.txt", "--valid", WIKITEXT, runs=1)
    beside_copying("Mixed", ["megatron", "fairseq", "npy"])
    memory_at_size()
    remove(OUT)
    start_cold()
