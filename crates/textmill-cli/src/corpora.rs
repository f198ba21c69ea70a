//! The commands on recipes: `list`, `info`, `fetch` and `check-links`.

use std::path::Path;

use serde_json::{Value, json};
use textmill::catalog::{self, File, Recipe};
use textmill::fetch::{self, Adopted, Link};
use textmill::{Context, Error, Result};

use crate::output::{count, facts, print, print_json, shown, size, titled};

pub fn list(json: bool, context: &Context) -> Result<()> {
    let recipes = catalog::all();
    if json {
        return print_json(&recipes.iter().map(|recipe| to_json(recipe, context)).collect::<Result<_>>()?);
    }
    let rows = recipes.iter().map(|recipe| {
        let download =
            recipe.files.iter().map(|file| file.size).sum::<Option<u64>>().map_or("-".into(), size);
        let tokens = recipe.splits.iter().map(|split| split.tokens).sum::<Option<u64>>();
        let tokens = tokens.map_or("-".into(), count);
        [recipe.name.clone(), download, tokens, cached(recipe, context), recipe.description.clone()]
    });
    let table = titled(["Name", "Size", "Tokens", "Cached", "Description"], &[1, 2], rows);
    print(&format!("{table}\n`textmill info NAME` gives a corpus's addresses, licence and citation.\n"))
}

pub fn info(name: &str, json: bool, context: &Context) -> Result<()> {
    let recipe = catalog::get(name)?;
    if json {
        return print_json(&to_json(&recipe, context)?);
    }
    let options = recipe.options.to_map()?.into_iter().map(|(name, value)| format!("{name} = {value}"));
    let about = facts([
        ("Name", recipe.name.clone()),
        ("Description", recipe.description.clone()),
        ("Licence", recipe.licence.clone()),
        ("Citation", recipe.citation.clone()),
        ("Home page", recipe.homepage.clone().unwrap_or_default()),
        ("Variant", recipe.variant.clone().unwrap_or_default()),
        ("Variants", recipe.variants.join(", ")),
        ("Options", Vec::from_iter(options).join(", ")),
        (
            "Vocabulary",
            recipe.vocab_size.map_or(String::new(), |size| format!("{} tokens", count(size as u64))),
        ),
        ("Cached", cached(&recipe, context)),
    ]);
    let splits = recipe.splits.iter().map(|split| {
        let [records, tokens] = [split.records, split.tokens].map(|n| n.map_or("-".into(), count));
        let part = split.bytes.map(|[start, end]| format!(", bytes {} to {}", count(start), count(end)));
        [split.name.clone(), records, tokens, split.files.join(", ") + &part.unwrap_or_default()]
    });
    let splits = titled(["Split", "Records", "Tokens", "Files"], &[1, 2], splits);
    let files: String = recipe.files.iter().map(|file| describe(file, "")).collect();
    print(&format!("{about}\n{splits}\n{files}"))
}

fn cached(recipe: &Recipe, context: &Context) -> String {
    if fetch::is_cached(recipe, context) { "yes" } else { "no" }.into()
}

/// A file's name and size, then its digests, its addresses and its members.
fn describe(file: &File, indent: &str) -> String {
    let size = file.size.map(|bytes| format!(", {} bytes", count(bytes))).unwrap_or_default();
    let digests = [("sha256", &file.sha256), ("sha1", &file.sha1), ("md5", &file.md5)]
        .into_iter()
        .filter_map(|(kind, digest)| Some(format!("{kind} {}", digest.as_ref()?)));
    let places = file.urls.iter().map(|url| fetch::redacted(url));
    let places = places.chain(file.path.iter().map(|path| path.display().to_string()));
    let details: String = digests.chain(places).map(|line| format!("{indent}  {}\n", shown(line))).collect();
    let members: String = file.members.iter().map(|member| describe(member, "  ")).collect();
    let copies: String = file.copies.iter().map(|copy| format!("or {}", describe(copy, ""))).collect();
    format!("{indent}{}{size}\n{details}{members}{copies}", shown(&file.name))
}

/// The recipe in its own form, less any secrets in its addresses, and whether its files are at hand.
fn to_json(recipe: &Recipe, context: &Context) -> Result<Value> {
    fn redact(file: &mut File) {
        file.urls.iter_mut().for_each(|url| *url = fetch::redacted(url));
        file.members.iter_mut().chain(&mut file.copies).for_each(redact);
    }
    let mut public = recipe.clone();
    public.files.iter_mut().for_each(redact);
    let mut value = serde_json::to_value(public).map_err(Error::input)?;
    value["options"] = recipe.options.to_map()?.into();
    value["cached"] = json!(fetch::is_cached(recipe, context));
    Ok(value)
}

pub fn download(name: &str, context: &Context) -> Result<()> {
    let recipe = catalog::get(name)?;
    let paths = fetch::obtain(&recipe, context)?.paths();
    let lines: String = paths.iter().map(|path| format!("  {}\n", shown(path.display()))).collect();
    print(&format!("{} is ready\n{lines}", shown(&recipe.name)))
}

pub fn adopt(name: &str, from: &Path, context: &Context) -> Result<()> {
    let recipe = catalog::get(name)?;
    let adoption = fetch::adopt(&recipe, from, context)?;
    let rows = adoption.adopted.into_iter().map(|Adopted { name, from }| [name, from]);
    print(&titled(["Adopted", "From"], &[], rows))?;
    if adoption.missing.is_empty() {
        return print(&format!("\n{} is ready\n", shown(&recipe.name)));
    }
    let causes: String = adoption.refused.iter().map(|cause| format!("\n  {cause}")).collect();
    Err(Error::input(format!("{} still lacks {}{causes}", recipe.name, adoption.missing.join(", ")))
        .with_hint(format!(
            "adopt the rest with another --from, or download it with `textmill fetch {name}`"
        )))
}

pub fn check_links(name: Option<&str>, context: &Context) -> Result<()> {
    let recipes =
        name.map_or_else(|| Ok(catalog::all()), |name| catalog::get(name).map(|recipe| vec![recipe]))?;
    let (mut asked, mut broken) = (0, 0);
    for recipe in &recipes {
        for Link { url, problem, .. } in fetch::check_links(recipe, context)? {
            asked += 1;
            broken += usize::from(problem.is_some());
            let line = match problem {
                None => format!("ok      {}  {url}", recipe.name),
                Some(problem) => format!("broken  {}  {url}: {problem}", recipe.name),
            };
            print(&format!("{}\n", shown(line)))?;
        }
    }
    if broken > 0 {
        return Err(Error::download(format!("{broken} of {asked} addresses failed")));
    }
    Ok(())
}
