"""A Ray cluster that can reach nothing but this machine."""

import contextlib
import os
import socket
import tempfile
from pathlib import Path

# Runs the command after it in a network namespace that has loopback alone.
ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@contextlib.contextmanager
def cluster(cores):
    """Starts Ray, and lets child processes find it. This process must have been started with ISOLATED."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must not see a network"
    # Ray's sockets need a short path.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        socket.create_server(("127.0.0.1", 0)) as sink,
    ):
        # Without these, Ray asks cloud metadata addresses about the machine and reports its use.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.update(
            HOME=folder,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL=f"http://127.0.0.1:{sink.getsockname()[1]}",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        )
        import ray

        started = ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=cores,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=100 << 20,
            _temp_dir=folder,
        )
        os.environ["RAY_ADDRESS"] = started.address_info["gcs_address"]
        try:
            yield
        finally:
            ray.shutdown()
