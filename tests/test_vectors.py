import gzip
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import textmill

CLEAN = "cat 1 2.5 -3\ndog 4e-1 5 6\nCafé 7 8 9\n"
ROWS = np.float32([[1, 2.5, -3], [0.4, 5, 6], [7, 8, 9]]).tolist()


def load(content, name="v.txt", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return textmill.vectors(name, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "3 3\n" + CLEAN.replace("\n", " \n"),
        "\ufeff3 3\r\n" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "  "),
        "cat\t1 2.5 -3\ndog\t4e-1 5 6\nCafé\t7 8 9\n",
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_files_as_they_are_saved(content):
    vectors = load(content)
    assert (vectors.words, vectors.matrix.tolist(), vectors.dim) == (["cat", "dog", "Café"], ROWS, 3)


def test_look_up():
    vectors = load(b"a 1 1\n\xff 2 2\n.\xc2\xa0. 3 3\na 4 4\n")
    assert (list(vectors), len(vectors), vectors.skipped) == (["a", ".\xa0.", "a"], 3, 1)
    assert vectors["a"].tolist() == pickle.loads(pickle.dumps(vectors))["a"].tolist() == [4, 4]
    assert ("a" in vectors, "b" in vectors, 1 in vectors) == (True, False, False)
    with pytest.raises(KeyError):
        vectors["b"]
    with pytest.raises(ValueError, match="read-only"):
        vectors.matrix[0] = 0


def test_table():
    vectors = load(CLEAN)
    weights, missing = vectors.table({"DOG": 2, "<pad>": 0, "cat": 1})
    assert (weights.tolist(), missing) == ([[0] * 3, ROWS[0], [0] * 3], {"<pad>": 0, "DOG": 2})
    assert vectors.table(["DOG", "Café"], lowercase=True).weights.tolist() == ROWS[1:]
    assert vectors.table(textmill.prepare(["dog dog fox"]).vocab).missing.keys() == {"fox", "<eos>", "<unk>"}
    with pytest.raises(ValueError, match="no gap"):
        vectors.table({"cat": 1})


def test_blocks_keep_their_order_and_a_limit_ends_the_reading():
    matrix = np.random.default_rng(0).normal(size=(9000, 30))
    text = "".join(f"w{row} {' '.join(map(repr, values))}\n" for row, values in enumerate(matrix.tolist()))
    assert np.array_equal(load(text).matrix, np.float32(matrix))
    assert load(text + "cut 1", limit=9000).words[-1] == "w8999"
    assert np.array_equal(textmill.vectors("v.txt", limit=5000).matrix, np.float32(matrix[:5000]))
    with pytest.raises(textmill.InputError, match='line 9001: "cut" has 1 numbers'):
        textmill.vectors("v.txt")


def test_parsed_once_but_never_stale(cache):
    first = load("a 1 2\n")
    (file,) = cache.glob("vectors-*/*/vectors.bin")
    textmill.vectors("v.txt")  # The first load may have found the text too fresh to be remembered.
    inode = file.stat().st_ino
    assert textmill.vectors("v.txt").words == ["a"]
    assert file.stat().st_ino == inode
    assert (load("a 3 4\n")["a"].tolist(), first["a"].tolist()) == ([3, 4], [1, 2])
    file.write_bytes(file.read_bytes()[4:])
    assert textmill.vectors("v.txt")["a"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "does not start with a word"),
        ("2 300\n", "does not start with a word"),
        ("a 1 2\nb 1 2 3\n", 'line 2: "b" has 3 numbers, but the first word has 2'),
        ("a 1 2\n\nb 1,5 2\n", 'line 3: "1,5" is not a number'),
        ("<html> <body>Not found\n", "line 1: .* is not a number"),
    ],
)
def test_bad_files(content, message):
    with pytest.raises(textmill.InputError, match=message):
        load(content)


def test_archives():
    with zipfile.ZipFile("v.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("one.txt", CLEAN)
    assert textmill.vectors("v.zip").matrix.tolist() == ROWS
    with zipfile.ZipFile("v.zip", "a") as archive:
        archive.writestr("more/two.txt", "x 1 2")
    assert textmill.vectors("v.zip", member="two.txt").words == ["x"]
    with pytest.raises(textmill.InputError, match=r"(?s)holds 2 files.*more/two\.txt, one\.txt"):
        textmill.vectors("v.zip")


def test_published_sets(served, monkeypatch):
    with pytest.raises(textmill.InputError, match=r"glove\.6B\.50d"):
        textmill.vectors("glove.6B.55d")
    with pytest.raises(textmill.DownloadError, match=r"(?s)glove\.6B\.zip.*give its path"):
        textmill.vectors("GloVe.6b.50d")
    monkeypatch.delenv("TEXTMILL_OFFLINE")
    monkeypatch.setenv("TEXTMILL_MIRROR", served)
    for language in "en", "simple":
        Path(f"wiki.{language}.vec").write_text(CLEAN, encoding="utf-8")
    assert textmill.vectors("fasttext.simple.300d").matrix.tolist() == ROWS
    assert textmill.vectors(f"{served}/wiki.en.vec").matrix.tolist() == ROWS
    with pytest.raises(textmill.DownloadError, match=r"(?i)sha-?256"):
        textmill.vectors("fasttext.en.300d")


def test_real_files(shared):
    shutil.copy(shared / "data/vectors/wiki.en.vec", ".")
    fasttext = textmill.vectors("wiki.en.vec")
    rows = [line.split(" ")[:301] for line in Path("wiki.en.vec").read_text("utf-8").split("\n")[1:] if line]
    assert fasttext.words == [row[0] for row in rows]
    assert np.array_equal(fasttext.matrix, np.float32([list(map(float, row[1:])) for row in rows]))
    glove = textmill.vectors(shared / "data/vectors/glove.6B.zip", member="glove.6B.50d.txt")
    assert glove["the"][:3].tolist() == np.float32([0.418, 0.24968, -0.41242]).tolist()
