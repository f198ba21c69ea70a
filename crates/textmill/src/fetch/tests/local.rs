//! Adopting files, selecting them for splits, and cleaning the cache.

use super::*;
use crate::tests::shared;

fn offline() -> Home {
    let mut home = Home::new();
    home.context.offline = true;
    home
}

#[test]
fn the_real_corpora_are_adopted_and_have_their_recipes_counts() {
    let raw = "wikitext-2-raw";
    for (name, folder, lacks) in [
        ("ptb", "ptb", 0),
        ("ptb-char", "ptb", 0),
        ("wikitext2", "wikitext-2", 0),
        ("wikitext2-raw", raw, 1),
        ("wikitext103-raw", raw, 1),
    ] {
        let Some(folder) = shared(folder) else { return };
        let (home, mut recipe) = (offline(), catalog::get(name).unwrap());
        assert_eq!(adopt(&recipe, &folder, &home.context).unwrap().missing.len(), lacks);
        recipe.splits.drain(..lacks);
        for (text, split) in home.read(&recipe).unwrap().iter().zip(&recipe.splits) {
            let records = text.matches('\n').count() as u64;
            let tokens = text.split_whitespace().count() as u64 + records;
            assert_eq!((split.records, split.tokens), (Some(records), Some(tokens)), "{name}");
        }
    }
}

#[test]
fn real_failed_downloads_are_refused_by_their_cause() {
    let Some(folder) = shared("failed-downloads") else { return };
    let home = offline();
    let outcome = adopt(&catalog::get("wikitext2").unwrap(), &folder, &home.context);
    assert_says(
        outcome,
        &["wikitext-2.zip is an XML error page (PermanentRedirect)", "parquet is a Git LFS pointer"],
    );
    assert_eq!(home.buckets(), []);
}

#[test]
fn every_split_of_the_catalog_reaches_one_of_its_files() {
    for recipe in catalog::all().iter().filter(|recipe| recipe.name != "sample") {
        for split in &recipe.splits {
            let outcome = obtain_split(recipe, &split.name, &offline().context);
            let cause = if recipe.name == "iwslt2016" { "no address is known" } else { "TEXTMILL_OFFLINE" };
            assert_says(outcome, &[cause, &format!("textmill fetch {} --from", recipe.full_name())]);
        }
    }
}

#[test]
fn the_sample_needs_no_cache() {
    let home = offline();
    assert!(home.read(&catalog::get("sample").unwrap()).unwrap()[0].starts_with("the mill stands"));
    assert!(!home.context.cache_dir.exists());
}

#[test]
fn lm1b_takes_its_shards_in_order_and_no_others() {
    let top = "1-billion-word-language-modeling-benchmark-r13output";
    let names = [
        "training-monolingual.tokenized.shuffled/news.en-00002-of-00100",
        "training-monolingual.tokenized.shuffled/news.en-00001-of-00100",
        "heldout-monolingual.tokenized.shuffled/news.en-00000-of-00100",
        "heldout-monolingual.tokenized.shuffled/news.en.heldout-00000-of-00050",
    ]
    .map(|name| format!("{top}/{name}"));
    let archive = tgz(&[(&names[0], b"2"), (&names[1], b"1"), (&names[2], b"0"), (&names[3], b"h")]);
    let (home, mut recipe) = (offline(), catalog::get("lm1b").unwrap());
    recipe.files[0].size = None;
    recipe.files[0].sha256 = Some(hex::encode(Sha256::digest(&archive)));
    adopt(&recipe, &home.write("download", archive), &home.context).unwrap();
    assert_eq!(home.read(&recipe).unwrap(), ["12", "h"]);
}

#[test]
fn copies_are_adopted_in_any_packing_under_any_name() {
    let forms: [Files; 4] = [
        &[("x", PAIR[1].1), ("deep/y", PAIR[0].1), ("broken.zip", b"PK\x03\x04")],
        &[("original", &zip(PAIR))],
        &[("outer.zip", &zip(&[("inner.tgz", &tgz(PAIR))]))],
        &[("one.txt.gz", &gzip(PAIR[0].1)), ("two.txt", PAIR[1].1)],
    ];
    for files in forms {
        let home = offline();
        let (recipe, from) = (home.pair(&[]), home.folder.path().join("from"));
        assert_says(home.read(&recipe), &["no address is known", "get p.zip, or the files from it"]);
        files.iter().for_each(|(name, bytes)| drop(home.write(&format!("from/{name}"), bytes)));
        let adoption = adopt(&recipe, &from, &home.context).unwrap();
        assert_eq!((adoption.adopted.len(), adoption.missing.len(), adoption.refused.len()), (2, 0, 0));
        // A link would change with its original.
        files.iter().for_each(|(name, _)| drop(home.write(&format!("from/{name}"), "bad\n")));
        assert_eq!(home.read(&recipe).unwrap(), PAIR_TEXT);
    }
}

#[test]
fn adopting_says_what_is_missing_and_why() {
    let home = offline();
    let recipe = home.pair(&[]);
    assert_says(
        adopt(&recipe, &home.write("page", PAGE), &home.context),
        &["page is an HTML error page", "one.txt, two.txt"],
    );
    assert_says(
        adopt(&recipe, &home.write("cut.zip", &zip(PAIR)[..99]), &home.context),
        &["cut short or damaged"],
    );
    home.write("from/one.txt", PAIR[0].1);
    let adoption =
        adopt(&recipe, home.write("from/two.txt", "two\r\n").parent().unwrap(), &home.context).unwrap();
    assert_eq!((&*adoption.adopted[0].name, &*adoption.missing), ("one.txt", &["two.txt".to_string()][..]));
    assert!(adoption.refused[0].ends_with("two.txt has 5 bytes, not 4"));
}

#[test]
fn weaker_digests_serve_and_an_archive_vouches_for_its_members() {
    let archive = tgz(&[("in.zip", &zip(PAIR))]);
    let md5 = format!("md5 = '{}'", hex::encode_upper(md5::Md5::digest(&archive)));
    let sha1 = format!("sha1 = '{}'", hex::encode(sha1::Sha1::digest(&archive)));
    for digest in [md5, sha1] {
        let home = offline();
        let file = format!("name = 'o.tgz'\n{digest}\nmembers = [{{ name = 'in.zip/p/two.txt' }}]");
        let recipe = home
            .recipe(&format!("name = 'r'\n[[files]]\n{file}\n[[splits]]\nname = 'train'\nfiles = ['o.tgz']"));
        for other in [
            home.write("o.tgz", tgz(&[("in.zip", &zip(&PAIR[1..]))])),
            home.write("in.zip/p/two.txt", "two\n"),
        ] {
            assert_says(adopt(&recipe, &other, &home.context), &["found no file"]);
        }
        adopt(&recipe, &home.write("any", &archive), &home.context).unwrap();
        assert_eq!(home.read(&recipe).unwrap(), ["two\n"]);
    }
}

#[test]
fn splits_select_from_local_folders_archives_and_byte_ranges() {
    let home = offline();
    home.write("data/b.txt", "b");
    home.write("data/a.txt.gz", gzip(b"0123456789"));
    home.write("data/._a.txt", "sidecar");
    home.write("data/o.tgz", tgz(&[("z.txt", b"z"), ("in.zip", &zip(PAIR)), ("broken.zip", b"")]));
    let read = |split: &str| {
        home.read(&home.recipe(&format!(
            "name = 'r'\n[[files]]\nname = 'd'\npath = 'data'\n[[splits]]\nname = 'train'\n{split}"
        )))
    };
    assert_eq!(read("files = ['d/*.txt*']").unwrap(), ["0123456789b"]);
    assert_eq!(read("files = ['d/o.tgz/z.txt', 'd/*/in.zip/**/*.txt']").unwrap(), ["zone\ntwo\n"]);
    assert_eq!(read("files = ['d/a.*']\nbytes = [2, 5]").unwrap(), ["234"]);
    assert_says(read("files = ['d/a.*']\nbytes = [2, 11]"), &["has 10 bytes"]);
    assert_says(read("files = ['d/*.txt*']\nbytes = [0, 1]"), &["one file, but has 2"]);
    assert_says(read("files = ['d/b.txt', 'd/c.txt']"), &["no file matches d/c.txt"]);
}

#[test]
fn a_local_file_is_held_to_its_digest() {
    let home = offline();
    let mut recipe = home.single(&[]);
    recipe.files[0].path = Some(home.write("a.txt", text()));
    assert_eq!(home.read(&recipe).unwrap(), [text()]);
    home.write("a.txt", text().replace("100", "001"));
    assert_says(home.read(&recipe), &["a.txt has the SHA-256"]);
}

#[test]
fn cleaning_spares_adopted_files_unless_named_and_never_touches_others() {
    let server = Server::folder(&[("a", text().as_bytes())]);
    let home = Home::new();
    let cache = home.context.cache();
    assert!(cache.clean(&[]).unwrap().is_empty() && !home.context.cache_dir.exists());
    home.read(&home.single(&[server.url("a")])).unwrap();
    adopt(&home.pair(&[]), &home.write("p", zip(PAIR)), &home.context).unwrap();
    let store = "0123456789abcdef0123456789abcdef";
    home.write(&format!("cache/stores-v1/{store}/manifest.json"), "{}");
    let seen = home.write(
        &format!("cache/seen-v1/{store}/seen.json"),
        format!(r#"{{"name":"ptb","store":"{store}","more":1}}"#),
    );
    let unfinished = home.write("cache/adopted-v1/.textmill-tmp-dead/new/a", "");
    let others =
        ["notes.txt", "mine/a", "stores-v1/mine/a"].map(|name| home.write(&format!("cache/{name}"), ""));

    let names = |entries: Vec<crate::cache::Entry>| {
        entries.into_iter().flat_map(|entry| entry.names).collect::<Vec<_>>()
    };
    assert_eq!(names(cache.list().unwrap()), ["r", "pair", "pair", "ptb"]);
    assert_says(cache.clean(&["r".into(), "../mine".into()]), &["nothing named ../mine"]);
    assert_eq!(cache.clean(&["PennTreebank".into()]).unwrap()[0].size, 2);
    assert!(!seen.exists() && !unfinished.exists());
    assert_eq!(names(cache.clean(&[]).unwrap()), ["r"]);
    assert_eq!(names(cache.clean(&["pair".into()]).unwrap()), ["pair", "pair"]);
    assert!(home.buckets().is_empty() && others.iter().all(|path| path.exists()));
}

#[test]
fn cleaning_waits_while_the_cache_is_in_use() {
    let home = Home::new();
    let watcher = home.context.clone();
    let impatient = home.context.clone().on_progress(move |_| watcher.cancel());
    let outcome = home.context.cache().in_use(|| impatient.cache().clean(&[]));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn adopting_again_mends_a_damaged_copy_and_leaves_a_sound_one() {
    let home = offline();
    let (recipe, from) = (home.pair(&[]), home.write("p", tgz(PAIR)));
    adopt(&recipe, &from, &home.context).unwrap();
    let paths = obtain(&recipe, &home.context).unwrap().paths();
    fs_err::write(&paths[0], "bad\n").unwrap();
    fs_err::write(paths[1].with_file_name("mark"), "").unwrap();
    adopt(&recipe, &from, &home.context).unwrap();
    assert_eq!(home.read(&recipe).unwrap(), PAIR_TEXT);
    assert!(paths[1].with_file_name("mark").exists());
}

#[test]
fn only_the_wanted_members_of_a_compressed_tar_are_saved_and_a_cut_one_is_refused() {
    let (home, long) = (Home::new(), text());
    let whole = tgz(&[("a", b"one\n"), ("b", long.as_bytes()), ("c", b"two\n")]);
    let members = |bytes: &[u8]| {
        Input::file(&home.write("x.tgz", bytes), &home.context)?
            .wanted_members(&|path| path != "b", &home.context)
    };
    let places = members(&whole).unwrap().into_iter().map(|member| (member.path, member.input.offset()));
    assert_eq!(Vec::from_iter(places), [("a".into(), 0), ("c".into(), 4)]);
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(&whole[..]).read_to_end(&mut tar).unwrap();
    for cut in [&whole[..whole.len() - 4], &gzip(&tar[..1024]), &gzip(&tar[..tar.len() - 1535])] {
        assert_says(members(cut), &["cut short"]);
    }
}
