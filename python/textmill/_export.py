"""The exports' formats and options, for editors and type checkers. Rust defines and checks them."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, TypedDict

ExportFormat: TypeAlias = Literal["nanogpt", "llmc", "megatron", "fairseq", "tfrecord", "parquet", "npy"]


class ExportOptions(TypedDict, total=False):
    """What shapes an export's files: the flags of `textmill export`, with `_` for `-`."""

    only: str | Sequence[str] | None
    name: str | None
    shards: int | None
    valid_shards: int | None
    seed: int | None
    keep_ids: bool


class ExportWarning(UserWarning):
    """An export left something out or changed it, or its trainer needs a setting."""


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, ExportWarning, stacklevel=3)
