"""Pairs, tags, labels and answers as columns of a store."""

import pickle
from pathlib import Path

import pytest

import textmill

SPECIALS = ["<pad>", "<unk>", "<bos>", "<eos>"]
PAIRS = [{"source": "b a a", "target": "Y"}, {"source": "", "target": "X X a"}]


def column(split, name):
    return [record[name].tolist() if hasattr(record[name], "tolist") else record[name] for record in split]


def labelled(labels):
    return [{"text": "a", "label": label} for label in labels]


def test_each_side_of_a_pair_has_its_own_vocabulary_and_both_markers():
    corpus = textmill.prepare(PAIRS, valid=[{"target": "b Y", "source": "Y"}])
    assert list(corpus.vocabs["source"]) == list(corpus.vocab) == [*SPECIALS, "a", "b"]
    assert list(pickle.loads(pickle.dumps(corpus.vocabs["target"]))) == [*SPECIALS, "X", "Y", "a"]
    assert column(corpus["train"], "source") == [[2, 5, 4, 4, 3], [2, 3]]
    assert column(corpus["valid"], "target") == [[2, 1, 5, 3]]
    assert corpus["valid"].unknown == 2
    assert corpus.decode([4, 5], "target") == "X Y"
    assert corpus.encode("Y", "target").tolist() == [5]
    corpus.verify()


def test_a_joint_vocabulary_counts_both_sides_record_by_record():
    assert list(textmill.prepare(PAIRS, joint_vocab=True).vocabs["target"])[4:] == ["a", "X", "Y", "b"]
    first_seen = textmill.prepare(PAIRS, joint_vocab=True, vocab_order="first-seen")
    assert list(first_seen.vocab)[4:] == ["b", "a", "Y", "X"]


def test_markers_can_be_renamed_or_left_out():
    corpus = textmill.prepare(PAIRS, no_bos=True, eos="</s>")
    assert corpus.decode(corpus["train"][0]["source"]) == "b a a </s>"
    assert list(corpus.vocab)[:4] == ["<pad>", "<unk>", "<bos>", "</s>"]


def test_a_long_side_takes_its_pair_along_and_its_words_out_of_the_vocabulary():
    pairs = [{"source": "a", "target": "long long long"}, {"source": "b", "target": "B"}]
    corpus = textmill.prepare(pairs, valid=pairs, drop_longer_than=4)
    assert (len(corpus["train"]), corpus["train"].dropped, len(corpus["valid"])) == (1, {"too_long": 1}, 2)
    assert list(corpus.vocab)[4:] == ["b"]
    assert len(textmill.prepare(pairs, drop_longer_than=3, drop_target_longer_than=5)["train"]) == 2


def test_word_lists_for_pairs_keep_their_own_markers():
    Path("src.dict").write_text("<s>\n<e>\n<unk>\nb\na\n")
    Path("trg.dict").write_text("<s>\n<e>\n<unk>\nX\nY\n")
    corpus = textmill.prepare(PAIRS, vocab="src.dict", target_vocab="trg.dict", vocab_size=4)
    assert column(corpus["train"], "source") == [[0, 3, 2, 2, 1], [0, 1]]
    assert column(corpus["train"], "target") == [[0, 2, 1], [0, 3, 3, 2, 1]]
    with pytest.raises(ValueError, match="--target-vocab"):
        textmill.prepare(PAIRS, vocab="src.dict")


@pytest.mark.parametrize(
    ("labels", "ids"),
    [
        ([1, 1, 0], [1, 1, 0]),
        (["10", "9", "-1"], [2, 1, 0]),
        (["pos", "pos", "neg"], [1, 1, 0]),
        ([True, False], [1, 0]),
        ([1, None, 0], [1, None, 0]),
        ([2, 0.5, 1], [2.0, 0.5, 1.0]),
        ([1.0, 3.0], [1.0, 3.0]),
    ],
)
def test_labels_never_follow_frequency(labels, ids):
    found = column(textmill.prepare(labelled(labels))["train"], "label")
    assert found == ids
    assert list(map(type, found)) == list(map(type, ids))


def test_classes_give_the_order_and_names():
    corpus = textmill.prepare(labelled("ab"), classes="b,c,a", class_names="B,C,A")
    assert column(corpus["train"], "label") == [2, 0]
    assert corpus.decode([2], "label") == "A"
    later = textmill.prepare(labelled("c"), tokenizer=corpus)
    assert column(later["train"], "label") == [1]


def test_a_label_that_train_lacks_is_an_error_with_its_line():
    with pytest.raises(textmill.InputError, match='line 2: the label "c" is none of train\'s: a, b'):
        textmill.prepare(labelled("ab"), test=labelled("ac"))


def test_scores_among_words_are_refused():
    with pytest.raises(textmill.InputError, match="--label-type"):
        textmill.prepare(labelled(["0.5", "NA"]))


@pytest.mark.parametrize("label_type", [None, "float"])
@pytest.mark.parametrize("split", ["train", "valid"])
def test_a_score_too_large_to_keep_is_refused(split, label_type):
    splits = {"train": labelled(["0.5"]), split: labelled(["0.5", "1e39"])}
    with pytest.raises(textmill.InputError, match=r"1e\+?39.* 32 bits"):
        textmill.prepare(**splits, label_type=label_type)


def test_decimal_commas_are_not_taken_for_classes():
    with pytest.raises(textmill.InputError, match=r'"0,25".* decimal comma'):
        textmill.prepare(labelled(["0,25", "3"]))
    assert list(textmill.prepare(labelled(["0,25", "3"]), label_type="text").vocabs["label"]) == ["0,25", "3"]


def test_a_store_lends_its_classes_whatever_the_label_is_called_and_so_does_its_borrower():
    rows = [{"text": "a", "stars": 5}, {"text": "b", "stars": 1}]
    corpus = textmill.prepare(rows, label="stars", classes="1,5", class_names="bad,good")
    for _ in range(2):
        corpus = textmill.prepare(labelled([5]), tokenizer=corpus)
        assert (corpus["train"][0]["label"], list(corpus.vocabs["label"])) == (1, ["bad", "good"])


def test_a_store_lends_no_classes_that_it_did_not_use():
    named = textmill.prepare(labelled([0, 1]), classes="1,0", class_names="pos,neg")
    corpus = textmill.prepare(["a b"], tokenizer=named)
    for _ in range(2):
        corpus = textmill.prepare(labelled([0, 1]), tokenizer=corpus)
        assert [record["label"] for record in corpus["train"]] == [0, 1]


def test_a_blank_first_file_does_not_decide_the_fields():
    Path("a.jsonl").write_text("\n")
    Path("b.jsonl").write_text('{"text": "a", "label": "x"}\n')
    assert textmill.prepare("a.jsonl", "b.jsonl") == textmill.prepare("b.jsonl")


def test_a_store_of_scores_makes_scores_of_whole_numbers():
    corpus = textmill.prepare(test=labelled([3, 5]), tokenizer=textmill.prepare(labelled([1.5, 4])))
    assert [record["label"] for record in corpus["test"]] == [3.0, 5.0]


def test_the_fields_do_not_depend_on_the_size_of_a_part():
    Path("a.jsonl").write_text('{"text": "a"}\n' * 50 + '{"text": "b", "label": "x"}\n')
    assert textmill.prepare("a.jsonl", part_size=100) == textmill.prepare("a.jsonl")


def test_a_test_set_may_lack_its_labels():
    corpus = textmill.prepare(labelled("ab"), test=[{"text": "a z"}])
    assert {name: ids.tolist() for name, ids in corpus["test"][0].items()} == {"text": [4, 1]}


def test_two_texts_share_a_vocabulary():
    corpus = textmill.prepare([{"q": "b", "p": "a b", "label": 0}], field=["p", "q"])
    assert (column(corpus["train"], "p"), column(corpus["train"], "q")) == ([[5, 4]], [[4]])


TAGGED = [{"tokens": ["New York", "É:"], "tags": ["O", "B"]}, {"tokens": [], "tags": []}]


def test_a_store_lends_its_only_tags_whatever_they_are_called():
    corpus = textmill.prepare([{"tokens": ["a"], "ner_tags": ["O"]}], tokenizer=textmill.prepare(TAGGED))
    assert column(corpus["train"], "ner_tags") == [[1]]


def test_classes_order_and_bound_one_set_of_tags():
    assert column(textmill.prepare(TAGGED, classes="O,I,B")["train"], "tags") == [[0, 2], []]
    with pytest.raises(textmill.InputError, match='the tag "B" is not one of O, I'):
        textmill.prepare(TAGGED, classes="O,I")
    with pytest.raises(ValueError, match="not for tags"):
        textmill.prepare(TAGGED, classes="O,B", class_names="out,begin")
    with pytest.raises(ValueError, match="there are 2"):
        textmill.prepare([TAGGED[0] | {"pos": ["N", "N"]}], classes="O,B")


@pytest.mark.parametrize("broken", [{"tokens": ["a", ""]}, {"tags": [None, "O"]}])
def test_a_record_with_an_empty_token_or_tag_is_refused_or_skipped(broken):
    records = [*TAGGED, TAGGED[0] | broken]
    with pytest.raises(textmill.InputError, match="line 3"):
        textmill.prepare(records)
    train = textmill.prepare(records, on_invalid="skip")["train"]
    assert (column(train, "tags"), train.dropped) == ([[1, 0], []], {"invalid": 1})


def test_quotes_around_every_side_of_a_pair_are_no_text():
    Path("a.tsv").write_text('"ein Hund"\t"a dog"\n')
    assert textmill.load("a.tsv", pair="de-en")["train"][0] == {"source": "ein Hund", "target": "a dog"}


def test_tags_that_train_lacks_are_numbered_after_the_others():
    corpus = textmill.prepare(TAGGED, valid=[{"tokens": ["x", "y", "z"], "tags": ["Z", "A", "O"]}])
    assert list(corpus.vocabs["tags"]) == ["B", "O", "A", "Z"]
    assert column(corpus["train"], "tokens") == [[4, 5], []]
    assert column(corpus["train"], "tags") == [[1, 0], []]
    assert column(corpus["valid"], "tags") == [[3, 2, 1]]


@pytest.mark.parametrize(
    ("options", "text", "tags"),
    [
        ({"tokenizer": "basic-english"}, "new york é:", [1, 0]),
        ({"bos": "<bos>", "eos": "<eos>"}, "<bos> New York É: <eos>", [-100, 1, 0, -100]),
        ({"tokenizer": "chars"}, "New York É:", [1, *[-100] * 8, 0, -100]),
        ({"tokenizer": "bytes"}, "New York É:", [1, *[-100] * 8, 0, -100, -100]),
    ],
)
def test_a_tag_stands_on_the_first_id_of_its_word(options, text, tags):
    corpus = textmill.prepare(TAGGED, valid=TAGGED, **options)
    for split in corpus.values():
        assert corpus.decode(split[0]["tokens"]) == text
        assert split[0]["tags"].tolist() == tags


@pytest.mark.parametrize("record", [{"tokens": ["a"], "tags": ["O", "O"]}, {"tokens": [""], "tags": ["O"]}])
def test_tags_that_do_not_fit_their_tokens_are_an_error(record):
    with pytest.raises(textmill.InputError, match="line 2"):
        textmill.prepare([TAGGED[0], record])


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ({}, ['"Øre', "bay,", 'Sund" bay,']),
        ({"tokenizer": "basic-english", "bos": "<bos>"}, ["øre", "bay", "sund bay"]),
        ({"tokenizer": "chars"}, ['"Øre', "a", 'Sund" bay']),
        ({"tokenizer": "bytes", "eos": "<eos>"}, ['"Øre', "a", 'Sund" bay']),
    ],
)
def test_an_answer_becomes_the_tokens_that_it_touches(options, texts):
    question = {"context": 'På "Øre Sund" bay, now', "question": "where"}
    answered = {**question, "answers": ['"Øre', "a", 'Sund" bay'], "answer_start": [3, 15, 8]}
    corpus = textmill.prepare([answered, {**question, "answers": [], "answer_start": []}], **options)
    record = corpus["train"][0]
    assert [corpus.decode(record["context"][first : last + 1]) for first, last in record["answers"]] == texts
    assert corpus["train"][1]["answers"].shape == (0, 2)


def test_dropping_unknown_words_is_refused_where_it_would_shift_tags():
    with pytest.raises(ValueError, match="shift"):
        textmill.prepare(TAGGED, unknown="drop")


@pytest.mark.parametrize("space", [" ", "\x1c", "\xa0", "\u2003", "\u3000"])
def test_spans_count_words_across_any_whitespace(space):
    context = space.join(["é—"] * 70)
    starts = range(0, len(context) - 3, 3)
    record = {"context": context, "question": "?", "answers": [f"—{space}é"] * 69}
    corpus = textmill.prepare([{**record, "answer_start": [start + 1 for start in starts]}], bos="<bos>")
    assert column(corpus["train"], "answers") == [[[word + 1, word + 2] for word in range(69)]]
