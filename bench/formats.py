"""Each format to ids and to records, beside the reference loaders, Polars and DuckDB.

Arguments pick some of the formats, or `memory`.
"""

import json
import shutil
import sys
from pathlib import Path

import formats_inputs as inputs
import numpy as np
from harness import (
    WORK,
    Timing,
    measure,
    prepare,
    print_header,
    print_row,
    require,
    start_cold,
    stored_ids,
)

PEER = WORK / "peer"

ITERATE = """
import json, sys, time, textmill
start = time.perf_counter()
records = textmill.load(sys.argv[1], **json.loads(sys.argv[2]))["train"]
print(sum(1 for _ in records), time.perf_counter() - start)
"""
LOAD = "import sys, textmill; print(len(textmill.load(sys.argv[1])['train']))"

# By format: its title, its input, and textmill's options.
REFERENCE = {
    "wmt14": ("Paddle's WMT14 archive", inputs.wmt14, {}),
    "parallel": ("Parallel text", inputs.parallel, {"pair": "de-en"}),
    "tags": ("IWSLT tags", lambda: inputs.iwslt(as_xml=False), {"pair": "de-en"}),
    "xml": ("IWSLT XML", lambda: inputs.iwslt(as_xml=True), {"pair": "de-en"}),
    "squad": ("SQuAD", inputs.squad, {}),
    "conll": ("CoNLL", inputs.conll, {}),
    "stories-tgz": ("CNN/DailyMail, as an archive", inputs.packed_stories, {}),
    "stories": ("CNN/DailyMail, as 24,880 files", inputs.stories, {}),
}
TABLES = {"jsonl": "JSON lines", "csv": "CSV", "parquet": "Parquet"}


def chosen(formats: dict) -> list[tuple]:
    return [(format, case) for format, case in formats.items() if format in (sys.argv[1:] or formats)]


def peer(job: str, format: str, path: Path) -> Timing:
    def clear() -> None:
        shutil.rmtree(PEER, ignore_errors=True)
        PEER.mkdir()

    return measure(
        [sys.executable, Path(__file__).with_name("formats_peers.py"), job, format, path, PEER], 2, clear
    )


def check_ids(title: str) -> None:
    """The store must have each column that the last peer wrote."""
    columns = list(PEER.glob("*.u32"))
    require(len(columns) >= 2, f"the columns of {title}")
    for path in columns:
        require(
            np.array_equal(stored_ids(path.stem), np.fromfile(path, np.uint32)), f"{path.stem} of {title}"
        )


def beside_reference() -> None:
    print_header("Format", "textmill", "Reference loader and a dictionary", "Times faster")
    for format, (title, build, options) in chosen(REFERENCE):
        ours = prepare(build(), *(f"--{name}={value}" for name, value in options.items()))
        theirs = peer("ids", format, build())
        check_ids(title)
        print_row(title, ours, theirs, f"{theirs.seconds / ours.seconds:.1f}")


def beside_engines() -> None:
    print_header("Format", "textmill", "Polars", "DuckDB", "Times faster")
    for format, title in chosen(TABLES):
        ours, theirs = prepare(inputs.table(format)), []
        for engine in "polars", "duckdb":
            theirs.append(peer(engine, format, inputs.table(format)))
            check_ids(f"{title} by {engine}")
        print_row(title, ours, *theirs, f"{min(timing.seconds for timing in theirs) / ours.seconds:.1f}")


def iterating() -> None:
    print_header(
        "Format", "`load`, first time", "From the cache", "Reference loader", "Times faster, first time"
    )
    for format, (title, build, options) in chosen(REFERENCE):
        command = [sys.executable, "-c", ITERATE, build(), json.dumps(options)]
        timings = measure(command, 3, start_cold), measure(command, 3), peer("iterate", format, build())
        counts, seconds = zip(*(map(float, timing.output.split()) for timing in timings), strict=True)
        require(len(set(counts)) == 1, f"the number of records of {title}")
        print_row(title, *(f"{one:.3f} s" for one in seconds), f"{seconds[2] / seconds[0]:.1f}")


def memory() -> None:
    print_header("One SQuAD file", "`prepare`", "`load`")
    for size in inputs.SIZE, 10 * inputs.SIZE:
        path = inputs.squad(size)
        prepared, loaded = prepare(path, runs=1), measure([sys.executable, "-c", LOAD, path], 1, start_cold)
        records = json.loads(prepared.output)["splits"]["train"]["records"]
        require(records == int(loaded.output), "the number of questions")
        print_row(f"{path.stat().st_size / 1e6:,.0f} MB", prepared, loaded)
    path.unlink()


if __name__ == "__main__":
    beside_reference()
    beside_engines()
    iterating()
    if chosen({"memory": None}):
        memory()
    start_cold()
    shutil.rmtree(PEER, ignore_errors=True)
