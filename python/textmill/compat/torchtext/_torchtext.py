"""The object inside a `Vocab`. Its module, name and state are those in the files that torchtext saved."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex

from ... import _native

State = tuple[str, list[int], list[str], list[object]]


class Vocab:
    """Tokens in the order of their ids, and the id that stands for all others."""

    def __init__(self, tokens: Iterable[str], default_index: int | None) -> None:
        self.itos_, self.default_index_, self.ids = list(tokens), default_index, _native.TokenIds()
        self.ids.number(self.itos_, 0)
        if len(self.ids) < len(self.itos_):
            repeated = next(token for id, token in enumerate(self.itos_) if self.ids.one(token, None) != id)
            raise RuntimeError(f"Duplicate token found in tokens list: {repeated}")

    def insert(self, token: str, index: SupportsIndex) -> None:
        """Give `token` the id `index`, and move the later ones up."""
        index = self._checked(index, len(self.itos_) + 1)
        if token in self.ids:
            raise RuntimeError(
                f"Token {token} already exists in the Vocab with index: {self.ids.one(token, None)}"
            )
        self.itos_.insert(index, token)
        self.ids.number(self.itos_[index:], index)

    def token(self, index: SupportsIndex) -> str:
        """The token that has the id `index`."""
        return self.itos_[self._checked(index, len(self.itos_))]

    def _checked(self, index: SupportsIndex, end: int) -> int:
        index = operator.index(index)
        if not 0 <= index < end:
            raise RuntimeError(
                f"Specified index {index} is out of bounds for vocab of size {len(self.itos_)}"
            )
        return index

    def __getstate__(self) -> State:
        return "0.0.2", [] if self.default_index_ is None else [self.default_index_], list(self.itos_), []

    def __setstate__(self, state: State) -> None:
        _, default, tokens, _ = state
        Vocab.__init__(self, tokens, default[0] if default else None)
