"""Paddle's `text.datasets.WMT14`, and the `reader.py` of its language models. Neither needs Paddle."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

import textmill

from ._shared import StrPath, adopt, word_list

__all__ = ["WMT14", "get_data_iter", "ptb_raw_data"]

Ids: TypeAlias = NDArray[np.int64]

START, END, UNK = "<s>", "<e>", "<unk>"


class WMT14:
    """Sentence pairs, each as `(<s> source <e>, <s> target, target <e>)`.

    The ids are the line numbers of the archive's word lists, of which the first `dict_size` count.
    `dropped` says how many lines were left out, by reason.
    """

    def __init__(
        self,
        data_file: StrPath | None = None,
        mode: str = "train",
        dict_size: int = -1,
        download: bool = True,
    ) -> None:
        if mode.lower() not in ("train", "test", "gen"):
            raise AssertionError(f"mode must be 'train', 'test' or 'gen', not {mode!r}")
        if data_file is None and not download:
            raise AssertionError("there is no data_file, and download is off")
        if dict_size <= 0:
            raise AssertionError(f"dict_size must be positive, not {dict_size}\nhint: 30000 is usual")
        self.data_file, self.mode, self.dict_size = data_file, mode.lower(), dict_size

        # One store with the whole lists serves every dict_size.
        if data_file is None:
            adopt("wmt14", Path.home() / ".cache/paddle/dataset/wmt14")
            corpus = textmill.prepare("wmt14")
        else:
            corpus = textmill.prepare(Path(data_file).resolve(strict=True), recipe="wmt14")
        self._vocabs = corpus.vocabs["source"], corpus.vocabs["target"]
        if any(max(vocab[START], vocab[END]) >= dict_size for vocab in self._vocabs):
            raise KeyError(f"{START} and {END} are not among the first {dict_size} words")
        self._unknown = [vocab[UNK] for vocab in self._vocabs]
        self._pairs: textmill.Split | list[dict[str, Ids]] = corpus.get(self.mode, [])
        self.dropped = corpus[self.mode].dropped if self.mode in corpus else {}
        self._rows: Sequence[int] = range(len(self._pairs))
        if self.mode != "train":
            # The recipe's limits, which the engine applies to train alone.
            lengths = ((len(pair["source"]), len(pair["target"])) for pair in self._pairs)
            self._rows = [row for row, (src, trg) in enumerate(lengths) if src <= 80 and trg <= 82]
            if too_long := len(self._pairs) - len(self._rows):
                self.dropped["too_long"] = too_long

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, idx: SupportsIndex) -> tuple[Ids, Ids, Ids]:
        pair = self._pairs[self._rows[operator.index(idx)]]
        source, target = pair["source"], pair["target"]
        source[source >= self.dict_size], target[target >= self.dict_size] = self._unknown
        return source, target[:-1], target[1:].copy()

    def get_dict(self, reverse: bool = False) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """Ids by word for the source and for the target, or with `reverse`, words by id."""
        if reverse:
            return dict(enumerate(self.src_dict)), dict(enumerate(self.trg_dict))
        return self.src_dict, self.trg_dict

    @cached_property
    def src_dict(self) -> dict[str, int]:
        """The source's ids by word."""
        return dict(zip(self._vocabs[0], range(self.dict_size), strict=False))

    @cached_property
    def trg_dict(self) -> dict[str, int]:
        """The target's ids by word."""
        return dict(zip(self._vocabs[1], range(self.dict_size), strict=False))

    @cached_property
    def src_ids(self) -> list[list[int]]:
        """The first part of every pair."""
        return self._part(0)

    @cached_property
    def trg_ids(self) -> list[list[int]]:
        """The second part of every pair."""
        return self._part(1)

    @cached_property
    def trg_ids_next(self) -> list[list[int]]:
        """The third part of every pair."""
        return self._part(2)

    def _part(self, part: int) -> list[list[int]]:
        return [self[row][part].tolist() for row in range(len(self))]


def ptb_raw_data(
    data_path: StrPath | None = None, vocab_path: StrPath | None = None, args: object = None
) -> tuple[Iterator[int], Iterator[int], Iterator[int], int]:
    """The ids of the folders `train`, `dev` and `test` in `data_path`, and the size of the vocabulary.

    `args.train_path` is a file to take for `train`, and `dev` stands in for a `test` that is not there.
    Without `vocab_path` the vocabulary is train's words by falling count.
    """
    if data_path is None:
        raise TypeError("data_path must name a folder that holds the folders train and dev")
    train_path = getattr(args, "train_path", None)
    prepare = partial(
        textmill.prepare,
        train=[Path(train_path).resolve(strict=True)] if train_path else _files(Path(data_path, "train")),
        valid=_files(Path(data_path, "dev")),
        test=_files(Path(data_path, "test")) if Path(data_path, "test").is_dir() else None,
        format="text",
    )
    if vocab_path:
        words = Path(vocab_path).read_text(encoding="utf-8-sig").split()
        for marker in "<S>", "</S>", "<UNK>":
            if marker not in words:
                raise KeyError(f"{marker} is not in {vocab_path}")
        with word_list(words) as vocab:
            corpus = prepare(vocab=vocab, eos="<eos>" if "<eos>" in words else "</S>", unk="<UNK>")
    else:
        # Only ids are returned, so the default unknown word serves unless train spells it Paddle's way.
        corpus = prepare()
        if "<UNK>" in corpus.vocab:
            corpus = prepare(unk="<UNK>")
    train, valid, test = corpus["train"], corpus["valid"], corpus.get("test", corpus["valid"])
    return iter(train.tokens), iter(valid.tokens), iter(test.tokens), len(corpus.vocab)


def _files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    if not files:
        raise FileNotFoundError(f"there is no file in {folder}")
    return files


def get_data_iter(
    raw_data: Iterable[int], batch_size: int, num_steps: int
) -> Callable[[], Iterator[tuple[Ids, Ids]]]:
    """A function that yields inputs and targets, each the next `batch_size` runs of `num_steps` ids."""
    if batch_size < 1 or num_steps < 1:
        raise ValueError(f"batch_size and num_steps must be positive, not {batch_size} and {num_steps}")
    size = batch_size * num_steps

    def batches() -> Iterator[tuple[Ids, Ids]]:
        ids = iter(raw_data)
        run = list(islice(ids, size + 1))
        while len(run) > size:
            both = np.array(run, np.int64)
            yield both[:-1].reshape(batch_size, num_steps), both[1:].reshape(batch_size, num_steps).copy()
            run = [run[-1], *islice(ids, size)]

    return batches
