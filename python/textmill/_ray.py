"""A planned job's steps as Ray tasks. Only the numbers of parts pass through the driver."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._progress import Line

# More tasks than cores even out their ends, but each loads the plan and the tokenizer and fills its caches.
MAX_TASKS_PER_CORE = 4
PARTS_PER_TASK = 16
REFRESH_SECONDS = 0.5


def _step(out: str, stage: str, parts: Sequence[int], threads: int | None) -> Exception | None:
    """An error is returned, so that the other tasks go on and it keeps its own type."""
    try:
        _native.step(out, stage, parts, threads)
    except (_native.Error, ValueError) as error:
        return error
    return None


def _count_results(out: str, stage: str) -> int:
    """How many parts the work folder holds as scanned, or as finished. A task tells only of its end."""
    store = Path(out).resolve()
    work = store.with_name(f".{store.name}.textmill-work")
    return len(list(work.glob("scan-*" if stage == "scan" else "shards-*")))


def run(out: str, scan: Sequence[int], finish: Sequence[int]) -> None:
    """Take every step before the commit, on the cluster that `ray.init()` finds or starts."""
    if not finish:
        _native.step(out, "merge", [], None)
        return
    try:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
    except ImportError as error:
        raise ImportError("the engine ray needs Ray\nhint: pip install 'textmill[ray]'") from error
    if not ray.is_initialized():
        ray.init()
    # A task that dies with its machine is run again however often: its finished parts are kept.
    task = ray.remote(num_cpus=1, max_retries=20)(_step)

    def wait(tasks: list[Any], describe: Callable[[], str]) -> None:
        line, start = Line(), time.monotonic()
        try:
            while ray.wait(tasks, num_returns=len(tasks), timeout=REFRESH_SECONDS)[1]:
                if width := line.width():
                    line.show(f"{describe()}, {time.monotonic() - start:.0f}s"[:width])
            errors = [error for error in ray.get(tasks) if error]
        except BaseException:
            for unfinished in tasks:
                ray.cancel(unfinished)
            raise
        finally:
            line.show("")
        for other in errors[1:10]:
            errors[0].add_note(str(other))
        if errors:
            raise errors[0]

    def over_parts(stage: str, verb: str, parts: Sequence[int]) -> None:
        cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
        per_core = min(max(len(parts) // (cores * PARTS_PER_TASK), 1), MAX_TASKS_PER_CORE)
        count = min(len(parts), cores * per_core)
        before = _count_results(out, stage)
        wait(
            [task.remote(out, stage, parts[first::count], 1) for first in range(count)],
            lambda: f"{verb} on Ray: {_count_results(out, stage) - before:,} of {len(parts):,} parts",
        )

    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    places = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
    wait(
        [task.options(scheduling_strategy=place, num_cpus=0).remote(out, "check", [], 1) for place in places],
        lambda: "Checking Ray's nodes",
    )
    over_parts("scan", "Reading", scan)
    wait([task.remote(out, "merge", [], None)], lambda: "Learning the vocabulary on Ray")
    over_parts("finish", "Writing", finish)


def prepare(sources: Sequence[tuple[str | None, object]], options: dict[str, object]) -> _native.Corpus:
    scan, finish = _native.plan(sources, options)
    out = os.path.abspath(str(options["out"]))
    run(out, scan, finish)
    corpus = _native.step(out, "commit", [], None)
    assert corpus is not None
    return corpus


def main() -> None:
    """Serve `textmill prepare --engine ray`, which sends the plan's summary and holds the pipe open."""
    planned = json.loads(sys.stdin.readline())

    def end_with_the_command() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=end_with_the_command, daemon=True).start()
    try:
        run(sys.argv[1], planned["scan"], planned["finish"])
    except (_native.Error, ValueError, ImportError) as error:
        sys.exit("\n".join([f"error: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        sys.exit(1)


if __name__ == "__main__":
    # Tasks are sent by their module's name, which must not be __main__.
    from textmill._ray import main as drive

    drive()
