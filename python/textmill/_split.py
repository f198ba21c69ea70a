"""One split of a store: its records, and its ids as one sequence."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from . import _native
from ._batchers import Batchers
from ._sequences import position, preview

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

    from ._corpus import Corpus

    Record = dict[str, Any]

ITERATION_STEP = 1 << 16


class Split(Batchers):
    """A sequence of records. It pickles as its corpus and name.

    A record is a dict by column: int64 arrays for texts and tags, a number or None for a label, and for
    answers an array with the first and last token of each.
    """

    def __init__(self, corpus: Corpus, native: _native.Split) -> None:
        self._corpus = corpus
        self._native = native

    @property
    def corpus(self) -> Corpus:
        """The corpus that the split is in."""
        return self._corpus

    @property
    def name(self) -> str:
        """Such as `train`."""
        return self._native.name

    @property
    def fingerprint(self) -> str:
        """A digest of the ids, record lengths and vocabulary."""
        return self._native.fingerprint

    @property
    def tokens(self) -> Tokens:
        """All ids, markers included, as one sequence."""
        return Tokens(self, self._native.tokens())

    @property
    def unknown(self) -> int:
        """How many tokens of the text were outside the vocabulary."""
        return self._native.unknown

    @property
    def dropped(self) -> dict[str, int]:
        """How many records or lines were left out, by reason."""
        return self._native.dropped

    def __len__(self) -> int:
        return self._native.records

    @overload
    def __getitem__(self, index: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return [self._native.record(one) for one in range(len(self))[index]]
        return self._native.record(position(index, len(self), "record"))

    def __iter__(self) -> Iterator[Record]:
        return map(self._native.record, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Split) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[object, ...]:
        return operator.getitem, (self._corpus, self.name)

    def __repr__(self) -> str:
        counts = {"records": len(self), "tokens": len(self.tokens), "unknown": self.unknown}
        counts |= {f"dropped as {reason}": count for reason, count in self.dropped.items()}
        return f"<Split {self.name!r}: {', '.join(f'{count:,} {unit}' for unit, count in counts.items())}>"


class Tokens:
    """A split's ids as one sequence, of any size. A slice is a fresh int64 array.

    `numpy.asarray` gives all ids in their stored type: a read-only map of one shard, or a copy of several.
    """

    def __init__(self, split: Split, native: _native.Column) -> None:
        self._split = split
        self._native = native

    def __len__(self) -> int:
        return len(self._native)

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> NDArray[np.int64]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> int | NDArray[np.int64]:
        if isinstance(index, slice):
            return self._native.copy(index)
        return self._native.get(position(index, len(self), "token"))

    def __iter__(self) -> Iterator[int]:
        for start in range(0, len(self), ITERATION_STEP):
            yield from self[start : start + ITERATION_STEP].tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        import numpy as np

        shards = self._native.shards() or [np.empty(0, self._native.descr)]
        if len(shards) == 1 and not copy and (dtype is None or np.dtype(dtype) == shards[0].dtype):
            return shards[0]
        if copy is False:
            raise ValueError("joining shards or changing the type of the ids needs a copy")
        return np.concatenate(shards, dtype=dtype, casting="unsafe")

    def __reduce__(self) -> tuple[object, ...]:
        return getattr, (self._split, "tokens")

    def __repr__(self) -> str:
        first = preview(map(str, self[:8].tolist()), len(self))
        return f"<Tokens of {self._split.name!r}: {len(self):,} ids {first}>"
