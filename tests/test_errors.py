"""Each bad input is a typed exception, and leaves nothing behind."""

import gzip
import pickle
import resource
import subprocess
import sys
import types
from pathlib import Path

import pytest

import textmill
from textmill import DownloadError, InputError, StoreError

LOOP = []
LOOP.append(LOOP)
ONCE = iter(["a"])


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("latin.txt", b"a\ncaf\xe9\n", "latin.txt, line 2"),
        ("binary.txt", bytes(range(256)) * 9, "binary.txt"),
        ("empty.txt", b"", "empty.txt"),
        ("cut.txt.gz", gzip.compress(b"a b c\n" * 999)[:-12], "cut short"),
        ("broken.jsonl", b'{"text": "a"}\n{"text": \n', "broken.jsonl, line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        textmill.prepare(name, out="store")
    assert list(Path().iterdir()) == [Path(name)]


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("missing.txt", {}, InputError, "no such file"),
        ("wikitxt2", {}, InputError, "did you mean wikitext2"),
        ("ptb", {}, DownloadError, "TEXTMILL_OFFLINE"),
        ([], {}, InputError, "the iterable"),
        (["a", 7], {}, InputError, "the iterable, item 2: expected a str or a dict, not int"),
        ([b"a"], {}, InputError, "item 1: .* not bytes"),
        ([["a", "b"]], {}, InputError, "item 1: .* not list"),
        (["a", Path("b")], {}, InputError, "(?s)item 2: .*pass files as arguments"),
        (["a"], {"valid": ["a", "\udce9"]}, InputError, "the valid iterable, item 2: .* lone surrogate"),
        ([{"text": "a", "when": object()}], {}, InputError, "item 1: 'when': .* not object"),
        ([{"text": "a", "loop": LOOP}], {}, InputError, "nested"),
        ([{"text": "a"}, {"body": "b"}], {}, InputError, 'line 2: no field "text"; it has: body'),
        ([{"text": None}], {}, InputError, "line 1: .*null"),
        (["a"], {"valid": ["z"], "unknown": "error"}, InputError, '"z"'),
        (7, {}, TypeError, "not iterable"),
        (b"a.txt", {}, TypeError, "not bytes"),
        ({"train": ["a"]}, {}, TypeError, "not dict"),
        (types.SimpleNamespace(columns=["text"]), {}, TypeError, "column of texts"),
        ({"a", "b"}, {}, TypeError, "no fixed order"),
        (ONCE, {"valid": ONCE}, ValueError, "given twice"),
        (["a"], {"format": "text"}, ValueError, "describe files"),
        (["é"], {"encoding": "latin1"}, ValueError, "describe files"),
        ("sample", {"min_cuont": 2}, ValueError, "min_cuont"),
        ("sample", {"min_cuont": None}, ValueError, "min_cuont"),
        ("sample", {"min_count": -1}, ValueError, "option min_count"),
        ("sample", {"min_count": "2"}, ValueError, "option min_count"),
        ("sample", {"valid_fraction": float("nan")}, ValueError, "valid_fraction"),
        (["a"], {"target": [Path("missing.de")]}, InputError, "missing.de: no such file"),
        ("sample", {"threads": 0}, ValueError, "option threads"),
        ("sample", {"specials": {"<s>"}}, ValueError, "option 'specials'"),
    ],
)
def test_a_bad_call(source, options, error, message):
    with pytest.raises(error, match=message):
        textmill.prepare(source, out="store", **options)
    assert not list(Path().iterdir())


def test_no_source():
    with pytest.raises(ValueError, match="no source"):
        textmill.prepare()


@pytest.mark.parametrize("count", [0, 1, 500_000])
def test_an_iterables_exception_comes_out_as_itself_and_harms_no_store(count):
    textmill.prepare(["earlier"], out="store")
    before, failure = files("."), ZeroDivisionError()

    def records():
        yield from ["a b c"] * count
        raise failure

    with pytest.raises(ZeroDivisionError) as raised:
        textmill.prepare(["a"], valid=records(), out="store", overwrite=True, on_invalid="skip")
    assert raised.value is failure
    assert files(".") == before


def test_a_full_disk():
    result = subprocess.run(
        [sys.executable, "-c", "import textmill; textmill.prepare(['a b'] * 99_999, out='store')"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        capture_output=True,
        text=True,
    )
    assert "textmill.StoreError" in result.stderr
    assert "the disk is full" in result.stderr
    assert not list(Path().iterdir())


def test_a_damaged_store():
    textmill.prepare(["a b"], out="store").verify()
    shard = Path("store/train/text-00000.ids.npy")
    shard.write_bytes(shard.read_bytes()[:-1] + b"\x01")
    with pytest.raises(StoreError, match=shard.name):
        textmill.open("store").verify()
    shard.write_bytes(shard.read_bytes()[:-2])
    with pytest.raises(StoreError, match=shard.name):
        textmill.open("store")
    with pytest.raises(StoreError, match="not a textmill store"):
        textmill.open("elsewhere")


def test_adopting_the_wrong_files():
    Path("ptb.train.txt").write_text("not it")
    with pytest.raises(InputError, match="found no file of ptb"):
        textmill.fetch("ptb", from_=".")
    with pytest.raises(DownloadError):
        textmill.fetch("ptb")


@pytest.mark.parametrize("kind", [InputError, DownloadError, StoreError])
def test_errors_pickle(kind):
    copy = pickle.loads(pickle.dumps(kind("what")))
    assert isinstance(copy, textmill.Error)
    assert (type(copy), copy.args) == (kind, ("what",))
