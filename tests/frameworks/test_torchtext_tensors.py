"""The parts of the torchtext stand-in that need PyTorch."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch

from textmill.compat.torchtext import transforms as T
from textmill.compat.torchtext.vocab import CharNGram, FastText, GloVe, Vectors, pretrained_aliases, vocab


def test_a_saved_vocab_loads_by_default_in_a_fresh_process():
    v = vocab({"a": 1, "b": 1})
    v.set_default_index(0)
    torch.save({"vocab": v}, "v.pt")
    Path("load.py").write_text("import torch, torchtext\nprint(torch.load('v.pt')['vocab'](['b', '?']))")
    assert subprocess.check_output([sys.executable, "-m", "textmill.compat", "load.py"]) == b"[1, 0]\n"


def test_a_vocab_is_a_module():
    v = vocab({"a": 1, "b": 1})
    v.register_forward_hook(lambda module, tokens, ids: ids * 2)
    assert T.Sequential(v, T.ToTensor())(["b"]).tolist() == [1, 1]
    assert v.lookup_tokens(torch.tensor([1, 0])) == ["b", "a"]


def test_transforms():
    steps = (
        T.VocabTransform(vocab({"a": 1, "b": 1})),
        T.Truncate(2),
        T.AddToken(7),
        T.ToTensor(9, torch.int32),
    )
    batch = T.Sequential(*steps, T.PadTransform(4, 8))([["b", "a", "b"], []])
    assert (batch.tolist(), batch.dtype) == ([[7, 1, 0, 8], [7, 9, 9, 8]], torch.int32)
    assert T.ToTensor(dtype=torch.float)(T.StrToIntTransform()(["1"])).dtype == torch.int64
    assert T.RegexTokenizer([(r"(\d)", r" \10 "), ("!", r" \0")])("A1é! b") == ["A", "10", "é", "!", "b"]
    Path("labels").write_text("pos\r\n\r\n neg\r\n")
    labels = T.LabelToIndex(label_path="labels", sort_names=True)
    assert (labels.label_names, labels("pos"), labels(["neg"])) == (["neg", "pos"], 1, [0])
    with pytest.raises(RuntimeError, match="'odd' is not among"):
        labels(["pos", "odd"])
    with pytest.raises(ValueError, match="padding_value"):
        T.ToTensor()([[], [1, 2]])
    with pytest.raises(ImportError, match="tokenizers"):
        _ = T.BERTTokenizer


def test_masking():
    torch.manual_seed(0)
    tokens = torch.tensor([[1, *range(10, 2010), 0]])
    changed, targets, mask = T.MaskTransform(5, mask_idx=7, bos_idx=1, pad_idx=0, mask_prob=1)(tokens)
    assert (mask.tolist(), targets.tolist()) == ([[0, *[1] * 2000, 0]], list(range(10, 2010)))
    shares = [float(part.float().mean()) for part in (changed == 7, changed < 5, changed == tokens)]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert T.MaskTransform(5, 7, 1, 0, mask_prob=0)(tokens)[2].nonzero().tolist() == [[0, 0]]


def test_vectors():
    Path("v.vec").write_bytes(b"4 3\na 1 1 1\n\xff 2 2 2\nb 3 3 3\na 4 4 4\n")
    v = Vectors("v.vec", unk_init=lambda row: row.fill_(9))
    assert (v.itos, v.stoi, v.dim, len(v)) == (["a", "b", "a"], {"a": 2, "b": 1}, 3, 4)
    assert v.vectors[:, 0].tolist() == [1, 3, 4, 0]
    assert v.get_vecs_by_tokens(["a", "B", "c"], lower_case_backup=True)[:, 0].tolist() == [4, 3, 9]
    v.vectors += 1
    first = Vectors("v.vec", max_vectors=2)
    assert (first.vectors[:, 0].tolist(), first.get_vecs_by_tokens("B").tolist()) == ([1, 3], [0, 0, 0])
    with pytest.raises(RuntimeError, match="no vectors found"):
        Vectors("absent.vec")
    Path("v.vec").write_text("a 1 2\nb 1 2 3\n")
    with pytest.raises(RuntimeError, match="line 2"):
        Vectors("v.vec")


def test_files_in_torchtexts_cache_are_used():
    folder = Path(".vector_cache")
    folder.mkdir()
    with zipfile.ZipFile(folder / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", "a 1 2")
        archive.writestr("glove.6B.100d.txt", "a 3 4")
    torch.save((["a"], {"a": 0}, torch.ones(1, 2), 2), folder / "wiki.de.vec.pt")
    (folder / "charNgram.txt").write_text("2gram-#BEGIN#a 1 1\n3gram-ab#END# 3 5\n")
    assert (GloVe("6B", 100)["a"].tolist(), pretrained_aliases["glove.6B.50d"]()["a"].tolist()) == (
        [3, 4],
        [1, 2],
    )
    assert FastText("de")["a"].tolist() == [1, 1]
    assert (CharNGram()["ab"].tolist(), CharNGram()["x"].tolist()) == ([[2, 3]], [[0, 0]])


def test_vectors_are_downloaded(served, monkeypatch):
    monkeypatch.delenv("TEXTMILL_OFFLINE")
    monkeypatch.setenv("TEXTMILL_MIRROR", served)
    Path("wiki.simple.vec").write_text("a 1 2")
    assert Vectors("own.vec", url=f"{served}/wiki.simple.vec")["a"].tolist() == [1, 2]
    Path("mirror").mkdir()
    Path("wiki.simple.vec").rename("mirror/wiki.simple.vec")
    monkeypatch.setenv("TEXTMILL_MIRROR", f"{served}/mirror")
    assert FastText("simple", cache="empty")["a"].tolist() == [1, 2]
