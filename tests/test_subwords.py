"""Subword tokenizers, from small files that the tests write. tests/frameworks has the real ones."""

import json
import shutil
from pathlib import Path

import pytest

import textmill

SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
TOKENS = [*SPECIALS, "the", "cat", "##s", "sat", ".", "[", "]", "sep", "un", "##do"]
TEXT = "The cat sat on the mat.\nThe cats sat on the hats.\n\n" * 20


def added(id, content):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {"id": id, "content": content, "special": True, **flags}


def write(path="tokenizer.json", tokens=TOKENS, **changes):
    """A BERT, which cuts and pads to three ids."""
    content = {
        "truncation": {"direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0},
        "padding": {
            "strategy": {"Fixed": 3},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[PAD]",
        },
        "added_tokens": [added(id, token) for id, token in enumerate(tokens[:4])],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: id for id, token in enumerate(tokens)},
        },
    }
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(content | changes))
    return path


def spelled(corpus, column="text", record=0):
    return " ".join(corpus.vocab.token(id) for id in corpus["train"][record][column])


def unread():
    pytest.fail("the input was read")
    yield


def test_a_file_is_one_record_with_the_models_markers_and_no_truncation():
    Path("a.txt").write_text("The cats\nsat. [SEP] dog\n")
    corpus = textmill.prepare("a.txt", tokenizer=write())
    assert spelled(corpus) == "[CLS] the cat ##s sat . [ sep ] [UNK] [SEP]"
    assert (len(corpus["train"]), corpus["train"].unknown) == (1, 1)
    assert list(corpus.vocab) == TOKENS
    vocab = corpus.vocab
    assert (vocab.bos_id, vocab.eos_id, vocab.pad_id, vocab.unk_id) == (2, 3, 0, 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"no_eos": True}, "[CLS] cat"),
        ({"no_bos": True}, "cat [SEP]"),
        ({"bos": "[CLS]", "eos": "[SEP]"}, "[CLS] cat [SEP]"),
        ({"bos": "[PAD]", "eos": "."}, "[PAD] cat ."),
    ],
)
def test_markers_can_be_changed_or_left_out(options, expected):
    assert spelled(textmill.prepare(["cat"], tokenizer=write(), **options)) == expected


def test_a_tokenizers_own_start_marker_stays_beside_the_end_marker():
    single = [{"SpecialToken": {"id": "[CLS]", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    template = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [2], "tokens": ["[CLS]"]}},
    }
    corpus = textmill.prepare(["cat"], tokenizer=write(post_processor=template), eos="[SEP]")
    assert spelled(corpus) == "[CLS] cat [SEP]"


def test_the_end_marker_comes_from_the_models_files_or_is_asked_for():
    write("model/tokenizer.json", post_processor=None)
    with pytest.raises(ValueError, match=r"(?s)ends a text.*--eos.*\[SEP\]"):
        textmill.prepare(unread(), tokenizer="model")
    Path("a.txt").write_text("cat")
    Path("model/special_tokens_map.json").write_text('{"eos_token": {"content": "[SEP]"}}')
    assert spelled(textmill.prepare("a.txt", tokenizer="model")) == "cat [SEP]"
    Path("model/tokenizer_config.json").write_text('{"eos_token": "[CLS]"}')
    assert spelled(textmill.prepare("a.txt", tokenizer="model")) == "cat [CLS]"
    write("other.json", [*SPECIALS[:3], "<|endoftext|>", "cat"], post_processor=None)
    assert spelled(textmill.prepare("a.txt", tokenizer="other.json")) == "cat <|endoftext|>"


def test_a_changed_tokenizer_is_never_served_stale():
    Path("a.txt").write_text("the cat")
    first = textmill.prepare("a.txt", tokenizer=write())
    assert textmill.prepare("a.txt", tokenizer=write()).path == first.path
    swapped = textmill.prepare("a.txt", tokenizer=write(tokens=[*SPECIALS, "cat", "the", *TOKENS[6:]]))
    assert [list(corpus["train"].tokens) for corpus in (first, swapped)] == [[2, 4, 5, 3], [2, 5, 4, 3]]


def test_a_store_keeps_its_tokenizer_and_lends_it():
    textmill.prepare(["cat"], tokenizer=write("model/tokenizer.json"), no_bos=True, out="store")
    shutil.rmtree("model")
    corpus = textmill.open("store")
    assert corpus.encode("Undo the cats.").tolist() == [12, 13, 4, 5, 6, 8]
    assert corpus.decode([2, 12, 13, 5, 6, 8]) == "[CLS] undo cats."
    assert spelled(textmill.prepare(["cats"], tokenizer="store")) == "cat ##s [SEP]"
    corpus.verify()

    saved = Path("store/tokenizer.json")
    saved.write_text(saved.read_text().replace('"cat"', '"dog"'))
    for use in textmill.open("store").verify, lambda: textmill.open("store").encode("dog"):
        with pytest.raises(textmill.StoreError, match=r"tokenizer\.json"):
            use()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"type": "Magic", "vocab": {"a": 0}}}, "model"),
        ({"model": {"type": "BPE", "vocab": {"a": 4_000_000_000}, "merges": []}}, "ids go beyond"),
        ({"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a b"]}}, "out of vocabulary"),
        ({"model": {"type": "BPE", "vocab": {"a": 0}, "merges": [], "dropout": 0.1}}, "dropout"),
        ({"model": {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "?"}}, "unknown token"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAAAA=="}}, "can use"),
        ({"pre_tokenizer": {"type": "Magic"}}, "Magic"),
        ({"post_processor": {"type": "BertProcessing", "cls": ["x", 99], "sep": ["[SEP]", 3]}}, "id 99"),
    ],
)
def test_a_broken_tokenizer_fails_before_any_reading(changes, message):
    with pytest.raises(textmill.InputError, match=message):
        textmill.prepare(unread(), tokenizer=write(**changes))


@pytest.mark.parametrize("content", ["", "[]", '{"a": 0}', '{"model": {"vo'])
def test_another_file_is_no_tokenizer(content):
    Path("vocab.json").write_text(content)
    with pytest.raises(textmill.InputError, match=r"vocab\.json is not a tokenizer"):
        textmill.prepare(unread(), tokenizer="vocab.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eos": "</s>"}, "--eos .* is not a token"),
        ({"pad": "<pad>"}, "--pad .* is not a token"),
        ({"vocab_size": 9}, "--vocab-size does not apply"),
        ({"lowercase": True}, "--lowercase does not apply"),
        ({"tokenizer": "missing/tokenizer.json"}, "no tokenizer or store"),
        ({"tokenizer": "bpe"}, "needs a --vocab-size from 257"),
        ({"tokenizer": "bpe", "vocab_size": 256}, "needs a --vocab-size from 257"),
        ({"tokenizer": "bpe", "vocab_size": 300, "eos": "."}, "a byte's token"),
    ],
)
def test_a_wrong_call_fails_before_any_reading(options, message):
    with pytest.raises(ValueError, match=message):
        textmill.prepare(unread(), **{"tokenizer": write(), **options})


def test_a_model_in_hugging_faces_cache_is_used_offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(Path.cwd()))
    with pytest.raises(textmill.DownloadError, match="not in the cache"):
        textmill.prepare(unread(), tokenizer="some/bert")
    repo = Path("models--some--bert")
    (repo / "refs").mkdir(parents=True)
    (repo / "snapshots").mkdir()
    Path("a.txt").write_text("cat")
    for commit, tokens in ("a" * 40, TOKENS), ("b" * 40, [*SPECIALS, "cat"]):
        (repo / "refs/main").write_text(commit)
        write(repo / "snapshots" / commit / "tokenizer.json", tokens)
        (repo / "snapshots" / commit / "tokenizer_config.json").write_text("{}")
        corpus = textmill.prepare("a.txt", tokenizer="some/bert")
        assert list(corpus.vocab) == tokens
    for made in corpus, textmill.prepare(["cat cat"], tokenizer=corpus):
        assert "tokenizer=some/bert " in made.stats().signature


def test_tags_stand_on_each_words_first_piece():
    record = {"tokens": ["cats", "\u200b", "undo", "."], "tags": ["N", "X", "V", "X"]}
    corpus = textmill.prepare([record], valid=[record], tokenizer=write())
    assert spelled(corpus, "tokens") == "[CLS] cat ##s [UNK] un ##do . [SEP]"
    for split in corpus.values():
        assert split[0]["tags"].tolist() == [-100, 0, -100, 2, 1, -100, 2, -100]


@pytest.mark.parametrize(
    ("answer", "start", "expected"),
    [("cats", 4, [2, 3]), ("at", 5, [2, 2]), ("s", 7, [3, 3]), (" dog.", 8, [4, 5]), ("o", 10, [4, 4])],
)
def test_an_answer_becomes_the_pieces_that_it_touches(answer, start, expected):
    record = {"context": "The cats dog.", "question": "cat", "answers": [answer], "answer_start": [start]}
    assert textmill.prepare([record], tokenizer=write())["train"][0]["answers"].tolist() == [expected]


def test_pairs_share_the_tokenizer_and_labels_keep_their_own_numbers():
    pairs = textmill.prepare([{"source": "cats", "target": "undo"}], tokenizer=write())
    assert spelled(pairs, "target") == "[CLS] un ##do [SEP]"
    records = [{"text": "cats dog", "label": "b"}, {"text": "", "label": "a"}]
    labelled = textmill.prepare(records, tokenizer=write())
    assert [record["label"] for record in labelled["train"]] == [1, 0]
    assert (spelled(labelled), labelled["train"].unknown) == ("[CLS] cat ##s [UNK] [SEP]", 1)


def test_a_bpe_is_learned_from_train_alone_and_gives_any_text_back():
    corpus = textmill.prepare(
        [TEXT], valid=["zzzz zzzz " * 999 + "<eos> 猫"], tokenizer="bpe", vocab_size=261
    )
    assert list(corpus.vocab)[256:] == ["at", "he", "The", "cat", "<eos>"]
    assert corpus.decode(corpus["train"].tokens) == TEXT + "<eos>"
    assert list(corpus["valid"].tokens).count(260) == 1
    assert corpus.decode(corpus["valid"].tokens).endswith("<eos> 猫<eos>")
    rare = textmill.prepare([TEXT], tokenizer="bpe", vocab_size=999, min_count=80)
    assert list(rare.vocab)[256:] == ["at", "he", "<eos>"]


def test_a_bpe_never_spells_a_special():
    corpus = textmill.prepare([TEXT], tokenizer="bpe", vocab_size=999, specials=["at"])
    assert list(corpus.vocab).count("at") == 1
    assert 0 not in list(corpus["train"].tokens)


def test_a_bpe_is_joint_for_pairs_and_serves_tags_and_answers():
    pairs = textmill.prepare([{"source": "xy xy", "target": "ab ab ab"}], tokenizer="bpe", vocab_size=262)
    assert list(pairs.vocab)[260:] == ["ab", "xy"]
    assert spelled(pairs, "source") == "<bos> xy Ġ xy <eos>"
    tagged = textmill.prepare([{"tokens": ["ab", "ab"], "tags": ["x", "y"]}], tokenizer="bpe", vocab_size=261)
    assert (spelled(tagged, "tokens"), tagged["train"][0]["tags"].tolist()) == ("ab Ġ ab", [0, 1, -100])
    record = {"context": "ab é ab", "question": "ab", "answers": ["é"], "answer_start": [3]}
    answered = textmill.prepare([record], tokenizer="bpe", vocab_size=261)
    assert answered["train"][0]["answers"].tolist() == [[2, 3]]


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3, "part_size": 50_000}])
def test_a_long_document_has_the_ids_of_its_whole_for_any_parts_and_threads(options):
    text = "".join(f"{TEXT[: n % 97]}{n} é\r\n" for n in range(6000))
    Path("a.txt").write_text(text, newline="")
    corpus = textmill.prepare("a.txt", tokenizer="bpe", vocab_size=400, **options)
    assert list(corpus["train"].tokens) == [*corpus.encode(text), corpus.vocab.eos_id]
    assert corpus == textmill.prepare([text], tokenizer="bpe", vocab_size=400)


def test_a_skipped_line_costs_its_neighbours_nothing():
    Path("a.txt").write_bytes((TEXT.encode() + b"\xff\n") * 2000)
    corpus = textmill.prepare("a.txt", tokenizer="bpe", vocab_size=300, on_invalid="skip", no_eos=True)
    assert list(corpus["train"].tokens) == corpus.encode(TEXT * 2000).tolist()
