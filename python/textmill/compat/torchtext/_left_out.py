"""The names of torchtext that are left out, and what to use for each."""

from typing import NoReturn

_FIELD = (
    "the Field API went in torchtext 0.12; use torchtext.vocab with a DataLoader, "
    "or textmill.prepare(...)['train'].padded(batch_size)"
)
_SUBWORDS = "use textmill.prepare(..., tokenizer=...), or the `tokenizers` package"
_INSTEAD = {
    _FIELD: "legacy Field RawField LabelField NestedField ReversibleField SubwordField Example Batch Dataset "
    "TabularDataset Iterator BucketIterator BPTTIterator Pipeline TranslationDataset "
    "LanguageModelingDataset SequenceTaggingDataset",
    "it has no pretrained models; use the `transformers` package": "models",
    "use torch.nn.MultiheadAttention": "nn",
    "use the same names in torchtext.datasets, .vocab and .transforms": "experimental prototype",
    "use the `sentencepiece` package": "SentencePieceTokenizer generate_sp_model load_sp_model "
    "sentencepiece_numericalizer sentencepiece_tokenizer",
    _SUBWORDS: "BERTTokenizer CLIPTokenizer CharBPETokenizer GPT2BPETokenizer",
}


def refuse(path: str) -> None:
    """Raise an ImportError if the dotted name `path` is left out on purpose."""
    for instead, names in _INSTEAD.items():
        if path.rpartition(".")[2] in names.split():
            raise ImportError(f"textmill leaves out {path}\nhint: {instead}")


def missing(module: str, name: str) -> NoReturn:
    """Do the work of a module's `__getattr__`. `from ... import` would drop an AttributeError's message."""
    module = module.removeprefix("textmill.compat.")
    refuse(f"{module}.{name}")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
