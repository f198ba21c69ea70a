"""What `import torchtext` finds after `install()`. It gives each of our modules a second name."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class Alias(MetaPathFinder, Loader):
    """Answers for torchtext's submodules, so that none of ours is loaded twice."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith("torchtext.") else None

    def exec_module(self, module: ModuleType) -> None:
        left_out.refuse(module.__name__)
        sys.modules[module.__name__] = import_module(f"textmill.compat.{module.__name__}")


left_out = import_module("textmill.compat.torchtext._left_out")
sys.meta_path.insert(0, Alias())
sys.modules["torchtext"] = import_module("textmill.compat.torchtext")
