"""Inputs of 100 MB or more in each format, made by repeating the real files."""

import csv
import gzip
import hashlib
import io
import json
import random
import re
import tarfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness import SHARED, built

DATA = SHARED / "data"
SIZE = 100_000_000


def enough(*contents: bytes, size: int = SIZE) -> int:
    """How often `contents` must be repeated to fill `size`."""
    return size // sum(map(len, contents)) + 1


def folder(name: str, files: Callable[[], dict[str, bytes]]) -> Path:
    def build(path: Path) -> None:
        path.mkdir()
        for file, content in files().items():
            (path / file).write_bytes(content)

    return built(name, build)


def multi30k() -> list[bytes]:
    with tarfile.open(DATA / "multi30k/training.tar.gz") as archive:
        members = {Path(member.name).name: archive.extractfile(member).read() for member in archive}
    return [members[name].strip().replace(b"\t", b" ") + b"\n" for name in ("train.de", "train.en")]


def parallel() -> Path:
    de, en = multi30k()
    return folder("parallel", lambda: {"train.de": de * enough(de, en), "train.en": en * enough(de, en)})


def wmt14() -> Path:
    """An archive in Paddle's layout."""

    def build(path: Path) -> None:
        sides = multi30k()
        pairs = b"".join(
            de + b"\t" + en + b"\n" for de, en in zip(*map(bytes.splitlines, sides), strict=True)
        )
        files = {"train/train": pairs * enough(pairs), "test/test": b"a\tb\n", "gen/gen": b"a\tb\n"}
        for name, side in zip(["src.dict", "trg.dict"], sides, strict=True):
            words = [word for word, _ in Counter(side.decode().split()).most_common(29_997)]
            files[name] = "".join(f"{word}\n" for word in ["<s>", "<e>", "<unk>", *words]).encode()
        with tarfile.open(path, "w:gz", compresslevel=6) as archive:
            for name, content in sorted(files.items()):
                member = tarfile.TarInfo(f"wmt14/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    return built("wmt14.tgz", build)


def iwslt(as_xml: bool) -> Path:
    def talks(language: str) -> bytes:
        sets = sorted(DATA.glob(f"iwslt2017/en-de/*.{language}.xml"))
        docs = b"".join(
            doc for path in sets for doc in re.findall(rb"(?s)<doc .*?</doc>\s*", path.read_bytes())
        )
        # The reference parses XML strictly.
        return re.sub(rb"&(?!\w+;)", b"&amp;", docs) if as_xml else re.sub(rb"</?seg[^>]*>", b"", docs)

    def files() -> dict[str, bytes]:
        sides = {language: talks(language) for language in ("de", "en")}
        times = enough(*sides.values())
        if not as_xml:
            return {f"train.tags.de-en.{language}": side * times for language, side in sides.items()}
        whole = b"<mteval>\n<srcset>\n%b</srcset>\n</mteval>\n"
        return {f"train.{language}.xml": whole % (side * times) for language, side in sides.items()}

    return folder("iwslt-segments" if as_xml else "iwslt-lines", files)


def squad(size: int = SIZE) -> Path:
    def build(path: Path) -> None:
        articles = json.dumps(json.loads((DATA / "squad/dev-v1.1.json").read_bytes())["data"])[1:-1].encode()
        path.write_bytes(
            b'{"data": [%b], "version": "1.1"}' % b", ".join([articles] * enough(articles, size=size))
        )

    return built(f"squad-{size}.json", build)


def conll() -> Path:
    sentences = gzip.decompress((DATA / "conll2000/train.txt.gz").read_bytes())
    return built("chunks.conll", lambda path: path.write_bytes(sentences * enough(sentences)))


def stories() -> Path:
    real = [path.read_bytes() for path in sorted(DATA.glob("cnndm/cnn/stories/*"))]
    many = enumerate(real * enough(*real))
    return folder(
        "stories", lambda: {f"{hashlib.sha1(b'%d' % n).hexdigest()}.story": story for n, story in many}
    )


def packed_stories() -> Path:
    """The stories as they are published."""

    def build(path: Path) -> None:
        with tarfile.open(path, "w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as archive:
            archive.add(stories(), "cnn/stories")

    return built("stories.tgz", build)


def table(format: str) -> Path:
    """700,000 rows of AG News, each with another row's title, so that Parquet cannot store a text once."""

    def build(path: Path) -> None:
        import polars as pl

        with (DATA / "ag_news/test.csv").open(encoding="utf-8", newline="") as file:
            news = list(csv.reader(file))
        rows, others = (random.Random(seed).choices(news, k=700_000) for seed in (0, 1))
        # Single spaces let the peers split on them, which is their fastest way.
        texts = [" ".join(f"{other[1]} {row[2]}".split()) for row, other in zip(rows, others, strict=True)]
        frame = pl.DataFrame({"text": texts, "label": [int(row[0]) - 1 for row in rows]})
        if format == "parquet":
            frame.write_parquet(path, compression="snappy")
        else:
            (frame.write_csv if format == "csv" else frame.write_ndjson)(path)

    return built(f"news.{format}", build)
