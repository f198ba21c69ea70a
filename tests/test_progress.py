"""What a terminal shows of the command line and of Python's long work, and how Ctrl-C ends that."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
import termios
import time

import pytest

import textmill
from textmill import _native, _ray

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


def script(call):
    return f"""
import signal, sys, time, textmill
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    textmill.{call}
except KeyboardInterrupt:
    sys.exit(42)
"""


def interrupt(terminal):
    """Presses Ctrl-C, and checks that the work ends and takes its line with it."""
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.process.wait(30) == 42
    lines = terminal.read_all().split("\r")
    assert lines[-2:] == [" " * (COLUMNS - 1), ""]
    assert all(len(line) < COLUMNS and "\x1b" not in line for line in lines)


def test_reading_shows_a_line_that_fits():
    with Terminal("-c", script("prepare('-')")) as terminal:
        terminal.read_until("Reading train", feeding=b"a b c d\n" * 20_000)
        interrupt(terminal)


@pytest.mark.parametrize("call", ["prepare('a.txt')", "load('a.txt')['train']", "vectors('a.txt')"])
def test_waiting_for_a_lock(call, cache, tmp_path):
    (tmp_path / "a.txt").write_text("a 1 2\n")
    (cache / "locks").mkdir()
    with open(cache / "locks/in-use", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Terminal("-c", script(call)) as terminal:
            terminal.read_until("Waiting for another process")
            interrupt(terminal)


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\na b c"])
def test_a_stalled_download(sent, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        (tmp_path / "tale.toml").write_text(
            f"name = 'tale'\n[[files]]\nname = 'tale.txt'\nsha256 = '{'0' * 64}'\n"
            f"urls = ['http://127.0.0.1:{server.getsockname()[1]}/tale.txt']\n"
            "[[splits]]\nname = 'train'\nfiles = ['tale.txt']\n"
        )
        online = {"TEXTMILL_OFFLINE": "0", "TEXTMILL_TIMEOUT": "999", "NO_PROXY": "127.0.0.1"}
        with Terminal("-c", script("fetch('tale.toml')"), **online) as terminal, server.accept()[0] as client:
            client.recv(1 << 16)
            client.sendall(sent)
            terminal.read_until("5 B of 9.00 kB" if sent else "Downloading tale.txt")
            interrupt(terminal)


def test_slow_work_is_quiet_without_a_terminal_and_quick_work_with_one():
    slow = script("prepare(time.sleep(0.1) or 'a b ' * 100_000 for _ in range(12))")
    with Terminal("-c", slow) as terminal:
        assert "Reading train" in terminal.read_all()
    piped = subprocess.run([sys.executable, "-c", slow], capture_output=True, check=True)
    assert piped.stdout + piped.stderr == b""
    textmill.prepare("sample")
    with Terminal("-c", script("prepare('sample')")) as terminal:
        assert terminal.read_all() == ""


def test_the_ray_driver_counts_the_parts_that_are_done(tmp_path):
    (tmp_path / "a.txt").write_text("a b c\n" * 30_000)
    assert _native.plan([(None, "a.txt")], {"out": "store", "part_size": 60_000})[0] == [0, 1, 2]
    counts = []
    for stage, parts in ("scan", [0, 2]), ("scan", [1]), ("merge", []), ("finish", [1]):
        _native.step("store", stage, parts, None)
        counts.append(_ray._count_results("store", stage))
    assert counts == [2, 3, 0, 1]
