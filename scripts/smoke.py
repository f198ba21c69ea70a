"""Runs the main jobs on the installed package, and prints results that are the same on every machine.

python smoke.py --write FOLDER    writes the inputs, which takes PyArrow
python smoke.py FOLDER            runs the jobs, which takes only the package
"""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import random
import sys
import tempfile
from pathlib import Path

PACKED = ["text.txt.gz", "text.txt.zst", "text.txt.xz", "text.txt.bz2"]
TABLES = ["snappy", "zstd", "gzip", "lz4"]


def write(folder):
    import pyarrow as pa
    import pyarrow.parquet as pq

    draw = random.Random(0).random
    stems = ["mill", "Straße", "水車", "don't", "(x)"]
    lines = [" ".join(f"{stem}{int(1 / draw())}" for stem in stems) for _ in range(5000)]
    text = "".join(f"{line}\n" for line in lines).encode()
    packed = [gzip.compress(text), pa.compress(text, "zstd"), lzma.compress(text), bz2.compress(text)]
    folder.mkdir()
    for name, content in zip(["text.txt", *PACKED], [text, *packed], strict=True):
        (folder / name).write_bytes(content)
    (folder / "text.jsonl").write_text("".join(json.dumps({"text": line}) + "\n" for line in lines))
    (folder / "words.vec").write_text("mill1 0.5 1\nmill2 2 3e-1\n")
    for codec in TABLES:
        pq.write_table(pa.table({"text": lines}), folder / f"{codec}.parquet", compression=codec)


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:32]


def run(folder, scratch):
    import textmill

    assert Path(textmill.__file__).is_relative_to(sys.prefix), f"{textmill.__file__} is not installed"
    sample = textmill.prepare("sample")
    print("sample", sample.fingerprint)
    x, y = sample["train"].windows(4, 16, seed=0)[0]
    assert x.shape == (4, 16)
    assert (x[:, 1:] == y[:, :-1]).all()
    print("windows", digest(x, y))

    text = folder / "text.txt"
    words = textmill.prepare(text, part_size=50_000, out=scratch / "store")
    print("words", words.fingerprint)
    for name in [*PACKED, "text.jsonl", *(f"{codec}.parquet" for codec in TABLES)]:
        assert textmill.prepare(folder / name).fingerprint == words.fingerprint, name
    lines = text.read_text(encoding="utf-8").splitlines()
    assert textmill.prepare(iter(lines)).fingerprint == words.fingerprint
    assert textmill.load(text)["train"][-1] == {"text": lines[-1]}
    print("padded", digest(*words["train"].padded(8, seed=0)[0].values()))
    print("packed", digest(*words["train"].packed(2, 64, seed=0)[0].values()))
    print("vectors", digest(textmill.vectors(folder / "words.vec").table(words.vocab).weights))
    words.verify()
    for form in ["parquet", "tfrecord"]:
        words.export(form, out=scratch / form)
        assert any(path.stat().st_size > 10_000 for path in (scratch / form).rglob("*train*")), form

    bpe = textmill.prepare(text, tokenizer="bpe", vocab_size=600)
    assert bpe.decode(bpe.encode(lines[0])) == lines[0]
    print("bpe", bpe.fingerprint)
    for tokenizer in ["chars", "bytes", "basic-english"]:
        print(tokenizer, textmill.prepare(text, tokenizer=tokenizer).fingerprint)


if __name__ == "__main__":
    if sys.argv[1] == "--write":
        write(Path(sys.argv[2]))
    else:
        sys.stdout.reconfigure(newline="\n")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            os.environ.update(TEXTMILL_CACHE=os.path.join(scratch, "cache"), TEXTMILL_OFFLINE="1")
            run(Path(sys.argv[1]), Path(scratch))
