//! Vocabulary files: a token a line, with or without a count, or JSON.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;

use serde::Deserialize;

use super::Vocab;
use crate::input::Input;
use crate::read::{is_space, read_to_string};
use crate::{Error, Result};

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// The tokens of the list in `file`, with their counts if it has them.
pub(super) fn read(file: &Input) -> Result<Vec<(String, Option<u64>)>> {
    let text = read_to_string(file)?;
    let (list, unit) = if is_json(Path::new(&*file.name)) {
        (parse_json(&text), "entries")
    } else {
        (parse_lines(&text), "lines")
    };
    let failure = |cause: String| {
        Error::input(format!("{}: {cause}", file.name)).with_hint(
            "a word list has one token a line, each followed by its count or none; in JSON it is an array of tokens, or maps them to ids",
        )
    };
    let list = list.map_err(failure)?;
    let mut places = HashMap::with_capacity(list.len());
    for (place, token, _) in &list {
        if let Some(earlier) = places.insert(token, place) {
            return Err(failure(format!("{token:?} is there twice, in {unit} {earlier} and {place}")));
        }
    }
    if list.is_empty() {
        return Err(failure("there are no tokens".into()));
    }
    Ok(list.into_iter().map(|(_, token, count)| (token, count)).collect())
}

/// Each token with its place in the file, from 1, and its count.
type Parsed = Result<Vec<(usize, String, Option<u64>)>, String>;

fn parse_lines(text: &str) -> Parsed {
    if text.contains('\r') && !text.contains('\n') {
        return Err("it has carriage returns (CR) but no line feed (LF)".into());
    }
    // Published lists have tokens such as U+3000, and passing over one would shift every later id.
    let rows =
        (1..).zip(text.lines()).map(|(number, line)| (number, Vec::from_iter(line.split_ascii_whitespace())));
    let rows = Vec::from_iter(rows.filter(|(_, fields)| !fields.is_empty()));
    let is_csv = |(_, fields): &(usize, Vec<&str>)| {
        let last_cell = fields[fields.len() - 1].rsplit_once([',', ';']);
        last_cell.is_some_and(|(_, count)| count.trim_matches('"').parse::<u64>().is_ok())
    };
    // The first row may be a header.
    if rows.len() > 2 && rows[1..].iter().all(is_csv) {
        return Err("it looks like CSV; put a tab or a space between each token and its count".into());
    }
    // `sort | uniq -c` puts the counts first.
    let holds_counts = |column: usize| {
        rows.iter().all(|(_, fields)| fields.len() < 2 || fields[column].parse::<u64>().is_ok())
    };
    let counts_first = !holds_counts(1) && holds_counts(0);
    let parse = |(number, fields): &(usize, Vec<&str>)| match fields[..] {
        [token] => Ok((*number, token.into(), None)),
        [count, token] if counts_first => Ok((*number, token.into(), count.parse().ok())),
        [token, count] if count.parse::<u64>().is_ok() => Ok((*number, token.into(), count.parse().ok())),
        _ => Err(format!("line {number} is not a token and a count")),
    };
    let mut list = rows.iter().map(parse).collect::<Parsed>()?;
    // Numbers that run from 0 with no gap or repeat are ids, not counts.
    let mut numbers = Vec::from_iter(list.iter().map(|(.., number)| *number));
    numbers.sort_unstable();
    if (0..).zip(numbers).all(|(id, number)| number == Some(id)) {
        list.sort_by_key(|(.., id)| *id);
        list.iter_mut().for_each(|(.., count)| *count = None);
    }
    Ok(list)
}

fn parse_json(text: &str) -> Parsed {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "this is neither an array of tokens nor a map from tokens to ids")]
    enum Json {
        Tokens(Vec<String>),
        Ids(BTreeMap<String, usize>),
    }
    let tokens = match serde_json::from_str(text).map_err(|cause| cause.to_string())? {
        Json::Tokens(tokens) => tokens,
        Json::Ids(ids) => {
            let mut by_id = Vec::from_iter(ids);
            by_id.sort_by_key(|&(_, id)| id);
            if let Some(gap) = (0..by_id.len()).find(|&id| by_id[id].1 != id) {
                return Err(format!("the ids must run from 0 with no gap or repeat, and break off at {gap}"));
            }
            by_id.into_iter().map(|(token, _)| token).collect()
        }
    };
    match tokens.iter().position(String::is_empty) {
        Some(empty) => Err(format!("token {empty} is the empty string")),
        None => Ok((1..).zip(tokens).map(|(place, token)| (place, token, None)).collect()),
    }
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
