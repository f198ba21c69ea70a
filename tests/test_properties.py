"""textmill against Python's own strings, lists and slices."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmill

SPACES = [chr(code) for code in range(0x110000) if chr(code).isspace()]
# Python's tables may be older than Rust's, so only characters that it knows are compared.
KNOWN = st.characters(exclude_categories=["Cs", "Cn"])
TEXT = st.text(KNOWN | st.sampled_from(SPACES) | st.sampled_from("abAΣσİ'.\u200b\ufeff\0"))
RECORDS = st.lists(TEXT, max_size=6).map(lambda records: [*records, "some text"])


@given(RECORDS, st.booleans())
def test_words_are_those_of_split_and_lower(records, lowercase):
    corpus = textmill.prepare(records, lowercase=lowercase)
    words = [[*(text.lower() if lowercase else text).split(), "<eos>"] for text in records]
    counts = Counter(word for record in words for word in record)
    tokens = list(corpus.vocab)
    assert tokens == [*sorted(counts, key=lambda word: (-counts[word], word)), "<unk>"]
    assert [[tokens[id] for id in record["text"]] for record in corpus["train"]] == words
    assert corpus.decode(corpus.encode(records)) == [" ".join(record[:-1]) for record in words]


def test_every_character_is_split_and_lowered_as_python_does():
    known = (chr(code) for code in range(0x110000))
    text = "x".join(char for char in known if char.isprintable() or char.isspace())
    corpus = textmill.prepare([text], lowercase=True, no_eos=True)
    assert corpus.decode(corpus["train"].tokens) == " ".join(text.lower().split())


@given(RECORDS, st.sampled_from(["chars", "bytes"]))
def test_chars_and_bytes_give_the_text_back(records, tokenizer):
    corpus = textmill.prepare(records, tokenizer=tokenizer)
    assert corpus.decode([record["text"] for record in corpus["train"]]) == records


@pytest.fixture
def sharded():
    """The ids 0 to 29 in three shards."""
    parts = [[" ".join(f"w{n:02}" for n in range(start, start + 10))] for start in (0, 10, 20)]
    corpus = textmill.prepare(*parts, no_eos=True)
    assert len(list(corpus.path.glob("train/*.ids.npy"))) == 3
    return corpus["train"].tokens


BOUND = st.none() | st.integers(-35, 35) | st.integers(-(2**70), 2**70)


@given(BOUND, BOUND, BOUND.filter(lambda step: step != 0))
def test_tokens_slice_as_a_list_does(sharded, start, stop, step):
    assert sharded[start:stop:step].tolist() == list(range(30))[start:stop:step]


def test_tokens_read_as_one_sequence(sharded):
    assert list(sharded) == np.asarray(sharded).tolist() == list(range(30))
    assert [sharded[index] for index in range(-30, 30)] == list(range(30)) * 2
    with pytest.raises(IndexError):
        sharded[30]
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(sharded, copy=False)
