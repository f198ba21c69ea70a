//! `cache dir`, `cache list` and `cache clean`.

use serde_json::{Value, json};
use textmill::cache::Entry;
use textmill::{Context, Result};

use crate::args::CacheCommand;
use crate::output::{note, print, print_json, shown, size, titled};

pub fn execute(command: CacheCommand, context: &Context) -> Result<()> {
    match command {
        CacheCommand::Dir => print(&format!("{}\n", shown(context.cache_dir.display()))),
        CacheCommand::List { json: true } => {
            print_json(&context.cache().list()?.iter().map(to_json).collect())
        }
        CacheCommand::List { json: false } => show(&context.cache().list()?, "in the cache", context),
        CacheCommand::Clean { names } => show(&context.cache().clean(&names)?, "removed", context),
    }
}

fn to_json(Entry { bucket, names, file, path, size }: &Entry) -> Value {
    json!({ "kind": bucket, "names": names, "file": file, "path": path.to_string_lossy(), "size": size })
}

fn show(entries: &[Entry], fate: &str, context: &Context) -> Result<()> {
    if entries.is_empty() {
        note(&format!("nothing {fate}"));
        return Ok(());
    }
    let rows = entries.iter().map(|entry| {
        let names = Vec::from_iter(entry.names.iter().cloned()).join(", ");
        let folder = entry.path.strip_prefix(&context.cache_dir).unwrap_or(&entry.path);
        [names, entry.file.clone().unwrap_or_default(), size(entry.size), folder.display().to_string()]
    });
    let total = size(entries.iter().map(|entry| entry.size).sum());
    print(&format!("{}\n{total} {fate}\n", titled(["Name", "File", "Size", "Folder"], &[2], rows)))
}
