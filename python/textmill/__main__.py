"""The `textmill` command, which is also `python -m textmill`."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Run the command line, and return its exit code."""
    # The command handles Ctrl-C itself. Python's handler would add a traceback once it returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("TEXTMILL_PYTHON", sys.executable)
    return _native.main(["textmill", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
