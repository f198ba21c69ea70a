//! Each format's records, which must not depend on blocks, threads or packing.

mod cases;
#[cfg(feature = "parquet")]
mod parquet;
mod properties;
mod real;
mod small_files;

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::{Blocks, Dataset, Located, Reading};
use crate::tests::gzip;
use crate::{Checksum, Context, Options, Result};

/// What `cat` gives.
#[derive(Debug, PartialEq)]
struct Output {
    records: Vec<Value>,
    dropped: Value,
    checksum: Checksum,
}

/// Reads `source`. Beside the options, `settings` may hold a `split`, and `roles_only` to read as `prepare` does.
fn read(source: &Path, settings: &Value, block_size: usize, threads: usize) -> Result<Output> {
    let mut settings = settings.as_object().unwrap().clone();
    let (split, roles_only) = (settings.remove("split"), settings.remove("roles_only").is_some());
    settings.insert("threads".into(), threads.into());
    let cache = tempfile::tempdir().unwrap();
    let context = Context::new(cache.path());
    let located = Located::new(vec![source.into()], &Options::from_map(settings)?, None, &context)?;
    let reading = Reading { block_size, roles_only, ..Reading::new(&located.options, false)? };
    let dataset = Dataset::new(located, &reading, &context)?;
    let split = dataset.find(split.as_ref().and_then(Value::as_str))?;
    let (mut blocks, mut lines) = (Blocks::new(split, &reading, &context)?, Vec::new());
    let dropped = json!(crate::cat::write_json(&mut blocks, &reading, None, &mut lines)?);
    let records = super::text::lines(&lines).map(|line| serde_json::from_slice(line).unwrap()).collect();
    Ok(Output { records, dropped, checksum: blocks.checksum })
}

type Files<'a> = &'a [(&'a str, &'a [u8])];

/// What comes of `files`: the same whether they are plain, gzipped or in an archive, in any blocks and threads.
#[track_caller]
fn outcome(files: Files, settings: &Value) -> Result<Output, String> {
    let root = tempfile::tempdir().unwrap();
    let [plain, gzipped, archive] = ["plain", "gzipped", "all.tar"].map(|name| root.path().join(name));
    let mut tar = tar::Builder::new(fs_err::File::create(&archive).unwrap());
    for (name, bytes) in files {
        for (path, bytes) in
            [(plain.join(name), bytes.to_vec()), (gzipped.join(format!("{name}.gz")), gzip(bytes))]
        {
            fs_err::create_dir_all(path.parent().unwrap()).unwrap();
            fs_err::write(path, bytes).unwrap();
        }
        tar.append_path_with_name(plain.join(name), name).unwrap();
    }
    tar.into_inner().unwrap().flush().unwrap();
    let run = |source: &Path, block_size, threads| {
        let folder = format!("{}/", source.display());
        read(source, settings, block_size, threads)
            .map_err(|error| error.to_string().replace(&folder, "").replace(".gz", ""))
    };
    let expected = run(&plain, 1 << 18, 1);
    for (source, block_size, threads) in
        [(&plain, 1, 1), (&plain, 7, 3), (&gzipped, 40, 2), (&archive, 100, 1)]
    {
        assert_eq!(run(source, block_size, threads), expected, "{source:?} in blocks of {block_size}");
    }
    expected
}

#[track_caller]
fn gives(files: Files, settings: Value, records: Value, dropped: Value) {
    let output = outcome(files, &settings).unwrap();
    assert_eq!((Value::from(output.records), output.dropped), (records, dropped));
}

#[track_caller]
fn fails(files: Files, settings: Value, words: &[&str]) {
    let message = outcome(files, &settings).unwrap_err();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
