"""Records by split."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, SupportsIndex, Unpack, overload

from . import _native
from ._options import Options, ReadOptions, Source
from ._prepare import arguments
from ._sequences import position, preview

Record = dict[str, Any]
# What the extension makes of each record: one field's value, a tuple of some, or a dict.
Shape = int | tuple[int, ...] | None


def load(*sources: Source, **options: Unpack[ReadOptions]) -> Data:
    """The records of `sources`, by split. It takes the sources and the reading options of `prepare`.

    A split is downloaded and parsed into the cache when it is first asked for, and mapped from there. A
    repeat with unchanged files returns at once. Streams and iterables are read now, and every time.
    """
    if "split" in options:
        raise ValueError('load has no option split\nhint: index its result, as in load(...)["train"]')
    for name in options:
        if name in Options.__optional_keys__ - ReadOptions.__optional_keys__:
            raise ValueError(
                f"load gives the records as they are, so it has no option {name}\nhint: use prepare"
            )
    native = _native.load(*arguments(sources, options))
    return Data(native.name, dict.fromkeys(native.split_names), native)


class Data(Mapping[str, "Records"]):
    """Splits by name. `load` makes one. Pickling it reads every split."""

    def __init__(self, name: str, splits: dict[str, Records | None], native: _native.Data | None) -> None:
        self._name = name
        self._splits = splits
        self._native = native

    def _find(self, name: object) -> str:
        names = list(self)
        if not isinstance(name, str):
            raise KeyError(f"data is indexed by a split's name, not {name!r}: {', '.join(names)}")
        return names[_native.find_split(name, names)]

    def __getitem__(self, name: str) -> Records:
        name = self._find(name)
        records = self._splits[name]
        if records is None:
            assert self._native is not None
            records = self._splits[name] = Records(self._native.split(name))
        return records

    def __contains__(self, name: object) -> bool:
        try:
            self._find(name)
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._splits)

    def __len__(self) -> int:
        return len(self._splits)

    def __reduce__(self) -> tuple[object, ...]:
        return Data, (self._name, dict(self), None)

    def __repr__(self) -> str:
        shown = (
            f"{name!r}: not read yet" if one is None else repr(one) for name, one in self._splits.items()
        )
        return "\n  ".join([f"<Data {self._name!r}", *shown]) + ">"


class _View:
    """What each record of a split gives, as a sequence."""

    def __init__(self, native: _native.Records, shape: Shape = None) -> None:
        self._native = native
        self._shape = shape

    def __len__(self) -> int:
        return len(self._native)

    def __iter__(self) -> Iterator[Any]:
        return self._run(range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return self._run(range(len(self))[::-1])

    def _get(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return list(self._run(range(len(self))[index]))
        return self._native.get(position(index, len(self), "record"), self._shape)

    def _run(self, indices: range) -> Iterator[Any]:
        def batches(rest: range) -> Iterator[list[Any]]:
            while rest:
                batch = self._native.batch(
                    slice(rest.start, rest.stop if rest.stop >= 0 else None, rest.step), self._shape
                )
                rest = rest[len(batch) :]
                yield batch

        return chain.from_iterable(batches(indices))

    def __reduce__(self) -> tuple[object, ...]:
        return _reopen, (type(self), self._native.reference, self._shape)


def _reopen(view: type[_View], reference: tuple[str, str], shape: Shape) -> _View:
    return view(_native.Records(*reference), shape)


class Column(_View, Sequence[Any]):
    """One field of every record, or a tuple of some. Values are made only as they are asked for.

    It equals a list of the same values, and pickles as a reference to the cache.
    """

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        return self._get(index)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Column | list):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        first = preview(map(reprlib.repr, self[:3]), len(self))
        return f"<Column of {self._native.name!r}: {len(self):,} values {first}>"


# Not an `abc.Sequence`: Polars would then build its table from the dicts, and never ask for Arrow.
class Records(_View):
    """The records of one split, each the dict that `textmill cat` prints. A field's name gives its `Column`.

    Arrow, pandas and Polars take it as a table. It pickles as a reference to the cache.
    """

    @property
    def name(self) -> str:
        """Such as `train`."""
        return self._native.name

    @property
    def fields(self) -> dict[str, str]:
        """Each field's kind: text, text-list, integer, integer-list, float, bool or json."""
        return dict(self._native.fields)

    @property
    def dropped(self) -> dict[str, int]:
        """How many records or lines were left out, by reason."""
        return self._native.dropped

    def tuples(self, *fields: str) -> Column:
        """A tuple of `fields` for each record; with none named, of all fields."""
        return Column(self._native, tuple(map(self._native.field, fields or self.fields)))

    @overload
    def __getitem__(self, index: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    @overload
    def __getitem__(self, index: str) -> Column: ...
    def __getitem__(self, index: SupportsIndex | slice | str) -> Any:
        return Column(self._native, self._native.field(index)) if isinstance(index, str) else self._get(index)

    def __iter__(self) -> Iterator[Record]:
        return super().__iter__()

    def __arrow_c_schema__(self) -> object:
        return self._native.arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The interface lets a producer decline a requested schema, and leave the cast to its consumer.
        return self._native.arrow_stream()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name!r} ({kind})" for name, kind in self.fields.items())
        dropped = "".join(f"; {count:,} dropped as {reason}" for reason, count in self.dropped.items())
        return f"<Records {self.name!r}: {len(self):,} with {fields}{dropped}>"
