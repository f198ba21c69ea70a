"""Pretrained word vectors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from . import _native

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Table(NamedTuple):
    """The embedding table of a vocabulary: a fresh row for each id, and the tokens whose row is zeros."""

    weights: NDArray[np.float32]
    missing: dict[str, int]


class Vectors:
    """Words and their vectors. `matrix` is mapped and read-only, with `dim` columns and a row for each word.

    `skipped` counts the file's rows that were left out because their word is not UTF-8.
    """

    def __init__(self, source: str, member: str | None, limit: int | None) -> None:
        self._native = _native.Vectors(source, member, limit)
        self._arguments = os.path.abspath(source) if os.path.exists(source) else source, member, limit
        self.dim, self.skipped = self._native.dim, self._native.skipped
        self.matrix = self._native.matrix().reshape(-1, self.dim)

    @cached_property
    def words(self) -> list[str]:
        """Each row's word."""
        return self._native.words()

    def table(self, vocab: Mapping[str, int] | Iterable[str], *, lowercase: bool = False) -> Table:
        """The table for `vocab`: ids by token, or tokens in the order of their ids.

        With `lowercase`, a token that has no vector takes that of its lower case.
        """
        if isinstance(vocab, Mapping):
            tokens = sorted(vocab, key=vocab.__getitem__)
            if any(vocab[token] != id for id, token in enumerate(tokens)):
                raise ValueError("a vocabulary's ids must run from 0, with no gap or repeat")
        elif isinstance(vocab, str):
            raise ValueError("vocab is a single str\nhint: for one word's vector, use vectors[word]")
        else:
            tokens = vocab.get_itos() if hasattr(vocab, "get_itos") else list(vocab)
        weights, missing = self._native.table(tokens, lowercase)
        return Table(weights.reshape(-1, self.dim), {tokens[id]: id for id in missing})

    def __getitem__(self, word: str) -> NDArray[np.float32]:
        row = self._native.row(word)
        if row is None:
            raise KeyError(word)
        vector: NDArray[np.float32] = self.matrix[row]
        return vector

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._native.row(word) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.matrix)

    def __reduce__(self) -> tuple[object, ...]:
        return Vectors, self._arguments

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.dim} dimensions>"


def vectors(
    source: str | os.PathLike[str], *, member: str | None = None, limit: int | None = None
) -> Vectors:
    """The vectors of a published set such as `glove.6B.100d`, a GloVe or fastText text file, or an address.

    `member` names the file in an archive that holds several, and `limit` keeps only the first rows.
    The text is parsed once, and again when it changes.
    """
    if limit is not None and limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}")
    return Vectors(source if isinstance(source, str) else os.path.abspath(source), member, limit)
