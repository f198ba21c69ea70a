use sha2::{Digest, Sha256};

use super::*;

fn read(text: &str) -> Result<Recipe> {
    let folder = tempfile::tempdir().unwrap();
    fs_err::write(folder.path().join("r.toml"), text).unwrap();
    get(folder.path().join("r.toml").to_str().unwrap())
}

#[test]
fn every_recipe_is_valid_as_a_user_s_and_pins_its_files() {
    for entry in ENTRIES {
        let recipe = read(entry.toml).unwrap();
        assert_eq!((recipe.name.as_str(), &recipe), (entry.name, &entry.recipe()));
        assert!(!recipe.description.is_empty() && !recipe.licence.is_empty());
        assert_eq!(recipe.citation.is_empty(), entry.name == "sample");
        assert!(recipe.files.iter().all(File::is_pinned) || entry.name == "cc100");
        for variant in &recipe.variants {
            let filled = toml::to_string(&entry.variant(Some(variant), None).unwrap()).unwrap();
            assert!(!filled.contains('{') && read(&filled).is_ok(), "{filled}");
        }
        assert_eq!(read(&toml::to_string(&recipe).unwrap()).unwrap(), recipe);
        assert_eq!(serde_json::from_value::<Recipe>(serde_json::to_value(&recipe).unwrap()).unwrap(), recipe);
    }
}

#[test]
fn the_sample_is_what_its_recipe_says() {
    let recipe = find("sample").unwrap();
    for (file, split) in recipe.files.iter().zip(&recipe.splits) {
        let text = str::from_utf8(embedded(&recipe, file).unwrap()).unwrap();
        assert_eq!(file.sha256, Some(hex::encode(Sha256::digest(text))));
        let (records, words) = (text.lines().count() as u64, text.split_whitespace().count() as u64);
        assert_eq!((split.records, split.tokens), (Some(records), Some(words + records)));
    }
}

#[test]
fn names_are_found_however_they_are_spelled_and_slips_get_a_hint() {
    for (spelling, name) in [("PennTreebank", "ptb"), ("WikiText-2", "wikitext2"), ("PTB_char", "ptb-char")] {
        assert_eq!(find(spelling).unwrap().name, name);
    }
    for (slip, name) in [
        ("wikitxt2", "wikitext2"),
        ("pbt", "ptb"),
        ("shakespeare", "tiny-shakespeare"),
        ("wikitext", "wikitext2"),
    ] {
        assert!(
            get(slip).unwrap_err().hint().unwrap().starts_with(&format!("did you mean {name}?")),
            "{slip}"
        );
    }
    assert_eq!([nearest("my-corpus"), nearest("")], [None, None]);
    assert_eq!(find("ptb").unwrap().split("dev").unwrap().name, "valid");
}

#[test]
fn a_faulty_recipe_is_refused_with_its_cause() {
    let recipe = |file: &str, split: &str| {
        format!("name = 'r'\n[[files]]\nname = 'a'\n{file}\n[[splits]]\nfiles = ['a']\n{split}\n")
    };
    let train = "name = 'train'";
    assert!(read(&format!("\u{feff}{}", recipe("", train).replace('\n', "\r\n"))).is_ok());
    for (text, cause) in [
        (recipe("sha265 = 'x'", train), "line 4: unknown field `sha265`"),
        (recipe("md5 = 'abc'", train), "file a: md5 must be 32 hex digits"),
        (recipe("urls = ['ftp://h/a']", train), "urls start with http"),
        (recipe("urls = 'https://me:secret@h/a'", train), "line 4: invalid type"),
        (recipe("path = 'a'\nurls = ['http://h/a']", train), "a path goes with neither"),
        (recipe("[[files]]\nname = 'a'", train), "the name a is used twice"),
        (recipe("[[files.members]]\nname = '../b'", train), "member ../b: its name must be a plain one"),
        (recipe("[options]\nout = '/'", train), "for the caller to choose"),
        (recipe("", "name = '../up'"), "only letters"),
        (recipe("", "name = 'train'\nbytes = [5, 2]"), "start below end"),
    ] {
        let error = read(&text).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn the_table_in_the_docs_is_current() {
    let mut table =
        String::from("| Name | What it is | Splits | Published size | Licence |\n|---|---|---|---|---|\n");
    for Recipe { name, description, licence, files, splits, .. } in all() {
        let splits = splits.iter().map(|split| split.name.as_str()).collect::<Vec<_>>().join(", ");
        let megabytes = files.iter().map(|file| Some(file.size? as f64 / 1e6)).sum::<Option<f64>>();
        let size = megabytes.map_or("unknown".into(), |megabytes| format!("{megabytes:.1} MB"));
        let size = if name == "sample" { "built in" } else { &size };
        let description = description.replace("<unk>", "`<unk>`");
        table += &format!("| `{name}` | {description} | {splits} | {size} | {licence} |\n");
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/corpora.md");
    let page = fs_err::read_to_string(path).unwrap();
    let (start, end) =
        (page.find("the_table -->\n").unwrap() + 14, page.find("<!-- End of the table").unwrap());
    let current = format!("{}\n{table}\n{}", &page[..start], &page[end..]);
    if std::env::var_os("TEXTMILL_UPDATE_DOCS").is_some() {
        fs_err::write(path, &current).unwrap();
    }
    assert!(fs_err::read_to_string(path).unwrap() == current, "run this test with TEXTMILL_UPDATE_DOCS=1");
}
