"""Every feature from Rust, the command line and Python, on texts of many shapes.

bench/run features [--cpu] [PATTERN] runs the cells whose "table: row: column" matches the regex PATTERN.
A cell is a whole Rust process. The last columns give the most that another interface adds in that row.
"""

import argparse
import hashlib
import json
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import features_inputs as inputs
import formats_inputs as formats
from harness import (
    CLI,
    ROOT,
    SHARED,
    STORE,
    WORK,
    Command,
    Timing,
    measure,
    mixed,
    prepare,
    print_header,
    print_row,
    require,
    start_cold,
)
from subwords import tokenizer_file

RUST = CLI.parent / "examples" / "feature"
PYTHON = [sys.executable, "-W", "ignore", ROOT / "bench" / "features_python.py"]
STORES = WORK / "feature-stores"
# A job is run three times, or twice if it takes longer than this many seconds.
PATIENCE = 0.25
# What the interfaces are compared by, as the command line names it.
PRINTED = {"prepare": "fingerprint", "stats": "signature"}

Options = dict[str, str | int | bool]

TEXTS: dict[str, Callable[[], Path]] = {
    "Tiny": inputs.tiny,
    "English": inputs.english,
    "Chinese": inputs.chinese,
    "Russian": inputs.russian,
    "Long records": inputs.long_records,
    "Short records": inputs.short_records,
    "Small files": inputs.small_files,
}
# Once it is a store, a folder of files is like any other text.
STORED = [name for name in TEXTS if name != "Small files"]
MODELS = ["GPT-2", "BERT", "T5"]
FORMATS: dict[str, tuple[Callable[[], Path], Options]] = {
    "Text": (inputs.english, {}),
    "UTF-16": (inputs.utf16, {}),
    "gzip": (partial(inputs.compressed, "gzip", "gz"), {}),
    "zstd": (partial(inputs.compressed, "zstd", "zst"), {}),
    "xz": (partial(inputs.compressed, "xz", "xz"), {}),
    "bzip2": (partial(inputs.compressed, "bzip2", "bz2"), {}),
    "zip of small files": (partial(inputs.archived, "zip", "zip"), {}),
    "tar.gz of small files": (partial(inputs.archived, "gztar", "tar.gz"), {}),
    "JSON lines": (partial(formats.table, "jsonl"), {}),
    "JSON": (inputs.json_array, {}),
    "CSV": (partial(formats.table, "csv"), {}),
    "TSV": (inputs.tsv, {}),
    "Parquet": (partial(formats.table, "parquet"), {}),
    "Parallel text": (formats.parallel, {"pair": "de-en"}),
    "IWSLT tags": (partial(formats.iwslt, as_xml=False), {"pair": "de-en"}),
    "IWSLT XML": (partial(formats.iwslt, as_xml=True), {"pair": "de-en"}),
    "SQuAD": (formats.squad, {}),
    "CoNLL": (formats.conll, {}),
    "CoNLL-U": (inputs.conllu, {}),
    "Stories": (formats.stories, {}),
}


@dataclass(frozen=True)
class Job:
    verb: str
    path: Path
    options: Options = field(default_factory=dict)
    before: Callable[[], None] = start_cold

    def commands(self) -> dict[str, Command]:
        """For each interface that has the feature."""
        arguments = [self.verb, self.path, json.dumps(self.options)]
        commands: dict[str, Command] = {"Rust": [RUST, *arguments]}
        if self.verb == "cat":
            return commands | {"CLI": ["sh", "-c", 'exec "$@" >/dev/null', "sh", *self.on_command_line()]}
        if self.verb in ("prepare", "verify", "stats", "export"):
            commands["CLI"] = self.on_command_line() + ["--json"] * (self.verb in PRINTED)
        return commands | {"Python": [*PYTHON, *arguments]}

    def on_command_line(self) -> list[str | Path]:
        return [CLI, self.verb, self.path, *flags(self.options)]

    def result(self, interface: str, timing: Timing) -> object:
        """What every interface must agree on."""
        if self.verb == "export":
            files = filter(Path.is_file, sorted(STORE.rglob("*")))
            return tuple(hashlib.sha1(file.read_bytes()).digest() for file in files)
        if interface == "CLI":
            return json.loads(timing.output)[PRINTED[self.verb]] if self.verb in PRINTED else ""
        return timing.output.strip()


def flags(options: Options) -> list[str]:
    named = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in named.items()]


def tokenizing(tokenizer: str) -> Options:
    if tokenizer in MODELS:
        return {"tokenizer": str(tokenizer_file(tokenizer)), "no_bos": True, "no_eos": True}
    if tokenizer == "bytes by line":
        return {"tokenizer": "bytes", "record": "line"}
    return {"tokenizer": tokenizer} | ({"vocab_size": 16_000} if tokenizer == "bpe" else {})


@cache
def store(text: str, tokenizer: str) -> Path:
    source = mixed() / "corpus.txt" if text == "Mixed" else TEXTS[text]()
    prepare(source, "--valid", inputs.valid(), *flags(tokenizing(tokenizer)), runs=1)
    return STORE.rename(STORES / f"{text} {tokenizer}")


def preparing(tokenizer: str, text: str) -> Job:
    if tokenizer != "words, repeated":
        return Job("prepare", TEXTS[text](), tokenizing(tokenizer) | {"out": str(STORE)})
    prepare(TEXTS[text](), runs=1)
    return Job("prepare", TEXTS[text](), {"out": str(STORE)}, before=lambda: None)


def reading(format: str, verb: str) -> Job:
    source, options = FORMATS[format]
    return Job(verb, source(), options | ({"out": str(STORE)} if verb == "prepare" else {}))


def using(row: str, text: str) -> Job:
    verb, _, tokenizer = row.partition(", ")
    options: Options = {"text": str(TEXTS[text]())} if verb == "encode" else {}
    return Job(verb, store(text, tokenizer or "words"), options)


def exporting(to: str, text: str) -> Job:
    # These two take only 16-bit ids.
    tokenizer = "GPT-2" if to in ("nanogpt", "llmc") else "words"
    return Job("export", store(text, tokenizer), {"to": to, "out": str(STORE)})


def vectors(row: str, size: str) -> Job:
    path = SHARED / "data" / "vectors" / "wiki.en.vec" if size == "Tiny" else inputs.vectors()
    if row == "First load":
        return Job("vectors", path)
    measure([RUST, "vectors", path], runs=1)
    return Job("vectors", path, before=lambda: None)


def timed(job: Job, name: str) -> dict[str, Timing]:
    timings, results = {}, set()
    for interface, command in job.commands().items():
        first = measure(command, 1, job.before)
        best = measure(command, 2 if first.seconds < PATIENCE else 1, job.before)
        timings[interface] = min(first, best, key=lambda timing: timing.seconds)
        results.add(job.result(interface, first))
    require(len(results) == 1, f"the interfaces differ on {name}: {results}")
    return timings


def table(title: str, rows: Iterable[str], columns: Iterable[str], job: Callable[[str, str], Job]) -> None:
    def is_chosen(row: str, column: str) -> bool:
        return bool(re.search(arguments.pattern, f"{title}: {row}: {column}", re.IGNORECASE))

    def seconds(timing: Timing) -> float:
        return timing.cpu_seconds if arguments.cpu else timing.seconds

    def most_added(interface: str, cells: list[dict[str, Timing]]) -> str:
        added = [seconds(cell[interface]) - seconds(cell["Rust"]) for cell in cells if interface in cell]
        return f"{max(added):+.3f} s" if added else ""

    rows = [row for row in rows if any(is_chosen(row, column) for column in columns)]
    columns = [column for column in columns if any(is_chosen(row, column) for row in rows)]
    if rows:
        print_header(title, *columns, "CLI", "Python")
    for row in rows:
        cells = [timed(job(row, column), f"{title}: {row}: {column}") for column in columns]
        own = (f"{seconds(cell['Rust']):.3f} s, {cell['Rust'].peak_mb:.0f} MB" for cell in cells)
        print_row(row, *own, most_added("CLI", cells), most_added("Python", cells))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--cpu", action="store_true", help="show processor time, for a busy machine")
    arguments = parser.parse_args()
    shutil.rmtree(STORES, ignore_errors=True)
    STORES.mkdir(parents=True)

    plain = ["words", "basic-english", "chars", "bytes", "bytes by line"]
    table("Prepare", [*plain, "bpe", *MODELS, "words, repeated"], TEXTS, preparing)
    table("Format", FORMATS, ["prepare", "cat", "load"], reading)
    table("Records", ["cat", "load"], TEXTS, lambda verb, text: Job(verb, TEXTS[text]()))
    stats = [f"stats, {tokenizer}" for tokenizer in ("words", "bytes", "bytes by line", "GPT-2")]
    table("Store", ["open", "verify", *stats], STORED, using)
    coding = [f"{verb}, {tokenizer}" for verb in ("encode", "decode") for tokenizer in ("words", *MODELS)]
    table("Text and ids", coding, STORED[:4], using)
    table("Batcher", ["windows", "bptt", "eval_windows", "padded", "packed", "mix"], STORED, using)
    exports = ["nanogpt", "llmc", "megatron", "fairseq", "npy", "tfrecord", "parquet"]
    table("Export", exports, [*STORED, "Mixed"], exporting)
    table("Vectors", ["First load", "Repeated"], ["Tiny", "Large"], vectors)

    shutil.rmtree(STORES)
    start_cold()
