"""From sources to a store."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Unpack

from . import _native
from ._corpus import Corpus, reopen
from ._export import ExportFormat, ExportOptions, warn
from ._options import Options, Source

SPLIT_OPTIONS = ("train", "valid", "test")


class _AllOptions(Options, ExportOptions):
    pass


def prepare(
    *sources: Source,
    engine: Literal["local", "ray"] = "local",
    to: ExportFormat | None = None,
    **options: Unpack[_AllOptions],
) -> Corpus:
    """Read and tokenize `sources` into a store, and open it. A repeat with unchanged files returns at once.

    A str is a catalog name, a file, a folder, a glob, an archive, a recipe or an address. A path, or a list
    of paths, is never a catalog name. Any other iterable, a list of str included, holds the records
    themselves, each a str or a dict. `train`, `valid` and `test` take the same, for one split.

    With `to`, the store goes into the cache and `out` gets what `Corpus.export` writes.
    With `engine="ray"` the parts are Ray tasks, and `out` must lie on a disk that all nodes share.
    """
    if engine == "ray":
        if to is not None:
            raise ValueError(
                "on Ray, out is the store\nhint: leave out to=, and export the corpus afterwards"
            )
        from . import _ray

        return Corpus(_ray.prepare(*arguments(sources, options)))
    if engine != "local":
        raise ValueError(f'engine is "local" or "ray", not {engine!r}')
    others: dict[str, object] = dict(options)
    export = {name: others.pop(name) for name in ExportOptions.__annotations__ if name in others}
    native, notes = _native.prepare(*arguments(sources, others), {"to": to, **export})
    warn(notes)
    return Corpus(native)


def arguments(
    sources: Sequence[Source], options: Mapping[str, object]
) -> tuple[list[tuple[str | None, object]], dict[str, object]]:
    """The sources, each with its split, and the other options, as the extension takes them."""
    known = _native.option_names()
    given = {name: value for name, value in options.items() if value is not None or name not in known}
    by_split: list[tuple[str | None, object]] = [(None, source) for source in sources]
    by_split += [(name, value) for name, value in given.items() if name in SPLIT_OPTIONS]
    parts = [(split, part) for split, source in by_split for part in _parts(source)]
    iterators = [id(part) for _, part in parts if isinstance(part, Iterator)]
    if len(set(iterators)) < len(iterators):
        raise ValueError("one iterator was given twice, but can be read only once\nhint: make a list of it")
    plain = {name: _plain(value) for name, value in given.items() if name not in SPLIT_OPTIONS}
    return parts, plain


def fetch(name: str | os.PathLike[str], *, from_: str | os.PathLike[str] | None = None) -> list[str]:
    """Download a corpus into the cache, or adopt its files from a local file, folder or archive.

    Returns the names of the files that the cache still lacks, which only adopting can leave.
    """
    return _native.fetch(os.fspath(name), from_)


def catalog() -> list[str]:
    """The names of the corpora in the catalog."""
    return _native.catalog()


def _parts(source: object) -> list[object]:
    """The paths in a list of paths, or else `source` itself, unless iterating would misread it."""
    if isinstance(source, list | tuple) and source:
        if all(isinstance(item, os.PathLike) for item in source):
            return list(source)
        if all(isinstance(item, str) and _looks_like_path(item) for item in source):
            raise ValueError(
                f"a list of str holds texts, but these look like files: {source[0]!r}\n"
                "hint: pass files as separate arguments or as Path objects, and such texts as iter(texts)"
            )
    if isinstance(source, set | frozenset):
        raise TypeError("a set has no fixed order\nhint: pass sorted(...) of it")
    # A mapping or a data frame would give the names of its columns.
    if isinstance(source, bytes | bytearray | Mapping) or hasattr(source, "columns"):
        raise TypeError(
            f"a source is a str, a path or an iterable of records, not {type(source).__name__}\n"
            "hint: pass a table's column of texts or its rows as dicts, and splits as train=, valid=, test="
        )
    return [source]


def _looks_like_path(text: str) -> bool:
    """Whether `text` names a file, or is shaped like a glob, an address or a mistyped name."""
    extension = os.path.splitext(text)[1][1:]
    is_shaped = "/" in text or (extension.isascii() and extension.isalnum() and extension.islower())
    return (is_shaped and text.split() == [text]) or os.path.exists(text)


def _plain(value: object) -> object:
    """An option's value as JSON can hold it."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # To be refused. As JSON it would be null, which is unset.
    if isinstance(value, Corpus):
        value = reopen(value.path, value.fingerprint).path
    # The dot keeps a folder called `chars` from being taken for the tokenizer.
    return os.path.join(os.curdir, value) if isinstance(value, os.PathLike) else value
