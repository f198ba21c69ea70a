"""Each limit of docs/limits.md that is cheap to reach, from both sides, and small inputs that would swell."""

import gzip
import io
import json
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
        ("a.tar", tar_with_path, 4096, "over 4096 bytes"),
        ("a.jsonl", nested_json, 128, "more than 128 deep"),
        ("a.jsonl", answered, 10_000, "over 10000 answers"),
        ("a.csv", table, 65_536, "over 65536 cells"),
        ("a.conll", lambda width: b"x " * width, 65_536, "over 65536 cells"),
    ],
)
def test_a_file_at_a_limit_is_read_and_one_past_it_is_refused(name, make, limit, refusal):
    assert len(load(name, make(limit))) == 1
    with pytest.raises(textmill.InputError, match=f"{name}.*{refusal}"):
        load(name, make(limit + 1))


def test_a_word_has_at_most_16_mib():
    Path("a.txt").write_bytes(b"a" * (16 << 20))
    assert len(textmill.prepare("a.txt")["train"].tokens) == 2
    Path("a.txt").write_bytes(b"a" * ((16 << 20) + 1))
    with pytest.raises(textmill.InputError, match=r"line 1: .* over 16 MiB"):
        textmill.prepare("a.txt")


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
