"""Progress and the stop button, in a real Jupyter kernel."""

import os

import pytest
from jupyter_client import KernelManager


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    manager = KernelManager(transport="ipc", ip="kernel", connection_file="kernel.json")
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(120)
        yield manager, client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_cell_shows_one_line_until_it_is_interrupted(kernel):
    manager, client = kernel
    shown = []

    def watch(message):
        if message["msg_type"] in ("display_data", "update_display_data", "stream"):
            shown.append(message)
            if len(shown) == 2:
                manager.interrupt_kernel()

    def run(cell):
        return client.execute_interactive(cell, output_hook=watch, timeout=60)["content"]

    assert run("import itertools, textmill; textmill.catalog()")["status"] == "ok"
    assert run("textmill.prepare(itertools.repeat('a b c'), out='store')")["ename"] == "KeyboardInterrupt"
    assert [message["msg_type"] for message in shown[:2]] == ["display_data", "update_display_data"]
    assert len({message["content"]["transient"]["display_id"] for message in shown}) == 1
    texts = [message["content"]["data"]["text/plain"] for message in shown]
    assert texts[0].startswith("Reading train")
    assert texts[-1] == ""
    assert not [name for name in os.listdir() if "store" in name or "textmill" in name]
    assert run("assert len(textmill.prepare('sample').vocab) > 0")["status"] == "ok"
