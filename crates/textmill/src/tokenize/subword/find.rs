//! Finding a pretrained tokenizer's files: a `tokenizer.json`, a model's folder, or a model on the hub.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Subwords;
use crate::fetch::Repo;
use crate::input::Input;
use crate::read::read_to_string;
use crate::tokenize::Tokenizer;
use crate::{Context, Error, Options, Result};

const FILE: &str = "tokenizer.json";
/// Several times the largest in use.
const MAX_BYTES: u64 = 256 << 20;

enum Place {
    /// A file of another name, which those beside it need not be about.
    Alone(PathBuf),
    Folder(PathBuf),
    Hub(Repo),
}

impl Place {
    fn of(name: &str) -> Result<Option<Self>> {
        let path = Path::new(name);
        let is_path = name.starts_with(['.', '/', '~']) || name.ends_with(".json") || name.contains('\\');
        Ok(Some(match () {
            () if path.is_dir() => Self::Folder(path.into()),
            () if path.exists() && path.file_name() == Some(FILE.as_ref()) => {
                Self::Folder(path.with_file_name(""))
            }
            () if path.exists() => Self::Alone(path.into()),
            () if is_path || name.split('@').next().is_none_or(|repo| repo.split('/').count() != 2) => {
                return Ok(None);
            }
            () => Self::Hub(Repo::model(name)?),
        }))
    }

    fn read(&mut self, file: &str, context: &Context) -> Result<Option<String>> {
        let path = match self {
            Self::Alone(path) => (file == FILE).then(|| path.clone()),
            Self::Folder(folder) => Some(folder.join(file)).filter(|path| path.exists()),
            Self::Hub(repo) => repo.file(file, context)?,
        };
        let read = |path: PathBuf| match path.metadata().is_ok_and(|meta| meta.len() > MAX_BYTES) {
            true => Err(Error::input(format!(
                "{} is too large for a tokenizer's file: over {} MiB",
                path.display(),
                MAX_BYTES >> 20
            ))),
            false => read_to_string(&Input::file(&path, context)?),
        };
        path.map(read).transpose()
    }
}

/// The pretrained tokenizer called `name`, with the markers that `options` ask for. None if there is no such path,
/// and it is no name on the hub.
pub(crate) fn find(name: &str, options: &Options, context: &Context) -> Result<Option<Tokenizer>> {
    let Some(mut place) = Place::of(name)? else { return Ok(None) };
    let json = place.read(FILE, context)?.ok_or_else(|| {
        Error::input(format!("{name} has no {FILE}, and is not a store")).with_hint(
            "`AutoTokenizer.from_pretrained(model).save_pretrained(folder)` of transformers writes one",
        )
    })?;
    let subwords = Subwords::load(json, name)?;
    // The second file is older, and is asked for only if nothing else settles the end marker.
    let is_settled = options.no_eos || options.eos.is_some() || !subwords.template()[1].is_empty();
    let mut settings = Vec::new();
    for file in
        ["tokenizer_config.json", "special_tokens_map.json"].into_iter().take(if is_settled { 1 } else { 2 })
    {
        if !settings.iter().any(|settings: &Value| !settings["eos_token"].is_null())
            && let Some(json) = place.read(file, context)?
        {
            let broken = |cause| Error::input(format!("the {file} of {name} is not JSON: {cause}"));
            settings.push(serde_json::from_str(&json).map_err(broken)?);
        }
    }
    subwords.with_markers(name, &settings, options).map(Some)
}
