"""The parts of the torchtext stand-in that need no PyTorch."""

import copy
import gzip
import hashlib
import pickle
import subprocess
import sys
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.compat.torchtext import data, functional, utils
from textmill.compat.torchtext.data.utils import ngrams_iterator
from textmill.compat.torchtext.vocab import Vocab, build_vocab_from_iterator, vocab


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("Don't stop: it's 3.14, OK?", "don|'|t|stop|it|'|s|3|.|14|,|ok|?"),
        ('He said "a"b; (x)!', "he|said|ab|(|x|)|!"),
        ('one<br /><BR />two<br>three<br" />x', "one|two<br>three|x"),
        ("É\xa0Ü\x1fz\nΟΔΟΣ\r\n", "é|ü|z|οδος"),
        ("Cut \ud83d. a\0b", "cut|\ud83d|.|a\0b"),
    ],
)
def test_basic_english(line, tokens):
    assert pickle.loads(pickle.dumps(data.get_tokenizer("basic_english")))(line) == tokens.split("|")


def test_basic_english_outlives_its_table():
    tokenize = data.get_tokenizer("basic_english")
    for word in (f"{number:0999}" for number in range(1200)):
        assert tokenize(f"A {word}") == ["a", word]
    assert tokenize("") == tokenize(' ";') == []


def test_other_tokenizers():
    assert data.get_tokenizer(None)(" A  b.") == ["A", "b."]
    assert data.get_tokenizer(list) is list
    with pytest.raises(ValueError, match="language='en'"):
        data.get_tokenizer("basic_english", "de")
    with pytest.raises(ValueError, match="no tokenizer 'words'"):
        data.get_tokenizer("words")


@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        ({}, "b a c é d"),
        ({"min_freq": 2}, "b a c é"),
        ({"specials": ["<unk>", "a"]}, "<unk> a b c é d"),
        ({"specials": ["<unk>", "a"], "special_first": False}, "b c é d <unk> a"),
        ({"specials": ["<unk>"], "max_tokens": 3}, "<unk> b a"),
        ({"specials": ["b"], "max_tokens": 3}, "b a"),
    ],
)
def test_build_vocab(options, tokens):
    items = iter([["é", "b", "c"], "abé", ("a", "d"), {"b": 3, "c": 1}])
    assert build_vocab_from_iterator(items, **options).get_itos() == tokens.split()


@given(st.lists(st.lists(st.text("a\0\n é😀", max_size=14))), st.integers(1, 400))
def test_order_is_by_count_then_code_point(items, repeats):
    counts = Counter(token for item in items for token in item)
    expected = sorted(counts, key=lambda token: (-counts[token], token))
    assert build_vocab_from_iterator(items * repeats).get_itos() == expected


def test_vocab_keeps_a_dicts_order():
    counts = {"z": 2, "<s>": 9, "rare": 1, "a": 5}
    assert vocab(counts, min_freq=2, specials=["<s>"]).get_stoi() == {"<s>": 0, "z": 1, "a": 2}
    assert "<s>" not in counts


def test_look_ups_and_edits():
    v = vocab({"a": 1, "b": 1})
    assert (v.get_default_index(), v["b"], v(["b", "a"]), v.forward([]), len(v)) == (None, 1, [1, 0], [], 2)
    v.set_default_index(1)
    v.insert_token("first", 0)
    v.append_token("last")
    v.get_itos().clear()
    for same in v, pickle.loads(pickle.dumps(v)), copy.deepcopy(v):
        assert same.lookup_indices(["first", "a", "b", "last", "?"]) == [0, 1, 2, 3, 1]
        assert (same.lookup_token(3), same.lookup_tokens([2, 0]), "?" in same) == (
            "last",
            ["b", "first"],
            False,
        )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda v: v["x"], RuntimeError, "'x' not found and default index is not set"),
        (lambda v: v(["a", "x"]), RuntimeError, "set_default_index"),
        (lambda v: v(["a", 1]), TypeError, "a token is a str, not int"),
        (lambda v: v("a"), TypeError, "list"),
        (lambda v: v.lookup_token(-1), RuntimeError, "-1 is out of bounds"),
        (lambda v: v.lookup_tokens([1]), RuntimeError, "out of bounds"),
        (lambda v: v.insert_token("x", 2), RuntimeError, "2 is out of bounds"),
        (lambda v: v.append_token("a"), RuntimeError, "already exists"),
        (lambda v: v.__prepare_scriptable__(), NotImplementedError, "TorchScript"),
        (lambda _: vocab({}, specials=["x", "x"]), RuntimeError, "Duplicate token.*x"),
        (lambda _: build_vocab_from_iterator([], specials=["x"], max_tokens=1), AssertionError, "no room"),
        (lambda _: Vocab(Counter("a"), min_freq=1), TypeError, "build_vocab_from_iterator"),
        (lambda _: data.bleu_score([["a"]], []), AssertionError, "1 candidates but 0"),
        (lambda _: data.bleu_score([], [], max_n=2), AssertionError, "weights"),
        (lambda _: functional.add_token(["a"], 1), TypeError, "list of int"),
        (lambda _: functional.truncate("abc", 1), TypeError, "not supported"),
        (lambda _: utils.extract_archive("a.rar"), NotImplementedError, "a.rar"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(vocab({"a": 1}))


def test_small_steps():
    assert list(ngrams_iterator(["a", "b", "c"], 3)) == ["a", "b", "c", "a b", "b c", "a b c"]
    assert data.interleave_keys(3, 4) == 0b011010
    assert list(data.custom_replace([("a+", "b"), ("b", "c")])(["aab"])) == ["cc"]
    ids = data.numericalize_tokens_from_iterator({"a": 7}, data.simple_space_split(["a x a"]), ["x"])
    assert list(map(list, ids)) == [[7, 7]]
    items = pickle.loads(pickle.dumps(data.to_map_style_dataset(iter("abc"))))
    assert (len(items), items[-1], items[:2]) == (3, "c", ["a", "b"])
    lines = ["<id>7</id>\n", "#REDIRECT [[A]]", "[[x|Über]] 42 {{b}} &amp;c [[category:Cats|z]]\n"]
    assert list(data.filter_wikipedia_xml(lines)) == ["ber four two c cats"]
    assert functional.truncate([[1, 2, 3], []], 2) == [[1, 2], []]
    assert functional.add_token([["a"]], "z", begin=False) == [["a", "z"]]
    assert functional.add_token([], 0) == functional.str_to_int(["0"]) == [0]


def test_bleu():
    candidates = [["a", "b", "c", "d"], ["x", "x"]]
    references = [[["a", "b", "c", "e", "f"]], [["x", "y"], ["y"]]]
    assert data.bleu_score(candidates, references, 2, [0.5, 0.5]) == pytest.approx(0.48871645)
    assert data.bleu_score(candidates, references) == data.bleu_score([], []) == 0
    assert data.bleu_score([["new york"]], [[["new york"]]], 1, [1]) == 1


def test_download(served, monkeypatch):
    monkeypatch.delenv("TEXTMILL_OFFLINE")
    Path("a.txt").write_text("text")
    with pytest.raises(RuntimeError, match="hash"):
        utils.download_from_url(f"{served}/a.txt", hash_value="00")
    assert not Path(".data/a.txt").exists()
    path = utils.download_from_url(f"{served}/a.txt", hash_value=hashlib.sha256(b"text").hexdigest())
    Path("a.txt").unlink()
    assert path == utils.download_from_url(f"{served}/a.txt") == str(Path(".data/a.txt").absolute())
    assert Path(path).read_text() == "text"


def test_extract():
    Path("a.txt.gz").write_bytes(gzip.compress(b"text"))
    assert utils.extract_archive("a.txt.gz") == ["a.txt"]
    with tarfile.open("a.tgz", "w:gz") as tar, zipfile.ZipFile("a.zip", "w") as archive:
        tar.add("a.txt", "in/b.txt")
        archive.writestr("in/b.txt", "newer")
    for name, overwrite, text in ("a.tgz", False, "text"), ("a.zip", False, "text"), ("a.zip", True, "newer"):
        assert utils.extract_archive(name, "out", overwrite) == ["out/in/b.txt"]
        assert Path("out/in/b.txt").read_text() == text


SCRIPT = """
import multiprocessing, sys
import torchtext.vocab.vocab, torchtext.data.utils as utils
from torchtext.vocab import Vocab, vocab
import neighbour, textmill.compat.torchtext.vocab as ours

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(vocab({"a": 1, "b": 1}), [utils.get_tokenizer("basic_english")("B a")]), sys.argv[1:])
    assert Vocab is ours.Vocab
    for line in "import torchtext.legacy.data", "from torchtext.data import Field", "torchtext.models":
        try:
            exec(line)
        except ImportError as error:
            print(*error.msg.splitlines()[:1], "hint: " in error.msg)
    sys.exit(3)
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=200)


def test_launcher():
    Path("job").mkdir()
    Path("job/train.py").write_text(SCRIPT)
    Path("job/neighbour.py").touch()
    done = python("-m", "textmill.compat", "job/train.py", "-m", "--help")
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.splitlines() == [
        "[[1, 0]] ['-m', '--help']",
        *(f"textmill leaves out torchtext.{name} True" for name in ("legacy", "data.Field", "models")),
    ]
    assert "no file 'absent.py'" in python("-m", "textmill.compat", "absent.py").stderr


def test_nothing_is_shadowed_unless_asked():
    Path("torchtext.py").touch()
    start = "import textmill.compat.torchtext.data, textmill.compat as c; "
    assert (
        python("-c", start + "c.install(); import torchtext as t; print(t.__version__)").stdout == "0.18.0\n"
    )
    assert "already imported" in python("-c", start + "import torchtext; c.install()").stderr
