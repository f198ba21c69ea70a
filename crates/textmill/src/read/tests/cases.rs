//! Small inputs, one for each rule.

use serde_json::{Value, json};

use super::{fails, gives, gzip, outcome};

fn none() -> Value {
    json!({})
}

fn texts(texts: &[&str]) -> Value {
    texts.iter().map(|text| json!({"text": text})).collect()
}

fn pairs(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(source, target)| json!({"source": source, "target": target})).collect()
}

#[test]
fn sides_pair_by_position() {
    let pair = || json!({"pair": "de-en"});
    let expected = pairs(&[("red\rfox", "Rotfuchs"), ("", "B"), ("c", "C")]);
    gives(
        &[("t.de", b"red\rfox\n\n\nc"), ("t.en", b"Rotfuchs\r\nB\r\n \r\nC\r\n\r\n")],
        pair(),
        expected,
        json!({"blank": 1}),
    );
    fails(&[("t.de", b"a\nb\nc\n"), ("t.en", b"A\nB\n")], pair(), &["t.de has 3 lines but t.en has 2"]);
    fails(&[("t.de", b""), ("t.en", b"A\nB")], pair(), &["t.de has 0 lines but t.en has 2"]);
    fails(&[("t.de", b"a\n"), ("t.en", b"A\n"), ("u.de", b"b\n")], pair(), &["u.de has no other side"]);
    fails(&[("t.de", b"a\n"), ("t.fr", b"A\n")], pair(), &["no pair de-en; there are: de-fr"]);
    let bad: super::Files = &[("t.de", b"a\nb\nc\n"), ("t.en", b"A\n\xff\nC\n")];
    fails(bad, pair(), &["t.en, line 2: not valid UTF-8"]);
    gives(
        bad,
        json!({"pair": "de-en", "on_invalid": "skip"}),
        pairs(&[("a", "A"), ("c", "C")]),
        json!({"invalid": 1}),
    );
    let replaced = pairs(&[("a", "A"), ("b", "\u{fffd}"), ("c", "C")]);
    gives(bad, json!({"pair": "de-en", "on_invalid": "replace"}), replaced, none());
}

#[test]
fn sides_may_be_columns() {
    gives(
        &[("de-en.txt", b"de\t\"of\nb\tB\n")],
        json!({"pair": "de-en"}),
        pairs(&[("de", "\"of"), ("b", "B")]),
        none(),
    );
    gives(&[("t.csv", b"en,de\nA,a\n")], json!({"pair": "de-en"}), pairs(&[("a", "A")]), none());
    gives(
        &[("t.jsonl", br#"{"translation":{"en":"A","de":"a"}}"#)],
        json!({"pair": "de-en"}),
        pairs(&[("a", "A")]),
        none(),
    );
    let paddle =
        json!({"format": "tsv", "columns": "en,de", "pair": "de-en", "strip": true, "on_invalid": "skip"});
    let rows = b"A \ta\t\nlone\t\nx\ty\tz\n\tB\tb\n";
    gives(&[("train", rows)], paddle, pairs(&[("a", "A"), ("b", "B")]), json!({"invalid": 2}));
}

#[test]
fn loose_xml_loses_no_word() {
    let xml = br#"<!DOCTYPE x [<!ENTITY e SYSTEM "outside.txt">]><!-- <seg>no</seg> --><doc><title>T</title>
        <seg id="1"> salt & vinegar &amp; oil </seg><seg id="2"></seg><seg id="3"/>
        <seg>R&D is hard; yes &#233;&#xE9; &e;</seg><SEG>a <i>b</i> c</SEG><seg>one
          line</seg><seg>1 < 2 <unk></seg><seg><![CDATA[</seg> &amp;]]></seg></doc>"#;
    let expected = [
        "salt & vinegar & oil",
        "",
        "",
        "R&D is hard; yes éé &e;",
        "a b c",
        "one line",
        "1 < 2 <unk>",
        "</seg> &amp;",
    ];
    gives(&[("t.xml", xml)], none(), texts(&expected), none());
    fails(&[("t.sgm", b"<seg>a</seg>\n<seg>b\n<seg>c</seg>")], none(), &["t.sgm, line 2", "not closed"]);
    fails(&[("t.xml", b"<seg>a</seg><seg>cut")], none(), &["not closed"]);
    fails(&[("t.xml", b"<seg>a</seg><!-- <seg>b</seg>")], none(), &["not closed"]);
    fails(&[("t.xml", b"<page>a</page>")], none(), &["no <seg>", "--format"]);
}

#[test]
fn iwslt_is_found_through_nested_archives() {
    let mut inner = tar::Builder::new(Vec::new());
    let mut add = |name: &str, text: &str| {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        inner.append_data(&mut header, format!("de-en/{name}"), text.as_bytes()).unwrap();
    };
    add("train.tags.de-en.de", "<url>u</url>\n <doc id=1>\n ein <title> Tag \n<doctor>\n</doc>\n");
    add("train.tags.de-en.en", "<url>u</url>\nput a <title> tag here\n<reviewer href=x>R</reviewer>\nb");
    add("train.en", "one language\n");
    for set in ["TED.dev2010", "TED.tst2010", "TED.tst2013", "TEDX.tst2013"] {
        for language in ["de", "en"] {
            add(&format!("IWSLT16.{set}.de-en.{language}.xml"), &format!("<seg>{set} {language}</seg>"));
        }
    }
    let archive = gzip(&inner.into_inner().unwrap());
    let files: super::Files = &[("texts/de-en.tgz", &archive)];
    let train = pairs(&[("ein <title> Tag", "put a <title> tag here"), ("<doctor>", "b")]);
    gives(files, json!({"pair": "de-en"}), train, none());
    gives(
        files,
        json!({"pair": "en-de", "split": "valid"}),
        pairs(&[("TED.dev2010 en", "TED.dev2010 de")]),
        none(),
    );
    let chosen = json!({"pair": "de-en", "split": "valid", "valid_set": "tst2013"});
    gives(files, chosen, pairs(&[("TED.tst2013 de", "TED.tst2013 en")]), none());
    fails(
        files,
        json!({"pair": "de-en", "test_set": "tst2014"}),
        &["no set tst2014", "TEDX.tst2013, dev2010"],
    );
    fails(files, json!({"pair": "cs-en"}), &["no pair cs-en; there are: de-en"]);
}

#[test]
fn tables_give_the_clean_files_records() {
    let clean = json!([{"text": "a,\"b\"\nc", "label": "007"}, {"text": "NA", "label": "1"}]);
    for (name, table, dropped) in [
        ("t.csv", &b"text,label\n\"a,\"\"b\"\"\nc\",007\nNA,1\n"[..], none()),
        ("t.CSV", b"\xef\xbb\xbf\"text\",\"label\"\r\n\"a,\"\"b\"\"\r\nc\",\"007\"\r\nNA,1", none()),
        ("t.csv", b"text;label;\n\"a,\"\"b\"\"\nc\";007;\n;;\n\nNA;1;\n", json!({"blank": 2})),
        ("t.csv", b"label, text\n007, \"a,\"\"b\"\"\nc\"\n1, NA\n", none()),
        ("t.tsv", b"text\tlabel\n\"a,\"\"b\"\"\nc\"\t007\nNA\t1\n", none()),
        (
            "t.csv",
            b"Export\n\ntext,label\n\"a,\"\"b\"\"\nc\",007\ntext,label\nNA,1\n",
            json!({"above_header": 1, "repeated_header": 1}),
        ),
    ] {
        gives(&[(name, table)], none(), clean.clone(), dropped);
    }
    let unquoted = json!([{"a": "\"hi", "b": "1"}, {"a": "ok\"", "b": "0"}]);
    gives(&[("t.tsv", b"a\tb\n\"hi\t1\nok\"\t0\n")], none(), unquoted, none());
    let as_python = json!([{"column1": "5\" nail", "x": "ab\"c"}]);
    gives(&[("t.csv", b",x\n5\" nail,\"a\"b\"c\n")], none(), as_python, none());
    gives(&[("t.csv", b"text\na;b\nc;d\n")], none(), texts(&["a;b", "c;d"]), none());
}

#[test]
fn faulty_tables_are_refused_by_line() {
    fails(&[("t.csv", b"text,label\n\"a\nb\",1\nc\n")], none(), &["t.csv, line 4", "1 column, not 2"]);
    fails(&[("t.csv", b"text,label\na,1,2\n")], none(), &["line 2", "3 columns"]);
    let skip = || json!({"on_invalid": "skip"});
    fails(&[("t.csv", b"text,label\na,1\n\"b,1\nc,0\n")], skip(), &["line 3", "never closed"]);
    fails(&[("t.csv", b"text,label\n\"a,1\n\"b\",0\n")], skip(), &["line 2", "closed lines later"]);
    fails(&[("t.csv", b"1,a\n0,b\n")], none(), &["line 1 looks like data", "--columns"]);
    fails(&[("t.csv", b"pos,a\npos,b\n")], none(), &["looks like data"]);
    fails(&[("t.csv", b"text,label\ra,1\r")], none(), &["carriage returns"]);
    fails(&[("t.csv", b"body,y\na,b\n")], json!({"roles_only": true}), &["it has: body, y", "--field"]);
    fails(&[("a.csv", b"text,x\na,b\n"), ("b.csv", b"text\nc\n")], none(), &["b.csv has the fields text"]);
    gives(&[("t.csv", b"text\n\"a\n\xff\"\nb\n")], skip(), texts(&["b"]), json!({"invalid": 1}));
}

#[test]
fn options_name_join_type_and_filter_columns() {
    let rows: super::Files = &[("t.csv", b"01,x,a,\n2,y,b,c,more\n")];
    let settings = json!({"columns": "label,_,text,text,...", "label_type": "integer"});
    gives(rows, settings, json!([{"label": 1, "text": "a "}, {"label": 2, "text": "b c"}]), none());
    let renamed = json!({"columns": "_,text,...", "header": true});
    gives(rows, renamed, texts(&["y"]), none());
    let labelled: super::Files = &[("t.tsv", b"Text\tLabel\tid\na\tyes\t1\nb\t-\t2\n")];
    fails(labelled, json!({"classes": "no,yes"}), &["line 3", "\"-\" is not one of no, yes"]);
    fails(labelled, json!({"label_type": "float"}), &["line 2", "not a number"]);
    let filtered = json!({"classes": "no,yes", "drop_other_labels": true, "roles_only": true});
    gives(labelled, filtered, json!([{"text": "a", "label": "yes"}]), json!({"other_label": 1}));
    let splits: super::Files = &[("train.tsv", b"s\ty\na\t1\n"), ("test.tsv", b"index\ts\n0\tb\n")];
    let settings = json!({"field": "s", "label": "y", "split": "test", "roles_only": true});
    gives(splits, settings, json!([{"s": "b"}]), none());
}

#[test]
fn a_recipes_split_may_have_columns_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let recipe = r#"name = "own"
        options = { format = "tsv", columns = "label,text" }
        files = [{ name = "rows", path = "rows" }]
        splits = [{ name = "train", files = ["rows"] }, { name = "test", files = ["rows"], columns = ["_", "text"] }]"#;
    fs_err::write(folder.path().join("own.toml"), recipe).unwrap();
    fs_err::write(folder.path().join("rows"), "1\ta\n").unwrap();
    let read = |split| {
        super::read(&folder.path().join("own.toml"), &json!({"split": split}), 99, 1).unwrap().records
    };
    assert_eq!([read("train"), read("test")], [[json!({"label": "1", "text": "a"})], [json!({"text": "a"})]]);
}

#[test]
fn json_layouts_are_told_by_content() {
    let expected = json!([{"text": "a]}\"\\", "n": [{"x": 1}]}, {"text": "😀", "n": null}]);
    let (one, two) = (r#"{"text":"a]}\"\\","n":[{"x":1}]}"#, r#"{"n":NaN,"text":"\ud83d\ude00"}"#);
    for text in
        [format!("{one}\r\n\n{two}"), format!(" [\n{one} ,\n{two}\n]\n"), format!("{{\n{}{two}", &one[1..])]
    {
        for name in ["t.json", "t.jsonl"] {
            gives(&[(name, text.as_bytes())], none(), expected.clone(), none());
        }
    }
    gives(
        &[("t.jsonl", br#"{"m":{"t":"a","u":1}}"#)],
        json!({"field": "m.t", "roles_only": true}),
        json!([{"m.t": "a"}]),
        none(),
    );
}

#[test]
fn values_unlike_the_first_records_are_kept() {
    let lines =
        format!("{}{}", "{\"text\":\"a\",\"n\":1}\n".repeat(4000), r#"{"text":"b","n":"x","new":[1]}"#);
    let folder = tempfile::tempdir().unwrap();
    fs_err::write(folder.path().join("t.jsonl"), lines).unwrap();
    let records = super::read(folder.path(), &none(), 1 << 18, 1).unwrap().records;
    assert_eq!(records[4000], json!({"text": "b", "n": "x", "new": [1]}));
}

#[test]
fn a_long_first_record_or_a_blank_start_hides_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name, text: String| {
        fs_err::write(folder.path().join(name), text).unwrap();
        super::read(&folder.path().join(name), &none(), 1 << 18, 1).map(|output| output.records.len())
    };
    assert_eq!(read("t.conll", format!("-DOCSTART- O\n\n{}", "a O\n".repeat(50_000))).unwrap(), 1);
    let error = read("t.csv", format!("{}text\na\n", "\n".repeat(100_000))).unwrap_err();
    assert!(error.message().contains("no record in its first"));
}

#[test]
fn faulty_json_is_refused_by_place() {
    let cut: super::Files = &[("t.jsonl", b"{\"text\":\"a\"}\n{\"text\":\"cu\n{\"text\":\"c\"}\n")];
    fails(cut, none(), &["t.jsonl, line 2", "cut short"]);
    gives(cut, json!({"on_invalid": "skip"}), texts(&["a", "c"]), json!({"invalid": 1}));
    let lacking: super::Files =
        &[("t.json", br#"[{"text":"a"},{"id":1,"body":"b"},{"text":5},{"text":"c"}]"#)];
    fails(lacking, json!({"roles_only": true}), &["t.json, line 1, byte 15", "it has: id, body"]);
    gives(
        lacking,
        json!({"roles_only": true, "on_invalid": "skip"}),
        texts(&["a", "c"]),
        json!({"invalid": 2}),
    );
    for broken in [r#"[{"text":"a"},{"text":"b"}"#, r#"[{"text":"a"},"#, r#"[{"text":"a"} {"text":"b"}]"#] {
        fails(
            &[("t.json", broken.as_bytes())],
            json!({"on_invalid": "skip"}),
            &["t.json, line 1, byte", "JSON"],
        );
    }
    let deep = format!(r#"{{"text":"a","x":{}}}"#, "[".repeat(500));
    fails(&[("t.jsonl", deep.as_bytes())], none(), &["more than 128 deep"]);
    let half: super::Files = &[("t.jsonl", br#"{"text":"\ud83d!"}"#)];
    fails(half, none(), &["surrogate"]);
    gives(half, json!({"on_invalid": "replace"}), texts(&["\u{fffd}!"]), none());
    fails(
        &[("t.jsonl", br#"{"tokens":["a","b"],"ner_tags":[1]}"#)],
        none(),
        &["2 tokens but 1 in \"ner_tags\""],
    );
}

#[test]
fn squad_keys_come_in_any_order() {
    let paragraph = |context: &str, answers: &str| {
        format!(
            r#"{{"qas":[{{"question":"q","id":7,"answers":[{answers}],"plausible_answers":[{{}}]}}],"context":"{context}"}}"#
        )
    };
    let squad = |start: &str| {
        let answer = format!(r#"{{"answer_start":{start},"text":"b"}}"#);
        let both = [paragraph("é黑 b", &answer), paragraph("[{", "")].join(",\n");
        format!(
            r#"{{"version":[{{}},{{}}],"data":[{{"title":"T","paragraphs":[{both}]}},{{"paragraphs":[{both}],"title":"U"}}]}}"#
        )
    };
    let record = |title, context, answers, starts| json!({"id": "7", "title": title, "context": context, "question": "q", "answers": answers, "answer_start": starts});
    let of =
        |title| [record(title, "é黑 b", json!(["b"]), json!([3])), record(title, "[{", json!([]), json!([]))];
    for start in ["3", "3.0", "\"3\""] {
        gives(&[("t.json", squad(start).as_bytes())], none(), [of("T"), of("U")].concat().into(), none());
    }
    let misplaced = squad("6");
    fails(
        &[("t.json", misplaced.as_bytes())],
        none(),
        &["line 1, byte", "\"b\" is not at character 6", "id \"7\""],
    );
    let skipped =
        outcome(&[("t.json", misplaced.as_bytes())], &json!({"on_invalid": "skip", "roles_only": true}))
            .unwrap();
    assert_eq!((skipped.records.len(), skipped.dropped), (2, json!({"invalid": 2})));
    let whole = squad("3");
    fails(&[("t.json", &whole.as_bytes()[..whole.len() - 1])], none(), &["cut short"]);
    fails(
        &[("t.json", br#"{"text":"a"}"#)],
        json!({"format": "squad"}),
        &["\"data\" is missing", "--format"],
    );
}

#[test]
fn conll_dialects() {
    let sentences =
        json!([{"tokens": ["#", "7"], "tags1": ["O", "O"]}, {"tokens": ["Oslo"], "tags1": ["B-LOC"]}]);
    gives(&[("t.conll", b"-DOCSTART- O\n\n# O\n7 O\n\n\nOslo B-LOC")], none(), sentences.clone(), none());
    gives(
        &[("a.iob", b"# id = 1\r\n#\tO\r\n7\tO\t\r\n"), ("b.iob", b"  Oslo   B-LOC\n \n")],
        none(),
        sentences,
        none(),
    );
    let short: super::Files = &[("t.conll", b"New York\tNNP\tB\nis\tO\n\nok\tJJ\tO\n")];
    fails(short, none(), &["t.conll, line 2", "2 columns, not 3"]);
    let named = json!({"columns": "word,_,ner", "on_invalid": "skip", "roles_only": true});
    gives(short, named, json!([{"word": ["ok"], "ner": ["O"]}]), json!({"invalid": 1}));

    let row = |id, form| format!("{id}\t{form}\tl\tU\tX\t_\t0\troot\t_\t_\n");
    let treebank = [
        "# newdoc\n\n# text = im #\n".into(),
        row("1-2", "im"),
        row("1", "in"),
        row("1.1", "e"),
        row("2", "#"),
    ]
    .concat();
    let tagged =
        json!([{"tokens": ["in", "#"], "upos": ["U", "U"], "xpos": ["X", "X"], "deprel": ["root", "root"]}]);
    gives(&[("t.conllu", treebank.as_bytes())], json!({"roles_only": true}), tagged, none());
    gives(
        &[("t.conll", treebank.as_bytes())],
        json!({"roles_only": true, "field": "text"}),
        texts(&["im #"]),
        none(),
    );
}

#[test]
fn stories_are_split_by_their_addresses() {
    let story = " A caption\u{a0}\r\n\nHe said \u{201c}no\u{201d}\nsee @highlight\n\n@highlight\n\nFirst\n@highlight\nSecond!";
    let address =
        "http://web.archive.org/web/20150423101431id_/http://www.cnn.com/2015/04/18/us/obit-taubman/\r\n";
    let files: super::Files = &[
        ("stories/c93cb4f0a5ea67a0963a9981e1811c2aafab2a70.story", story.as_bytes()),
        ("stories/unlisted.story", b"Other."),
        ("all_test.txt", address.as_bytes()),
        ("all_train.txt", &[b"http://absent\n", address.as_bytes()].concat()),
    ];
    let record = json!([{"article": "A caption . He said \u{201c}no\u{201d} see @highlight", "abstract": "First . Second!"}]);
    gives(files, json!({"split": "test"}), record.clone(), none());
    fails(files, none(), &["all_train.txt, line 1", ".story, is missing"]);
    gives(files, json!({"on_invalid": "skip"}), record, json!({"missing_story": 1}));
    fails(&[("a.story", b"One\r@highlight\rTwo")], none(), &["carriage returns"]);
}

#[test]
fn folders_are_classes_only_beyond_doubt() {
    let imdb: super::Files = &[
        ("imdbEr.txt", b"0.1\n"),
        ("train/urls_pos.txt", b"http://x\n"),
        ("train/neg/1.txt", b"two\r\nlines\r\n"),
        ("train/pos/1.txt", b"good"),
        ("train/unsup/1.txt", b"so-so"),
    ];
    gives(
        imdb,
        none(),
        json!([{"text": "two\nlines", "label": "neg"}, {"text": "good", "label": "pos"}]),
        none(),
    );
    let sorted: super::Files = &[("books/1.txt", b"a\n"), ("news/1.txt", b"b\n")];
    gives(sorted, none(), texts(&["a", "b"]), none());
    let labelled = json!([{"text": "a", "label": "books"}, {"text": "b", "label": "news"}]);
    gives(sorted, json!({"format": "folders"}), labelled, none());
}

#[test]
fn the_valid_fraction_goes_by_the_text_alone() {
    let rows = String::from_iter((0..200).map(|row| format!("{row},t{}\n", row % 50)));
    let texts_of = |settings: Value| {
        let records =
            outcome(&[("t.csv", format!("id,text\n{rows}").as_bytes())], &settings).unwrap().records;
        Vec::from_iter(records.iter().map(|record| record["text"].to_string()))
    };
    let [train, valid] =
        ["train", "valid"].map(|split| texts_of(json!({"valid_fraction": 0.3, "split": split})));
    assert!(train.len() + valid.len() == 200 && (20..120).contains(&valid.len()));
    assert!(valid.iter().all(|text| !train.contains(text)));
    assert_eq!(texts_of(json!({"valid_fraction": 0.3, "split": "valid", "roles_only": true})), valid);
}
