"""Tokens and their ids."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, SupportsIndex

from ._sequences import preview

if TYPE_CHECKING:
    from ._corpus import Corpus


class Vocab(Mapping[str, int]):
    """Ids by token, in the order of the ids. A token outside it is a `KeyError`.

    `bos_id`, `eos_id`, `pad_id` and `unk_id` are None where no token has that role.
    """

    def __init__(self, corpus: Corpus, column: str) -> None:
        self._corpus = corpus
        self._column = column
        self._native = corpus._native.vocab(column)
        self.bos_id, self.eos_id, self.pad_id, self.unk_id = self._native.markers

    def token(self, id: SupportsIndex) -> str:
        """The token that has `id`."""
        token = self._native.token(id)
        if token is None:
            raise IndexError(f"id {id} is outside the vocabulary of {len(self)} tokens")
        return token

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a word list for `vocab=`: a JSON array if `path` ends in .json, else a token a line."""
        self._native.save(path)

    def __getitem__(self, token: str) -> int:
        id = self._native.id(token)
        if id is None:
            raise KeyError(token if isinstance(token, str) else f"{token!r} is no str; see Vocab.token(id)")
        return id

    def __iter__(self) -> Iterator[str]:
        return iter(self._native.tokens())

    def __len__(self) -> int:
        return len(self._native)

    def __reduce__(self) -> tuple[object, ...]:
        return Vocab, (self._corpus, self._column)

    def __repr__(self) -> str:
        first = [repr(self.token(id)) for id in range(min(len(self), 8))]
        return f"<Vocab: {len(self):,} types {preview(first, len(self))}>"
