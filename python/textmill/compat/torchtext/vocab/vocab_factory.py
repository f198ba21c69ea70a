"""The two ways to make a `Vocab`."""

import math
from collections.abc import Iterable, MutableMapping, Sequence

from .... import _native
from .. import _torchtext
from .vocab import Vocab


def vocab(
    ordered_dict: MutableMapping[str, int],
    min_freq: float = 1,
    specials: Sequence[str] | None = None,
    special_first: bool = True,
) -> Vocab:
    """The tokens that have at least `min_freq`, in the dict's order. The dict loses its specials."""
    for token in specials or ():
        ordered_dict.pop(token, None)
    tokens = [token for token, count in ordered_dict.items() if count >= min_freq]
    return _with_specials(tokens, specials or (), special_first)


def build_vocab_from_iterator(
    iterator: Iterable[Iterable[str]],
    min_freq: float = 1,
    specials: Sequence[str] | None = None,
    special_first: bool = True,
    max_tokens: int | None = None,
) -> Vocab:
    """The tokens of all items that have at least `min_freq`, by falling count and then by code point."""
    specials = specials or ()
    if max_tokens is not None and max_tokens <= len(specials):
        raise AssertionError(f"max_tokens={max_tokens} leaves no room beside {len(specials)} specials")
    tokens = _native.ranked_tokens(iterator, max(math.ceil(min_freq), 0))
    if max_tokens is not None:
        # As in torchtext, a special that is among these uses up a place.
        del tokens[max_tokens - len(specials) :]
    reserved = set(specials)
    return _with_specials([token for token in tokens if token not in reserved], specials, special_first)


def _with_specials(tokens: list[str], specials: Sequence[str], special_first: bool) -> Vocab:
    return Vocab(_torchtext.Vocab([*specials, *tokens] if special_first else [*tokens, *specials], None))
