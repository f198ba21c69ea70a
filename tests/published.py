"""Building files as corpora are published, and reading them through the command."""

import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import zipfile


def pack(name, content):
    """The bytes of the file `name`. A dict is an archive's members, in order."""
    if not isinstance(content, dict):
        data = content.encode() if isinstance(content, str) else content
        return lzma.compress(data) if name.endswith(".xz") else data
    out = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, inner in content.items():
                archive.writestr(zipfile.ZipInfo(path), pack(path, inner))
        return out.getvalue()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for path, inner in content.items():
            entry, data = tarfile.TarInfo(path), pack(path, inner)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return gzip.compress(out.getvalue(), mtime=0)


def run(*args):
    command = [sys.executable, "-m", "textmill", *map(str, args)]
    return subprocess.run(command, capture_output=True, check=False)


def lines(*args):
    """What the command prints, as JSON."""
    done = run(*args)
    assert done.returncode == 0, done.stderr.decode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def cat(source, split, *args):
    return lines("cat", source, "--split", split, *args)
