"""The real files of each task, through `load` and through `prepare`."""

import hashlib
from collections import Counter

import pytest

import textmill


@pytest.fixture
def both(shared):
    """Loads and prepares files of ../shared/data, and checks that the two have the same records."""

    def both(*paths, **options):
        sources = [shared / "data" / path for path in paths]
        data, corpus = textmill.load(*sources, **options), textmill.prepare(*sources, **options)
        assert sizes(data) == sizes(corpus)
        return data, corpus

    return both


def sizes(splits):
    return {name: len(split) for name, split in splits.items()}


def digest(texts):
    return hashlib.sha256("".join(f"{text}\n" for text in texts).encode()).hexdigest()[:16]


def tokens(split, column):
    vocab = list(split.corpus.vocabs[column])
    return [[vocab[id] for id in record[column].tolist()] for record in split]


def check_words(data, corpus, *columns, markers=([], [])):
    """Train's ids spell the words of its records."""
    for column in columns:
        words = [[*markers[0], *text.split(), *markers[1]] for text in data["train"][column]]
        assert tokens(corpus["train"], column) == words


def check_pairs(data, corpus):
    check_words(data, corpus, "source", "target", markers=(["<bos>"], ["<eos>"]))


@pytest.mark.parametrize(
    ("source", "target", "pairs", "digests"),
    [
        (
            "iwslt2017/en-de/IWSLT17.TED.dev2010.en-de.de.xml",
            "iwslt2017/en-de/IWSLT17.TED.dev2010.en-de.en.xml",
            888,
            ["955b509e0add3c88", "332bdaf3fbb29189"],
        ),
        (
            "iwslt2017/en-de/IWSLT17.TED.tst2010.en-de.de.xml",
            "iwslt2017/en-de/IWSLT17.TED.tst2010.en-de.en.xml",
            1568,
            ["4535cb1b11d953c1", "92022377d2f5e269"],
        ),
        (
            "iwslt2017-test/zh-en/IWSLT17.TED.tst2017.zh-en.zh.xml",
            "iwslt2017-test/en-zh/IWSLT17.TED.tst2017.en-zh.en.xml",
            1459,
            ["ea848026188acd5f", "a655c3492dda7c31"],
        ),
    ],
)
def test_iwslt(shared, both, source, target, pairs, digests):
    data, corpus = both(source, target=shared / "data" / target)
    assert (len(data["train"]), [digest(data["train"][side]) for side in ("source", "target")]) == (
        pairs,
        digests,
    )
    check_pairs(data, corpus)


def test_multi30k(both):
    data, corpus = both("multi30k", pair="de-en")
    assert sizes(data) == {"train": 29_000, "valid": 1014, "test": 1000}
    assert any("\t" in text for text in data["train"]["source"])
    check_pairs(data, corpus)


@pytest.mark.parametrize(
    ("path", "questions", "unanswered"),
    [
        ("squad/dev-v1.1.json", 10_570, 0),
        ("squad/cs224n-half/dev-v2.0.json", 6078, 3168),
        ("xquad/xquad.zh.json", 1190, 0),
    ],
)
def test_each_span_is_the_fewest_words_that_hold_its_answer(both, path, questions, unanswered):
    data, corpus = both(path)
    records = data["train"]
    assert (len(records), records["answers"].count([])) == (questions, unanswered)
    check_words(data, corpus, "context", "question")
    for record, encoded in zip(records, corpus["train"], strict=True):
        context = record["context"]
        for answer, start, (first, last) in zip(
            record["answers"], record["answer_start"], encoded["answers"], strict=True
        ):
            assert " ".join(answer.split()) in corpus.decode(encoded["context"][first : last + 1])
            begin, end = start + len(answer) - len(answer.lstrip()), start + len(answer.rstrip())
            assert (first + 1, last + 1) == (len(context[: begin + 1].split()), len(context[:end].split()))


def test_squads_questions(shared):
    assert (
        digest(textmill.load(shared / "data/squad/dev-v1.1.json")["train"]["question"]) == "5715bb2a6473809f"
    )


@pytest.mark.parametrize(
    ("path", "options", "tags", "counts"),
    [
        ("conll2000", {"format": "conll"}, "tags1 tags2", [(8936, 211_727), (2012, 47_377)]),
        ("udpos", {"format": "conll"}, "tags1 tags2", [(12_543, 204_605), (2002, 25_148), (2077, 25_097)]),
        ("conll2003/eng.testa", {"format": "conll"}, "tags1 tags2 tags3", [(3250, 51_362)]),
        ("conllu/de_gsd-ud-dev.conllu", {}, "upos xpos deprel", [(799, 12_480)]),
    ],
)
def test_tags_stay_with_their_tokens(both, path, options, tags, counts):
    data, corpus = both(path, **options)
    assert [(len(split), sum(map(len, split["tokens"]))) for split in data.values()] == counts
    assert data["train"]["tokens"] == tokens(corpus["train"], "tokens")
    for name, split in corpus.items():
        lengths = [len(record["tokens"]) for record in split]
        for column in tags.split():
            assert data[name][column] == tokens(split, column)
            assert list(map(len, data[name][column])) == lengths


def test_stories(both):
    data, corpus = both("cnndm/cnn/stories")
    stories = data["train"]
    assert (len(stories), digest(stories["article"]), digest(stories["abstract"])) == (
        16,
        "4eed391b546b6a63",
        "302200a8af999b5d",
    )
    for column in "article", "abstract":
        assert [words[1:-1] for words in tokens(corpus["train"], column)] == [
            text.split() for text in stories[column]
        ]


@pytest.mark.parametrize(
    ("path", "options", "texts", "label", "rows"),
    [
        ("ag_news/test.csv", {"columns": "label,text,text"}, ["text"], "label", 7600),
        ("mrpc/msr_paraphrase_train.txt", {"format": "tsv"}, ["#1 String", "#2 String"], "Quality", 4076),
        ("cola/in_domain_train.tsv", {"columns": "_,label,_,text"}, ["text"], "label", 8551),
        ("sst2/train.tsv", {}, ["sentence"], "label", 67_349),
        ("imdb/aclImdb/train", {}, ["text"], "label", 55),
    ],
)
def test_classes(both, path, options, texts, label, rows):
    data, corpus = both(path, field=texts, label=label, **options)
    labels = data["train"][label]
    classes = sorted(set(labels))
    assert len(labels) == rows
    assert [classes[record[label]] for record in corpus["train"]] == labels
    check_words(data, corpus, *texts)
    if "ag_news" in path:
        assert Counter(labels) == dict.fromkeys("1234", 1900)


def test_scores(shared, both):
    path = "stsb/sts-dev.csv"
    data, corpus = both(path, columns="_,_,_,_,label,a,b,...", field=["a", "b"], label_type="float")
    scores = [float(row.split(b"\t")[4]) for row in (shared / "data" / path).read_bytes().splitlines()]
    assert (len(scores), data["train"]["label"]) == (1500, scores)
    assert [record["label"] for record in corpus["train"]] == pytest.approx(scores)
    check_words(data, corpus, "a", "b")


@pytest.mark.parametrize(
    ("path", "rows"), [("parquet/test-00000-of-00001.parquet", 10_004), ("text/web", 697)]
)
def test_documents(shared, path, rows):
    assert len(textmill.load(shared / "data" / path)["train"]) == rows
