"""The batchers of a split. docs/batches.md describes them."""

from __future__ import annotations

from typing import Any

from ._batches import Batches, Dtype, Framework, batcher


class Batchers:
    """The part of `Split` that makes batches.

    `batch_size` is per rank. `rank` and `world_size` are needed where several processes share the batches.
    Arrays are the `framework`'s, fresh and writable, with ids of type `dtype`.
    """

    def windows(
        self,
        batch_size: int,
        length: int,
        *,
        stride: int | None = None,
        seed: int = 0,
        shuffle: bool = True,
        rank: int | None = None,
        world_size: int | None = None,
        framework: Framework = "numpy",
        dtype: Dtype = "int64",
    ) -> Batches[tuple[Any, Any]]:
        """Shuffled `(inputs, targets)` of running text. Windows start `stride` apart, by default `length`."""
        own = {"stride": stride, "seed": seed, "shuffle": shuffle}
        return batcher("windows", self, batch_size, length, own, rank, world_size, framework, dtype)

    def bptt(
        self,
        batch_size: int,
        length: int,
        *,
        time_major: bool = False,
        drop_last: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        framework: Framework = "numpy",
        dtype: Dtype = "int64",
    ) -> Batches[tuple[Any, Any]]:
        """`(inputs, targets)` in which each row continues in the next batch.

        With `time_major` they are `(length, batch_size)`, and by default a shorter last batch is kept.
        """
        own = {"time_major": time_major, "drop_last": drop_last}
        return batcher("bptt", self, batch_size, length, own, rank, world_size, framework, dtype)

    def eval_windows(
        self,
        batch_size: int,
        length: int,
        *,
        stride: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        framework: Framework = "numpy",
        dtype: Dtype = "int64",
    ) -> Batches[tuple[Any, Any, Any]]:
        """`(inputs, targets, mask)` that score every token after the first exactly once.

        With a `stride` below `length`, the rest of each window is context.
        """
        own = {"stride": stride}
        return batcher("eval_windows", self, batch_size, length, own, rank, world_size, framework, dtype)

    def padded(
        self,
        batch_size: int | None = None,
        *,
        max_tokens: int | None = None,
        seed: int = 0,
        shuffle: bool = True,
        bucket: bool | None = None,
        drop_last: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        framework: Framework = "numpy",
        dtype: Dtype = "int64",
    ) -> Batches[dict[str, Any]]:
        """A record a row: `batch_size` of them, or as many as fit `max_tokens` with their padding.

        `bucket` puts records of like length together; it is on when shuffling or given `max_tokens`.
        `drop_last` leaves out a last step that is not full; it is on when shuffling `train`.
        """
        if (batch_size is None) == (max_tokens is None):
            raise ValueError("padded needs one size\nhint: pass either batch_size or max_tokens")
        own = {"seed": seed, "shuffle": shuffle, "bucket": bucket, "drop_last": drop_last}
        return batcher("padded", self, batch_size, max_tokens, own, rank, world_size, framework, dtype)

    def packed(
        self,
        batch_size: int,
        length: int,
        *,
        seed: int = 0,
        shuffle: bool = True,
        drop_last: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        framework: Framework = "numpy",
        dtype: Dtype = "int64",
    ) -> Batches[dict[str, Any]]:
        """Whole records packed into rows of `length`, with their boundaries. Only a longer record is cut.

        `drop_last` leaves out a last step that is not full; it is on when shuffling `train`.
        """
        own = {"seed": seed, "shuffle": shuffle, "drop_last": drop_last}
        return batcher("packed", self, batch_size, length, own, rank, world_size, framework, dtype)
