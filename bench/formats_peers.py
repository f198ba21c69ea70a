"""The other side of formats.py, as a process: formats_peers.py JOB FORMAT INPUT OUT.

The job `ids` is the reference loader and a Python dictionary, and `polars` and `duckdb` are the same job on a
table. Each writes a file of ids for each column into the folder OUT. `iterate` only runs through the records.
"""

import json
import runpy
import sys
import tarfile
import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from harness import SHARED

SPECIALS = ["<pad>", "<unk>", "<bos>", "<eos>"]


def reference(name: str) -> dict[str, Any]:
    """A reference loader's names, with its framework stubbed."""
    stub = mock.Mock(Dataset=object, IterDataPipe=object, StreamWrapper=lambda file: file)
    stub.functional_datapipe = lambda _: lambda pipe: pipe
    frameworks = ["paddle.dataset.common", "paddle.io", "torchtext", "torch.utils.data"]
    sys.modules.update(dict.fromkeys([*frameworks, "torch.utils.data.datapipes.utils.common"], stub))
    return runpy.run_path(str(SHARED / "reference" / f"{name}.py"))


def records(format: str, path: Path, out: Path) -> Iterable[Sequence[Any]]:
    if format == "wmt14":
        return reference("paddle_wmt14")["WMT14"](str(path), "train", 30_000)
    torchtext = reference("torchtext_datasets_utils")
    if format == "squad":
        return torchtext["_ParseSQuADQAData"]([(path, json.loads(path.read_bytes()))])
    if format == "conll":
        return torchtext["_ParseIOBData"](((path, line) for line in path.open(encoding="utf-8")), " ")
    if format == "stories":
        return torchtext["_ParseCNNDMData"]((file, file.open("rb")) for file in sorted(path.iterdir()))
    if format == "stories-tgz":
        archive = tarfile.open(path)  # noqa: SIM115
        return torchtext["_ParseCNNDMData"](
            (file, archive.extractfile(file)) for file in archive if file.isfile()
        )

    def side(file: Path) -> Iterator[str]:
        _, cleaned = torchtext["_clean_files"](str(out / file.name), file.name, file.open("rb"))
        # Its path for plain text doubles every newline.
        return map(bytes.decode, islice(cleaned, 0, None, 2) if format == "parallel" else cleaned)

    return zip(*map(side, sorted(path.iterdir())), strict=True)


class Dictionary:
    """Numbers words as they come, and renumbers them at the end, which is faster than two passes."""

    def __init__(self, *columns: str, specials: Sequence[str] = SPECIALS) -> None:
        self.table = defaultdict(count(len(specials)).__next__, zip(specials, count()))
        self.ids = {column: array("I") for column in columns}
        self.specials = len(specials)

    def add(self, column: str, words: Iterable[str]) -> None:
        self.ids[column].extend(map(self.table.__getitem__, words))

    def add_marked(self, column: str, text: str) -> None:
        self.add(column, ["<bos>", *text.split(), "<eos>"])

    def save(self, out: Path) -> None:
        """Words go by falling count, and tags, which have no specials, in sorted order."""
        words, ids = list(self.table), {name: np.frombuffer(ids, np.uint32) for name, ids in self.ids.items()}
        counts = sum(np.bincount(column, minlength=len(words)) for column in ids.values()).tolist()
        rest = range(self.specials, len(words))
        order = sorted(rest, key=lambda id: (-counts[id] if self.specials else 0, words[id]))
        rank = np.argsort([*range(self.specials), *order]).astype(np.uint32)
        for name, column in ids.items():
            rank[column].tofile(out / f"{name}.u32")


def ids(format: str, path: Path, out: Path) -> None:
    rows: Any = records(format, path, out)
    if format == "wmt14":
        np.array([id for ids in rows.src_ids for id in ids], np.uint32).tofile(out / "source.u32")
        np.array([id for ids in rows.trg_ids_next for id in (0, *ids)], np.uint32).tofile(out / "target.u32")
        return
    if format == "squad":
        dictionaries = [words := Dictionary("context", "question")]
        for context, question, _, _ in rows:
            words.add("context", context.split())
            words.add("question", question.split())
    elif format == "conll":
        dictionaries = [
            Dictionary("tokens"),
            Dictionary("tags1", specials=[]),
            Dictionary("tags2", specials=[]),
        ]
        for row in rows:
            for dictionary, name, column in zip(dictionaries, ["tokens", "tags1", "tags2"], row, strict=True):
                dictionary.add(name, column)
    elif format.startswith("stories"):
        dictionaries = [words := Dictionary("article", "abstract")]
        for article, abstract in rows:
            words.add_marked("article", article)
            words.add_marked("abstract", abstract)
    else:
        sources, targets = dictionaries = [Dictionary("source"), Dictionary("target")]
        for source, target in rows:
            sources.add_marked("source", source)
            targets.add_marked("target", target)
    for dictionary in dictionaries:
        dictionary.save(out)


def iterate(format: str, path: Path, out: Path) -> None:
    start = time.perf_counter()
    print(sum(1 for _ in records(format, path, out)), time.perf_counter() - start)


def polars(format: str, path: Path, out: Path) -> None:
    import polars as pl

    rows = {"jsonl": pl.scan_ndjson, "csv": pl.scan_csv, "parquet": pl.scan_parquet}[format](path)
    split = rows.select(pl.col("text").str.split(" ")).explode("text").cast(pl.Categorical)
    words, labels = pl.collect_all([split, rows.select("label")], engine="streaming")
    counts = words.group_by("text").len().with_columns(word=pl.col("text").cast(pl.String))
    codes = counts.sort(["len", "word"], descending=[True, False])["text"].to_physical().to_numpy()
    rank = np.empty(codes.max() + 1, np.uint32)
    rank[codes] = np.arange(len(codes)) + len(SPECIALS)
    rank[words["text"].to_physical().to_numpy()].tofile(out / "text.u32")
    labels["label"].to_numpy().astype(np.uint32).tofile(out / "label.u32")


def duckdb(format: str, path: Path, out: Path) -> None:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("set enable_progress_bar = false")
    rows = f"read_{format.removesuffix('l')}(?)"
    db.execute(f"create table words as select unnest(string_split(text, ' ')) word from {rows}", [str(path)])
    id = f"(row_number() over (order by count(*) desc, word) + {len(SPECIALS) - 1})::uinteger id"
    db.execute(f"create table vocab as select word, {id} from words group by word")
    found = db.execute(
        "select words.rowid::uinteger place, id from words join vocab using (word)"
    ).fetchnumpy()
    in_order = np.empty(len(found["id"]), np.uint32)
    in_order[found["place"]] = found["id"]
    in_order.tofile(out / "text.u32")
    labels = db.execute(f"select label::uinteger as label from {rows}", [str(path)]).fetchnumpy()
    labels["label"].tofile(out / "label.u32")


if __name__ == "__main__":
    job, format, path, out = sys.argv[1:]
    {"ids": ids, "iterate": iterate, "polars": polars, "duckdb": duckdb}[job](format, Path(path), Path(out))
