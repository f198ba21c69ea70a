"""Every recipe through its published layout: on the real files where they are at hand, and on small ones."""

import hashlib
import json
from pathlib import Path

import pytest

import textmill
from published import cat, pack, run

TORCHTEXT = """AG_NEWS AmazonReviewFull AmazonReviewPolarity CC100 CNNDM CoLA CoNLL2000Chunking DBpedia
EnWik9 IMDB IWSLT2016 IWSLT2017 MNLI MRPC Multi30k PennTreebank QNLI QQP RTE SQuAD1 SQuAD2 SST2 STSB
SogouNews UDPOS WikiText103 WikiText2 WNLI YahooAnswers YelpReviewFull YelpReviewPolarity"""

# By corpus: its published files in small, and the records of each split.
SMALL = {}


def running(name, archive, pattern):
    splits = "train", "valid", "test"
    members = {pattern.format(split): f" {split} a \n \n" for split in splits}
    SMALL[name] = {archive: members}, {split: [{"text": f" {split} a "}, {"text": " "}] for split in splits}


for size in "2", "103":
    running(f"wikitext{size}", f"wikitext-{size}-v1.zip", f"wikitext-{size}/wiki.{{}}.tokens")
    running(f"wikitext{size}-raw", f"wikitext-{size}-raw-v1.zip", f"wikitext-{size}-raw/wiki.{{}}.raw")
running("ptb", "simple-examples.tgz", "./simple-examples/data/ptb.{}.txt")
SMALL["enwik9"] = {"enwik9.zip": {"enwik9": "<page>"}}, {"train": [{"text": "<page>"}]}
THIRDS = {split: [{"text": text}] for split, text in [("train", "ab"), ("valid", "ba"), ("test", "aa")]}
SMALL["enwik8"] = {"enwik8.zip": {"enwik8": "abbaaa"}}, THIRDS
SMALL["text8"] = {"text8.zip": {"text8": "abbaaa"}}, THIRDS
SMALL["tiny-shakespeare"] = {"tiny-shakespeare.txt": "abbaaa"}, THIRDS
SMALL["cc100:am"] = {"am.txt.xz": "ሰላም\n\nb\n"}, {"train": [{"text": "ሰላም"}, {"text": ""}, {"text": "b"}]}
LM1B = "1-billion-word-language-modeling-benchmark-r13output"
SMALL["lm1b"] = (
    {
        f"{LM1B}.tar.gz": {
            f"{LM1B}/training-monolingual.tokenized.shuffled/news.en-00001-of-00100": "a\n",
            f"{LM1B}/heldout-monolingual.tokenized.shuffled/news.en-00000-of-00100": "all held out\n",
            f"{LM1B}/heldout-monolingual.tokenized.shuffled/news.en.heldout-00000-of-00050": "b\n",
        }
    },
    {"train": [{"text": "a"}], "test": [{"text": "b"}]},
)

for name, texts, last in [
    ("ag-news", 2, 4),
    ("amazon-review-full", 2, 5),
    ("amazon-review-polarity", 2, 2),
    ("dbpedia", 2, 14),
    ("sogou-news", 2, 5),
    ("yahoo-answers", 3, 10),
    ("yelp-review-full", 1, 5),
    ("yelp-review-polarity", 1, 2),
]:
    stem, splits = name.replace("-", "_") + "_csv", ["train", "test"]
    files = {
        f"{split}.csv": f'"{last}","{split}; ""a"",\\n"'
        + ',""' * (texts - 1)
        + '\n"1"'
        + ',"b"' * texts
        + "\n"
        for split in splits
    }
    if name != "ag-news":
        files = {
            f"{stem}.tgz": {f"{stem}/{path}": text for path, text in {**files, "classes.txt": "x"}.items()}
        }
    second = {"label": 1, "text": " ".join("b" * texts)}
    records = {
        split: [{"label": last, "text": f'{split}; "a",\\n' + " " * (texts - 1)}, second] for split in splits
    }
    SMALL[name] = files, records

REVIEWS = ["pos/2_9", "neg/9_1", "neg/1_4"]
SMALL["imdb"] = (
    {
        "aclImdb_v1.tar.gz": {
            **{f"aclImdb/{split}/{path}.txt": f"{split}<br />{path}" for split in splits for path in REVIEWS},
            **dict.fromkeys(
                ["aclImdb/train/unsup/0_0.txt", "aclImdb/train/urls_neg.txt", "aclImdb/README"], "x"
            ),
        }
    },
    {
        split: [
            {"text": f"{split}<br />{path}", "label": path[:3]} for path in ["neg/9_1", "neg/1_4", "pos/2_9"]
        ]
        for split in splits
    },
)


def tsv(*rows):
    return "".join(row.replace("|", "\t") + "\n" for row in rows)


def table(name, archive, paths, header, row, record):
    """A corpus of one row a split, in which @ stands for the split's name."""
    files = {path: tsv(*header, row.replace("@", split)) for split, path in paths.items()}
    records = {split: [json.loads(json.dumps(record).replace("@", split))] for split in paths}
    SMALL[name] = {archive: files} if archive else files, records


def glue(name, archive, folder, columns, label, value, text='"a'):
    paths = {"train": f"{folder}/train.tsv", "valid": f"{folder}/dev.tsv"}
    first, second = columns.split("|")
    record = {first: '"a', second: "@"}
    table(name, archive, paths, [f"index|{columns}|label"], f"0|{text}|@|{label}", {**record, "label": value})
    SMALL[name][0][archive][f"{folder}/test.tsv"] = tsv(f"index|{columns}", f"0|{text}|@")
    SMALL[name][1]["test"] = [record]


def three(pattern, *words):
    return {
        split: pattern.format(word) for split, word in zip(["train", "valid", "test"], words, strict=True)
    }


glue("qnli", "QNLIv2.zip", "QNLI", "question|sentence", "not_entailment", "not_entailment")
glue("rte", "RTE.zip", "RTE", "sentence1|sentence2", "entailment", "entailment")
glue("wnli", "WNLI.zip", "WNLI", "sentence1|sentence2", "1", 1, '"""a"')
paths = {"train": "SST-2/train.tsv", "valid": "SST-2/dev.tsv"}
table("sst2", "SST-2.zip", paths, ["sentence|label"], "@ . |1", {"text": "@ .", "label": 1})
SMALL["sst2"][0]["SST-2.zip"]["SST-2/test.tsv"] = tsv("index|sentence", "0|b")
SMALL["sst2"][1]["test"] = [{"text": "b"}]
paths = three("cola_public/raw/{}.tsv", "in_domain_train", "in_domain_dev", "out_of_domain_dev")
table("cola", "cola_public_1.1.zip", paths, [], 'gj04|0|*|"@', {"source": "gj04", "label": 0, "text": '"@'})
SMALL["cola"][0]["cola_public_1.1.zip"]["cola_public/tokenized/in_domain_train.tsv"] = tsv("gj04|1||other")
paths = {split: f"msr_paraphrase_{split}.txt" for split in splits}
header = ["\ufeffQuality|#1 ID|#2 ID|#1 String|#2 String"]
table("mrpc", None, paths, header, '1|7|8|"a|@', {"label": 1, "sentence1": '"a', "sentence2": "@"})
header = ["id|qid1|qid2|question1|question2|is_duplicate"]
record = {"question1": 'a\n"b"', "question2": "", "label": 0}
table("qqp", None, {"train": "quora_duplicate_questions.tsv"}, header, '0|1|2|"a\n""b"""||0', record)
paths = three("stsbenchmark/sts-{}.csv", "train", "dev", "test")
record = {"index": "0007", "label": 4.75, "sentence1": '"a, b', "sentence2": "@"}
table("stsb", "Stsbenchmark.tar.gz", paths, [], 'main|MSRvid|2012test|0007|4.750|"a, b|@|more|cells', record)
paths = {
    split: f"multinli_1.0/multinli_1.0_{split}.txt" for split in ["train", "dev_matched", "dev_mismatched"]
}
header = [
    "gold_label|bp1|bp2|p1|p2|sentence1|sentence2|promptID|pairID|genre|label1",
    "-|(|(|(|(|x|y|1|1n|slate|",
]
record = {"label": "neutral", "premise": '"a', "hypothesis": "@"}
table("mnli", "multinli_1.0.zip", paths, header, 'neutral|(|(|(|(|"a|@|2|2n|slate|neutral||||', record)

SMALL["conll2000"] = (
    {f"{split}.txt": f"# # B-NP\n{split} NN I-NP\n\n" for split in splits},
    {split: [{"tokens": ["#", split], "pos": ["#", "NN"], "chunk": ["B-NP", "I-NP"]}] for split in splits},
)
paths = three("en-ud-v2/en-ud-tag.v2.{}.txt", "train", "dev", "test")
table("udpos", "en-ud-v2.zip", paths, [], "@|NOUN|NN", {"tokens": ["@"], "upos": ["NOUN"], "xpos": ["NN"]})

for name, version, answers in [("squad1", "1.1", [{"text": "b", "answer_start": 2}]), ("squad2", "2.0", [])]:
    SMALL[name] = {}, {}
    for split, word in ("train", "train"), ("valid", "dev"):
        paragraph = {"context": "é b", "qas": [{"id": "7", "question": split, "answers": answers}]}
        data = {"version": version, "data": [{"title": "T", "paragraphs": [paragraph]}]}
        SMALL[name][0][f"{word}-v{version}.json"] = json.dumps(data)
        spans = {"answers": ["b"] * len(answers), "answer_start": [2] * len(answers)}
        SMALL[name][1][split] = [{"id": "7", "title": "T", "context": "é b", "question": split, **spans}]


def stories(paper, *names):
    sha1 = {name: hashlib.sha1(f"http://{name}".encode()).hexdigest() for name in names}
    texts = {name: ("" if name == "empty" else f"{name}\n\n") + "@highlight\n\nShort!\n" for name in names}
    return {f"./{paper}/stories/{sha1[name]}.story": texts[name] for name in names}


def summaries(*names):
    return [{"article": "" if name == "empty" else f"{name} .", "abstract": "Short!"} for name in names]


SMALL["cnndm"] = (
    {
        "cnn_stories.tgz": stories("cnn", "c", "a", "b", "empty", "v"),
        "dailymail_stories.tgz": stories("dailymail", "d", "t"),
        "all_train.txt": "http://d\nhttp://a\nhttp://b\nhttp://c\nhttp://empty\n",
        "all_val.txt": "http://v\n",
        "all_test.txt": "http://t\n",
    },
    {"train": summaries("c", "a", "b", "empty", "d"), "valid": summaries("v"), "test": summaries("t")},
)


def pairs(source, target, **words):
    return {
        split: [{"source": f"{word} {source}", "target": f"{word} {target}"}] for split, word in words.items()
    }


def talks(year, folder, *directions):
    files = {}
    for pair in directions:
        for side in pair.split("-"):
            files[f"{folder}/train.tags.{pair}.{side}"] = f"<url>http://x</url>\n train {side}\n"
            files[f"{folder}/train.{side}"] = "one language\n"
            for name in "TED.dev2010", "TED.tst2010", "TED.tst2013", "TED.tst2014", "TEDX.tst2013":
                xml = f'<mteval><srcset><doc><seg id="1"> {name} {side} </seg></doc></srcset></mteval>'
                files[f"{folder}/IWSLT{year}.{name}.{pair}.{side}.xml"] = xml
    return files


DIRECTIONS = [pair for other in ["ar", "cs", "de", "fr"] for pair in (f"{other}-en", f"en-{other}")]
SMALL["iwslt2016:fr-en"] = (
    {"2016-01.tgz": {f"2016-01/texts/{p[:2]}/{p[3:]}/{p}.tgz": talks(16, p, p) for p in DIRECTIONS}},
    pairs("fr", "en", train="train", valid="TED.tst2013", test="TED.tst2014"),
)
FIVE = "DeEnItNlRo-DeEnItNlRo"
INNER = f"2017-01-trnmted/texts/DeEnItNlRo/DeEnItNlRo/{FIVE}.tgz"
SMALL["iwslt2017:it-ro"] = (
    {
        "2017-01-trnmted.tgz": {
            INNER: talks(17, FIVE, "it-ro", "ro-it", "de-en"),
            INNER.replace(FIVE, "._x"): b"x",
        }
    },
    pairs("it", "ro", train="train", valid="TED.dev2010", test="TED.tst2010"),
)
SMALL["multi30k:en-de"] = (
    {
        archive: {f"./{stem}.{side}": f"{stem} {side}\n\n" for side in ["de", "en", "fr"]}
        for archive, stem in [
            ("training.tar.gz", "train"),
            ("validation.tar.gz", "val"),
            ("mmt16_task1_test.tar.gz", "test"),
        ]
    },
    pairs("en", "de", train="train", valid="val", test="test"),
)
SMALL["wmt14"] = (
    {
        "wmt14.tgz": {
            **{
                f"wmt14/{mode}/{mode}": tsv(f"{mode} fr|{mode} en", "alone")
                for mode in ["train", "test", "gen"]
            },
            **{f"wmt14/{side}.dict": "<s>\n<e>\n<unk>\ntrain\n" for side in ["src", "trg"]},
        }
    },
    pairs("fr", "en", train="train", test="test", gen="gen"),
)
SMALL["wmt16:de-en"] = (
    {"wmt16.tar.gz": {f"wmt16/{mode}": tsv(f"{mode} en|{mode} de") for mode in ["train", "val", "test"]}},
    pairs("de", "en", train="train", valid="val", test="test"),
)


def info(name):
    return json.loads(run("info", name, "--json").stdout)


def toml(value):
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items() if item is not None) + "}"
        )
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def swap(table, **values):
    table.update({key: value for key, value in values.items() if table[key] is not None})


def tokens(records, recipe):
    """Those of running or tagged text."""
    split = list if "tokenizer" in recipe["options"] else lambda text: [*text.split(), "<eos>"]
    return [token for record in records for token in record.get("tokens") or split(record.get("text", ""))]


def repin(file, content):
    """Swaps the size and digests of `file` and its members for those of `content`."""
    data = pack(file["name"], content)
    pins = {kind: hashlib.new(kind, data).hexdigest() for kind in ["sha256", "sha1", "md5"]}
    swap(file, **pins, size=len(data))
    for member in file["members"]:
        repin(member, content.get(member["name"]) or content["./" + member["name"]])
    return data


def publish(name):
    """Writes a corpus's small files, and its recipe with their digests and counts."""
    (files, records), recipe = SMALL[name], info(name)
    Path("files").mkdir()
    for file in recipe["files"]:
        Path("files", file["name"]).write_bytes(repin(file, files[file["name"]]))
    for place, split in enumerate(recipe["splits"]):
        rows = records[split["name"]]
        swap(split, records=len(rows), tokens=len(tokens(rows, recipe)), bytes=[2 * place, 2 * place + 2])
    others = {None: {"<unk>"}, "chars": set(), "bytes": set(map(chr, range(256)))}
    swap(
        recipe,
        vocab_size=len({*tokens(records["train"], recipe), *others[recipe["options"].get("tokenizer")]}),
    )
    del recipe["cached"]
    Path("small.toml").write_text(
        "".join(f"{key} = {toml(v)}\n" for key, v in recipe.items() if v is not None)
    )


def test_all_of_torchtexts_names_are_found_and_every_recipe_is_tested():
    assert len({info(name)["name"] for name in TORCHTEXT.split()}) == 31
    assert {name.split(":")[0] for name in SMALL} | {"sample", "ptb-char"} == set(textmill.catalog())


@pytest.mark.parametrize("name", SMALL)
def test_a_small_copy_in_the_published_layout(name):
    publish(name)
    records = SMALL[name][1]
    assert textmill.fetch("small.toml", from_="files") == []
    assert {split: cat("small.toml", split) for split in records} == records
    assert {split: list(rows) for split, rows in textmill.load("small.toml").items()} == records
    corpus = textmill.prepare("small.toml")
    assert {split: len(corpus[split]) for split in corpus} == {
        split: len(rows) for split, rows in records.items()
    }
    if records is not THIRDS:
        assert textmill.prepare("files", recipe=name) == corpus


def test_labels_are_numbered_in_the_recipes_order():
    for name, ids, names in [("dbpedia", [13, 0], "WrittenWork Company"), ("imdb", [0, 0, 1], "neg neg pos")]:
        ((archive, members),) = SMALL[name][0].items()
        Path(archive).write_bytes(pack(archive, members))
        corpus = textmill.prepare(archive, recipe=name)
        assert [record["label"] for record in corpus["test"]] == ids
        assert corpus.decode(ids, "label") == names


def test_a_pair_or_language_that_does_not_exist_lists_those_that_do():
    with pytest.raises(textmill.InputError, match="iwslt2016 has no pair de-fr; it has: de-en, en-de, ar-en"):
        textmill.load("iwslt2016", pair="de-fr")
    with pytest.raises(textmill.InputError, match="cc100 has no variant xx; it has: ar, as"):
        textmill.fetch("cc100:xx")
    with pytest.raises(
        textmill.DownloadError, match=r"(?s)cc-100/zh-Hans\.txt\.xz.*fetch cc100:zh-Hans --from"
    ):
        textmill.prepare("CC100:zh-hans")


def test_a_corpus_with_no_address_says_where_to_get_it():
    advice = (
        r"no address is known\nhint: get 2016-01.tgz .*wit3.fbk.eu.*textmill fetch iwslt2016:en-fr --from"
    )
    with pytest.raises(textmill.DownloadError, match=advice):
        textmill.prepare("IWSLT2016", pair="en-fr")


def test_the_catalogs_addresses_are_shown_whole():
    with pytest.raises(textmill.DownloadError, match=r"uc\?export=download&id=0Bz8a_Dbh9QhbQ2Vic1kxMmZZQ1k"):
        textmill.fetch("dbpedia")


def test_iwslts_sets_are_chosen_and_its_inner_archive_serves_alone():
    publish("iwslt2017:it-ro")
    Path("inner.tgz").write_bytes(pack(INNER, SMALL["iwslt2017:it-ro"][0]["2017-01-trnmted.tgz"][INNER]))
    assert textmill.fetch("small.toml", from_="inner.tgz") == []
    assert cat("small.toml", "test", "--test-set", "dev2010") == pairs("it", "ro", test="TED.dev2010")["test"]
    assert (
        b"has no set tst2031; it has: "
        in run("cat", "small.toml", "--split=test", "--test-set=tst2031").stderr
    )


def test_own_files_in_a_recipes_layout_may_lack_splits_but_never_share_them():
    for path in "a/raw/in_domain_dev.tsv", "a/tokenized/in_domain_dev.tsv", "a/notes.txt":
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(tsv(f"x|1||{path}"))
    assert cat("a", "valid", "--recipe=cola")[0]["text"] == "a/raw/in_domain_dev.tsv"
    Path("a/raw").rename("a/plain")
    with pytest.raises(textmill.InputError, match="could each be"):
        textmill.prepare("a", recipe="cola")
    with pytest.raises(
        textmill.InputError, match=r"no file is named as in imdb: train/neg/\*\.txt, test/neg"
    ):
        textmill.prepare("a", recipe="imdb")
    assert len(textmill.prepare(train="a/notes.txt", recipe="cola")["train"]) == 1


@pytest.mark.parametrize(
    ("name", "folder", "missing", "counts"),
    [
        ("ag-news", "ag_news", ["train.csv"], {"test": 7_600}),
        ("squad1", "squad", ["train-v1.1.json"], {"valid": 10_570}),
        ("sst2", "sst2", [], {"train": 67_349, "valid": 872, "test": 1_821}),
        ("conll2000", "conll2000", [], {"train": 8_936, "test": 2_012}),
        ("udpos", "udpos", [], {"train": 12_543, "valid": 2_002, "test": 2_077}),
        ("multi30k", "multi30k", [], {"train": 29_000, "valid": 1_014, "test": 1_000}),
    ],
)
def test_the_real_files_are_adopted(shared, name, folder, missing, counts):
    assert textmill.fetch(name, from_=shared / "data" / folder) == missing
    assert {split: len(cat(name, split)) for split in counts} == counts
    if not missing:
        assert {split: len(rows) for split, rows in textmill.prepare(name).items()} == counts


@pytest.mark.parametrize(
    ("name", "path", "counts"),
    [
        ("cola", "cola", {"train": 8_551, "valid": 527}),
        ("mrpc", "mrpc", {"train": 4_076}),
        ("stsb", "stsb", {"train": 5_749, "valid": 1_500}),
        ("imdb", "imdb", {"train": 55, "test": 55}),
    ],
)
def test_real_copies_with_other_digests_are_read_in_their_recipes_layout(shared, name, path, counts):
    corpus = textmill.prepare(shared / "data" / path, recipe=name)
    assert {split: len(rows) for split, rows in corpus.items()} == counts


def test_real_records_have_their_digests(shared):
    def digest(records, field):
        return hashlib.sha256("".join(record[field] + "\n" for record in records).encode()).hexdigest()[:16]

    textmill.fetch("squad1", from_=shared / "data/squad")
    assert digest(cat("squad1", "dev"), "question") == "5715bb2a6473809f"
    talks = cat(shared / "data/iwslt2017", "valid", "--recipe=iwslt2017", "--pair=en-de")
    assert (digest(talks, "source"), digest(talks, "target")) == ("332bdaf3fbb29189", "955b509e0add3c88")
    half = cat(shared / "data/squad/cs224n-half", "valid", "--recipe=squad2")
    assert (len(half), sum(not record["answers"] for record in half)) == (6_078, 3_168)
