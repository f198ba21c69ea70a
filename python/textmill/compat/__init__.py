"""Stand-ins for the loaders that textmill replaces, with their names, signatures and results."""

import sys
from pathlib import Path

__all__ = ["install"]


def install() -> None:
    """Make `import torchtext` give `textmill.compat.torchtext`, here and in `multiprocessing` workers."""
    loaded = sys.modules.get("torchtext")
    if loaded is not None and loaded.__name__ != f"{__name__}.torchtext":
        raise RuntimeError("another torchtext is already imported\nhint: restart, and call install() first")
    if loaded is None:
        # A real torchtext that failed at import leaves some of its modules behind.
        for name in [name for name in sys.modules if name.startswith("torchtext.")]:
            del sys.modules[name]
    # A spawned worker inherits sys.path, but no import hook.
    shadow = str(Path(__file__).with_name("_shadow"))
    sys.path[:] = [shadow, *(entry for entry in sys.path if entry != shadow)]
