"""The readers against other implementations: torchtext's parsers, Python's `csv` and PyArrow."""

import csv
import decimal
import gzip
import importlib.util
import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from published import lines


def cat(*arguments):
    return lines("cat", *arguments)


@pytest.fixture
def torchtext(shared, monkeypatch):
    """The reference module, with stand-ins for the classes that it takes from PyTorch."""
    torch = SimpleNamespace(
        functional_datapipe=lambda _: lambda cls: cls,
        IterDataPipe=object,
        StreamWrapper=lambda file: file.close(),
        _CACHE_DIR="",
    )
    for name in ["torch.utils.data", "torch.utils.data.datapipes.utils.common", "torchtext"]:
        monkeypatch.setitem(sys.modules, name, torch)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec = importlib.util.spec_from_file_location(
        "reference", shared / "reference/torchtext_datasets_utils.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_iwslt_equals_torchtext(shared, torchtext):
    files = [*shared.glob("data/iwslt2017*/*/*.xml"), *shared.glob("data/iwslt2017-tags-excerpt/*")]
    assert len(files) > 20
    for path in files:
        torchtext._clean_files("out/clean", path.name, io.BytesIO(path.read_bytes()))
        expected = Path("out/clean").read_bytes().decode().split("\n")[:-1]
        assert [record["text"] for record in cat(path)] == expected, path


@pytest.mark.parametrize(
    "name", ["squad/dev-v1.1.json", "squad/cs224n-half/dev-v2.0.json", "xquad/xquad.zh.json"]
)
def test_squad_equals_torchtext(shared, torchtext, name):
    path = shared / "data" / name
    found = [
        (r["context"], r["question"], r["answers"] or [""], r["answer_start"] or [-1]) for r in cat(path)
    ]
    assert found == list(torchtext._ParseSQuADQAData([(name, json.loads(path.read_bytes()))]))


def test_conll_and_stories_equal_torchtext(shared, torchtext):
    path = shared / "data/conll2000/train.txt.gz"
    lines = [("", line) for line in gzip.decompress(path.read_bytes()).decode().split("\n")]
    found = [list(record.values()) for record in cat(path, "--format", "conll")]
    assert found == list(torchtext._ParseIOBData(lines, " "))

    folder = shared / "data/cnndm/cnn/stories"
    stories = [("", io.BytesIO(story.read_bytes())) for story in sorted(folder.iterdir())]
    assert [tuple(record.values()) for record in cat(folder)] == list(torchtext._ParseCNNDMData(stories))


@pytest.mark.parametrize(
    ("name", "columns", "dialect"),
    [
        ("ag_news/test.csv", "a,b,c", {}),
        ("text/de/test.csv", "a,b", {"delimiter": ";", "quotechar": "'"}),
        ("cola/in_domain_train.tsv", "a,b,c,d", {"delimiter": "\t", "quoting": csv.QUOTE_NONE}),
        ("mrpc/msr_paraphrase_train.txt", "a,b,c,d,e", {"delimiter": "\t", "quoting": csv.QUOTE_NONE}),
    ],
)
def test_tables_equal_pythons(shared, name, columns, dialect):
    path = shared / "data" / name
    found = cat(path, "--columns", columns, *(["--quote", "'"] if "quotechar" in dialect else []))
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert [list(record.values()) for record in found] == list(csv.reader(file, **dialect))


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_parquet_equals_pyarrow(compression, version):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [
        {
            "text": None if n % 9 == 0 else f"é {n} " * (n % 20),
            "label": n % 3,
            "score": n / 8,
            "good": None if n % 5 == 0 else n % 2 == 0,
            "price": decimal.Decimal(-n) / 4,
            "words": None if n % 7 == 0 else ["a", "b\n"][: n % 3],
            "grid": [None, [], [[], None, [1.5, None]], [[2.0]]][n % 4],
            "meta": {"id": n, "spans": [{"name": "x"}] * (n % 2)},
        }
        for n in range(5000)
    ]
    options = {"data_page_size": 900, "dictionary_pagesize_limit": 2000, "write_batch_size": 50}
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, "t.parquet", 4500, compression=compression, data_page_version=version, **options)
    for row in rows:
        meta = row.pop("meta")
        row |= {"meta.id": meta["id"], "meta.spans.name": [span["name"] for span in meta["spans"]]}
    assert cat("t.parquet") == rows
