"""The options' names and types, for editors and type checkers. Rust defines and checks them."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

from ._corpus import Corpus

Paths: TypeAlias = str | PathLike[str] | Sequence[str | PathLike[str]]
Source: TypeAlias = str | PathLike[str] | Sequence[PathLike[str]] | Iterable[str | Mapping[str, object]]
Format: TypeAlias = Literal[
    "text",
    "jsonl",
    "json",
    "csv",
    "tsv",
    "parquet",
    "iwslt-xml",
    "iwslt-tags",
    "squad",
    "conll",
    "conllu",
    "story",
    "folders",
]


class ReadOptions(TypedDict, total=False):
    """The keyword arguments of `load`: the command line's reading flags, with `_` for `-`."""

    format: Format | None
    recipe: str | PathLike[str] | None
    train: Source | None
    valid: Source | None
    test: Source | None
    exclude: str | Sequence[str] | None
    valid_fraction: float | None
    target: Paths | None
    valid_target: Paths | None
    test_target: Paths | None
    pair: str | None
    valid_set: str | None
    test_set: str | None
    field: str | Sequence[str] | None
    label: str | None
    label_type: Literal["text", "integer", "float"] | None
    classes: str | Sequence[str] | None
    class_names: str | Sequence[str] | None
    drop_other_labels: bool
    columns: str | Sequence[str] | None
    header: bool
    delimiter: str | None
    quote: str | None
    strip: bool
    encoding: str | None
    on_invalid: Literal["error", "replace", "skip"] | None
    record: Literal["line", "paragraph", "file"] | None
    threads: int | None


class Options(ReadOptions, total=False):
    """The keyword arguments of `prepare`: those of `load`, and the flags for tokenizing and for the store."""

    tokenizer: str | PathLike[str] | Corpus | None
    vocab: str | PathLike[str] | None
    target_vocab: str | PathLike[str] | None
    joint_vocab: bool
    vocab_size: int | None
    min_count: int | None
    vocab_order: Literal["frequency", "first-seen"] | None
    specials: str | Sequence[str] | None
    unk: str | None
    pad: str | None
    bos: str | None
    eos: str | None
    no_bos: bool
    no_eos: bool
    lowercase: bool
    unknown: Literal["map", "error", "drop"] | None
    drop_longer_than: int | None
    drop_target_longer_than: int | None

    out: str | PathLike[str] | None
    overwrite: bool
    part_size: int | None
