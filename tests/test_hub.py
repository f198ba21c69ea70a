"""The hub's variables, and Parquet files from a stand-in for it."""

import hashlib
import http.server
import json
import os
import shutil
import threading
from pathlib import Path

import pytest

import textmill
from published import lines

COMMIT = "c" * 40


@pytest.fixture
def hub(monkeypatch):
    """The files of the private data set me/repo, whose token is in the client's folder."""
    files = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            listing = [
                {
                    "type": "file",
                    "path": path,
                    "size": len(data),
                    "lfs": {"oid": hashlib.sha256(data).hexdigest()},
                }
                for path, data in files.items()
            ]
            bodies = {
                "/api/datasets/me/repo/revision/main": json.dumps({"sha": COMMIT}).encode(),
                f"/api/datasets/me/repo/tree/{COMMIT}": json.dumps(listing).encode(),
                **{f"/datasets/me/repo/resolve/{COMMIT}/{path}": data for path, data in files.items()},
            }
            is_known = self.headers["authorization"] == "Bearer saved"
            self.send_response(200 if is_known else 401)
            self.send_header("x-error-code", "" if is_known else "RepoNotFound")
            self.end_headers()
            self.wfile.write(bodies[self.path.split("?")[0]] if is_known else b"")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        for name in ["TEXTMILL_OFFLINE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]:
            monkeypatch.delenv(name, raising=False)
        for name in ["HF_TOKEN", "HF_TOKEN_PATH", "HUGGING_FACE_HUB_TOKEN"]:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("HF_HOME", str(Path.cwd()))
        Path("token").write_text("saved\n")
        yield files
        server.shutdown()


def test_the_token_and_the_offline_switch_come_from_the_environment(hub, monkeypatch):
    hub.update({"data/train-0.txt": b"a b\n", "data/test-0.txt": b"b\n", "README.md": b"About\n"})
    corpus = textmill.prepare("hf://datasets/me/repo")
    assert [split.tokens[:].tolist() for split in corpus.values()] == [[1, 2, 0], [2, 0]]
    monkeypatch.setenv("HF_TOKEN", "other")
    with pytest.raises(
        textmill.DownloadError, match=r"(?s)private one that needs HF_TOKEN.*HF_HUB_OFFLINE=1"
    ):
        textmill.prepare("hf://datasets/me/repo")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert textmill.prepare("hf://datasets/me/repo") == corpus


def test_a_real_parquet_file_reads_as_it_does_from_disk(hub, shared):
    path = shared / "data/parquet/test-00000-of-00001.parquet"
    hub[f"data/{path.name}"] = path.read_bytes()
    assert lines("cat", "hf://datasets/me/repo/**/*.parquet") == lines("cat", path)
    assert textmill.prepare("hf://datasets/me/repo") == textmill.prepare(path)


def test_each_remote_shard_is_downloaded_by_its_own_part(hub, cache):
    def downloaded():
        return sorted(path.name for path in cache.rglob("*.txt"))

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    hub.update({f"{name}.txt": f"{name} x\n".encode() for name in "abc"})
    for name, data in hub.items():
        Path(name).write_bytes(data)
        os.utime(name, (0, 10**9))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        addresses = [f"http://127.0.0.1:{server.server_port}/{name}" for name in hub]
        for out, sources in ("of-hub", ["hf://datasets/me/repo"]), ("of-list", addresses):
            lines("plan", *sources, "--part-size", "9", "--out", out)
            lines("step", out, "scan", "2")
            # The first shard tells the fields.
            assert downloaded() == ["a.txt", "c.txt"]
            assert textmill.prepare(*sources, part_size=9, out=out) == textmill.prepare(*hub)
            assert lines("prepare", *sources, "--part-size", "9", "--out", out, "--json")[0]["reused"]
            shutil.rmtree(cache)
        server.shutdown()
