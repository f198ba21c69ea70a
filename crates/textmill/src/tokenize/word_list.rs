//! Vocabulary files: a token a line, with or without a count, or JSON.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;

use super::Vocab;
use crate::input::Input;
use crate::read::{is_space, read_to_string};
use crate::{Error, Result};

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Tokens, with their counts if they have them.
type List = Vec<(String, Option<u64>)>;

/// The list in `file`.
pub(super) fn read(file: &Input) -> Result<List> {
    let text = read_to_string(file)?;
    let list = if is_json(Path::new(&*file.name)) { parse_json(&text) } else { parse_lines(&text) };
    list.map_err(|cause| {
        Error::input(format!("{}: {cause}", file.name)).with_hint(
            "a word list has one token a line, each followed by its count or none; in JSON it is an array of tokens, or maps them to ids",
        )
    })
}

/// Takes each token with its place in the file and its count. It stops at the first repeat, so that a file which is
/// no word list takes little memory.
fn distinct<'a>(
    entries: impl Iterator<Item = Result<(usize, &'a str, Option<u64>), String>>,
    unit: &str,
) -> Result<List, String> {
    let (mut list, mut places) = (List::new(), HashMap::new());
    for entry in entries {
        let (place, token, count) = entry?;
        if let Some(earlier) = places.insert(token, place) {
            return Err(format!("{token:?} is there twice, in {unit} {earlier} and {place}"));
        }
        list.push((token.into(), count));
    }
    if list.is_empty() { Err("there are no tokens".into()) } else { Ok(list) }
}

fn parse_lines(text: &str) -> Result<List, String> {
    if text.contains('\r') && !text.contains('\n') {
        return Err("it has carriage returns (CR) but no line feed (LF)".into());
    }
    // Published lists have tokens such as U+3000, and passing over one would shift every later id.
    let rows = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim_ascii().is_empty());
    let is_csv = |(_, line): (usize, &str)| {
        let last_cell = line.trim_ascii_end().rsplit_once([',', ';']);
        last_cell.is_some_and(|(_, count)| count.trim_matches('"').parse::<u64>().is_ok())
    };
    // The first row may be a header.
    if rows().nth(2).is_some() && rows().skip(1).all(is_csv) {
        return Err("it looks like CSV; put a tab or a space between each token and its count".into());
    }
    // `sort | uniq -c` puts the counts first.
    let holds_counts = |column: usize| {
        let is_count = |field: &str| field.parse::<u64>().is_ok();
        rows().map(|(_, line)| fields(line)).all(|row| row[1].is_none() || row[column].is_some_and(is_count))
    };
    let counts_first = !holds_counts(1) && holds_counts(0);
    let parse = |(number, line)| match fields(line) {
        [Some(token), None, _] => Ok((number, token, None)),
        [Some(count), Some(token), None] if counts_first => Ok((number, token, count.parse().ok())),
        [Some(token), Some(count), None] if count.parse::<u64>().is_ok() => {
            Ok((number, token, count.parse().ok()))
        }
        _ => Err(format!("line {number} is not a token and a count")),
    };
    let mut list = distinct(rows().map(parse), "lines")?;
    // Numbers that run from 0 with no gap or repeat are ids, not counts.
    let mut numbers = Vec::from_iter(list.iter().map(|(_, number)| *number));
    numbers.sort_unstable();
    if (0..).zip(numbers).all(|(id, number)| number == Some(id)) {
        list.sort_by_key(|(_, id)| *id);
        list.iter_mut().for_each(|(_, count)| *count = None);
    }
    Ok(list)
}

/// The first fields of a line. A third is one too many.
fn fields(line: &str) -> [Option<&str>; 3] {
    let mut fields = line.split_ascii_whitespace();
    std::array::from_fn(|_| fields.next())
}

fn parse_json(text: &str) -> Result<List, String> {
    let broken = |cause| format!("this is neither an array of tokens nor a map from tokens to ids: {cause}");
    let vocab = if text.trim_start().starts_with('{') {
        let mut by_id =
            Vec::from_iter(serde_json::from_str::<BTreeMap<String, usize>>(text).map_err(broken)?);
        by_id.sort_by_key(|&(_, id)| id);
        if let Some(gap) = (0..by_id.len()).find(|&id| by_id[id].1 != id) {
            return Err(format!("the ids must run from 0 with no gap or repeat, and break off at {gap}"));
        }
        by_id.iter().map(|(token, _)| token.as_str()).collect()
    } else {
        Vocab::from_json(text.as_bytes()).map_err(broken)?
    };
    let entry = |(id, token)| match token {
        "" => Err(format!("token {id} is the empty string")),
        _ => Ok((id + 1, token, None)),
    };
    distinct(vocab.tokens().enumerate().map(entry), "entries")
}

pub(super) fn write(vocab: &Vocab, path: &Path) -> Result<()> {
    let lines = (!is_json(path)).then(|| to_lines(vocab)).transpose()?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let save = || {
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs_err::File::create_new(path))?;
        match &lines {
            Some(lines) => file.as_file_mut().write_all(lines)?,
            None => vocab.write_json(|json| file.as_file_mut().write_all(json))?,
        }
        fs_err::rename(file.path(), path)
    };
    save().map_err(Error::writing)
}

fn to_lines(vocab: &Vocab) -> Result<Vec<u8>> {
    if let Some(token) = vocab.tokens().find(|token| token.contains(is_space)) {
        return Err(Error::argument(format!(
            "the token {token:?} holds whitespace, which a token a line cannot show"
        ))
        .with_hint("save to a name that ends in .json"));
    }
    // A reader drops the first byte-order mark, so a token that starts with one needs another before it.
    let mark = vocab.token(0).is_some_and(|first| first.starts_with('\u{feff}')).then_some("\u{feff}");
    Ok(mark
        .into_iter()
        .chain(vocab.tokens().flat_map(|token| [token, "\n"]))
        .collect::<String>()
        .into_bytes())
}
