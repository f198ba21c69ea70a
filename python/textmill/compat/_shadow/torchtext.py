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
        ours = import_module(f"textmill.compat.{module.__name__}").__name__
        # Its submodules too: importing `vocab.vocab` later would put it in place of the function `vocab`.
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{ours}.")]:
            sys.modules[name.removeprefix("textmill.compat.")] = sys.modules[name]


left_out = import_module("textmill.compat.torchtext._left_out")
sys.meta_path.insert(0, Alias())
sys.modules["torchtext"] = import_module("textmill.compat.torchtext")
# Lets torch.load take a saved vocabulary after a bare `import torchtext`.
import_module("torchtext.vocab")
