"""A batcher's sequence of batches, its endless iterator, and `mix`. The engine decides every row."""

from __future__ import annotations

import importlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeVar, overload

from . import _native

Batch = TypeVar("Batch")
Framework = Literal["numpy", "torch", "jax", "mlx"]
Dtype = Literal["int64", "int32"]

FROM_NUMPY = {"torch": ("torch", "from_numpy"), "jax": ("jax.numpy", "asarray"), "mlx": ("mlx.core", "array")}
STATE_NUMBERS = ("epoch", "position", "step_size", "batch_size", "world_size")


class LeftOut(NamedTuple):
    """What an epoch leaves out, over all ranks."""

    rows: int
    """Windows, records or packed rows that would not fill a last step. Shuffling varies them by epoch."""
    tokens: int
    """Tokens that lie in no row of `windows` or `bptt`."""


class Call(NamedTuple):
    """How a batcher was made, which is all that its pickle holds."""

    batcher: str
    source: Any
    options: dict[str, Any]
    framework: Framework
    dtype: Dtype

    def run(self) -> _native.Batches:
        if self.batcher == "mix":
            sources = [(batches._native, weight) for batches, weight in self.source]
            return _native.Batches.mix(sources, self.options, self.dtype == "int32")
        return _native.Batches.of(self.source._native, self.batcher, self.options, self.dtype == "int32")


class Batches(Sequence[Batch]):
    """One rank's batches for one epoch. Any can be had at once, and a slice builds none until read."""

    def __init__(
        self, call: Call, epoch: int = 0, steps: range | None = None, native: _native.Batches | None = None
    ) -> None:
        self._convert = converter(call.framework)
        self._call, self._epoch = call, epoch
        self._native = (call.run() if native is None else native).epoch(epoch)
        self._steps = range(len(self._native)) if steps is None else steps

    def epoch(self, epoch: int) -> Batches[Batch]:
        """The same batcher at another epoch. A new batcher is at epoch 0."""
        return Batches(self._call, whole("epoch", epoch), self._steps, self._native)

    def repeat(self) -> Repeat[Batch]:
        """An endless iterator over this epoch and every later one."""
        return Repeat(self._unsliced("repeat"))

    @property
    def left_out(self) -> LeftOut:
        """What this epoch leaves out, over all ranks."""
        return LeftOut(*self._native.left_out())

    def _unsliced(self, action: str) -> Batches[Batch]:
        if self._steps != range(len(self._native)):
            raise ValueError(f"cannot {action} a slice of an epoch\nhint: {action} the whole batcher")
        return self

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Batch: ...
    @overload
    def __getitem__(self, index: slice) -> Batches[Batch]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return Batches(self._call, self._epoch, self._steps[index], self._native)
        try:
            step = self._steps[index]
        except IndexError:
            raise IndexError(f"there is no step {index} among {len(self)}") from None
        batch = self._native.get(step)
        return self._convert(batch) if self._convert else batch

    def __iter__(self) -> Iterator[Batch]:
        batches = map(self._native.get, self._steps)
        return map(self._convert, batches) if self._convert else batches

    def __reduce__(self) -> tuple[object, ...]:
        return Batches, (self._call, self._epoch, self._steps)

    def __repr__(self) -> str:
        rows, tokens = self.left_out
        left_out = f"{rows:,} rows and {tokens:,} tokens" if rows or tokens else "nothing"
        place = f"epoch {self._epoch}, {len(self):,} steps"
        return f"<Batches of {self._call.batcher}: {place}, {left_out} left out>"


class Repeat(Iterator[Batch]):
    """One rank's batches, epoch after epoch without end. It pickles with its place."""

    def __init__(self, batches: Batches[Batch]) -> None:
        self._batches = batches
        self._native = batches._native.repeat()

    def __next__(self) -> Batch:
        convert = self._batches._convert
        batch: Batch = convert(self._native.next()) if convert else self._native.next()
        return batch

    def state_dict(self) -> dict[str, Any]:
        """A fingerprint and five numbers, the same on every rank."""
        fingerprint, numbers = self._native.state()
        return {"fingerprint": fingerprint, **dict(zip(STATE_NUMBERS, numbers, strict=True))}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from the `state` of any rank and world size. Other data or options are refused."""
        if missing := [key for key in ("fingerprint", *STATE_NUMBERS) if key not in state]:
            raise ValueError(f"the state has no {missing[0]!r}\nhint: pass what state_dict() returned")
        self._native.load_state(state["fingerprint"], [whole(key, state[key]) for key in STATE_NUMBERS])

    __setstate__ = load_state_dict

    def __reduce__(self) -> tuple[object, ...]:
        return Repeat, (self._batches,), self.state_dict()


def mix(
    sources: Iterable[tuple[Batches[Batch], float]],
    *,
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    framework: Framework | None = None,
    dtype: Dtype | None = None,
) -> Batches[Batch]:
    """Batches whose rows come from `sources`, pairs of a batcher and a weight, in proportion to the weights.

    The sources are `windows`, `packed` or `padded` by rows, alike in shape and vocabulary. The mix takes the
    rank, so they need none. `framework` and `dtype` are the first source's by default.
    """
    pairs = []
    for source in sources:
        if not (isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[0], Batches)):
            raise TypeError(f"mix takes pairs of a batcher and its weight, not {source!r}")
        pairs.append((source[0]._unsliced("mix"), source[1]))
    if pairs:
        framework, dtype = framework or pairs[0][0]._call.framework, dtype or pairs[0][0]._call.dtype
    return batcher(
        "mix", pairs, None, None, {"seed": seed}, rank, world_size, framework or "numpy", dtype or "int64"
    )


def batcher(
    name: str,
    source: Any,
    batch_size: int | None,
    length: int | None,
    own: dict[str, Any],
    rank: int | None,
    world_size: int | None,
    framework: Framework,
    dtype: Dtype,
) -> Batches[Any]:
    """The batcher called `name`, with its `own` options. For `padded`, `length` is `max_tokens`."""
    options = {"batch_size": batch_size, "max_tokens" if name == "padded" else "length": length, **own}
    options |= {"rank": rank, "world_size": world_size}
    for key in ("batch_size", "length", "max_tokens", "stride", "seed", "rank", "world_size"):
        if options.get(key) is not None:
            options[key] = whole(key, options[key])
    if dtype not in ("int64", "int32"):
        raise ValueError(f"dtype is {dtype!r}\nhint: pass 'int64' or 'int32'")
    return Batches(Call(name, source, options, framework, dtype))


def whole(name: str, value: Any) -> int:
    """`value` as a number that the engine can hold."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if not 0 <= (number := operator.index(value)) < 1 << 64:
        least = 0 if name in ("seed", "rank", "epoch", "position") else 1
        raise ValueError(f"{name} is {number}\nhint: pass a number from {least} to 2**64 - 1")
    return number


def converter(framework: Framework) -> Callable[[Any], Any] | None:
    """What turns a batch of NumPy arrays into the framework's, which is imported only now."""
    if framework == "numpy":
        return None
    if framework not in FROM_NUMPY:
        raise ValueError(f"there is no framework {framework!r}\nhint: pass 'numpy', 'torch', 'jax' or 'mlx'")
    module, function = FROM_NUMPY[framework]
    from_numpy = getattr(importlib.import_module(module), function)

    def convert(batch: Any) -> Any:
        if isinstance(batch, dict):
            return {name: from_numpy(array) for name, array in batch.items()}
        return tuple(map(from_numpy, batch))

    return convert
