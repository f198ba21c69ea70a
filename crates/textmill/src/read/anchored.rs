//! Sources that can be written down, and mean the same in another process.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::source::{Origin, Source};
use crate::{Error, Options, Result, catalog};

/// Each source's name, with the split that it was given for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sources(Vec<(String, Option<String>)>);

impl Sources {
    /// `sources` and `options` with their paths made absolute.
    pub fn anchor(sources: impl Iterator<Item = Source>, options: &Options) -> Result<(Self, Options)> {
        let anchored = sources.map(|Source { origin, split }| match origin {
            Origin::Name(name) if split.is_none() && catalog::is_recipe(&name) => {
                Ok((anchor_recipe(&name)?, split))
            }
            Origin::Name(name) => Ok((anchor(&name)?, split)),
            Origin::Path(path) => Ok((absolute(&path)?, split)),
            Origin::Stream(name, _) => Err(unshared(&name)),
            Origin::Recipe(recipe) => Err(unshared(&recipe.name)),
        });
        let mut options = options.clone();
        options.recipe = options.recipe.as_deref().map(anchor_recipe).transpose()?;
        let Options {
            train,
            valid,
            test,
            target,
            valid_target,
            test_target,
            vocab,
            target_vocab,
            tokenizer,
            out,
            ..
        } = &mut options;
        for name in [train, valid, test, target, valid_target, test_target].into_iter().flatten() {
            *name = anchor(name)?;
        }
        for path in [vocab, target_vocab, out].into_iter().flatten() {
            *path = absolute(path)?.into();
        }
        let is_path =
            |name: &&mut String| name.contains(['/', '.']) || Path::new(name).join("manifest.json").exists();
        if let Some(name) = tokenizer.as_mut().filter(|name| Path::new(name).exists()).filter(is_path) {
            *name = absolute(Path::new(name))?;
        }
        Ok((Self(anchored.collect::<Result<_>>()?), options))
    }

    pub fn to_vec(&self) -> Vec<Source> {
        self.0
            .iter()
            .map(|(name, split)| Source { origin: Origin::Name(name.clone()), split: split.clone() })
            .collect()
    }
}

fn anchor_recipe(name: &str) -> Result<String> {
    if catalog::has(name) { Ok(name.into()) } else { absolute(Path::new(name)) }
}

fn anchor(name: &str) -> Result<String> {
    let path = Path::new(name);
    match name {
        "-" => Err(unshared("standard input")),
        _ if name.contains("://") || path.is_absolute() => Ok(name.into()),
        _ if path.exists() => absolute(path),
        _ => Ok(format!("{}/{name}", glob::Pattern::escape(&absolute(Path::new("."))?))),
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path).map_err(Error::input)?;
    path.to_str().map(String::from).ok_or_else(|| {
        Error::argument(format!("a plan cannot hold {}, which is not Unicode", path.display()))
    })
}

fn unshared(name: &str) -> Error {
    Error::argument(format!("{name} cannot be read by several machines"))
        .with_hint("save it to a disk that they share")
}
