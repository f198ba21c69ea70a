"""torchtext's pretrained vectors, over `textmill.vectors`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import textmill

from ..._shared import StrPath
from .._torch import Tensor, torch
from ..utils import download_from_url

_GLOVE = {
    "42B": "http://nlp.stanford.edu/data/glove.42B.300d.zip",
    "840B": "http://nlp.stanford.edu/data/glove.840B.300d.zip",
    "twitter.27B": "http://nlp.stanford.edu/data/glove.twitter.27B.zip",
    "6B": "http://nlp.stanford.edu/data/glove.6B.zip",
}
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki/wiki.{}.vec"


def _locate(name: Path, folder: Path, url: str | None) -> str | Path:
    """What to give `textmill.vectors`: a file where torchtext would look, or else what it would download."""
    archive = [folder / os.path.basename(url)] if url else []
    for path in name, folder / name, *archive, folder / f"{name}.pt":
        if path.is_file():
            return path
    language = name.stem.removeprefix("wiki.")
    if url in _GLOVE.values():
        return name.stem
    if url == _FASTTEXT.format(language):
        return f"fasttext.{language}.300d"
    if url:
        return Path(download_from_url(url, root=folder))
    raise RuntimeError(f"no vectors found at {folder / name}\nhint: give the file's path, or its url=")


class Vectors:
    """`vectors` has a row of `dim` floats for each token of `itos`, and `stoi` gives a token's row."""

    def __init__(
        self,
        name: StrPath,
        cache: StrPath | None = None,
        url: str | None = None,
        unk_init: Callable[[Tensor], Tensor] | None = None,
        max_vectors: int | None = None,
    ) -> None:
        self.unk_init = unk_init or torch().Tensor.zero_
        self.cache(name, ".vector_cache" if cache is None else cache, url=url, max_vectors=max_vectors)

    def cache(
        self, name: StrPath, cache: StrPath, url: str | None = None, max_vectors: int | None = None
    ) -> None:
        """Load the file `name`, from the folder `cache` or from `url` unless it is a path."""
        source, limit = _locate(Path(name), Path(cache), url), max_vectors or None
        if source == Path(cache, f"{name}.pt"):
            # All that is left of the text is torchtext's parsed copy.
            words, _, matrix, _ = torch().load(source, weights_only=True)
            words, matrix = words[:limit], matrix[:limit]
        else:
            try:
                found = textmill.vectors(source, member=os.path.basename(name), limit=limit)
            except textmill.InputError as error:
                raise RuntimeError(str(error)) from None
            # torchtext ends with a row of zeros for each word that is not UTF-8, and checkpoints have them.
            rows = len(found) + found.skipped
            words, matrix = (
                found.words,
                torch().empty(min(rows, limit or rows), found.dim, dtype=torch().float32, device="cpu"),
            )
            matrix.numpy()[: len(found)] = found.matrix
            matrix[len(found) :] = 0
        self.itos: list[str] = words
        self.stoi = dict(zip(words, range(len(words)), strict=True))
        self.vectors: Tensor = matrix
        self.dim: int = matrix.shape[1]

    def __getitem__(self, token: str) -> Tensor:
        row = self.stoi.get(token)
        return self.unk_init(torch().zeros(self.dim)) if row is None else self.vectors[row]

    def __contains__(self, token: str) -> bool:
        return token in self.stoi

    def __len__(self) -> int:
        return len(self.vectors)

    def get_vecs_by_tokens(self, tokens: str | list[str], lower_case_backup: bool = False) -> Tensor:
        """A token's vector, or a row for each of a list. `lower_case_backup` retries a miss in lower case."""
        if isinstance(tokens, str):
            return self.get_vecs_by_tokens([tokens], lower_case_backup)[0]
        keys = [token.lower() if lower_case_backup and token not in self else token for token in tokens]
        return torch().stack([self[key] for key in keys]) if keys else torch().zeros(0, self.dim)


class GloVe(Vectors):
    """Stanford's vectors: `name` is 6B, 42B, 840B or twitter.27B."""

    url: ClassVar[dict[str, str]] = dict(_GLOVE)

    def __init__(self, name: str = "840B", dim: int | str = 300, **kwargs: Any) -> None:
        if name not in self.url:
            raise KeyError(f"GloVe has no set {name!r}: choose one of {', '.join(self.url)}")
        super().__init__(f"glove.{name}.{dim}d.txt", url=self.url[name], **kwargs)


class FastText(Vectors):
    """fastText's vectors of one language's Wikipedia."""

    url_base = _FASTTEXT

    def __init__(self, language: str = "en", **kwargs: Any) -> None:
        url = self.url_base.format(language)
        super().__init__(os.path.basename(url), url=url, **kwargs)


class CharNGram(Vectors):
    """A token's vector is the mean of those of its runs of 2 to 4 characters, with the shape (1, dim)."""

    name = "charNgram.txt"
    url = (
        "http://www.logos.t.u-tokyo.ac.jp/~hassy/publications/arxiv2016jmt/jmt_pre-trained_embeddings.tar.gz"
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(self.name, url=self.url, **kwargs)

    def __getitem__(self, token: str) -> Tensor:
        symbols, zeros = ["#BEGIN#", *token, "#END#"], torch().zeros(1, self.dim)
        runs = (symbols[at : at + n] for n in (2, 3, 4) for at in range(len(symbols) - n + 1))
        keys = (f"{len(run)}gram-{''.join(run)}" for run in runs)
        rows = [self.vectors[self.stoi[key]] for key in keys if key in self.stoi]
        return sum(rows, zeros) / len(rows) if rows and token != "<unk>" else self.unk_init(zeros)


_DIMS = {"42B": [300], "840B": [300], "twitter.27B": [25, 50, 100, 200], "6B": [50, 100, 200, 300]}
pretrained_aliases: dict[str, Callable[..., Vectors]] = {
    "charngram.100d": partial(CharNGram),
    **{f"fasttext.{code}.300d": partial(FastText, language=code) for code in ("en", "simple")},
    **{f"glove.{name}.{dim}d": partial(GloVe, name=name, dim=dim) for name in _DIMS for dim in _DIMS[name]},
}
