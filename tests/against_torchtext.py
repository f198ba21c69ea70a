"""Gives torchtext 0.18 and our stand-in the same calls. scripts/compare-torchtext runs this."""

import gzip
import inspect
import os
import pickle
import random
import shutil
import subprocess
import sys
import unicodedata
from collections import Counter
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest
import torch
import torchtext
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.compat import torchtext as ours

torchtext.disable_torchtext_deprecation_warning()
MODULES = ["vocab", "data.utils", "data.functional", "data.metrics", "functional", "transforms", "utils"]
for module in MODULES:
    import_module(f"torchtext.{module}")

TOKENS = st.sampled_from(["", "a", "b", "B", "é", "😀", "<unk>", "a b", "x" * 30, "x" * 31])
SENTENCES = st.lists(st.sampled_from("abc"), max_size=12)


def plain(value):
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, value.tolist()
    return [plain(item) for item in value] if isinstance(value, tuple) else value


def outcome(call, *arguments):
    try:
        return plain(call(*arguments))
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        return type(error)


def agree(call):
    """Checks that `call` gives one result, or one type of error, with both packages."""
    expected = outcome(call, torchtext)
    assert outcome(call, ours) == expected
    return expected


@pytest.fixture
def articles(shared):
    return (shared / "data/wikitext-2/wiki.valid.tokens").read_text("utf-8").splitlines()


@pytest.mark.parametrize("module", MODULES)
def test_parameters_have_the_same_names(module):
    theirs, mine = attrgetter(module)(torchtext), import_module(f"{ours.__name__}.{module}")
    for name, own in vars(mine).items():
        if name[0] != "_" and name != "Vocab" and getattr(own, "__module__", "").startswith(mine.__name__):
            original = getattr(theirs, name)
            names = [
                inspect.signature(call).parameters.keys() - {"args", "kwargs"} for call in (own, original)
            ]
            assert names[0] == names[1], name


@settings(max_examples=2000)
@given(
    st.lists(st.sampled_from([*"aZΣİ \t\n\r\x1c\x85\u2003'\".,()!?;:<>/\0\ud800", "<br />", "<BR", " />"]))
)
def test_basic_english(pieces):
    agree(lambda t: t.data.get_tokenizer("basic_english")("".join(pieces)))


def test_every_character_that_python_knows():
    known = [c for c in map(chr, range(0x110000)) if unicodedata.category(c) not in ("Cn", "Cs", "Co")]
    assert agree(lambda t: t.data.get_tokenizer("basic_english")(" ".join(f"a{c}b" for c in known)))


def test_a_real_corpus(articles):
    def ids(t):
        lines = list(map(t.data.get_tokenizer("basic_english"), articles))
        vocab = t.vocab.build_vocab_from_iterator(lines, min_freq=2, specials=["<pad>", "<unk>"])
        vocab.set_default_index(1)
        return vocab.get_stoi(), list(map(vocab, lines)), list(t.data.utils.ngrams_iterator(lines[3], 3))

    assert len(agree(ids)[0]) > 5000


@given(
    st.lists(st.lists(TOKENS) | TOKENS | st.lists(TOKENS).map(Counter)),
    st.integers(0, 3),
    st.none() | st.lists(TOKENS, max_size=2),
    st.booleans(),
    st.none() | st.integers(0, 6),
)
def test_building(items, min_freq, specials, first, size):
    agree(lambda t: t.vocab.build_vocab_from_iterator(items, min_freq, specials, first, size).get_itos())
    counts = Counter(token for item in items for token in item)
    agree(lambda t: t.vocab.vocab(counts.copy(), min_freq, specials, first).get_itos())


IDS = st.integers(-1, 4)
CALLS = st.one_of(
    st.tuples(st.sampled_from(["__getitem__", "__contains__", "append_token"]), TOKENS | IDS),
    st.tuples(st.sampled_from(["__call__", "lookup_indices"]), st.lists(TOKENS) | TOKENS),
    st.tuples(st.just("insert_token"), TOKENS, IDS),
    st.tuples(st.just("set_default_index"), st.none() | st.integers(0, 9)),
    st.tuples(st.just("lookup_token"), IDS),
    st.tuples(st.just("lookup_tokens"), st.lists(IDS)),
    st.tuples(st.sampled_from(["get_default_index", "get_itos", "get_stoi", "__len__"])),
)


@given(st.lists(CALLS, min_size=20))
def test_calls_on_a_vocab(calls):
    def results(t):
        vocab = t.vocab.vocab({"a": 1, "b": 1})
        return [outcome(getattr(vocab, name), *arguments) for name, *arguments in calls], vocab.get_stoi()

    agree(results)


def test_scripting_is_refused():
    """Here, since current PyTorch has no TorchScript."""
    with pytest.raises(NotImplementedError, match="TorchScript"):
        torch.jit.script(ours.transforms.Sequential(ours.transforms.Truncate(1)))


def test_what_torchtext_saved_is_loaded():
    """In this environment, and in that of $TEXTMILL_NEW_PYTHON, which may have a current PyTorch."""
    vocab = torchtext.vocab.vocab({"a": 1, "é": 1})
    vocab.set_default_index(0)
    torch.save(vocab, "v.pt")
    Path("v.pkl").write_bytes(pickle.dumps((vocab, torchtext.data.get_tokenizer("basic_english"))))
    Path("load.py").write_text(
        "import pickle, torch, torchtext\nvocab, tokenize = pickle.load(open('v.pkl', 'rb'))\n"
        "print(vocab(tokenize('É x')), torch.load('v.pt')(['é', 'x']), type(vocab).__module__[:8])"
    )
    for python in {sys.executable, os.environ.get("TEXTMILL_NEW_PYTHON", sys.executable)}:
        assert (
            subprocess.check_output([python, "-m", "textmill.compat", "load.py"])
            == b"[1, 0] [1, 0] textmill\n"
        )


@settings(max_examples=300)
@given(st.lists(st.tuples(SENTENCES, st.lists(SENTENCES, min_size=1, max_size=3))), st.integers(1, 4))
def test_bleu(pairs, n):
    arguments = [pair[0] for pair in pairs], [pair[1] for pair in pairs], n, [1 / n] * n
    assert ours.data.bleu_score(*arguments) == pytest.approx(torchtext.data.bleu_score(*arguments), rel=1e-6)


MARKUP = "<a> &amp; &lt; &gt; ref /ref [ ] [[ ]] | http: thumb left right 20px image: de: { } {{ }} & ; A é 7"


@settings(max_examples=1000)
@given(st.lists(st.sampled_from([*MARKUP.split(), " ", "#REDIRECT"]), max_size=20), st.integers(0, 70000))
def test_data_functions(pieces, number):
    agree(lambda t: list(t.data.filter_wikipedia_xml(["".join(pieces) + "\n"])))
    agree(lambda t: t.data.interleave_keys(number, len(pieces)))


ROWS = [st.lists(items, max_size=3) for items in (IDS, st.sampled_from(["1", "22", "a"]))]


@settings(max_examples=200)
@given(st.one_of(*ROWS, *map(st.lists, ROWS), TOKENS, st.tuples(IDS)), st.none() | IDS, st.booleans())
def test_functional(input, number, begin):
    # With no padding and an empty first row, torchtext drops the other rows' ids.
    if number is not None or input[:1] != [[]]:
        agree(lambda t: t.transforms.ToTensor(number, torch.int32)(input))
    agree(lambda t: t.transforms.Truncate(number or 0)(input))
    agree(lambda t: t.transforms.AddToken(number, begin)(input))
    agree(lambda t: t.transforms.AddToken("<s>", begin)(input))
    agree(lambda t: t.transforms.StrToIntTransform()(input))


def test_transforms(articles):
    def batch(t):
        T, vocab = t.transforms, t.vocab.build_vocab_from_iterator(map(str.split, articles))
        steps = T.Sequential(T.VocabTransform(vocab), T.Truncate(50), T.ToTensor(0), T.PadTransform(60, 0))
        torch.manual_seed(1)
        return T.MaskTransform(len(vocab), 2, 1, 0)(steps([line.split() for line in articles[:99]]))

    assert len(agree(batch)) == 3
    patterns = [(r"([.,'])", r" \1 "), (r"\d+", r"<\0>"), (r"\W\W", " "), (r"\s+", " ")]
    assert agree(lambda t: list(map(t.transforms.RegexTokenizer(patterns), articles)))[3]
    assert agree(lambda t: t.transforms.RegexTokenizer([])("a\tb\nc  d"))
    for label in "b", ["a", "b"], "c", 1:
        agree(lambda t, label=label: t.transforms.LabelToIndex(["b", "a"], sort_names=True)(label))


def test_vectors(shared):
    def contents(vectors):
        tokens = ["the", "The", "absent", "ab"]
        found = vectors.get_vecs_by_tokens(tokens), vectors.get_vecs_by_tokens(tokens, lower_case_backup=True)
        return vectors.itos, vectors.stoi, vectors.dim, len(vectors), vectors.vectors, vectors["the"], *found

    shutil.copytree(shared / "data/vectors", "textmill.compat.torchtext", copy_function=shutil.copyfile)
    folder, draw = Path("textmill.compat.torchtext"), random.Random(0).gauss
    folder.chmod(0o755)
    words = [b"the", b"\xff", b"", b"a\tb", b"the", b"2gram-ab", b"3gram-#BEGIN#ab", b"2gram-b#END#"]
    text = b"".join(b"%s %r %.3e %f \r\n" % (word, draw(), draw(), draw()) for word in words)
    (folder / "charNgram.txt").write_bytes(text)
    (folder / "odd.gz").write_bytes(gzip.compress(text))
    shutil.copytree(folder, "torchtext")
    for limit in None, 1, 3, 7, 8, 999:
        for name, *arguments in ("FastText",), ("GloVe", "6B", 50), ("CharNGram",), ("Vectors", "odd.gz"):
            loaded = [
                getattr(t.vocab, name)(*arguments, cache=t.__name__, max_vectors=limit)
                for t in (ours, torchtext)
            ]
            assert plain(contents(loaded[0])) == plain(contents(loaded[1])), (name, limit)
    assert ours.vocab.pretrained_aliases.keys() == torchtext.vocab.pretrained_aliases.keys()
