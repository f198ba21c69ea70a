//! Cutting a split into parts: runs of small files, single packed files, and stretches of large plain ones.

use std::io::Read;

use memchr::memchr_iter;
use serde::Serialize;

use super::{Blocks, Reading, SplitInputs};
use crate::input::{Input, fill, strip_compression};
use crate::{Checksum, Context, Format, Result};

/// A part holds about this many bytes of text, unless the options say otherwise.
const PART_SIZE: u64 = 1 << 30;
/// A packed file counts as this many times its size. That is more than it holds, since only parts can be unpacked
/// side by side.
const PACKED_WEIGHT: u64 = 16;
/// After this many parts their size doubles, since a process can map only some 60,000 files.
const PARTS_OF_A_SIZE: usize = 1024;
/// How far before a part's end a place to cut is looked for, at first and at most.
const WINDOWS: [u64; 2] = [1 << 14, 1 << 20];

/// Where a part lies in the file that it is cut from.
#[derive(Clone)]
pub(super) struct Stretch {
    file: Input,
    /// All of the file before it.
    before: Input,
    /// The number of its first line, once that has been needed.
    pub line: Option<usize>,
    /// Whether its first record began earlier, and whether its last one goes on.
    pub continues: bool,
    pub is_open: bool,
}

impl SplitInputs {
    /// The parts, in order. Inputs added at the end leave all but the last as they were.
    pub fn parts(&self, reading: &Reading, context: &Context) -> Result<Vec<Self>> {
        let first_size = reading.options.part_size.map_or(PART_SIZE, u64::from);
        let size_of = |part: usize| first_size.saturating_mul(1 << (part / PARTS_OF_A_SIZE).min(32));
        let empty = Self { inputs: Vec::new(), targets: Vec::new(), missing: None, ..self.clone() };
        let (mut parts, mut room) = (Vec::<Self>::new(), 0);
        for (index, input) in self.inputs.iter().enumerate() {
            let (first, part_size) = (parts.len(), size_of(parts.len()));
            let targets = Vec::from_iter(self.targets.get(index).cloned());
            let alone = || Self { inputs: vec![input.clone()], targets: targets.clone(), ..empty.clone() };
            let weight = if self.is_packed_file(input, reading) { PACKED_WEIGHT } else { 1 };
            let weight = input.size().map_or(u64::MAX, |size| size.saturating_mul(weight));
            // Some sizes, by lot, start a part once it is half full. So after a file is mended or left out, the
            // later parts soon fall as they did before.
            let is_anchor = room < part_size / 2
                && Checksum::of(&weight.to_le_bytes()).crc64 % part_size < weight.saturating_mul(4);
            match parts.last_mut().filter(|_| room > 0 && weight <= room && !is_anchor) {
                Some(part) => {
                    part.inputs.push(input.clone());
                    part.targets.extend(targets.clone());
                    room -= weight;
                }
                None => {
                    parts.extend(alone().stretches(&|part| size_of(first + part), reading, context)?);
                    room = part_size.saturating_sub(weight);
                }
            }
        }
        parts.extend(parts.is_empty().then_some(empty));
        parts[0].missing.clone_from(&self.missing);
        Ok(parts)
    }

    /// This one file in stretches of about the sizes that `size_of` gives, if it is large and can be entered in the middle.
    fn stretches(
        self,
        size_of: &dyn Fn(usize) -> u64,
        reading: &Reading,
        context: &Context,
    ) -> Result<Vec<Self>> {
        let (input, size) = (&self.inputs[0], self.inputs[0].size().unwrap_or(0));
        let is_large =
            size.saturating_sub(size_of(0)) > size_of(0) / 4 && self.targets.is_empty() && input.lies_bare();
        // A file that cannot be opened is one part, and fails as that.
        let blocks = is_large.then(|| Blocks::new(&self, reading, context).ok()).flatten();
        let Some(cuts) = blocks.and_then(Blocks::into_cuts_from_anywhere) else { return Ok(vec![self]) };
        let cut_before = |target: u64, window_len: u64| {
            let (start, mut window) = (target - window_len, Vec::new());
            input
                .part(start..target, context)?
                .open_raw()?
                .read_to_end(&mut window)
                .map_err(|cause| input.failure(cause))?;
            let within = || cuts.within.filter(|_| !cuts.needs_lines).and_then(|within| within(&window));
            let cut =
                (cuts.between)(&window).map(|cut| (cut.at, false)).or_else(|| within().map(|at| (at, true)));
            Ok(cut.map(|(at, is_open)| (start + at as u64, is_open)))
        };
        let (mut ends, mut target) = (Vec::new(), 0);
        for part_size in (0..).map(size_of) {
            target += part_size;
            if target + part_size / 4 >= size {
                break;
            }
            let cut: Option<Result<_>> =
                WINDOWS.iter().find_map(|&window| cut_before(target, window.min(part_size)).transpose());
            ends.extend(cut.transpose()?);
        }
        let (mut start, mut continues) = (0, false);
        let stretches = ends.into_iter().chain([(size, false)]).map(|(end, is_open)| {
            let mut own = input.part(start..end, context)?;
            own.is_decoded |= start > 0;
            let stretch = Stretch {
                file: input.clone(),
                before: input.part(0..start, context)?,
                line: (start == 0).then_some(1),
                continues,
                is_open,
            };
            (start, continues) = (end, is_open);
            Ok(Self { inputs: vec![own], stretch: Some(stretch), ..self.clone() })
        });
        stretches.collect()
    }

    /// The whole files that start in this part, if any do. Their first records may reach beyond a small part.
    pub fn starting_files(&self) -> Option<Self> {
        let Some(stretch) = &self.stretch else { return Some(self.clone()) };
        (stretch.before.size() == Some(0)).then(|| Self {
            inputs: vec![stretch.file.clone()],
            stretch: None,
            ..self.clone()
        })
    }

    /// This part with its lines numbered as in its file, unless they are already. It reads all that is before it.
    pub fn with_line_numbers(&self) -> Result<Option<Self>> {
        let Some(stretch) = self.stretch.as_ref().filter(|stretch| stretch.line.is_none()) else {
            return Ok(None);
        };
        let (mut before, mut buffer, mut line) = (stretch.before.open_raw()?, vec![0; 1 << 18], 1);
        while let len @ 1.. = fill(&mut before, &mut buffer).map_err(|cause| stretch.before.failure(cause))? {
            line += memchr_iter(b'\n', &buffer[..len]).count();
        }
        Ok(Some(Self { stretch: Some(Stretch { line: Some(line), ..stretch.clone() }), ..self.clone() }))
    }

    fn is_packed_file(&self, input: &Input, reading: &Reading) -> bool {
        strip_compression(&input.name).len() < input.name.len()
            || input.is_remote()
            || self.format.unwrap_or_else(|| reading.format_of(&input.name)) == Format::Parquet
    }

    /// Its files' size in bytes, unless one is a stream.
    pub fn size(&self) -> Option<u64> {
        self.inputs.iter().chain(&self.targets).map(Input::size).sum()
    }

    /// All that decides its records, besides the options. None if one of its files is a stream.
    pub fn identity(&self) -> Option<impl Serialize + use<>> {
        let versions: Vec<_> =
            self.inputs.iter().chain(&self.targets).map(|input| input.version).collect::<Option<_>>()?;
        let missing = self.missing.as_ref().map(|(count, _)| *count);
        Some((versions, self.format, self.columns.clone(), missing))
    }
}
