"""Tokenizers by name, and n-grams."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from .... import _native

Tokenizer = Callable[[str], list[str]]


def get_tokenizer(tokenizer: str | Tokenizer | None, language: str = "en") -> Tokenizer:
    """The tokenizer of that name. None splits at whitespace, and a function is returned as it is."""
    if callable(tokenizer):
        return tokenizer
    match tokenizer:
        case None:
            return str.split
        case "basic_english" if language == "en":
            return _basic_english_normalize
        case "basic_english":
            raise ValueError(f"basic_english is for language='en', not {language!r}")
        case "spacy":
            return partial(_spacy_tokenize, spacy=_load_spacy(language))
        case "moses":
            found: Tokenizer = _package("sacremoses").MosesTokenizer().tokenize
        case "toktok":
            found = _package("nltk.tokenize.toktok").ToktokTokenizer().tokenize
        case "revtok" | "subword":
            found = partial(_package("revtok").tokenize, decap=tokenizer == "subword")
        case _:
            raise ValueError(
                f"there is no tokenizer {tokenizer!r}\n"
                "hint: give a function, None, basic_english, spacy, moses, toktok, revtok or subword"
            )
    return found


# These two have the names by which torchtext's pickles refer to them.
def _basic_english_normalize(line: str) -> list[str]:
    return _native.basic_english(line)


def _spacy_tokenize(line: str, spacy: Any) -> list[str]:
    return [token.text for token in spacy.tokenizer(line)]


def _package(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        error.add_note(f"hint: this tokenizer needs `pip install {name.partition('.')[0]}`")
        raise


def _load_spacy(language: str) -> Any:
    spacy = _package("spacy")
    try:
        return spacy.load(language)
    except OSError:
        model = getattr(spacy.errors, "OLD_MODEL_SHORTCUTS", {}).get(language)
        if model is None:
            raise
        warnings.warn(f"spaCy has no model {language!r}, so {model!r} is tried", stacklevel=3)
        return spacy.load(model)


def ngrams_iterator(token_list: Sequence[str], ngrams: int) -> Iterator[str]:
    """The tokens, then all runs of 2, and so on up to `ngrams`, each joined by spaces."""
    yield from token_list
    for n in range(2, ngrams + 1):
        yield from map(" ".join, _runs(token_list, n))


def _runs(tokens: Sequence[str], n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[start:] for start in range(n)), strict=False)


def interleave_keys(a: int, b: int) -> int:
    """A sort key for two lengths: their 16 bits, taken in turn."""
    return int("".join(map(str.__add__, f"{a:016b}", f"{b:016b}")), 2)
