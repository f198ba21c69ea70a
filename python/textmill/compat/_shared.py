"""What the stand-ins share: files that the originals left behind, word lists and errors."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import textmill

StrPath: TypeAlias = str | PathLike[str]


def adopt(name: str, local: Path) -> bool:
    """Take the published files of the corpus `name` from `local`, and say whether it had any."""
    if not local.exists():
        return False
    try:
        textmill.fetch(name, from_=local)
    except textmill.InputError:
        return False
    return True


@contextmanager
def word_list(words: Sequence[str]) -> Iterator[Path]:
    """A file for `vocab=` in which a word's id is its last place in `words`."""
    last = {word: id for id, word in enumerate(words) if word}
    # The places left over get tokens that no text can give.
    tokens = [word if last.get(word) == id else f" {id}" for id, word in enumerate(words)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "vocab.json")
        path.write_text(json.dumps(tokens))
        yield path


@contextmanager
def unknown_as_key_error() -> Iterator[None]:
    """Raise what the originals do for a word outside a closed vocabulary."""
    try:
        yield
    except textmill.InputError as error:
        if "not in the vocabulary" not in str(error):
            raise
        raise KeyError(str(error).partition("\n")[0]) from None
