"""torchtext's 31 corpora. Each is a catalog recipe, and the shape that torchtext gives its records."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import textmill

from .._shared import StrPath, adopt
from ._left_out import missing


@dataclass(frozen=True, eq=False, repr=False)
class _Corpus:
    """Call it as torchtext's function of the same name."""

    name: str
    recipe: str
    splits: str
    # Of these, a record has those that its split has. A lone field is given bare.
    fields: str
    convert: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    as_list: bool = False

    def __post_init__(self) -> None:
        # For `help`, as the function has it.
        splits, fields = (", ".join(names.split()) for names in (self.splits, self.fields))
        vars(self)["__doc__"] = (
            f"Rows of the corpus {self.recipe}, from its fields {fields}. Splits: {splits}."
        )

    def __call__(self, root: StrPath | None = None, split: str | tuple[str, ...] | None = None) -> Any:
        return self._open(root, split, self.recipe)

    def __repr__(self) -> str:
        return f"torchtext.datasets.{self.name}"

    def _open(self, root: StrPath | None, split: object, recipe: str, **options: Any) -> Any:
        known = tuple(self.splits.split())
        names = known if split is None else (split,) if isinstance(split, str) else split
        if not isinstance(names, tuple):
            raise ValueError(f"split must be a str or a tuple of them, not {split!r}")
        if not set(names) <= set(known):
            raise TypeError(f"{self.name} has the splits {known}, and not all of {names}")
        try:
            textmill.load(recipe)  # It reads nothing yet, but knows the languages.
        except textmill.InputError as error:
            raise ValueError(str(error)) from None
        load = _source(recipe, _root(root) / "datasets" / self.name, options)
        pipes = tuple(_pipe(_Rows(self, load, name, recipe.partition(":")[2])) for name in names)
        return pipes[0] if isinstance(split, str) else pipes


class _Unsplit(_Corpus):
    def __call__(self, root: StrPath | None = None) -> Any:  # type: ignore[override]
        return self._open(root, "train", self.recipe)


class _EnWik9(_Corpus):
    def __call__(self, root: StrPath | None = None) -> Any:  # type: ignore[override]
        return self._open(root, "train", self.recipe, encoding="utf-8", record="line")


class _CC100(_Corpus):
    def __call__(self, root: StrPath | None = None, language_code: str = "en") -> Any:  # type: ignore[override]
        return self._open(root, "train", f"{self.recipe}:{language_code}")


class _Pairs(_Corpus):
    def __call__(
        self,
        root: StrPath | None = None,
        split: str | tuple[str, ...] | None = None,
        language_pair: Sequence[str] = ("de", "en"),
        **sets: str,
    ) -> Any:
        """IWSLT2016 also takes `valid_set` and `test_set`."""
        if self.recipe == "multi30k" and sorted(language_pair) != ["de", "en"]:
            raise AssertionError(f"language_pair must be ('de', 'en') or ('en', 'de'), not {language_pair!r}")
        if not isinstance(language_pair, list | tuple):
            raise ValueError(f"language_pair must be a list or a tuple, not {language_pair!r}")
        if len(language_pair) != 2:
            raise AssertionError(f"language_pair must be two languages, not {language_pair!r}")
        usual = {"valid_set": "tst2013", "test_set": "tst2014"} if self.recipe == "iwslt2016" else {}
        known = ["dev2010", *(f"tst{year}" for year in range(2010, 2014 if "cs" in language_pair else 2015))]
        for option, name in (usual | sets).items():
            if option not in usual:
                raise TypeError(f"{self.name} takes no argument {option!r}")
            if name not in known:
                raise ValueError(f"{option} for {language_pair!r} must be one of {known}, not {name!r}")
        return self._open(root, split, f"{self.recipe}:{'-'.join(language_pair)}", **sets)


def _root(root: StrPath | None) -> Path:
    if root is None:
        home = os.environ.get("TORCH_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch")
        root = Path(home, "text")
    return Path(root).expanduser().absolute()


def _source(recipe: str, folder: Path, options: Mapping[str, Any]) -> Callable[[], textmill.Data]:
    """How to load a corpus, after taking what torchtext has left of it in `folder`."""
    name, _, variant = recipe.partition(":")
    if name != "cc100":
        adopt(recipe, folder)
    elif (own := folder / f"{variant}.txt.xz").is_file():
        # Too large to copy, and torchtext has no digest for it either.
        return partial(textmill.load, own, recipe=recipe)
    return partial(textmill.load, recipe, **options)


@dataclass(frozen=True)
class _Rows:
    """One split's records, read when they are first asked for."""

    corpus: _Corpus
    load: Callable[[], textmill.Data]
    split: str
    variant: str

    def __iter__(self) -> Iterator[Any]:
        records, convert = self.load()[self.split], self.corpus.convert
        fields = self.corpus.fields.split()
        columns = [
            map(convert[name], records[name]) if name in convert else iter(records[name])
            for name in fields
            if name in records.fields
        ]
        if isinstance(self.corpus, _CC100):
            return zip(repeat(self.variant), columns[0])
        if len(fields) == 1:
            return columns[0]
        rows = zip(*columns, strict=True)
        return map(list, rows) if self.corpus.as_list else rows


def _pipe(rows: _Rows) -> Any:
    """PyTorch's own pipes bring `map`, `filter` and the rest, and let a DataLoader shuffle and share out."""
    try:
        from torch.utils.data import IterDataPipe
        from torch.utils.data.datapipes.iter import IterableWrapper
    except ModuleNotFoundError:
        return rows
    try:
        import torchdata.datapipes  # noqa: F401
    except ImportError:
        # The tutorials chain this one, which went with torchdata's pipes.
        IterDataPipe.functions.setdefault("rows2columnar", _rows2columnar)
    return IterableWrapper(rows, deepcopy=False).shuffle().set_shuffle(False).sharding_filter()


def _rows2columnar(pipe: Any, column_names: Sequence[str] = ()) -> Any:
    return pipe.map(partial(_columns, column_names))


def _columns(names: Sequence[str], batch: Sequence[Any]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for row in batch:
        for key in names or row if isinstance(row, dict) else range(len(row)):
            columns.setdefault(names[key] if isinstance(key, int) else key, []).append(row[key])
    return columns


def _with_newline(line: str) -> str:
    return line + "\n"


def _or(default: object, answers: list[object]) -> list[object]:
    return answers or [default]


def _label(*classes: str, first: int = 0) -> dict[str, Callable[[Any], object]]:
    return {"label": {name: id for id, name in enumerate(classes, first)}.__getitem__}


_TWO, _DEV, _VALID = "train test", "train dev test", "train valid test"
_LINES = dict.fromkeys(["text", "source", "target"], _with_newline)
_ENTAILS = _label("entailment", "not_entailment")
_NLI = _label("entailment", "neutral", "contradiction")
_QA = "context question answers answer_start"
_ANSWERS = {"answers": partial(_or, ""), "answer_start": partial(_or, -1)}

AG_NEWS = _Corpus("AG_NEWS", "ag-news", _TWO, "label text")
AmazonReviewFull = _Corpus("AmazonReviewFull", "amazon-review-full", _TWO, "label text")
AmazonReviewPolarity = _Corpus("AmazonReviewPolarity", "amazon-review-polarity", _TWO, "label text")
CC100 = _CC100("CC100", "cc100", "train", "text")
CNNDM = _Corpus("CNNDM", "cnndm", "train val test", "article abstract")
CoLA = _Corpus("CoLA", "cola", _DEV, "source label text")
CoNLL2000Chunking = _Corpus("CoNLL2000Chunking", "conll2000", _TWO, "tokens pos chunk", as_list=True)
DBpedia = _Corpus("DBpedia", "dbpedia", _TWO, "label text")
EnWik9 = _EnWik9("EnWik9", "enwik9", "train", "text")
IMDB = _Corpus("IMDB", "imdb", _TWO, "label text", _label("neg", "pos", first=1))
IWSLT2016 = _Pairs("IWSLT2016", "iwslt2016", _VALID, "source target", _LINES)
IWSLT2017 = _Pairs("IWSLT2017", "iwslt2017", _VALID, "source target", _LINES)
MNLI = _Corpus("MNLI", "mnli", "train dev_matched dev_mismatched", "label premise hypothesis", _NLI)
MRPC = _Corpus("MRPC", "mrpc", _TWO, "label sentence1 sentence2")
Multi30k = _Pairs("Multi30k", "multi30k", _VALID, "source target")
PennTreebank = _Corpus("PennTreebank", "ptb", _VALID, "text", {"text": str.strip})
QNLI = _Corpus("QNLI", "qnli", _DEV, "label question sentence", _ENTAILS)
QQP = _Unsplit("QQP", "qqp", "train", "label question1 question2")
RTE = _Corpus("RTE", "rte", _DEV, "label sentence1 sentence2", _ENTAILS)
SQuAD1 = _Corpus("SQuAD1", "squad1", "train dev", _QA, _ANSWERS)
SQuAD2 = _Corpus("SQuAD2", "squad2", "train dev", _QA, _ANSWERS)
SST2 = _Corpus("SST2", "sst2", _DEV, "text label")
STSB = _Corpus("STSB", "stsb", _DEV, "index label sentence1 sentence2", {"index": int, "label": float})
SogouNews = _Corpus("SogouNews", "sogou-news", _TWO, "label text")
UDPOS = _Corpus("UDPOS", "udpos", _VALID, "tokens upos xpos", as_list=True)
WNLI = _Corpus("WNLI", "wnli", _DEV, "label sentence1 sentence2")
WikiText103 = _Corpus("WikiText103", "wikitext103", _VALID, "text", _LINES)
WikiText2 = _Corpus("WikiText2", "wikitext2", _VALID, "text", _LINES)
YahooAnswers = _Corpus("YahooAnswers", "yahoo-answers", _TWO, "label text")
YelpReviewFull = _Corpus("YelpReviewFull", "yelp-review-full", _TWO, "label text")
YelpReviewPolarity = _Corpus("YelpReviewPolarity", "yelp-review-polarity", _TWO, "label text")

DATASETS = {name: value for name, value in globals().items() if isinstance(value, _Corpus)}
__all__ = sorted(DATASETS)

# Many scripts put a mirror's address and digest here. The recipe has those already.
multi30k = SimpleNamespace(URL={}, MD5={})


def __getattr__(name: str) -> object:
    missing(__name__, name)
