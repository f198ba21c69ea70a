"""What the benchmarks share: their inputs, timing whole processes, and reading ids back."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
WORK = Path(os.environ.get("TEXTMILL_BENCH", ROOT / "target" / "bench"))
CLI = ROOT / "target" / "release" / "textmill"
CACHE = WORK / "cache"
STORE = WORK / "store"
WIKITEXT = SHARED / "data" / "wikitext-2" / "wiki.train.tokens"

Command = Sequence[str | Path]

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_mb:.0f} MB"


def measure(command: Command, runs: int, before: Callable[[], None] = lambda: None) -> Timing:
    """The fastest of `runs` whole processes, with the highest peak memory of any."""
    environment = {**os.environ, "TEXTMILL_CACHE": str(CACHE), "TEXTMILL_OFFLINE": "1"}
    timings = []
    for _ in range(runs):
        before()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _METER, *map(str, command)],
            env=environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        output, _, figures = done.stdout.rstrip().rpartition("\n")
        timings.append((*map(float, figures.split()), output))
    seconds, cpu_seconds, _, output = min(timings)
    return Timing(seconds, cpu_seconds, max(timing[2] for timing in timings) / 1e6, output)


def start_cold() -> None:
    for folder in CACHE, STORE:
        shutil.rmtree(folder, ignore_errors=True)


def prepare(*arguments: str | Path, runs: int = 5) -> Timing:
    """Times `textmill prepare` with a cold cache, and leaves its store in STORE."""
    return measure([CLI, "prepare", *arguments, "--out", STORE, "--json"], runs, start_cold)


def stored_ids(column: str = "text") -> npt.NDArray[np.integer]:
    return np.concatenate([np.load(path) for path in sorted(STORE.glob(f"train/{column}-*.ids.npy"))])


def fingerprint(timing: Timing) -> str:
    return json.loads(timing.output)["fingerprint"]


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"wrong result: {what}")


def built(name: str, build: Callable[[Path], object]) -> Path:
    """An input in WORK, made once."""
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        build(partial)
        partial.rename(path)
    return path


def repeated(name: str, source: Path, times: int) -> Path:
    def build(path: Path) -> None:
        content = source.read_bytes()
        with path.open("wb") as file:
            file.writelines(content for _ in range(times))

    return built(name, build)


def prose() -> Path:
    """540 MB of English with a small vocabulary."""
    return repeated("prose.txt", WIKITEXT, 50)


def mixed() -> Path:
    """200 MB of text in ten languages, as corpus.txt and corpus.jsonl in a folder. It needs apt-get."""
    maker = SHARED / "bench" / "make-corpus"
    return built("mixed", lambda path: subprocess.run([sys.executable, maker, path], check=True))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))
