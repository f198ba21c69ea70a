"""What `prepare` takes: paths, iterables and options."""

import inspect
import itertools
import json
import os
import threading
import types
import typing
from pathlib import Path

import numpy as np
import pytest

import textmill
from textmill import _native

# Far more than the engine reads ahead.
MANY = [f"{n} {'x' * 200}" for n in range(30_000)]


def texts(split):
    return [split.corpus.decode(record["text"][:-1]) for record in split]


def test_the_typed_options_are_the_engines():
    assert set(textmill.Options.__annotations__) == set(_native.option_names())


def test_the_typed_choices_are_the_engines():
    hints = {name: typing.get_args(hint) for name, hint in inspect.get_annotations(textmill.Options).items()}
    literals = {name: args[0] for name, args in hints.items() if args and typing.get_origin(args[0])}
    assert "vocab_order" in literals
    for name, literal in literals.items():
        with pytest.raises(ValueError, match="unknown variant") as error:
            textmill.prepare("sample", **{name: "?"})
        assert tuple(str(error.value).split("`")[3::2]) == typing.get_args(literal)


def test_every_way_to_give_the_same_text_gives_the_same_corpus():
    lines = ["b a", "", 'c "é" \\ a']
    Path("all.txt").write_text("\n".join(lines), encoding="utf-8")
    Path("all.jsonl").write_text("".join(json.dumps({"text": line}) + "\n" for line in lines))
    Path("1.txt").write_text("b a\n\n")
    Path("2.txt").write_text(lines[2], encoding="utf-8")
    rest = {"n": np.int64(1), "more": [None, True, 0.5, (2**64, {"k": np.arange(2)})]}
    expected = textmill.prepare("all.txt")
    assert texts(expected["train"]) == lines
    with open("all.txt", encoding="utf-8") as file:
        for sources in [
            [Path("all.txt")],
            ["all.jsonl"],
            ["1.txt", Path("2.txt")],
            [[Path("1.txt"), Path("2.txt")]],
            ["[12].txt"],
            [lines],
            [file],
            [np.array(lines)],
            [iter(lines[:1]), lines[1:]],
            ["1.txt", lines[2:]],
            [({"text": line, **rest} for line in lines)],
            [[types.MappingProxyType({"text": line}) for line in lines]],
        ]:
            assert textmill.prepare(*sources) == expected, sources
    assert textmill.prepare([{"body": line} for line in lines], field="body") == expected


def test_an_item_is_one_record_whatever_it_holds():
    items = ["a\nb\r\n", "\ufeff\0\u2028", ""]
    corpus = textmill.prepare(items, tokenizer="chars")
    assert corpus.decode([record["text"] for record in corpus["train"]]) == items


def test_a_path_is_never_a_catalog_name():
    Path("sample").write_text("mine")
    assert texts(textmill.prepare(Path("sample"))["train"]) == ["mine"]
    assert len(textmill.prepare("sample")) == 3
    assert "sample" in textmill.catalog()


def test_a_file_name_need_not_be_unicode():
    name = os.fsdecode(b"caf\xe9.txt")
    Path(name).write_text("a")
    assert textmill.prepare(name) == textmill.prepare(Path(name)) == textmill.prepare(["a"])


@pytest.mark.parametrize(
    "names", [["my notes"], ["my notes", "mistyped.txt"], ("data/*",), ["https://example.org/a"]]
)
def test_a_list_of_str_that_name_files_is_refused(names):
    Path("my notes").write_text("a")
    for call in ({"train": names}, {"train": "my notes", "valid": names}):
        with pytest.raises(ValueError, match="look like files"):
            textmill.prepare(**call)
    assert texts(textmill.prepare(iter(names))["train"]) == list(names)
    assert len(textmill.prepare([*names, "plain text."])["train"]) == len(names) + 1


def test_splits_take_paths_and_iterables():
    Path("train.txt").write_text("b\n")
    corpus = textmill.prepare(test=[Path("train.txt")], valid=iter(["a"]), train=["a b"])
    assert {name: texts(split) for name, split in corpus.items()} == {
        "train": ["a b"],
        "valid": ["a"],
        "test": ["b"],
    }


def test_an_iterable_beside_a_file_does_not_let_the_files_folder_choose_a_split():
    Path("test").mkdir()
    Path("test/a.txt").write_text("a")
    assert textmill.prepare("test/a.txt", ["b"]) == textmill.prepare(["a", "b"])


def test_a_catalog_split_can_be_replaced():
    corpus = textmill.prepare("sample", valid=["the mill"])
    assert texts(corpus["valid"]) == ["the mill"]
    assert corpus["train"] == textmill.prepare("sample")["train"]


@pytest.mark.parametrize("order", list(itertools.permutations(["train", "valid", "test"])))
def test_iterables_that_share_an_iterator_are_run_in_the_order_given(order):
    lines = iter(MANY * 3)
    counted = (f"{order[n // len(MANY)]} {line}" for n, line in enumerate(lines))
    corpus = textmill.prepare(**{name: itertools.islice(counted, len(MANY)) for name in order})
    assert corpus == textmill.prepare(**{name: [f"{name} {line}" for line in MANY] for name in order})


def test_iterables_in_the_order_of_the_splits_need_no_scratch_file(monkeypatch):
    Path("not a folder").touch()
    monkeypatch.setenv("TEXTMILL_CACHE", "not a folder")
    assert len(textmill.prepare(iter(MANY), valid=iter(MANY), out="store")["valid"]) == len(MANY)
    with pytest.raises(textmill.StoreError, match="TEXTMILL_CACHE"):
        textmill.prepare(valid=iter(MANY), train=iter(MANY), out="other")


def test_an_iterable_runs_on_the_calling_thread_and_may_call_textmill():
    def records():
        assert threading.current_thread() is threading.main_thread()
        yield from texts(textmill.prepare(["a b"])["train"])

    assert texts(textmill.prepare(records())["train"]) == ["a b"]


def test_a_wrong_call_leaves_an_iterator_unread():
    records = iter(["a"])
    with pytest.raises(ValueError, match="no tokenizer"):
        textmill.prepare(records, tokenizer="nonesuch")
    assert list(records) == ["a"]


def test_valid_fraction_of_an_iterable():
    lines = [f"line {n}" for n in range(1000)]
    corpus = textmill.prepare(iter(lines), valid_fraction=0.2)
    assert len(corpus["train"]) + len(corpus["valid"]) == 1000
    assert 150 < len(corpus["valid"]) < 250


def test_invalid_items_can_be_skipped_or_replaced():
    train = textmill.prepare(["a", "b\ud800", None, {"body": "c"}, "d"], on_invalid="skip")["train"]
    assert (texts(train), sum(train.dropped.values())) == (["a", "d"], 3)
    assert texts(textmill.prepare(["b\ud800"], on_invalid="replace")["train"])[0].startswith("b\ufffd")


def test_a_corpus_or_its_folder_serves_as_a_tokenizer():
    first = textmill.prepare(["B a a"], lowercase=True, out=Path("chars"))
    for tokenizer in (first, Path("chars")):
        corpus = textmill.prepare(["A z b"], tokenizer=tokenizer, vocab=None, threads=np.int64(1))
        assert (corpus.vocab, texts(corpus["train"])) == (first.vocab, ["a <unk> b"])
    textmill.prepare(["other"], out="chars", overwrite=True)
    with pytest.raises(textmill.StoreError, match="replaced"):
        textmill.prepare(["a"], tokenizer=first)
