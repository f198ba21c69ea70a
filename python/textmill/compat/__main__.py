"""`python -m textmill.compat script.py` runs a script in which `import torchtext` gives textmill's."""

import argparse
import os
import runpy
import sys

from . import install


def main() -> None:
    """Run the script or module that the command line names, as Python itself would."""
    parser = argparse.ArgumentParser(prog="python -m textmill.compat", description=__doc__)
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the script, and its arguments")
    given = parser.parse_args()
    if not given.command:
        parser.error("name a script to run")
    sys.argv[:] = given.command
    target = sys.argv[0]
    if given.is_module:
        install()
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    if not os.path.exists(target):
        parser.error(f"there is no file {target!r}")
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    install()
    runpy.run_path(os.path.abspath(target), run_name="__main__")


if __name__ == "__main__":
    main()
