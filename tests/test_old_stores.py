"""Stores that an earlier textmill wrote give the same records and batches. See stores/v1/README.md."""

import json

import numpy as np
import pytest

import textmill
from conftest import ROOT

V1 = ROOT / "tests/stores/v1"
TEXT = (V1 / "inputs/lines.txt").read_text(encoding="utf-8")
LINES = TEXT.splitlines()
FINGERPRINTS = {
    "tokens": "7393d84aba0bd3b336ee1fb575c5e4ae",
    "bytes": "0752b5f77d7416fdfc6783de17b227a7",
    "bpe": "d9ecd87918993b4eeb1f013872ba0ec0",
    "pairs": "40205ebe1364faec371234513e38fb2a",
    "tags": "9fd645d69579c18416f36a278f05504c",
    "label": "d383b34b7e19da30ffe4cdb23ab635ab",
    "score": "70fcfe7efdbbd4ce3078462bceba9ff4",
    "spans": "e9bf3677d197aa70b6884dda6ed5cc68",
}


def given(name, field):
    """A field of each record that the store `name` was made from."""
    lines = (V1 / f"inputs/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)[field] for line in lines]


def train(name):
    return textmill.open(V1 / name)["train"]


def decoded(split, column):
    return [split.corpus.decode(record[column], column) for record in split]


def whole_batch(split):
    return split.padded(len(split), shuffle=False)[0]


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_it_opens_and_is_sound(name):
    corpus = textmill.open(V1 / name)
    corpus.verify()
    assert corpus.fingerprint == FINGERPRINTS[name]


def test_tokens():
    split = train("tokens")
    counts = {name: (len(one), len(one.tokens), one.unknown) for name, one in split.corpus.items()}
    assert counts == {"train": (165, 3095, 0), "valid": (16, 272, 5), "test": (15, 267, 7)}
    assert decoded(split, "text")[:6] == [f"{line} <eos>" for line in LINES]
    inputs, targets = split.windows(3, 10)[0]
    assert split.corpus.decode(inputs[1]) == "pockets and waits for it . <eos> the farmers bring"
    assert split.corpus.decode(targets[1]) == "and waits for it . <eos> the farmers bring their"


def test_bytes_across_shards():
    split = train("bytes")
    assert decoded(split, "text") == [TEXT]
    inputs, _ = split.windows(1, len(TEXT) - 1)[0]
    assert inputs.tolist() == [list(TEXT[:-1].encode())]


def test_a_learned_bpe():
    split = train("bpe")
    assert decoded(split, "text") == [f"{line}<eos>" for line in LINES]
    batch = whole_batch(split)
    rows = [row[mask].tolist() for row, mask in zip(batch["text"], batch["text_mask"], strict=True)]
    assert rows == [[*ids, split.corpus.vocab.eos_id] for ids in split.corpus.encode(LINES)]


def test_pairs_with_two_vocabularies():
    split = train("pairs")
    for side in "source", "target":
        assert decoded(split, side) == [f"<bos> {text} <eos>" for text in given("pairs", side)]
    targets = split.corpus.decode(whole_batch(split)["decoder_targets"], "target")
    assert targets == [f"{text} <eos>" for text in given("pairs", "target")]


def test_tags():
    split = train("tags")
    assert decoded(split, "tokens") == [f"{line} <eos>" for line in LINES]
    assert decoded(split, "tags") == [" ".join(tags) for tags in given("tags", "tags")]
    assert whole_batch(split)["tags"][2].tolist() == [1] * 9 + [0] + [1] * 5 + [0] + [-100] * 8


def test_a_label():
    split = train("label")
    assert decoded(split, "text") == LINES
    classes = dict(enumerate(split.corpus.vocabs["label"])) | {None: None}
    assert [classes[record["label"]] for record in split] == given("label", "label")
    assert whole_batch(split)["label"].tolist() == [0, 0, 0, 1, 1, -100]


def test_a_score():
    split = train("score")
    assert decoded(split, "text") == LINES
    assert [record["label"] for record in split] == given("score", "label")
    np.testing.assert_array_equal(whole_batch(split)["label"], [2.25, 2.75, 2, 2.875, 1.875, np.nan])


def test_spans():
    split = train("spans")
    assert (decoded(split, "context"), decoded(split, "question")) == (LINES, given("spans", "question"))
    for record, answers in zip(split, given("spans", "answers"), strict=True):
        spans = [record["context"][first : last + 1] for first, last in record["answers"]]
        assert [split.corpus.decode(span) for span in spans] == answers
    batch = whole_batch(split)
    assert batch["start_positions"].tolist() == [4, 15, -100, 0, -100, -100]
    assert batch["end_positions"].tolist() == [5, 16, -100, 1, -100, -100]


@pytest.mark.parametrize("name", ["pairs", "tags", "label", "score", "spans"])
def test_it_serves_as_a_tokenizer(name):
    again = textmill.prepare(V1 / f"inputs/{name}.jsonl", tokenizer=V1 / name)
    assert again.fingerprint == FINGERPRINTS[name]
