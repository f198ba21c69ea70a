"""The data modules of fairseq, Megatron and Tensor2Tensor, from their published packages.

`scripts/test --all` unpacks those without their dependencies. Their packages are left empty, so that only the
modules named here run. The heavy modules that those import, and do not use to read or write, are mocks.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

FOLDER = Path(sys.prefix) / "trainers"


def load(module, **mocks):
    parts = module.split(".")
    for depth in range(1, len(parts)):
        package = sys.modules.setdefault(".".join(parts[:depth]), ModuleType(".".join(parts[:depth])))
        package.__path__ = [str(FOLDER.joinpath(*parts[:depth]))]
        package.FairseqDataset = object
    sys.modules.update(mocks)
    try:
        return importlib.import_module(module)
    finally:
        for name in mocks:
            del sys.modules[name]


def mocked(*names):
    return {name: MagicMock() for name in names}


fairseq_data = load(
    "fairseq.data.indexed_dataset",
    **mocked("fairseq.dataclass.constants", "fairseq.data.fasta_dataset", "fairseq.data.huffman"),
)
Dictionary = load("fairseq.data.dictionary").Dictionary
infer_language_pair = load("fairseq.data.data_utils").infer_language_pair
megatron_data = load("megatron.core.datasets.indexed_dataset", **mocked("megatron.core.utils"))

_tensorflow = MagicMock()
_tensorflow.compat.v1.gfile = SimpleNamespace(Open=lambda name: open(name, encoding="utf-8", newline="\n"))  # noqa: SIM115
TokenTextEncoder = load(
    "tensor2tensor.data_generators.text_encoder",
    **mocked("tensor2tensor.data_generators.tokenizer", "tensorflow.compat", "tensorflow.compat.v1"),
    tensorflow=_tensorflow,
).TokenTextEncoder
