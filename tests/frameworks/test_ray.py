import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from isolated_ray import ISOLATED


def test_ray_gives_the_local_store_whatever_is_killed():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("Ray is started only in a network namespace, which needs unshare and ip")
    scenario = [sys.executable, Path(__file__).with_name("ray_scenario.py")]
    done = subprocess.run([*ISOLATED, *scenario], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passed:") == 4
