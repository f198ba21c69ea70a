"""Text in, training batches out.

`prepare` turns a corpus's name, your files or an iterable into a store of token ids, and `open` maps a store.
`load` gives the records themselves.

NumPy is imported when the first array is made, so that the command line starts without it.
"""

from ._batches import Batches, LeftOut, Repeat, mix
from ._corpus import Corpus, open
from ._export import ExportFormat, ExportOptions, ExportWarning
from ._native import VERSION as __version__
from ._native import DownloadError, Error, InputError, StoreError
from ._options import Options, ReadOptions
from ._prepare import catalog, fetch, prepare
from ._records import Column, Data, Records, load
from ._split import Split, Tokens
from ._stats import Stats
from ._vectors import Table, Vectors, vectors
from ._vocab import Vocab

__all__ = [
    "Batches",
    "Column",
    "Corpus",
    "Data",
    "DownloadError",
    "Error",
    "ExportFormat",
    "ExportOptions",
    "ExportWarning",
    "InputError",
    "LeftOut",
    "Options",
    "ReadOptions",
    "Records",
    "Repeat",
    "Split",
    "Stats",
    "StoreError",
    "Table",
    "Tokens",
    "Vectors",
    "Vocab",
    "__version__",
    "catalog",
    "fetch",
    "load",
    "mix",
    "open",
    "prepare",
    "vectors",
]
