"""Translation corpora beside the loaders that textmill replaces."""

import io
import runpy
import sys
import tarfile
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest

import textmill
from published import cat, lines, pack

MODES = ["train", "test", "gen"]


def reference(shared, name, **stubs):
    with mock.patch.dict(
        sys.modules, {key.replace("__", "."): mock.Mock(**stub) for key, stub in stubs.items()}
    ):
        return runpy.run_path(str(shared / "reference" / name))


def write_wmt14(path, texts, source_words, target_words):
    members = {f"top/{mode}/{mode}": text for mode, text in zip(MODES, texts, strict=True)}
    for side, words in ("src", source_words), ("trg", target_words):
        members[f"top/{side}.dict"] = "".join(f"{word}\n" for word in ["<s>", "<e>", "<unk>", *words])
    Path(path).write_bytes(pack("wmt14.tgz", members))


def ids(split):
    return [(record["source"].tolist(), record["target"].tolist()) for record in split]


def test_an_archive_in_paddles_layout_needs_no_option():
    long = "a " * 79 + "\tA\n"
    write_wmt14("mine", ["a b z\tA B\nalone\n" + long, long, "b\tB\n"], "ab", "BA")
    corpus = textmill.prepare("mine", vocab_size=4)
    assert ids(corpus["train"]) == [([0, 3, 2, 2, 1], [0, 2, 3, 1])]
    assert corpus["train"].dropped == {"invalid": 1, "too_long": 1}
    assert (list(corpus), len(corpus["test"])) == (MODES, 1)
    assert cat("mine", "gen") == [{"source": "b", "target": "B"}]
    assert textmill.prepare("mine", vocab_size=4, recipe="wmt14") == corpus
    assert "z" in textmill.prepare("mine", tokenizer="chars").vocab

    write_wmt14("mine", ["a\tA\n"] * 3, "ba", "AB")
    assert ids(textmill.prepare("mine", vocab_size=4)["train"]) == [([0, 2, 1], [0, 3, 1])]


def test_a_folder_in_paddles_layout_follows_its_word_lists_and_a_likeness_is_not_enough():
    write_wmt14("mine.tgz", ["a\tA\n"] * 3, "ab", "AB")
    with tarfile.open("mine.tgz") as archive:
        archive.extractall(filter="data")
    assert textmill.load("top")["gen"][0] == {"source": "a", "target": "A"}
    assert ids(textmill.prepare("top")["train"]) == [([0, 3, 1], [0, 3, 1])]
    Path("top/trg.dict").write_text("<s>\n<e>\n<unk>\nB\nA\n")
    assert ids(textmill.prepare("top")["train"]) == [([0, 3, 1], [0, 4, 1])]

    Path("text.tgz").write_bytes(pack("text.tgz", {"train/train": "a\tb\n", "test/test": "c\n"}))
    assert cat("text.tgz", "train") == [{"text": "a\tb"}]


@pytest.mark.parametrize("size", [4, 50, 5_000, 100_000])
def test_wmt14_gives_paddles_ids(shared, size):
    with tarfile.open(shared / "data/multi30k/training.tar.gz") as archive:
        sides = [archive.extractfile(f"train.{side}").read().decode().split("\n") for side in ["de", "en"]]
    rows = [f"{source}\t{target}\n" for source, target in zip(*sides, strict=True)]
    odd = [
        "alone\n",
        "\tone side\n",
        "a\tb\tc\n",
        "\ta\tb\t\n",
        '"a\tb\r\n',
        "a\t\tb\n",
        "x\u00a0y\tz\n",
        "\n",
    ]
    odd += [f"{'a ' * n}\t{'b ' * m}\n" for n, m in [(78, 80), (79, 1), (1, 81)]]
    texts = ["".join(part + odd) for part in (rows[2_000:], rows[:1_000], rows[1_000:2_000])]
    words = [[word for word, _ in Counter(" ".join(side).split()).most_common(10_000)] for side in sides]
    write_wmt14("mine.tgz", texts, *words)

    stubs = {"paddle": {}, "paddle__dataset__common": {}, "paddle__io": {"Dataset": object}}
    loader, corpus = (
        reference(shared, "paddle_wmt14.py", **stubs)["WMT14"],
        textmill.prepare("mine.tgz", vocab_size=size),
    )
    for mode in MODES:
        paddle = loader("mine.tgz", mode, size)
        theirs = [
            (source, [*target, 1]) for source, target in zip(paddle.src_ids, paddle.trg_ids, strict=True)
        ]
        ours = ids(corpus[mode])
        # Paddle drops long pairs from test and gen too.
        assert ours[: len(theirs)] == theirs
        assert len(ours) - len(theirs) == (0 if mode == "train" else 2)
    assert [list(corpus.vocabs[side]) for side in ["source", "target"]] == [
        list(side) for side in paddle.get_dict()
    ]


@pytest.fixture
def clean(shared):
    """The lines that torchtext makes of an IWSLT file."""
    data = {"functional_datapipe": lambda name: lambda cls: cls, "IterDataPipe": object}
    common = {"StreamWrapper": lambda file: file}
    stubs = {
        "torch__utils__data": data,
        "torch__utils__data__datapipes__utils__common": common,
        "torchtext": {},
    }
    cleaner = reference(shared, "torchtext_datasets_utils.py", **stubs)["_clean_files"]

    def clean(path):
        with cleaner("out/clean", path.name, io.BytesIO(path.read_bytes()))[1] as file:
            return file.read().decode().split("\n")[:-1]

    return clean


def test_iwslt_files_give_torchtexts_lines(shared, clean):
    data = shared / "data"
    paths = [*data.glob("iwslt2017*/*/*.xml"), *data.glob("iwslt2017-tags-excerpt/train.tags.*")]
    assert len(paths) == 32
    for path in paths:
        assert [record["text"] for record in lines("cat", path)] == clean(path), path


def test_iwslt2017_pairs_torchtexts_lines_through_its_nested_archives(shared, clean):
    files = {path.name: path for path in (shared / "data/iwslt2017/en-de").glob("*.xml")}
    for side, stand_in in ("en", "en"), ("de", "it"):
        files[f"train.tags.en-de.{side}"] = (
            shared / f"data/iwslt2017-tags-excerpt/train.tags.en-it.{stand_in}"
        )
    inner = {f"DeEnItNlRo-DeEnItNlRo/{name}": path.read_bytes() for name, path in files.items()}
    Path("talks.tgz").write_bytes(pack("talks.tgz", {"texts/inner.tgz": inner}))
    for split, pattern in [
        ("train", "train.tags.en-de.{}"),
        ("valid", "IWSLT17.TED.dev2010.en-de.{}.xml"),
        ("test", "IWSLT17.TED.tst2010.en-de.{}.xml"),
    ]:
        theirs = zip(*(clean(files[pattern.format(side)]) for side in ["en", "de"]), strict=True)
        ours = cat("talks.tgz", split, "--recipe=iwslt2017:en-de")
        assert [(record["source"], record["target"]) for record in ours] == list(theirs)
