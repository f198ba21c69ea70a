"""torchtext's `Vocab`."""

import operator
import sys
from collections.abc import Iterable
from typing import SupportsIndex

from .. import _torchtext
from .._torch import Module, torch


class Vocab(Module):
    """Ids by token. An unknown token is a `RuntimeError` until `set_default_index` is called."""

    def __init__(self, vocab: _torchtext.Vocab, **older: object) -> None:
        if older or not isinstance(vocab, _torchtext.Vocab):
            raise TypeError(
                "Vocab(counter, ...) went in torchtext 0.10\n"
                "hint: use build_vocab_from_iterator([counter], min_freq=..., specials=[...])"
            )
        super().__init__()
        self.vocab = vocab

    def __call__(self, tokens: list[str]) -> list[int]:
        # A module's own call takes longer than looking up a sentence.
        has_hooks = self._forward_hooks or self._forward_pre_hooks
        return super().__call__(tokens) if has_hooks else self.forward(tokens)

    def lookup_indices(self, tokens: list[str]) -> list[int]:
        """The id of each token."""
        inner = self.vocab
        return inner.ids.many(tokens, inner.default_index_)

    forward = lookup_indices

    def __getitem__(self, token: str) -> int:
        inner = self.vocab
        return inner.ids.one(token, inner.default_index_)

    def __contains__(self, token: str) -> bool:
        return token in self.vocab.ids

    def __len__(self) -> int:
        return len(self.vocab.itos_)

    def set_default_index(self, index: SupportsIndex | None) -> None:
        """Choose the id of unknown tokens. None makes them an error again."""
        self.vocab.default_index_ = None if index is None else operator.index(index)

    def get_default_index(self) -> int | None:
        """The id of unknown tokens."""
        return self.vocab.default_index_

    def insert_token(self, token: str, index: SupportsIndex) -> None:
        """Add `token` at `index`. Later ids move up, but the default index does not."""
        self.vocab.insert(token, index)

    def append_token(self, token: str) -> None:
        """Add `token` at the end."""
        self.vocab.insert(token, len(self))

    def lookup_token(self, index: SupportsIndex) -> str:
        """The token that has the id `index`."""
        return self.vocab.token(index)

    def lookup_tokens(self, indices: Iterable[SupportsIndex]) -> list[str]:
        """The token of each id."""
        return list(map(self.vocab.token, indices))

    def get_stoi(self) -> dict[str, int]:
        """A new dict of ids by token."""
        return {token: id for id, token in enumerate(self.vocab.itos_)}

    def get_itos(self) -> list[str]:
        """A new list of the tokens."""
        return list(self.vocab.itos_)


# From 2.6 on, torch.load takes only classes that are listed. These two hold plain data and run none of it.
if sys.modules.get("torch") and torch().__version__ >= (2, 6):
    for _class in Vocab, _torchtext.Vocab:
        _original = f"{_class.__module__}.Vocab".removeprefix("textmill.compat.")
        torch().serialization.add_safe_globals([_class, (_class, _original)])
