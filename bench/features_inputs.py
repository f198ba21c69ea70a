"""Texts of about 50 MB that are unlike English prose, and prose in each packing."""

import csv
import gzip
import html
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import formats_inputs
import numpy as np
from harness import SHARED, WIKITEXT, built, repeated

SIZE = 50_000_000


def written(name: str, content: Callable[[], bytes]) -> Path:
    return built(name, lambda path: path.write_bytes(content()))


def tiny() -> Path:
    return written("tiny.txt", lambda: b"".join(WIKITEXT.read_bytes().splitlines(keepends=True)[:200]))


def valid() -> Path:
    return written("valid.txt", lambda: b"".join(WIKITEXT.read_bytes().splitlines(keepends=True)[-20:]))


def english() -> Path:
    return repeated("english.txt", WIKITEXT, 5)


def lines_of(package: str) -> Iterator[str]:
    """The lines of a Debian package's help pages, manuals and sayings, roughly without their markup."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True, capture_output=True)
        subprocess.run(["dpkg", "-x", *Path(folder).glob("*.deb"), folder], check=True)
        for path in sorted(Path(folder).glob("usr/share/**/*")):
            is_plain = {"man", "fortunes"} & {*path.parts} and path.suffix != ".dat"
            if (is_plain or path.suffix == ".html") and path.is_file() and not path.is_symlink():
                content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
                text = re.sub(r"<[^>]*>|\\f.|\x1b\[[\d;]*m", "", content.decode(errors="ignore"))
                yield from (" ".join(line.split()) for line in html.unescape(text).splitlines())


def foreign(name: str, packages: list[str], letter: str) -> Path:
    """The distinct lines that are mostly made of `letter`. They are too few, and plain copies would flatter
    the caches, so in each further copy letters of like frequency change places."""

    def content() -> bytes:
        lines = dict.fromkeys(line for package in packages for line in lines_of(package))
        text = "".join(f"{line}\n" for line in lines if 2 * len(re.findall(letter, line)) > len(line))
        letters, copies = [c for c, _ in Counter(re.findall(letter, text)).most_common()], b""
        for copy in count():
            swaps = {ord(c): letters[min(rank ^ copy, len(letters) - 1)] for rank, c in enumerate(letters)}
            copies += text.translate(swaps).encode()
            if len(copies) > SIZE:
                break
        return copies[: copies.rindex(b"\n", 0, SIZE) + 1]

    return written(name, content)


def chinese() -> Path:
    packages = ["libreoffice-help-zh-cn", "libreoffice-help-zh-tw", "manpages-zh", "fortunes-zh"]
    return foreign("chinese.txt", packages, "[\u4e00-\u9fff]")


def russian() -> Path:
    return foreign("russian.txt", ["libreoffice-help-ru", "manpages-ru", "fortunes-ru"], "[\u0430-\u044f]")


def long_records() -> Path:
    """Lines of about 1 MB."""

    def content() -> bytes:
        return re.sub(rb"(.{1000000}\S*) ", rb"\1\n", english().read_bytes().replace(b"\n", b" ")) + b"\n"

    return written("long.txt", content)


def short_records() -> Path:
    """A word on each line."""
    return written("short.txt", lambda: b"\n".join(english().read_bytes().split()) + b"\n")


def small_files() -> Path:
    """About 50,000 files in 100 folders."""

    def build(path: Path) -> None:
        for number, text in enumerate(re.findall(rb"(?s).{700}.*?\n", english().read_bytes())):
            folder = path / f"{number % 100:02}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.txt").write_bytes(text)

    return built("small-files", build)


def compressed(tool: str, suffix: str) -> Path:
    command = [tool, "-3", "--stdout", english()]
    return written(f"english.txt.{suffix}", lambda: subprocess.check_output(command))


def archived(format: str, suffix: str) -> Path:
    """The small files."""

    def build(path: Path) -> None:
        Path(shutil.make_archive(str(path), format, small_files())).rename(path)

    return built(f"small-files.{suffix}", build)


def utf16() -> Path:
    return written("utf16.txt", lambda: english().read_text(encoding="utf-8").encode("utf-16"))


def json_array() -> Path:
    lines = formats_inputs.table("jsonl")
    return written("news.json", lambda: b"[%b]" % b",".join(lines.read_bytes().splitlines()))


def tsv() -> Path:
    def build(path: Path) -> None:
        with formats_inputs.table("csv").open(encoding="utf-8", newline="") as file:
            path.write_text("".join("\t".join(row) + "\n" for row in csv.reader(file)), encoding="utf-8")

    return built("news.tsv", build)


def conllu() -> Path:
    return repeated("trees.conllu", SHARED / "data" / "conllu" / "de_gsd-ud-dev.conllu", 100)


def vectors() -> Path:
    """100,000 rows of 100 random numbers."""

    def content() -> bytes:
        rows = np.random.default_rng(0).normal(size=(100_000, 100)).round(5).tolist()
        return "".join(f"w{n} {' '.join(map(str, row))}\n" for n, row in enumerate(rows)).encode()

    return written("random.vec", content)


def as_json_lines(text: Path) -> Path:
    """Documents of twenty lines each."""

    def content() -> bytes:
        documents = re.findall(r"(?:.*\n){1,20}", text.read_text(encoding="utf-8"))
        return "".join(json.dumps({"text": one}, ensure_ascii=False) + "\n" for one in documents).encode()

    return written(f"{text.stem}.jsonl", content)
