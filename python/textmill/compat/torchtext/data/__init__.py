"""Tokenizers, small steps over text, and BLEU."""

from typing import NoReturn

from .._left_out import missing
from .functional import (
    custom_replace,
    filter_wikipedia_xml,
    numericalize_tokens_from_iterator,
    simple_space_split,
    to_map_style_dataset,
)
from .metrics import bleu_score
from .utils import get_tokenizer, interleave_keys

__all__ = [
    "bleu_score",
    "custom_replace",
    "filter_wikipedia_xml",
    "get_tokenizer",
    "interleave_keys",
    "numericalize_tokens_from_iterator",
    "simple_space_split",
    "to_map_style_dataset",
]


def __getattr__(name: str) -> NoReturn:
    missing(__name__, name)
