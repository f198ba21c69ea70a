"""Each limit of docs/limits.md that is cheap to reach, from both sides, and small inputs that would swell."""

import gzip
import hashlib
import http.server
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textmill


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def layers(count):
    return gzip.compress(layers(count - 1)) if count else b"a\n"


def nested_zips(depth):
    return zipped({"a.zip": nested_zips(depth - 1)} if depth > 1 else {"a.txt": "a\n"})


def tar_with_path(length):
    file, member = io.BytesIO(), tarfile.TarInfo("a" * length)
    member.size = 2
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(b"a\n"))
    return file.getvalue()


def nested_json(depth):
    return b'{"text":"a","more":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def table(width):
    return b",".join(b"c%d" % column for column in range(width)) + b"\n" + b",".join([b"x"] * width)


def answered(count):
    answers = {"text": ["a"] * count, "answer_start": [0] * count}
    return json.dumps({"context": "a", "question": "q", "answers": answers}).encode()


def zstd_with_window(log):
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(log - 10) << 3]) + b"\x11\x00\x00a\n"


def keyed(count):
    return {"text": "a", **{f"k{number}": number for number in range(1, count)}}


def load(name, content, **options):
    Path(name).write_bytes(content)
    return textmill.load(Path(name), **options)["train"]


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="none", write_statistics=False, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "limit", "refusal"),
    [
        ("a.gz", layers, 8, "more than 8 times"),
        ("a.zip", nested_zips, 8, "8 nested archives"),
        ("a.zst", zstd_with_window, 31, "too much memory|window"),
        ("a.tar", tar_with_path, 4096, "over 4096 bytes"),
        ("a.jsonl", nested_json, 128, "more than 128 deep"),
        ("a.json", lambda depth: b"[%s]" % nested_json(depth), 128, "more than 128 deep"),
        ("a.jsonl", answered, 10_000, "over 10000 answers"),
        ("a.csv", table, 65_536, "over 65536 cells"),
        ("a.conll", lambda width: b"x " * width, 65_536, "over 65536 cells"),
    ],
)
def test_a_file_at_a_limit_is_read_and_one_past_it_is_refused(name, make, limit, refusal):
    assert len(load(name, make(limit))) == 1
    with pytest.raises(textmill.InputError, match=f"{name}.*({refusal})"):
        load(name, make(limit + 1))


def test_a_word_has_at_most_16_mib():
    Path("a.txt").write_bytes(b"a" * (16 << 20))
    assert len(textmill.prepare("a.txt")["train"].tokens) == 2
    Path("a.txt").write_bytes(b"a" * ((16 << 20) + 1))
    with pytest.raises(textmill.InputError, match=r"line 1: .* over 16 MiB"):
        textmill.prepare("a.txt")


@pytest.mark.parametrize("options", [{"tokenizer": "spaces"}, {"record": "file", "on_invalid": "skip"}])
def test_a_line_that_is_held_whole_may_be_longer_than_a_word(options):
    Path("a.txt").write_bytes((b"a" * 1023 + b" ") * 17_000)
    assert len(textmill.prepare("a.txt", **options)["train"].tokens) == 17_001


def test_a_field_that_is_named_is_found_behind_a_thousand_others():
    Path("a.jsonl").write_text(json.dumps({**keyed(1001), "body": "b c"}))
    corpus = textmill.prepare("a.jsonl", field="body")
    assert corpus.decode(corpus["train"].tokens) == "b c <eos>"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("batcher", ["packed", "eval_windows"])
def test_a_batch_that_outgrows_memory_is_an_error(batcher):
    code = f"""
import resource, textmill
valid = textmill.prepare("sample")["valid"]
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
valid.{batcher}(2**15, 2**15)[0]
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ValueError: there is not enough memory" in done.stderr


def test_a_python_object_nests_at_most_100_deep():
    record = json.loads(nested_json(100).replace(b"[]", b"[1]"))
    assert textmill.load([record])["train"][0] == record
    with pytest.raises(textmill.InputError, match="more than 100 deep"):
        textmill.load([{"text": "a", "more": [record["more"]]}])


@pytest.mark.parametrize("count", [1000, 1001])
def test_keys_past_the_first_1000_are_kept_only_where_they_are(count):
    records = load("a.jsonl", json.dumps(keyed(count)).encode() + b'\n{"text": "b"}')
    assert records[0] == keyed(count)
    assert len(records[1]) == 1000


def test_a_table_has_at_most_10000_names():
    assert pa.table(load("a.jsonl", json.dumps(keyed(10_000)).encode())).shape == (1, 10_000)
    records = load("b.jsonl", json.dumps(keyed(10_001)).encode())
    assert (len(records.fields), records[0]) == (10_000, keyed(10_001))
    with pytest.raises(textmill.InputError, match="keys for a table: over 10,000"):
        pa.table(records)


def test_a_store_has_at_most_1000_columns():
    Path("a.conll").write_text("x " * 1001)
    with pytest.raises(textmill.InputError, match="over 1000 columns"):
        textmill.prepare("a.conll")
    assert len(textmill.prepare("a.conll", label="tags1000")["train"]) == 1


def test_nested_archives_share_one_limit():
    archive = zipped({})
    for _ in range(4):
        archive = zipped({f"{number}.zip": archive for number in range(16)})
    with pytest.raises(textmill.InputError, match="past the limit of nested archives"):
        load("a.zip", archive)


def test_a_small_file_unpacks_to_at_most_1_gib():
    member = tarfile.TarInfo("a.txt")
    member.size = 1 << 30
    mib = pa.compress(b"a\n" * (1 << 19), "zstd", asbytes=True)
    with pytest.raises(textmill.InputError, match="unpacks to over 200 times its size"):
        load("a.tar.zst", pa.compress(member.tobuf(), "zstd", asbytes=True) + mib * 1024)


def test_adopting_looks_through_4_layers():
    digest = hashlib.sha256(b"a\n").hexdigest()
    Path("a.toml").write_text(
        f'name = "a"\nfiles = [{{ name = "b.txt", sha256 = "{digest}" }}]\n'
        'splits = [{ name = "train", files = ["b.txt"] }]'
    )
    Path("a.zip").write_bytes(nested_zips(5))
    with pytest.raises(textmill.InputError, match="found no file"):
        textmill.fetch("a.toml", from_="a.zip")
    Path("a.zip").write_bytes(nested_zips(4))
    assert textmill.fetch("a.toml", from_="a.zip") == []


def test_at_most_10_redirects_are_followed(served, monkeypatch):
    def count_down(handler):
        left = int(handler.path.split("/")[1])
        handler.send_response(302 if left else 200)
        handler.send_header("location", f"/{left - 1}/a.txt")
        handler.send_header("content-length", "2")
        handler.end_headers()
        handler.wfile.write(b"a\n")

    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "do_GET", count_down)
    monkeypatch.delenv("TEXTMILL_OFFLINE")
    assert list(textmill.load(f"{served}/10/a.txt")["train"]) == [{"text": "a"}]
    with pytest.raises(textmill.DownloadError, match="redirects: over 10"):
        textmill.load(f"{served}/11/a.txt")["train"]


def test_the_timeout_is_at_most_a_day(monkeypatch):
    monkeypatch.setenv("TEXTMILL_TIMEOUT", "86400")
    assert textmill.load("sample")["train"]
    monkeypatch.setenv("TEXTMILL_TIMEOUT", "86401")
    with pytest.raises(ValueError, match="to 86400"):
        textmill.load("sample")


def test_a_subword_tokenizer_has_at_most_4194304_tokens():
    assert textmill.prepare(["a b"], tokenizer="bpe", vocab_size=1 << 22)["train"]
    with pytest.raises(ValueError, match="to 4194304"):
        textmill.prepare(["a b"], tokenizer="bpe", vocab_size=(1 << 22) + 1)
    model = {"type": "WordLevel", "vocab": {"a": 0, "b": 1 << 22}, "unk_token": "a"}
    Path("a.json").write_text(json.dumps({"model": model}))
    with pytest.raises(textmill.InputError, match="4194304"):
        textmill.prepare(["a b"], tokenizer="a.json")


def test_a_tokenizer_or_a_manifest_that_is_too_large_is_not_read():
    Path("a.json").touch()
    os.truncate("a.json", (256 << 20) + 1)
    with pytest.raises(textmill.InputError, match="over 256 MiB"):
        textmill.prepare(["a b"], tokenizer="a.json")
    textmill.prepare(["a b"], out="store")
    os.truncate("store/manifest.json", (512 << 20) + 1)
    with pytest.raises(
        textmill.StoreError, match=r"not a textmill store: its manifest\.json is over 512 MiB"
    ):
        textmill.open("store")


def test_a_batch_has_at_most_2_to_the_30_values():
    valid = textmill.prepare("sample")["valid"]
    for batcher in [valid.eval_windows, valid.packed]:
        assert len(batcher(1 << 15, 1 << 15)) == 1
        with pytest.raises(ValueError, match="over the limit of 1073741824"):
            batcher(1 << 15, (1 << 15) + 1)


def test_a_world_has_at_most_2_to_the_24_ranks():
    valid = textmill.prepare("sample")["valid"]
    assert valid.padded(1, rank=(1 << 24) - 1, world_size=1 << 24)[0]["row_mask"].tolist() == [False]
    with pytest.raises(ValueError, match="at most 16777216"):
        valid.padded(1, rank=0, world_size=(1 << 24) + 1)


@pytest.mark.filterwarnings("ignore::textmill.ExportWarning")
@pytest.mark.parametrize(("to", "size"), [("nanogpt", 65_536), ("llmc", 65_536), ("llmc", 128_256)])
def test_a_trainer_takes_a_vocabulary_at_its_limit_and_none_past_it(to, size):
    def export(size):
        corpus = textmill.prepare([" ".join(map(str, range(size - 2)))], valid=["1"])
        assert len(corpus.vocab) == size
        return corpus.export(to, str(size))

    assert export(size)
    with pytest.raises(textmill.InputError, match=f"has {size + 1} tokens"):
        export(size + 1)


def test_a_split_has_at_most_99999_shards():
    corpus = textmill.prepare("sample")
    with pytest.raises(textmill.InputError, match="too few for 99999 shards"):
        corpus.export("llmc", "data", shards=99_999)
    with pytest.raises(ValueError, match="at most 99999 shards"):
        corpus.export("llmc", "data", shards=100_000)


def test_placeholders_cannot_multiply_without_bound():
    values = ", ".join(f'k{level} = "{f"{{k{level + 1}}}" * 10}"' for level in range(12))
    Path("a.toml").write_text(f'name = "a"\nlicence = "see {{k0}}"\nvariants = [{{ name = "b", {values} }}]')
    with pytest.raises(textmill.InputError, match="over 16 MiB"):
        textmill.load("a.toml")


def test_a_word_list_is_refused_at_its_first_fault():
    Path("list.txt").write_text("a\na\nb c d\n")
    Path("list.json").write_text('["a"] ["b"]')
    for name, fault in [("list.txt", "lines 1 and 2"), ("list.json", "trailing characters")]:
        with pytest.raises(textmill.InputError, match=fault):
            textmill.prepare("sample", vocab=name)


def test_small_parts_do_not_change_what_is_text():
    text = "\0\0\0\0 and then plain text\n"
    for length in range(1, 5):
        Path("a.gz").write_bytes(gzip.compress(text.encode() + b"\xff" * length + b"\n"))
        corpus = textmill.prepare("a.gz", tokenizer="chars", on_invalid="skip", part_size=4)
        assert corpus.decode(corpus["train"][0]["text"]) == text


def test_a_parquet_dictionary_cannot_swell_a_block():
    text = pa.DictionaryArray.from_arrays([0] * 1025, ["a" * (1 << 20)])
    with pytest.raises(textmill.InputError, match="over 1 GiB"):
        load("a.parquet", parquet({"text": text}, dictionary_pagesize_limit=1 << 22))


def test_a_parquet_list_cannot_swell_a_block():
    nulls = pa.ListArray.from_arrays([0, (1 << 26) + 1], pa.nulls((1 << 26) + 1, pa.bool_()))
    with pytest.raises(textmill.InputError, match="over 67108864 values"):
        load("a.parquet", parquet({"text": ["a"], "more": nulls}))


@pytest.mark.parametrize("encoding", ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_the_counts_in_a_parquet_page_are_checked(encoding, version):
    options = {"use_dictionary": False, "column_encoding": encoding, "data_page_version": version}
    for texts in [[None], ["a"], [None if n % 7 == 0 else "ab" * (n % 50) for n in range(999)]]:
        lists = pa.array([[text, text] for text in texts], pa.list_(pa.string()))
        records = load("a.parquet", parquet({"text": pa.array(texts, pa.string()), "more": lists}, **options))
        assert [record["text"] for record in records] == texts

    whole, header = parquet({"text": ["a", "abcdef", "b"]}, **options), b"\x80\x01\x04\x03"
    count = whole.rindex(header) + 3
    with pytest.raises(textmill.InputError, match="states too many values"):
        load("a.parquet", whole[:count] + b"\xff\xff\xff\xff\xff\x7f" + whole[count + 6 :])


def test_the_levels_in_a_parquet_page_are_checked():
    whole = parquet({"text": ["a"], "more": [[1.5, None]]}, data_page_version="1.0")
    # The definition levels 3 and 2 become 1 and 2: an empty list that goes on.
    with pytest.raises(textmill.InputError, match="levels do not fit"):
        load("a.parquet", whole.replace(b"\x03\x00\x00\x00\x03\x0b\x00", b"\x03\x00\x00\x00\x03\x09\x00"))


def test_cached_records_with_a_damaged_description_are_read_again(cache):
    expected = list(load("a.txt", b"one\ntwo\n"))
    [path] = cache.rglob("records.json")
    description = json.loads(path.read_text())
    description["parts"][0]["records"]["end"] = 9
    path.write_text(json.dumps(description))
    assert list(textmill.load("a.txt")["train"]) == expected
