"""An open store: splits, records, ids and the vocabulary."""

import gc
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

import textmill


@pytest.fixture
def corpus():
    return textmill.prepare(["b a c a", "", "a b"], valid=["a z"], out="store")


def test_a_corpus_is_a_mapping_of_splits(corpus):
    assert list(corpus) == ["train", "valid"]
    assert corpus["dev"] == corpus["validation"] == corpus["valid"] != corpus["train"]
    assert "test" not in corpus
    assert 0 not in corpus
    with pytest.raises(KeyError, match="train, valid"):
        corpus["test"]
    assert corpus.path == Path("store").absolute()
    assert {corpus, textmill.open(corpus.path)} == {corpus}


def test_reprs_give_the_counts(corpus):
    assert "5 types" in repr(corpus)
    assert "<Split 'valid': 1 records, 3 tokens, 1 unknown>" in repr(corpus)
    assert repr(corpus.vocab) == "<Vocab: 5 types ['<eos>', 'a', 'b', 'c', '<unk>']>"
    assert repr(corpus["valid"].tokens) == "<Tokens of 'valid': 3 ids [1, 4, 0]>"


def test_records(corpus):
    train = corpus["train"]
    assert [record["text"].tolist() for record in train] == [[2, 1, 3, 1, 0], [0], [1, 2, 0]]
    assert train[-1]["text"].tolist() == train[np.int32(2)]["text"].tolist() == [1, 2, 0]
    assert [len(record["text"]) for record in train[::-2]] == [3, 5]
    assert train[0]["text"].dtype == np.int64
    for index in (3, -4, 2**70):
        with pytest.raises(IndexError, match="among 3"):
            train[index]


def test_counts():
    corpus = textmill.prepare(["a", "a b c"], valid=["a y z"], drop_longer_than=2)
    assert (len(corpus["train"]), corpus["train"].dropped) == (1, {"too_long": 1})
    assert (corpus["valid"].unknown, corpus["valid"].dropped) == (2, {})


def test_vocab(corpus):
    vocab = corpus.vocab
    assert list(vocab.items()) == [("<eos>", 0), ("a", 1), ("b", 2), ("c", 3), ("<unk>", 4)]
    assert (vocab.bos_id, vocab.eos_id, vocab.pad_id, vocab.unk_id) == (None, 0, None, 4)
    assert vocab.token(np.uint16(3)) == "c"
    assert not any(token in vocab for token in ("z", 1, None, "\ud800"))
    with pytest.raises(KeyError, match="'z'"):
        vocab["z"]
    for id in (-1, 5, 2**32):
        with pytest.raises(IndexError, match="5 tokens"):
            vocab.token(id)


@pytest.mark.parametrize("name", ["words.txt", "words.json"])
def test_odd_tokens_survive_saving(name):
    texts = ['\ufeffa \ufeffa \ufeffa n\0l "q" 7']
    first = textmill.prepare(texts)
    first.vocab.save(Path(name))
    assert "n\0l" in first.vocab
    assert textmill.prepare(texts, vocab=Path(name)) == first


def test_encode_and_decode(corpus):
    assert corpus.encode("a  z\nb").tolist() == [1, 4, 2]
    assert [ids.tolist() for ids in corpus.encode(["a", ""])] == [[1], []]
    for ids in ([1, 2], (1, 2), np.array([1, 2], np.uint16), iter([1, 2]), [np.int64(1), np.array(2)]):
        assert corpus.decode(ids) == "a b"
    assert corpus.decode(np.array([[1, 2], [3, 0]])) == ["a b", "c <eos>"]
    assert corpus.decode([[1], []]) == corpus.decode(corpus.encode(["a", ""])) == ["a", ""]
    assert corpus.decode(np.int64(1)) == corpus.decode(1) == "a"
    assert corpus.decode(corpus["valid"].tokens) == "a <unk> <eos>"
    assert corpus.decode([]) == ""
    for id in (-1, 5, 2**32 + 1):
        with pytest.raises(ValueError, match=f"id {id} is outside"):
            corpus.decode([id])
    with pytest.raises(TypeError):
        corpus.decode(np.array([1.5]))


def test_one_shard_is_mapped_read_only_and_outlives_its_store():
    tokens = textmill.prepare(["a b a"], out="store")["train"].tokens
    ids = np.asarray(tokens)
    assert np.shares_memory(ids, np.asarray(tokens))
    assert np.array(tokens).flags.writeable
    assert np.asarray(tokens, np.int32).dtype == np.int32
    with pytest.raises(ValueError, match="read-only"):
        ids[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        ids.flags.writeable = True
    del tokens
    gc.collect()
    shutil.rmtree("store")
    assert (ids.dtype, ids.tolist()) == (np.uint16, [0, 2, 0, 1])


@pytest.mark.parametrize(("types", "dtype"), [(100, np.uint16), (70_000, np.uint32)])
def test_shards_are_plain_numpy_files(types, dtype):
    train = textmill.prepare((f"w{n} w0" for n in range(types)), out="store")["train"]
    expected = {"ids": train.tokens[:].astype(dtype), "offsets": np.arange(0, 3 * types + 1, 3)}
    assert expected["ids"].max() == types
    assert np.asarray(train.tokens).dtype == dtype
    for name, array in expected.items():
        path, saved = Path(f"store/train/text-00000.{name}.npy"), io.BytesIO()
        np.save(saved, array)
        assert path.read_bytes() == saved.getvalue()
        assert np.array_equal(np.load(path, mmap_mode="r"), array)
