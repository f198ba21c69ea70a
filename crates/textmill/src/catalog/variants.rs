//! One recipe for several forms of a corpus, such as its languages: `{variant}` stands for the one chosen.

use toml::{Table, Value};

use crate::{Error, Result};

/// A value may hold placeholders too, so a short recipe could grow without bound.
const MAX_FILLED: usize = 16 << 20;

/// The recipe `table` with the `chosen` variant filled in. Where its pair is the variant, `pair` chooses too.
pub(super) fn choose(mut table: Table, chosen: Option<&str>, pair: Option<&str>) -> Result<Table> {
    let text = |value: Option<&Value>| value.and_then(Value::as_str).map(String::from);
    let corpus = text(table.get("name")).unwrap_or_default();
    let variants = table.get("variants").and_then(Value::as_array).cloned().unwrap_or_default();
    let names =
        Vec::from_iter(variants.iter().map(|one| text(one.get("name").or(Some(one))).unwrap_or_default()));
    let is_pair =
        text(table.get("options").and_then(|options| options.get("pair"))).as_deref() == Some("{variant}");
    let pair = pair.filter(|_| is_pair).map(|pair| pair.replace(',', "-"));
    let chosen = chosen.map(String::from).or(pair).or(text(table.get("variant"))).or(names.first().cloned());
    let chosen = chosen.unwrap_or_default();
    let Some(place) = names.iter().position(|name| name.eq_ignore_ascii_case(&chosen)) else {
        let kind = if is_pair { "pair" } else { "variant" };
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Err(Error::input(format!("{corpus} has no {kind} {chosen}; it has: {known}")));
    };

    // A value that only other variants have is not known of this one.
    let keys = variants.iter().filter_map(Value::as_table).flat_map(Table::keys).filter(|key| *key != "name");
    let mut values =
        Vec::from_iter(keys.map(|key| (format!("{{{key}}}"), variants[place].get(key).cloned())));
    values.push(("{variant}".into(), Some(names[place].clone().into())));
    let mut room = MAX_FILLED;
    table.retain(|_, value| fill(value, &values, &mut room));
    if room == 0 {
        return Err(Error::input(format!(
            "the placeholders of {corpus} fill in over {} MiB",
            MAX_FILLED >> 20
        ))
        .with_hint("look for variants whose values hold placeholders"));
    }
    table.insert("variant".into(), names[place].clone().into());
    table.insert("variants".into(), names.into());
    Ok(table)
}

/// Puts in what each placeholder stands for, while there is `room`. False if `value` is one that stands for nothing.
fn fill(value: &mut Value, values: &[(String, Option<Value>)], room: &mut usize) -> bool {
    let mut fits = |len: usize| {
        *room = room.saturating_sub(len);
        *room > 0
    };
    match value {
        Value::Table(table) => table.retain(|_, value| fill(value, values, room)),
        Value::Array(array) => array.retain_mut(|value| fill(value, values, room)),
        Value::String(text) => {
            if let Some((_, whole)) = values.iter().find(|(placeholder, _)| placeholder == text) {
                let whole = whole.as_ref().filter(|whole| fits(0) && fits(whole.to_string().len()));
                return whole.map(|whole| *value = whole.clone()).is_some();
            }
            for (placeholder, part) in values {
                if let Some(Value::String(part)) = part
                    && fits(text.matches(placeholder).count().saturating_mul(part.len()))
                {
                    *text = text.replace(placeholder, part);
                }
            }
        }
        _ => {}
    }
    true
}
