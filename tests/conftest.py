import http.server
import os
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import textmill

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, tmp_path, monkeypatch):
    """Gives each test an empty working folder, a cache of its own and no network."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEXTMILL_CACHE", str(cache))
    monkeypatch.setenv("TEXTMILL_OFFLINE", "1")
    monkeypatch.delenv("TEXTMILL_MIRROR", raising=False)
    return cache


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout with the real corpora and the reference loaders."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("TEXTMILL_REQUIRE_SHARED") == "1" else pytest.skip
        stop(f"needs the real corpora in {folder}")
    return folder


@pytest.fixture
def adopt(shared):
    """Puts a catalog corpus's real files in the cache, and returns its name."""
    folders = {"ptb": "ptb", "ptb-char": "ptb", "wikitext2": "wikitext-2"}

    def adopt(name):
        assert textmill.fetch(name, from_=shared / "data" / folders[name]) == []
        return name

    return adopt


@pytest.fixture
def served(monkeypatch):
    """The address of a loopback server for the test's working folder."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
