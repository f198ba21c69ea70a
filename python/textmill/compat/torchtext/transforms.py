"""The transforms that need no model files, as PyTorch modules."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from .._shared import StrPath
from . import _torchtext, functional
from ._left_out import missing
from ._torch import Module, Tensor, torch
from .vocab import Vocab


class VocabTransform(Module):
    """Tokens to ids."""

    def __init__(self, vocab: Vocab) -> None:
        if not isinstance(vocab, Vocab):
            raise AssertionError(f"vocab must be a torchtext Vocab, not a {type(vocab).__name__}")
        super().__init__()
        self.vocab = vocab

    def forward(self, input: Any) -> Any:
        """The ids of a list of tokens, or of each list of a batch."""
        return functional._for_rows(self.vocab.lookup_indices, input, str)


class ToTensor(Module):
    """See `functional.to_tensor`."""

    def __init__(self, padding_value: int | None = None, dtype: Any = None) -> None:
        super().__init__()
        self.padding_value, self.dtype = padding_value, dtype or torch().long

    def forward(self, input: Any) -> Tensor:
        """The ids as a tensor."""
        return functional.to_tensor(input, self.padding_value, self.dtype)


class LabelToIndex(Module):
    """A label, or a list of them, to its place among `label_names` or the lines of `label_path`."""

    def __init__(
        self,
        label_names: list[str] | None = None,
        label_path: StrPath | None = None,
        sort_names: bool = False,
    ) -> None:
        if bool(label_names) == bool(label_path):
            raise AssertionError("give either label_names or label_path")
        super().__init__()
        lines = Path(label_path).read_text(encoding="utf-8-sig").split("\n") if label_path else []
        names = label_names or [name for name in map(str.strip, lines) if name]
        self._label_vocab = Vocab(_torchtext.Vocab(sorted(names) if sort_names else names, None))

    @property
    def label_names(self) -> list[str]:
        """The labels, in the order of their ids."""
        return self._label_vocab.get_itos()

    def forward(self, input: Any) -> Any:
        """The id of a label, or of each of a list."""
        try:
            return self._label_vocab[input] if isinstance(input, str) else self._label_vocab(input)
        except RuntimeError:
            labels = [input] if isinstance(input, str) else input
            unknown = next(label for label in labels if label not in self._label_vocab)
            raise RuntimeError(f"{unknown!r} is not among the label names") from None


class Truncate(Module):
    """See `functional.truncate`."""

    def __init__(self, max_seq_len: int) -> None:
        super().__init__()
        self.max_seq_len = max_seq_len

    def forward(self, input: Any) -> Any:
        """The start of each sequence."""
        return functional.truncate(input, self.max_seq_len)


class AddToken(Module):
    """See `functional.add_token`."""

    def __init__(self, token: int | str, begin: bool = True) -> None:
        super().__init__()
        self.token, self.begin = token, begin

    def forward(self, input: Any) -> Any:
        """Each sequence with the token added."""
        return functional.add_token(input, self.token, self.begin)


class PadTransform(Module):
    """Pads a tensor's last axis on the right to `max_length`, and never shortens it."""

    def __init__(self, max_length: int, pad_value: int) -> None:
        super().__init__()
        self.max_length, self.pad_value = max_length, pad_value

    def forward(self, x: Tensor) -> Tensor:
        """`x`, at least `max_length` wide."""
        lack = self.max_length - x.shape[-1]
        return torch().nn.functional.pad(x, (0, lack), value=self.pad_value) if lack > 0 else x


class StrToIntTransform(Module):
    """See `functional.str_to_int`."""

    def forward(self, input: Any) -> Any:
        """Each string as an integer."""
        return functional.str_to_int(input)


class RegexTokenizer(Module):
    """Makes each replacement in turn, then splits at spaces. Patterns are those of `re`, with `re.ASCII`."""

    def __init__(self, patterns_list: Iterable[tuple[str, str]]) -> None:
        super().__init__()
        self.steps = []
        for pattern, replacement in patterns_list:
            if re.search(r"\[:\^?[a-z]+:]", pattern):
                raise ValueError(f"Python's re has no POSIX classes, as in {pattern!r}: spell the class out")
            # To RE2 a reference has one digit, and \0 is the whole match.
            template = re.sub(r"\\([0-9\\])", lambda m: m[0] if m[1] == "\\" else rf"\g<{m[1]}>", replacement)
            self.steps.append((re.compile(pattern, re.ASCII), template))

    def forward(self, line: str) -> list[str]:
        """The tokens of `line`."""
        for pattern, template in self.steps:
            line = pattern.sub(template, line)
        return [token for token in line.split(" ") if token]


class Sequential(Module, torch().nn.Sequential):  # type: ignore[misc]
    """Applies transforms in order."""


class MaskTransform(Module):
    """Hides tokens for masked language modelling. Under one seed it draws what torchtext draws."""

    mask_mask_prob = 0.8
    rand_mask_prob = 0.1

    def __init__(
        self,
        vocab_len: int,
        mask_idx: int,
        bos_idx: int,
        pad_idx: int,
        mask_bos: bool = False,
        mask_prob: float = 0.15,
    ) -> None:
        super().__init__()
        self.vocab_len, self.mask_idx, self.bos_idx, self.pad_idx = vocab_len, mask_idx, bos_idx, pad_idx
        self.mask_bos, self.mask_prob = mask_bos, mask_prob

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The changed batch, the chosen tokens as they were, and the mask of their places."""
        rows, length = tokens.shape
        places = torch().stack([torch().randperm(length) for _ in range(rows)]).to(tokens.device)
        chosen = (places < int(length * self.mask_prob)) & (tokens != self.pad_idx)
        if not self.mask_bos:
            chosen &= tokens != self.bos_idx
        chosen[0, 0] |= ~chosen.any()
        draw = torch().rand_like(tokens, dtype=torch().float)
        others = torch().randint_like(tokens, high=self.vocab_len)
        changed = tokens.long().masked_fill(chosen & (draw >= 1 - self.mask_mask_prob), self.mask_idx)
        changed = torch().where(chosen & (draw < self.rand_mask_prob), others, changed)
        return changed, tokens[chosen], chosen.int()


def __getattr__(name: str) -> NoReturn:
    missing(__name__, name)
