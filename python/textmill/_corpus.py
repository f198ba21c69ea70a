"""An open store."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, Unpack, overload

from . import _native
from ._export import ExportFormat, ExportOptions, warn
from ._split import Split
from ._stats import Stats
from ._vocab import Vocab

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np
    from numpy.typing import NDArray


class Corpus(Mapping[str, Split]):
    """A store's splits by name, with its tokenizer. `prepare` and `open` make one.

    It pickles as its path and fingerprint, and equals any corpus with the same fingerprint.
    """

    def __init__(self, native: _native.Corpus) -> None:
        self._native = native

    @property
    def path(self) -> Path:
        """The store's folder."""
        from pathlib import Path

        return Path(self._native.path)

    @property
    def fingerprint(self) -> str:
        """A digest of every split's ids, record lengths and vocabulary."""
        return self._native.fingerprint

    @property
    def vocab(self) -> Vocab:
        """The tokens of the first text, and their ids."""
        return Vocab(self, self._native.vocab_columns[0])

    @property
    def vocabs(self) -> dict[str, Vocab]:
        """By column, the vocabulary of each text, set of tags and label."""
        return {column: Vocab(self, column) for column in self._native.vocab_columns}

    @overload
    def encode(self, text: str, column: str | None = None) -> NDArray[np.int64]: ...  # type: ignore[overload-overlap]
    @overload
    def encode(self, text: Iterable[str], column: str | None = None) -> list[NDArray[np.int64]]: ...
    def encode(
        self, text: str | Iterable[str], column: str | None = None
    ) -> NDArray[np.int64] | list[NDArray[np.int64]]:
        """The ids of a text, with no markers; for several texts, a list of those.

        `column` chooses the vocabulary, such as "target".
        """
        if isinstance(text, str):
            return self._native.encode(text, column)
        return [self._native.encode(one, column) for one in text]

    @overload
    def decode(self, ids: int | Sequence[int], column: str | None = None) -> str: ...
    @overload
    def decode(self, ids: Sequence[Sequence[int] | NDArray[Any]], column: str | None = None) -> list[str]: ...
    @overload
    def decode(self, ids: SupportsIndex | Iterable[Any], column: str | None = None) -> Any: ...
    def decode(self, ids: Any, column: str | None = None) -> Any:
        """The text of a list, array or tensor of ids, markers spelled out; for a batch, a list of texts.

        `column` chooses the vocabulary, such as "target" or "label". Masked ids (-100) are left out.
        """
        ids = ids.tolist() if hasattr(ids, "tolist") else ids
        ids = [ids] if isinstance(ids, int) else list(ids)
        if ids and (isinstance(ids[0], list | tuple) or getattr(ids[0], "ndim", 0)):
            return [self.decode(row, column) for row in ids]
        return self._native.decode(ids, column)

    def export(
        self,
        to: ExportFormat,
        out: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        threads: int | None = None,
        **options: Unpack[ExportOptions],
    ) -> list[Path]:
        """Write the files that a trainer reads into the folder `out`, and return their paths.

        What was left out or changed, and what the trainer must be told, comes as an `ExportWarning`.
        """
        folder, files, notes = self._native.export(out, overwrite, threads, {"to": to, **options})
        warn(notes)
        return [folder / file for file in files]

    def stats(self) -> Stats:
        """Count each split's types, lengths, labels, duplicates and overlap with train, in one pass."""
        return Stats(self._native)

    def verify(self) -> None:
        """Read every file of the store, and raise `StoreError` if one fails its checksum."""
        self._native.verify()

    def __getitem__(self, name: str) -> Split:
        if not isinstance(name, str):
            raise KeyError(f"a corpus is indexed by a split's name, not {name!r}: {', '.join(self)}")
        return Split(self, self._native.split(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._native.split_names)

    def __len__(self) -> int:
        return len(self._native.split_names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Corpus) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[object, ...]:
        return reopen, (self._native.path, self.fingerprint)

    def __repr__(self) -> str:
        splits = "".join(f"\n  {split!r}" for split in self.values())
        return f"<Corpus {self._native.path!r}: {len(self.vocab):,} types{splits}>"


def open(path: str | os.PathLike[str]) -> Corpus:
    """Open the store in the folder `path`, checking its manifest and the size of every file."""
    return Corpus(_native.Corpus(path))


def reopen(path: str | os.PathLike[str], fingerprint: str) -> Corpus:
    """Open a store that must still hold what it did."""
    corpus = open(path)
    if corpus.fingerprint != fingerprint:
        raise _native.StoreError(
            f"the store in {os.fspath(path)!r} has been replaced since it was opened\n"
            "hint: open it again, or prepare the earlier one again"
        )
    return corpus
