"""Every export, read by its trainer's own code or by the library that the trainer uses."""

import json
import pickle
import re
from pathlib import Path
from unittest import mock

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from tensorboard.compat.tensorflow_stub import errors, pywrap_tensorflow
from tfrecord.example_pb2 import Example
from tokenizers import Tokenizer
from trainers import Dictionary, TokenTextEncoder, fairseq_data, infer_language_pair, megatron_data

import textmill

pytestmark = pytest.mark.filterwarnings("ignore::textmill.ExportWarning")

LINES = [
    "the cat sat",
    "",
    'naïve 日本語 🙂 "quoted" back\\slash',
    "madeupword0000 #fairseq:overwrite 12",
    "the end",
]
GPT2_SIZE = 50_257
WIDE = [" ".join(f"w{word}" for word in range(start, start + 700)) for start in range(0, 70_000, 700)]
PAIRS = [{"source": f"ein Hund {n}", "target": "a dog " * n + "runs"} for n in range(12)]


def listed(folder, column):
    own = folder / f"vocab.{column}.json"
    return json.loads((own if own.exists() else folder / "vocab.json").read_text(encoding="utf-8"))


def examples(path):
    """The features of each record. This reader checks the CRCs."""
    reader = pywrap_tensorflow.PyRecordReader_New(str(path))
    while True:
        try:
            reader.GetNext()
        except errors.OutOfRangeError:
            return
        features = Example.FromString(reader.record()).features.feature
        yield {name: list(getattr(one, one.WhichOneof("kind")).value) for name, one in features.items()}


def load_dataset(folder):
    with mock.patch.multiple(datasets.config, HF_HUB_OFFLINE=True, HF_UPDATE_DOWNLOAD_COUNTS=False):
        return datasets.load_dataset(str(folder.resolve()), cache_dir="datasets-cache")


# Each reader gives the ids of valid, as records where the format has them, and the tokens by id.


def nanogpt(folder, column):
    tokens = listed(folder, column)
    meta = pickle.loads((folder / "meta.pkl").read_bytes()) if len(tokens) != GPT2_SIZE else None
    assert (folder / "meta.pkl").exists() == bool(meta)
    itos = dict(enumerate(tokens))
    assert not meta or meta == {
        "vocab_size": len(tokens),
        "itos": itos,
        "stoi": {token: id for id, token in itos.items()},
    }
    return [np.memmap(folder / "val.bin", np.uint16, "r")], tokens


def llmc(folder, column):
    header = np.fromfile(folder / "data_val_000000.bin", np.int32, 256)
    ids = np.fromfile(folder / "data_val_000000.bin", np.uint16, offset=1024)
    assert header.tolist() == [20240520, 1, len(ids), *[0] * 253]
    return [ids], listed(folder, column)


def megatron(folder, column):
    data = megatron_data.IndexedDataset(str(folder / f"valid_{column}_document"))
    return [data[index].tolist() for index in range(len(data))], listed(folder, column)


def fairseq(folder, column):
    stem, side = ("valid", "") if column == "text" else (f"valid.source-target.{column}", f".{column}")
    data = fairseq_data.MMapIndexedDataset(str(folder / stem))
    dictionary = Dictionary.load(str(folder / f"dict{side}.txt"))
    assert len(dictionary) % 8 == 0
    return [data[index].tolist() for index in range(len(data))], dictionary.symbols


def tfrecord(folder, column):
    feature = "inputs" if column == "source" else "targets"
    own = folder / f"vocab.data.{feature}.tokens"
    encoder = TokenTextEncoder(str(own if own.exists() else folder / "vocab.data.tokens"))
    records = [example[feature] for shard in sorted(folder.glob("data-dev-*")) for example in examples(shard)]
    return records, encoder.decode_list(range(encoder.vocab_size))


def parquet(folder, column):
    records = load_dataset(folder)["validation"]["input_ids" if column == "text" else column]
    return list(records), listed(folder, column)


def npy(folder, column):
    ids, offsets = (np.load(folder / f"valid.{column}{end}.npy", mmap_mode="r") for end in ("", ".offsets"))
    assert (offsets[0], offsets[-1]) == (0, len(ids))
    return np.split(ids, offsets[1:-1]), listed(folder, column)


FLAT = [nanogpt, llmc]
READERS = [*FLAT, megatron, fairseq, tfrecord, parquet, npy]


def exported(corpus, read, column="text"):
    """The records of valid, as the exported vocabulary spells them."""
    folder = Path(column)
    # A shard for each record leaves nothing to shuffle.
    in_order = {"valid_shards": len(corpus["valid"])} if read is tfrecord else {}
    corpus.export(read.__name__, folder, only=column if read in FLAT else None, **in_order)
    records, tokens = read(folder, column)
    spelled_out = re.compile(r"<U\+([0-9A-F]{4})>")
    return [
        [spelled_out.sub(lambda code: chr(int(code[1], 16)), tokens[id]) for id in ids] for ids in records
    ]


def framed(read, records, bos, eos):
    """`records` with the markers of the format, given the store's."""
    before, after = {llmc: (bos or eos, []), fairseq: ([], ["</s>"]), tfrecord: ([], ["<EOS>"])}.get(
        read, (bos, eos)
    )
    records = [[*before, *record, *after] for record in records]
    return [[token for record in records for token in record]] if read in FLAT else records


@pytest.mark.parametrize("read", READERS)
def test_running_text(read):
    corpus = textmill.prepare(LINES, valid=[*LINES, "the unseen"])
    words = [line.split() for line in [*LINES, "the <unk>"]]
    assert exported(corpus, read) == framed(read, words, [], ["<eos>"])


@pytest.mark.parametrize("read", READERS)
def test_characters(read):
    text = "two lines,\ra\ttab\n\u2028and é\n"
    corpus = textmill.prepare([text], valid=[text], tokenizer="chars")
    assert exported(corpus, read) == framed(read, [text], [], [])


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("joint", [False, True])
def test_pairs(read, joint):
    corpus = textmill.prepare(PAIRS, valid=PAIRS, joint_vocab=joint)
    for side in "source", "target":
        words = [pair[side].split() for pair in PAIRS]
        assert exported(corpus, read, side) == framed(read, words, ["<bos>"], ["<eos>"])


@pytest.mark.parametrize("read", [read for read in READERS if read not in FLAT])
def test_wide_ids(read):
    corpus = textmill.prepare(WIDE, valid=WIDE[::9])
    assert exported(corpus, read) == framed(read, [line.split() for line in WIDE[::9]], [], ["<eos>"])


MODELS = {
    "bpe": ([], ["<eos>"]),
    "openai-community/gpt2": ([], ["<|endoftext|>"]),
    "google-bert/bert-base-cased": (["[CLS]"], ["[SEP]"]),
    "FacebookAI/roberta-base": (["<s>"], ["</s>"]),
}
SENTENCES = ["The cat sat on the mat.", "", "Unbelievably, 12 tokenizers agreed!"]


@pytest.fixture(scope="module", params=MODELS)
def subwords(request, tmp_path_factory):
    """A store of subwords, and its markers."""
    folder, size = tmp_path_factory.mktemp("subwords"), 270 if request.param == "bpe" else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEXTMILL_CACHE", str(folder))
        patch.delenv("TEXTMILL_OFFLINE", raising=False)
        corpus = textmill.prepare(SENTENCES, valid=SENTENCES, tokenizer=request.param, vocab_size=size)
    return corpus, MODELS[request.param]


@pytest.mark.parametrize("read", READERS)
def test_subwords(read, subwords):
    corpus, markers = subwords
    found = exported(corpus, read)
    tokenizer = Tokenizer.from_file("text/tokenizer.json").compile()
    ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in SENTENCES]
    assert [tokenizer.decode(record) for record in ids] == SENTENCES
    assert found == framed(read, [list(map(tokenizer.id_to_token, record)) for record in ids], *markers)


@pytest.mark.parametrize("read", READERS)
def test_subwords_of_real_text(read, subwords, shared):
    store, markers = subwords
    lines = (shared / "data/wikitext-2/wiki.valid.tokens").read_text(encoding="utf-8").splitlines()[:200]
    found = exported(textmill.prepare(iter(lines), valid=iter(lines), tokenizer=store), read)
    tokenizer = Tokenizer.from_file("text/tokenizer.json").compile()
    encoded = tokenizer.encode_batch(lines, add_special_tokens=False, encode_special_tokens=True)
    assert found == framed(read, [list(map(tokenizer.id_to_token, one.ids)) for one in encoded], *markers)


def test_llmc_holds_wide_ids_for_llama_3():
    corpus = textmill.prepare([" ".join(map(str, range(128_254)))], valid=["99999"])
    corpus.export("llmc", "out")
    numbers = np.fromfile("out/data_val_000000.bin", np.uint32)
    assert numbers[:3].tolist() == [20240801, 7, 2]
    assert corpus.decode(numbers[256:]) == "<eos> 99999"


@pytest.mark.filterwarnings("ignore:__array__ implementation")
@pytest.mark.parametrize("lines", [LINES[:3], WIDE], ids=["narrow", "wide"])
def test_bytes_equal_those_of_the_trainers_own_writers(lines):
    corpus = textmill.prepare(lines)
    corpus.export("megatron", "megatron")
    builder = megatron_data.IndexedDatasetBuilder(
        "own.bin", megatron_data.DType.optimal_dtype(len(corpus.vocab))
    )
    for record in corpus["train"]:
        builder.add_document(torch.tensor(record["text"]), [len(record["text"])])
    builder.finalize("own.idx")
    for end in ".bin", ".idx":
        assert Path(f"megatron/train_text_document{end}").read_bytes() == Path(f"own{end}").read_bytes()

    corpus.export("fairseq", "fairseq")
    dictionary = Dictionary()
    for word in " ".join(lines).split():
        dictionary.add_symbol(word)
    dictionary.finalize()
    dictionary.save("./dict.txt")
    builder = fairseq_data.make_builder("train.bin", "mmap", len(dictionary))
    for line in lines:
        builder.add_item(dictionary.encode_line(line, add_if_not_exist=False))
    builder.finalize("train.idx")
    for name in "dict.txt", "train.bin", "train.idx":
        assert Path("fairseq", name).read_bytes() == Path(name).read_bytes()


def test_fairseq_finds_the_languages():
    textmill.prepare(PAIRS, to="fairseq", name="de-en", out="out")
    assert infer_language_pair("out") == ["de", "en"]
    assert "Hund" in Dictionary.load("out/dict.de.txt")
    assert fairseq_data.infer_dataset_impl("out/train.de-en.en") == "mmap"


def test_labels_and_scores():
    for labels, values in (["b", None, "a"], [1, None, 0]), ([0.5, None, -2.25], [0.5, None, -2.25]):
        corpus = textmill.prepare([{"text": "x", "label": label} for label in labels])
        corpus.export("tfrecord", "out", overwrite=True)
        found = [example for shard in sorted(Path("out").glob("data-train-*")) for example in examples(shard)]
        assert [example["targets"] for example in found] == [[values[0]], [], [values[2]]]
        corpus.export("parquet", "out", overwrite=True)
        assert pq.read_table("out/data")["label"].to_pylist() == values


def test_parquet_keeps_tags_and_empty_records_in_order_over_shards():
    rows = [{"tokens": ["ab", "c"][: n % 3], "tags": ["B", "O"][: n % 3]} for n in range(1, 9)]
    corpus = textmill.prepare(rows, tokenizer="chars", to="parquet", shards=3, out="out")
    expected = [
        {"input_ids": row["tokens"].tolist(), "tags": row["tags"].tolist()} for row in corpus["train"]
    ]
    assert expected[1]["tags"] == [0, -100, -100, 1]
    assert load_dataset(Path("out"))["train"].to_list() == expected


def test_penn_treebank(adopt):
    corpus = textmill.prepare(adopt("ptb"))
    train = corpus["train"]
    corpus.export("parquet", "parquet")
    column = pq.read_table("parquet/data/train-00000-of-00001.parquet")["input_ids"].combine_chunks()
    assert np.array_equal(column.flatten(), train.tokens)
    assert len(column) == 42_068

    def shard(seed):
        corpus.export("tfrecord", "out", name="ptb", seed=seed, keep_ids=True, overwrite=True)
        return list(examples("out/ptb-train-00008-of-00010"))

    dealt = [{"inputs": [0], "targets": train[index]["text"].tolist()} for index in range(8, len(train), 10)]
    first, second = shard(1), shard(2)
    assert sorted(first, key=lambda example: example["targets"]) == sorted(
        dealt, key=lambda example: example["targets"]
    )
    assert dealt != first != second
