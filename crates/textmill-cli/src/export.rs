//! `export`, and what `prepare --to` adds to its summary.

use serde_json::{Value, json};
use textmill::{Context, Export, Exported, Prepared, Result};

use crate::output::{count, facts, note, print, print_json, shown, size, titled};
use crate::{args, summary};

pub fn run(arguments: args::Export, context: &Context) -> Result<()> {
    let args::Export { store, to, out, overwrite, threads, json, options } = arguments;
    let exported = Export { to, out, overwrite, threads, options }.write(&textmill::open(store)?, context)?;
    if json { print_json(&as_json(&exported)) } else { print(&text(&exported)) }?;
    tell(&exported)
}

pub fn prepared((prepared, exported): (Prepared, Exported), json: bool) -> Result<()> {
    if json {
        let mut both = summary::json(&prepared);
        both["export"] = as_json(&exported);
        print_json(&both)?;
    } else {
        print(&format!("{}\n{}", summary::text(&prepared)?, text(&exported)))?;
    }
    tell(&exported)
}

fn tell(exported: &Exported) -> Result<()> {
    exported.notes.iter().for_each(|line| note(&format!("note: {}", shown(line))));
    Ok(())
}

fn as_json(Exported { path, files, notes, reused }: &Exported) -> Value {
    json!({ "path": path.to_string_lossy(), "files": files, "notes": notes, "reused": reused })
}

fn text(Exported { path, files, reused, .. }: &Exported) -> String {
    const MAX_FILES: usize = 16;
    let rows = files.iter().take(MAX_FILES).map(|(name, &len)| [name.clone(), size(len)]);
    let others = (files.len() > MAX_FILES).then(|| {
        let len = files.values().skip(MAX_FILES).sum();
        [format!("and {} more", count((files.len() - MAX_FILES) as u64)), size(len)]
    });
    let place = format!("{}{}", path.display(), if *reused { " (already exported)" } else { "" });
    format!("{}\n{}", titled(["File", "Size"], &[1], rows.chain(others)), facts([("Export", place)]))
}
