"""Text in, training batches out.

`prepare` turns a corpus's name, your files or an iterable into a store of token ids, and `open` maps a store.

NumPy is imported when the first array is made, so that the command line starts without it.
"""

from ._batches import Batches, LeftOut, Repeat, mix
from ._corpus import Corpus, open
from ._native import VERSION as __version__
from ._native import DownloadError, Error, InputError, StoreError
from ._options import Options
from ._prepare import catalog, fetch, prepare
from ._split import Split, Tokens
from ._vocab import Vocab

__all__ = [
    "Batches",
    "Corpus",
    "DownloadError",
    "Error",
    "InputError",
    "LeftOut",
    "Options",
    "Repeat",
    "Split",
    "StoreError",
    "Tokens",
    "Vocab",
    "__version__",
    "catalog",
    "fetch",
    "mix",
    "open",
    "prepare",
]
