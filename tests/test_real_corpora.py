"""The published counts of the real corpora, and the ids of the loaders that textmill replaces."""

import hashlib
import io
import runpy
import subprocess
import sys
import types
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import textmill


def digest(split):
    return hashlib.sha256(np.asarray(split.tokens, "<u4")).hexdigest()[:16]


def words(split):
    return np.array(list(split.corpus.vocab), object)[split.tokens[:]].tolist()


@pytest.mark.parametrize(
    ("name", "size", "first", "splits"),
    [
        (
            "ptb",
            10_000,
            "the <unk> <eos> N",
            [(929_589, "13ceaa94f7754f01"), (73_760, "1ae16940fddcb4e7"), (82_430, "73358916a785a35a")],
        ),
        (
            "wikitext2",
            33_278,
            "the , . of",
            [(2_088_628, "d5163de236cc4b80"), (217_646, "9b16c5b84685239c"), (245_569, "66a09df53e4ff74f")],
        ),
    ],
)
def test_word_corpora(adopt, name, size, first, splits):
    corpus = textmill.prepare(adopt(name))
    assert (len(corpus.vocab), corpus.decode(range(4))) == (size, first)
    assert [(len(split.tokens), digest(split)) for split in corpus.values()] == splits


def test_ptb_by_characters(adopt):
    corpus = textmill.prepare(adopt("ptb-char"))
    assert (len(corpus.vocab), corpus.vocab.unk_id) == (50, None)
    assert [len(split.tokens) for split in corpus.values()] == [5_017_482, 393_042, 442_423]


def test_a_folder_and_open_files_give_the_catalogs_corpus(adopt, shared):
    folder, expected = shared / "data/wikitext-2", textmill.prepare(adopt("wikitext2"))
    assert textmill.prepare(folder) == expected
    lines = {name: (folder / f"wiki.{name}.tokens").read_bytes().splitlines() for name in expected}
    assert textmill.prepare(**{name: map(bytes.decode, lines[name]) for name in lines}) == expected


@pytest.mark.parametrize("name", ["ptb/ptb.valid.txt", "wikitext-2/wiki.test.tokens"])
def test_ids_equal_those_of_a_counter(shared, name):
    path = shared / "data" / name
    subprocess.run([sys.executable, shared / "bench/peers/words_counter.py", path, "ids"], check=True)
    assert np.array_equal(textmill.prepare(path)["train"].tokens, np.fromfile("ids", np.uint32))


@pytest.mark.parametrize(
    ("name", "folder", "pattern"),
    [("ptb", "ptb", "ptb.{}.txt"), ("wikitext2", "wikitext-2", "wiki.{}.tokens")],
)
def test_words_equal_mlxs(adopt, shared, name, folder, pattern):
    """MLX numbers words in no fixed order, and takes a blank line to hold the empty word."""
    corpus = textmill.prepare(adopt(name))
    load = runpy.run_path(shared / "reference/mlx_datasets.py")["_load"]
    vocab, *splits = load(shared / "data" / folder, [pattern.format(split) for split in corpus])
    assert set(vocab) - {""} == set(corpus.vocab)
    ours_of_theirs = np.array([corpus.vocab.get(word, -1) for word in vocab])
    for split, theirs in zip(corpus.values(), splits, strict=True):
        assert np.array_equal(split.tokens, ours_of_theirs[theirs[theirs != vocab.get("", -1)]])


def test_vocabulary_and_words_equal_tensor2tensors(adopt, shared):
    stub = mock.MagicMock()
    stub.text_encoder.EOS, stub.gfile.GFile, stub.problem.Text2TextProblem = "<EOS>", open, object
    modules = ["tensorflow", "tensor2tensor", "tensor2tensor.data_generators", "tensor2tensor.utils"]
    with mock.patch.dict(sys.modules, dict.fromkeys(modules, stub)):
        t2t = runpy.run_path(shared / "reference/t2t_ptb.py")
    corpus = textmill.prepare(adopt("ptb"), eos="<EOS>")
    t2t["_build_vocab"](shared / "data/ptb/ptb.train.txt", "vocab", 10_000)
    assert list(corpus.vocab) == Path("vocab").read_text().split("\n")
    assert words(corpus["valid"]) == t2t["_read_words"](shared / "data/ptb/ptb.valid.txt")


def test_ids_equal_paddles(shared):
    """Paddle drops unknown words. It is Python 2, where a file reads as bytes."""
    as_bytes = {"open": lambda path, mode: io.BytesIO(path.read_bytes())}
    paddle = types.SimpleNamespace(**runpy.run_path(shared / "reference/paddle_lm_reader.py", as_bytes))
    train, valid = shared / "data/ptb/ptb.test.txt", shared / "data/ptb/ptb.valid.txt"
    corpus = textmill.prepare(train=train, valid=valid, unknown="drop")
    vocab = paddle._build_vocab(train)
    assert dict(corpus.vocab) == vocab
    assert corpus["valid"].unknown > 0
    assert list(corpus["valid"].tokens) == list(paddle._file_to_word_ids([valid], vocab))
