"""Writes each target's first inputs to fuzz/corpus."""

import bz2
import decimal
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
SEPARATOR = "\x1e"
TEXT = 'It\'s a "cat",<br />ΟΔΟΣ İ 12.\r\n\n  中文\u3000e\u0301 😀\u00a0<s> abababababababab\n \n last'
ROWS = [
    {"text": "a\n😀", "label": 1, "meta": {"title": "t", "x": [1.5, None]}},
    {"text": "b c", "label": "2", "meta": {"title": "u"}, "late": True},
]
TAGGED = [{"tokens": ["a", "b"], "tags": [0, 1]}, {"tokens": [], "tags": []}]
PAIRS = [{"translation": {"de": "Hund", "en": "dog"}}] * 2
ANSWERED = [{"context": "é b", "question": "q", "answers": {"text": ["b"], "answer_start": [2]}}]
QUESTION = {"id": "1", "question": "q", "answers": [{"text": "b", "answer_start": 2}]}
PARAGRAPHS = [{"context": "é b", "qas": [QUESTION]}, {"qas": [QUESTION | {"answers": []}], "context": "c"}]
ARTICLES = [{"title": "t", "paragraphs": PARAGRAPHS}, {"paragraphs": PARAGRAPHS, "title": "u"}]
XML = '<doc><!-- c --><seg id="1"> a &amp; &#x41; <b>x</b><br/>\n y</seg>\n<seg/><seg><![CDATA[<]]></seg>'
TAGS = "<url>u</url>\n a b \n<talkid>1</talkid>\nc\n\n"
CONLLU = "# sent_id = 1\n# text = a\n1-2" + "\t_" * 9 + "\n1\ta\ta\tX\t_\t_\t0\troot\t_\t_\n\n"
FORM = '<form id="download-form" action="https://a/b"><input type="hidden" name="id" value="&amp;"></form>'


def parquets():
    scalars = {"f": 0.5, "b": True, "d": decimal.Decimal("1.25"), "m": [[1], [], None], "n": None}
    for rows in [[ROWS[0], {"text": "b"}], TAGGED, ANSWERED, [{"text": "a"} | scalars]]:
        for options in [
            {"compression": "none"},
            {"compression": "none", "use_dictionary": False, "data_page_version": "2.0"},
            {"compression": "snappy", "row_group_size": 4},
            {"compression": "zstd", "data_page_version": "2.0"},
            {"compression": "gzip", "use_dictionary": False},
            {"compression": "lz4"},
        ]:
            yield parquet(rows * 3, **options)
    for encoding in ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]:
        encodings = {"text": encoding, "label": "DELTA_BINARY_PACKED", "f": "BYTE_STREAM_SPLIT"}
        rows = [{"text": "ab" * n, "label": n, "f": n / 2} for n in range(5)]
        yield parquet(rows, compression="none", use_dictionary=False, column_encoding=encodings)


def parquet(rows, **options):
    file = io.BytesIO()
    small = {"store_schema": False, "write_statistics": False, "data_page_size": 16, "write_batch_size": 3}
    pq.write_table(pa.Table.from_pylist(rows), file, **small, **options)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue().rstrip(b"\0") + bytes(1536)


def packed():
    text = TEXT.encode()
    yield from [gzip.compress(text), bz2.compress(text), lzma.compress(gzip.compress(text), preset=0)]
    yield pa.compress(text, "zstd", asbytes=True)
    for members in [
        {"train.txt": text, "dev/é.txt": text, "README": b"a"},
        {"train.de": b"a\n", "train.en": b"b\n"},
        {"train/pos/1.txt": b"a", "train/neg/1.txt": b"b"},
        {"a.story": b"a\n@highlight\nb", "train.txt": b"http://a\n"},
        {"inner.zip": zipped({"a.txt": text})},
    ]:
        yield from [zipped(members), tarred(members), gzip.compress(tarred(members))]
    yield from [zipped({"a.txt": text}, method) for method in [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2]]


def tokenizers():
    def ids(*tokens):
        return {token: id for id, token in enumerate(["<s>", "a", "b", "ab", *tokens])}

    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    bpe = {"type": "BPE", "vocab": ids("Ġ", "Ġa", "▁"), "merges": [["a", "b"], ["Ġ", "a"]]}
    pieces = {"unk_token": "<s>", "continuing_subword_prefix": "##", "max_input_chars_per_word": 20}
    unigram = {"type": "Unigram", "unk_id": 0, "vocab": [[token, -1.5] for token in ids("▁", "▁a")]}
    bert = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    marks = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    regex = {"type": "Split", "pattern": {"Regex": r"\S+"}, "behavior": "Isolated", "invert": False}
    post = {"type": "BertProcessing", "sep": ["b", 2], "cls": ["<s>", 0]}
    for normalizer, split, model, more in [
        (None, byte_level, bpe, {"decoder": byte_level}),
        ({"type": "NFC"}, {"type": "Sequence", "pretokenizers": [regex, byte_level]}, bpe, {}),
        ({"type": "NFKC"}, marks, unigram, {"decoder": marks}),
        (None, marks, bpe | {"unk_token": "<s>", "fuse_unk": True}, {}),
        (None, {"type": "Whitespace"}, {"type": "WordLevel", "vocab": ids(), "unk_token": "<s>"}, {}),
        (
            {"type": "BertNormalizer"} | bert,
            {"type": "BertPreTokenizer"},
            {"type": "WordPiece", "vocab": ids("##a", "##b")} | pieces,
            {"post_processor": post},
        ),
    ]:
        added = [{"id": 0, "content": "<s>"} | flags]
        file = {"added_tokens": added, "normalizer": normalizer, "pre_tokenizer": split, "model": model}
        yield json.dumps(file | more, ensure_ascii=False, separators=(",", ":")) + SEPARATOR + TEXT


FORMATS = {
    "text": [
        TEXT,
        TEXT.encode("utf-16"),
        "日本語\nです".encode("iso-2022-jp"),
        b"caf\xe9\n\x81\x30\x81\x30\n",
    ],
    "table": [
        'Title\ntext,label\n"a ""b""\r\nc",1\n\ntext,label\nd,0\n',
        '"text"\t"label"\n"a"\t1\nb\t\n',
        'de; en\na; "b"\nc; d\n',
        "1.5,a,b,c,d\n'a b' c\na\tb\n",
    ],
    "jsonl": ["".join(json.dumps(row) + "\n" for row in rows) for rows in [ROWS, TAGGED, PAIRS, ANSWERED]],
    "json": [json.dumps(ROWS), json.dumps(TAGGED), "".join(json.dumps(row, indent=1) for row in ROWS)],
    "squad": [json.dumps({"version": 2, "data": ARTICLES})],
    "conll": ["-DOCSTART- X O\n\n# a = b\nA N B-X\n# V O\n\nb N O\n", "a b\tX\n\n#c\nd\tY", CONLLU * 2],
    "iwslt": [XML, XML + SEPARATOR + XML, TAGS + SEPARATOR + TAGS],
    "story": ["A line\r\n\nEnded.”\n@highlight\n\nIn short\n"],
    "parquet": list(parquets()),
    "packed": list(packed()),
}
EDITS = [random.Random(seed).randbytes(4) for seed in range(40)]
RECIPES = HERE.parent / "crates/textmill/src/catalog/recipes"
SEEDS = FORMATS | {
    "load": [seed for seeds in FORMATS.values() for seed in seeds[:4]],
    "prepare": [seed for seeds in FORMATS.values() for seed in seeds[:4]],
    "words": [TEXT],
    "vectors": ["2 2\na 1 2\nB -1e3 .5\n", b"a\t1 2\n\xff\tnan 3\n", zipped({"a.vec": "a 1\n"})],
    "word_list": [
        "a\n</S>\n[UNK]\n",
        "a 5\nb\t4\n",
        " 5 a\n",
        "a 1\nb 0\n",
        '["a", " "]',
        '{"a": 1, "b": 0}',
    ],
    "tokenizer": list(tokenizers()),
    "recipe": [path.read_bytes() for path in sorted(RECIPES.glob("*.toml"))],
    "address": [
        "https://u:p@host:80/a%20b/c.txt?id=1#d" + SEPARATOR + "../e?f",
        "hf://datasets/a/b@refs/convert/c/**/[a-c]?*.zip/d" + SEPARATOR + "x/ab.zip/d",
        FORM + '<title>a</title><p class="uc-error-subcaption">&#39;',
    ],
    "store": EDITS,
    "cache": EDITS,
}

for target, seeds in SEEDS.items():
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        # Each with every choice of options. The fuzzer keeps those that reach something new.
        for choice in range(36 if target in ["load", "prepare"] else 10):
            content = seed.encode() if isinstance(seed, str) else seed
            (folder / f"seed-{number}-{choice}").write_bytes(
                bytes([choice, 7 * number + choice & 255]) + content
            )
    print(target)
