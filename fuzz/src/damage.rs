//! Stores and cached records that are made whole and then damaged. The input is a list of edits.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};
use textmill::batch::Size;
use textmill::{Corpus, Export, ExportFormat, Records};

use crate::{Run, options, pick, stream};

/// A file for each kind of column, with its tokenizer.
const SOURCES: [(&str, &str, &str); 7] = [
    ("a.txt", "a b c\n\nb c d e\nf\n", "words"),
    ("a.txt", "ab ab abc\n", "bpe"),
    ("a.csv", "text,label\na b,x\nc,y\n", "chars"),
    ("a.csv", "source,target\na b,x\nc,y z\n", "words"),
    ("a.conll", "a X\nb Y\n\nc X\n", "words"),
    ("a.jsonl", "{\"text\":\"a\",\"label\":0.5}\n{\"text\":\"b c\",\"label\":1.5,\"more\":[1]}\n", "bytes"),
    ("a.jsonl", r#"{"context":"a b c","question":"d","answers":{"text":["b"],"answer_start":[2]}}"#, "words"),
];

/// The files of a store, relative to it.
type Files = Vec<(PathBuf, Vec<u8>)>;

/// A damaged store is refused or usable, and passes `verify` only with its arrays as they were.
pub fn store(run: &Run) {
    static STORES: [OnceLock<Files>; SOURCES.len()] = [const { OnceLock::new() }; _];
    let index = run.choices[0] % SOURCES.len();
    let whole = STORES[index].get_or_init(|| {
        let (name, text, tokenizer) = SOURCES[index];
        let path = run.write(name, text.as_bytes());
        let valid = run.write(&format!("valid.{name}"), text.as_bytes());
        let size = (tokenizer == "bpe").then_some(260);
        let settings = json!({ "tokenizer": tokenizer, "vocab_size": size, "part_size": 8, "valid": valid });
        let corpus = textmill::prepare_with([path], &options(&[settings]), &run.context).unwrap().corpus;
        let read = |file: PathBuf| (file.clone(), fs_err::read(corpus.path().join(file)).unwrap());
        corpus.manifest().files().into_iter().map(read).collect()
    });
    let (mut files, folder) = (whole.clone(), run.folder.join("store"));
    let ((_, manifest), others) = files.split_last_mut().unwrap();
    let (of_manifest, of_arrays): (Vec<_>, Vec<_>) = edits(run).partition(|edit| edit[0] < 128);
    *manifest = edited(manifest, &of_manifest);
    for [_, file, place, byte] in of_arrays {
        let (_, bytes) = &mut others[file % others.len()];
        let from_the_end = bytes.len() - 1 - place % bytes.len();
        bytes[from_the_end] = byte as u8;
    }
    for (path, bytes) in &files {
        fs_err::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs_err::write(folder.join(path), bytes).unwrap();
    }
    let Ok(corpus) = textmill::open(folder) else { return };
    assert!(
        corpus.verify(&run.context).is_err()
            || !of_manifest.is_empty()
            || files[..files.len() - 1] == whole[..files.len() - 1]
    );
    use_store(run, &corpus);
}

/// Reads every record and some batches, counts and exports. Any of them may be refused.
pub fn use_store(run: &Run, corpus: &Corpus) {
    let _ = (corpus.encode("a b"), corpus.stats(&run.context));
    for split in corpus.splits() {
        for column in split.columns() {
            let tokenizer = corpus.tokenizer_of(&column.info().name);
            for ids in (0..split.len()).flat_map(|index| column.record::<u32>(index)) {
                let _ = tokenizer.as_ref().map(|tokenizer| tokenizer.decode(ids));
            }
        }
        let options = Default::default();
        let batchers = [
            split.windows(2, 2, &options),
            split.eval_windows(2, 3, &options),
            split.bptt(2, 2, &options),
            split.padded(Size::Rows(1), &options),
            split.padded(Size::MaxTokens(64), &options),
            split.packed(1, 4, &options),
        ];
        for batches in batchers.iter().flatten() {
            let _ = (batches.left_out(), batches.iter().take(8).count());
        }
    }
    use ExportFormat::*;
    let to = pick(&[Npy, Nanogpt, Llmc, Megatron, Fairseq, Tfrecord, Parquet, Npy], run.choices[1]);
    let export =
        Export { threads: Some(1.try_into().unwrap()), ..Export::new(to, run.folder.join("export")) };
    let _ = export.write(corpus, &run.context);
}

/// Records whose description is damaged are refused, or are the same.
pub fn cache(run: &Run) {
    let (name, text, _) = pick(&SOURCES, run.choices[0]);
    let data = textmill::load_with([stream(name, text.as_bytes())], &options(&[]), &run.context).unwrap();
    let records = data.split("train").unwrap();
    let shown = |records: &Records| serde_json::to_string(&Vec::from_iter(records.iter())).unwrap();
    let path = Path::join(records.path(), "records.json");
    fs_err::write(&path, edited(&fs_err::read(&path).unwrap(), &Vec::from_iter(edits(run)))).unwrap();
    if let Ok(again) = Records::reopen(records.path(), records.fingerprint()) {
        assert_eq!(shown(&again), shown(records));
    }
}

fn edits(run: &Run) -> impl Iterator<Item = [usize; 4]> {
    run.bytes.as_chunks().0.iter().take(12).map(|edit| edit.map(usize::from))
}

/// Edits values rather than bytes, since few changed bytes leave JSON that parses.
fn edited(json: &[u8], edits: &[[usize; 4]]) -> Vec<u8> {
    let mut root: Value = serde_json::from_slice(json).unwrap();
    for &[kind, high, low, choice] in edits {
        let all = pointers(&root, String::new());
        let place = high << 8 | low;
        let words = ["tokens", "tags", "label", "score", "spans", "u16", "u32", "f32", "bytes", "subword"];
        let new = match (kind % 6, root.pointer(&pick(&all, place)).unwrap()) {
            (0, Value::Array(items)) => items[..choice % (items.len() + 1)].into(),
            (1, Value::Array(items)) => {
                items.iter().cycle().skip(choice % 4).take(choice / 64).cloned().collect()
            }
            (0, _) => choice.into(),
            (1, _) => (u64::MAX >> (choice % 64)).into(),
            (2, _) => pick(&words, choice).into(),
            (3, _) => Value::Null,
            _ => root.pointer(&pick(&all, place + choice)).unwrap().clone(),
        };
        *root.pointer_mut(&pick(&all, place)).unwrap() = new;
    }
    serde_json::to_vec(&root).unwrap()
}

/// The JSON pointer of `value`, which is `own`, and those of all that it holds.
fn pointers(value: &Value, own: String) -> Vec<String> {
    let of_items =
        value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    let of_members = value.as_object().into_iter().flatten().map(|(key, item)| (key.clone(), item));
    let within = of_items.chain(of_members).flat_map(|(key, item)| pointers(item, format!("{own}/{key}")));
    within.chain([own.clone()]).collect()
}
