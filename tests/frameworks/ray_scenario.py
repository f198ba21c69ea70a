"""Jobs on a real Ray cluster. test_ray.py runs this in a network namespace that has loopback alone."""

import contextlib
import filecmp
import os
import pty
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import isolated_ray

import textmill

OPTIONS = {"part_size": 400_000, "min_count": 2, "valid_fraction": 0.1}
FLAGS = ["--part-size=400000", "--min-count=2", "--valid-fraction=0.1"]


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def busy_workers(out):
    """The processes that are writing a part for `out`."""

    def is_busy(process):
        try:
            return any(f".{out}.textmill-work/unfinished" in os.readlink(fd) for fd in process.glob("fd/*"))
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if is_busy(process)]


def assert_equals_local(out):
    files = [path.relative_to("local") for path in Path("local").rglob("*.*")]
    assert len(files) > 20
    assert len(list(Path(out).rglob("*.*"))) == len(files)
    assert all(filecmp.cmp("local" / path, out / path, shallow=False) for path in files)
    assert not Path(f".{out}.textmill-work").exists()


def a_worker_is_killed():
    killed = []

    def kill():
        killed.append(wait_for(lambda: [pid for pid in busy_workers("worker") if pid != os.getpid()])[0])
        os.kill(killed[0], signal.SIGKILL)

    threading.Thread(target=kill, daemon=True).start()
    textmill.prepare("shards", engine="ray", out="worker", **OPTIONS)
    assert killed
    assert_equals_local("worker")


def the_driver_is_killed():
    command = [sys.executable, "-m", "textmill", "prepare", "shards", *FLAGS, "--engine=ray", "--out=driver"]
    driver = subprocess.Popen(command)
    kept = wait_for(lambda: list(Path(".driver.textmill-work").glob("shards-*/train/*.ids.npy")))[0]
    os.link(kept, "kept")
    driver.kill()
    assert driver.wait() == -signal.SIGKILL
    subprocess.run(command, check=True)
    assert any(path.samefile("kept") for path in Path("driver/train").iterdir())
    assert_equals_local("driver")


def ctrl_c_is_pressed():
    import ray

    # While every core is taken, the job stands at its first step.
    taken = ray.util.placement_group([{"CPU": 2}])
    ray.get(taken.ready())
    screen, device = pty.openpty()
    shown = bytearray()

    def press():
        wait_for(lambda: shown.extend(os.read(screen, 1 << 16)) or b"Reading on Ray: 0 of 8 parts" in shown)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
    with open(device, "w") as tty, contextlib.redirect_stderr(tty), contextlib.suppress(KeyboardInterrupt):
        textmill.prepare("shards", engine="ray", out="stopped", **OPTIONS)
    assert not Path("stopped").exists()
    ray.util.remove_placement_group(taken)
    textmill.prepare("shards", engine="ray", out="stopped", **OPTIONS)
    assert_equals_local("stopped")


def a_shard_is_broken():
    with open("shards/3.txt", "ab") as shard:
        shard.write(b"\xff\n")
    message = ""
    try:
        textmill.prepare("shards", engine="ray", out="broken", **OPTIONS)
    except textmill.InputError as error:
        message = str(error)
    assert "3.txt, line 8001" in message
    assert not Path("broken").exists()
    textmill.prepare("shards", engine="ray", out="broken", exclude="3.txt", **OPTIONS).verify()


Path("shards").mkdir()
words = random.Random(0)
for number in range(8):
    lines = (" ".join(f"w{int(words.paretovariate(0.4))}" for _ in range(12)) for _ in range(8000))
    Path(f"shards/{number}.txt").write_text("\n".join(lines) + "\n")
textmill.prepare("shards", out="local", **OPTIONS)

with isolated_ray.cluster(cores=2):
    for scenario in a_worker_is_killed, the_driver_is_killed, ctrl_c_is_pressed, a_shard_is_broken:
        scenario()
        print("passed:", scenario.__name__, flush=True)
