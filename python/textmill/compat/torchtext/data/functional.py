"""Small steps over lines and tokens."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NoReturn

from .._left_out import missing
from .._torch import Dataset


def custom_replace(replace_pattern: Iterable[tuple[str, str]]) -> Callable[[Iterable[str]], Iterator[str]]:
    """A function that makes these regular-expression replacements, in order, in each line."""
    steps = [(re.compile(pattern).sub, replacement) for pattern, replacement in replace_pattern]

    def replace(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            for substitute, replacement in steps:
                line = substitute(replacement, line)
            yield line

    return replace


def simple_space_split(iterator: Iterable[str]) -> Iterator[list[str]]:
    """Each line, split at whitespace."""
    return (line.split() for line in iterator)


def numericalize_tokens_from_iterator(
    vocab: Any, iterator: Iterable[Iterable[str]], removed_tokens: Container[str] | None = None
) -> Iterator[Iterator[int]]:
    """For each list of tokens, an iterator over the ids of those that are not removed."""
    removed = () if removed_tokens is None else removed_tokens
    return ((vocab[token] for token in tokens if token not in removed) for tokens in iterator)


# The steps by which text8 was made of enwik9, in their order.
_MARKUP = [
    ("<.*>", ""),
    *zip(["&amp;", "&lt;", "&gt;"], "&<>", strict=True),
    *((tag, "") for tag in ["<ref[^<]*</ref>", "<[^>]*>"]),
    (r"\[http:[^] ]*", "["),
    *((rf"\|{option}", "") for option in ["thumb", "left", "right", r"\d+px"]),
    (r"\[\[image:[^][]*\|", ""),
    (r"\[\[category:([^]|]*)[^]]*]]", r"[[\1]]"),
    (r"\[\[[-a-z]*:[^]]*]]", ""),
    (r"\[\[[^]|]*\|", "[["),
    *((brackets, "") for brackets in [r"\{\{[^}]*}}", r"\{[^}]*}", r"[][]"]),
    ("&[^;]*;", " "),
]
_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_SPELLING = {ord(str(digit)): f" {word} " for digit, word in enumerate(_DIGITS)}


def filter_wikipedia_xml(text_iterator: Iterable[str]) -> Iterator[str]:
    """Lines of a Wikipedia dump as lower-case words with digits spelled out. Blank lines and redirects go."""
    lines = (line for line in text_iterator if "#redirect" not in line and "#REDIRECT" not in line)
    for line in custom_replace(_MARKUP)(lines):
        if words := re.findall("[A-Za-z]+", line.translate(_SPELLING)):
            yield " ".join(words).lower()


class _Items(Dataset):
    def __init__(self, items: Iterable[Any]) -> None:
        self._data = list(items)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: Any) -> Any:
        return self._data[index]


def to_map_style_dataset(iter_data: Iterable[Any]) -> _Items:
    """All items, read at once, with a length and indexing."""
    return _Items(iter_data)


def __getattr__(name: str) -> NoReturn:
    missing(__name__, name)
