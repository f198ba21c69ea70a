"""torchtext 0.18 on textmill. Its submodules are imported when first used, and only some need PyTorch."""

from importlib import import_module
from types import ModuleType

from ._left_out import missing

__version__ = "0.18.0"
_SUBMODULES = ("data", "datasets", "functional", "transforms", "utils", "vocab")


def disable_torchtext_deprecation_warning() -> None:
    """Do nothing, since there is no such warning."""


def __getattr__(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}") if name in _SUBMODULES else missing(__name__, name)
