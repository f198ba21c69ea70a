"""JAX and MLX. Their threads do not survive a fork, so this file is named to run after the others."""

import importlib.util

import numpy as np
import pytest

import textmill
from test_batches import arrays, every_batcher, plain


@pytest.fixture
def lines():
    return textmill.prepare([" ".join("abcdefg"[: 1 + line % 7]) for line in range(30)])["train"]


@every_batcher
def test_jax(make, lines):
    import jax

    for ours, numpys in zip(make(lines, framework="jax")[:3], make(lines)[:3], strict=True):
        assert all(isinstance(array, jax.Array) for array in arrays(ours))
        assert plain(ours) == plain(numpys)
    assert [a.tolist() for a in jax.tree.leaves(jax.jit(lambda batch: batch)(ours))] == [
        a.tolist() for a in jax.tree.leaves(numpys)
    ]


@every_batcher
@pytest.mark.skipif(not importlib.util.find_spec("mlx"), reason="MLX has no build for this platform")
def test_mlx(make, lines):
    import mlx.core as mx

    for ours, numpys in zip(make(lines, framework="mlx")[:3], make(lines)[:3], strict=True):
        assert all(isinstance(array, mx.array) for array in arrays(ours))
        assert plain(ours) == plain(numpys)
        assert [np.array(array).dtype for array in arrays(ours)] == [array.dtype for array in arrays(numpys)]
