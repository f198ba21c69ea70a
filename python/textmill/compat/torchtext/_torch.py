"""PyTorch, which only the names that deal in tensors need."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NoReturn

Tensor = Any

if TYPE_CHECKING or find_spec("torch") is None:

    class Base:
        """What is used of `torch.nn.Module`."""

        _forward_hooks = _forward_pre_hooks = ()
        forward: Any

        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            return self.forward(*args, **kwargs)

    class Dataset:
        """Stands for `torch.utils.data.Dataset`."""

else:
    from torch.nn import Module as Base
    from torch.utils.data import Dataset

__all__ = ["Dataset", "Module", "Tensor", "torch"]


def torch() -> Any:
    """The module `torch`."""
    return import_module("torch")


class Module(Base):
    """A `torch.nn.Module` that says why it cannot be scripted."""

    is_jitable = False

    def __prepare_scriptable__(self) -> NoReturn:
        raise NotImplementedError(
            f"textmill leaves out TorchScript, so {type(self).__name__} cannot be scripted\n"
            "hint: script the model alone, and keep the text's steps in Python; torch.save stores them"
        )
