//! Arranging files into splits, for the formats in which one file is not simply a run of records.

use super::dataset::SplitInputs;
use super::source::Found;
use super::{Reading, folders, pairs, splits, story};
use crate::input::Input;
use crate::{Format, Result};

/// How a dataset's files relate to each other.
pub(super) enum Arrangement {
    /// Each stands alone, or is one side of `--pair`.
    Files,
    /// A folder is a class.
    Folders,
    /// Lists of addresses choose from these stories, and from a split's own.
    Stories(Vec<Input>),
}

impl Arrangement {
    /// The arrangement of the files that the user named: those `free` to go to any split, and those `chosen` for one.
    pub fn of(free: &[&Found], chosen: &[Found], reading: &Reading) -> Result<Self> {
        let all = || free.iter().copied().chain(chosen).map(|file| &file.input);
        if reading.options.format.is_none_or(|format| format == Format::Story)
            && all().any(|input| story::id(input).is_some())
        {
            let has_list = all()
                .try_fold(false, |found, input| Ok::<_, crate::Error>(found || story::is_list(input)?))?;
            let pool =
                free.iter().map(|file| &file.input).filter(|input| has_list && story::id(input).is_some());
            return Ok(Self::Stories(pool.cloned().collect()));
        }
        Ok(match reading.options.format {
            Some(Format::Story) => Self::Stories(Vec::new()),
            _ if folders::is_layout(all(), reading) => Self::Folders,
            _ => Self::Files,
        })
    }

    /// Gives each of the `free` files a split, or none if it is left out.
    pub fn assign(&self, free: &[&Found], reading: &Reading) -> Result<Vec<Option<&'static str>>> {
        let mut assigned = vec![None; free.len()];
        let inputs = Vec::from_iter(free.iter().map(|file| &file.input));
        let all = 0..free.len();
        let (mut by_name, mut sides) = (Vec::from_iter(all.clone()), Vec::new());
        match self {
            Self::Folders => {
                let is_example = folders::examples(inputs.iter().copied(), reading);
                by_name.retain(|&index| is_example(inputs[index]));
            }
            Self::Stories(pool) if !pool.is_empty() => {
                let lists = all.filter_map(|index| {
                    story::is_list(inputs[index]).map(|is| is.then_some(index)).transpose()
                });
                by_name = lists.collect::<Result<_>>()?;
            }
            Self::Stories(_) => {}
            Self::Files => {
                if let Some(pairs) = pairs::find(&inputs, reading)? {
                    let sources = Vec::from_iter(pairs.iter().map(|&[source, _]| inputs[source]));
                    for split in ["valid", "test"] {
                        for pair in pairs::of_set(split, &sources, reading)?.unwrap_or_default() {
                            if assigned[pairs[pair][0]].replace(split).is_some() {
                                return Err(splits::ambiguous(format!(
                                    "{} is both valid and test",
                                    sources[pair].name
                                )));
                            }
                        }
                    }
                    by_name = pairs.iter().map(|&[source, _]| source).collect();
                    by_name.retain(|&index| assigned[index].is_none() && !pairs::is_a_set(inputs[index]));
                    sides = pairs;
                }
            }
        }
        let splits = splits::assign(&Vec::from_iter(by_name.iter().map(|&index| free[index])))?;
        by_name.into_iter().zip(splits).for_each(|(index, split)| assigned[index] = split);
        sides.into_iter().for_each(|[source, target]| assigned[target] = assigned[source]);
        Ok(assigned)
    }

    /// Makes a split's files into what is read, and returns those that are left out.
    pub fn settle(&self, split: &mut SplitInputs, reading: &Reading) -> Result<Vec<Input>> {
        match self {
            Self::Stories(pool) => story::select(split, pool).map(|()| Vec::new()),
            Self::Folders => {
                let inputs = std::mem::take(&mut split.inputs);
                let is_example = folders::examples(inputs.iter(), reading);
                let left_out;
                (split.inputs, left_out) = inputs.iter().cloned().partition(|input| is_example(input));
                split.format = Some(Format::Folders);
                Ok(left_out)
            }
            Self::Files if !split.targets.is_empty() => Ok(Vec::new()),
            Self::Files => {
                let Some(mut pairs) = pairs::find(&Vec::from_iter(&split.inputs), reading)? else {
                    return Ok(Vec::new());
                };
                let sources = Vec::from_iter(pairs.iter().map(|&[source, _]| &split.inputs[source]));
                if let Some(of_set) = pairs::of_set(&split.name, &sources, reading)? {
                    pairs = of_set.into_iter().map(|pair| pairs[pair]).collect();
                }
                let mut inputs = Vec::from_iter(split.inputs.drain(..).map(Some));
                let sides = pairs
                    .iter()
                    .filter_map(|&[source, target]| inputs[source].take().zip(inputs[target].take()));
                (split.inputs, split.targets) = sides.unzip();
                Ok(inputs.into_iter().flatten().collect())
            }
        }
    }

    /// Whether `input` is a story that lists may yet put in a split.
    pub fn pools(&self, input: &Input) -> bool {
        matches!(self, Self::Stories(pool) if !pool.is_empty()) && story::id(input).is_some()
    }

    /// The stories that no split took.
    pub fn unlisted(self, splits: &[SplitInputs]) -> Vec<Input> {
        match self {
            Self::Stories(pool) => story::unlisted(pool, splits),
            _ => Vec::new(),
        }
    }
}
