"""Downloading and unpacking, as old notebooks do them."""

import gzip
import hashlib
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ... import _native
from .._shared import StrPath


def validate_file(file_obj: BinaryIO, hash_value: str, hash_type: str = "sha256") -> bool:
    """Whether the rest of `file_obj` has this digest."""
    if hash_type not in ("sha256", "md5"):
        raise ValueError(f"hash_type is 'sha256' or 'md5', not {hash_type!r}")
    digest = hashlib.new(hash_type, usedforsecurity=False)
    while block := file_obj.read(1 << 20):
        digest.update(block)
    return digest.hexdigest() == hash_value.lower()


def download_from_url(
    url: str,
    path: StrPath | None = None,
    root: StrPath = ".data",
    overwrite: bool = False,
    hash_value: str | None = None,
    hash_type: str = "sha256",
) -> str:
    """Save `url` as `path`, or in `root`, unless the file is there. Returns its absolute path."""
    target = os.path.abspath(path or os.path.join(root, os.path.basename(url)))
    is_new = overwrite or not os.path.exists(target)
    source = _native.download(url) if is_new else target
    with open(source, "rb") as file:
        if hash_value and not validate_file(file, hash_value, hash_type):
            hint = "check hash_value" if is_new else "delete the file, or pass overwrite=True"
            raise RuntimeError(f"The hash of {target} does not match\nhint: {hint}")
    if is_new:
        with _aside(os.path.dirname(target), overwrite=True) as folder:
            shutil.copyfile(source, folder / os.path.basename(target))
    return target


def extract_archive(from_path: StrPath, to_path: StrPath | None = None, overwrite: bool = False) -> list[str]:
    """Unpack a tar, zip or gzip file into `to_path`, by default beside it. Returns its files' paths."""
    source = os.fspath(from_path)
    if not source.endswith((".tgz", ".gz", ".zip")):
        raise NotImplementedError(f"{source} is not a .tar.gz, .tgz, .gz or .zip file")
    is_lone = source.endswith(".gz") and not source.endswith(".tar.gz")
    # torchtext unpacks a lone file beside itself, whatever it is told.
    target = os.path.dirname(source) if to_path is None or is_lone else to_path
    with _aside(target, overwrite or is_lone) as folder:
        if is_lone:
            names = [Path(source).stem]
            with gzip.open(source) as packed, open(folder / names[0], "wb") as file:
                shutil.copyfileobj(packed, file)
        elif source.endswith(".zip"):
            with zipfile.ZipFile(source) as archive:
                paths = [archive.extract(member, folder) for member in archive.infolist()]
            names = [os.path.relpath(path, folder) for path in paths if os.path.isfile(path)]
        else:
            with tarfile.open(source) as tar:
                members = [tarfile.data_filter(member, str(folder)) for member in tar if member.isfile()]
                tar.extractall(folder, members, filter="data")
            names = [member.name for member in members]
    return [os.path.join(target, name) for name in names]


@contextmanager
def _aside(target: StrPath, overwrite: bool) -> Iterator[Path]:
    """A folder whose files move into `target` once all are whole, since one that exists is trusted later."""
    Path(target).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".textmill-", dir=os.path.abspath(target)) as folder:
        yield Path(folder)
        for file in [path for path in Path(folder).rglob("*") if path.is_file()]:
            final = target / file.relative_to(folder)
            final.parent.mkdir(parents=True, exist_ok=True)
            if overwrite or not final.exists():
                shutil.move(file, final)
