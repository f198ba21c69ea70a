"""`datasets.py` of MLX's example `transformer_lm`. Ids go by falling count, the same in every run."""

import os
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import textmill

from ._shared import StrPath, adopt, unknown_as_key_error

__all__ = ["load_dataset", "ptb", "wikitext"]

Loaded: TypeAlias = tuple[dict[str, int], NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint32]]
_SPLITS = ("train", "valid", "test")


def load_dataset(dataname: str) -> Loaded:
    """The vocabulary and the ids of train, valid and test, for "ptb", "wikitext2" or "wikitext103"."""
    if dataname not in ("ptb", "wikitext2", "wikitext103"):
        raise ValueError(f'dataname must be "ptb", "wikitext2" or "wikitext103", not {dataname!r}')
    return ptb() if dataname == "ptb" else wikitext(dataname.removeprefix("wikitext"))


def wikitext(dataset: str = "2", save_dir: StrPath = "/tmp") -> Loaded:
    """WikiText-2 or -103, from the folder `wikitext-<dataset>` in `save_dir` if it is there."""
    if dataset not in ("2", "103"):
        raise ValueError(f'dataset must be "2" or "103", not {dataset!r}')
    return _load(f"wikitext{dataset}", Path(save_dir, f"wikitext-{dataset}"), "wiki.{}.tokens")


def ptb(save_dir: StrPath = "/tmp") -> Loaded:
    """Penn Treebank, from the folder `ptb` in `save_dir` if it is there."""
    return _load("ptb", Path(save_dir, "ptb"), "ptb.{}.txt")


def _load(name: str, folder: Path, pattern: str) -> Loaded:
    files = train, valid, test = [folder / pattern.format(split) for split in _SPLITS]
    # Beside published files, one that stops within a line is a download that was cut.
    is_local = all(map(_ends_a_line, files)) or (not adopt(name, folder) and all(map(Path.is_file, files)))
    with unknown_as_key_error():
        if is_local:
            corpus = textmill.prepare(
                train=train, valid=valid, test=test, tokenizer="spaces", unknown="error"
            )
        else:
            corpus = textmill.prepare(name, tokenizer="spaces", unknown="error")
    words = list(corpus.vocab)
    if " " in corpus.vocab:
        words[corpus.vocab[" "]] = ""
    first, second, third = (np.array(corpus[split].tokens, np.uint32) for split in _SPLITS)
    return dict(zip(words, range(len(words)), strict=True)), first, second, third


def _ends_a_line(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"
