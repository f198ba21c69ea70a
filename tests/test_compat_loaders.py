"""The stand-ins for MLX, Paddle and Tensor2Tensor: their rules, and their results beside the originals'."""

import hashlib
import pickle
import shutil
import struct
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import textmill
from published import pack
from test_translation import MODES, reference, write_wmt14
from textmill.compat import mlx, paddle, t2t

SPLITS = ["train", "valid", "test"]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def spelled(vocab, *splits):
    words = np.array(sorted(vocab, key=vocab.get), object)
    return [words[ids].tolist() for ids in splits]


def test_mlx_splits_at_single_spaces_and_numbers_by_count():
    write({"ptb/ptb.train.txt": " b  a\tc b \r\n\nb", "ptb/ptb.valid.txt": "b\n", "ptb/ptb.test.txt": " \n"})
    vocab, *splits = mlx.ptb(".")
    assert vocab == {"<eos>": 0, "b": 1, "": 2, "a\tc": 3}
    assert [ids.tolist() for ids in splits] == [[1, 2, 3, 1, 0, 2, 0, 1, 0], [1, 0], [2, 0]]
    assert all(ids.dtype == np.uint32 and ids.flags.writeable for ids in splits)
    write({"ptb/ptb.test.txt": "zebra\n"})
    with pytest.raises(KeyError, match=r"ptb\.test\.txt.*zebra"):
        mlx.ptb(".")


def test_mlx_refuses_unknown_names():
    for call in mlx.load_dataset, mlx.wikitext:
        with pytest.raises(ValueError, match="'wikitext-2'"):
            call("wikitext-2")
    with pytest.raises(textmill.DownloadError):
        mlx.wikitext("103", ".")


@pytest.mark.parametrize(("name", "size"), [("ptb", 10_000), ("wikitext", 33_279)])
def test_mlx_gives_the_originals_words(shared, name, size):
    original = reference(shared, "mlx_datasets.py")[name]
    ours, theirs = (load(save_dir=str(shared / "data")) for load in (getattr(mlx, name), original))
    assert len(ours[0]) == size
    assert ours[0].keys() == theirs[0].keys()
    assert spelled(*ours) == spelled(*theirs)


def test_mlx_keeps_good_files_and_passes_over_a_cut_download(shared):
    Path("ptb").mkdir()
    for split in SPLITS:
        shutil.copyfile(shared / f"data/ptb/ptb.{split}.txt", f"ptb/ptb.{split}.txt")
    test = Path("ptb/ptb.test.txt")
    whole = test.read_bytes()
    test.write_bytes(whole[:1000])
    with pytest.raises(textmill.DownloadError):
        mlx.ptb(".")
    Path("elsewhere").write_bytes(whole)
    assert textmill.fetch("ptb", from_="elsewhere") == []
    assert [len(ids) for ids in mlx.ptb(".")[1:]] == [929_589, 73_760, 82_430]


def rows(dataset):
    return [[part.tolist() for part in row] for row in dataset]


def test_wmt14_cuts_its_lists_and_filters_every_mode():
    write_wmt14("mine.tgz", ["a b z\tA B\nalone\n" + "a " * 79 + "\tA\n"] * 3, "ab", "BA")
    for mode in MODES:
        pairs = pickle.loads(pickle.dumps(paddle.WMT14("mine.tgz", mode.upper(), 4)))
        assert rows(pairs) == [[[0, 3, 2, 2, 1], [0, 2, 3], [2, 3, 1]]]
        assert pairs.dropped == {"invalid": 1, "too_long": 1}
    assert pairs.get_dict(reverse=True)[1] == {0: "<s>", 1: "<e>", 2: "<unk>", 3: "B"}
    assert not np.shares_memory(*pairs[-1][1:])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"mode": "valid", "dict_size": 9}, AssertionError, "mode"),
        ({"download": False, "dict_size": 9}, AssertionError, "download is off"),
        ({}, AssertionError, "dict_size"),
        ({"data_file": "absent.tgz", "dict_size": 9}, FileNotFoundError, "absent"),
    ],
)
def test_wmt14_refuses_as_paddle_does(arguments, error, message):
    with pytest.raises(error, match=message):
        paddle.WMT14(**arguments)


def test_wmt14_takes_an_archive_of_one_mode():
    lists = {f"{side}.dict": "<s>\n<e>\n<unk>\na\n" for side in ["src", "trg"]}
    Path("mine.tgz").write_bytes(pack("mine.tgz", {**lists, "test/test": "a\tb\n"}))
    assert rows(paddle.WMT14("mine.tgz", "test", 9)) == [[[0, 3, 1], [0, 2], [2, 1]]]
    assert len(paddle.WMT14("mine.tgz", "gen", 9)) == 0


@pytest.mark.parametrize("size", [2, 3, 50, 100_000])
def test_wmt14_equals_paddles(shared, size):
    textmill.fetch("multi30k", from_=shared / "data/multi30k")
    pairs = textmill.load("multi30k")["train"].tuples()[:6_000]
    odd = ["alone\n", "a\tb\tc\n", "\ta\tb\t\n", "x\u00a0y\tz\r\n", "\n"]
    odd += [f"{'a ' * n}\t{'b ' * m}\n" for n, m in [(78, 80), (79, 1), (1, 81)]]
    texts = ["".join(odd + [f"{source}\t{target}\n" for source, target in pairs[at::3]]) for at in range(3)]
    words = [
        [word for word, _ in Counter(" ".join(side).split()).most_common(3_000)]
        for side in zip(*pairs, strict=True)
    ]
    write_wmt14("mine.tgz", texts, *words)
    stubs = {"paddle": {}, "paddle__dataset__common": {}, "paddle__io": {"Dataset": object}}
    original = reference(shared, "paddle_wmt14.py", **stubs)["WMT14"]
    for mode in MODES:
        ours, theirs = paddle.WMT14("mine.tgz", mode, size), original("mine.tgz", mode, size)
        assert rows(ours) == rows(theirs)
        assert [part.dtype for part in ours[0]] == [part.dtype for part in theirs[0]]
        assert (ours.get_dict(), ours.get_dict(True)) == (theirs.get_dict(), theirs.get_dict(True))
        for name in "src_ids", "trg_ids", "trg_ids_next":
            assert getattr(ours, name) == getattr(theirs, name)


def raw_data(*arguments):
    *splits, size = paddle.ptb_raw_data(*arguments)
    return [*map(list, splits), size]


def test_paddles_reader_keeps_every_word_and_marker():
    write({"train/2": "b\n", "train/1": "a b\n", "dev/x": "z a\n", "words": "<S>\n</S>\n<UNK>\nb\na\nb\n"})
    assert raw_data(".", "words") == [[4, 5, 1, 5, 1], [2, 4, 1], [2, 4, 1], 6]
    write({"test/x": "b\n", "other": "<UNK> a a\n"})
    assert raw_data(".") == [[2, 1, 0, 1, 0], [3, 2, 0], [1, 0], 4]
    assert raw_data(".", None, SimpleNamespace(train_path="other")) == [[1, 0, 0, 2], [1, 0, 2], [1, 2], 3]
    with pytest.raises(KeyError, match="<S> is not in other"):
        raw_data(".", "other")
    with pytest.raises(FileNotFoundError):
        raw_data("absent")


def test_paddles_batches_follow_one_another():
    batches = list(paddle.get_data_iter(iter(range(9)), 2, 2)())
    assert rows(batches) == [[[[0, 1], [2, 3]], [[1, 2], [3, 4]]], [[[4, 5], [6, 7]], [[5, 6], [7, 8]]]]
    assert len(list(paddle.get_data_iter(range(8), 2, 2)())) == 1
    with pytest.raises(ValueError, match="positive"):
        paddle.get_data_iter([], 0, 2)


@pytest.fixture
def paddle_reader(shared):
    """The original, with the two things that it needs of Python 2."""
    source = (shared / "reference/paddle_lm_reader.py").read_text()
    namespace = {"open": lambda name, mode: open(name, "rb")}  # noqa: SIM115
    exec(source.replace("raw_data.next()", "next(raw_data)"), namespace)
    return SimpleNamespace(**namespace)


def test_paddles_reader_equals_the_original_on_ptb(shared, paddle_reader):
    write({"dev/valid": (shared / "data/ptb/ptb.valid.txt").read_text()})
    args = SimpleNamespace(train_path=shared / "data/ptb/ptb.train.txt")
    built = paddle_reader._build_vocab(args.train_path)
    assert raw_data(".", None, args)[::3] == [
        list(paddle_reader._file_to_word_ids([args.train_path], built)),
        10_000,
    ]

    write({"words": "\n".join(["<S>", "</S>", "<UNK>", *built])})
    ours, theirs = paddle.ptb_raw_data(".", "words", args), paddle_reader.ptb_raw_data(".", "words", args)
    assert ours[3] == theirs[3]
    for mine, original in zip(ours[:3], theirs[:3], strict=True):
        assert rows(paddle.get_data_iter(mine, 20, 35)()) == rows(
            paddle_reader.get_data_iter(original, 20, 35)()
        )


def test_paddles_reader_mends_the_markers_of_its_own_sample(shared, paddle_reader):
    folder = shared / "data/paddle-elmo"
    vocab = paddle_reader._load_vocab(folder / "vocabulary_min5k.txt")
    train, _, _, size = raw_data(folder, folder / "vocabulary_min5k.txt")
    with (folder / "train/sentence_file.txt").open(encoding="utf-8") as file:
        assert train == [vocab.get(word, vocab["<UNK>"]) for line in file for word in [*line.split(), "</S>"]]
    assert size == len(vocab)


def write_ptb(files):
    Path("tmp").mkdir(exist_ok=True)
    members = {f"./simple-examples/data/{name}": text for name, text in files.items()}
    Path("tmp/simple-examples.tgz").write_bytes(pack("all.tgz", members))


def targets(problem, train):
    return [example["targets"] for example in problem.generator("data", "tmp", train)]


def test_t2t_writes_its_vocabulary_and_reuses_one():
    write_ptb({"ptb.train.txt": "b a b\n\nb\n", "ptb.valid.txt": "z\n"})
    problem, path = t2t.LanguagemodelPtb10k(), Path("data/vocab.lmptb_10k.10000")
    assert targets(problem, True) == [[1, 2, 1, 0], [0], [1, 0]]
    assert path.read_text() == "<EOS>\nb\na"
    with pytest.raises(KeyError, match='"z"'):
        targets(problem, False)
    path.write_text("z\n\n<EOS>\nz\n")
    assert targets(problem, False) == [[3, 2]]


def test_t2t_spells_the_marker_among_characters():
    write_ptb({"ptb.char.train.txt": "a _ b \n ", "ptb.char.valid.txt": "é\n"})
    problem = t2t.LanguagemodelPtbCharacters()
    assert targets(problem, True) == [[99, 34, 97, 34, 100, 34, 62, 71, 81, 85, 64]]
    assert targets(problem, False) == [[197, 171, 34, 62, 71, 81, 85, 64]]


def payloads(path):
    data, at = path.read_bytes(), 0
    while at < len(data):
        (length,) = struct.unpack_from("<Q", data, at)
        yield data[at + 12 : at + 12 + length]
        at += length + 16


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def serialized(example):
    def field(number, content):
        return bytes([number << 3 | 2]) + varint(len(content)) + content

    lists = {name: field(3, field(1, b"".join(map(varint, ids)))) for name, ids in example.items()}
    return field(
        1, b"".join(field(1, field(1, name.encode()) + field(2, one)) for name, one in lists.items())
    )


@pytest.fixture
def t2t_original(shared):
    """The original, on plain stand-ins for what it calls of TensorFlow and Tensor2Tensor."""

    def tokens(path):
        ids = {word: id for id, word in enumerate(Path(path).read_text().split("\n"))}
        return SimpleNamespace(encode=lambda line: [ids[word] for word in line.split()])

    generators = {
        "text_encoder.EOS": "<EOS>",
        "text_encoder.TokenTextEncoder": tokens,
        "text_encoder.ByteTextEncoder": lambda: SimpleNamespace(
            encode=lambda line: [b + 2 for b in line.encode()]
        ),
        "problem.Text2TextProblem": type("Problem", (), {"vocab_file": "theirs"}),
        "problem.SpaceID": mock.Mock(EN_CHR=2, EN_TOK=3),
        "generator_utils.maybe_download": lambda folder, name, url: f"{folder}/{name}",
    }
    return reference(
        shared,
        "t2t_ptb.py",
        tensor2tensor={},
        tensor2tensor__data_generators=generators,
        tensor2tensor__utils={"registry.register_problem": lambda problem: problem},
        tensorflow={"gfile.GFile": open, "gfile.Exists": lambda path: Path(path).exists()},
    )


@pytest.mark.parametrize(
    ("name", "stem"), [("LanguagemodelPtb10k", "ptb"), ("LanguagemodelPtbCharacters", "ptb.char")]
)
def test_t2t_equals_the_original(shared, t2t_original, name, stem):
    write_ptb({path.name: path.read_bytes() for path in (shared / "data/ptb").glob(f"{stem}.[tv]*")})
    ours, theirs = getattr(t2t, name)(), t2t_original[name]()
    for attribute, value in (vars(t2t_original["PTBProblem"]) | vars(type(theirs))).items():
        if isinstance(value, property):
            assert getattr(ours, attribute) == getattr(theirs, attribute)
    ours.generate_data("data", "tmp")
    for split, count in ("train", 10), ("dev", 1):
        examples = list(theirs.generator(".", "tmp", split == "train"))
        assert list(ours.generator("data", "tmp", split == "train")) == examples
        last = Path(f"data/{ours.name}-{split}-{count - 1:05}-of-{count:05}")
        written, expected = list(payloads(last)), list(map(serialized, examples[count - 1 :: count]))
        assert written != expected
        assert sorted(written) == sorted(expected)
    assert len(list(Path("data").iterdir())) == 11 + (stem == "ptb")
    if stem == "ptb":
        vocab = Path("data", ours.vocab_file).read_bytes()
        assert vocab == Path("theirs").read_bytes()
        assert (
            hashlib.sha256(vocab).hexdigest()
            == "5368802d05a3b87306d3db1f38a1906365d15c35902a669f0de5321f40259e91"
        )
