"""Real tokenizers from the hub against Hugging Face's `tokenizers`, on real text and on odd text."""

import gzip
import json
import random
import sys
import unicodedata

import numpy as np
import pytest
from tokenizers import Tokenizer

import textmill

# Each model, and the end marker that its post-processor does not add.
MODELS = {
    "openai-community/gpt2": ["<|endoftext|>"],
    "HuggingFaceTB/SmolLM2-135M-Instruct": ["<|im_end|>"],
    "FacebookAI/roberta-base": [],
    "google-bert/bert-base-cased": [],
    "google-bert/bert-base-uncased": [],
    "google-t5/t5-small": [],
    "FacebookAI/xlm-roberta-base": [],
}


@pytest.fixture(scope="module", params=MODELS)
def model(request, tmp_path_factory):
    """A store with the tokenizer, Hugging Face's own copy of it, and the ids that that does not add."""
    folder = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEXTMILL_CACHE", str(folder / "cache"))
        patch.delenv("TEXTMILL_OFFLINE", raising=False)
        store = textmill.prepare(["a"], tokenizer=request.param, out=folder / "store")
    return store, oracle_of(store), [store.vocab[token] for token in MODELS[request.param]]


def oracle_of(corpus):
    return Tokenizer.from_file(str(corpus.path / "tokenizer.json")).compile()


def assert_same_ids(split, texts, oracle, closing):
    expected = oracle.encode_batch(texts, encode_special_tokens=True, padding=None, truncation=None)
    assert len(split) == len(texts)
    for text, record, encoding in zip(texts, split, expected, strict=True):
        assert np.array_equal(record["text"], [*encoding.ids, *closing]), ascii(text[:300])


def odd_texts():
    """Every assigned character beside a letter, a digit and spaces; then seeded runs of awkward ones."""
    characters = [c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c) not in "Cn Co Cs"]
    for start in range(0, len(characters), 16):
        yield "".join(f"a{c}{c} {c}1  {c}\n" for c in characters[start : start + 16])
    atoms = [
        *(c for c in characters if c.isspace()),
        *"      \n\n\0\x7f\xad\u200b\u200d\ufeff\ufffd\u0301\u0341\u0600\ufe0f",
        *"'''.-=_/0001²٣éİΣßﬁжя中文の。，가\u1100\u1161▁😀🇩🇪",
        *["'s", "'ll", "\r\n", "the", "The", "ing", "----", "x" * 101, "##"],
        *["<|endoftext|>", "<|im_end|>", "<s>", "</s>", "<unk>", "<mask>", "[SEP]", "<extra_id_0>"],
    ]
    draw = random.Random(5)
    for _ in range(20_000):
        yield "".join(draw.choices(atoms, k=draw.randrange(30)))


def test_odd_text(model):
    store, oracle, closing = model
    texts = list(odd_texts())
    assert_same_ids(textmill.prepare(texts, tokenizer=store)["train"], texts, oracle, closing)


def test_real_text(model, shared):
    store, oracle, closing = model
    folder = shared / "data/text"
    books = sorted([*folder.glob("*/*.txt"), *folder.glob("*/*.csv")])
    corpus = textmill.prepare(train=books, tokenizer=store, format="text", part_size=700_000)
    assert_same_ids(
        corpus["train"], [book.read_bytes().decode("utf-8-sig") for book in books], oracle, closing
    )
    (web,) = folder.glob("web/*.jsonl.gz")
    pages = [json.loads(line)["text"] for line in gzip.decompress(web.read_bytes()).splitlines()]
    assert_same_ids(textmill.prepare(web, tokenizer=store)["train"], pages, oracle, closing)
    ids = oracle.encode(pages[0]).ids
    assert store.decode(ids) == oracle.decode(ids, skip_special_tokens=False)


def test_tagged_words_have_the_ids_of_their_sentence(model, shared):
    store, oracle, closing = model
    path = shared / "data/conll2003/eng.testa"
    split = textmill.prepare(path, format="conll", tokenizer=store)["train"]
    for record, words in zip(split, textmill.load(path, format="conll")["train"]["tokens"], strict=True):
        assert record["tokens"].tolist() == [*oracle.encode(" ".join(words)).ids, *closing]
        assert (record["tags1"] != -100).sum() == len(words)


def test_answers_are_the_fewest_tokens_that_hold_them(model, shared):
    store, oracle, _ = model
    questions = textmill.load(shared / "data/squad/dev-v1.1.json")["train"][::10]
    questions = [question for question in questions if question["context"].isascii()]

    def holds(ids, answer):
        text = oracle.decode(ids, skip_special_tokens=False)
        return "".join(answer.lower().split()) in "".join(text.lower().replace("##", "").split())

    for question, record in zip(
        questions, textmill.prepare(questions, tokenizer=store)["train"], strict=True
    ):
        for answer, (first, last) in zip(question["answers"], record["answers"], strict=True):
            ids = record["context"][first : last + 1].tolist()
            if store.vocab.unk_id not in ids:
                ids = ids[1:] if store.vocab.token(ids[0]) == "▁" else ids
                assert [holds(part, answer) for part in (ids, ids[1:], ids[:-1])] == [True, False, False]


def test_hugging_face_loads_a_learned_bpe_to_the_same_ids(shared):
    books = sorted((shared / "data/text").glob("[er][nu]/*.txt"))
    corpus = textmill.prepare(books, tokenizer="bpe", vocab_size=8000, bos="<s>")
    assert len(corpus.vocab) == 8000
    texts = [book.read_bytes().decode("utf-8-sig") for book in books]
    assert_same_ids(corpus["train"], texts, oracle_of(corpus), [])
    texts = list(odd_texts())
    assert_same_ids(textmill.prepare(texts, tokenizer=corpus)["train"], texts, oracle_of(corpus), [])


def test_real_pairs_have_the_ids_of_their_sides(model, shared):
    store, oracle, _ = model
    path = shared / "data/multi30k/validation.tar.gz"
    pairs = textmill.load(train=path, pair="de-en")["train"]
    split = textmill.prepare(train=path, pair="de-en", tokenizer=store, no_bos=True, no_eos=True)["train"]
    for record, pair in zip(split, pairs, strict=True):
        for side in "source", "target":
            assert record[side].tolist() == oracle.encode(pair[side], add_special_tokens=False).ids
