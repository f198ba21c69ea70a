"""What a terminal shows of the command line and of Python's long work, and Ctrl-C typed there."""

import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

import pytest

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
COLUMNS = 60


class Terminal:
    """Python with these arguments, writing to a pseudo-terminal. Its input is a pipe."""

    def __init__(self, *args, **env):
        self.screen, device = pty.openpty()
        termios.tcsetwinsize(device, (24, COLUMNS))
        plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
        self.process = subprocess.Popen(
            [sys.executable, *args],
            env={**plain, "TERM": "xterm", **env},
            stdin=subprocess.PIPE,
            stdout=device,
            stderr=device,
            bufsize=0,
        )
        os.close(device)
        self.shown = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
        os.close(self.screen)

    def read_until(self, text, feeding=b""):
        deadline = time.monotonic() + 60
        while text.encode() not in self.shown:
            assert time.monotonic() < deadline, self.shown
            self.process.stdin.write(feeding)
            if select.select([self.screen], [], [], 0.05)[0]:
                self.shown += os.read(self.screen, 1 << 16)

    def read_all(self):
        self.process.stdin.close()
        # Linux tells of the end with an error.
        with contextlib.suppress(OSError):
            while select.select([self.screen], [], [], 60)[0] and (more := os.read(self.screen, 1 << 16)):
                self.shown += more
        self.process.wait(60)
        return self.shown.decode()


@pytest.mark.parametrize("args", ["--help", "prepare --help", "prepare --nonesuch", "info nothing"])
def test_no_color_takes_the_colour_from_help_and_errors(args):
    with Terminal("-m", "textmill", *args.split()) as terminal:
        coloured = terminal.read_all()
    with Terminal("-m", "textmill", *args.split(), NO_COLOR="1") as terminal:
        assert terminal.read_all() == COLOUR.sub("", coloured) != coloured


def test_the_bar_is_drawn_without_colour():
    with Terminal("-m", "textmill", "prepare", "-", NO_COLOR="1") as terminal:
        terminal.read_until("Reading train", feeding=b"a b c d\n" * 20_000)
        shown = terminal.read_all()
    assert "Fingerprint" in shown
    assert not COLOUR.search(shown)
