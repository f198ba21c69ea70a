"""Exporting from Python. The trainers' own readers check the files in frameworks/test_exports.py."""

import shutil
import typing
from pathlib import Path

import numpy as np
import pytest

import textmill


def test_prepare_to_keeps_the_store_in_the_cache(cache):
    corpus = textmill.prepare(["a b", "c"], to="npy", out="arrays", only="text")
    assert corpus.path.is_relative_to(cache)
    assert corpus.decode(np.load("arrays/train.text.npy")) == "a b <eos> c <eos>"
    files = corpus.export("npy", Path("again"), threads=1)
    assert [file.name for file in files] == ["train.text.npy", "train.text.offsets.npy", "vocab.json"]
    assert all(file.read_bytes() == Path("arrays", file.name).read_bytes() for file in files)


def test_what_is_left_out_is_told():
    corpus = textmill.prepare([{"text": "fine", "label": "pos"}])
    with pytest.warns(textmill.ExportWarning, match='"label", so it was left out') as caught:
        corpus.export("megatron", "out")
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="cannot hold"):
        corpus.export("megatron", "other", only=["text", "label"])


def test_wrong_calls():
    corpus = textmill.prepare(["a b"])
    with pytest.raises(
        ValueError, match=", ".join(f"`{to}`" for to in typing.get_args(textmill.ExportFormat))
    ):
        corpus.export("hdf5", "out")
    with pytest.raises(
        ValueError, match=", ".join(f"`{key}`" for key in textmill.ExportOptions.__annotations__)
    ):
        corpus.export("npy", "out", shard=2)
    with pytest.raises(ValueError, match="option shards"):
        corpus.export("parquet", "out", shards=0)
    with pytest.raises(ValueError, match="needs --out"):
        textmill.prepare(["a b"], to="npy")
    with pytest.raises(ValueError, match="no --to"):
        textmill.prepare(["a b"], seed=1)


def test_a_store_that_was_replaced_is_not_exported_in_its_place():
    corpus = textmill.prepare(["a b"], out="store")
    shutil.rmtree("store")
    textmill.prepare(["b a"], out="store")
    with pytest.raises(textmill.StoreError, match="replaced"):
        corpus.export("npy", "out")
    assert not Path("out").exists()


def test_a_token_that_no_line_can_hold_is_refused():
    corpus = textmill.prepare(["a b"], tokenizer="chars", specials=["<U+0020>"])
    with pytest.raises(textmill.InputError, match='cannot list the token " "'):
        corpus.export("tfrecord", "out")


def test_fairseqs_files_are_named_for_a_language_that_has_a_hyphen():
    rows = [{"en": "a dog", "zh-Hans": "狗"}]
    corpus = textmill.prepare(rows, valid=rows, pair="en,zh-Hans")
    names = {file.name for file in corpus.export("fairseq", "out")}
    assert {"dict.en.txt", "dict.zh_Hans.txt", "train.en-zh_Hans.zh_Hans.bin"} <= names
