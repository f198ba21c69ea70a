//! A corpus as inputs by split: archives opened, splits chosen, the valid fraction set apart.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::arrange::Arrangement;
use super::decode::Charset;
use super::exclude::Exclusion;
use super::source::{Found, Located};
use super::{Reading, by_recipe, splits};
use crate::fetch::Selected;
use crate::input::{Input, is_archive_name};
use crate::{Checksum, Context, Error, Format, RecordUnit, Result};

/// Ends the name of a split to make that of its targets.
pub(super) const TARGET: &str = "/target";

pub(crate) struct Dataset {
    pub splits: Vec<SplitInputs>,
    left_out: Vec<Input>,
    /// The word lists among a recipe's files, by the globs that its options have for them.
    word_lists: Vec<(String, Result<Input>)>,
}

#[derive(Clone, Default)]
pub(crate) struct SplitInputs {
    pub name: String,
    pub inputs: Vec<Input>,
    /// The other side of each input, in parallel text.
    pub targets: Vec<Input>,
    pub(super) share: Share,
    /// The format, where it is the arrangement of the files that tells it.
    pub(super) format: Option<Format>,
    /// A recipe's names for this split's own columns.
    pub(super) columns: Option<Vec<String>>,
    /// How many stories its lists name in vain, and the error for that.
    pub(super) missing: Option<(usize, Error)>,
    /// For a part that is cut from a large file, where it lies in that.
    pub(super) stretch: Option<super::parts::Stretch>,
}

/// Which of its inputs' records a split holds, by a hash of their text, so that duplicates stay together.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Share {
    #[default]
    All,
    Below(u64),
    From(u64),
}

impl Share {
    pub fn holds(self, text: Checksum) -> bool {
        // A CRC is linear, so like records have like CRCs. Multiplying hides that.
        let crc = text.crc64;
        let hash = (crc ^ crc >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match self {
            Self::All => true,
            Self::Below(bound) => hash < bound,
            Self::From(bound) => hash >= bound,
        }
    }

    /// Adds to `dropped`. Both shares of a file meet the same faulty records, which only train counts.
    pub fn count(self, dropped: &mut BTreeMap<String, u64>, reason: &str, count: usize) {
        if count > 0 && !matches!(self, Self::Below(_)) {
            *dropped.entry(reason.into()).or_default() += count as u64;
        }
    }
}

/// Which files went where.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Each split's name and files.
    pub splits: Vec<(String, SplitFiles)>,
    /// Files that only describe the data, such as a README.
    pub left_out: SplitFiles,
}

/// Some files, of which the first few are named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SplitFiles {
    /// How many there are.
    pub count: usize,
    /// The names of the first few.
    pub first: Vec<String>,
}

impl SplitFiles {
    fn of<'a>(inputs: impl Iterator<Item = &'a Input> + Clone) -> Self {
        Self {
            count: inputs.clone().count(),
            first: inputs.take(3).map(|input| input.name.to_string()).collect(),
        }
    }
}

impl std::fmt::Display for SplitFiles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.first.join(", "))?;
        match self.count - self.first.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

impl SplitInputs {
    fn new(name: String, inputs: Vec<Input>) -> Self {
        Self { name, inputs, ..Self::default() }
    }

    /// Whether the split shares its files with another.
    pub fn is_a_share(&self) -> bool {
        self.share != Share::All
    }

    /// The split's files, for a message.
    pub fn files(&self) -> SplitFiles {
        SplitFiles::of(self.inputs.iter().chain(&self.targets))
    }
}

impl Dataset {
    pub fn new(located: Located, reading: &Reading, context: &Context) -> Result<Self> {
        let Located { options, recipe, mut files, .. } = located;
        let mut exclusion = Exclusion::new(&options.exclude)?;
        exclusion.apply(&mut files);
        let (mut chosen, mut others) = (Vec::new(), Vec::new());
        for file in files {
            if file.split.is_some() { &mut chosen } else { &mut others }.extend(unpack(file, context)?);
        }
        exclusion.apply(&mut chosen);
        exclusion.apply(&mut others);
        let excluded = exclusion.finish()?;
        if !excluded.is_empty() && chosen.is_empty() && others.is_empty() {
            return Err(Error::argument("--exclude leaves no file"));
        }
        let selected = match &recipe {
            Some((_, Some(obtained))) => obtained.select(context)?,
            Some((recipe, None)) => by_recipe::select(recipe, &others, context)?,
            None => Selected::default(),
        };
        let mut dataset =
            Self { splits: Vec::new(), left_out: excluded.clone(), word_lists: selected.word_lists };
        let free = Vec::from_iter(others.iter().filter(|_| recipe.is_none()));
        let arrangement = Arrangement::of(&free, &chosen, reading)?;
        for (file, split) in free.iter().zip(arrangement.assign(&free, reading)?) {
            match split {
                Some(split) if chosen.iter().any(|other| other.split.as_deref() == Some(split)) => {
                    let reason =
                        format!("{} would be {split} too, beside the files of --{split}", file.input.name);
                    return Err(splits::ambiguous(reason));
                }
                Some(split) => dataset.add(split, file.input.clone()),
                None if arrangement.pools(&file.input) => {}
                None => dataset.left_out.push(file.input.clone()),
            }
        }
        let mut targets = Vec::new();
        for file in &chosen {
            let split = file.split.as_deref().unwrap_or_default();
            match split.strip_suffix(TARGET) {
                Some(split) => targets.push((split, file.input.clone())),
                None => dataset.add(split, file.input.clone()),
            }
        }
        dataset.add_targets(targets)?;
        if let Some((recipe, _)) = &recipe {
            let mut of_recipe = selected.splits;
            of_recipe.retain(|(name, _)| dataset.split(name).is_none());
            for (name, inputs) in of_recipe {
                let columns = recipe.split(&name)?.columns.clone();
                dataset.splits.push(SplitInputs { columns, ..SplitInputs::new(name, inputs) });
            }
        }
        for split in &mut dataset.splits {
            dataset.left_out.extend(arrangement.settle(split, reading)?);
        }
        dataset.left_out.extend(arrangement.unlisted(&dataset.splits));
        if matches!(recipe, Some((_, None))) {
            dataset.left_out = [excluded, dataset.unused(&others)].concat();
        }
        if dataset.splits.is_empty() {
            return Err(Error::input(format!("no file is in a split: {}", dataset.layout().left_out))
                .with_hint("name the files with --train, --valid and --test"));
        }
        if let Some(fraction) = options.valid_fraction {
            dataset.set_valid_apart(fraction, reading, context)?;
        }
        dataset.splits.sort_by_key(|split| {
            ["train", "valid", "test"].iter().position(|name| *name == split.name).unwrap_or(3)
        });
        Ok(dataset)
    }

    /// Those of `files` that are neither in a split nor a word list.
    fn unused(&self, files: &[Found]) -> Vec<Input> {
        let of_splits = self.splits.iter().flat_map(|split| split.inputs.iter().chain(&split.targets));
        let lists = self.word_lists.iter().flat_map(|(_, list)| list);
        let used: HashSet<_> = of_splits.chain(lists).map(|input| &input.name).collect();
        files.iter().map(|file| &file.input).filter(|input| !used.contains(&input.name)).cloned().collect()
    }

    /// What tells these word lists of a recipe from their other versions.
    pub fn word_list_versions(&self) -> Vec<Option<Checksum>> {
        self.word_lists.iter().flat_map(|(_, list)| list).map(|list| list.version).collect()
    }

    /// The word list that an option names: one of the recipe's files, or else the file at `path`.
    pub fn word_list(&self, path: &Path, context: &Context) -> Result<Input> {
        match self.word_lists.iter().find(|(glob, _)| Path::new(glob) == path) {
            Some((_, list)) => list.clone(),
            None if path.exists() => Input::file(path, context),
            None => {
                Err(Error::input(format!("{}: no such word list", path.display()))
                    .with_hint("check the path"))
            }
        }
    }

    fn add(&mut self, split: &str, input: Input) {
        match self.splits.iter_mut().find(|known| known.name == split) {
            Some(known) => known.inputs.push(input),
            None => self.splits.push(SplitInputs::new(split.into(), vec![input])),
        }
    }

    /// Pairs the files of `--target` and its kin with those of their splits, in order.
    fn add_targets(&mut self, targets: Vec<(&str, Input)>) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        for (name, target) in targets {
            let split = self.splits.iter_mut().find(|split| split.name == name);
            let lacks_source =
                || Error::argument(format!("{} is a target for {name}, which has no source", target.name));
            split.ok_or_else(lacks_source)?.targets.push(target);
        }
        let Some(split) = self.splits.iter().find(|split| split.inputs.len() != split.targets.len()) else {
            return Ok(());
        };
        let (name, sources, targets) = (&split.name, split.inputs.len(), split.targets.len());
        Err(Error::argument(format!(
            "{name} has {sources} source and {targets} target files: {}",
            split.files()
        ))
        .with_hint("name one target for each source, with --target, --valid-target and --test-target"))
    }

    pub fn split(&self, name: &str) -> Option<&SplitInputs> {
        self.splits.iter().find(|split| split.name == name)
    }

    /// The split that a user calls `name`, or with no name the first.
    pub fn find(&self, name: Option<&str>) -> Result<&SplitInputs> {
        let names = Vec::from_iter(self.splits.iter().map(|split| split.name.as_str()));
        Ok(&self.splits[name.map_or(Ok(0), |name| splits::find_split(name, &names))?])
    }

    pub fn layout(&self) -> Layout {
        let splits = self.splits.iter().map(|split| (split.name.clone(), split.files())).collect();
        Layout { splits, left_out: SplitFiles::of(self.left_out.iter()) }
    }

    fn set_valid_apart(&mut self, fraction: f64, reading: &Reading, context: &Context) -> Result<()> {
        if !(fraction > 0.0 && fraction < 1.0) {
            return Err(Error::argument(format!(
                "--valid-fraction must lie between 0 and 1, not {fraction}"
            )));
        }
        if let Some(valid) = self.split("valid") {
            return Err(Error::argument(format!(
                "--valid-fraction was given, but valid is {}",
                valid.files()
            )));
        }
        let train = self.splits.iter_mut().find(|split| split.name == "train");
        let train =
            train.ok_or_else(|| Error::argument("--valid-fraction needs a train split to take from"))?;
        let (format, columns) = (train.format, train.columns.clone());
        let mut valid = SplitInputs { name: "valid".into(), format, columns, ..SplitInputs::default() };
        let files_are_records = reading.unit == RecordUnit::File
            && train.targets.is_empty()
            && train.format.is_none()
            && train.inputs.iter().all(|input| reading.format_of(&input.name) == Format::Text);
        for input in &mut train.inputs {
            let tail;
            (*input, tail) = if files_are_records {
                cut_tail(input, fraction, reading.charset, context)?
            } else {
                input.repeatable(context).map(|input| (input.clone(), input))?
            };
            valid.inputs.push(tail);
        }
        if !files_are_records {
            for target in &mut train.targets {
                *target = target.repeatable(context)?;
            }
            valid.targets.clone_from(&train.targets);
            let bound = (fraction * 2f64.powi(64)) as u64;
            (train.share, valid.share) = (Share::From(bound), Share::Below(bound));
        }
        self.splits.push(valid);
        Ok(())
    }
}

/// The file itself, or its members if it is an archive.
fn unpack(mut file: Found, context: &Context) -> Result<Vec<Found>> {
    // Looking inside each of a folder's many files would cost more than it could find. A stream that says what
    // it holds is not begun before its turn.
    let is_told = file.path.is_none() && file.input.name.ends_with(".jsonl");
    if !(is_archive_name(&file.input.name) || file.is_named && !is_told && file.input.is_archive()?) {
        return Ok(vec![file]);
    }
    let members = file.input.members(&|_| true, context)?;
    if members.is_empty() {
        return Err(Error::input(format!("there are no files in {}", file.input.name))
            .with_hint("get the archive again"));
    }
    let members = members.into_iter().map(|member| Found {
        input: member.input,
        path: file.path.clone(),
        names: file.names.iter().cloned().chain(member.path.split('/').map(Into::into)).collect(),
        is_named: false,
        split: file.split.clone(),
    });
    Ok(members.collect())
}

/// Cuts the last `fraction` of the bytes off `input`, between two characters.
fn cut_tail(input: &Input, fraction: f64, charset: Charset, context: &Context) -> Result<(Input, Input)> {
    let (text, _) = charset.decode(input.open()?).map_err(|cause| input.failure(cause))?;
    let mut text = input.spool(text, context)?;
    text.is_decoded = true;
    let len = text.size().unwrap_or_default();
    let mut cut = (len as f64 * (1.0 - fraction)) as u64;
    if charset != Charset::Binary {
        let mut next = Vec::new();
        text.part(cut..len, context)?
            .open_raw()?
            .take(3)
            .read_to_end(&mut next)
            .map_err(|cause| input.failure(cause))?;
        cut += next.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count() as u64;
    }
    let tail = text.part(cut..len, context)?.named(&format!("the tail of {}", input.name));
    Ok((text.part(0..cut, context)?, tail))
}
