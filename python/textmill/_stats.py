"""What is in a store."""

from __future__ import annotations

import os
from typing import Any

from . import _native


class Stats(dict[str, Any]):
    """What `textmill stats --json` gives. It prints as tables, and a notebook shows it as a page."""

    def __init__(self, native: _native.Corpus) -> None:
        import json

        figures, self._text, self._page, self._fragment = native.stats()
        super().__init__(json.loads(figures))

    @property
    def signature(self) -> str:
        """One line for a paper: the corpus, the options, the token counts and the fingerprint."""
        return str(self["signature"])

    def to_html(self) -> str:
        """The page, which needs no other file."""
        return self._page

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write the page to `path`."""
        _native.save_page(self._page, path)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return self._fragment
