"""Tensor2Tensor's two Penn Treebank problems, as of its releases 1.2.3 to 1.4.4. TensorFlow is not needed."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import textmill

from ._shared import StrPath, adopt, unknown_as_key_error, word_list

__all__ = ["LanguagemodelPtb10k", "LanguagemodelPtbCharacters", "PTBProblem"]

EOS = "<EOS>"


class PTBProblem:
    """What the two problems share."""

    name: str
    is_character_level: bool
    has_inputs = False
    num_shards = 10
    num_dev_shards = 1
    use_train_shards_for_dev = False
    use_subword_tokenizer = False
    vocab_name = "vocab.lmptb_10k"
    targeted_vocab_size = 10_000

    @property
    def target_space_id(self) -> int:
        """Tensor2Tensor's number for English characters or English tokens."""
        return 2 if self.is_character_level else 3

    @property
    def vocab_file(self) -> str:
        """The name of the word list in `data_dir`."""
        return f"{self.vocab_name}.{self.targeted_vocab_size}"

    def generator(self, data_dir: StrPath, tmp_dir: StrPath, train: bool) -> Iterator[dict[str, list[int]]]:
        """An example for each line of train, or else of valid."""
        data = self._text(tmp_dir)
        corpus = self._prepare(data_dir, data, "train" if train else "valid")
        return ({"inputs": [0], "targets": record["text"].tolist()} for record in corpus["train"])

    def generate_data(self, data_dir: StrPath, tmp_dir: StrPath, task_id: int = -1) -> None:
        """Write the shuffled TFRecord shards of train and dev into `data_dir`, unless all are there."""
        names = [
            f"{self.name}-{split}-{shard:05}-of-{count:05}"
            for split, count in [("train", self.num_shards), ("dev", self.num_dev_shards)]
            for shard in range(count)
        ]
        if all(Path(data_dir, name).exists() for name in names):
            return
        Path(data_dir).mkdir(parents=True, exist_ok=True)
        corpus = self._prepare(data_dir, self._text(tmp_dir), "train", "valid")
        # The export's notes are about its own word list, which is not kept.
        quietly = warnings.catch_warnings(action="ignore", category=textmill.ExportWarning)
        with TemporaryDirectory(dir=data_dir) as aside, quietly:
            out = Path(aside, "shards")
            shards, dev_shards = self.num_shards, self.num_dev_shards
            corpus.export(
                "tfrecord", out, name=self.name, shards=shards, valid_shards=dev_shards, keep_ids=True
            )
            for name in names:
                (out / name).replace(Path(data_dir, name))

    def _text(self, tmp_dir: StrPath) -> textmill.Data:
        name, archive = "ptb-char" if self.is_character_level else "ptb", Path(tmp_dir, "simple-examples.tgz")
        if archive.is_file():
            return textmill.load(archive, recipe=name)
        adopt(name, Path(tmp_dir, "simple-examples"))
        return textmill.load(name)

    def _prepare(self, data_dir: StrPath, data: textmill.Data, *splits: str) -> textmill.Corpus:
        """A store with the first of `splits` as its train, and the second, if any, as its valid."""

        def lines(split: str) -> Iterator[str]:
            # The character problem spells out the marker, and the spaces between symbols.
            text = data[split]["text"]
            return (
                (" ".join([*line.split(), EOS]) for line in text) if self.is_character_level else iter(text)
            )

        train, valid = lines(splits[0]), lines(splits[1]) if splits[1:] else None
        if self.is_character_level:
            return textmill.prepare(train=train, valid=valid, tokenizer="bytes", specials=["<pad>", EOS])
        path = Path(data_dir, self.vocab_file)
        if not path.exists():
            counted = textmill.prepare(lines("train"), eos=EOS, unknown="drop").vocab
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=data_dir) as aside:
                whole = Path(aside, self.vocab_file)
                whole.write_bytes("\n".join(list(counted)[:10_000]).encode())
                whole.replace(path)
        with path.open(encoding="utf-8-sig") as file:
            words = [line.strip() for line in file]
        if EOS not in words:
            raise KeyError(f"{EOS} is not in {path}")
        with word_list(words) as vocab, unknown_as_key_error():
            return textmill.prepare(train=train, valid=valid, vocab=vocab, eos=EOS, unknown="error")


class LanguagemodelPtb10k(PTBProblem):
    """Words, with the 10,000 commonest of train as the vocabulary."""

    name = "languagemodel_ptb10k"
    is_character_level = False


class LanguagemodelPtbCharacters(PTBProblem):
    """Characters, each as its byte plus 2."""

    name = "languagemodel_ptb_characters"
    is_character_level = True
