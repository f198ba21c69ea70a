"""The stand-in for torchtext.datasets. scripts/compare-torchtext-datasets puts it beside the original."""

import pickle
import shutil
from functools import partial
from pathlib import Path

import pytest

import textmill
from published import pack
from test_catalog import SMALL, TORCHTEXT
from textmill.compat.torchtext import datasets

NEWS = 'test; "a",\\n'
# By corpus: the arguments that its small files need, and the first row of its last split.
FIRST = {
    "AG_NEWS": ({}, (4, NEWS + " ")),
    "AmazonReviewFull": ({}, (5, NEWS + " ")),
    "AmazonReviewPolarity": ({}, (2, NEWS + " ")),
    "CC100": ({"language_code": "am"}, ("am", "ሰላም")),
    "CNNDM": ({}, ("t .", "Short!")),
    "CoLA": ({}, ("gj04", 0, '"test')),
    "CoNLL2000Chunking": ({}, [["#", "test"], ["#", "NN"], ["B-NP", "I-NP"]]),
    "DBpedia": ({}, (14, NEWS + " ")),
    "EnWik9": ({}, "<page>"),
    "IMDB": ({}, (1, "test<br />neg/9_1")),
    "IWSLT2016": (
        {"language_pair": ("fr", "en"), "test_set": "tst2010"},
        ("TED.tst2010 fr\n", "TED.tst2010 en\n"),
    ),
    "IWSLT2017": ({"language_pair": ("it", "ro")}, ("TED.tst2010 it\n", "TED.tst2010 ro\n")),
    "MNLI": ({}, (1, '"a', "dev_mismatched")),
    "MRPC": ({}, (1, '"a', "test")),
    "Multi30k": ({"language_pair": ("en", "de")}, ("test en", "test de")),
    "PennTreebank": ({}, "test a"),
    "QNLI": ({}, ('"a', "@")),
    "QQP": ({}, (0, 'a\n"b"', "")),
    "RTE": ({}, ('"a', "@")),
    "SQuAD1": ({}, ("é b", "valid", ["b"], [2])),
    "SQuAD2": ({}, ("é b", "valid", [""], [-1])),
    "SST2": ({}, ("b",)),
    "STSB": ({}, (7, 4.75, '"a, b', "test")),
    "SogouNews": ({}, (5, NEWS + " ")),
    "UDPOS": ({}, [["test"], ["NOUN"], ["NN"]]),
    "WNLI": ({}, ('"a', "@")),
    "WikiText103": ({}, " test a \n"),
    "WikiText2": ({}, " test a \n"),
    "YahooAnswers": ({}, (10, NEWS + "  ")),
    "YelpReviewFull": ({}, (5, NEWS)),
    "YelpReviewPolarity": ({}, (2, NEWS)),
}


def small_files(name):
    return next(
        files for key, (files, _) in SMALL.items() if key.split(":")[0] == datasets.DATASETS[name].recipe
    )


def unchecked(recipe, folder, options):
    """Stands in for `datasets._source`, to read files that are not the published ones."""
    return partial(textmill.load, folder, recipe=recipe, **options)


@pytest.fixture
def small(monkeypatch):
    """Opens a corpus on its small files."""
    monkeypatch.setattr(datasets, "_source", unchecked)

    def small(name, **arguments):
        folder = Path("datasets", name)
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in small_files(name).items():
            (folder / file).write_bytes(pack(file, content))
        return datasets.DATASETS[name](".", **arguments)

    return small


@pytest.mark.parametrize("name", TORCHTEXT.split())
def test_rows_have_torchtexts_shape(small, name):
    arguments, first = FIRST[name]
    splits = small(name, **arguments)
    assert isinstance(splits, tuple) == (name not in ["CC100", "EnWik9", "QQP"])
    for split in splits if isinstance(splits, tuple) else [splits]:
        rows = list(split)
        assert rows
        assert rows == list(split) == list(pickle.loads(pickle.dumps(split)))
    assert repr(rows[0]) == repr(first)


def test_splits_come_in_the_order_asked(small):
    test, dev = small("QNLI", split=("test", "dev"))
    assert (list(test), list(dev)) == ([('"a', "@")], [(1, '"a', "valid")])
    assert list(small("RTE", split="train")) == [(0, '"a', "train")]


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("AG_NEWS", {"split": ["train"]}, ValueError, "tuple"),
        ("SST2", {"split": "valid"}, TypeError, "'dev'"),
        ("QQP", {"split": "train"}, TypeError, "split"),
        ("CC100", {"language_code": "xx"}, ValueError, "xx"),
        ("Multi30k", {"language_pair": ("de", "fr")}, AssertionError, "fr"),
        ("IWSLT2017", {"language_pair": "de-en"}, ValueError, "tuple"),
        ("IWSLT2017", {"language_pair": ("de", "fr")}, ValueError, "de-fr"),
        ("IWSLT2017", {"test_set": "tst2010"}, TypeError, "test_set"),
        ("IWSLT2016", {"language_pair": ("cs", "en")}, ValueError, "tst2014"),
    ],
)
def test_bad_arguments_raise_what_torchtext_does(name, arguments, error, message):
    with pytest.raises(error, match=message):
        datasets.DATASETS[name](".", **arguments)


def test_cc100_is_read_where_torchtext_left_it():
    Path("datasets/CC100").mkdir(parents=True)
    Path("datasets/CC100/sw.txt.xz").write_bytes(pack("sw.txt.xz", "jambo\n\n"))
    assert list(datasets.CC100(".", "sw")) == [("sw", "jambo"), ("sw", "")]


def test_torchtexts_cache_is_adopted_but_not_a_damaged_file(shared, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", "home")
    folder = Path("home/text/datasets/AG_NEWS")
    folder.mkdir(parents=True)
    shutil.copyfile(shared / "data/ag_news/test.csv", folder / "test.csv")
    (folder / "train.csv").write_text('"1","cut","sh')
    train, test = datasets.AG_NEWS()
    assert sum(label == 4 for label, _ in test) == 1_900
    with pytest.raises(textmill.DownloadError):
        list(train)
