"""One line of progress, in a terminal or a notebook. Anywhere else it shows nothing."""

import contextlib
import importlib
import os
import sys
from typing import Any

NOTEBOOK_WIDTH = 120


class Line:
    """Goes by `sys.stderr`, so that redirecting or capturing that silences it."""

    def __init__(self) -> None:
        self._stream = sys.stderr
        self._is_notebook = any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stderr).__mro__)
        self._output: Any = None
        self._text = ""

    def width(self) -> int:
        """The columns that a text may take; none where there is no screen."""
        if self._is_notebook:
            return NOTEBOOK_WIDTH
        try:
            # A terminal may wrap when its last column is written.
            return (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1
        except (AttributeError, OSError, ValueError):
            return 0

    def show(self, text: str) -> None:
        """Replace what is shown. The empty text clears it."""
        if text == self._text:
            return
        self._text = text
        if not self._is_notebook:
            # A terminal that has gone is no reason to stop the work.
            with contextlib.suppress(OSError, ValueError):
                self._stream.write(f"\r{' ' * self.width()}\r{text}")
                self._stream.flush()
        elif self._output is None:
            display = importlib.import_module("IPython.display").display
            self._output = display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._output.update({"text/plain": text}, raw=True)
