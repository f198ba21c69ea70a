"""What the classes that act as sequences share."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex


def position(index: SupportsIndex, length: int, unit: str) -> int:
    """`index`, which may count from the end, as a place among `length`."""
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError(f"there is no {unit} {index} among {length}")
    return index % length


def preview(first: Iterable[str], length: int) -> str:
    """The `first` of `length` items as a list, with dots for any others."""
    shown = list(first)
    return f"[{', '.join(shown + ['...'] * (length > len(shown)))}]"
