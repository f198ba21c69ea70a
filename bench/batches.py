"""Batches from Python, beside NumPy and PyTorch's DataLoader."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from harness import CACHE, SHARED, WIKITEXT, WORK, built, mixed, print_header, print_row, prose, require
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import textmill

ROWS, LENGTH = 32, 1024


def fastest(*jobs: Callable[[], object], runs: int = 7) -> list[float]:
    """Each job's best time. The jobs take turns, so that all meet the same machine."""

    def timed(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return [min(times) for times in zip(*([timed(job) for job in jobs] for _ in range(runs)), strict=True)]


def drain(batches: Iterable[object]) -> None:
    """Holds each batch until the next has come, as a training loop does."""
    for _ in batches:
        pass


def train_of(name: str, source: Callable[[], Path]) -> textmill.Split:
    return textmill.open(built(name, lambda path: textmill.prepare(source(), out=path)))["train"]


def id_files(split: textmill.Split) -> list[Path]:
    return sorted(split.corpus.path.glob("train/*.ids.npy"))


def numpy_windows(ids: np.ndarray, steps: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The fastest known way in NumPy. Its two arrays are overlapping views of one."""
    windows = sliding_window_view(ids, LENGTH + 1)[::LENGTH]
    for rows in steps:
        both = windows[rows].astype(np.int64)
        yield both[:, :-1], both[:, 1:]


def shuffled_steps(ids: np.ndarray, steps: int) -> np.ndarray:
    return np.random.default_rng(0).permutation((len(ids) - 1) // LENGTH)[: steps * ROWS].reshape(steps, ROWS)


def windows(name: str, train: textmill.Split) -> None:
    ids, ours = np.asarray(train.tokens), train.windows(ROWS, LENGTH)
    in_order = numpy_windows(ids, np.arange(len(ours) * ROWS).reshape(-1, ROWS))
    pairs = zip(train.windows(ROWS, LENGTH, shuffle=False), in_order, strict=True)
    require(all(np.array_equal(*pair) for pair in pairs), f"the windows of {name}")
    table, random, count = shuffled_steps(ids, len(ours)), np.random.default_rng(0), (len(ids) - 1) // LENGTH
    peers = {
        "NumPy, rows drawn each step": lambda: drain(
            numpy_windows(ids, (random.integers(count, size=ROWS) for _ in table))
        ),
        "NumPy, rows drawn beforehand": lambda: drain(numpy_windows(ids, table)),
    }
    we, *others = fastest(lambda: drain(ours), *peers.values(), runs=50)
    for peer, numpy in zip(peers, others, strict=True):
        rates = (f"{len(ours) / seconds:,.0f} a second" for seconds in (we, numpy))
        print_row(f"`windows(32, 1024)`, {name}", peer, *rates, f"{numpy / we:.1f}")


def padded(train: textmill.Split) -> None:
    def collate(records: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
        return {
            name: pad_sequence([record[name] for record in records], batch_first=True) for name in records[0]
        }

    tensors = [{name: torch.from_numpy(ids) for name, ids in record.items()} for record in train]
    in_order = DataLoader(tensors, 64, collate_fn=collate)
    for ours, theirs in zip(train.padded(64, shuffle=False), in_order, strict=True):
        require(all(np.array_equal(ours[name], theirs[name]) for name in theirs), "the padded rows")
    loader = DataLoader(tensors, 64, shuffle=True, collate_fn=collate, drop_last=True)
    for framework in "numpy", "torch":
        # A new batcher each time, so that sorting its pools is timed too.
        we, peer = fastest(
            lambda to=framework: drain(train.padded(64, framework=to)), lambda: drain(loader), runs=15
        )
        rates = (f"{len(loader) / seconds:,.0f} a second" for seconds in (we, peer))
        print_row(f"`padded(64)`, Multi30k, as {framework}", "`DataLoader`", *rates, f"{peer / we:.1f}")


def planning() -> None:
    def build(path: Path) -> None:
        lengths = np.random.default_rng(0).lognormal(4, 1.2, 10_000_000).astype(int) + 1
        textmill.prepare(("a" * length for length in lengths.tolist()), tokenizer="bytes", out=path)

    train = textmill.open(built("ten-million", build))["train"]
    shards = sorted(train.corpus.path.glob("train/*.offsets.npy"))
    starts = np.cumsum([0, *(len(np.load(path, "r")) for path in id_files(train))])
    lengths = np.diff(
        np.concatenate([np.load(p)[1:] + at for p, at in zip(shards, starts, strict=False)]), prepend=0
    )
    require(len(lengths) == 10_000_000, "the number of documents")
    require(
        sum(batch["mask"].sum() for batch in train.packed(64, 4096, shuffle=False)) == lengths.sum(),
        "the packed tokens",
    )
    we, numpy = fastest(lambda: train.packed(8, 4096), lambda: np.argsort(lengths), runs=5)
    print_row(
        "Planning `packed(8, 4096)`, ten million documents",
        "`np.argsort`",
        f"{we:.3f} s",
        f"{numpy:.3f} s",
        f"{numpy / we:.1f}",
    )


def from_disk(train: textmill.Split, steps: int = 300) -> None:
    """With none of the store in memory, which is how nearly all of one far larger than memory is."""

    def cold(batches: Callable[[], Iterable[object]]) -> float:
        for path in paths:
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return fastest(lambda: drain(batches()), runs=1)[0]

    store, paths = train.corpus.path, id_files(train)
    largest = max(paths, key=lambda path: path.stat().st_size)
    order = shuffled_steps(np.load(largest, "r"), steps)
    we = min(cold(lambda: textmill.open(store)["train"].windows(ROWS, LENGTH)[:steps]) for _ in range(3))
    numpy = min(cold(lambda: numpy_windows(np.load(largest, "r"), order)) for _ in range(3))
    rates = (f"{steps / seconds:,.0f} a second" for seconds in (we, numpy))
    print_row(f"`windows(32, 1024)`, first {steps} from disk", "NumPy", *rates, f"{numpy / we:.1f}")


def ten_billion(small: textmill.Split) -> Path:
    """A store of ten shards, each of a billion ids. They are holes in their files, so all are 0."""
    store = WORK / "ten-billion"
    shutil.rmtree(store, ignore_errors=True)
    shutil.copytree(small.corpus.path, store)
    manifest = json.loads((store / "manifest.json").read_text())
    split = manifest["splits"][0]
    (shard,) = split["columns"][0]["shards"]
    shard["ids"]["bytes"], shard["offsets"]["bytes"] = 2 * 10**9, 16
    split["columns"][0]["shards"], split["records"], split["tokens"] = [shard] * 10, 10, 10**10
    (store / "manifest.json").write_text(json.dumps(manifest))
    for index in range(10):
        np.lib.format.open_memmap(store / f"train/text-{index:05}.ids.npy", "w+", np.uint16, (10**9,))
        np.save(store / f"train/text-{index:05}.offsets.npy", np.array([0, 10**9]))
    return store


def seeking(small: textmill.Split) -> None:
    def last_step(store: Path) -> None:
        batches = textmill.open(store)["train"].windows(ROWS, LENGTH)
        resumed = batches.repeat()
        resumed.load_state_dict(resumed.state_dict() | {"position": (len(batches) - 1) * ROWS})
        require(np.array_equal(next(resumed), batches[-1]), "the last step")

    large = ten_billion(small)
    times = fastest(lambda: last_step(small.corpus.path), lambda: last_step(large), runs=200)
    for tokens, seconds in zip((len(small.tokens), 10**10), times, strict=True):
        print_row(
            f"Opening a store of {tokens:,} tokens and resuming at its last step", f"{seconds * 1000:.2f} ms"
        )
    shutil.rmtree(large)


def waste(pairs: textmill.Split, documents: textmill.Split) -> None:
    cells = sum(batch["source"].size + batch["target"].size for batch in pairs.padded(max_tokens=4096))
    tokens = sum(len(ids) for record in pairs for ids in record.values())
    print_row("Padding over tokens, `padded(max_tokens=4096)`, Multi30k", f"{cells / tokens - 1:.2%}")
    rows, joined = len(documents.packed(1, 4096)), -(-len(documents.tokens) // 4096)
    print_row(
        "Rows over plain concatenation, `packed` at 4096, mixed",
        f"{rows:,} for {joined:,}: {rows / joined - 1:.3%}",
    )


if __name__ == "__main__":
    os.environ |= {"TEXTMILL_CACHE": str(CACHE), "TEXTMILL_OFFLINE": "1"}
    textmill.fetch("multi30k", from_=SHARED / "data" / "multi30k")
    multi30k = textmill.prepare("multi30k")["train"]
    documents = train_of("mixed-store", lambda: mixed() / "corpus.jsonl")

    print_header("Job", "Peer", "textmill", "The peer", "Times faster")
    windows("prose, 16-bit ids", train_of("prose-store", prose))
    windows("mixed, 32-bit ids", documents)
    padded(multi30k)
    planning()
    from_disk(textmill.open(WORK / "ten-million")["train"])
    print_header("Job", "Result")
    seeking(train_of("wikitext-store", lambda: WIKITEXT))
    waste(multi30k, documents)
