"""BLEU."""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from functools import reduce

from .utils import _runs


def bleu_score(
    candidate_corpus: Sequence[Sequence[str]],
    references_corpus: Sequence[Sequence[Sequence[str]]],
    max_n: int = 4,
    weights: Sequence[float] = (0.25, 0.25, 0.25, 0.25),
) -> float:
    """Corpus BLEU from 0 to 1, with no smoothing. Each candidate has a list of references."""
    if max_n < 1 or len(weights) != max_n:
        raise AssertionError(f"max_n={max_n} needs as many weights, at least one, but has {len(weights)}")
    if len(candidate_corpus) != len(references_corpus):
        raise AssertionError(
            f"there are {len(candidate_corpus)} candidates but {len(references_corpus)} lists of references"
        )
    matched, total, reference_length = [0] * max_n, [0] * max_n, 0
    for candidate, references in zip(candidate_corpus, references_corpus, strict=True):
        reference_length += min((len(other) for other in references), key=lambda n: abs(n - len(candidate)))
        for order in range(max_n):
            own, *others = (Counter(_runs(tokens, order + 1)) for tokens in (candidate, *references))
            matched[order] += (own & reduce(operator.or_, others)).total()
            total[order] += own.total()
    if not all(matched):
        return 0.0
    precision = sum(w * math.log(m / t) for w, m, t in zip(weights, matched, total, strict=True))
    return math.exp(precision + min(1 - reference_length / total[0], 0))
