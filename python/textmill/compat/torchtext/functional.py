"""Steps on one list of tokens or ids, or on a batch of them."""

from collections.abc import Callable
from typing import Any

from ._torch import Tensor, torch

__all__ = ["add_token", "str_to_int", "to_tensor", "truncate"]


def _is_list(items: object, kind: type) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _for_rows(step: Callable[[list[Any]], Any], input: Any, *kinds: type) -> Any:
    """`step` of a list of one of `kinds`, or of each list of a batch."""
    for kind in kinds:
        if _is_list(input, kind):
            return step(input)
        if isinstance(input, list) and all(_is_list(row, kind) for row in input):
            return [step(row) for row in input]
    wanted = " or ".join(kind.__name__ for kind in kinds)
    raise TypeError(f"Input type not supported: give a list of {wanted}, or a list of such lists")


def to_tensor(input: Any, padding_value: int | None = None, dtype: Any = None) -> Tensor:
    """Ids as a tensor. A batch is padded on the right, and has `dtype`; a flat list is always int64."""
    lengths = _for_rows(len, input, int)
    if isinstance(lengths, int):
        return torch().tensor(input, dtype=torch().long)
    width = max(lengths)
    if padding_value is None and min(lengths) < width:
        raise ValueError(f"the rows have from {min(lengths)} to {width} ids\nhint: give a padding_value")
    rows = [row + [padding_value] * (width - len(row)) for row in input]
    return torch().tensor(rows, dtype=dtype or torch().long)


def truncate(input: Any, max_seq_len: int) -> Any:
    """The start of each sequence."""
    return _for_rows(lambda row: row[:max_seq_len], input, int, str)


def add_token(input: Any, token_id: Any, begin: bool = True) -> Any:
    """Each sequence with an id or a token, of its own type, at the start or the end."""
    if not isinstance(token_id, int | str):
        raise TypeError(f"Input type not supported: a token is an int or a str, not {token_id!r}")
    kind = int if isinstance(token_id, int) else str
    return _for_rows(lambda row: [token_id, *row] if begin else [*row, token_id], input, kind)


def str_to_int(input: Any) -> Any:
    """Each string as an integer."""
    return _for_rows(lambda row: list(map(int, row)), input, str)
