"""Records as tables, through Arrow's PyCapsule interface."""

import gc
import json
import re

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import textmill
from conftest import ROOT

ROWS = [
    {"text": "é", "words": ["a", ""], "n": 1, "ids": [1, -2], "score": 0.5, "flag": True},
    {"text": None, "words": None, "n": None, "ids": None, "score": None, "flag": None},
    {"text": "", "words": [], "n": -(2**63), "ids": [], "score": 2, "flag": False},
]


def loaded(rows):
    return textmill.load(rows)["train"]


def test_pyarrow_gets_every_kind():
    split = loaded(ROWS)
    table = pa.table(split)
    assert table.schema == pa.schema(split)
    text, whole = pa.large_utf8(), pa.int64()
    assert table.schema.types == [
        text,
        pa.large_list(text),
        whole,
        pa.large_list(whole),
        pa.float64(),
        pa.bool_(),
    ]
    del split
    gc.collect()
    table.validate(full=True)
    assert table.to_pylist() == ROWS


def test_text_is_not_copied_and_comes_a_part_at_a_time():
    rows = [{"text": f"{n:1000}", "words": [str(n)] * (n % 3) if n % 7 else None} for n in range(10_000)]
    split = loaded(rows)
    first, second = pa.table(split), pa.table(split)
    assert first.to_pylist() == rows
    assert first["text"].num_chunks > 1

    def addresses(table):
        chunks = [*table["text"].chunks, *table["words"].chunks]
        return [chunk.buffers()[index].address for chunk in chunks for index in (1, -1)]

    assert addresses(first) == addresses(second)


def test_irregular_json_loses_no_value():
    head = [{"text": "x" * 1000, "n": 1, "note": None, "mixed": "a"}] * 100
    last = {"text": "y", "n": 2.5, "note": "late", "mixed": ["b"], "meta": {"a": 1}, "new": "c"}
    rows = pa.table(loaded([*head, last])).to_pylist()
    assert rows[0] == {**head[0], "mixed": '"a"', "meta": None, "new": None}
    assert rows[-1] == {**last, "mixed": '["b"]', "meta": '{"a":1}'}


def test_keys_that_are_data_make_no_table():
    rows = [{"text": "x" * 100, f"key {n}": n} for n in range(11_000)]
    split = loaded(rows)
    assert split[-1]["key 10999"] == 10_999
    with pytest.raises(textmill.InputError, match="too many different keys"):
        pa.table(split)


def test_an_empty_split_has_its_schema():
    table = pa.table(loaded([]))
    assert (table.num_rows, table.column_names) == (0, ["text"])


def test_polars_never_goes_through_dicts(monkeypatch):
    monkeypatch.delattr(textmill.Records, "__getitem__")
    monkeypatch.setattr(textmill.Records, "__iter__", None)
    assert pl.DataFrame(loaded(ROWS)).to_dicts() == ROWS


def test_pandas():
    frame = pd.DataFrame.from_arrow(loaded(ROWS[::2]))
    assert json.loads(frame.to_json(orient="records")) == ROWS[::2]
    assert pd.DataFrame(loaded(ROWS[::2])).to_dict("records") == ROWS[::2]


def test_datasets():
    dataset = datasets.Dataset(pa.table(loaded(ROWS)))
    assert dataset.to_list() == ROWS
    assert dataset.map(lambda row: {"has_text": bool(row["text"])})["has_text"][:] == [True, False, False]


def test_the_manuals_example():
    page = (ROOT / "docs/records.md").read_text(encoding="utf-8")
    [example] = re.findall(r"^```py\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    exec(example, {})
