"""The tokenizer `spaces` beside Python's own rule."""

from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import textmill


@given(st.lists(st.text("ab  \t\u00a0\u3000é\x1f", max_size=200), max_size=8))
@example(["a  b " * 1_000_000])
def test_words_are_those_of_a_stripped_line_split_at_each_space(lines):
    lines = ["first", *lines]
    Path("text.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    corpus = textmill.prepare("text.txt", tokenizer="spaces")
    words = list(corpus.vocab)
    expected = [word or " " for line in lines for word in [*line.strip().split(" "), "<eos>"]]
    assert [words[id] for id in corpus["train"].tokens] == expected
    assert corpus.decode(corpus.encode(lines[-1])) == lines[-1].strip()


@pytest.mark.parametrize("on_invalid", ["error", "skip", "replace"])
@pytest.mark.parametrize("part_size", [None, 1000])
def test_a_file_that_is_one_record_is_stripped_and_split_whole(on_invalid, part_size):
    text = " a b\nc  d\n" * 50_000
    Path("text.txt").write_text(text, encoding="utf-8")
    corpus = textmill.prepare(
        "text.txt", tokenizer="spaces", record="file", on_invalid=on_invalid, part_size=part_size
    )
    assert corpus.decode(corpus["train"].tokens) == f"{text.strip()} <eos>"
