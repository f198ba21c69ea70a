"""`stats` against plain Python, on real corpora and on small ones."""

import json
import math
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import textmill


def command(*args):
    return subprocess.run([sys.executable, "-m", "textmill", *args], capture_output=True, encoding="utf-8")


def commonest(words):
    return sorted(Counter(words).items(), key=lambda item: (-item[1], item[0].encode()))[:20]


def listed(split, vocab="text"):
    return [(word["word"], word["count"]) for word in split["unknown_words"] if word["vocab"] == vocab]


def test_wikitext2_equals_plain_counting(adopt, shared):
    stats = textmill.prepare(adopt("wikitext2")).stats()
    assert stats.signature == (
        "textmill wikitext2 | record=line tokenizer=words unknown=map | vocab text=33278"
        " | tokens train=2088628 valid=217646 test=245569 | fingerprint 677d5cfa2cb99c649da759a65a3829a6"
    )
    assert stats["citation"].startswith("Merity, Xiong, Bradbury and Socher (2016)")
    in_train = None
    for name, split in stats["splits"].items():
        text = (shared / f"data/wikitext-2/wiki.{name}.tokens").read_text(encoding="utf-8")
        lines = [tuple(line.split()) for line in text.split("\n")[:-1]]
        filled, lengths = [line for line in lines if line], sorted(len(line) + 1 for line in lines)
        assert (split["records"], split["tokens"]) == (len(lines), sum(lengths))
        assert split["types"] == len(set(text.split())) + 1
        assert split["unk_tokens"] == text.split().count("<unk>")
        assert (split["blank"], split["duplicates"]) == (
            len(lines) - len(filled),
            len(filled) - len(set(filled)),
        )
        assert split["in_train"] == (in_train and sum(line in in_train for line in filled))
        ranks = {f"p{share}": lengths[math.ceil(len(lines) * share / 100) - 1] for share in (50, 90, 99)}
        assert split["lengths"]["text"] == {"min": 1, **ranks, "max": lengths[-1], "mean": np.mean(lengths)}
        for sample in split["samples"]:
            assert " ".join([*lines[sample["record"]], "<eos>"])[:300] == sample["values"]["text"][:300]
        in_train = in_train or set(filled)


@pytest.mark.parametrize(
    "options", [{}, {"vocab_order": "first-seen"}, {"unknown": "drop"}, {"part_size": 10**6}]
)
def test_unknown_words_are_those_that_the_vocabulary_lacks(options, shared):
    files = {name: shared / f"data/ptb/ptb.{name}.txt" for name in ("train", "valid")}
    corpus = textmill.prepare(**files, vocab_size=3000, **options)
    known = set(corpus.vocab)
    for name, split in corpus.stats()["splits"].items():
        words = files[name].read_text().split()
        unknown = [word for word in words if word not in known]
        assert (listed(split), split["unknown_words_sampled"]) == (commonest(unknown), False)
        assert split["unknown_rate"] == len(unknown) / (len(words) + split["records"])


def test_each_side_of_a_pair_and_tagged_text_list_their_own_unknown_words():
    pairs = textmill.prepare([{"source": "a", "target": "b"}], valid=[{"source": "b b a", "target": "c b"}])
    valid = pairs.stats()["splits"]["valid"]
    assert (listed(valid, "source"), listed(valid, "target"), valid["types"]) == ([("b", 2)], [("c", 1)], 8)

    Path("train.conll").write_text("a X\nb Y\nb Y\n")
    Path("valid.conll").write_text("c X\nc Z\na X\n")
    Path("words.txt").write_text("<unk>\na\n")
    for options, of_train in [({}, []), ({"vocab": "words.txt"}, [("b", 2)])]:
        splits = textmill.prepare("train.conll", valid="valid.conll", **options).stats()["splits"]
        assert (listed(splits["train"]), listed(splits["valid"])) == (of_train, [("c", 2)])
        assert splits["valid"]["labels"] == {"tags1": {"counts": {"X": 2, "Y": 0, "Z": 1}, "missing": 0}}


def test_of_very_many_unknown_tokens_the_first_are_counted_on_any_number_of_threads():
    words = [f"w{n * n % 5003}" for n in range(400_000)]
    Path("valid.txt").write_text("".join(f"a {word}\n" for word in words))
    Path("train.txt").write_text("a\n")
    for threads in (1, 3):
        stats = textmill.prepare("train.txt", valid="valid.txt", out=f"on-{threads}", threads=threads).stats()
        valid = stats["splits"]["valid"]
        assert (listed(valid), valid["unknown_words_sampled"]) == (commonest(words[: 2**18]), True)
        assert "(≥" in str(stats)


def test_labels_scores_answers_and_drops(shared):
    news = textmill.prepare(shared / "data/ag_news/test.csv", columns="label,title,text", label="label")
    assert news.stats()["splits"]["train"]["labels"]["label"]["counts"] == dict.fromkeys("1234", 1900)

    rows = [{"text": "a", "label": 0.5}, {"text": "a", "label": 2.0}, {"text": "a b c", "label": 9.0}]
    scored = textmill.prepare(rows, test=[{"text": "a", "label": None}], drop_longer_than=2).stats()
    train, test = scored["splits"].values()
    assert train["scores"] == {"label": {"min": 0.5, "mean": 1.25, "max": 2.0, "missing": 0}}
    assert test["scores"] == {"label": {"min": None, "mean": None, "max": None, "missing": 1}}
    assert (train["dropped"], train["duplicates"], test["in_train"]) == ({"too_long": 1}, 1, 1)
    assert "Dropped as too_long" in str(scored)

    # XQuAD's English part is drawn from SQuAD's development set.
    squad = textmill.prepare(
        train=shared / "data/squad/dev-v1.1.json", valid=shared / "data/xquad/xquad.en.json"
    )
    train, valid = squad.stats()["splits"].values()
    assert valid["in_train"] == valid["records"] == valid["labels"]["answers"]["counts"]["answerable"] == 1190
    assert train["samples"][0]["values"]["answers"].startswith("Denver Broncos | ")


def test_whole_files_are_compared_whole():
    text = "0123456789" * 40_000
    for name, content in [("train/a", text), ("train/b", text), ("train/c", text + "0"), ("valid/d", text)]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(f"{name}.txt").write_text(content)
    train, valid = textmill.prepare("train", valid="valid", tokenizer="chars").stats()["splits"].values()
    assert (train["duplicates"], valid["in_train"], train["lengths"]["text"]["max"]) == (1, 1, 400_001)
    assert train["samples"][0]["values"] == {"text": text[:300] + "…"}


def test_the_signature_tells_where_a_vocabulary_came_from_and_not_how_the_work_was_cut():
    def options(**given):
        return textmill.prepare(["Aa bb", "cc"], **given).stats().signature.split(" | ")[1]

    usual = "record=line tokenizer=words unknown=map"
    lender = textmill.prepare(["aa"], lowercase=True)
    lender.vocab.save("words.txt")
    assert options() == options(part_size=5) == usual
    assert options(vocab="words.txt") == f"{usual} vocab=list"
    assert options(tokenizer=lender) == f"{usual} lowercase=true vocab=store"


def test_withheld_labels_blank_words_and_dropped_words_show():
    stats = textmill.prepare(
        [{"text": "a", "label": "x"}], test=[{"text": "a a"}], tokenizer="chars", unknown="drop"
    ).stats()
    lines = [line.split() for line in str(stats).splitlines()]
    assert ["(no", "label)", "0", "1", "100.0%"] in lines
    assert 'test  " " (1)' in str(stats)
    assert "Unknown tokens were dropped" in stats.to_html()


def test_the_command_and_python_agree():
    stats = textmill.prepare("sample", out="store").stats()
    assert (
        json.loads(command("stats", "store", "--json").stdout) == stats == pickle.loads(pickle.dumps(stats))
    )
    assert command("stats", "store", "--html", "page.html").stdout == f"{stats}\n"
    stats.save_html("again.html")
    assert Path("page.html").read_bytes() == Path("again.html").read_bytes() == stats.to_html().encode()
    assert stats._repr_html_() in stats.to_html()


def test_a_page_replaces_only_a_page():
    textmill.prepare("sample", out="store")
    refused = command("stats", "store", "--html", "store/vocab.json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "store/vocab.json exists" in refused.stderr
    textmill.open("store").verify()
    assert "missing/page.html" in command("stats", "store", "--html", "missing/page.html").stderr


def test_a_terminal_gets_no_control_characters():
    hostile = "\x1b]0;title\x07\x9b2J\u202e"
    rows = [{"text": "a", hostile: hostile}]
    stats = textmill.prepare(
        rows, valid=[{**rows[0], "text": hostile}], label=hostile, specials=[hostile + "!"]
    ).stats()
    assert listed(stats["splits"]["valid"]) == [(hostile, 1)]
    assert str(stats).count(r"\u{1b}]0;title\u{7}\u{9b}2J\u{202e}") >= 4
    assert not set(str(stats)) & set("\x1b\x07\x9b\u202e")


def test_a_store_without_notes_is_the_same_store():
    corpus = textmill.prepare("sample", out="store")
    manifest = json.loads(Path("store/manifest.json").read_text())
    del manifest["notes"]
    Path("store/manifest.json").write_text(json.dumps(manifest))
    bare = textmill.open("store").stats()
    assert (bare["corpus"], bare["splits"]["valid"]["unknown"], listed(bare["splits"]["valid"])) == (
        None,
        5,
        [],
    )
    files = textmill.open("store").export("npy", "exported")
    assert textmill.prepare("sample", out="store").stats()["corpus"] == "sample"
    assert corpus.export("npy", "exported") == files


def test_damage_and_replacement_are_errors():
    corpus = textmill.prepare("sample", out="store")
    textmill.prepare(["other text"], out="store", overwrite=True)
    with pytest.raises(textmill.StoreError, match="replaced or removed"):
        corpus.stats()
    np.load("store/train/text-00000.ids.npy", mmap_mode="r+")[0] = 60_000
    with pytest.raises(textmill.StoreError, match="text of train holds the id 60000"):
        textmill.open("store").stats()


def test_a_vocabulary_cannot_claim_more_tokens_than_its_file_has_bytes():
    textmill.prepare([{"text": "a", "label": "x"}], out="store")
    manifest = json.loads(Path("store/manifest.json").read_text())
    manifest["vocabs"][1]["size"] = 2**46
    Path("store/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(textmill.StoreError, match="do not agree"):
        textmill.open("store")
