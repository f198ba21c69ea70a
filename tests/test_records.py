"""`load`: records by split."""

import json
import multiprocessing
import os
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmill
from published import lines, pack, run

ROWS = [{"text": f"row {n}", "n": n, "tags": ["a"] * (n % 3)} for n in range(200)]
# The reader takes a JSON file's fields from its first 64 KiB.
HEAD = [{"text": "x" * 1000, "n": 1, "note": None}] * 100


def write(name, rows):
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return name


def test_a_split_is_a_sequence_of_dicts():
    split = textmill.load(ROWS)["train"]
    assert (len(split), split[0], split[-1]) == (200, ROWS[0], ROWS[-1])
    assert list(split) == list(split) == list(reversed(split))[::-1] == ROWS
    assert split.fields == {"text": "text", "n": "integer", "tags": "text-list"}
    for index in 200, -201:
        with pytest.raises(IndexError):
            split[index]


@given(st.slices(220))
def test_slices_are_a_lists(part):
    split = textmill.load(ROWS)["train"]
    assert (split[part], split["n"][part]) == (ROWS[part], list(range(200))[part])


def test_columns_and_tuples():
    split = textmill.load(ROWS)["train"]
    assert split["text"] == [row["text"] for row in ROWS] != split["n"]
    assert split["tags"][-1] == ["a"]
    assert split.tuples("n", "text") == [(row["n"], row["text"]) for row in ROWS]
    assert (split.tuples("n")[3], split.tuples()[1]) == ((3,), ("row 1", 1, ["a"]))
    with pytest.raises(KeyError, match="it has: text, n, tags"):
        split["Text"]


def test_a_repeated_text_is_one_object_and_a_repeated_list_is_not():
    first, second = textmill.load([{"context": "the same", "list": ["a"]}] * 2)["train"]
    assert first["context"] is second["context"]
    assert first["list"] is not second["list"]


def test_irregular_json_comes_back_as_cat_prints_it():
    odd = [
        {"text": 7, "n": 2.5, "note": "late", "meta": {"a": [1.5, None]}},
        {"n": 2**70, "big": 1e300, 'quo"te': True},
        {"text": None, "n": float("nan"), "note": "\ud800"},
    ]
    split = textmill.load(write("odd.jsonl", HEAD + odd))["train"]
    printed = lines("cat", "odd.jsonl")
    assert json.dumps(list(split), sort_keys=True) == json.dumps(printed, sort_keys=True)
    assert split[100] == odd[0]
    assert split["n"][99:] == [1, 2.5, 2**70, None]
    assert split["meta"][99:] == [None, {"a": [1.5, None]}, None, None]
    assert (split.fields["text"], split.fields["big"], split.fields['quo"te']) == ("json", "float", "bool")


def test_drops_are_counted_and_shown():
    Path("train.csv").write_text("text,label\na,007\n\nshort\n")
    Path("dev.csv").write_text("text,label\nb,1\n")
    data = textmill.load("train.csv", "dev.csv", on_invalid="skip")
    assert (list(data["train"]), data["train"].dropped) == (
        [{"text": "a", "label": "007"}],
        {"blank": 1, "invalid": 1},
    )
    assert repr(data) == (
        "<Data 'train.csv'\n"
        "  <Records 'train': 1 with 'text' (text), 'label' (text); "
        "1 dropped as blank; 1 dropped as invalid>\n"
        "  'valid': not read yet>"
    )


def test_splits_by_any_spelling():
    data = textmill.load("sample")
    assert list(data) == ["train", "valid", "test"]
    assert data["dev"] is data["valid"]
    assert ("validation" in data, "gen" in data, 0 in data) == (True, False, False)
    with pytest.raises(KeyError, match="train, valid, test"):
        data["gen"]


def test_an_empty_split():
    Path("empty.txt").touch()
    split = textmill.load("empty.txt")["train"]
    assert (len(split), list(split), split["text"][:]) == (0, [], [])


def test_only_the_split_that_is_asked_for_is_fetched():
    Path("held.txt").write_text("b\n")
    Path("mine.toml").write_text(
        'name = "mine"\n'
        '[[files]]\nname = "absent.txt"\nurls = ["https://example.invalid/absent.txt"]\n'
        f'sha256 = "{"0" * 64}"\n'
        '[[files]]\nname = "held.txt"\npath = "held.txt"\n'
        '[[splits]]\nname = "train"\nfiles = ["absent.txt"]\n'
        '[[splits]]\nname = "valid"\nfiles = ["held.txt"]\n'
    )
    data = textmill.load("mine.toml")
    assert data["valid"]["text"] == ["b"]
    with pytest.raises(textmill.DownloadError, match="TEXTMILL_OFFLINE"):
        data["train"]


def test_the_valid_fraction_is_that_of_prepare():
    name = write("rows.jsonl", ROWS)
    data, corpus = textmill.load(name, valid_fraction=0.2), textmill.prepare(name, valid_fraction=0.2)
    assert sorted([*data["train"]["n"], *data["valid"]["n"]]) == list(range(200))
    assert data["train"]["text"] == [corpus.decode(row["text"][:-1]) for row in corpus["train"]]


def test_a_changed_file_is_never_served_stale(cache):
    path = Path("a.txt")
    path.write_text("Ab\n")
    before, unread, stamp = textmill.load(path)["train"], textmill.load(path, strip=True), path.stat()
    pickled = pickle.dumps(before)
    path.write_text("Cd\n")
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (textmill.load(path)["train"]["text"], before["text"]) == (["Cd"], ["Ab"])
    assert len(list(cache.glob("records-*/*"))) == 1
    with pytest.raises(textmill.InputError, match="load it again"):
        unread["train"]
    with pytest.raises(textmill.StoreError, match="replaced"):
        pickle.loads(pickled)


@pytest.mark.parametrize("name", ["records.bin", "records.json"])
def test_a_damaged_entry_is_parsed_again(cache, name):
    textmill.load(write("rows.jsonl", ROWS))["train"]
    [path] = cache.glob(f"records-*/*/{name}")
    damaged = path.with_suffix(".new")
    damaged.write_bytes(bytes(path.stat().st_size))
    damaged.replace(path)
    assert list(textmill.load("rows.jsonl")["train"]) == ROWS


def test_the_working_folder_may_change_before_a_split_is_read():
    Path("other").mkdir()
    Path("a.txt").write_text("here\n")
    Path("other/a.txt").write_text("away\n")
    data = textmill.load("a.txt")
    os.chdir("other")
    assert (data["train"]["text"], textmill.load("a.txt")["train"]["text"]) == (["here"], ["away"])


def test_iterables_are_read_at_once_and_equal_ones_share_an_entry():
    texts = ["a", "b"]
    data = textmill.load(train=texts, valid=iter(["c"]))
    texts.pop()
    assert (data["train"]["text"], data["valid"]["text"]) == (["a", "b"], ["c"])
    assert textmill.load(["a", "b"])["train"]["text"] != textmill.load(["a", "c"])["train"]["text"]
    assert [entry["kind"] for entry in lines("cache", "list", "--json")[0]] == ["records"] * 3
    assert run("cache", "clean").returncode == 0
    assert lines("cache", "list", "--json")[0] == []
    assert data["valid"][0] == {"text": "c"}


def test_an_iterables_exception_leaves_nothing_behind(cache):
    def texts():
        yield from ["word"] * 100_000
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        textmill.load(texts())
    assert list(cache.glob("records-*/*")) == []


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes(method):
    data = textmill.load(ROWS)
    split = data["train"]
    assert len(pickle.dumps(split)) < 500
    with multiprocessing.get_context(method).Pool(2) as pool:
        found = pool.map(list, [split, split["n"], split.tuples("n"), data])
    assert found == [ROWS, list(range(200)), [(n,) for n in range(200)], ["train"]]


def test_forked_workers_read_different_splits_of_one_archive():
    Path("all.tgz").write_bytes(pack("all.tgz", {"train.txt": "a\n" * 500_000, "test.txt": "b\n" * 500_000}))
    data = textmill.load("all.tgz")

    def check(split, text):
        assert set(data[split]["text"]) == {text}

    start = multiprocessing.get_context("fork").Process
    workers = [start(target=check, args=pair) for pair in [("train", "a"), ("test", "b")]]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]


def test_records_are_a_source_of_prepare():
    assert textmill.prepare(textmill.load(ROWS)["train"]) == textmill.prepare(ROWS)


@pytest.mark.parametrize("option", ["lowercase", "out", "no_such_option"])
def test_only_reading_options_are_taken(option):
    with pytest.raises(ValueError, match=option):
        textmill.load("sample", **{option: True})


def test_a_split_is_chosen_by_index_and_not_by_option():
    with pytest.raises(ValueError, match="index its result"):
        textmill.load("sample", split="train")


def test_wmt_sgm_sides_make_pairs():
    Path("wmt").mkdir()
    for name, kind, texts in (
        ("src.de", "srcset", ["A & B", "zwei"]),
        ("ref.en", "refset", ["A and B", "two"]),
    ):
        segments = "".join(f'<seg id="{id}">{text}</seg>\n' for id, text in enumerate(texts, 1))
        content = f'<{kind} setid="newstest2014">\n<doc docid="1">\n<p>\n{segments}</p>\n</doc>\n</{kind}>\n'
        Path(f"wmt/newstest2014-deen-{name}.sgm").write_text(content)
    (pairs,) = textmill.load("wmt", pair="de-en").values()
    assert list(pairs) == [{"source": "A & B", "target": "A and B"}, {"source": "zwei", "target": "two"}]
