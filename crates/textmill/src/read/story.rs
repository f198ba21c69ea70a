//! CNN/DailyMail stories, and the lists of addresses that put them in splits.

use std::collections::{BTreeMap, HashSet};

use memchr::memmem;
use sha1::{Digest, Sha1};

use super::dataset::SplitInputs;
use super::decode::{read_start, read_whole};
use super::text::{lines, trim};
use crate::input::{Input, base_name, strip_compression};
use crate::{Error, Result};

const HIGHLIGHT: &[u8] = b"@highlight";

/// Adds a story's article and its abstract to `texts`.
pub(super) fn parse(bytes: &[u8], texts: &mut [Vec<u8>; 2]) {
    let mut part = 0;
    for line in lines(bytes).map(trim).filter(|line| !line.is_empty()) {
        if line.starts_with(HIGHLIGHT) {
            part = 1;
            continue;
        }
        let text = &mut texts[part];
        text.extend((!text.is_empty()).then_some(b' '));
        text.extend_from_slice(line);
        // Captions and highlights lack their full stops. The last two ends are ’ and ”.
        let is_ended = matches!(
            line,
            [.., b'.' | b'!' | b'?' | b'\'' | b'`' | b'"' | b')'] | [.., 0xe2, 0x80, 0x99 | 0x9d]
        );
        if !is_ended && memmem::find(line, HIGHLIGHT).is_none() {
            text.extend_from_slice(b" .");
        }
    }
}

/// The name of a `.story` file without that suffix.
pub(super) fn id(input: &Input) -> Option<&str> {
    let (id, extension) = strip_compression(base_name(&input.name)).rsplit_once('.')?;
    extension.eq_ignore_ascii_case("story").then_some(id)
}

/// Whether `input`, which lies among stories, is a list of addresses.
pub(super) fn is_list(input: &Input) -> Result<bool> {
    Ok(id(input).is_none()
        && input.size().is_some()
        && read_start(input, 64)?.trim_ascii_start().starts_with(b"http"))
}

/// Where a split has lists, replaces them by the stories that they name, from its own and those of `pool`.
pub(super) fn select(split: &mut SplitInputs, pool: &[Input]) -> Result<()> {
    // By the name of its story, each address's file and line.
    let mut wanted = BTreeMap::new();
    for list in &split.inputs {
        if is_list(list)? {
            for (index, address) in
                lines(&read_whole(list)?).map(trim).enumerate().filter(|(_, line)| !line.is_empty())
            {
                wanted.insert(hex::encode(Sha1::digest(address)), (list.name.clone(), index + 1));
            }
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let is_wanted = |input: &&Input| id(input).is_some_and(|id| wanted.remove(id).is_some());
    split.inputs = split.inputs.iter().chain(pool).filter(is_wanted).cloned().collect();
    split.missing = wanted.iter().min_by_key(|(_, place)| *place).map(|(id, (list, line))| {
        let message =
            format!("{list}, line {line}: its story, {id}.story, is missing ({} in all)", wanted.len());
        let hint =
            "add the folder or archive that holds them, or pass --on-invalid skip to count them and go on";
        (wanted.len(), Error::input(message).with_hint(hint))
    });
    Ok(())
}

/// The stories of `pool` that no split took.
pub(super) fn unlisted(mut pool: Vec<Input>, splits: &[SplitInputs]) -> Vec<Input> {
    let taken: HashSet<_> = splits.iter().flat_map(|split| &split.inputs).map(|input| &input.name).collect();
    pool.retain(|input| !taken.contains(&input.name));
    pool
}
